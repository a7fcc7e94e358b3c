//! Masks for constraints on text. The mask of a place is the union of its lanes' masks.
//!
//! A lane at a node of the outline has a mask of its own, which lists a `few` tokens or is found by a `walk`, mostly in
//! `bulk`, and is then remembered. A lane inside JSON has the usual mask, and the tokens `crossing` the end of its value.

mod bulk;
mod crossing;
mod few;
mod prices;
mod walk;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};

use self::crossing::{Crossings, Splits};
use super::Tables;
use super::strings::reading::Readings;
use super::strings::tables::Tables as CharTables;
use super::strings::token_set::{self, TokenSet};
use crate::grammar::Cost;
use crate::machine::Memory;
use crate::text::{Exit, Lane, NodeId, Place, Prices, Runner, Script};
use crate::vocab::{TokenId, Vocabulary};

/// How long compiling may go on finding masks ahead of time. Those that are left are found when they are met.
const TIME_TO_PREPARE: Duration = Duration::from_millis(12);

/// What is known of a vocabulary's tokens as plain text.
pub struct TextTables {
    chars: CharTables,
    /// The tokens that begin inside a character.
    continuing: Vec<TokenId>,
    splits: Splits,
}

impl TextTables {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let continuing = vocabulary.tokens().filter(|(_, bytes)| matches!(bytes[0], 0x80..0xC0));
        Self {
            chars: CharTables::new(&Readings::raw(vocabulary), vocabulary),
            continuing: continuing.map(|(token, _)| token).collect(),
            splits: Splits::new(vocabulary),
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.chars.heap_bytes() + size_of_val(&*self.continuing) + self.splits.memory_bytes()
    }
}

/// What has been worked out for one script so far.
pub struct ScriptMasks {
    nodes: Box<[OnceLock<Box<NodeMask>>]>,
    crossings: Crossings,
    prices: OnceLock<Prices>,
    bytes: AtomicUsize,
    /// Past this many bytes, a node's mask is not remembered.
    max_bytes: usize,
}

struct NodeMask {
    tokens: TokenSet,
    /// An allowance that is known to remove no token, and one that is known to remove some.
    ample: AtomicU32,
    tight: AtomicU32,
}

impl ScriptMasks {
    pub fn new(script: &Script, max_bytes: usize) -> Self {
        Self {
            nodes: (0..script.outline.size()).map(|_| OnceLock::new()).collect(),
            crossings: Crossings::new(script),
            prices: OnceLock::new(),
            bytes: AtomicUsize::new(0),
            max_bytes,
        }
    }

    /// Finds the slow masks that most outputs of a structural tag meet: those of its free text, and the ends of its
    /// objects. A server compiles beside its batch, but the batch waits for a step.
    pub fn prepare(&self, script: &Script, tables: &Tables) {
        let (memory, lanes, outline) = (&mut Memory::default(), &mut Vec::new(), &script.outline);
        let mut runner = Runner { script, vocabulary: &tables.vocabulary, pricing: None, memory, lanes };
        let (start, mark) = (runner.start(), runner.mark());
        let deadline = Instant::now() + TIME_TO_PREPARE;
        let has_time = |_: &NodeId| Instant::now() < deadline;
        for node in outline.before_free_text().take_while(has_time) {
            let place = runner.with_lanes(start, [Lane::Node(node)]);
            self.known(tables, &mut runner, (node, place));
            runner.truncate(mark);
        }
        for next in self.crossings.nodes().take_while(has_time) {
            self.crossings.of(b'{', next, &tables.text().splits, &mut runner, start);
            runner.truncate(mark);
        }
    }

    /// The costs in tokens, computed for the first matcher that has a budget.
    pub fn prices(&self, script: &Script, tables: &Tables) -> &Prices {
        self.prices.get_or_init(|| prices::of(script, tables))
    }

    pub fn memory_bytes(&self) -> usize {
        let prices = self.prices.get().map_or(0, |prices| {
            2 * size_of_val(&*prices.lanes) + prices.schemas.iter().map(|costs| costs.memory_bytes()).sum::<usize>()
        });
        size_of_val(&*self.nodes) + self.bytes.load(Relaxed) + self.crossings.memory_bytes() + prices
    }

