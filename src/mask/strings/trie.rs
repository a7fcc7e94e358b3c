//! Tries over decoded characters, whose nodes summarise their subtrees.

use std::collections::VecDeque;
use std::ops::Range;

use super::atoms::{Atom, Atoms};

/// A character, or from [`FIRST_PENDING`] on an index into the unfinished characters.
pub type Label = u32;
pub const FIRST_PENDING: Label = char::MAX as Label + 1;

const NO_VALUE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub struct Node {
    /// The atoms in the subtree, the node's own included, that are not the first of their entry.
    pub atoms: Atoms,
    pub label: Label,
    value: u32,
    first_child: u32,
    /// The length of the longest entry in the subtree. It saturates.
    pub longest: u16,
    pub atom: Atom,
}

impl Node {
    /// The value of the entry that ends here.
    #[inline]
    pub fn value(&self) -> Option<u32> {
        (self.value != NO_VALUE).then_some(self.value)
    }
}

pub struct Entry<'a> {
    pub root: u32,
    /// Not empty.
    pub labels: &'a [Label],
    pub value: u32,
}

/// Several tries, laid out level by level so that siblings are adjacent. The first nodes are the roots.
///
/// Entries with equal labels are siblings, of which the first has the children.
pub struct Trie(Box<[Node]>);

impl Trie {
    pub fn new(roots: u32, mut entries: Vec<Entry>, atom: impl Fn(Label) -> Atom) -> Trie {
        entries.sort_unstable_by(|a, b| (a.root, a.labels).cmp(&(b.root, b.labels)));
        let blank = Node { value: NO_VALUE, ..Node::default() };
        let mut nodes = vec![blank; roots as usize];
        let start = |root| entries.partition_point(|entry| entry.root < root);
        // For each node still to be expanded: the entries below it, and its depth.
        let mut queue: VecDeque<_> = (0..roots).map(|root| (&entries[start(root)..start(root + 1)], 0)).collect();
        let mut parent = 0;
        while let Some((below, depth)) = queue.pop_front() {
            nodes[parent].first_child = nodes.len() as u32;
            parent += 1;
            for group in below.chunk_by(|a, b| a.labels[depth] == b.labels[depth]) {
                let (label, longest) = (group[0].labels[depth], (depth + 1).try_into().unwrap_or(u16::MAX));
                let atom = atom(label);
                let node = Node { atoms: Atoms::from(depth > 0) << atom, label, longest, atom, ..blank };
                let (ending, longer) = group.split_at(group.iter().take_while(|e| e.labels.len() == depth + 1).count());
                for index in 0..ending.len().max(1) {
                    nodes.push(Node { value: ending.get(index).map_or(NO_VALUE, |entry| entry.value), ..node });
                    queue.push_back((if index == 0 { longer } else { &[] }, depth + 1));
                }
            }
        }
        nodes.push(Node { first_child: nodes.len() as u32, ..blank });
        let mut trie = Trie(nodes.into());
        for parent in (0..parent).rev() {
            for child in trie.children(parent as u32) {
                let (child, parent) = (*trie.node(child), &mut trie.0[parent]);
                parent.atoms |= child.atoms;
                parent.longest = parent.longest.max(child.longest);
            }
        }
        trie
    }

    #[inline]
    pub fn node(&self, index: u32) -> &Node {
        &self.0[index as usize]
    }

    #[inline]
    pub fn children(&self, index: u32) -> Range<u32> {
        self.node(index).first_child..self.node(index + 1).first_child
    }

    pub fn child(&self, index: u32, label: Label) -> Option<u32> {
        let Range { start, end } = self.children(index);
        let child = start + self.0[start as usize..end as usize].partition_point(|node| node.label < label) as u32;
        (child < end && self.node(child).label == label).then_some(child)
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}
