//! Lookahead, word boundaries, intersection and complement, by one mechanism.
//!
//! A *term* is a condition on the rest of the text: a conjunction of *claims*, each of which says that an NFA state
//! matches, or that none of some terms holds. A term's *row* lists, for each symbol, the terms of which one must hold
//! after it. The end of the text is one more symbol.

use std::ops::Range;

use foldhash::HashSet;

use super::graph::{Edge, Graph, Sets};
use super::nfa::{MATCH, Nfa, State, StateId};
use super::{PatternError, Symbol, Work};

type Term = u32;
/// An NFA state and what came [`Before`] it, or [`NONE_OF`] and a set of terms.
type Claim = u32;

/// The empty conjunction, which is interned first.
const TRUE: Term = 0;
const NONE_OF: Claim = 1 << 31;

#[derive(Clone, Copy, PartialEq)]
enum Before {
    Other,
    Word,
    Nothing,
}

/// The graph of the texts that each of `roots` matches, or does not match where it is negated.
pub fn intersect(
    nfa: &Nfa,
    classes: &[Vec<Symbol>],
    symbols: u32,
    roots: &[(StateId, bool)],
    max_states: usize,
    work: &mut Work,
) -> Result<Graph, PatternError> {
    let mut product = Product {
        nfa,
        classes,
        end: symbols,
        sets: Sets::default(),
        leaves: vec![TRUE; nfa.states.len() * 3],
        rows: Vec::new(),
        edges: Vec::new(),
        seen: vec![0; nfa.states.len()],
        closures: 0,
        work,
    };
    product.sets.intern(&[]);
    let mut start = TRUE;
    for &(root, negated) in roots {
        let Some(term) = product.require(start, root, Before::Nothing, negated) else { return Ok(Graph::new(symbols)) };
        start = term;
    }

    let (mut graph, mut terms, mut states) = (Graph::new(symbols), vec![start], Vec::new());
    states.resize(product.sets.len(), None);
    states[start as usize] = Some(0);
    while let Some(&term) = terms.get(graph.len()) {
        if terms.len() > max_states {
            return Err(PatternError::TooLarge);
        }
        let row = product.row(term)?;
        let row = &product.edges[row];
        let accepts = row.last().is_some_and(|edge| edge.0 == symbols);
        states.resize(product.sets.len(), None);
        let edges = row.iter().filter(|edge| edge.0 != symbols).map(|&(symbol, term)| {
            let state = states[term as usize].get_or_insert_with(|| {
                terms.push(term);
                terms.len() as u32 - 1
            });
            (symbol, *state)
        });
        graph.push(accepts, edges);
    }
    Ok(graph)
}

struct Product<'a> {
    nfa: &'a Nfa,
    classes: &'a [Vec<Symbol>],
    end: Symbol,
    /// Both terms (sets of claims) and the sets of terms that claims deny.
    sets: Sets,
    /// The term of each claim on an NFA state, or `TRUE` until it is needed.
    leaves: Vec<Term>,
    rows: Vec<Option<Range<usize>>>,
    edges: Vec<Edge>,
    /// The last closure that reached each NFA state with no lookahead on the way.
    seen: Vec<u32>,
    closures: u32,
    work: &'a mut Work,
}

