//! Sets of code points. A pattern may name surrogates, so these hold `u32` and not `char`.

use regex_syntax::hir::{Class, HirKind};

pub const LAST_CODE_POINT: u32 = char::MAX as u32;

/// Sorted inclusive ranges that neither touch nor overlap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CharSet(Vec<(u32, u32)>);

impl CharSet {
    pub fn new(mut ranges: Vec<(u32, u32)>) -> CharSet {
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let joins = next.0 <= kept.1 + 1;
            if joins {
                kept.1 = kept.1.max(next.1);
            }
            joins
        });
        CharSet(ranges)
    }

    pub fn single(code_point: u32) -> CharSet {
        CharSet(vec![(code_point, code_point)])
    }

    pub fn any() -> CharSet {
        CharSet(vec![(0, LAST_CODE_POINT)])
    }

    /// `\d`
    pub fn digit() -> CharSet {
        CharSet(vec![(0x30, 0x39)])
    }

    /// `\w`
    pub fn word() -> CharSet {
        CharSet(vec![(0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)])
    }

    /// `\s`
    pub fn space() -> CharSet {
        let singles = [0x20, 0xA0, 0x1680, 0x202F, 0x205F, 0x3000, 0xFEFF].map(|c| (c, c));
        CharSet::new([&singles[..], &[(0x09, 0x0D), (0x2000, 0x200A), (0x2028, 0x2029)]].concat())
    }

    /// `.`
    pub fn dot() -> CharSet {
        CharSet(vec![(0x0A, 0x0A), (0x0D, 0x0D), (0x2028, 0x2029)]).complement()
    }

    /// `\p{name}`
    pub fn property(name: &str) -> Option<CharSet> {
        match regex_syntax::parse(&format!(r"\p{{{name}}}")).ok()?.into_kind() {
            HirKind::Class(Class::Unicode(class)) => {
                Some(CharSet::new(class.iter().map(|range| (range.start().into(), range.end().into())).collect()))
            }
            HirKind::Literal(bytes) => Some(CharSet::single(str::from_utf8(&bytes.0).ok()?.chars().next()?.into())),
            _ => None,
        }
    }

    pub fn complement(&self) -> CharSet {
        let starts = [0].into_iter().chain(self.0.iter().map(|range| range.1 + 1));
        let ends = self.0.iter().map(|range| range.0).chain([LAST_CODE_POINT + 1]);
        CharSet(starts.zip(ends).filter(|(start, end)| start < end).map(|(start, end)| (start, end - 1)).collect())
    }

    pub fn ranges(&self) -> &[(u32, u32)] {
        &self.0
    }
}
