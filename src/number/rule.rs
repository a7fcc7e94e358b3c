//! The byte-level rules that write a set's members.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use super::NumberError;
use super::bounds::{Bound, Bounds};
use super::decimal::{Decimal, write_canonical};
use super::lattice::Lattice;
use super::list::{List, Window};
use super::range::{Mantissa, Range};
use super::set::{Listed, NumberSet};
use super::syntax::{Cursor, Phase, is_negative};

/// Each excluded value splits a range into alternatives, so there cannot be many.
const MAX_EXCLUSIONS: usize = 1000;

/// Decides a byte at a time whether a text can still become a member of a set.
///
/// Every method takes a state together with the text that led to it.
#[derive(Clone, Debug)]
pub struct NumberRule(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Range(Box<Range>),
    Lattice(Box<Lattice>),
    List(Box<List>),
}

/// Where a [`NumberRule`] stands: the place in the syntax in the low 16 bits, and the rule's own notes above.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NumberState(pub u64);

impl NumberState {
    /// Before the first byte.
    pub const START: Self = Self(0);

    #[inline]
    fn unpack(self) -> (Cursor, u64) {
        (Cursor::from_bits(self.0 as u16), self.0 >> 16)
    }
}

impl NumberRule {
    /// Alternatives with no value in common that together write `set`; none if it has no member to write.
    pub fn compile(set: &NumberSet) -> Result<Vec<Self>, NumberError> {
        let mut rules = match &set.listed {
            Listed::Only(values) => Self::lists(set, values)?,
            _ => Self::ranges(set)?,
        };
        rules.retain(|rule| rule.cost(NumberState::START, b"").is_some());
        Ok(rules)
    }

    fn lists(set: &NumberSet, values: &[Decimal]) -> Result<Vec<Self>, NumberError> {
        if values.len() > List::MAX_VALUES {
            return Err(NumberError::Values(List::MAX_VALUES));
        }
        let floats = set.bounds.floats();
        let is_float = |value: &&Decimal| !set.plain && floats.contains(value);
        let integers = List::new(values.iter().filter(|value| value.is_integer() && !is_float(value)), true);
        let lists = [integers, List::new(values.iter().filter(is_float), false)];
        Ok(lists.map(|list| Self(Kind::List(list.into()))).into())
    }

    /// One rule for each stretch between the excluded values.
    fn ranges(set: &NumberSet) -> Result<Vec<Self>, NumberError> {
        if set.excluded().len() > MAX_EXCLUSIONS {
            return Err(NumberError::Exclusions(MAX_EXCLUSIONS));
        }
        let cuts = set.excluded().iter().map(|value| Some(Bound { value: value.clone(), exclusive: true }));
        let lowers = [set.bounds.lower.clone()].into_iter().chain(cuts.clone());
        let stretches =
            lowers.zip(cuts.chain([set.bounds.upper.clone()])).map(|(lower, upper)| Bounds { lower, upper });
        let has_steps = !set.non_multiples.is_empty()
            || if set.plain { set.multiples != [Decimal::from(1)] } else { !set.multiples.is_empty() };
        let rule = |bounds: Bounds| match has_steps {
            true => Ok(Self(Kind::Lattice(Lattice::new(set, &bounds)?.into()))),
            false => Ok(Self(Kind::Range(Range::new(&bounds, set.plain).into()))),
        };
        stretches.map(rule).collect()
    }

    /// A measure of the work and memory that making it took, a list's values aside.
    pub fn weight(&self) -> usize {
        if let Kind::Lattice(lattice) = &self.0 { 512 + 64 * lattice.places() as usize } else { 320 }
    }

