//! Lowers an array's shape to its automaton.

use super::array::{ArrayRule, ArrayState, Edge};
use super::lower::Lowering;
use super::{Cost, Rule};
use crate::schema::Result;
use crate::schema::shape::{ArrayShape, Contains, UNBOUNDED, conjoin};

/// How many edges the counts of `contains` may unroll to.
const MAX_COUNTING_EDGES: u64 = 1 << 16;

impl<'a> Lowering<'a> {
    pub fn array(&mut self, shape: &ArrayShape<'a>) -> Result<Option<Rule>> {
        if shape.unique == Some(false) {
            self.reader.narrow("arrays that must repeat an item are left out");
            return Ok(None);
        }
        let unique = shape.unique == Some(true) && shape.length.max > 1;
        self.reader.charge(shape.weight())?;
        let mut clauses = shape.contains.clone();
        for clause in &mut clauses {
            if clause.counts.min > clause.counts.max {
                return Ok(None);
            }
            if clause.counts.max >= shape.length.max {
                clause.counts.max = UNBOUNDED;
            }
        }
        clauses.retain(|clause| clause.counts != Default::default());
        let prefix = clauses.iter().map(|clause| clause.from as usize).fold(shape.prefix_len(), usize::max);
        // A state's number is its position and each clause's count, in mixed radix.
        let radix = |clause: &Contains| {
            u64::from(if clause.counts.max == UNBOUNDED { clause.counts.min } else { clause.counts.max }) + 1
        };
        let tallies = clauses.iter().map(radix).fold(1, u64::saturating_mul);
        let edges = tallies.saturating_mul(prefix as u64 + 1).saturating_mul(1 << clauses.len().min(32));
        if !clauses.is_empty() && edges > MAX_COUNTING_EDGES {
            self.reader.narrow("arrays are left out, as `contains` would count too many matches");
            return Ok(None);
        }
        self.reader.charge((edges as usize).saturating_mul(8 + shape.item_steps()))?;
        let tallies = tallies as u32;
        let must_reserve = unique && (shape.length.min > 1 || !clauses.is_empty());
        let mut states = Vec::with_capacity(tallies as usize * (prefix + 1));
        for index in 0..=prefix {
            let item = shape.item(index);
            let mut rivals = if index < prefix { 0 } else { shape.length.min.saturating_sub(1) };
            for earlier in (0..index).take_while(|_| must_reserve && index < prefix) {
                self.reader.charge(shape.item_steps())?;
                let both = [item.as_slice(), &shape.item(earlier)].concat();
                rivals += u32::from(!self.reader.no_value_fits(&both, 2)?);
            }
            for tally in 0..tallies {
                let mut edges = vec![(item.clone(), (index + 1).min(prefix) as u32 * tallies + tally, None)];
                let mut accepts = index == prefix || index >= shape.length.min as usize;
                let mut unit = 1;
                for clause in &clauses {
                    let count = tally / unit % radix(clause) as u32;
                    accepts &= count >= clause.counts.min;
                    let is_bounded = clause.counts.max != UNBOUNDED;
                    if index >= clause.from as usize && (is_bounded || count < clause.counts.min) {
                        let mut matching = if count < clause.counts.max { edges.clone() } else { Vec::new() };
                        for (terms, to, earlier_matches) in &mut matching {
                            conjoin(terms, clause.term);
                            *to += unit;
                            *earlier_matches = Some(clause.from + count);
                        }
                        // Without a maximum, a match need not be counted, unless values are to be told apart.
                        if is_bounded || unique {
                            edges.iter_mut().for_each(|(terms, ..)| conjoin(terms, clause.term.negate()));
                        }
                        edges.append(&mut matching);
                    }
                    unit *= radix(clause) as u32;
                }
                let mut state = ArrayState { accepts, fewest_items: index as u32, ..ArrayState::default() };
                for (terms, to, earlier_matches) in edges.into_iter().filter(|_| index < shape.length.max as usize) {
                    let needs_values = if must_reserve { earlier_matches.unwrap_or(rivals) + 1 } else { 0 };
                    let reserve = if must_reserve { Cost::NEVER } else { Cost::ZERO };
                    state.edges.push(Edge { item: self.node(terms)?, to, needs_values, reserve });
                }
                states.push(state);
            }
        }
        self.program.arrays.push(ArrayRule { states, length: shape.length, unique });
        Ok(Some(Rule::Array(self.program.arrays.len() as u32 - 1)))
    }
}
