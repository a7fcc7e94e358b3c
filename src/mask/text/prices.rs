//! The tokens in which a script can certainly be finished from each node.
//!
//! Each node gets a shortest way to the end, in bytes, and its price is the fewest tokens along that way. So from a
//! price above that of the end of sequence, some token always leads to a lower one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::grammar::{Cost, Costs};
use crate::mask::Tables;
use crate::pattern::Lists;
use crate::text::{Edge, Exit, NodeId, Prices, Script};

/// The characters that tokenizers merge into the longest runs come first.
const FAVOURITES: [(char, char); 5] = [('a', 'z'), ('0', '9'), ('A', 'Z'), (' ', '~'), ('\0', char::MAX)];

pub fn of(script: &Script, tables: &Tables) -> Prices {
    let (outline, size) = (&script.outline, script.outline.size());
    let schemas: Vec<_> = script.programs.iter().map(|program| Costs::of(program, tables)).collect();
    let example = |edge: &Edge| {
        let mut ranges = (0..).zip(FAVOURITES);
        ranges.find_map(|(rank, (low, high))| {
            Some((rank, tables.writable().first_in(low.max(edge.low), high.min(edge.high))?))
        })
    };
    let exit_cost = |node| match outline.exit(node) {
        Some(&Exit::Value { schema, .. }) => {
            schemas[schema as usize].nodes[script.programs[schema as usize].root as usize]
        }
        _ => Cost::ONE,
    };
    let nodes = 0..size as NodeId;
    let holders = nodes.clone().flat_map(|node| outline.closure(node).iter().map(move |&lane| (lane, node)));
    let holders = Lists::grouped(size, holders);
    let steps = nodes.flat_map(|node| {
        let edges =
            outline.edges(node).iter().filter_map(move |edge| Some((edge.target, (node, Some(example(edge)?)))));
        edges.chain(outline.exit(node).and_then(Exit::next).map(|next| (next, (node, None))))
    });
    let steps: Lists<(NodeId, Option<(u8, char)>)> = Lists::grouped(size, steps);

    let mut prices = Prices { lanes: vec![Cost::NEVER; size], arrivals: vec![Cost::NEVER; size], schemas: Vec::new() };
    // For each lane, the next character on its way, and the lane after that.
    let mut ways: Vec<Option<(char, NodeId)>> = vec![None; size];
    let mut reached = vec![false; size];
    let mut heap = BinaryHeap::from([Reverse((Cost::ZERO, None, Script::ACCEPT, Script::ACCEPT))]);
    while let Some(Reverse((distance, step, lane, next))) = heap.pop() {
        if prices.lanes[lane as usize].is_possible() {
            continue;
        }
        ways[lane as usize] = step.map(|(_, c): (u8, char)| (c, next));
        let price = match step {
            Some((_, c)) => cheapest_token(tables, &ways, &prices.lanes, lane)
                .min(Cost(c.len_utf8() as u32) + prices.lanes[next as usize]),
            None if lane == Script::ACCEPT => Cost::ONE,
            None => exit_cost(lane) + prices.lanes[next as usize],
        };
        prices.lanes[lane as usize] = price;
        for &node in holders.get(lane) {
            prices.arrivals[node as usize] = prices.arrivals[node as usize].min(price);
            if !std::mem::replace(&mut reached[node as usize], true) {
                heap.extend(steps.get(node).iter().map(|&(source, step)| {
                    let length = step.map_or_else(|| exit_cost(source), |(_, c)| Cost(c.len_utf8() as u32));
                    Reverse((distance + length, step, source, lane))
                }));
            }
        }
    }
    Prices { schemas, ..prices }
}

/// The least price after one token of whole characters along the way from `lane`, that token included.
fn cheapest_token(tables: &Tables, ways: &[Option<(char, NodeId)>], prices: &[Cost], mut lane: NodeId) -> Cost {
    let (mut node, mut best) = (tables.tokens.trie.root(), Cost::NEVER);
    while let Some((c, next)) = ways[lane as usize]
        && let Some(child) =
            c.encode_utf8(&mut [0; 4]).bytes().try_fold(node, |node, byte| tables.tokens.trie.child(node, byte))
    {
        (node, lane) = (child, next);
        if node.has_values() {
            best = best.min(Cost::ONE + prices[lane as usize]);
        }
    }
    best
}
