//! The characters that a vocabulary can write one at a time.

use std::ops::RangeInclusive;

use crate::string::{Decoded, Decoder};
use crate::vocab::Vocabulary;

/// The characters that are a token, or whose bytes each are.
pub struct Writable {
    /// Sorted by their starts and by their ends.
    ranges: Vec<RangeInclusive<char>>,
}

impl Writable {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let (mut bytes, mut ranges) = ([false; 256], Vec::new());
        for (_, token) in vocabulary.tokens().filter(|(_, token)| token.len() <= 4) {
            bytes[usize::from(token[0])] |= token.len() == 1;
            let mut chars = str::from_utf8(token).unwrap_or_default().chars();
            ranges.extend(chars.next().filter(|_| chars.next().is_none()).map(|c| c..=c));
        }
        if bytes[0x80..0xC0].iter().all(|&present| present) {
            let leads = (0xC2..=0xF4).filter(|&lead| bytes[usize::from(lead)]);
            ranges.extend(leads.flat_map(|lead| match Decoder::default().step(lead) {
                Decoded::Pending(decoder) => decoder.candidates().next(),
                _ => None,
            }));
        }
        ranges.sort_unstable_by_key(|range| (*range.start(), std::cmp::Reverse(*range.end())));
        ranges.dedup_by(|inner, outer| inner.end() <= outer.end());
        Self { ranges }
    }

    /// The first character from `low` to `high` that can be written, which is also one of the shortest.
    pub fn first_in(&self, low: char, high: char) -> Option<char> {
        let range = self.ranges.get(self.ranges.partition_point(|range| *range.end() < low))?;
        Some(low.max(*range.start())).filter(|&c| c <= high)
    }
}
