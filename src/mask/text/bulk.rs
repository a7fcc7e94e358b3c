//! Finds a class of characters whose tokens all share one verdict, so that they need no walk.
//!
//! The search follows the class from the node after a token's first character. Where the verdict would change, it
//! gives up the rarest characters that avoid the place, or else stops at that length.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::CharTables;
use crate::grammar::Cost;
use crate::mask::strings::atoms::{self, Atoms};
use crate::mask::strings::token_set;
use crate::mask::strings::trie::Node;
use crate::text::{Edge, NodeId, Outline, Prices, Script};

/// Fewer tokens than this are walked sooner than a class is found for them.
const FEW_TOKENS: u32 = 1000;
/// Characters are given up only if they are in at most this many tokens.
const RARE: u32 = 8000;
/// The edges that the search for one class may look at.
const MAX_EDGES: usize = 20_000;

/// A verdict on every token of at most `length` characters that has the first in `firsts` and the rest in `class`.
pub struct Bulk {
    pub firsts: Atoms,
    pub class: Atoms,
    length: u32,
    /// False if the token budget refuses them.
    allows: bool,
    /// Whether no longer token of the class is alive.
    exhaustive: bool,
    /// The atoms outside the class that may be alive after some of it.
    exits: Atoms,
}

impl Bulk {
    /// Whether the bulk decides every live token under `node`, given that the path to it stayed in the class.
    #[inline]
    pub fn settles(&self, node: &Node) -> bool {
        node.atoms & self.exits == 0 && (self.exhaustive || u32::from(node.longest) <= self.length)
    }

    pub fn add(&self, tables: &CharTables, mask: &mut [u32]) {
        if self.allows {
            let [mut first, mut outside] = [vec![0; mask.len()], vec![0; mask.len()]];
            tables.by_first.add(self.firsts, &mut first);
            tables.by_rest.add(!self.class, &mut outside);
            let words = first.iter().zip(outside).zip(tables.up_to(self.length));
            token_set::write(mask, words.map(|((first, outside), short)| first & !outside & short), false);
        }
    }
}

/// How some lanes go on, in atoms.
#[derive(Default)]
struct Summary {
    /// Each target with the atoms that may lead to it. Those of the widest lane come first.
    branches: Vec<(NodeId, Atoms)>,
    widest_branches: usize,
    /// The atoms that the widest lane takes whole.
    covered: Atoms,
    /// The atoms that may go on in some lane, that may in one other than the widest, and that may begin JSON.
    live: Atoms,
    aside: Atoms,
    values: Atoms,
}

pub struct Search<'a> {
    tables: &'a CharTables,
    script: &'a Script,
    budget: Option<(&'a Prices, Cost)>,
    arrivals: HashMap<NodeId, Rc<Summary>>,
    edges_seen: usize,
}

