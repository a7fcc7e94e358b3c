//! Exact decimal numbers.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigUint;
use smallvec::SmallVec;

/// The most significant digits, and the largest power of ten, that a [`Decimal`] is read with.
const MAX_DIGITS: usize = 1024;

/// An exact decimal number. Equal values are equal however they were spelled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decimal {
    /// ASCII, with no zero at either end; empty for zero.
    digits: SmallVec<[u8; 24]>,
    /// The magnitude is `0.digits × 10^point`.
    point: i32,
    negative: bool,
}

impl Decimal {
    /// Reads a JSON number of at most 1,024 significant digits, with a magnitude within about `10^±1024`.
    pub fn parse(text: &str) -> Option<Self> {
        let parts = Parts::split(text.as_bytes());
        if !parts.well_formed {
            return None;
        }
        let (digits, point) = parts.significant();
        let digits: SmallVec<_> = digits.take(MAX_DIGITS + 1).collect();
        (digits.len() <= MAX_DIGITS && point.unsigned_abs() <= MAX_DIGITS as u64)
            .then(|| Self::new(parts.negative, digits, point as i32))
    }

    /// Whether the value is whole, as `1` and `1.0` are.
    pub fn is_integer(&self) -> bool {
        self.fraction_digits() == 0
    }

    /// Whether the value is above zero.
    pub fn is_positive(&self) -> bool {
        self.sign() > 0
    }

    /// The value of a non-negative integer, saturating.
    pub fn to_count(&self) -> Option<u32> {
        let push = |count: u32, index| count.saturating_mul(10).saturating_add(u32::from(self.digit(index) - b'0'));
        (self.is_integer() && !self.negative).then(|| (0..self.point as usize).fold(0, push))
    }

    /// What its length in plain digits adds to the work of handling it.
    pub(super) fn weight(&self) -> usize {
        (self.digits.len() + self.point.unsigned_abs() as usize) / 16
    }

    fn new(negative: bool, mut digits: SmallVec<[u8; 24]>, point: i32) -> Self {
        while digits.last() == Some(&b'0') {
            digits.pop();
        }
        if digits.is_empty() { Self::default() } else { Self { digits, point, negative } }
    }

    pub(super) fn power_of_ten(exponent: i32) -> Self {
        Self::new(false, SmallVec::from_slice(b"1"), exponent + 1)
    }

    /// The shortest decimal that reads back as `value`; `None` unless it is finite.
    pub(super) fn from_f64(value: f64) -> Option<Self> {
        Self::parse(&format!("{value:e}"))
    }

    /// The largest float, as it is usually written.
    pub(super) fn largest_float() -> Self {
        Self::new(false, SmallVec::from_slice(b"17976931348623157"), f64::MAX_10_EXP + 1)
    }

    /// The nearest float.
    pub(super) fn to_f64(&self) -> f64 {
        self.to_string().parse().expect("a decimal displays as a float literal")
    }

    pub(super) fn sign(&self) -> i32 {
        if self.negative { -1 } else { i32::from(!self.digits.is_empty()) }
    }

    /// The significant digits, in ASCII.
    pub(super) fn digits(&self) -> &[u8] {
        &self.digits
    }

    /// A significant digit, or one of the zeros that follow them.
    pub(super) fn digit(&self, index: usize) -> u8 {
        self.digits.get(index).copied().unwrap_or(b'0')
    }

    /// How many digits stand before the point; below one, minus the zeros after it.
    pub(super) fn point(&self) -> i32 {
        self.point
    }

    pub(super) fn fraction_digits(&self) -> u32 {
        (self.digits.len() as i32 - self.point).max(0) as u32
    }

    pub(super) fn negated(mut self) -> Self {
        self.negative = self.is_positive();
        self
    }

    pub(super) fn abs(self) -> Self {
        Self { negative: false, ..self }
    }

    /// The value times `10^places`.
    pub(super) fn shifted(&self, places: i32) -> Self {
        Self::new(self.negative, self.digits.clone(), self.point + places)
    }

    /// The least integer above the value, or equal to it unless `exclusive`.
    pub(super) fn ceil(&self, exclusive: bool) -> Self {
        if self.is_integer() && !exclusive {
            return self.clone();
        }
        // A spare zero in front takes the carry.
        let mut digits: SmallVec<[u8; 24]> = SmallVec::from_slice(b"0");
        digits.extend((0..self.point.max(0) as usize).map(|index| self.digit(index)));
        if !self.negative || self.is_integer() {
            let (full, empty, change) = if self.negative { (b'0', b'9', -1) } else { (b'9', b'0', 1) };
            for digit in digits.iter_mut().rev() {
                if *digit != full {
                    *digit = digit.wrapping_add_signed(change);
                    break;
                }
                *digit = empty;
            }
        }
        let zeros = digits.iter().take_while(|&&digit| digit == b'0').count();
        Self::new(self.negative, SmallVec::from_slice(&digits[zeros..]), (digits.len() - zeros) as i32)
    }

