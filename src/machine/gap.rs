//! The whitespace between two of JSON's tokens.
//!
//! A flexible gap is up to 8 blanks, then up to 2 line breaks, then up to 200 blanks of indentation. That covers the
//! layouts that people and printers use, and a model cannot loop in it.

use crate::options::Whitespace;

/// What a gap can still take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap(pub u8);

const MAX_BLANKS: u8 = 8;
const MAX_INDENT: u8 = 200;

const BLANKS: u8 = 3;
const FIRST_RETURN: u8 = BLANKS + MAX_BLANKS + 1;
const FIRST_BREAK: u8 = FIRST_RETURN + 1;
const SECOND_RETURN: u8 = FIRST_BREAK + 1;
const INDENT: u8 = SECOND_RETURN + 1;

impl Gap {
    pub const CLOSED: Self = Self(0);
    /// Exactly one space must come.
    pub const OWED: Self = Self(1);
    /// One space may come.
    pub const ONE_SPACE: Self = Self(2);
    pub const FLEXIBLE: Self = Self(BLANKS);
    pub const COUNT: u8 = INDENT + MAX_INDENT + 1;

    /// The gap after a bracket, key or value.
    #[inline]
    pub fn after_token(whitespace: Whitespace) -> Self {
        if whitespace == Whitespace::Flexible { Self::FLEXIBLE } else { Self::CLOSED }
    }

    /// The gap after a comma or colon.
    #[inline]
    pub fn after_separator(whitespace: Whitespace) -> Self {
        if whitespace == Whitespace::Spaced { Self::OWED } else { Self::after_token(whitespace) }
    }

    #[inline]
    pub fn is_flexible(self) -> bool {
        self.0 >= BLANKS
    }

    #[inline]
    pub fn step(self, byte: u8) -> Option<Self> {
        let next = match (self.0, byte) {
            (1 | 2, b' ') => 0,
            (BLANKS..FIRST_RETURN, b' ' | b'\t') if self.0 < BLANKS + MAX_BLANKS => self.0 + 1,
            (BLANKS..FIRST_RETURN, b'\r') => FIRST_RETURN,
            (BLANKS..=FIRST_RETURN, b'\n') => FIRST_BREAK,
            (FIRST_BREAK, b'\r') => SECOND_RETURN,
            (FIRST_BREAK | SECOND_RETURN, b'\n') => INDENT,
            (FIRST_BREAK, b' ' | b'\t') => INDENT + 1,
            (INDENT.., b' ' | b'\t') if self.0 < INDENT + MAX_INDENT => self.0 + 1,
            _ => return None,
        };
        Some(Self(next))
    }
}