    /// Which values are lost, if any are beyond what the spelling rules leave out.
    pub fn narrowed(&self) -> Option<&'static str> {
        matches!(&self.0, Kind::Lattice(lattice) if lattice.narrowed)
            .then_some("numbers under multipleOf are written with at most 76 digits, 40 of them after the point")
    }

    /// Takes the last byte of `text`. The result is `Some` exactly when the number can still be completed.
    #[inline]
    pub fn step(&self, state: NumberState, text: &[u8]) -> Option<NumberState> {
        let (byte, (cursor, notes)) = (*text.last()?, state.unpack());
        let cursor = cursor.step(byte)?;
        let notes = match &self.0 {
            Kind::Range(range) => range.step(cursor, Mantissa::from_bits(notes), text, byte)?.to_bits(),
            Kind::Lattice(lattice) => lattice.is_alive(cursor, text).then_some(0)?,
            Kind::List(list) => list.step(cursor, Window::from_bits(notes), text, byte)?.to_bits(),
        };
        Some(NumberState(u64::from(cursor.to_bits()) | notes << 16))
    }

    /// Whether the number may end here.
    #[inline]
    pub fn is_complete(&self, state: NumberState, text: &[u8]) -> bool {
        let (cursor, notes) = state.unpack();
        match &self.0 {
            Kind::Range(range) => range.is_complete(cursor, Mantissa::from_bits(notes), text),
            Kind::Lattice(lattice) => lattice.is_complete(cursor, text),
            Kind::List(list) => list.is_complete(cursor, Window::from_bits(notes), text),
        }
    }

    /// A length up to which every run of further digits keeps the number alive.
    pub fn free_digits(&self, state: NumberState, text: &[u8]) -> u32 {
        let (cursor, notes) = state.unpack();
        match &self.0 {
            Kind::Range(range) => range.free_digits(cursor, Mantissa::from_bits(notes), text),
            Kind::Lattice(lattice) => lattice.free_digits(cursor, text),
            Kind::List(_) => 0,
        }
    }

    /// Whether every positive integer of at most this many digits is a member.
    pub fn has_every_integer_up_to(&self, digits: u32) -> bool {
        let has = |text: &[u8]| {
            let state =
                (1..=text.len()).try_fold(NumberState::START, |state, length| self.step(state, &text[..length]));
            state.is_some_and(|state| self.is_complete(state, text))
        };
        matches!(self.0, Kind::Range(_)) && has(b"1") && [b'9'; 16].get(..digits as usize).is_some_and(has)
    }

    /// Whether the number is complete after every run of 1 to `count` digits.
    pub fn ends_after_any_digits(&self, state: NumberState, text: &[u8], count: u32) -> bool {
        // A range is an interval, so the least and the greatest run of each length settle those between.
        let ends_after_each = |digit: u8| {
            let mut text = smallvec::SmallVec::<[u8; 96]>::from_slice(text);
            let after = (0..count).try_fold(state, |state, _| {
                text.push(digit);
                self.step(state, &text).filter(|&state| self.is_complete(state, &text))
            });
            after.is_some()
        };
        matches!(self.0, Kind::Range(_)) && ends_after_each(b'0') && ends_after_each(b'9')
    }

    /// A length beyond which no run of further digits keeps the number alive.
    pub fn digit_limit(&self, state: NumberState, text: &[u8]) -> u32 {
        let (cursor, notes) = state.unpack();
        match &self.0 {
            Kind::Range(range) => range.digit_limit(cursor, Mantissa::from_bits(notes), text),
            Kind::Lattice(lattice) => lattice.digit_limit(cursor, text),
            Kind::List(_) => u32::MAX,
        }
    }

    /// The fewest bytes that complete the number.
    #[inline]
    pub fn finish_cost(&self, state: NumberState, text: &[u8]) -> u32 {
        if self.is_complete(state, text) { 0 } else { self.cost(state, text).unwrap_or(u32::MAX) }
    }

    fn cost(&self, state: NumberState, text: &[u8]) -> Option<u32> {
        let (cursor, notes) = state.unpack();
        match &self.0 {
            Kind::Range(range) => range.cost(cursor, Mantissa::from_bits(notes), text),
            Kind::Lattice(lattice) => lattice.cost(cursor, text),
            Kind::List(list) => list.cost(cursor, Window::from_bits(notes), text),
        }
    }

    /// The lengths of the `count` distinct values with the shortest spellings, ascending; fewer if there are fewer.
    pub fn sample_lengths(&self, count: usize) -> Vec<u32> {
        let places = match &self.0 {
            Kind::List(list) => return list.lengths.iter().take(count).copied().collect(),
            Kind::Lattice(lattice) => lattice.places(),
            Kind::Range(_) => u32::MAX,
        };
        // Best first by finished length, then the longest prefix, so that each value is reached directly.
        let mut queue = BinaryHeap::from([(Reverse(0), 0, Vec::new(), NumberState::START)]);
        let (mut seen, mut lengths) = (HashSet::new(), Vec::new());
        while let Some((_, length, text, state)) = queue.pop().filter(|_| lengths.len() < count) {
            if self.is_complete(state, &text) {
                let mut value = Vec::new();
                write_canonical(&text, &mut value);
                lengths.extend(seen.insert(value).then_some(length));
            }
            for &byte in b"-.0123456789e" {
                let text = [&text[..], &[byte]].concat();
                if let Some(next) = self.step(state, &text).filter(|next| is_tidy(next.unpack().0, &text, places)) {
                    queue.push((Reverse(length + 1 + self.finish_cost(next, &text)), length + 1, text, next));
                }
            }
        }
        lengths.sort_unstable();
        lengths
    }
}

/// Leaves out the bulk of the spellings that only repeat another one's value.
fn is_tidy(cursor: Cursor, text: &[u8], places: u32) -> bool {
    match cursor.phase {
        Phase::Fraction => cursor.run <= places,
        Phase::Marker => {
            matches!(
                text[usize::from(is_negative(text))..],
                [b'1'..=b'9', b'e'] | [b'1'..=b'9', b'.', .., b'1'..=b'9', _]
            )
        }
        _ => !cursor.in_exponent() || cursor.run != 1 || !text.ends_with(b"0"),
    }
}
