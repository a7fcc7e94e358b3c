//! The tokens that open a string, such as `"name` and ` "/`. Each is decoded once for the vocabulary, and those that
//! a rule takes are cached, so that the step before a string does not walk them.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::CHARS_TO_DIFFER;
use super::exits::Tails;
use super::fill::Fill;
use super::route::Texts;
use super::strings::reading::Readings;
use super::strings::{StringMasks, token_set};
use super::trie::{Node, Trie};
use crate::cache::Cache;
use crate::grammar::{Cost, bits};
use crate::machine::{ByteSet, Machine, Phase, Role, State};
use crate::string::{Char, Decoder, Position, StringRule};
use crate::vocab::TokenId;

/// With fewer tokens than this below an opening quote, walking them is quicker.
const FEW_TOKENS: usize = 8;

/// This few closers are tried one by one, rather than finding all of the string's exits for them.
const FEW_CLOSERS: usize = 4;

/// What one token writes after its opening quote.
struct Content {
    token: TokenId,
    /// How many of its bytes come after the opening quote.
    length: u32,
    /// Most are short, and inline they are read without a cache miss each.
    chars: SmallVec<[char; 6]>,
    needless_escape: bool,
    pending: Decoder,
    /// The index of what follows the closing quote, if the token has one.
    tail: Option<u32>,
}

/// The tokens below one opening quote.
struct Opening {
    is_at_root: bool,
    contents: Vec<Content>,
    /// What a string without any constraint takes.
    free: Taken,
}

/// The tokens of an opening that one rule takes.
#[derive(Default)]
struct Taken {
    /// Those that stay inside, as words of a mask.
    inside: Box<[(u32, u32)]>,
    /// Those that close the string: the index of the tail, the token, and its length after the opening quote.
    closers: Box<[(u32, TokenId, u32)]>,
    /// The most that finishing the content costs after any token inside, if that was asked for.
    worst: u32,
}

/// The address of an opening, a rule's automaton and lengths, and whether costs are wanted.
type Key = (usize, Option<u64>, u32, u32, bool);

pub struct OpeningCache(Cache<Key, Arc<Taken>>);

