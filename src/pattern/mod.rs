//! ECMA-262 patterns and the formats written in them, compiled to automata over characters.
//!
//! Reading order: `parser` gives an `ast`; `nfa` unrolls it over an `alphabet`; `product` resolves lookahead,
//! intersection and complement into a `graph`, which is trimmed, determinised and frozen as an [`Automaton`].

mod alphabet;
mod ast;
mod automaton;
mod charset;
mod formats;
mod graph;
mod nfa;
mod parser;
mod product;
#[cfg(test)]
pub(crate) mod tests;
mod work;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use alphabet::{Alphabet, Symbol, ascii_width};
use ast::Node;
pub use automaton::Automaton;
pub use formats::format;
pub(crate) use graph::Lists;
pub use parser::MAX_SIZE;
pub(crate) use work::Work;

/// Counts below this are cheaper to unroll than to carry beside the automaton.
const LARGE_COUNT: u32 = 8;

/// Why a pattern cannot be enforced.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// The text is not an ECMA-262 pattern.
    #[error("invalid pattern: {0}")]
    Syntax(String),
    /// The pattern uses a construct that has no automaton here.
    #[error("unsupported in a pattern: {0}")]
    Unsupported(String),
    /// The pattern or its automaton exceeds the limits.
    #[error("the pattern needs too large an automaton")]
    TooLarge,
}

/// A parsed pattern. Cheap to clone; compared by its source.
#[derive(Clone)]
pub struct Pattern(Arc<(Source, Node)>);

#[derive(Debug, PartialEq, Eq, Hash)]
enum Source {
    Search(Box<str>),
    Whole(Box<str>),
    Literals(Arc<[Box<str>]>),
    Star(charset::CharSet),
}

impl Pattern {
    #[cfg(test)]
    pub fn parse(source: &str) -> Result<Pattern, PatternError> {
        Pattern::parse_within(source, &mut Work(MAX_SIZE))
    }

    /// A pattern that may match anywhere in the text, as JSON Schema reads it. Its size is taken from `size`.
    pub fn parse_within(source: &str, size: &mut Work) -> Result<Pattern, PatternError> {
        let node = parser::parse(source, size)?;
        Ok(Pattern(Arc::new((Source::Search(source.into()), node))))
    }

    /// A pattern that must match the whole text. Its size is taken from `size`.
    pub fn parse_whole(source: &str, size: &mut Work) -> Result<Pattern, PatternError> {
        Ok(Pattern::whole(Source::Whole(source.into()), parser::parse(source, size)?))
    }

    /// Exactly these strings.
    pub fn literals(texts: &[&str]) -> Pattern {
        let mut texts: Vec<Box<str>> = texts.iter().map(|&text| text.into()).collect();
        texts.sort_unstable();
        texts.dedup();
        let texts: Arc<[Box<str>]> = texts.into();
        Pattern::whole(Source::Literals(texts.clone()), Node::Literals(texts))
    }

    /// Turns `^C{n,m}$` with a large count into `^C*$` and its length bounds (`u32::MAX` for none).
    pub fn split_length(&self) -> Option<(Pattern, u32, u32)> {
        let Node::Concat(parts) = self.node() else { return None };
        let first = parts.iter().position(|part| !matches!(part, Node::Start))?;
        let (&Node::Repeat { ref node, min, max }, after) = (&parts[first], &parts[first + 1..]) else { return None };
        let Node::Class(class) = &**node else { return None };
        let anchored = first > 0 && !after.is_empty() && after.iter().all(|part| matches!(part, Node::End));
        let count = if max == u32::MAX { min } else { max };
        (anchored && count >= LARGE_COUNT).then(|| {
            let star = Node::Repeat { node: node.clone(), min: 0, max: u32::MAX };
            (Pattern::whole(Source::Star(class.clone()), star), min, max)
        })
    }

    fn whole(source: Source, node: Node) -> Pattern {
        Pattern(Arc::new((source, Node::concat([Node::Start, node, Node::End]))))
    }

    fn node(&self) -> &Node {
        &self.0.1
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.0 == other.0.0
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.0.hash(state);
    }
}

impl std::fmt::Debug for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.0.fmt(f)
    }
}
