//! Lists the tokens of a lane that allows few, such as one inside a constant string, without a pass over any mask.

use smallvec::SmallVec;

use crate::grammar::Cost;
use crate::mask::trie::{Node, Trie};
use crate::text::{Exit, NodeId, Place, Runner};
use crate::vocab::TokenId;

/// Past this many nodes of the trie, settling tokens in bulk is likely to be quicker.
const MAX_NODES: usize = 192;

/// Under a budget they are listed at every step, which should not allocate.
type Tokens = SmallVec<[TokenId; 256]>;

/// The tokens that can follow `place`, whose one lane is at `node`, unless there are too many to try.
pub fn tokens(
    trie: &Trie,
    runner: &mut Runner,
    (node, place): (NodeId, Place),
    allowance: Option<Cost>,
) -> Option<Tokens> {
    if matches!(runner.script.outline.exit(node), Some(Exit::AnyToken { .. })) {
        return None;
    }
    let mark = runner.mark();
    let mut walk = Walk { trie, runner, allowance, nodes_left: MAX_NODES, tokens: Tokens::new() };
    let found = walk.below(trie.root(), place).map(|()| walk.tokens);
    runner.truncate(mark);
    found
}

struct Walk<'w, 'r> {
    trie: &'w Trie,
    runner: &'w mut Runner<'r>,
    allowance: Option<Cost>,
    nodes_left: usize,
    tokens: Tokens,
}

impl Walk<'_, '_> {
    fn below(&mut self, node: &Node, place: Place) -> Option<()> {
        let (trie, bytes, mark) = (self.trie, self.runner.next_bytes(place), self.runner.mark());
        let ascii = bytes.ascii & node.ascii();
        let others = if bytes.beyond_ascii { trie.other_children(node) } else { &[] };
        self.nodes_left = self.nodes_left.checked_sub(ascii.count_ones() as usize + others.len())?;
        for child in trie.ascii_children(node, ascii).chain(others) {
            if let Some(next) = self.runner.run(place, &[child.byte]) {
                if child.has_values() && self.runner.is_viable(next, self.allowance) {
                    self.tokens.extend_from_slice(trie.values(child));
                }
                if !child.is_leaf() {
                    self.below(child, next)?;
                }
            }
            self.runner.truncate(mark);
        }
        Some(())
    }
}