impl OpeningCache {
    pub fn new(bytes: usize) -> Self {
        Self(Cache::new(bytes, 1024, |_, taken| {
            size_of::<Taken>() + size_of_val(&*taken.inside) + size_of_val(&*taken.closers)
        }))
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

/// The tokens that share their text up to an opening quote, read from there.
pub struct Quoted<'v> {
    prefix: &'v [u8],
    lengths: HashMap<TokenId, u32>,
    readings: Readings<'v>,
}

impl<'v> Quoted<'v> {
    pub fn all(texts: &Texts<'v>) -> Vec<Self> {
        let mut groups: BTreeMap<&[u8], Vec<(TokenId, &[u8])>> = BTreeMap::new();
        for &(text, token) in texts {
            // Outside a string, the first quote of a token opens one.
            if let Some(quote) = text.iter().position(|&byte| byte == b'"').filter(|quote| quote + 1 < text.len()) {
                groups.entry(&text[..=quote]).or_default().push((token, &text[quote + 1..]));
            }
        }
        let read = |(prefix, rests): (_, Vec<(TokenId, &'v [u8])>)| Self {
            prefix,
            lengths: rests.iter().map(|&(token, rest)| (token, rest.len() as u32)).collect(),
            readings: Readings::of(rests.into_iter()),
        };
        groups.into_iter().filter(|(_, rests)| rests.len() >= FEW_TOKENS).map(read).collect()
    }

    pub fn tails(&self) -> impl Iterator<Item = &'v [u8]> {
        self.readings.tokens.iter().filter_map(|reading| reading.tail)
    }
}

pub struct Openings {
    by_node: HashMap<usize, Opening>,
    /// The tokens that begin with the quote and stay inside a free string, and the route's blanks.
    pub free_at_root: Box<[u32]>,
    /// The bytes, and the greatest length, of the contents that are closed in the token that opens them.
    closed_bytes: ByteSet,
    longest_closed: usize,
}

impl Openings {
    pub fn new(quoted: &[Quoted<'_>], trie: &Trie, tails: &Tails, strings: &StringMasks, blanks: &[u32]) -> Self {
        let free_at_root = blanks.into();
        let mut openings =
            Self { by_node: HashMap::default(), free_at_root, closed_bytes: ByteSet::default(), longest_closed: 0 };
        for (Quoted { prefix, lengths, readings }, node) in
            quoted.iter().filter_map(|quoted| Some((quoted, trie.find(quoted.prefix)?)))
        {
            let contents = readings.tokens.iter().filter_map(|reading| {
                let tail = if let Some(tail) = reading.tail { Some(tails.index(tail)?) } else { None };
                let (token, chars) = (reading.token, readings.chars(reading).into());
                Some(Content {
                    token,
                    length: lengths[&token],
                    chars,
                    needless_escape: reading.needless_escape,
                    pending: reading.pending,
                    tail,
                })
            });
            let mut opening =
                Opening { is_at_root: prefix.len() == 1, contents: contents.collect(), free: Taken::default() };
            opening.free = opening.taken_by(&StringRule::free(), Some(strings));
            for closed in opening
                .contents
                .iter()
                .filter(|content| content.tail.is_some())
                .map(|content| String::from_iter(&content.chars))
            {
                closed.bytes().for_each(|byte| openings.closed_bytes.insert(byte));
                openings.longest_closed = openings.longest_closed.max(closed.len());
            }
            if opening.is_at_root {
                opening.free.add_inside(&mut openings.free_at_root);
            }
            openings.by_node.insert(trie.index(node), opening);
        }
        openings
    }

    pub fn memory_bytes(&self) -> usize {
        self.by_node
            .values()
            .flat_map(|opening| &opening.contents)
            .map(|content| {
                size_of::<Content>() + 8 + usize::from(content.chars.spilled()) * size_of_val(&*content.chars)
            })
            .sum()
    }
}

impl Taken {
    #[inline]
    fn add_inside(&self, mask: &mut [u32]) {
        self.inside.iter().for_each(|&(word, bits)| mask[word as usize] |= bits);
    }
}

impl Opening {
    fn taken_by(&self, rule: &StringRule, pricing: Option<&StringMasks>) -> Taken {
        let (mut inside, mut closers, mut worst) = (Vec::<(u32, u32)>::new(), Vec::new(), 0);
        let mut positions = Vec::new();
        for content in &self.contents {
            let text = content.chars.iter().map(|&value| Char { value, needless_escape: content.needless_escape });
            rule.run(Position::START, text, &mut positions);
            positions
                .retain(|&at| if content.tail.is_some() { rule.accepts(at) } else { rule.admits(at, content.pending) });
            let (word, bit) = (content.token / 32, 1 << (content.token % 32));
            match (content.tail, inside.last_mut()) {
                _ if positions.is_empty() => continue,
                (Some(tail), _) => {
                    closers.push((tail, content.token, content.length));
                    continue;
                }
                (None, Some(last)) if last.0 == word => last.1 |= bit,
                (None, _) => inside.push((word, bit)),
            }
            let cost =
                pricing.and_then(|strings| positions.iter().map(|&at| strings.cost(rule, at, content.pending)).min());
            worst = worst.max(cost.unwrap_or(0));
        }
        Taken { inside: inside.into(), closers: closers.into(), worst }
    }
}

impl Fill<'_> {
    /// Adds the tokens below the opening quote at `node`, for the threads that have a string rule.
    /// Returns false, having added only some, if they have to be walked.
    pub fn add_opening(
        &mut self,
        machine: &mut Machine<'_>,
        node: &Node,
        state: &State,
        allowance: Option<Cost>,
    ) -> bool {
        let (tables, openings, index) = (self.tables, &self.route.openings, self.route.trie.index(node));
        let Some(opening) = openings.by_node.get(&index).filter(|_| allowance.is_none() || !state.is_at_risk()) else {
            return false;
        };
        let may_be_known = state.phase == Phase::Key || state.is_at_risk();
        let mut may_close_known = false;
        if may_be_known {
            machine.known_rests(state, openings.closed_bytes, |rest| {
                may_close_known |= rest.len() <= openings.longest_closed
                    && rest.iter().all(|&byte| openings.closed_bytes.contains(byte));
            });
        }
        !may_close_known
            && super::in_string::for_each_rule(machine, state, |machine, role, after| {
                let Role::String { rule, at } = role else { return true };
                let rule = &machine.program.strings[rule as usize];
                let cached;
                let taken = match (rule.automaton(), rule.missing(at), rule.room(at)) {
                    (None, 0, room) if room > node.height.into() && node.height < u8::MAX => &opening.free,
                    (automaton, missing, room) => {
                        let key = (
                            std::ptr::from_ref(opening).addr(),
                            automaton.map(|automaton| automaton.id()),
                            missing,
                            room,
                            allowance.is_some(),
                        );
                        let take = || Arc::new(opening.taken_by(rule, allowance.map(|_| &tables.strings)));
                        cached = tables.opening_cache.0.get_or_make(key, take);
                        &cached
                    }
                };
                let has_room = rule.free_room(at) >= tables.longest_token + CHARS_TO_DIFFER;
                let must_differ = may_be_known
                    && (allowance.is_some() || !(has_room || rule.is_endless()))
                    && machine.any_may_repeat(state);
                let cost = Cost(taken.worst) + Cost(if must_differ { CHARS_TO_DIFFER } else { 0 }) + Cost::ONE + after;
                if must_differ && !has_room || allowance.is_some_and(|allowance| cost > allowance) {
                    return false;
                }
                if !(opening.is_at_root && self.has_free_opening) {
                    taken.add_inside(self.mask);
                }
                let tries_each = taken.closers.len() <= FEW_CLOSERS;
                if !tries_each {
                    self.find_exits(machine, state, role, allowance);
                }
                for &(tail, token, length) in &taken.closers {
                    let exits = &machine.memory.exits;
                    let is_allowed = match tries_each || exits.doubtful.contains(&tail) {
                        true => {
                            let bytes = tables.vocabulary.token_bytes(token);
                            machine.admits(state, &bytes[bytes.len() - length as usize..], allowance)
                        }
                        false => bits::get(&exits.tails, tail),
                    };
                    if is_allowed {
                        token_set::insert(self.mask, token);
                    }
                }
                true
            })
    }
}