    /// Writes the tokens that can follow `place` and leave a way to finish for at most `allowance`.
    /// EOS is not among them.
    pub fn fill(&self, tables: &Tables, runner: &mut Runner, place: Place, allowance: Option<Cost>, mask: &mut [u32]) {
        let (text, script, mark) = (tables.text(), runner.script, runner.mark());
        let (mut is_blank, mut scratch) = (true, Vec::new());
        // Values come last among the lanes, and their masks overwrite.
        for index in place.lanes.indices().rev() {
            let lane = runner.lanes[index];
            let alone = runner.with_lanes(place, [lane]);
            if is_blank && matches!(lane, Lane::Node(_)) {
                mask.fill(0);
            }
            match lane {
                Lane::Value(value) => {
                    scratch.resize(if is_blank { 0 } else { mask.len() }, 0);
                    let target = if is_blank { &mut *mask } else { &mut scratch };
                    tables.fill(&mut runner.machine(value.schema), &value.state, allowance, target);
                    token_set::copy(mask, &scratch, false);
                    let mut doubtful = Vec::new();
                    let heads = self.crossings.of(value.first_byte, value.next, &text.splits, runner, place);
                    heads.finishing(runner.machine(value.schema), &value.state, |tokens| match allowance {
                        None => tokens.iter().for_each(|&token| token_set::insert(mask, token)),
                        Some(_) => doubtful.extend(tokens),
                    });
                    add_allowed(doubtful, runner, alone, allowance, mask);
                }
                Lane::Node(_) if !place.decoder.is_clean() => {
                    add_allowed(text.continuing.iter().copied(), runner, alone, allowance, mask);
                }
                Lane::Node(node) => match script.outline.exit(node) {
                    Some(Exit::Accept) => {}
                    Some(&Exit::Token { id, .. }) => add_allowed([id], runner, alone, allowance, mask),
                    _ => self.add_node(tables, runner, (node, alone), allowance, mask),
                },
            }
            is_blank = false;
            runner.truncate(mark);
        }
        add_allowed(script.named_tokens.iter().map(|named| named.0), runner, place, allowance, mask);
    }

    /// Adds the tokens of the one lane of `place`, which is at `node`.
    fn add_node(
        &self,
        tables: &Tables,
        runner: &mut Runner,
        (node, place): (NodeId, Place),
        allowance: Option<Cost>,
        mask: &mut [u32],
    ) {
        // Listing a few tokens again is quicker than learning which allowances remove none of them.
        if let Some(tokens) = allowance.and_then(|_| few::tokens(&tables.tokens.trie, runner, (node, place), allowance))
        {
            return tokens.into_iter().for_each(|token| token_set::insert(mask, token));
        }
        let known = self.known(tables, runner, (node, place));
        let mut walk = |allowance| walk::tokens(&tables.text().chars, runner, (node, place), None, allowance);
        match known.filter(|known| allowance.is_none_or(|allowance| known.fits(allowance, &mut walk))) {
            Some(known) => known.tokens.write(None, mask, false),
            None => token_set::copy(mask, &walk(allowance), false),
        }
    }

    /// The remembered mask of the lane at `node`, unless there is no room for it.
    #[inline]
    fn known(&self, tables: &Tables, runner: &mut Runner, (node, place): (NodeId, Place)) -> Option<&NodeMask> {
        let slot = &self.nodes[node as usize];
        if slot.get().is_none() && self.bytes.load(Relaxed) < self.max_bytes {
            let tokens = self.find(tables, runner, (node, place));
            let bytes = size_of::<NodeMask>() + tokens.heap_bytes();
            if slot.set(Box::new(NodeMask { tokens, ample: u32::MAX.into(), tight: 0.into() })).is_ok() {
                self.bytes.fetch_add(bytes, Relaxed);
            }
        }
        slot.get().map(Box::as_ref)
    }

    fn find(&self, tables: &Tables, runner: &mut Runner, (node, place): (NodeId, Place)) -> TokenSet {
        if let Some(tokens) = few::tokens(&tables.tokens.trie, runner, (node, place), None) {
            return TokenSet::of_few(&tokens);
        }
        // Free text keeps falling back to one node, and most tokens fare as they do from there.
        let like = bulk::fallback(&runner.script.outline, node).and_then(|(other, firsts)| {
            let place = runner.with_lanes(place, [Lane::Node(other)]);
            Some((&self.known(tables, runner, (other, place))?.tokens, firsts))
        });
        TokenSet::new(&walk::tokens(&tables.text().chars, runner, (node, place), like, None))
    }
}

impl NodeMask {
    /// Whether `allowance` is known to remove no token. Each call that leaves it unsure halves the doubt.
    fn fits(&self, Cost(allowance): Cost, walk: &mut impl FnMut(Option<Cost>) -> Vec<u32>) -> bool {
        let tight = self.tight.load(Relaxed);
        if tight < allowance && allowance < self.ample.load(Relaxed) {
            let trial = tight + (allowance - tight).div_ceil(2);
            let within = walk(Some(Cost(trial)));
            let mut all = vec![0; within.len()];
            self.tokens.write(None, &mut all, false);
            if within == all {
                self.ample.fetch_min(trial, Relaxed)
            } else {
                self.tight.fetch_max(trial, Relaxed)
            };
        }
        allowance >= self.ample.load(Relaxed)
    }
}

/// Adds those of `tokens` that can follow `place`, trying each in turn.
fn add_allowed(
    tokens: impl IntoIterator<Item = TokenId>,
    runner: &mut Runner,
    place: Place,
    allowance: Option<Cost>,
    mask: &mut [u32],
) {
    for token in tokens {
        if !token_set::contains(mask, token) && runner.allows(place, token, allowance) {
            token_set::insert(mask, token);
        }
    }
}
