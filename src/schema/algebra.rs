//! Intersection and union of normal forms.

use std::rc::Rc;

use super::formula::Formula;
use super::shape::*;
use super::{Reader, Result};
use crate::number::NumberSet;

/// A product of shapes is cut to this many, or to the size of its larger factor.
const MAX_SHAPES: usize = 256;

pub const TOO_MANY_CASES: &str = "the applicators combine into too many cases, and only the simplest are kept";

/// The intersection of two unions, one kind at a time.
struct Product {
    wholes: [u8; 2],
    narrowed: u8,
}

impl Product {
    fn of<'a, S: Clone>(
        &mut self,
        reader: &mut Reader<'a>,
        kind: u8,
        [a, b]: [&[S]; 2],
        mut intersect: impl FnMut(&mut Reader<'a>, &S, &S) -> Result<Option<S>>,
    ) -> Result<Vec<S>> {
        let mut shapes = Vec::new();
        for (own, other_whole) in [(a, self.wholes[1]), (b, self.wholes[0])] {
            if other_whole & kind != 0 {
                shapes.extend_from_slice(own);
            }
        }
        reader.charge(4 * a.len() * b.len())?;
        let most = reader.afford(MAX_SHAPES).max(a.len() + b.len());
        for (a, b) in a.iter().flat_map(|a| b.iter().map(move |b| (a, b))) {
            shapes.extend(intersect(reader, a, b)?);
            if shapes.len() > most {
                shapes.pop();
                self.narrowed |= kind;
                reader.narrow(TOO_MANY_CASES);
                break;
            }
        }
        Ok(shapes)
    }
}

