//! The definition of a text constraint's language: which byte or token may come next.
//!
//! The text so far is in some lanes at once, each at a node of the outline or inside a JSON value. Lanes are kept in
//! an append-only list beside the JSON machine's memory, so keeping a [`Place`] is all that a rollback needs.

use super::{Exit, NodeId, Script};
use crate::grammar::{Cost, Costs, Span, Tariff};
use crate::machine::gap::Gap;
use crate::machine::{ByteSet, Machine, Mark, Memory, Phase, Pricing, State};
use crate::string::{Decoded, Decoder};
use crate::vocab::{TokenId, Vocabulary};

/// Free text before a schema may begin a value at every bracket. Between tokens, at most this many are followed.
const MAX_OPEN_VALUES: usize = 64;

/// One reading of the text so far.
#[derive(Clone, Copy, Debug)]
pub enum Lane {
    Node(NodeId),
    Value(Value),
}

/// A JSON value that has begun.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub schema: u32,
    pub next: NodeId,
    pub first_byte: u8,
    pub state: State,
}

/// Where a text stands.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub lanes: Span,
    /// The UTF-8 of the character in hand.
    pub decoder: Decoder,
    /// The length of the text.
    pub at: u32,
}

/// A script's costs in tokens, the end of sequence included.
#[derive(Debug)]
pub struct Prices {
    /// From a lane at each node.
    pub lanes: Vec<Cost>,
    /// From the cheapest lane of each node's closure.
    pub arrivals: Vec<Cost>,
    pub schemas: Vec<Costs>,
}

pub struct Runner<'a> {
    pub script: &'a Script,
    pub vocabulary: &'a Vocabulary,
    /// Set for every step of a text that has a budget.
    pub pricing: Option<(&'a Prices, &'a dyn Tariff)>,
    pub memory: &'a mut Memory,
    pub lanes: &'a mut Vec<Lane>,
}

