//! The content of a JSON string, byte by byte.

use std::ops::RangeInclusive;

use crate::pattern::ascii_width;

/// The letter of each two-byte escape, and what it stands for.
const SHORT_ESCAPES: [(u8, char); 8] =
    [(b'"', '"'), (b'\\', '\\'), (b'/', '/'), (b'b', '\x08'), (b'f', '\x0C'), (b'n', '\n'), (b'r', '\r'), (b't', '\t')];

/// How much of a character has been read. It never holds a prefix that cannot be completed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decoder {
    /// The bits read so far, in their final place. A low surrogate has its high one in the upper half.
    bits: u32,
    stage: Stage,
    /// The bytes that the stage still needs.
    left: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Stage {
    #[default]
    Clean,
    Utf8,
    Backslash,
    /// The digits of `\uXXXX`.
    Unit,
    /// The whole `\uXXXX` after a high surrogate.
    LowSurrogate,
}

/// A decoded character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Char {
    /// The character.
    pub value: char,
    /// Whether it is printable ASCII written as `\u00XX`.
    pub needless_escape: bool,
}

impl From<char> for Char {
    #[inline]
    fn from(value: char) -> Char {
        Char { value, needless_escape: false }
    }
}

/// What one byte did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoded {
    /// It completed a character; the decoder is clean again.
    Char(Char),
    /// The character needs more bytes.
    Pending(Decoder),
    /// It is the closing quote.
    Close,
    /// No string continues this way.
    Invalid,
}

impl Decoder {
    /// Whether the decoder is between characters.
    #[inline]
    pub fn is_clean(self) -> bool {
        self.stage == Stage::Clean
    }

    /// Reads one byte.
    #[inline]
    pub fn step(self, byte: u8) -> Decoded {
        match byte {
            b'"' if self.is_clean() => Decoded::Close,
            0x20..=0x7F if self.is_clean() && byte != b'\\' => Decoded::Char(char::from(byte).into()),
            _ => self.step_slowly(byte).unwrap_or(Decoded::Invalid),
        }
    }

    /// Reads one byte of plain UTF-8, in which quotes, backslashes and control characters stand for themselves.
    #[inline]
    pub fn step_raw(self, byte: u8) -> Decoded {
        if self.is_clean() && byte.is_ascii() { Decoded::Char(char::from(byte).into()) } else { self.step(byte) }
    }

    fn step_slowly(self, byte: u8) -> Option<Decoded> {
        let pending = |stage, bits, left| Some(Decoded::Pending(Decoder { bits, stage, left }));
        let (value, left) = (u32::from(byte), self.left.saturating_sub(1));
        let bits = match (self.stage, byte) {
            (Stage::Clean, b'\\') => return pending(Stage::Backslash, 0, 1),
            (Stage::Clean, 0xC2..=0xDF) => return pending(Stage::Utf8, (value & 0x1F) << 6, 1),
            (Stage::Clean, 0xE0..=0xEF) => return pending(Stage::Utf8, (value & 0x0F) << 12, 2),
            (Stage::Clean, 0xF0..=0xF4) => return pending(Stage::Utf8, (value & 0x07) << 18, 3),
            (Stage::Backslash, b'u') => return pending(Stage::Unit, 0, 4),
            (Stage::Backslash, _) => {
                return SHORT_ESCAPES.iter().find(|escape| escape.0 == byte).map(|e| Decoded::Char(e.1.into()));
            }
            (Stage::Utf8, 0x80..=0xBF) => self.bits | (value & 0x3F) << (6 * left),
            (Stage::LowSurrogate, b'\\') if left == 5 => self.bits,
            (Stage::LowSurrogate, b'u') if left == 4 => self.bits,
            (Stage::Unit | Stage::LowSurrogate, _) if left < 4 => {
                self.bits | char::from(byte).to_digit(16)? << (4 * left)
            }
            _ => return None,
        };
        let next = Decoder { bits, left, ..self };
        let (low, high) = next.span();
        match self.stage {
            Stage::Utf8 if !(self.span().0..=self.span().1).contains(&bits) => None,
            Stage::Unit if low >= 0xDC00 && high <= 0xDFFF => None,
            Stage::Unit if left == 0 && (0xD800..0xDC00).contains(&bits) => pending(Stage::LowSurrogate, bits << 16, 6),
            _ if low > high => None,
            _ if left > 0 => Some(Decoded::Pending(next)),
            _ => {
                let value = char::from_u32(low)?;
                Some(Decoded::Char(Char { value, needless_escape: matches!(value, ' '..='~') }))
            }
        }
    }

