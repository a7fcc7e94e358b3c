//! Computes which tokens may come next. Whatever JSON itself fixes is computed once for a vocabulary, in [`Tables`].
//!
//! Every path here must give what running each token's bytes through the machine gives.

mod choices;
mod digits;
mod exits;
mod fill;
mod in_string;
mod openings;
mod prefixes;
mod route;
pub mod strings;
mod text;
mod trie;
mod walk;

use std::sync::OnceLock;

use self::digits::Digits;
use self::exits::Tails;
use self::fill::Fill;
use self::in_string::FreeStrings;
use self::openings::{OpeningCache, Openings, Quoted};
use self::prefixes::PrefixCache;
use self::route::Route;
use self::strings::StringMasks;
pub use self::text::ScriptMasks;
use self::text::TextTables;
use self::trie::Trie;
use crate::grammar::{Cost, Tariff};
use crate::machine::{CHARS_TO_DIFFER, Machine, State};
use crate::string::{Decoder, Position, StringRule};
use crate::text::Writable;
use crate::vocab::{TokenId, Vocabulary};

pub struct Tables {
    pub vocabulary: Vocabulary,
    pub strings: StringMasks,
    /// Every token by its bytes.
    tokens: Route,
    /// The tokens for a fresh, flexible gap.
    after_gap: Route,
    tails: Tails,
    opening_cache: OpeningCache,
    prefix_cache: PrefixCache,
    free_strings: FreeStrings,
    longest_token: u32,
    /// Built for the first constraint on text.
    text: OnceLock<TextTables>,
    writable: OnceLock<Writable>,
}

impl Tables {
    pub fn new(vocabulary: Vocabulary, cache_bytes: usize) -> Self {
        let small_share = cache_bytes / 16;
        let words = vocabulary.mask_words();
        let (strings, parts) = side_by_side(
            || StringMasks::new(&vocabulary, cache_bytes - 2 * small_share),
            || {
                [route::whole_tokens(&vocabulary), route::tokens_after_gap(&vocabulary)]
                    .map(|mut texts| (route::take_blanks(&mut texts, words), Quoted::all(&texts), Trie::new(texts)))
            },
        );
        let own_tails = parts.iter().flat_map(|(_, quoted, _)| quoted).flat_map(Quoted::tails);
        let tails = Tails::new(strings.tails().iter().map(|tail| &**tail).chain(own_tails));
        let [tokens, after_gap] = parts.map(|(blanks, quoted, trie)| Route {
            openings: Openings::new(&quoted, &trie, &tails, &strings, &blanks),
            digits: Digits::new(&trie, &blanks),
            blanks,
            trie,
        });
        Self {
            free_strings: FreeStrings::new(&vocabulary, &strings, &tails),
            tokens,
            after_gap,
            tails,
            opening_cache: OpeningCache::new(small_share),
            prefix_cache: PrefixCache::new(small_share),
            longest_token: vocabulary.tokens().map(|(_, bytes)| bytes.len() as u32).max().unwrap_or(0),
            text: OnceLock::new(),
            writable: OnceLock::new(),
            strings,
            vocabulary,
        }
    }

    /// The printable ASCII characters that have no token of their own. With them all, any JSON can be spelled.
    pub fn missing_characters(&self) -> String {
        (b' '..=b'~').filter(|&byte| !self.tokens.trie.contains(&[byte])).map(char::from).collect()
    }

    /// Writes the tokens that can follow `state` and leave a way to finish for at most `allowance`.
    /// EOS is not among them.
    #[inline]
    pub fn fill(&self, machine: &mut Machine<'_>, state: &State, allowance: Option<Cost>, mask: &mut [u32]) {
        let mark = machine.memory.mark();
        Fill::run(self, machine, state, allowance, mask);
        machine.memory.truncate(mark);
    }

    /// Whether `token` can follow `state`: the definition that [`fill`](Self::fill) must match.
    #[inline]
    pub fn allows(&self, machine: &mut Machine<'_>, state: &State, allowance: Option<Cost>, token: TokenId) -> bool {
        let bytes = self.vocabulary.token_bytes(token);
        !bytes.is_empty() && machine.admits(state, bytes, allowance)
    }

    /// The tokens that begin with `prefix` and go on.
    pub fn longer_tokens(&self, prefix: &[u8]) -> &[TokenId] {
        self.tokens.trie.find(prefix).map_or(&[], |node| self.tokens.trie.values_below(node))
    }

    pub fn text(&self) -> &TextTables {
        self.text.get_or_init(|| TextTables::new(&self.vocabulary))
    }

    pub fn writable(&self) -> &Writable {
        self.writable.get_or_init(|| Writable::new(&self.vocabulary))
    }

    pub fn longest_token(&self) -> usize {
        self.longest_token as usize
    }

    pub fn cache_bytes(&self) -> usize {
        self.strings.cache_bytes() + self.opening_cache.bytes() + self.prefix_cache.bytes()
    }

    pub fn memory_bytes(&self) -> usize {
        let text = self.text.get().map_or(0, TextTables::memory_bytes);
        text + self.strings.memory_bytes()
            + self.tokens.memory_bytes()
            + self.tails.trie.memory_bytes()
            + self.after_gap.memory_bytes()
            + self.free_strings.memory_bytes()
    }
}

impl Tariff for Tables {
    fn raw(&self, text: &str) -> Cost {
        // The pieces that are priced raw are a few bytes long.
        let splits = (1..=text.len()).filter(|&length| self.tokens.trie.contains(&text.as_bytes()[..length]));
        splits.map(|length| Cost::ONE + self.raw(&text[length..])).min().unwrap_or(Cost::ZERO)
    }

    fn content(&self, text: &str) -> Cost {
        Cost(self.strings.count_tokens(text)).min(Cost::HUGE)
    }

    fn rest_of_string(&self, rule: &StringRule, at: Position, pending: Decoder) -> Cost {
        Cost(self.strings.cost(rule, at, pending)).min(Cost::HUGE)
    }
}

/// Runs `first` on a thread of its own, if one can be started. Servers fork after loading, which rayon's pool would
/// not survive.
fn side_by_side<A: Send, B>(first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (thread, second) = (std::thread::Builder::new().spawn_scoped(scope, &first), second());
        match thread {
            Ok(thread) => (thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second),
            Err(_) => (first(), second),
        }
    })
}

#[inline]
pub fn set_bit(mask: &mut [u32], token: TokenId, is_allowed: bool) {
    let word = &mut mask[token as usize / 32];
    *word = *word & !(1 << (token % 32)) | u32::from(is_allowed) << (token % 32);
}