impl<'a> Reader<'a> {
    pub(super) fn intersect(&mut self, a: &Union<'a>, b: &Union<'a>) -> Result<Union<'a>> {
        let narrowed = (a.narrowed | b.narrowed) & a.possible_kinds() & b.possible_kinds();
        self.charge(a.copy_steps(b.whole) + b.copy_steps(a.whole))?;
        let mut product = Product { wholes: [a.whole, b.whole], narrowed };
        // A lone empty shape costs nothing later, so looking for emptiness pays only among many.
        let prunes = a.arrays.len() * b.arrays.len() > 1 || a.objects.len() * b.objects.len() > 1;
        let numbers = product.of(self, kind::NUMBER, [&a.numbers, &b.numbers], Self::intersect_numbers)?;
        let strings = product.of(self, kind::STRING, [&a.strings, &b.strings], Self::intersect_strings)?;
        let arrays = product.of(self, kind::ARRAY, [&a.arrays, &b.arrays], |reader, a, b| {
            let Some(both) = reader.intersect_arrays(a, b)? else { return Ok(None) };
            Ok((!(prunes && reader.no_array_fits(&both, 0)?)).then_some(both))
        })?;
        let objects = product.of(self, kind::OBJECT, [&a.objects, &b.objects], |reader, a, b| {
            let Some(both) = reader.intersect_objects(a, b)? else { return Ok(None) };
            Ok((!(prunes && reader.no_object_fits(&both, 0)?)).then_some(both))
        })?;
        Ok(Union { whole: a.whole & b.whole, numbers, strings, arrays, objects, narrowed: product.narrowed })
    }

    /// The values that satisfy every one of `terms`.
    pub fn expand_all(&mut self, terms: &[Term]) -> Result<Rc<Union<'a>>> {
        let mut all = self.expand(terms.first().copied().unwrap_or(Term::ANY))?;
        for &term in terms.iter().skip(1) {
            let next = self.expand(term)?;
            all = Rc::new(self.intersect(&all, &next)?);
        }
        Ok(all)
    }

    pub(super) fn intersect_numbers(&mut self, a: &NumberSet, b: &NumberSet) -> Result<Option<NumberSet>> {
        self.charge(a.intersection_weight(b))?;
        Ok(a.intersect(b))
    }

    pub fn intersect_strings(&mut self, a: &StringShape<'a>, b: &StringShape<'a>) -> Result<Option<StringShape<'a>>> {
        let Some(length) = a.length.intersect(b.length) else { return Ok(None) };
        let compared = b.tests.iter().map(Test::weight).sum::<usize>();
        self.charge((a.tests.len() + b.tests.len()) * (2 + compared) / 2)?;
        let mut tests = a.tests.clone();
        for test in &b.tests {
            match tests.iter().find(|known| known.language == test.language) {
                Some(known) if known.negated != test.negated => return Ok(None),
                Some(_) => {}
                None => tests.push(test.clone()),
            }
        }
        let (candidates, filter) = match (&a.literals, &b.literals) {
            (None, None) => return Ok(Some(StringShape { literals: None, tests, length })),
            (Some(only), None) | (None, Some(only)) => (only, None),
            (Some(a), Some(b)) if a.len() <= b.len() => (a, Some(b)),
            (Some(a), Some(b)) => (b, Some(a)),
        };
        // Literals meet lengths and other literals here. Patterns wait until an automaton is needed.
        self.charge(text_steps(candidates.iter().copied()) * (1 + tests.len()))?;
        let listed = |list: &[&str], text: &str| list.binary_search(&text).is_ok();
        let keeps = |text: &&str| {
            filter.is_none_or(|filter| listed(filter, text))
                && (length == Counts::default() || length.contains(text.chars().count()))
                && tests.iter().all(|test| match &test.language {
                    Language::Literals(list) => listed(list, text) != test.negated,
                    _ => true,
                })
        };
        if !candidates.iter().any(keeps) {
            return Ok(None);
        }
        let literals: Rc<[&str]> = candidates.iter().copied().filter(keeps).collect();
        tests.retain(|test| !matches!(test.language, Language::Literals(_)));
        Ok(Some(StringShape { literals: Some(literals), tests, length: Counts::default() }))
    }

    pub(super) fn intersect_arrays(
        &mut self,
        a: &ArrayShape<'a>,
        b: &ArrayShape<'a>,
    ) -> Result<Option<ArrayShape<'a>>> {
        self.charge(a.weight() + b.weight())?;
        let agree = a.unique.zip(b.unique).is_none_or(|(a, b)| a == b);
        Ok(a.length.intersect(b.length).filter(|_| agree).map(|length| ArrayShape {
            length,
            groups: concat_new(&a.groups, &b.groups),
            contains: concat_new(&a.contains, &b.contains),
            unique: a.unique.or(b.unique),
        }))
    }

    pub fn intersect_objects(&mut self, a: &ObjectShape<'a>, b: &ObjectShape<'a>) -> Result<Option<ObjectShape<'a>>> {
        let presence = self.formulas.and(a.presence, b.presence);
        let Some(size) = a.size.intersect(b.size).filter(|_| presence != Formula::FALSE) else { return Ok(None) };
        let pairs = a.groups.len() * b.groups.len() + a.names.len() * b.names.len();
        self.charge(a.weight() + b.weight() + pairs / 16)?;
        let mut names = a.names.clone();
        b.names.iter().for_each(|&term| conjoin(&mut names, term));
        // A definition reached along many paths must count once, or a chain of diamonds would double at each link.
        let mut groups = a.groups.clone();
        groups.extend(b.groups.iter().filter(|group| !a.groups.iter().any(|known| known.is(group))));
        Ok(Some(ObjectShape {
            groups,
            names,
            required: concat_new(&a.required, &b.required),
            presence,
            mentioned: concat_new(&a.mentioned, &b.mentioned),
            witnesses: concat_new(&a.witnesses, &b.witnesses),
            size,
        }))
    }

    /// The values that are in any of `parts`.
    pub(super) fn unite(&mut self, parts: impl IntoIterator<Item = Union<'a>>) -> Result<Union<'a>> {
        let mut all = Union::default();
        for mut part in parts {
            all.whole |= part.whole;
            all.narrowed |= part.narrowed;
            all.numbers.append(&mut part.numbers);
            all.strings.append(&mut part.strings);
            all.arrays.append(&mut part.arrays);
            all.objects.append(&mut part.objects);
        }
        self.charge(all.shape_count())?;
        self.merge_presence(&mut all);
        if all.numbers.len() > 1 {
            self.charge(
                all.numbers.iter().map(NumberSet::list_weight).sum::<usize>() * all.numbers.len().ilog2() as usize,
            )?;
            merge_numbers(&mut all.numbers);
        }
        if all.strings.iter().filter(|shape| shape.bare_literals().is_some()).nth(1).is_some() {
            let mut literals = Vec::new();
            for list in all.strings.iter().filter_map(StringShape::bare_literals) {
                self.charge(4 * text_steps(list.iter().copied()))?;
                literals.extend_from_slice(list);
            }
            all.strings.retain(|shape| shape.bare_literals().is_none());
            all.strings.push(StringShape::of_literals(literals));
        }
        // A whole kind absorbs its shapes, unless an `unevaluated` keyword may ask what they evaluate.
        let absorbs = |kind: u8| all.whole & kind != 0;
        all.numbers.retain(|_| !absorbs(kind::NUMBER));
        all.strings.retain(|_| !absorbs(kind::STRING));
        all.arrays.retain(|_| !absorbs(kind::ARRAY) || self.tracks_evaluation);
        all.objects.retain(|_| !absorbs(kind::OBJECT) || self.tracks_evaluation);
        Ok(all)
    }

    /// Makes one formula of the object shapes that differ only in which keys they have.
    fn merge_presence(&mut self, union: &mut Union<'a>) {
        if union.objects.iter().filter(|shape| shape.is_presence_only()).count() < 2 {
            return;
        }
        let mut merged = ObjectShape { presence: Formula::FALSE, ..ObjectShape::default() };
        for shape in union.objects.extract_if(.., |shape| shape.is_presence_only()) {
            let required = self.formulas.has_all(shape.required.iter().map(|&(name, _)| name));
            let own = self.formulas.and(required, shape.presence);
            merged.presence = self.formulas.or(merged.presence, own);
            merged
                .mentioned
                .extend(shape.required.iter().filter(|(_, need)| *need != Need::Foreign).map(|&(name, _)| name));
            merged.mentioned.extend(shape.mentioned);
        }
        union.objects.insert(0, merged);
    }
}

/// Merges neighbours pairwise, so that a long list of constants takes n log n.
fn merge_numbers(sets: &mut Vec<NumberSet>) {
    loop {
        let before = sets.len();
        let mut fresh = true;
        sets.dedup_by(|next, kept| {
            let merged = fresh.then(|| kept.merge(next)).flatten();
            fresh = merged.is_none();
            merged.map(|merged| *kept = merged).is_some()
        });
        if sets.len() == before {
            return;
        }
    }
}

/// `a`, then what `b` adds to it.
fn concat_new<T: Clone + Eq + std::hash::Hash>(a: &[T], b: &[T]) -> Vec<T> {
    let mut all = Vec::with_capacity(a.len() + b.len());
    all.extend_from_slice(a);
    if a.len() * b.len() <= 256 {
        all.extend(b.iter().filter(|item| !a.contains(item)).cloned());
    } else {
        let known: foldhash::HashSet<&T> = a.iter().collect();
        all.extend(b.iter().filter(|item| !known.contains(item)).cloned());
    }
    all
}
