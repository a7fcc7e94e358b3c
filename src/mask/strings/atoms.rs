//! A fixed, coarse partition of the characters, so that any set of them is summarised in 128 bits.

use std::ops::RangeInclusive;

use crate::pattern::Alphabet;
use crate::string::Decoder;

/// A printable ASCII character (its own code), a group of other characters, or [`MIXED`].
pub type Atom = u8;
/// A set of atoms.
pub type Atoms = u128;

pub const COUNT: usize = 128;

const CONTROL: Atom = 0;
/// An unfinished character that could fall in several atoms. It overlaps all that are not plain ASCII.
const MIXED: Atom = 1;
const FORM_FEED: Atom = 12;
const SPACE: Atom = 14;
const LINE_SEPARATOR: Atom = 15;
const OTHER: Atom = 16;

/// Where each run outside printable ASCII starts. The cuts follow `.`, `\s`, and the alphabets that patterns name.
#[rustfmt::skip]
const RUNS: [(char, Atom); 44] = [
    ('\0', CONTROL), ('\t', 9), ('\n', 10), ('\x0B', FORM_FEED), ('\r', 13), ('\x0E', CONTROL), ('\x7F', 127),
    ('\u{80}', 17), ('\u{A0}', SPACE), ('\u{A1}', 17), ('À', 18), ('×', 17), ('Ø', 18), ('÷', 17), ('ø', 18),
    ('Ā', 19), ('\u{280}', OTHER), ('\u{380}', 20), ('\u{400}', 21), ('А', 22), ('а', 23), ('ѐ', 21),
    ('\u{480}', 24), ('\u{800}', 25), ('\u{1000}', OTHER), ('\u{1680}', SPACE), ('\u{1681}', OTHER),
    ('\u{2000}', SPACE), ('\u{200B}', OTHER), ('\u{2028}', LINE_SEPARATOR), ('\u{202A}', OTHER),
    ('\u{202F}', SPACE), ('\u{2030}', OTHER), ('\u{205F}', SPACE), ('\u{2060}', OTHER),
    ('\u{3000}', SPACE), ('\u{3001}', 26), ('\u{4E00}', 27), ('\u{A000}', OTHER), ('\u{AC00}', 28),
    ('\u{D780}', OTHER), ('\u{FEFF}', SPACE), ('\u{FF00}', OTHER), ('\u{10000}', 29),
];

pub const LOWER: Atoms = span(b'a', b'z');
pub const UPPER: Atoms = span(b'A', b'Z');
pub const DIGITS: Atoms = span(b'0', b'9');
pub const LETTERS: Atoms = LOWER | UPPER;
pub const PRINTABLE: Atoms = span(b' ', b'~');
/// The groups outside ASCII, white space excepted.
pub const FOREIGN: Atoms = span(OTHER, 31);
/// What a [`MIXED`] character may become.
const ESCAPABLE: Atoms = !PRINTABLE | 1 << b'"' | 1 << b'\\' | 1 << b'/';

const fn span(first: Atom, last: Atom) -> Atoms {
    (2 << last) - (1 << first)
}

#[inline]
pub fn of_char(c: char) -> Atom {
    if matches!(c, ' '..='~') { c as Atom } else { RUNS[run(c)].1 }
}

/// The atom of an unfinished character, or `None` if it can only become a needless escape.
pub fn of_pending(pending: Decoder) -> Option<Atom> {
    let atoms = pending.candidates().fold(0, |atoms, range| atoms | touched_by(range));
    (atoms != 0).then(|| if atoms.is_power_of_two() { atoms.trailing_zeros() as Atom } else { MIXED })
}

/// For each symbol, the atoms that it overlaps.
pub fn of_symbols(alphabet: &Alphabet) -> Vec<Atoms> {
    let mut atoms = vec![0; alphabet.size() as usize];
    for (range, symbol) in alphabet.runs_in('\0'..=char::MAX) {
        atoms[symbol as usize] |= of_range(range);
    }
    atoms
}

/// The atoms that `range` overlaps.
pub fn of_range(range: RangeInclusive<char>) -> Atoms {
    let touched = touched_by(range);
    touched | Atoms::from(touched & ESCAPABLE != 0) << MIXED
}

/// The members of a set, in order.
#[inline]
pub fn each(mut atoms: Atoms) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let atom = (atoms != 0).then(|| atoms.trailing_zeros() as usize)?;
        atoms &= atoms - 1;
        Some(atom)
    })
}

fn touched_by(range: RangeInclusive<char>) -> Atoms {
    let (first, last) = range.into_inner();
    let printable = if first <= '~' && last >= ' ' { span(first.max(' ') as Atom, last.min('~') as Atom) } else { 0 };
    if first >= ' ' && last <= '~' {
        return printable;
    }
    let first = if matches!(first, ' '..='~') { '\x7F' } else { first };
    RUNS[run(first)..=run(last)].iter().fold(printable, |atoms, run| atoms | 1 << run.1)
}

fn run(c: char) -> usize {
    RUNS.partition_point(|run| run.0 <= c) - 1
}