impl Product<'_> {
    /// The term's row, as a range of `edges` sorted by symbol. Recurses only as deep as lookaheads nest.
    fn row(&mut self, term: Term) -> Result<Range<usize>, PatternError> {
        if let Some(Some(row)) = self.rows.get(term as usize) {
            return Ok(row.clone());
        }
        let mut row = match *self.sets.get(term) {
            [] => (0..=self.end).map(|symbol| (symbol, TRUE)).collect(),
            [claim] if claim & NONE_OF == 0 => self.closure(claim)?,
            [claim] => self.denial(claim & !NONE_OF)?,
            ref claims => {
                let mut row: Vec<Edge> = (0..=self.end).map(|symbol| (symbol, TRUE)).collect();
                for claim in Vec::from(claims) {
                    let part = self.sets.intern(&[claim]);
                    row = self.conjoin(&row, part)?;
                }
                row
            }
        };
        self.work.spend(row.len() + 1)?;
        simplify(&mut row);
        let range = self.edges.len()..self.edges.len() + row.len();
        self.edges.extend(row);
        self.rows.resize(self.sets.len(), None);
        self.rows[term as usize] = Some(range.clone());
        Ok(range)
    }

    /// The row of one NFA state: follows empty moves, gathering the lookaheads passed as a guard.
    fn closure(&mut self, claim: Claim) -> Result<Vec<Edge>, PatternError> {
        let before = [Before::Other, Before::Word, Before::Nothing][claim as usize % 3];
        let (mut row, mut guarded) = (Vec::new(), Vec::new());
        let (mut stack, mut seen_guarded) = (vec![(claim / 3, TRUE)], HashSet::default());
        self.closures += 1;
        while let Some((id, guard)) = stack.pop() {
            if self.seen[id as usize] == self.closures || (guard != TRUE && !seen_guarded.insert((id, guard))) {
                continue;
            }
            if guard == TRUE {
                self.seen[id as usize] = self.closures;
            }
            self.work.spend(1 + 4 * self.sets.get(guard).len())?;
            let from = row.len();
            match self.nfa.states[id as usize] {
                State::Match => row.extend((0..=self.end).map(|symbol| (symbol, TRUE))),
                State::End => row.push((self.end, TRUE)),
                State::Class(class, next) => {
                    let word = self.nfa.word.map_or(&[][..], |word| &self.classes[word as usize]);
                    for &symbol in &self.classes[class as usize] {
                        let before = if word.binary_search(&symbol).is_ok() { Before::Word } else { Before::Other };
                        row.push((symbol, self.leaf(next, before)));
                    }
                }
                State::Split(first, second) => stack.extend([(first, guard), (second, guard)]),
                State::Start(next) => stack.extend((before == Before::Nothing).then_some((next, guard))),
                State::Boundary { word, negated, next } => {
                    let guard = self.require(guard, word, Before::Other, negated != (before == Before::Word));
                    stack.extend(guard.map(|guard| (next, guard)));
                }
                State::Lookahead { body, negated, next } => {
                    stack.extend(self.require(guard, body, before, negated).map(|guard| (next, guard)));
                }
            }
            self.work.spend(row.len() - from)?;
            if guard != TRUE && row.len() > from {
                guarded.push((guard, row.split_off(from)));
            }
        }
        for (guard, edges) in guarded {
            row.extend(self.conjoin(&edges, guard)?);
        }
        Ok(row)
    }

    /// The row of the claim that no term of `set` holds.
    fn denial(&mut self, set: u32) -> Result<Vec<Edge>, PatternError> {
        let mut denied = Vec::new();
        for term in Vec::from(self.sets.get(set)) {
            let row = self.row(term)?;
            self.work.spend(row.len() + 1)?;
            denied.extend_from_slice(&self.edges[row]);
        }
        simplify(&mut denied);
        let (mut row, mut terms, mut denied) = (Vec::new(), Vec::new(), denied.into_iter().peekable());
        for symbol in 0..=self.end {
            terms.clear();
            terms.extend(std::iter::from_fn(|| denied.next_if(|edge| edge.0 == symbol)).map(|edge| edge.1));
            row.extend(self.none_of(&terms).map(|term| (symbol, term)));
        }
        Ok(row)
    }

    /// `row` with `term` required as well.
    fn conjoin(&mut self, row: &[Edge], term: Term) -> Result<Vec<Edge>, PatternError> {
        let other = self.row(term)?;
        let (mut both, mut last) = (Vec::with_capacity(row.len()), (TRUE, TRUE, TRUE));
        for &(symbol, left) in row {
            let from = other.start + self.edges[other.clone()].partition_point(|edge| edge.0 < symbol);
            for index in from..other.end {
                let (other_symbol, right) = self.edges[index];
                if other_symbol != symbol {
                    break;
                }
                if (left, right) != (last.0, last.1) {
                    last = (left, right, self.and(left, right));
                }
                self.work.spend(1 + self.sets.get(last.2).len())?;
                both.push((symbol, last.2));
            }
        }
        simplify(&mut both);
        Ok(both)
    }

    /// `term`, and that `state` matches or does not. `None` if that is plainly false.
    fn require(&mut self, term: Term, state: StateId, before: Before, negated: bool) -> Option<Term> {
        let leaf = self.leaf(state, before);
        let condition = if negated { self.none_of(&[leaf])? } else { leaf };
        Some(self.and(term, condition))
    }

    fn leaf(&mut self, state: StateId, before: Before) -> Term {
        let claim = state * 3 + before as u32;
        if state != MATCH && self.leaves[claim as usize] == TRUE {
            self.leaves[claim as usize] = self.sets.intern(&[claim]);
        }
        self.leaves[claim as usize]
    }

    fn none_of(&mut self, terms: &[Term]) -> Option<Term> {
        match terms {
            [] => Some(TRUE),
            [TRUE, ..] => None,
            _ => {
                let set = self.sets.intern(terms);
                Some(self.sets.intern(&[NONE_OF | set]))
            }
        }
    }

    fn and(&mut self, left: Term, right: Term) -> Term {
        if left == TRUE || right == TRUE || left == right {
            return left.max(right);
        }
        let mut claims = [self.sets.get(left), self.sets.get(right)].concat();
        claims.sort_unstable();
        claims.dedup();
        self.sets.intern(&claims)
    }
}

/// Sorts a row and drops repeats, and the alternatives to `TRUE`.
fn simplify(row: &mut Vec<Edge>) {
    row.sort_unstable();
    row.dedup_by(|next, kept| next.0 == kept.0 && (next.1 == kept.1 || kept.1 == TRUE));
}
