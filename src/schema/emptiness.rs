//! Cheap proofs that no value fits. A `false` here means only that there is no proof.
//!
//! `depth` is how many levels of nested objects and arrays a proof may look into.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::formula::Formula;
use super::shape::*;
use super::{Reader, Result, Stop};

/// Below the top level, a proof tries at most this many pairs of shapes.
const MAX_NESTED_PAIRS: usize = 64;

/// Up to this many branches of a `oneOf` are simply compared in pairs.
const COMPARED_IN_PAIRS: usize = 8;

/// For each branch of a `oneOf`, the others that it may overlap.
pub struct Rivals {
    /// The branches that share a tag with each tagged branch. An untagged one has `None`.
    sharing: Vec<Option<Vec<usize>>>,
    untagged: Vec<usize>,
}

impl Rivals {
    pub fn of(&self, branch: usize) -> Vec<usize> {
        let mut rivals = match &self.sharing[branch] {
            Some(sharing) => [sharing.as_slice(), &self.untagged].concat(),
            None => (0..self.sharing.len()).collect(),
        };
        rivals.sort_unstable();
        rivals.dedup();
        rivals.retain(|&rival| rival != branch);
        rivals
    }
}

impl<'a> Reader<'a> {
    /// Sorts branches by their tags, so that a long list of constants or tagged objects is not compared in pairs.
    pub(super) fn rivals(&mut self, branches: &[Rc<Union<'a>>]) -> Result<Rivals> {
        let mut tags = vec![None; branches.len()];
        if branches.len() > COMPARED_IN_PAIRS {
            let required = branches[0].objects.iter().flat_map(|shape| &shape.required);
            let mut best = 0;
            for key in [None].into_iter().chain(required.take(COMPARED_IN_PAIRS).map(|&(name, _)| Some(name))) {
                let found = branches.iter().map(|branch| self.tags(branch, key)).collect::<Result<Vec<_>>>()?;
                for own in found.iter().flatten() {
                    self.charge(text_steps(own.iter().copied()))?;
                }
                let distinct = found.iter().flatten().collect::<HashSet<_>>().len();
                if distinct > best {
                    (best, tags) = (distinct, found);
                }
            }
        }
        let mut by_tag: HashMap<&str, Vec<usize>> = HashMap::default();
        for (branch, own) in tags.iter().enumerate() {
            own.iter().flat_map(|own| own.iter()).for_each(|&tag| by_tag.entry(tag).or_default().push(branch));
        }
        self.charge(by_tag.values().map(|sharing| sharing.len() * sharing.len()).sum())?;
        let sharing = |own: &Rc<[&str]>| own.iter().flat_map(|tag| &by_tag[tag]).copied().collect();
        Ok(Rivals {
            sharing: tags.iter().map(|own| own.as_ref().map(sharing)).collect(),
            untagged: (0..tags.len()).filter(|&branch| tags[branch].is_none()).collect(),
        })
    }

    /// The few strings that every value of `union` is, or has under `key`.
    fn tags(&mut self, union: &Union<'a>, key: Option<&'a str>) -> Result<Option<Rc<[&'a str]>>> {
        let only = |kind: u8| union.whole | union.narrowed == 0 && union.kinds() == kind && union.shape_count() == 1;
        match key {
            None if only(kind::STRING) => Ok(union.strings[0].literals.clone()),
            Some(key) if only(kind::OBJECT) && union.objects[0].required.iter().any(|&(name, _)| name == key) => {
                let Some(&term) = self.member(&union.objects[0], key)?.first() else { return Ok(None) };
                self.probe(term)?.map_or(Ok(None), |value| self.tags(&value, None))
            }
            _ => Ok(None),
        }
    }

    /// Expands `term`, unless that needs a schema which is itself waiting for this answer.
    fn probe(&mut self, term: Term) -> Result<Option<Rc<Union<'a>>>> {
        self.probes += 1;
        let expansion = self.expand(term);
        self.probes -= 1;
        match expansion {
            Err(Stop::Busy) => Ok(None),
            other => other.map(Some),
        }
    }

    pub fn no_value_fits(&mut self, terms: &[Term], depth: u32) -> Result<bool> {
        self.charge(terms.len() * terms.len() / 64)?;
        if terms.iter().any(|&term| term == Term::NEVER || terms.contains(&term.negate())) {
            return Ok(true);
        }
        if terms.len() < 2 {
            return Ok(false);
        }
        // Pairs are enough in practice: a tag against a tag, or a type against a type.
        let mut earlier: Vec<Rc<Union>> = Vec::with_capacity(terms.len());
        for &term in terms.iter().rev() {
            let Some(values) = self.probe(term)? else { continue };
            for other in &earlier {
                if self.are_apart(other, &values, depth)? {
                    return Ok(true);
                }
            }
            // Complements of constants pile up, and never contradict each other.
            if earlier.len() < 2 || !term.is_negated() {
                earlier.push(values);
            }
        }
        Ok(false)
    }

