//! Listed values, by binary search among their spellings.

use super::decimal::Decimal;
use super::syntax::{Cursor, DIGIT_CAP, MAX_EXPONENT, Phase, exponent_length};

/// The points of the magnitudes from `1e-4` to below `1e16`, which no common printer gives an exponent.
const WITHOUT_EXPONENT: std::ops::RangeInclusive<i32> = -3..=16;

/// The rule for a list of values.
#[derive(Clone, Debug)]
pub(super) struct List {
    /// Sorted, so those that share a prefix are adjacent, and any that it finishes come first.
    spellings: Vec<Spelling>,
    /// The length of each value's shortest spelling, ascending.
    pub lengths: Vec<u32>,
    fraction_cap: u32,
    plain: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Spelling {
    /// With no trailing zero after the point.
    mantissa: String,
    exponent: Option<i32>,
    /// The length of the mantissa up to its point.
    whole: usize,
}

/// The spellings that the text so far begins.
#[derive(Clone, Copy)]
pub(super) struct Window {
    start: usize,
    /// Counted from the end of the list, so that all zeros stand for every spelling.
    after: usize,
}

impl Window {
    pub fn from_bits(bits: u64) -> Self {
        Self { start: bits as usize & 0xFF_FFFF, after: (bits >> 24) as usize }
    }

    pub fn to_bits(self) -> u64 {
        self.start as u64 | (self.after as u64) << 24
    }
}

impl Spelling {
    fn new(mantissa: String, exponent: Option<i32>) -> Self {
        Self { whole: mantissa.find('.').unwrap_or(mantissa.len()), mantissa, exponent }
    }

    /// A byte of the mantissa, continued with a fraction of zeros.
    fn byte(&self, index: usize) -> u8 {
        self.mantissa.as_bytes().get(index).copied().unwrap_or(if index == self.whole { b'.' } else { b'0' })
    }

    /// The bytes that remain once `written` bytes of the mantissa are there.
    fn cost(&self, written: usize) -> u32 {
        let mantissa = self.mantissa.len().saturating_sub(written).max(usize::from(written == self.whole + 1));
        mantissa as u32 + self.exponent.map_or(0, |exponent| 1 + exponent_length(exponent))
    }
}

impl List {
    /// The most values, each with two spellings, that a window can index.
    pub const MAX_VALUES: usize = 1 << 22;

    /// With `plain`, the values are integers, written as plain digits.
    pub fn new<'a>(values: impl Iterator<Item = &'a Decimal>, plain: bool) -> Self {
        let (mut spellings, mut lengths, mut fraction_cap) = (Vec::new(), Vec::new(), DIGIT_CAP);
        for value in values {
            let first = spellings.len();
            spellings.push(Spelling::new(value.to_plain(), None));
            let exponent = value.point() - 1;
            if value.sign() == 0 {
                spellings.push(Spelling::new("-0".into(), None));
            } else if !plain && !WITHOUT_EXPONENT.contains(&value.point()) && exponent >= -MAX_EXPONENT {
                spellings.push(Spelling::new(value.shifted(-exponent).to_plain(), Some(exponent)));
                fraction_cap = fraction_cap.max(value.digits().len() as u32);
            }
            fraction_cap = fraction_cap.max(value.fraction_digits());
            lengths.extend(spellings[first..].iter().map(|spelling| spelling.cost(0)).min());
        }
        spellings.sort_unstable();
        lengths.sort_unstable();
        Self { spellings, lengths, fraction_cap, plain }
    }

    fn within(&self, window: Window) -> &[Spelling] {
        self.spellings.get(window.start..self.spellings.len().saturating_sub(window.after)).unwrap_or_default()
    }

    /// Takes the last byte of `text`, which led to `cursor`.
    pub fn step(&self, cursor: Cursor, window: Window, text: &[u8], byte: u8) -> Option<Window> {
        let (spellings, index) = (self.within(window), text.len() - 1);
        let (start, end) = match cursor.phase {
            Phase::Fraction if self.plain || cursor.run > self.fraction_cap => return None,
            Phase::Exponent | Phase::NegativeExponent => return self.cost(cursor, window, text).map(|_| window),
            Phase::Marker => {
                let finished = &spellings[..spellings.partition_point(|spelling| spelling.mantissa.len() <= index)];
                (finished.partition_point(|spelling| spelling.exponent.is_none()), finished.len())
            }
            _ => (
                spellings.partition_point(|spelling| spelling.byte(index) < byte),
                spellings.partition_point(|spelling| spelling.byte(index) <= byte),
            ),
        };
        (start < end).then(|| Window { start: window.start + start, after: window.after + spellings.len() - end })
    }

    pub fn is_complete(&self, cursor: Cursor, window: Window, text: &[u8]) -> bool {
        if cursor.in_exponent() {
            return self.cost(cursor, window, text) == Some(0);
        }
        self.within(window).first().is_some_and(|spelling| spelling.cost(text.len()) == 0)
    }

    /// The fewest bytes that finish the number.
    pub fn cost(&self, cursor: Cursor, window: Window, text: &[u8]) -> Option<u32> {
        let spellings = self.within(window).iter();
        match cursor.phase {
            Phase::Start => self.lengths.first().copied(),
            _ if cursor.in_exponent() => {
                let exponents = spellings.filter_map(|spelling| spelling.exponent);
                exponents.filter_map(|exponent| cursor.exponent_cost(text, exponent, exponent)).min()
            }
            _ => spellings.map(|spelling| spelling.cost(text.len())).min(),
        }
    }
}
