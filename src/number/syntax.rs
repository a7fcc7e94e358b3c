//! The syntax of a JSON number, which every kind of rule shares.

/// The longest run of digits, unless the schema's own numbers need more.
pub(super) const DIGIT_CAP: u32 = 32;
/// The most digits in an exponent, and so its greatest magnitude.
const EXPONENT_DIGITS: u32 = 3;
pub(super) const MAX_EXPONENT: i32 = 999;

/// The part of the number that the last byte belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Start,
    Minus,
    /// A whole part of `0`, which no digit can follow.
    Zero,
    Whole,
    Fraction,
    /// Just after the `e`.
    Marker,
    Exponent,
    NegativeExponent,
}

/// A place in a number's syntax.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    pub phase: Phase,
    /// The digits so far in this phase.
    pub run: u32,
}

impl Cursor {
    #[inline]
    pub fn from_bits(bits: u16) -> Self {
        use Phase::*;
        let phases = [Start, Minus, Zero, Whole, Fraction, Marker, Exponent, NegativeExponent];
        Self { phase: phases[usize::from(bits & 7)], run: u32::from(bits >> 3) }
    }

    #[inline]
    pub fn to_bits(self) -> u16 {
        self.phase as u16 | (self.run as u16) << 3
    }

    #[inline]
    pub fn step(self, byte: u8) -> Option<Self> {
        use Phase::*;
        let (phase, run) = match (self.phase, byte) {
            (Whole | Fraction, b'0'..=b'9') => (self.phase, self.run + 1),
            (Start | Minus, b'1'..=b'9') => (Whole, 1),
            (Start | Minus, b'0') => (Zero, 1),
            (Start, b'-') => (Minus, 0),
            (Zero | Whole, b'.') => (Fraction, 0),
            (Zero | Whole | Fraction, b'e' | b'E') if self.run > 0 => (Marker, 0),
            (Marker, b'+') => (Exponent, 0),
            (Marker, b'-') => (NegativeExponent, 0),
            (Marker, b'0'..=b'9') => (Exponent, 1),
            (Exponent | NegativeExponent, b'0'..=b'9') if self.run < EXPONENT_DIGITS => (self.phase, self.run + 1),
            _ => return None,
        };
        Some(Self { phase, run })
    }

    pub fn in_exponent(self) -> bool {
        matches!(self.phase, Phase::Marker | Phase::Exponent | Phase::NegativeExponent)
    }

    /// In the exponent: the most digits that the syntax still takes.
    pub fn exponent_room(self) -> u32 {
        EXPONENT_DIGITS - self.run
    }

    /// In the exponent: the fewest bytes that bring it within `low..=high`.
    pub fn exponent_cost(self, text: &[u8], low: i32, high: i32) -> Option<u32> {
        if self.phase == Phase::Marker {
            let (low, high) = (low.max(-MAX_EXPONENT), high.min(MAX_EXPONENT));
            return (low <= high).then(|| exponent_length(0.clamp(low, high)));
        }
        let (low, high) = self.magnitudes(low, high);
        (u32::from(self.run == 0)..=self.exponent_room()).find(|&more| {
            let (least, greatest) = self.exponent_reach(text, more);
            least.max(low) <= greatest.min(high)
        })
    }

    /// In the exponent: up to how many digits of any kind leave it within `low..=high`.
    pub fn free_exponent_digits(self, text: &[u8], low: i32, high: i32) -> u32 {
        let (low, high) = self.magnitudes(low, high);
        let fits = |&more: &u32| {
            let (least, greatest) = self.exponent_reach(text, more);
            low <= least && greatest <= high
        };
        (1..=self.exponent_room()).take_while(fits).count() as u32
    }

    fn magnitudes(self, low: i32, high: i32) -> (i32, i32) {
        if self.phase == Phase::NegativeExponent { (-high, -low) } else { (low, high) }
    }

    /// The least and the greatest magnitude of the exponent after `more` digits.
    fn exponent_reach(self, text: &[u8], more: u32) -> (i32, i32) {
        let digits = &text[text.len().saturating_sub(self.run as usize)..];
        let value = digits.iter().fold(0, |value, digit| value * 10 + i32::from(digit & 15));
        let scale = 10i32.pow(more);
        (value * scale, (value + 1) * scale - 1)
    }
}

/// The bytes after the `e` in the shortest spelling of an exponent.
pub(super) fn exponent_length(exponent: i32) -> u32 {
    u32::from(exponent < 0) + exponent.unsigned_abs().max(1).ilog10() + 1
}

pub(super) fn is_negative(text: &[u8]) -> bool {
    text.first() == Some(&b'-')
}
