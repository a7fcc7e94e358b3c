//! Combines a schema's conditions into its values, or into the values that break it.

use std::rc::Rc;

use super::algebra::TOO_MANY_CASES;
use super::keywords::{Conditions, Part};
use super::shape::*;
use super::{Reader, Result};

/// How many ways are kept in which one branch of a `oneOf` can differ from all the others.
const MAX_WAYS_TO_DIFFER: usize = 32;

impl<'a> Reader<'a> {
    pub(super) fn expand_source(&mut self, source: Source, negated: bool) -> Result<Rc<Union<'a>>> {
        let conditions = match source {
            Source::Schema(place, scope) => self.conditions(place, scope)?,
            Source::Value(place) => {
                Conditions { parts: vec![Part::Own(self.values([place])?)], ..Conditions::default() }
            }
            Source::Either(terms) => Conditions { parts: vec![Part::AnyOf(terms.to_vec())], ..Conditions::default() },
        };
        let Conditions { parts, unevaluated_items, unevaluated_properties } = conditions;
        let has_unevaluated = unevaluated_items.or(unevaluated_properties).is_some();
        if !negated {
            let values = self.satisfy(parts)?;
            return Ok(if has_unevaluated {
                Rc::new(self.keep_unevaluated(&values, unevaluated_items, unevaluated_properties)?)
            } else {
                values
            });
        }
        let mut ways = parts.iter().map(|part| self.violate(part)).collect::<Result<Vec<_>>>()?;
        if has_unevaluated {
            let values = self.satisfy(parts)?;
            ways.push(self.break_unevaluated(&values, unevaluated_items, unevaluated_properties)?);
        }
        Ok(Rc::new(without_evaluation(conditional(self.unite(ways)?, Need::Foreign))))
    }

    fn satisfy(&mut self, parts: Vec<Part<'a>>) -> Result<Rc<Union<'a>>> {
        // A `oneOf` waits for its siblings, which often tell its branches apart. Keys stay in the text's order.
        let (mut before, mut branches, mut after) = (None, None, None);
        for part in parts {
            let values = match part {
                Part::OneOf(terms) => {
                    branches = Some(terms);
                    continue;
                }
                Part::Own(union) | Part::Unchecked(union) => Rc::new(union),
                Part::All(term) => self.expand(term)?,
                Part::Not(term) => self.expand(term.negate())?,
                Part::AnyOf(terms) => Rc::new(self.any_of(&terms)?),
                Part::If([_, Term::ANY, Term::ANY]) if !self.tracks_evaluation => continue,
                Part::If([condition, then, otherwise]) => Rc::new(self.branch(condition, then, otherwise)?),
                Part::Dependency(key, term) => {
                    let has_key = self.formulas.has(key);
                    let lacking = ObjectShape { presence: self.formulas.not(has_key), ..ObjectShape::default() };
                    let unaffected = Union { objects: vec![lacking], ..Union::of(kind::ALL & !kind::OBJECT) };
                    let dependent = self.with_key(key, term)?;
                    Rc::new(self.unite([unaffected, dependent])?)
                }
            };
            let all: &mut Option<Rc<Union>> = if branches.is_none() { &mut before } else { &mut after };
            *all = Some(match all.take() {
                Some(all) => Rc::new(self.intersect(&all, &values)?),
                None => values,
            });
        }
        let any = self.expand(Term::ANY)?;
        let before = before.unwrap_or_else(|| any.clone());
        match branches {
            Some(branches) => Ok(Rc::new(self.one_of(&before, &branches, &after.unwrap_or(any))?)),
            None => Ok(before),
        }
    }

    fn violate(&mut self, part: &Part<'a>) -> Result<Union<'a>> {
        let negated = |terms: &[Term]| terms.iter().map(|term| term.negate()).collect::<Vec<_>>();
        match *part {
            Part::Own(ref union) => self.complement(union),
            Part::Unchecked(ref union) => {
                self.narrow("validators need not check OpenAPI's formats, so no value is told apart by breaking one");
                Ok(Union { narrowed: union.narrowed, ..Union::default() })
            }
            Part::All(term) => self.owned(&[term.negate()]),
            Part::Not(term) => self.owned(&[term]),
            Part::AnyOf(ref terms) => self.owned(&negated(terms)),
            Part::OneOf(ref terms) => {
                let mut ways = vec![self.owned(&negated(terms))?];
                for (index, &first) in terms.iter().enumerate() {
                    self.charge(terms.len() - index)?;
                    for &second in &terms[index + 1..] {
                        if !self.no_value_fits(&[first, second], 2)? {
                            ways.push(self.owned(&[first, second])?);
                        }
                    }
                }
                self.unite(ways)
            }
            Part::If([condition, then, otherwise]) => self.branch(condition, then.negate(), otherwise.negate()),
            Part::Dependency(key, term) => self.with_key(key, term.negate()),
        }
    }

    pub(super) fn owned(&mut self, terms: &[Term]) -> Result<Union<'a>> {
        let values = self.expand_all(terms)?;
        self.charge(values.copy_steps(kind::ALL))?;
        Ok(Rc::unwrap_or_clone(values))
    }

    fn any_of(&mut self, terms: &[Term]) -> Result<Union<'a>> {
        let mut branches = terms.iter().map(|&term| self.owned(&[term])).collect::<Result<Vec<_>>>()?;
        if self.tracks_evaluation {
            self.add_joint_branches(&mut branches)?;
        }
        self.unite(branches)
    }

    fn branch(&mut self, condition: Term, then: Term, otherwise: Term) -> Result<Union<'a>> {
        let mut cases = Vec::new();
        for terms in [[condition.negate(), otherwise], [condition, then]] {
            if terms[1] != Term::NEVER {
                cases.push(conditional(self.owned(&terms)?, Need::Conditional));
            }
        }
        self.unite(cases)
    }

    /// The objects that have `key` and satisfy `term`.
    fn with_key(&mut self, key: &'a str, term: Term) -> Result<Union<'a>> {
        let having = ObjectShape { required: vec![(key, Need::Conditional)], ..ObjectShape::default() };
        let values = self.expand(term)?;
        Ok(conditional(
            self.intersect(&Union { objects: vec![having], ..Union::default() }, &values)?,
            Need::Conditional,
        ))
    }

    fn one_of(&mut self, before: &Union<'a>, branches: &[Term], after: &Union<'a>) -> Result<Union<'a>> {
        let expanded = branches.iter().map(|&branch| self.expand(branch)).collect::<Result<Vec<_>>>()?;
        let rivals = self.rivals(&expanded)?;
        let mut cases = Vec::with_capacity(branches.len());
        for (index, branch) in expanded.iter().enumerate() {
            let first = self.intersect(before, branch)?;
            let mut case = self.intersect(&first, after)?;
            for rival in rivals.of(index) {
                case = self.subtract(case, branches[rival], &expanded[rival])?;
            }
            cases.push(case);
        }
        self.unite(cases)
    }

    /// `values` without those of `term`, whose expansion is `rival`. Most need only a proof that they are apart.
    fn subtract(&mut self, mut values: Union<'a>, term: Term, rival: &Union<'a>) -> Result<Union<'a>> {
        self.charge(2 + values.objects.len())?;
        let mut apart = Union::default();
        if (rival.whole | rival.narrowed) & kind::OBJECT == 0 {
            for shape in std::mem::take(&mut values.objects) {
                let is_apart = self.objects_are_apart(&shape, &rival.objects, 2)?;
                if is_apart { &mut apart.objects } else { &mut values.objects }.push(shape);
            }
        }
        if !self.are_apart(&values, rival, 2)? {
            let most = self.afford(MAX_WAYS_TO_DIFFER).max(values.objects.len());
            let others = self.expand(term.negate())?;
            values = self.intersect(&values, &others)?;
            if values.objects.len() > most {
                self.keep_simplest(&mut values, most)?;
            }
        }
        values.objects.splice(..0, apart.objects);
        Ok(values)
    }

    /// Keeps the objects that least need a key which they do not declare.
    fn keep_simplest(&mut self, values: &mut Union<'a>, count: usize) -> Result<()> {
        for shape in &values.objects {
            let declared: usize = shape.groups.iter().map(|group| 1 + group.properties.len()).sum();
            self.charge(declared * shape.required.len() / 32)?;
        }
        values.objects.sort_by_cached_key(|shape| {
            let declared = shape.groups.iter().filter(|group| group.evaluates).flat_map(|group| group.properties);
            let foreign = shape.required.iter().filter(|&&(_, need)| need == Need::Foreign);
            let strangers = foreign.clone().filter(|(name, _)| declared.clone().all(|(known, _)| known != name));
            (strangers.count() + shape.witnesses.len(), foreign.count())
        });
        values.objects.truncate(count);
        values.narrowed |= kind::OBJECT;
        self.narrow(TOO_MANY_CASES);
        Ok(())
    }
}

/// Marks every required key as needed for the reason given, so that it may come anywhere.
fn conditional(mut union: Union<'_>, need: Need) -> Union<'_> {
    union.objects.iter_mut().flat_map(|shape| &mut shape.required).for_each(|required| required.1 = need);
    union
}

/// A schema that fails evaluates nothing, whatever its subschemas did.
fn without_evaluation(mut union: Union<'_>) -> Union<'_> {
    for shape in &mut union.objects {
        shape.groups.iter_mut().for_each(|group| group.evaluates = false);
        shape.mentioned.clear();
    }
    for shape in &mut union.arrays {
        shape.groups.iter_mut().for_each(|group| group.evaluates = false);
        shape.contains.iter_mut().for_each(|contains| contains.evaluates = false);
    }
    union
}
