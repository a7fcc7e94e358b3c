//! A pattern's tree, without what cannot change whether it matches: groups, captures and laziness.

use std::sync::Arc;

use super::charset::CharSet;

#[derive(Clone, Debug)]
pub enum Node {
    Class(CharSet),
    /// One of these sorted, distinct strings.
    Literals(Arc<[Box<str>]>),
    Concat(Vec<Node>),
    Either(Vec<Node>),
    /// A `max` of `u32::MAX` is unbounded.
    Repeat {
        node: Box<Node>,
        min: u32,
        max: u32,
    },
    Start,
    End,
    Boundary {
        negated: bool,
    },
    Lookahead {
        node: Box<Node>,
        negated: bool,
    },
}

impl Node {
    pub fn concat(parts: impl IntoIterator<Item = Node>) -> Node {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Node::Concat(inner) => flat.extend(inner),
                other => flat.push(other),
            }
        }
        if flat.len() == 1 { flat.remove(0) } else { Node::Concat(flat) }
    }

    /// Branches that are each one character become one class.
    pub fn either(mut branches: Vec<Node>) -> Node {
        if branches.len() == 1 {
            return branches.remove(0);
        }
        let mut ranges = Vec::new();
        for branch in &branches {
            let Node::Class(class) = branch else { return Node::Either(branches) };
            ranges.extend(class.ranges());
        }
        Node::Class(CharSet::new(ranges))
    }

    /// Whether every match certainly begins at the start of the text.
    pub fn is_anchored(&self) -> bool {
        match self {
            Node::Start => true,
            Node::Concat(parts) => parts.first().is_some_and(Node::is_anchored),
            Node::Either(branches) => branches.iter().all(Node::is_anchored),
            _ => false,
        }
    }
}
