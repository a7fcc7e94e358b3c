//! How many different values a node certainly has, for arrays that need several unique items.

use super::prune::Bytes;
use super::{Cost, Costs, NodeId, Program, Rule, Tariff, WORDS, bits};
use crate::pattern::Work;

/// Nested values are varied down to this depth.
const MAX_DEPTH: u32 = 4;

/// Some different values, none longer than `bytes`.
#[derive(Clone, Copy)]
struct Variety {
    count: u32,
    bytes: Cost,
}

impl Variety {
    const NONE: Self = Self { count: 0, bytes: Cost::ZERO };

    /// The values of both, which have none in common.
    fn and(self, other: Self) -> Self {
        if other.count == 0 {
            self
        } else {
            Self { count: self.count.saturating_add(other.count), bytes: self.bytes.max(other.bytes) }
        }
    }
}

pub(super) struct Survey<'a> {
    pub program: &'a Program,
    /// The costs so far, in bytes.
    pub costs: &'a Costs,
    pub steps: usize,
    pub max_steps: usize,
}

impl Survey<'_> {
    /// A length in bytes within which `node` has `count` different values.
    pub fn reserve(&mut self, node: NodeId, count: u32) -> Cost {
        let found = self.node(node, count, MAX_DEPTH);
        if found.count >= count { found.bytes } else { Cost::NEVER }
    }

    fn node(&mut self, id: NodeId, wanted: u32, depth: u32) -> Variety {
        let cheapest = self.costs.nodes[id as usize];
        let one = Variety { count: cheapest.is_possible().into(), bytes: cheapest };
        let node = &self.program.nodes[id as usize];
        self.steps = self.steps.saturating_add((1 + 64 * wanted as usize) * node.rules.len());
        if wanted <= 1 || one.count == 0 || self.steps > self.max_steps {
            return one;
        }
        // Rules of one type may overlap, so only the best of each counts.
        let mut types = [Variety::NONE; 4];
        for &rule in &node.rules {
            let (index, found) = self.rule(rule, wanted, depth);
            let merit = |variety: Variety| (variety.count.min(wanted), std::cmp::Reverse(variety.bytes));
            if merit(found) > merit(types[index]) {
                types[index] = found;
            }
        }
        let words = WORDS
            .iter()
            .filter(|(_, bit)| node.words & bit != 0)
            .map(|(word, _)| Variety { count: 1, bytes: Bytes.raw(word) });
        let mut groups: Vec<_> = types.into_iter().chain(words).collect();
        groups.sort_by_key(|group| group.bytes);
        let all =
            groups.into_iter().fold(Variety::NONE, |all, group| if all.count < wanted { all.and(group) } else { all });
        if all.count == 0 { one } else { all }
    }

    fn rule(&mut self, rule: Rule, wanted: u32, depth: u32) -> (usize, Variety) {
        let of_lengths = |lengths: &[u32], quotes| Variety {
            count: lengths.len() as u32,
            bytes: Cost(lengths.last().copied().unwrap_or(0)) + Cost(quotes),
        };
        match rule {
            Rule::Number(index) => {
                (0, of_lengths(&self.program.numbers[index as usize].sample_lengths(wanted as usize), 0))
            }
            Rule::String(index) => (1, of_lengths(&self.string_lengths(index, wanted as usize), 2)),
            Rule::Literals(index) => {
                let mut lengths: Vec<u32> =
                    self.program.literals[index as usize].iter().map(|text| Bytes.content(text).0).collect();
                self.steps += self.program.literals[index as usize].memory_bytes() / 8;
                lengths.sort_unstable();
                lengths.truncate(wanted as usize);
                (1, of_lengths(&lengths, 2))
            }
            Rule::Array(index) => (2, self.array(index as usize, wanted, depth)),
            Rule::Object(index) => (3, self.object(index as usize, wanted, depth)),
        }
    }

    fn string_lengths(&mut self, rule: u32, wanted: usize) -> Vec<u32> {
        let allowed = self.max_steps.saturating_sub(self.steps);
        let mut work = Work(allowed);
        let lengths = self.program.strings[rule as usize].sample_lengths(wanted, &mut work);
        self.steps += allowed - work.0;
        lengths
    }

    /// Varies the items from the first on, and counts each length at which the array may end.
    fn array(&mut self, index: usize, wanted: u32, depth: u32) -> Variety {
        let (rule, endings, comma) =
            (&self.program.arrays[index], &self.costs.arrays[index], self.costs.punctuation.comma);
        let (mut state, mut prefix, mut prefixes) = (0, Cost(2), 1u32);
        if depth == 0 {
            let rest = endings.finish(rule, 0, 0);
            return Variety { count: rest.is_possible().into(), bytes: prefix + rest };
        }
        let mut all = Variety::NONE;
        for count in 0..u32::MAX {
            let rest = endings.finish(rule, state, count);
            if rest == Cost::ZERO || prefixes >= wanted && rest.is_possible() {
                all = all.and(Variety { count: prefixes, bytes: prefix + rest });
            }
            let viable = rule.states[state as usize]
                .edges
                .iter()
                .filter(|edge| endings.finish(rule, edge.to, count + 1).is_possible());
            let cheapest = viable.min_by_key(|edge| self.costs.nodes[edge.item as usize]);
            let Some(edge) = cheapest.filter(|_| all.count < wanted && self.steps <= self.max_steps) else { break };
            // Each unique item has one choice fewer than the one before it.
            let taken = if rule.unique { count } else { 0 };
            let items = self.node(edge.item, wanted.div_ceil(prefixes).saturating_add(taken), depth - 1);
            self.steps += 1;
            if items.count <= taken {
                break;
            }
            (state, prefix, prefixes) =
                (edge.to, prefix + comma + items.bytes, prefixes.saturating_mul(items.count - taken));
        }
        all
    }

    /// Varies the value of each required key, and then adds optional members while they fit.
    fn object(&mut self, index: usize, wanted: u32, depth: u32) -> Variety {
        let (rule, prices) = (&self.program.objects[index], &self.costs.objects[index]);
        let mut arena = Vec::new();
        let start = rule.blank_progress(&mut arena);
        let members = rule.finish(start, prices, &mut arena);
        let mut all = Variety { count: members.is_possible().into(), bytes: members + Cost(2) };
        if all.count == 0 || depth == 0 {
            return all;
        }
        let is_loose = rule.size == Default::default();
        let mut keys: Vec<u32> =
            (0..rule.keys.all().end).filter(|&key| prices.members[key as usize].is_possible()).collect();
        self.steps += rule.pricing_steps();
        keys.retain(|&key| bits::get(&rule.required, key) || is_loose && !rule.is_conditional(key));
        keys.sort_by_key(|&key| (!bits::get(&rule.required, key), prices.members[key as usize]));
        for key in keys {
            if all.count >= wanted {
                return all;
            }
            let (value, is_optional) = (rule.values[key as usize], !bits::get(&rule.required, key));
            let values = self.node(value, wanted.div_ceil(all.count), depth - 1);
            all.count = all.count.saturating_mul(values.count.saturating_add(is_optional.into()));
            all.bytes += values.bytes.without(self.costs.nodes[value as usize])
                + prices.members[key as usize].times(is_optional.into());
        }
        let is_open = !rule.closed && rule.size.max == u32::MAX && rule.witnesses.is_empty();
        for region in
            rule.others.iter().filter(|region| is_open && self.costs.nodes[region.value as usize].is_possible())
        {
            // Beyond the keys that are declared or make up the least size, each further key gives a new value.
            let needed = (wanted as usize + rule.values.len()).saturating_add(rule.size.min as usize);
            self.steps = self.steps.saturating_add(16 * needed);
            if all.count >= wanted || self.steps > self.max_steps {
                break;
            }
            if let Some(&length) = self.string_lengths(region.key, needed).get(needed - 1) {
                let punctuation = &self.costs.punctuation;
                let member = punctuation.next_key
                    + Cost(length)
                    + Cost::ONE
                    + punctuation.colon
                    + self.costs.nodes[region.value as usize];
                all = Variety { count: wanted, bytes: all.bytes + member };
            }
        }
        all
    }
}
