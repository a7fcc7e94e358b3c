//! What the fuzz targets share. An input is a constraint's text, a newline, and bytes that make every other choice.

pub mod mutate;
pub mod operations;
#[path = "../../tests/toy/mod.rs"]
pub mod toy;

use std::sync::LazyLock;

use logitgate::{Compiler, Dialect, KeyOrder, Limits, Options, Whitespace};

/// Low limits keep a run short, and reach the refusals often.
pub static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
    let limits = Limits { work: 200_000, pattern_states: 1000, cache_bytes: 4 << 20, ..Limits::default() };
    Compiler::with_limits(toy::vocabulary(), limits)
});

/// The text of an input and its choices, if the text is UTF-8.
pub fn split(input: &[u8]) -> Option<(&str, Choices<'_>)> {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    Some((str::from_utf8(parts.next()?).ok()?, Choices::new(parts.next().unwrap_or_default())))
}

/// Bytes that steer a run. When they are used up, a generator seeded by them goes on.
pub struct Choices<'a>(&'a [u8], fastrand::Rng);

impl<'a> Choices<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes, fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(bytes)))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        let mut byte = || usize::from(self.0.split_off_first().copied().unwrap_or_else(|| self.1.u8(..)));
        (if bound > 256 { byte() << 8 | byte() } else { byte() }) % bound
    }

    pub fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    pub fn options(&mut self) -> Options {
        Options {
            key_order: self.one_of(&[KeyOrder::Required, KeyOrder::Declared, KeyOrder::Any]),
            whitespace: self.one_of(&[Whitespace::Flexible, Whitespace::Compact, Whitespace::Spaced]),
            strict: self.below(4) == 1,
            dialect: if self.below(8) == 1 { Dialect::Subset } else { Dialect::Full },
            documents: vec![("urn:other".to_owned(), r#"{"$defs": {"a": {"$anchor": "a", "maximum": 7}}}"#.to_owned())],
        }
    }
}
