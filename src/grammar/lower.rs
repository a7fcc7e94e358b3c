//! Lowers shapes to rules, starting from the root and reaching only what a value can.

use std::collections::VecDeque;
use std::rc::Rc;

use bumpalo::Bump;
use foldhash::HashMap;

use super::{Literals, Node, NodeId, Program, Rule};
use crate::error::{ErrorKind, SchemaError};
use crate::number::{NumberRule, NumberSet};
use crate::options::{Dialect, Limits, Options};
use crate::report::Report;
use crate::schema::shape::{ArrayShape, ObjectShape, StringShape, Term, Terms, Union, kind};
use crate::schema::{LanguageCache, Place, Reader, Result, Stop};

/// Compiles a schema's text.
pub fn compile(
    schema: &str,
    options: &Options,
    limits: Limits,
    languages: &LanguageCache,
) -> std::result::Result<(Program, Report), SchemaError> {
    let arena = Bump::new();
    let compiled =
        Reader::new(&arena, schema, options, limits, languages).and_then(|reader| Lowering::new(reader, options).run());
    compiled.map_err(|stop| match stop {
        Stop::Refused(error) => *error,
        Stop::Busy => {
            SchemaError::new(ErrorKind::Unsupported, "", "the schema's references form a cycle that cannot be expanded")
        }
    })
}

pub(super) struct Lowering<'a> {
    pub reader: Reader<'a>,
    pub program: Program,
    pub options: &'a Options,
    pub strict: bool,
    /// Where each node is written.
    pub places: Vec<Place>,
    by_terms: HashMap<Terms, NodeId>,
    /// Several terms share one expansion when they only refer to it. Holding it keeps its address unique.
    by_expansion: HashMap<*const Union<'a>, (NodeId, Rc<Union<'a>>)>,
    scalar_nodes: HashMap<Node, NodeId>,
    numbers: HashMap<NumberSet, std::ops::Range<u32>>,
    strings: HashMap<StringShape<'a>, Option<Rule>>,
    /// Nodes whose arrays and objects are still to be lowered.
    pending: VecDeque<(NodeId, Rc<Union<'a>>)>,
}

impl<'a> Lowering<'a> {
    fn new(reader: Reader<'a>, options: &'a Options) -> Self {
        Self {
            reader,
            program: Program { whitespace: options.whitespace, ..Program::default() },
            options,
            strict: options.strict || options.dialect == Dialect::Subset,
            places: Vec::new(),
            by_terms: HashMap::default(),
            by_expansion: HashMap::default(),
            scalar_nodes: HashMap::default(),
            numbers: HashMap::default(),
            strings: HashMap::default(),
            pending: VecDeque::new(),
        }
    }

    fn run(mut self) -> Result<(Program, Report)> {
        let root = self.reader.root_term()?;
        self.program.root = self.node([root].into_iter().collect())?;
        while let Some((node, values)) = self.pending.pop_front() {
            self.reader.current = self.places[node as usize];
            let (any_array, any_object) = (ArrayShape::default(), ObjectShape::default());
            let mut rules = Vec::new();
            for shape in whole_or(&values, kind::ARRAY, &any_array, &values.arrays) {
                rules.extend(self.array(shape)?);
            }
            for shape in whole_or(&values, kind::OBJECT, &any_object, &values.objects) {
                self.objects(shape, &mut rules)?;
            }
            self.program.nodes[node as usize].rules.extend(rules);
        }
        self.prune()?;
        self.reader.charge(1)?;
        self.program.steps = self.reader.steps_taken();
        Ok((self.program, self.reader.report()))
    }