    /// Whether the value is a whole multiple of a positive `divisor`.
    pub(super) fn is_multiple_of(&self, divisor: &Self) -> bool {
        let last_place = |value: &Self| value.point - value.digits.len() as i32;
        let Ok(shift) = u32::try_from(last_place(self) - last_place(divisor)) else { return self.sign() == 0 };
        let whole = |value: &Self| BigUint::parse_bytes(&value.digits, 10).unwrap_or_default();
        divisor.digits() == b"1" || whole(self) * BigUint::from(10u8).pow(shift) % whole(divisor) == BigUint::ZERO
    }

    /// The value written out with no exponent.
    pub(super) fn to_plain(&self) -> String {
        let mut text = String::from(if self.negative { "-" } else { "" });
        for index in self.point.min(1) - 1..self.point.max(self.digits.len() as i32) {
            if index == self.point {
                text.push('.');
            }
            text.push(usize::try_from(index).map_or(b'0', |index| self.digit(index)).into());
        }
        text
    }
}

impl From<i64> for Decimal {
    fn from(value: i64) -> Self {
        let magnitude = value.unsigned_abs();
        let length = magnitude.checked_ilog10().map_or(0, |log| log + 1);
        let digits = (0..length).rev().map(|place| b'0' + (magnitude / 10u64.pow(place) % 10) as u8);
        Self::new(value < 0, digits.collect(), length as i32)
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sign().cmp(&other.sign()).then_with(|| {
            let magnitudes = (self.point, self.digits()).cmp(&(other.point, other.digits()));
            if self.negative { magnitudes.reverse() } else { magnitudes }
        })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if (-5..=21).contains(&self.point) {
            formatter.write_str(&self.to_plain())
        } else {
            write!(formatter, "{}e{}", self.shifted(1 - self.point).to_plain(), self.point - 1)
        }
    }
}

/// Appends bytes that are equal for two JSON numbers exactly when their values are.
pub fn write_canonical(text: &[u8], out: &mut Vec<u8>) {
    let parts = Parts::split(text);
    let (digits, point) = parts.significant();
    let start = out.len();
    out.extend(digits);
    out.push(if parts.negative && out.len() > start { b'-' } else { b'+' });
    out.extend(point.to_le_bytes());
}

/// A number's text, cut at its punctuation.
struct Parts<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
    well_formed: bool,
}

impl<'a> Parts<'a> {
    fn split(mut text: &'a [u8]) -> Self {
        fn eat(text: &mut &[u8], any_of: &[u8]) -> bool {
            text.first().is_some_and(|byte| any_of.contains(byte)) && text.split_off_first().is_some()
        }
        let mut well_formed = true;
        let mut digits = |text: &mut &'a [u8]| {
            let run;
            (run, *text) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
            well_formed &= !run.is_empty();
            run
        };
        let negative = eat(&mut text, b"-");
        let whole = digits(&mut text);
        let fraction = if eat(&mut text, b".") { digits(&mut text) } else { &[] };
        let mut exponent = 0;
        if eat(&mut text, b"eE") {
            let sign = if text.starts_with(b"-") { -1 } else { 1 };
            eat(&mut text, b"+-");
            let push = |value: i64, digit: &u8| (value * 10 + i64::from(digit - b'0')).min(1 << 56);
            exponent = sign * digits(&mut text).iter().fold(0, push);
        }
        well_formed &= text.is_empty() && !matches!(whole, [b'0', _, ..]);
        Self { negative, whole, fraction, exponent, well_formed }
    }

    /// The significant digits and the place of the point among them.
    fn significant(&self) -> (impl Iterator<Item = u8>, i64) {
        let all = || self.whole.iter().chain(self.fraction).copied();
        let leading = all().take_while(|&digit| digit == b'0').count();
        let trailing = all().rev().take_while(|&digit| digit == b'0').count();
        let count = (self.whole.len() + self.fraction.len()).saturating_sub(leading + trailing);
        let point = if count == 0 { 0 } else { self.whole.len() as i64 - leading as i64 + self.exponent };
        (all().skip(leading).take(count), point)
    }
}