    /// The first and last code point that the bits allow (code unit, for [`Stage::Unit`]). May be empty.
    fn span(self) -> (u32, u32) {
        let digits = (1 << (4 * self.left.min(4))) - 1;
        match self.stage {
            Stage::Clean | Stage::Backslash => (0, char::MAX.into()),
            Stage::Utf8 => {
                // Only the lead bytes E0 and F0 leave the bits at zero, and the overlong forms lie just above.
                let low = if self.bits == 0 { [0, 0x80, 0x800, 0x10000][usize::from(self.left)] } else { self.bits };
                let last = if (0xD000..0xE000).contains(&self.bits) { 0xD7FF } else { char::MAX.into() };
                (low, last.min(self.bits | ((1 << (6 * self.left)) - 1)))
            }
            Stage::Unit => (self.bits, self.bits | digits),
            Stage::LowSurrogate => {
                let (high, low) = (self.bits >> 16, self.bits & 0xFFFF);
                (astral(high, low.max(0xDC00)), astral(high, (low | digits).min(0xDFFF)))
            }
        }
    }

    /// The characters that the decoder can still become without a needless escape, in order.
    pub fn candidates(self) -> impl Iterator<Item = RangeInclusive<char>> {
        const NONE: (u32, u32) = (1, 0);
        let (low, high) = self.span();
        let within = |first: u32, last: u32| (low.max(first), high.min(last));
        let spans = match self.stage {
            Stage::Backslash => [(0, 0x1F), (0x22, 0x22), (0x2F, 0x2F), (0x5C, 0x5C), (0x7F, high)],
            Stage::Unit => {
                let (first, last) = within(0xD800, 0xDBFF);
                let pairs = if first <= last { (astral(first, 0xDC00), astral(last, 0xDFFF)) } else { NONE };
                [within(0, 0x1F), within(0x7F, 0xD7FF), within(0xE000, 0xFFFF), pairs, NONE]
            }
            _ => [(low, high), NONE, NONE, NONE, NONE],
        };
        let spans = spans.into_iter().filter(|(first, last)| first <= last);
        spans.filter_map(|(first, last)| Some(char::from_u32(first)?..=char::from_u32(last)?))
    }

    /// The fewest further bytes that make the decoder yield `c`, one of its candidates.
    ///
    /// A clean decoder counts the spelling in printable ASCII, since a vocabulary may lack a lead byte.
    pub fn bytes_to_finish(self, c: char) -> u32 {
        let second_unit = 6 * (c.len_utf16() as u32 - 1);
        let is_short = || SHORT_ESCAPES.iter().any(|escape| escape.1 == c);
        match self.stage {
            Stage::Clean if is_short() => ascii_width(c).min(2),
            Stage::Backslash if is_short() => 1,
            Stage::Clean => ascii_width(c),
            Stage::Backslash => 5 + second_unit,
            Stage::Unit => u32::from(self.left) + second_unit,
            Stage::Utf8 | Stage::LowSurrogate => self.left.into(),
        }
    }

    /// The fewest further bytes that make a pending decoder yield one of `range`, a part of its candidates.
    pub fn fewest_bytes_within(self, range: RangeInclusive<char>) -> u32 {
        let short = SHORT_ESCAPES.iter().map(|escape| escape.1).find(|c| range.contains(c));
        self.bytes_to_finish(short.unwrap_or(*range.start()))
    }

    /// The fewest further bytes that complete a pending character, needless escapes included.
    pub fn fewest_bytes(self) -> u32 {
        let starts_pair = self.stage == Stage::Unit && (0xD800..0xDC00).contains(&self.bits);
        u32::from(self.left) + if starts_pair { 6 } else { 0 }
    }

    /// The most further bytes that any candidate of a pending decoder needs, if it has one.
    pub fn most_bytes(self) -> Option<u32> {
        self.candidates().map(|range| self.bytes_to_finish(*range.end())).max()
    }
}

/// The code point of a surrogate pair. Monotonic in `low` even outside the low surrogates.
fn astral(high: u32, low: u32) -> u32 {
    0x10000 + ((high - 0xD800) << 10) + low - 0xDC00
}

/// Appends the UTF-8 of the complete characters of `raw`, which is string content as written.
pub fn unescape(raw: &[u8], out: &mut Vec<u8>) {
    let mut decoder = Decoder::default();
    for &byte in raw {
        decoder = match decoder.step(byte) {
            Decoded::Char(c) if c.value.is_ascii() => {
                out.push(c.value as u8);
                Decoder::default()
            }
            Decoded::Char(c) => {
                out.extend_from_slice(c.value.encode_utf8(&mut [0; 4]).as_bytes());
                Decoder::default()
            }
            Decoded::Pending(next) => next,
            Decoded::Close | Decoded::Invalid => return,
        };
    }
}
