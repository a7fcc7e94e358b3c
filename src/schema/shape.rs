//! The normal form of a schema: for each type of JSON value, a union of shapes.
//!
//! A shape names its children by [`Term`] and does not expand them, so recursion needs no special care.

use std::rc::Rc;

use smallvec::SmallVec;

use super::document::Place;
use super::formula::Formula;
use crate::number::NumberSet;

/// A subschema, or its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub(super) u32);

impl Term {
    pub const ANY: Self = Self(0);
    pub const NEVER: Self = Self(1);

    pub fn negate(self) -> Self {
        Self(self.0 ^ 1)
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Terms that must all hold, in the order of the schema's text.
pub type Terms = SmallVec<[Term; 4]>;

/// Adds `term` to a conjunction, unless it says nothing new.
pub fn conjoin(terms: &mut Terms, term: Term) {
    if term != Term::ANY && !terms.contains(&term) {
        terms.push(term);
    }
}

/// The steps that it takes to copy, hash or compare some texts.
pub fn text_steps<'t>(texts: impl IntoIterator<Item = &'t str>) -> usize {
    texts.into_iter().map(|text| 1 + text.len() / 32).sum()
}

/// The types of JSON value, as bits.
pub mod kind {
    pub const NULL: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const FALSE: u8 = 4;
    pub const NUMBER: u8 = 8;
    pub const STRING: u8 = 16;
    pub const ARRAY: u8 = 32;
    pub const OBJECT: u8 = 64;
    pub const WORDS: u8 = NULL | TRUE | FALSE;
    pub const ALL: u8 = 127;
}

/// The bound of a count that has none.
pub const UNBOUNDED: u32 = u32::MAX;

/// The least and most characters, items or members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Counts {
    pub min: u32,
    pub max: u32,
}

impl Default for Counts {
    fn default() -> Self {
        Self::at_least(0)
    }
}

impl Counts {
    pub fn at_least(min: u32) -> Self {
        Self { min, max: UNBOUNDED }
    }

    pub fn intersect(self, other: Self) -> Option<Self> {
        Some(Self { min: self.min.max(other.min), max: self.max.min(other.max) }).filter(|both| both.min <= both.max)
    }

    pub fn complement(self) -> impl Iterator<Item = Self> {
        let below = self.min.checked_sub(1).map(|max| Self { min: 0, max });
        below.into_iter().chain(self.max.checked_add(1).map(Self::at_least))
    }

    pub fn contains(self, count: usize) -> bool {
        (self.min as usize..=self.max as usize).contains(&count)
    }
}

/// A set of values.
#[derive(Clone, Debug, Default)]
pub struct Union<'a> {
    /// The [`kind`]s of which every value belongs.
    pub whole: u8,
    pub numbers: Vec<NumberSet>,
    pub strings: Vec<StringShape<'a>>,
    pub arrays: Vec<ArrayShape<'a>>,
    pub objects: Vec<ObjectShape<'a>>,
    /// The kinds of which some values are missing, so that nothing can be concluded from a value's absence.
    pub narrowed: u8,
}

impl Union<'_> {
    pub fn of(whole: u8) -> Self {
        Self { whole, ..Self::default() }
    }

    /// The kinds that have a shape, or belong whole.
    pub fn kinds(&self) -> u8 {
        let shaped = [
            (self.numbers.len(), kind::NUMBER),
            (self.strings.len(), kind::STRING),
            (self.arrays.len(), kind::ARRAY),
            (self.objects.len(), kind::OBJECT),
        ];
        shaped.iter().filter(|(count, _)| *count > 0).fold(self.whole, |kinds, (_, kind)| kinds | kind)
    }

    /// The kinds that the exact set may have.
    pub fn possible_kinds(&self) -> u8 {
        self.kinds() | self.narrowed
    }

    /// Removes every value of `kinds`.
    pub fn remove(&mut self, kinds: u8) {
        self.whole &= !kinds;
        self.narrowed &= !kinds;
        self.numbers.retain(|_| kinds & kind::NUMBER == 0);
        self.strings.retain(|_| kinds & kind::STRING == 0);
        self.arrays.retain(|_| kinds & kind::ARRAY == 0);
        self.objects.retain(|_| kinds & kind::OBJECT == 0);
    }

    pub fn shape_count(&self) -> usize {
        self.numbers.len() + self.strings.len() + self.arrays.len() + self.objects.len()
    }

    /// The steps that it takes to copy the shapes of `kinds`. Lists of literals are shared, not copied.
    pub fn copy_steps(&self, kinds: u8) -> usize {
        let of = |kind: u8, steps: &mut dyn Iterator<Item = usize>| if kinds & kind == 0 { 0 } else { steps.sum() };
        of(kind::NUMBER, &mut self.numbers.iter().map(|set| 12 + set.step_weight()))
            + of(kind::STRING, &mut self.strings.iter().map(|shape| 6 + shape.tests.len()))
            + of(kind::ARRAY, &mut self.arrays.iter().map(|shape| 6 + shape.groups.len() + shape.contains.len()))
            + of(kind::OBJECT, &mut self.objects.iter().map(|shape| 12 + shape.weight()))
    }
}

