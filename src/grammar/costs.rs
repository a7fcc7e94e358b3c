//! The cost of the cheapest way to finish each value, as a least fixpoint.
//!
//! A finite cost means that a value exists, so the same computation finds dead ends and serves the token budget.
//! Costs are sums of pieces that are each spelled on their own. That makes them achievable: from a cost above zero,
//! some token always leads to a lower one.

use std::ops::{Add, AddAssign};

use super::array::Endings;
use super::prices::Prices;
use super::{Node, Program, Rule, WORDS};
use crate::number::NumberState;
use crate::options::Whitespace;
use crate::string::{Decoder, Position, StringRule};

/// A count of tokens or bytes. Sums saturate, and never turn a possible value into an impossible one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost(pub u32);

impl Cost {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
    /// The highest cost of something possible.
    pub const HUGE: Self = Self(u32::MAX - 1);
    pub const NEVER: Self = Self(u32::MAX);

    #[inline]
    pub fn is_possible(self) -> bool {
        self != Self::NEVER
    }

    #[inline]
    pub fn times(self, count: u32) -> Self {
        match count {
            0 => Self::ZERO,
            _ if self.is_possible() => Self(self.0.saturating_mul(count)).min(Self::HUGE),
            _ => self,
        }
    }

    /// The cost without one of its parts.
    #[inline]
    pub fn without(self, part: Self) -> Self {
        if self >= Self::HUGE { self } else { Self(self.0.saturating_sub(part.0)) }
    }
}

impl Add for Cost {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0)).min(Self::HUGE).max(self).max(other)
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// What text costs. A single ASCII byte never costs more than one.
pub trait Tariff: Send + Sync {
    /// The cost of these very bytes.
    fn raw(&self, text: &str) -> Cost;
    /// The cost of `text` as a string's content, with the escapes that it needs.
    fn content(&self, text: &str) -> Cost;
    /// The cost of finishing a string's content.
    fn rest_of_string(&self, rule: &StringRule, at: Position, pending: Decoder) -> Cost;
}

/// The costs of the pieces between values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Punctuation {
    /// The space that must follow a comma or colon, if any.
    pub space: Cost,
    /// That space and an opening quote.
    pub space_and_quote: Cost,
    /// From a value to the inside of the next key.
    pub next_key: Cost,
    /// From the inside of a key to its value.
    pub colon: Cost,
    /// From an item to the next.
    pub comma: Cost,
    first_key: Cost,
    empty_object: Cost,
    empty_array: Cost,
    empty_string: Cost,
}

impl Punctuation {
    fn new(tariff: &dyn Tariff, whitespace: Whitespace) -> Self {
        let spaced = whitespace == Whitespace::Spaced;
        let (space, space_and_quote) = (Cost(spaced.into()), tariff.raw(" \""));
        Self {
            space,
            space_and_quote,
            next_key: if spaced { Cost::ONE + space_and_quote } else { tariff.raw(",\"") },
            colon: tariff.raw("\":") + space,
            comma: Cost::ONE + space,
            first_key: tariff.raw("{\""),
            empty_object: tariff.raw("{}"),
            empty_array: tariff.raw("[]"),
            empty_string: tariff.raw("\"\""),
        }
    }

    fn quoted(&self, content: Cost) -> Cost {
        if content == Cost::ZERO { self.empty_string } else { content + Cost(2) }
    }
}

/// A program's costs under one tariff.
#[derive(Debug, Default)]
pub struct Costs {
    pub punctuation: Punctuation,
    pub nodes: Vec<Cost>,
    pub arrays: Vec<Endings>,
    pub objects: Vec<Prices>,
}

impl Costs {
    /// The costs of a finished program.
    pub fn of(program: &Program, tariff: &dyn Tariff) -> Self {
        let mut costs = Self::of_scalars(program, tariff);
        // Costs that have not settled are too high, but can still be achieved.
        _ = (0..program.most_passes).all(|_| costs.improve(program));
        costs
    }

    /// The starting point, in which no array or object is possible yet.
    pub(super) fn of_scalars(program: &Program, tariff: &dyn Tariff) -> Self {
        let punctuation = Punctuation::new(tariff, program.whitespace);
        let words = WORDS.map(|(word, bit)| (tariff.raw(word), bit));
        let string = |rule| punctuation.quoted(tariff.rest_of_string(rule, Position::START, Decoder::default()));
        let strings: Vec<Cost> = program.strings.iter().map(string).collect();
        let scalar = |rule: &Rule| match *rule {
            Rule::Number(index) => Cost(program.numbers[index as usize].finish_cost(NumberState::START, b"")),
            Rule::String(index) => strings[index as usize],
            Rule::Literals(index) => {
                // Any one will do, so a few of the shortest are enough to price.
                let literals = &program.literals[index as usize];
                let shortest = literals.iter().map(str::len).min().unwrap_or(0);
                let short = literals.iter().filter(|text| text.len() <= 2 * shortest).take(16);
                short.map(|text| punctuation.quoted(tariff.content(text))).min().unwrap_or(Cost::NEVER)
            }
            Rule::Array(_) | Rule::Object(_) => Cost::NEVER,
        };
        let cheapest = |node: &Node| {
            let words = words.iter().filter(|(_, bit)| node.words & bit != 0).map(|&(cost, _)| cost);
            words.chain(node.rules.iter().map(scalar)).min().unwrap_or(Cost::NEVER)
        };
        Self {
            punctuation,
            nodes: program.nodes.iter().map(cheapest).collect(),
            arrays: program.arrays.iter().map(|_| Endings::default()).collect(),
            objects: program.objects.iter().map(|rule| Prices::new(rule, tariff)).collect(),
        }
    }

    /// One pass over the nodes, children mostly first. Returns whether any became cheaper.
    pub(super) fn improve(&mut self, program: &Program) -> bool {
        let mut changed = false;
        let mut scratch = Vec::new();
        for (index, node) in program.nodes.iter().enumerate().rev() {
            let cost =
                node.rules.iter().map(|&rule| self.reprice(program, rule, &mut scratch)).fold(Cost::NEVER, Cost::min);
            changed |= cost < self.nodes[index];
            self.nodes[index] = self.nodes[index].min(cost);
        }
        changed
    }

    /// Prices an array or object rule from the nodes' present costs.
    pub(super) fn reprice(&mut self, program: &Program, rule: Rule, scratch: &mut Vec<u64>) -> Cost {
        let punctuation = &self.punctuation;
        match rule {
            Rule::Array(index) => {
                let (rule, endings) = (&program.arrays[index as usize], &mut self.arrays[index as usize]);
                endings.update(rule, &self.nodes, punctuation);
                match endings.finish(rule, 0, 0) {
                    Cost::ZERO => punctuation.empty_array,
                    items => items.without(punctuation.comma) + Cost(2),
                }
            }
            Rule::Object(index) => {
                let (rule, prices) = (&program.objects[index as usize], &mut self.objects[index as usize]);
                prices.update(rule, &self.nodes, punctuation);
                scratch.clear();
                let start = rule.blank_progress(scratch);
                match rule.finish(start, prices, scratch) {
                    Cost::ZERO => punctuation.empty_object,
                    members => members.without(punctuation.next_key) + punctuation.first_key + Cost::ONE,
                }
            }
            _ => Cost::NEVER,
        }
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.nodes)
            + self.arrays.iter().map(Endings::memory_bytes).sum::<usize>()
            + self.objects.iter().map(Prices::memory_bytes).sum::<usize>()
    }
}
