//! Finds the mask of a lane at one node of an outline.

use super::CharTables;
use super::bulk::{Bulk, Search};
use crate::grammar::Cost;
use crate::mask::set_bit;
use crate::mask::strings::atoms::{self, Atoms};
use crate::mask::strings::token_set::{self, TokenSet};
use crate::mask::strings::trie::Node;
use crate::text::{Exit, NodeId, Place, Runner};

/// The tokens that can follow `place`, whose one lane is at `node`, between characters.
///
/// `like` is a mask that is already right for the tokens that begin with some atoms.
pub fn tokens(
    tables: &CharTables,
    runner: &mut Runner,
    (node, place): (NodeId, Place),
    like: Option<(&TokenSet, Atoms)>,
    allowance: Option<Cost>,
) -> Vec<u32> {
    let mut mask = vec![0; tables.words];
    let budget = runner.pricing.map(|pricing| pricing.0).zip(allowance);
    // A verdict in bulk takes no account of what an unfinished character costs, or of whether one may be left.
    let doubts_unfinished = match runner.script.outline.exit(node) {
        Some(Exit::AnyToken { except, splits, next }) => {
            if budget.is_none_or(|(prices, allowance)| prices.arrivals[*next as usize] <= allowance) {
                mask.copy_from_slice(tables.up_to(u32::MAX));
                except.iter().for_each(|&token| token_set::remove(&mut mask, token));
            }
            !splits || budget.is_some()
        }
        _ => {
            if let Some((tokens, firsts)) = like {
                tables.by_first.add(!firsts, &mut mask);
                let others: Vec<_> = mask.iter().map(|word| !word).collect();
                tokens.write(Some(&others), &mut mask, true);
            }
            let (firsts, bulks) = Search::new(tables, runner.script, budget).from(node, like.map_or(0, |like| like.1));
            bulks.iter().for_each(|bulk| bulk.add(tables, &mut mask));
            for atom in atoms::each(firsts) {
                let bulk = bulks.iter().find(|bulk| bulk.firsts >> atom & 1 != 0);
                CharTables::roots(atom).for_each(|root| walk(tables, runner, root, place, bulk, allowance, &mut mask));
            }
            !bulks.is_empty() && budget.is_some()
        }
    };
    for unfinished in tables.unfinished.iter().filter(|_| doubts_unfinished) {
        set_bit(&mut mask, unfinished.token, runner.allows(place, unfinished.token, allowance));
    }
    mask
}

/// Adds the allowed tokens under a root of the trie that `bulk` leaves open.
fn walk(
    tables: &CharTables,
    runner: &mut Runner,
    root: u32,
    origin: Place,
    bulk: Option<&Bulk>,
    allowance: Option<Cost>,
    mask: &mut [u32],
) {
    let (trie, vocabulary) = (&tables.trie, runner.vocabulary);
    if trie.children(root).is_empty() || bulk.is_some_and(|bulk| bulk.settles(trie.node(root))) {
        return;
    }
    // Depth first, since the lanes inside JSON read the text back. A frame keeps the bulk while its path is in the class.
    let mut frames = vec![(trie.children(root), origin, runner.next_bytes(origin), runner.mark(), bulk)];
    while let Some((children, place, bytes, mark, bulk)) = frames.last_mut() {
        let (place, bulk) = (*place, *bulk);
        runner.truncate(*mark);
        let is_open =
            |node: &Node| bytes.contains(node.label.min(0x80) as u8) && !bulk.is_some_and(|bulk| bulk.settles(node));
        let Some(index) = children.find(|&index| is_open(trie.node(index))) else {
            frames.pop();
            continue;
        };
        let (node, mut buffer) = (trie.node(index), [0; 4]);
        let bytes = match (char::from_u32(node.label), node.value()) {
            (Some(c), _) => c.encode_utf8(&mut buffer).as_bytes(),
            (None, Some(token)) => &vocabulary.token_bytes(token)[(place.at - origin.at) as usize..],
            (None, None) => continue,
        };
        let Some(next) = runner.run(place, bytes) else { continue };
        if let Some(token) = node.value().filter(|_| runner.is_viable(next, allowance)) {
            token_set::insert(mask, token);
        }
        if !trie.children(index).is_empty() {
            let bulk = bulk.filter(|bulk| place.at == origin.at || bulk.class >> node.atom & 1 != 0);
            frames.push((trie.children(index), next, runner.next_bytes(next), runner.mark(), bulk));
        }
    }
}