/// A regular set of strings, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Language<'a> {
    Pattern(&'a str),
    Format(&'a str),
    /// These strings, sorted.
    Literals(Rc<[&'a str]>),
}

/// That a string is, or is not, in a language.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Test<'a> {
    pub language: Language<'a>,
    pub negated: bool,
}

impl<'a> Test<'a> {
    /// The steps that it takes to hash or compare it.
    pub fn weight(&self) -> usize {
        match &self.language {
            Language::Pattern(text) | Language::Format(text) => text_steps([*text]),
            Language::Literals(list) => text_steps(list.iter().copied()),
        }
    }

    pub fn new(language: Language<'a>, negated: bool) -> Self {
        Self { language, negated }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StringShape<'a> {
    /// The only candidates, sorted.
    pub literals: Option<Rc<[&'a str]>>,
    pub tests: Vec<Test<'a>>,
    pub length: Counts,
}

impl<'a> StringShape<'a> {
    pub fn of_literals(mut literals: Vec<&'a str>) -> Self {
        literals.sort_unstable();
        literals.dedup();
        Self { literals: Some(literals.into()), ..Self::default() }
    }

    pub fn of_test(test: Test<'a>) -> Self {
        Self { tests: vec![test], ..Self::default() }
    }

    /// The steps that it takes to hash or compare it.
    pub fn weight(&self) -> usize {
        text_steps(self.literals.as_deref().unwrap_or_default().iter().copied())
            + self.tests.iter().map(Test::weight).sum::<usize>()
    }

    /// The literals, where they are all that the shape says.
    pub fn bare_literals(&self) -> Option<&Rc<[&'a str]>> {
        self.literals.as_ref().filter(|_| self.tests.is_empty())
    }
}

/// What one schema says of an array's items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ItemGroup<'a> {
    pub prefix: &'a [Term],
    pub rest: Option<Term>,
    /// Whether it evaluates the items, in the sense of `unevaluatedItems`.
    pub evaluates: bool,
}

/// How many items from index `from` on must satisfy `term`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Contains {
    pub from: u32,
    pub term: Term,
    pub counts: Counts,
    pub evaluates: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ArrayShape<'a> {
    pub groups: Vec<ItemGroup<'a>>,
    pub contains: Vec<Contains>,
    pub length: Counts,
    /// Whether the items must be all different, or must not be.
    pub unique: Option<bool>,
}

impl ArrayShape<'_> {
    pub fn prefix_len(&self) -> usize {
        self.groups.iter().map(|group| group.prefix.len()).max().unwrap_or(0)
    }

    /// The steps that it takes to hash or compare it.
    pub fn weight(&self) -> usize {
        self.contains.len() + self.groups.iter().map(|group| 1 + group.prefix.len() / 8).sum::<usize>()
    }

    /// The steps that [`item`](Self::item) takes.
    pub fn item_steps(&self) -> usize {
        1 + self.groups.len() * (1 + self.groups.len() / 64)
    }

    pub fn item(&self, index: usize) -> Terms {
        let mut terms = Terms::new();
        for group in &self.groups {
            conjoin(&mut terms, group.prefix.get(index).copied().or(group.rest).unwrap_or(Term::ANY));
        }
        terms
    }
}

/// What one schema says of an object's members.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemberGroup<'a> {
    pub properties: &'a [(&'a str, Term)],
    pub patterns: &'a [(&'a str, Term)],
    pub additional: Option<Term>,
    /// Whether it evaluates and declares the members. A group that comes from a complement does neither.
    pub evaluates: bool,
}

impl MemberGroup<'_> {
    /// Whether both are the same reading of the same keywords.
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.properties, other.properties)
            && std::ptr::eq(self.patterns, other.patterns)
            && (self.additional, self.evaluates) == (other.additional, other.evaluates)
    }
}

/// Why a key is required.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Need {
    /// Only to break another schema, so `strict` need not offer it.
    Foreign,
    /// Under a condition, so it may come anywhere.
    Conditional,
    Unconditional,
}

/// That some member has a name in `name`, that passes `tests`, and a value in `value`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Witness<'a> {
    pub name: Term,
    pub tests: Vec<Test<'a>>,
    pub value: Term,
}

#[derive(Clone, Debug, Default)]
pub struct ObjectShape<'a> {
    pub groups: Vec<MemberGroup<'a>>,
    /// What every key satisfies.
    pub names: Terms,
    pub required: Vec<(&'a str, Need)>,
    pub presence: Formula,
    /// The keys that `presence` asks for by name, and so declares.
    pub mentioned: Vec<&'a str>,
    pub witnesses: Vec<Witness<'a>>,
    pub size: Counts,
}

impl ObjectShape<'_> {
    /// The steps that it takes to copy or compare it.
    pub fn weight(&self) -> usize {
        let names = self.required.iter().map(|&(name, _)| name).chain(self.mentioned.iter().copied());
        let tests = self.witnesses.iter().flat_map(|witness| &witness.tests).map(Test::weight);
        self.groups.len() + self.names.len() + text_steps(names) + self.witnesses.len() + tests.sum::<usize>()
    }

    /// Whether it says only which keys are present.
    pub fn is_presence_only(&self) -> bool {
        self.groups.is_empty() && self.names.is_empty() && self.witnesses.is_empty() && self.size == Counts::default()
    }
}

/// Where a term comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The schema at a place, read in a scope: the dynamic anchors in force, or the subset dialect's depth.
    Schema(Place, u32),
    /// Exactly the JSON value at a place.
    Value(Place),
    /// Any of several terms.
    Either(Terms),
}