    /// The node for the values that satisfy all of `terms`.
    pub fn node(&mut self, mut terms: Terms) -> Result<NodeId> {
        if terms.contains(&Term::NEVER) {
            terms = [Term::NEVER].into_iter().collect();
        }
        // Only complements are sorted, since the order of the others is the order of their keys.
        terms.sort_by_key(|term| term.is_negated().then_some(*term));
        self.reader.charge(2 + terms.len() * (1 + terms.len() / 64))?;
        if let Some(&node) = self.by_terms.get(&terms) {
            return Ok(node);
        }
        let outer = self.reader.current;
        self.reader.current = terms.iter().find_map(|&term| self.reader.place_of(term)).unwrap_or(outer);
        let values = self.reader.expand_all(&terms)?;
        let node = match self.by_expansion.get(&Rc::as_ptr(&values)) {
            Some(&(node, _)) => node,
            None => self.new_node(values)?,
        };
        self.reader.current = outer;
        self.by_terms.insert(terms, node);
        Ok(node)
    }

    fn new_node(&mut self, values: Rc<Union<'a>>) -> Result<NodeId> {
        let mut node = Node { words: values.whole & kind::WORDS, ..Node::default() };
        for set in whole_or(&values, kind::NUMBER, &NumberSet::any(), &values.numbers) {
            node.rules.extend(self.number(set)?.map(Rule::Number));
        }
        for shape in whole_or(&values, kind::STRING, &StringShape::default(), &values.strings) {
            node.rules.extend(self.string(shape)?);
        }
        node.rules.sort_unstable();
        node.rules.dedup();
        let fresh = self.program.nodes.len() as NodeId;
        let id = match values.kinds() & (kind::ARRAY | kind::OBJECT) {
            0 if node != Node::default() => *self.scalar_nodes.entry(node.clone()).or_insert(fresh),
            0 => fresh,
            _ => {
                self.pending.push_back((fresh, values.clone()));
                fresh
            }
        };
        if id == fresh {
            self.program.nodes.push(node);
            self.places.push(self.reader.current);
        }
        self.by_expansion.insert(Rc::as_ptr(&values), (id, values));
        Ok(id)
    }

    fn number(&mut self, set: &NumberSet) -> Result<std::ops::Range<u32>> {
        self.reader.charge(set.step_weight() + set.list_weight())?;
        if !self.numbers.contains_key(set) {
            self.reader.charge(16 * set.list_weight())?;
            let rules =
                NumberRule::compile(set).map_err(|error| self.reader.refuse(ErrorKind::Limit, error.to_string()))?;
            self.reader.charge(rules.iter().map(NumberRule::weight).sum())?;
            let start = self.program.numbers.len() as u32;
            self.program.numbers.extend(rules);
            self.numbers.insert(set.clone(), start..self.program.numbers.len() as u32);
        }
        let rules = self.numbers[set].clone();
        if let Some(lost) = rules.clone().find_map(|index| self.program.numbers[index as usize].narrowed()) {
            self.reader.narrow(lost);
        }
        Ok(rules)
    }

    pub fn string(&mut self, shape: &StringShape<'a>) -> Result<Option<Rule>> {
        self.reader.charge(2 * shape.weight())?;
        if let Some(&rule) = self.strings.get(shape) {
            return Ok(rule);
        }
        let rule = match shape.literals {
            Some(_) => Some(self.reader.literals(shape)?).filter(|literals| !literals.is_empty()).map(|literals| {
                self.program.literals.push(Literals::new(literals.iter().copied()));
                Rule::Literals(self.program.literals.len() as u32 - 1)
            }),
            None => self.reader.string_rule(shape)?.map(|rule| {
                self.program.strings.push(rule);
                Rule::String(self.program.strings.len() as u32 - 1)
            }),
        };
        self.strings.insert(shape.clone(), rule);
        Ok(rule)
    }
}

/// The shapes of one kind in `values`, where `any` stands for all of that kind.
pub(super) fn whole_or<'s, S>(values: &Union<'_>, kind: u8, any: &'s S, shapes: &'s [S]) -> &'s [S] {
    if values.whole & kind != 0 { std::slice::from_ref(any) } else { shapes }
}
