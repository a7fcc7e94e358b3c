//! A trie of byte strings, whose nodes know enough about their subtrees for a walk to take them whole.

use std::ops::Range;

use super::strings::atoms;
use crate::machine::ByteSet;
use crate::machine::gap::Gap;

const BLANKS: [u8; 4] = *b" \t\n\r";

/// What all the bytes below a node have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Below {
    Digits,
    /// They stand for themselves in a string.
    Plain,
    #[default]
    Mixed,
}

/// Half a cache line, with all that a step down needs.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub struct Node {
    /// The children on ASCII bytes, as bits. They come first, in order, and the others follow them.
    ascii: [u64; 2],
    first_child: u32,
    /// The value, if there is exactly one.
    value: [u32; 1],
    /// An index into `blank_lists`, of the values that a fresh gap reaches from here.
    blanks: u16,
    low_children: u8,
    other_children: u8,
    /// The low bits are for `BLANKS`: the whitespace bytes after which more than whitespace can come.
    flags: u8,
    pub byte: u8,
    pub below: Below,
    /// The length of the longest way down, which saturates.
    pub height: u8,
}

const ONE_VALUE: u8 = 16;
const MANY_VALUES: u8 = 32;

impl Node {
    #[inline]
    pub fn ascii(&self) -> u128 {
        u128::from(self.ascii[0]) | u128::from(self.ascii[1]) << 64
    }

    /// Whether there is a child on this ASCII byte.
    #[inline]
    pub fn has_child(&self, byte: u8) -> bool {
        self.ascii[usize::from(byte >= 64)] >> (byte % 64) & 1 == 1
    }

    #[inline]
    pub fn has_values(&self) -> bool {
        self.flags & (ONE_VALUE | MANY_VALUES) != 0
    }

    #[inline]
    pub fn is_leaf(&self) -> bool {
        self.height == 0
    }

    /// Runs one level of a recursion down the trie. Only tokens of hundreds of bytes can need more stack.
    #[inline]
    pub fn with_stack(&self, descend: impl FnOnce()) {
        #[cold]
        fn grown(descend: impl FnOnce()) {
            stacker::maybe_grow(384 << 10, 2 << 20, descend);
        }
        if self.height == u8::MAX { grown(descend) } else { descend() }
    }

    /// The whitespace bytes that lead to more than whitespace.
    #[inline]
    pub fn mixed_blanks(&self) -> u128 {
        let bit = |index: usize| u64::from(self.flags >> index & 1) << BLANKS[index];
        (bit(0) | bit(1) | bit(2) | bit(3)).into()
    }
}

pub struct Trie {
    nodes: Vec<Node>,
    values: Vec<u32>,
    /// For each node: where its own values begin, where those below it begin, and where they end.
    extents: Vec<[u32; 3]>,
    /// An empty list, the root's list for each gap, and then those of other nodes.
    blank_lists: Vec<Box<[u32]>>,
}

impl Trie {
    pub fn new(mut entries: Vec<(&[u8], u32)>) -> Self {
        entries.sort_unstable();
        let mut trie = Self {
            nodes: vec![Node::default()],
            values: entries.iter().map(|entry| entry.1).collect(),
            extents: vec![[0; 3]],
            blank_lists: vec![[].into()],
        };
        let mut pending = vec![(0, 0, 0..entries.len())];
        while let Some((index, depth, range)) = pending.pop() {
            let first_below =
                range.start + entries[range.clone()].iter().take_while(|entry| entry.0.len() == depth).count();
            let (first_child, first_pending) = (trie.nodes.len(), pending.len());
            let mut start = first_below;
            let mut node = trie.nodes[index];
            while let Some(&(text, _)) = entries[start..range.end].first() {
                let byte = text[depth];
                let end = start + entries[start..range.end].partition_point(|entry| entry.0[depth] == byte);
                match node.ascii.get_mut(usize::from(byte / 64)) {
                    Some(word) => *word |= 1 << (byte % 64),
                    None => node.other_children += 1,
                }
                pending.push((trie.nodes.len(), depth + 1, start..end));
                trie.nodes.push(Node { byte, ..Node::default() });
                start = end;
            }
            pending[first_pending..].reverse();
            (node.first_child, node.low_children) = (first_child as u32, node.ascii[0].count_ones() as u8);
            match trie.values[range.start..first_below] {
                [] => {}
                [value] => (node.value, node.flags) = ([value], ONE_VALUE),
                _ => node.flags = MANY_VALUES,
            }
            trie.extents.resize(trie.nodes.len(), [0; 3]);
            trie.extents[index] = [range.start, first_below, range.end].map(|bound| bound as u32);
            trie.nodes[index] = node;
        }
        trie.summarise();
        trie.list_blanks();
        trie.nodes.shrink_to_fit();
        trie
    }

    /// Children come after their parents, so one pass backwards is enough.
    fn summarise(&mut self) {
        for index in (0..self.nodes.len()).rev() {
            let mut node = Node { below: Below::Digits, ..self.nodes[index] };
            for child in self.children(&self.nodes[index]) {
                node.height = node.height.max(child.height.saturating_add(1));
                node.below = match (node.below, child.below, child.byte) {
                    (Below::Mixed, ..) | (_, Below::Mixed, _) | (_, _, b'"' | b'\\' | ..b' ' | 0x80..) => Below::Mixed,
                    (Below::Digits, Below::Digits, b'0'..=b'9') => Below::Digits,
                    _ => Below::Plain,
                };
                if let Some(blank) = BLANKS.iter().position(|&blank| blank == child.byte) {
                    let is_mixed = child.mixed_blanks() != 0 || child.ascii() & !ByteSet::BLANKS != 0;
                    node.flags |= u8::from(is_mixed) << blank;
                }
            }
            if node.height == u8::MAX {
                node.below = Below::Mixed;
            }
            self.nodes[index] = node;
        }
    }

