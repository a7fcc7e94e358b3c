//! The built-in formats, read from `grammars/formats/`, whose README gives the notation.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

use super::{MAX_SIZE, Pattern, Work};

const FILES: [&str; 4] = [
    include_str!("../../grammars/formats/time.txt"),
    include_str!("../../grammars/formats/hosts.txt"),
    include_str!("../../grammars/formats/uri.txt"),
    include_str!("../../grammars/formats/text.txt"),
];

/// A value of the `format` keyword, between two regular bounds.
#[derive(Debug)]
pub struct Format {
    /// Only valid strings, once they are held to `max_length`.
    pub accept: Pattern,
    /// Every valid string and maybe more, for use under negation. `max_length` does not apply to it.
    pub cover: Pattern,
    /// The valid strings that `accept` leaves out; `None` if it is exact.
    pub narrowed: Option<&'static str>,
    /// The most characters, or `u32::MAX`.
    pub max_length: u32,
}

/// The text of one `name = text` entry, and the format it defines if it is an `accept`.
type Entry = (&'static str, OnceLock<Option<Format>>);

static ENTRIES: LazyLock<HashMap<&str, Entry>> = LazyLock::new(|| {
    let mut entries = HashMap::default();
    for mut rest in FILES {
        while !rest.is_empty() {
            let ends = rest.match_indices('\n').map(|(at, _)| at + 1).find(|&at| !rest[at..].starts_with(' '));
            let (entry, after) = rest.split_at(ends.unwrap_or(rest.len()));
            if let Some((name, text)) = entry.split_once('=').filter(|_| !entry.starts_with('#')) {
                entries.insert(name.trim(), (text.trim(), OnceLock::new()));
            }
            rest = after;
        }
    }
    entries
});

/// The format called `name`, or `None` if there is no such format for strings.
pub fn format(name: &str) -> Option<&'static Format> {
    let entry = |field: &str| ENTRIES.get(&*format!("{name}.{field}"));
    let (accept, parsed) = entry("accept")?;
    let whole = |text| Pattern::parse_whole(&expand(text), &mut Work(MAX_SIZE));
    let parse = || {
        let accept = whole(accept).ok()?;
        Some(Format {
            cover: entry("cover").map_or(Ok(accept.clone()), |cover| whole(cover.0)).ok()?,
            accept,
            narrowed: entry("narrowed").map(|entry| entry.0),
            max_length: entry("max_length").map_or(Ok(u32::MAX), |entry| entry.0.parse()).ok()?,
        })
    };
    parsed.get_or_init(parse).as_ref()
}

/// Replaces each `<name>` by its fragment and drops the layout.
fn expand(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut source: String = pieces.next().unwrap_or_default().split_whitespace().collect();
    for (name, after) in pieces.filter_map(|piece| piece.split_once('>')) {
        source.extend(["(", &expand(ENTRIES[name].0), ")"]);
        source.extend(after.split_whitespace());
    }
    source
}

#[cfg(test)]
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    ENTRIES.keys().filter_map(|name| name.strip_suffix(".accept"))
}
