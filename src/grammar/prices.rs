//! The costs of an object's members, under one tariff.

use super::object::{ObjectRule, Region};
use super::{Cost, NodeId, Punctuation, Tariff, bits};

/// What each member of an object costs, from the end of the value before it.
#[derive(Debug, Default)]
pub struct Prices {
    keys: Vec<Cost>,
    pub(super) members: Vec<Cost>,
    /// For each witness, its price after each number of undeclared keys.
    pub(super) witnesses: Vec<Vec<Cost>>,
    /// The keys that can make up the least size, and the prices of undeclared ones that can, cheapest first.
    pub(super) optional: Vec<u32>,
    pub(super) others: Vec<Cost>,
}

impl Prices {
    pub(super) fn new(rule: &ObjectRule, tariff: &dyn Tariff) -> Self {
        Self { keys: rule.keys.iter().map(|key| tariff.content(key)).collect(), ..Self::default() }
    }

    /// The cost of the whole of a declared key's name.
    pub fn key(&self, key: u32) -> Cost {
        self.keys[key as usize]
    }

    pub(super) fn update(&mut self, rule: &ObjectRule, nodes: &[Cost], punctuation: &Punctuation) {
        let member = |key: Cost, value: NodeId| punctuation.next_key + key + punctuation.colon + nodes[value as usize];
        self.members.clear();
        self.members.extend((0..).zip(&self.keys).zip(&rule.values).map(|((index, &key), &value)| {
            if rule.closed && bits::get(&rule.foreign, index) { Cost::NEVER } else { member(key, value) }
        }));
        // An unused key is searched for a byte at a time, so its closing quote may be a token of its own.
        let other = |region: &Region, length: u32| {
            if rule.closed { Cost::NEVER } else { member(Cost(length) + Cost::ONE, region.value) }
        };
        let witness = |regions: &Vec<Region>| {
            let price = |earlier: usize| {
                regions.iter().filter_map(|region| Some(other(region, *region.key_lengths.get(earlier)?))).min()
            };
            (0..).map_while(price).collect()
        };
        self.witnesses = rule.witnesses.iter().map(witness).collect();
        if rule.size.min > 0 {
            let is_optional = |&key: &u32| !bits::get(&rule.required, key) && !rule.is_conditional(key);
            self.optional = (0..rule.keys.all().end).filter(is_optional).collect();
            self.optional.sort_by_key(|&key| self.members[key as usize]);
            let others = rule
                .others
                .iter()
                .flat_map(|region| region.key_lengths.iter().map(move |&length| other(region, length)));
            self.others = others.collect();
            self.others.sort_unstable();
        }
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of::<Self>() + 4 * (2 * self.keys.len() + self.witnesses.len() + self.optional.len() + self.others.len())
    }
}