    fn list_blanks(&mut self) {
        for gap in 0..Gap::COUNT {
            self.blank_lists.push(self.reached_by_gap(self.root(), Gap(gap)));
        }
        for index in 1..self.nodes.len() {
            let node = self.nodes[index];
            // A gap opens only after a byte that ends one of JSON's tokens.
            if node.ascii() & ByteSet::BLANKS == 0
                || !matches!(node.byte, b'{' | b'}' | b'[' | b']' | b',' | b':' | b'"' | b'e' | b'l' | b'0'..=b'9')
            {
                continue;
            }
            let list = self.reached_by_gap(&node, Gap::FLEXIBLE);
            match u16::try_from(self.blank_lists.len()) {
                _ if list.is_empty() => {}
                Ok(id) => {
                    self.nodes[index].blanks = id;
                    self.blank_lists.push(list);
                }
                Err(_) => self.walk_all_blanks_below(index),
            }
        }
    }

    /// Without a list, whitespace below a node is walked like any other byte.
    fn walk_all_blanks_below(&mut self, index: usize) {
        let mut pending = vec![index];
        while let Some(index) = pending.pop() {
            self.nodes[index].flags |= 0b1111;
            pending
                .extend(self.child_range(&self.nodes[index]).filter(|&child| BLANKS.contains(&self.nodes[child].byte)));
        }
    }

    fn reached_by_gap(&self, from: &Node, gap: Gap) -> Box<[u32]> {
        let mut values = Vec::new();
        let mut pending = vec![(from, gap)];
        while let Some((node, gap)) = pending.pop() {
            for (child, gap) in BLANKS.iter().filter_map(|&byte| self.child(node, byte).zip(gap.step(byte))) {
                values.extend(self.values(child));
                pending.push((child, gap));
            }
        }
        values.sort_unstable();
        values.into()
    }

    #[inline]
    pub fn root(&self) -> &Node {
        &self.nodes[0]
    }

    fn child_range(&self, node: &Node) -> Range<usize> {
        let first = node.first_child as usize;
        first..first + node.ascii().count_ones() as usize + usize::from(node.other_children)
    }

    #[inline]
    pub fn children(&self, node: &Node) -> &[Node] {
        &self.nodes[self.child_range(node)]
    }

    /// The children on bytes beyond ASCII.
    #[inline]
    pub fn other_children(&self, node: &Node) -> &[Node] {
        if node.other_children == 0 { &[] } else { &self.children(node)[node.ascii().count_ones() as usize..] }
    }

    /// The child on `byte`, which must be one of the node's ASCII bytes.
    #[inline]
    pub fn ascii_child(&self, node: &Node, byte: u8) -> &Node {
        let is_high = byte >= 64;
        let earlier = (node.ascii[usize::from(is_high)] & ((1 << (byte % 64)) - 1)).count_ones()
            + u32::from(is_high) * u32::from(node.low_children);
        &self.nodes[(node.first_child + earlier) as usize]
    }

    /// The children on `bytes`, which must be among the node's ASCII bytes.
    #[inline]
    pub fn ascii_children<'t>(&'t self, node: &'t Node, bytes: u128) -> impl Iterator<Item = &'t Node> {
        atoms::each(bytes).map(move |byte| self.ascii_child(node, byte as u8))
    }

    #[inline]
    pub fn child(&self, node: &Node, byte: u8) -> Option<&Node> {
        match byte.is_ascii() {
            true => node.has_child(byte).then(|| self.ascii_child(node, byte)),
            false => self.other_children(node).iter().find(|child| child.byte == byte),
        }
    }

    pub fn find(&self, text: &[u8]) -> Option<&Node> {
        text.iter().try_fold(self.root(), |node, &byte| self.child(node, byte))
    }

    pub fn contains(&self, text: &[u8]) -> bool {
        self.find(text).is_some_and(Node::has_values)
    }

    /// A number for `node`, which must be one of this trie's.
    #[inline]
    pub fn index(&self, node: &Node) -> usize {
        (std::ptr::from_ref(node).addr() - self.nodes.as_ptr().addr()) / size_of::<Node>()
    }

    #[inline]
    pub fn values<'t>(&'t self, node: &'t Node) -> &'t [u32] {
        if node.flags & MANY_VALUES == 0 {
            return &node.value[..usize::from(node.flags & ONE_VALUE != 0)];
        }
        let [start, end, _] = self.extents[self.index(node)];
        &self.values[start as usize..end as usize]
    }

    #[inline]
    pub fn values_below(&self, node: &Node) -> &[u32] {
        let [_, start, end] = self.extents[self.index(node)];
        &self.values[start as usize..end as usize]
    }

    /// The values that a fresh, flexible gap reaches from `node`.
    #[inline]
    pub fn blanks_below(&self, node: &Node) -> &[u32] {
        &self.blank_lists[usize::from(node.blanks)]
    }

    /// The values that `gap` reaches from the root.
    #[inline]
    pub fn blanks_from_root(&self, gap: Gap) -> &[u32] {
        &self.blank_lists[1 + usize::from(gap.0)]
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.nodes)
            + size_of_val(&*self.extents)
            + size_of_val(&*self.values)
            + self.blank_lists.iter().map(|list| 16 + size_of_val(&**list)).sum::<usize>()
    }
}