    pub(super) fn are_apart(&mut self, a: &Union<'a>, b: &Union<'a>, depth: u32) -> Result<bool> {
        self.charge(1)?;
        let shared = a.possible_kinds() & b.possible_kinds();
        let nested_pairs = a.arrays.len() * b.arrays.len() + a.objects.len() * b.objects.len();
        if shared & (a.whole | b.whole | a.narrowed | b.narrowed) != 0
            || nested_pairs > if depth > 0 { MAX_NESTED_PAIRS } else { 0 }
        {
            return Ok(false);
        }
        self.charge(2 * (a.numbers.len() * b.numbers.len() + a.strings.len() * b.strings.len()))?;
        for (a, b) in a.numbers.iter().flat_map(|a| b.numbers.iter().map(move |b| (a, b))) {
            if self.intersect_numbers(a, b)?.is_some() {
                return Ok(false);
            }
        }
        for (a, b) in a.strings.iter().flat_map(|a| b.strings.iter().map(move |b| (a, b))) {
            // Two patterns may serve as tags. A format's automaton lacks some valid strings, so it proves nothing.
            let is_pattern = |shape: &StringShape| {
                matches!(shape.tests[..], [Test { language: Language::Pattern(_), negated: false }])
            };
            if let Some(both) = self.intersect_strings(a, b)?
                && (!(is_pattern(a) && is_pattern(b)) || self.has_strings(&both)?)
            {
                return Ok(false);
            }
        }
        for (a, b) in a.arrays.iter().flat_map(|a| b.arrays.iter().map(move |b| (a, b))) {
            if let Some(both) = self.intersect_arrays(a, b)?
                && !self.no_array_fits(&both, depth - 1)?
            {
                return Ok(false);
            }
        }
        for shape in &a.objects {
            if !self.objects_are_apart(shape, &b.objects, depth.saturating_sub(1))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn objects_are_apart(
        &mut self,
        shape: &ObjectShape<'a>,
        others: &[ObjectShape<'a>],
        depth: u32,
    ) -> Result<bool> {
        for other in others {
            self.charge(1)?;
            let Some(both) = self.intersect_objects(shape, other)? else { continue };
            // A tag on any key is found before a deep look at the first key.
            if !(self.no_object_fits(&both, 0)? || depth > 0 && self.no_object_fits(&both, depth)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn no_array_fits(&mut self, shape: &ArrayShape<'a>, depth: u32) -> Result<bool> {
        let needed = (shape.length.min as usize).min(shape.prefix_len() + 1);
        self.charge(4 + (needed + shape.contains.len()) * shape.item_steps())?;
        for index in 0..needed {
            if self.no_value_fits(&shape.item(index), depth)? {
                return Ok(true);
            }
        }
        for contains in shape.contains.iter().filter(|contains| contains.counts.min > 0) {
            let mut item = shape.item(contains.from as usize);
            conjoin(&mut item, contains.term);
            if contains.from as usize >= shape.prefix_len() && self.no_value_fits(&item, depth)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn no_object_fits(&mut self, shape: &ObjectShape<'a>, depth: u32) -> Result<bool> {
        if !self.presence_may_hold(shape)? {
            return Ok(true);
        }
        for &(name, _) in shape.required.iter().rev() {
            let value = self.member(shape, name)?;
            if self.no_value_fits(&value, depth)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn presence_may_hold(&mut self, shape: &ObjectShape<'a>) -> Result<bool> {
        if shape.presence == Formula::TRUE {
            return Ok(true);
        }
        let mut visited = HashSet::default();
        let mut pending = vec![shape.presence];
        while let Some(formula) = pending.pop() {
            if formula == Formula::TRUE {
                return Ok(true);
            }
            let Some(decision) = self.formulas.decision(formula).filter(|_| visited.insert(formula)) else { continue };
            let key = self.formulas.key_name(decision.key);
            self.charge(2 + text_steps([key]) * shape.required.len() / 16)?;
            if !self.member(shape, key)?.contains(&Term::NEVER) {
                pending.push(decision.present);
            }
            if shape.required.iter().all(|&(name, _)| name != key) {
                pending.push(decision.absent);
            }
        }
        Ok(false)
    }

    /// What `shape` asks of the value under `key`.
    pub fn member(&mut self, shape: &ObjectShape<'a>, key: &str) -> Result<Terms> {
        let mut terms = Terms::new();
        for group in &shape.groups {
            self.charge(1 + text_steps([key]) * (group.properties.len() + terms.len()) / 32)?;
            let declared = group.properties.iter().find(|&&(name, _)| name == key).map(|&(_, term)| term);
            self.add_member_terms(group, key, declared, &mut terms)?;
        }
        Ok(terms)
    }

    /// Adds what `group` asks of the value under `key`, given its entry in `properties`.
    pub fn add_member_terms(
        &mut self,
        group: &MemberGroup<'a>,
        key: &str,
        declared: Option<Term>,
        terms: &mut Terms,
    ) -> Result<()> {
        let mut covered = declared.is_some();
        conjoin(terms, declared.unwrap_or(Term::ANY));
        for &(pattern, term) in group.patterns {
            if self.passes(&Test::new(Language::Pattern(pattern), false), key)? {
                covered = true;
                conjoin(terms, term);
            }
        }
        conjoin(terms, group.additional.filter(|_| !covered).unwrap_or(Term::ANY));
        Ok(())
    }
}