impl<'a> Search<'a> {
    pub fn new(tables: &'a CharTables, script: &'a Script, budget: Option<(&'a Prices, Cost)>) -> Self {
        Self { tables, script, budget, arrivals: HashMap::default(), edges_seen: 0 }
    }

    /// The atoms that may come first in a lane at `node`, other than those `settled`, and bulks for some of them.
    pub fn from(mut self, node: NodeId, settled: Atoms) -> (Atoms, Vec<Bulk>) {
        let (lane, edges) = (self.summarise(&[node]), self.script.outline.edges(node));
        let (mut bulks, mut taken) = (Vec::new(), settled);
        for &(target, atoms) in &lane.branches {
            if self.tables.by_first.weight(atoms & !taken) < FEW_TOKENS {
                continue;
            }
            let firsts = covered(edges.iter().filter(|edge| edge.target == target)) & !taken;
            let others = lane.branches.iter().filter(|branch| branch.0 != target).fold(0, |all, branch| all | branch.1);
            let Some(bulk) = self.bulk(target, firsts, firsts & others != 0) else { continue };
            taken |= firsts;
            bulks.push(bulk);
        }
        (lane.live & !settled, bulks)
    }

    /// `forks` says that the first character may also lead elsewhere than to `start`.
    fn bulk(&mut self, start: NodeId, firsts: Atoms, forks: bool) -> Option<Bulk> {
        self.edges_seen = 0;
        let (allows, arrival) = (self.keeps(start), self.arrival(start));
        let mut class = if allows { arrival.covered } else { !arrival.values };
        while self.weight(class) >= FEW_TOKENS && (allows || !forks) {
            match self.explore(
                start,
                Bulk { firsts, class, length: u32::MAX, allows, exhaustive: true, exits: 0 },
                forks,
            ) {
                Ok(bulk) => return Some(bulk),
                Err(given_up) => class &= !given_up,
            }
        }
        None
    }

    /// Finds how far `bulk` holds, or the atoms that it should do without.
    ///
    /// One lane proves a token allowed, so only the widest is followed for that. A refusal must hold in all of them.
    fn explore(&mut self, start: NodeId, mut bulk: Bulk, mut forks: bool) -> Result<Bulk, Atoms> {
        let class = bulk.class;
        // Each node with its depth, and the rarest step on the way to it.
        let (mut queue, mut seen, mut done) = (vec![(start, 1, class)], HashSet::from_iter([start]), 0);
        while let Some(&(node, depth, rarest)) = queue.get(done) {
            if depth >= bulk.length.min(self.tables.longest()) || self.edges_seen > MAX_EDGES {
                (bulk.length, bulk.exhaustive) = (bulk.length.min(depth), false);
                break;
            }
            let arrival = self.arrival(node);
            let branches = &arrival.branches
                [..if bulk.allows { arrival.widest_branches } else { usize::MAX }.min(arrival.branches.len())];
            self.edges_seen += branches.len();
            bulk.exits |= arrival.live;
            forks |= bulk.allows && arrival.aside & class != 0;
            let mut taken = 0;
            for &(target, atoms) in branches.iter().filter(|branch| branch.1 & class != 0) {
                bulk.exhaustive &= taken == 0 && !seen.contains(&target);
                forks |= bulk.allows && taken & atoms & class != 0;
                taken |= atoms;
                if !seen.insert(target) {
                    continue;
                }
                let (next, agrees) = (self.arrival(target), self.keeps(target) == bulk.allows);
                let rarest = self.rarer(rarest, atoms & class);
                let trouble = class
                    & if !agrees {
                        class
                    } else if bulk.allows {
                        !next.covered
                    } else {
                        next.values
                    };
                let remedy = self.rarer(trouble, rarest);
                if trouble == 0 {
                    queue.push((target, depth + 1, rarest));
                } else if self.weight(remedy) <= RARE {
                    return Err(remedy);
                } else {
                    bulk.length = bulk.length.min(depth + u32::from(agrees));
                    bulk.exhaustive &= agrees && next.live & class == 0;
                    bulk.exits |= next.live;
                }
            }
            done += 1;
        }
        Ok(Bulk {
            exits: !class & if forks { Atoms::MAX } else { bulk.exits },
            exhaustive: bulk.exhaustive && !forks,
            ..bulk
        })
    }

    fn keeps(&self, node: NodeId) -> bool {
        self.budget.is_none_or(|(prices, allowance)| prices.arrivals[node as usize] <= allowance)
    }

    fn weight(&self, atoms: Atoms) -> u32 {
        self.tables.by_rest.weight(atoms)
    }

    fn rarer(&self, a: Atoms, b: Atoms) -> Atoms {
        if a == b || self.weight(a) <= self.weight(b) { a } else { b }
    }

    /// The summary of the closure of `node`.
    fn arrival(&mut self, node: NodeId) -> Rc<Summary> {
        self.arrivals.get(&node).cloned().unwrap_or_else(|| {
            let summary = Rc::new(self.summarise(self.script.outline.closure(node)));
            self.arrivals.insert(node, summary.clone());
            summary
        })
    }

    fn summarise(&mut self, lanes: &[NodeId]) -> Summary {
        let outline = &self.script.outline;
        let widths = lanes.iter().map(|&lane| (lane, covered(outline.edges(lane).iter())));
        let Some((widest, covered)) = widths.max_by_key(|lane| lane.1.count_ones()) else { return Summary::default() };
        let mut summary = Summary { covered, ..Summary::default() };
        for lane in [widest].into_iter().chain(lanes.iter().copied().filter(|&lane| lane != widest)) {
            let edges = outline.edges(lane).iter();
            let mut branches: Vec<_> = edges.map(|edge| (edge.target, atoms::of_range(edge.low..=edge.high))).collect();
            self.edges_seen += branches.len() + 1;
            branches.sort_unstable();
            branches.dedup_by(|next, kept| {
                kept.1 |= if next.0 == kept.0 { next.1 } else { 0 };
                next.0 == kept.0
            });
            // A printable character's atom is its own code.
            let values = self.script.value_starts(lane);
            let live = branches.iter().fold(values, |live, branch| live | branch.1);
            summary.values |= values;
            summary.live |= live;
            if lane == widest {
                summary.widest_branches = branches.len();
            } else {
                summary.aside |= live;
            }
            summary.branches.extend(branches);
        }
        summary
    }
}

/// Another node that most characters lead to, both from `node` and from itself, and the atoms that do just that.
pub fn fallback(outline: &Outline, node: NodeId) -> Option<(NodeId, Atoms)> {
    let widest = |node| Some(outline.edges(node).iter().max_by_key(|edge| edge.high as u32 - edge.low as u32)?.target);
    let other = widest(node).filter(|&other| other != node && widest(other) == Some(other))?;
    let only_to_other = |node| {
        let (there, elsewhere): (Vec<&Edge>, Vec<_>) =
            outline.edges(node).iter().partition(|edge| edge.target == other);
        elsewhere.iter().fold(covered(there.into_iter()), |atoms, edge| atoms & !atoms::of_range(edge.low..=edge.high))
    };
    Some((other, only_to_other(node) & only_to_other(other)))
}

/// The atoms of which `edges`, in order, take every character.
fn covered<'e>(edges: impl Iterator<Item = &'e Edge>) -> Atoms {
    let (mut gaps, mut rest) = (0, Some('\0'));
    for edge in edges {
        gaps |= rest.and_then(|low| Some(atoms::of_range(low..=(low..edge.low).next_back()?))).unwrap_or(0);
        rest = (edge.high..=char::MAX).nth(1);
    }
    !(gaps | rest.map_or(0, |low| atoms::of_range(low..=char::MAX)))
}
