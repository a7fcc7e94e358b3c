//! The compiled form of a schema: an immutable graph of rules, with no dead ends in it.
//!
//! It knows nothing of tokens. [`compile`] lowers a schema's shapes to rules, and one least fixpoint over their
//! [`Costs`] removes what nothing satisfies.

mod array;
pub mod bits;
mod costs;
mod literals;
mod lower;
mod lower_array;
mod lower_object;
mod lower_presence;
mod lower_regions;
mod object;
mod prices;
mod prune;
mod variety;

pub use self::array::ArrayRule;
pub use self::costs::{Cost, Costs, Punctuation, Tariff};
pub use self::literals::{Literals, Span};
pub use self::lower::compile;
pub use self::object::{Member, ObjectRule, Progress};
use crate::number::NumberRule;
use crate::options::Whitespace;
use crate::schema::shape::kind;
use crate::string::StringRule;

/// An index into [`Program::nodes`].
pub type NodeId = u32;

/// JSON's three words, each with its bit in [`Node::words`].
pub const WORDS: [(&str, u8); 3] = [("null", kind::NULL), ("true", kind::TRUE), ("false", kind::FALSE)];

/// One way to write a value, as an index into one of a program's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    Number(u32),
    String(u32),
    Literals(u32),
    Array(u32),
    Object(u32),
}

/// The values allowed at one place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Node {
    pub words: u8,
    pub rules: smallvec::SmallVec<[Rule; 2]>,
    /// The bytes that can begin a value, as bits.
    pub first_bytes: u128,
}

#[derive(Debug, Default)]
pub struct Program {
    pub root: NodeId,
    pub nodes: Vec<Node>,
    pub numbers: Vec<NumberRule>,
    pub strings: Vec<StringRule>,
    pub literals: Vec<Literals>,
    pub arrays: Vec<ArrayRule>,
    pub objects: Vec<ObjectRule>,
    pub whitespace: Whitespace,
    /// Costs that are finite exactly where a value can be finished.
    pub reach: Costs,
    /// The work that compiling it took.
    pub steps: usize,
    /// How many passes computing other costs may take. They are finite after as many as `reach` took.
    most_passes: usize,
    /// Whether some object can run out of undeclared keys.
    pub has_finite_keys: bool,
}

impl Program {
    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + self.nodes.iter().map(|node| size_of::<Node>() + size_of_val(&*node.rules)).sum::<usize>()
            + self.numbers.len() * 256
            + self.strings.iter().map(StringRule::memory_bytes).sum::<usize>()
            + self.literals.iter().map(Literals::memory_bytes).sum::<usize>()
            + self.arrays.iter().map(ArrayRule::memory_bytes).sum::<usize>()
            + self.objects.iter().map(ObjectRule::memory_bytes).sum::<usize>()
            + self.reach.memory_bytes()
    }
}
