//! The finished automaton of a constraint on text.

use std::ops::RangeInclusive;

use super::builder::{ACCEPT, Builder};
use super::writable::Writable;
use crate::error::{ErrorKind, SchemaError};
use crate::pattern::Lists;
use crate::vocab::TokenId;

pub type NodeId = u32;

/// Leads on with any character from `low` to `high`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Edge {
    pub low: char,
    pub high: char,
    pub target: NodeId,
}

/// A way out of a node that is not a character.
#[derive(Clone, Debug)]
pub enum Exit {
    /// The end of the output.
    Accept,
    /// A JSON value of the embedded schema with this index.
    Value { schema: u32, next: NodeId },
    /// This token.
    Token { id: TokenId, next: NodeId },
    /// Any token that writes text, but for these, which are sorted. It may end inside a character only if `splits`,
    /// and then this same node takes the rest.
    AnyToken { except: Box<[TokenId]>, splits: bool, next: NodeId },
}

impl Exit {
    pub fn next(&self) -> Option<NodeId> {
        match *self {
            Exit::Accept => None,
            Exit::Value { next, .. } | Exit::Token { next, .. } | Exit::AnyToken { next, .. } => Some(next),
        }
    }
}

/// A nondeterministic automaton in which every node that can be reached can also be finished.
///
/// A node has edges or an exit. Whatever leads to a node stands for all the nodes of its [closure](Self::closure).
#[derive(Debug)]
pub struct Outline {
    start: NodeId,
    edges: Lists<Edge>,
    closures: Lists<NodeId>,
    /// Sorted by node.
    exits: Vec<(NodeId, Exit)>,
    size: usize,
}

impl Outline {
    pub(super) fn new(mut builder: Builder, start: NodeId, writable: &Writable) -> Result<Self, SchemaError> {
        let size = builder.exits.len();
        let live = live_nodes(&builder, writable);
        if !live[start as usize] {
            let message = "no text that this vocabulary can write satisfies the constraint";
            return Err(SchemaError::new(ErrorKind::Unsatisfiable, "", message));
        }
        let is_live = |node: NodeId| live[node as usize];
        let edges = Lists::grouped(size, builder.edges.iter().copied().filter(|(_, edge)| is_live(edge.target)));
        let jumps = Lists::grouped(size, builder.jumps.iter().copied().filter(|jump| is_live(jump.1)));
        let exits = std::mem::take(&mut builder.exits);

        let (mut closures, mut reached, mut seen) = (Lists::default(), Vec::new(), vec![NodeId::MAX; size]);
        for node in 0..size as NodeId {
            reached.extend(is_live(node).then_some(node));
            seen[node as usize] = node;
            let mut done = 0;
            while let Some(&source) = reached.get(done) {
                builder.spend(jumps.get(source).len())?;
                let fresh = |&&target: &&NodeId| std::mem::replace(&mut seen[target as usize], node) != node;
                reached.extend(jumps.get(source).iter().filter(fresh));
                done += 1;
            }
            closures.push(reached.drain(..).filter(|&n| exits[n as usize].is_some() || !edges.get(n).is_empty()));
        }
        let exits = (0..).zip(exits).filter_map(|(node, exit)| Some((node, exit.filter(|_| is_live(node))?))).collect();
        Ok(Self { start, edges, closures, exits, size })
    }

    pub fn start(&self) -> NodeId {
        self.start
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The nodes that a text which has led to `node` is at.
    #[inline]
    pub fn closure(&self, node: NodeId) -> &[NodeId] {
        self.closures.get(node)
    }

    /// In order of their characters.
    #[inline]
    pub fn edges(&self, node: NodeId) -> &[Edge] {
        self.edges.get(node)
    }

    /// The edges of `node` that take some of `chars`.
    #[inline]
    pub fn edges_in(&self, node: NodeId, chars: RangeInclusive<char>) -> impl Iterator<Item = &Edge> {
        let (edges, (low, high)) = (self.edges(node), chars.into_inner());
        edges[edges.partition_point(|edge| edge.high < low)..].iter().take_while(move |edge| edge.low <= high)
    }

    #[inline]
    pub fn exit(&self, node: NodeId) -> Option<&Exit> {
        if !self.edges(node).is_empty() {
            return None;
        }
        self.exits.binary_search_by_key(&node, |exit| exit.0).ok().map(|index| &self.exits[index].1)
    }

    /// The nodes from which a character can lead to one that goes on taking nearly any text.
    pub fn before_free_text(&self) -> impl Iterator<Item = NodeId> {
        let loops =
            |&node: &NodeId| self.edges(node).last().is_some_and(|edge| (edge.high, edge.target) == (char::MAX, node));
        let nodes = 0..self.size as NodeId;
        let is_free: Vec<bool> = nodes.clone().map(|node| self.closure(node).iter().any(loops)).collect();
        nodes.filter(move |&node| self.edges(node).iter().any(|edge| is_free[edge.target as usize]))
    }

    /// The exit of every node that has one.
    pub fn exits(&self) -> impl Iterator<Item = &Exit> {
        self.exits.iter().map(|(_, exit)| exit)
    }

    pub fn memory_bytes(&self) -> usize {
        self.edges.heap_bytes() + self.closures.heap_bytes() + size_of_val(&*self.exits)
    }
}

/// Whether each node can be finished, one writable character at a time.
fn live_nodes(builder: &Builder, writable: &Writable) -> Vec<bool> {
    let edges = builder.edges.iter().filter(|(_, edge)| writable.first_in(edge.low, edge.high).is_some());
    let exits = (0..).zip(&builder.exits).filter_map(|(node, exit)| Some((exit.as_ref()?.next()?, node)));
    let jumps = builder.jumps.iter().map(|&(source, target)| (target, source));
    let backwards = edges.map(|&(source, edge)| (edge.target, source)).chain(exits).chain(jumps);
    let sources = Lists::grouped(builder.exits.len(), backwards);
    let (mut live, mut stack) = (vec![false; builder.exits.len()], vec![ACCEPT]);
    while let Some(node) = stack.pop() {
        if !std::mem::replace(&mut live[node as usize], true) {
            stack.extend(sources.get(node));
        }
    }
    live
}