impl Runner<'_> {
    /// The place of an empty text.
    pub fn start(&mut self) -> Place {
        let (start, outline) = (self.lanes.len(), &self.script.outline);
        self.arrive(outline.start());
        Place { lanes: self.distinct_since(start), decoder: Decoder::default(), at: 0 }
    }

    /// The same text as at `place`, in other lanes.
    pub fn with_lanes(&mut self, place: Place, lanes: impl IntoIterator<Item = Lane>) -> Place {
        let start = self.lanes.len();
        self.lanes.extend(lanes);
        Place { lanes: self.since(start), ..place }
    }

    #[inline]
    pub fn machine(&mut self, schema: u32) -> Machine<'_> {
        let pricing = self.pricing.map(|(prices, tariff)| Pricing { costs: &prices.schemas[schema as usize], tariff });
        Machine { program: &self.script.programs[schema as usize], pricing, memory: self.memory }
    }

    #[inline]
    pub fn mark(&self) -> (Mark, usize) {
        (self.memory.mark(), self.lanes.len())
    }

    /// Forgets every place made since `mark`.
    #[inline]
    pub fn truncate(&mut self, (memory, lanes): (Mark, usize)) {
        self.memory.truncate(memory);
        self.lanes.truncate(lanes);
    }

    /// Takes each of `bytes`.
    #[inline]
    pub fn run(&mut self, place: Place, bytes: &[u8]) -> Option<Place> {
        bytes.iter().try_fold(place, |place, &byte| self.step(place, byte, true).filter(|next| !next.lanes.is_empty()))
    }

    /// Takes one byte, unless it breaks UTF-8. There may be no lane left.
    #[inline]
    fn step(&mut self, place: Place, byte: u8, in_values: bool) -> Option<Place> {
        let (c, decoder) = match place.decoder.step_raw(byte) {
            Decoded::Char(c) => (Some(c.value), Decoder::default()),
            Decoded::Pending(decoder) => (None, decoder),
            Decoded::Close | Decoded::Invalid => return None,
        };
        self.memory.text.truncate(place.at as usize);
        self.memory.text.push(byte);
        let (start, outline) = (self.lanes.len(), &self.script.outline);
        for index in place.lanes.indices() {
            match (self.lanes[index], c) {
                (Lane::Value(value), _) if in_values => self.step_value(value, byte),
                (Lane::Value(_), _) => {}
                (Lane::Node(node), Some(c)) => match outline.exit(node) {
                    None => outline.edges_in(node, c..=c).for_each(|edge| self.arrive(edge.target)),
                    Some(&Exit::Value { schema, next }) if in_values && self.script.may_begin(schema, byte) => {
                        let after = self.pricing.map_or(Cost::ZERO, |(prices, _)| prices.arrivals[next as usize]);
                        let state = self.machine(schema).start(place.at, Gap::CLOSED, after);
                        self.step_value(Value { schema, next, first_byte: byte, state }, byte);
                    }
                    Some(_) => {}
                },
                (Lane::Node(node), None) => {
                    if decoder.candidates().any(|chars| outline.edges_in(node, chars).next().is_some()) {
                        self.lanes.push(Lane::Node(node));
                    }
                }
            }
        }
        Some(Place { lanes: self.distinct_since(start), decoder, at: place.at + 1 })
    }

    #[inline]
    fn step_value(&mut self, value: Value, byte: u8) {
        let Some(state) = self.machine(value.schema).step(value.state, byte) else { return };
        if state.phase != Phase::Done {
            self.lanes.push(Lane::Value(Value { state, ..value }));
        }
        if Machine::is_complete(&self.script.programs[value.schema as usize], self.memory, &state) {
            self.arrive(value.next);
        }
    }

    #[inline]
    fn arrive(&mut self, node: NodeId) {
        self.lanes.extend(self.script.outline.closure(node).iter().map(|&node| Lane::Node(node)));
    }

    #[inline]
    fn since(&self, start: usize) -> Span {
        Span { start: start as u32, end: self.lanes.len() as u32 }
    }

    /// Sorts the newest lanes, and leaves each node once. Values come last, in the order that they had.
    #[inline]
    fn distinct_since(&mut self, start: usize) -> Span {
        let key = |lane: &Lane| if let Lane::Node(node) = *lane { node } else { NodeId::MAX };
        let differ = |a: &Lane, b: &Lane| key(a) < key(b) || key(b) == NodeId::MAX;
        if !self.lanes[start..].is_sorted_by(differ) {
            self.lanes[start..].sort_by_key(key);
            let mut end = start + 1;
            for index in start + 1..self.lanes.len() {
                if differ(&self.lanes[end - 1], &self.lanes[index]) {
                    self.lanes[end] = self.lanes[index];
                    end += 1;
                }
            }
            self.lanes.truncate(end);
        }
        self.since(start)
    }

    /// Takes a token, by its text and by the exits that name it. Its lanes are the newest, and may be none.
    fn take(&mut self, place: Place, token: TokenId) -> Option<Place> {
        let (bytes, script) = (self.vocabulary.token_bytes(token), self.script);
        let mut next = match if bytes.is_empty() { script.named_text(token) } else { bytes } {
            [] => self.with_lanes(place, []),
            text => text.iter().try_fold(place, |place, &byte| self.step(place, byte, !bytes.is_empty()))?,
        };
        for index in place.lanes.indices() {
            let Lane::Node(node) = self.lanes[index] else { continue };
            match script.outline.exit(node) {
                Some(&Exit::Token { id, next }) if id == token => self.arrive(next),
                Some(exit @ Exit::AnyToken { except, splits, .. })
                    if !bytes.is_empty() && except.binary_search(&token).is_err() =>
                {
                    if next.decoder.is_clean() {
                        exit.next().into_iter().for_each(|next| self.arrive(next));
                    } else if *splits {
                        self.lanes.push(Lane::Node(node));
                    }
                }
                _ => {}
            }
        }
        next.lanes = self.distinct_since(next.lanes.start as usize);
        Some(next)
    }

    /// Whether `token` can follow `place`: the definition that masks must match.
    pub fn allows(&mut self, place: Place, token: TokenId, allowance: Option<Cost>) -> bool {
        let mark = self.mark();
        let is_allowed = self.take(place, token).is_some_and(|next| self.is_viable(next, allowance));
        self.truncate(mark);
        is_allowed
    }

    /// Takes `token` for good, if it is allowed. Memory may grow even if it is not.
    pub fn accept(&mut self, place: Place, token: TokenId, allowance: Option<Cost>) -> Option<Place> {
        let start = self.lanes.len();
        let next = self.take(place, token).filter(|&next| self.is_viable(next, allowance))?;
        // Only the last lanes are needed again, and of many values those that the budget counts on.
        let (mut end, mut values, mut fitting) = (start, 0, 0);
        for index in next.lanes.indices() {
            let lane = self.lanes[index];
            if matches!(lane, Lane::Value(_)) && next.lanes.len() > 1 {
                let fits = self.is_lane_viable(lane, next.decoder, allowance);
                let has_room = if fits { fitting } else { values } < MAX_OPEN_VALUES;
                if !has_room || !fits && !self.is_lane_viable(lane, next.decoder, None) {
                    continue;
                }
                (values, fitting) = (values + 1, fitting + usize::from(fits));
            }
            self.lanes[end] = lane;
            end += 1;
        }
        self.lanes.truncate(end);
        Some(Place { lanes: self.since(start), ..next })
    }

    /// Whether the output can be finished from `place`, for at most `allowance` tokens if there is an allowance.
    #[inline]
    pub fn is_viable(&mut self, place: Place, allowance: Option<Cost>) -> bool {
        place.lanes.indices().any(|index| self.is_lane_viable(self.lanes[index], place.decoder, allowance))
    }

    #[inline]
    fn is_lane_viable(&mut self, lane: Lane, decoder: Decoder, allowance: Option<Cost>) -> bool {
        let outline = &self.script.outline;
        match (lane, self.pricing.zip(allowance)) {
            (Lane::Value(value), _) => self.machine(value.schema).is_viable(&value.state, allowance),
            (Lane::Node(_), None) => true,
            (Lane::Node(node), Some(((prices, _), allowance))) if decoder.is_clean() => {
                prices.lanes[node as usize] <= allowance
            }
            (Lane::Node(node), Some(((prices, _), allowance))) => {
                let edges = decoder.candidates().flat_map(|chars| outline.edges_in(node, chars));
                let mut targets = edges.map(|edge| edge.target).chain(outline.exit(node).and_then(Exit::next));
                targets.any(|target| Cost(decoder.fewest_bytes()) + prices.arrivals[target as usize] <= allowance)
            }
        }
    }

    /// The exits of the lanes at `place`.
    pub fn exits(&self, place: Place) -> impl Iterator<Item = &Exit> {
        self.script.exits(&self.lanes[place.lanes.indices()])
    }

    /// At least the bytes that can follow `place`.
    pub fn next_bytes(&mut self, place: Place) -> ByteSet {
        let (mut bytes, script) = (ByteSet::default(), self.script);
        for index in place.lanes.indices() {
            match self.lanes[index] {
                Lane::Value(value) => {
                    let inner = self.machine(value.schema).next_bytes(&value.state);
                    bytes.ascii |= inner.ascii;
                    bytes.beyond_ascii |= inner.beyond_ascii;
                }
                Lane::Node(node) => {
                    bytes.ascii |= script.value_starts(node);
                    for edge in script.outline.edges(node) {
                        let from = |code: u32| u128::MAX.checked_shl(code).unwrap_or(0);
                        bytes.ascii |= from(edge.low.into()) & !from(u32::from(edge.high) + 1);
                        bytes.beyond_ascii |= !edge.high.is_ascii();
                    }
                }
            }
        }
        bytes
    }
}
