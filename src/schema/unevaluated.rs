//! `unevaluatedProperties` and `unevaluatedItems`: what a shape's groups leave over.

use super::shape::*;
use super::{Reader, Result};

/// How many shapes the combinations of an `anyOf`'s branches may add.
const MAX_JOINT_SHAPES: usize = 32;

impl<'a> Reader<'a> {
    /// Every branch of an `anyOf` that holds evaluates its members, so branches that hold together are cases too.
    pub(super) fn add_joint_branches(&mut self, branches: &mut Vec<Union<'a>>) -> Result<()> {
        let mut cases: Vec<Union> = Vec::new();
        let mut added = 0;
        for branch in std::mem::take(branches) {
            self.charge(branch.copy_steps(kind::ALL))?;
            let mut evaluating = Union { whole: 0, ..branch.clone() };
            evaluating.remove(kind::NUMBER | kind::STRING);
            evaluating.objects.retain(|shape| shape.groups.iter().any(|group| group.evaluates));
            branches.push(branch);
            for index in 0..cases.len() {
                if self.are_apart(&cases[index], &evaluating, 2)? {
                    continue;
                }
                let mut joint = self.intersect(&cases[index], &evaluating)?;
                added += joint.shape_count();
                if added > MAX_JOINT_SHAPES {
                    self.narrow(
                        "so many branches can hold at once that the `unevaluated` keywords see only some of them",
                    );
                    joint = Union { narrowed: kind::ARRAY | kind::OBJECT, ..Union::default() };
                } else {
                    cases.push(joint.clone());
                }
                branches.push(joint);
            }
            cases.push(evaluating);
        }
        Ok(())
    }

    /// The members of `values` whose unevaluated children satisfy the terms.
    pub(super) fn keep_unevaluated(
        &mut self,
        values: &Union<'a>,
        items: Option<Term>,
        members: Option<Term>,
    ) -> Result<Union<'a>> {
        let mut values = self.shaped(values)?;
        for shape in &mut values.arrays {
            if let Some(group) = items.and_then(|term| self.leftover_items(std::slice::from_ref(shape), term)) {
                shape.groups.push(group);
            }
        }
        for shape in &mut values.objects {
            if let Some(group) = members.and_then(|term| self.leftover_members(std::slice::from_ref(shape), term)) {
                shape.groups.push(group);
            }
        }
        Ok(values)
    }

    /// Values with a child that no case of `values` evaluates, and that breaks its term.
    pub(super) fn break_unevaluated(
        &mut self,
        values: &Union<'a>,
        items: Option<Term>,
        members: Option<Term>,
    ) -> Result<Union<'a>> {
        let values = self.shaped(values)?;
        let mut kept = Union::of(kind::ALL);
        let mut narrowed = 0;
        if let Some(term) = items {
            narrowed |= if values.arrays.len() > 1 { kind::ARRAY } else { values.narrowed & kind::ARRAY };
            if let Some(group) =
                self.leftover_items(&values.arrays, term).filter(|_| values.narrowed & kind::ARRAY == 0)
            {
                kept.remove(kind::ARRAY);
                kept.arrays.push(ArrayShape { groups: vec![group], ..ArrayShape::default() });
            }
        }
        if let Some(term) = members {
            narrowed |= if values.objects.len() > 1 { kind::OBJECT } else { values.narrowed & kind::OBJECT };
            if let Some(group) =
                self.leftover_members(&values.objects, term).filter(|_| values.narrowed & kind::OBJECT == 0)
            {
                kept.remove(kind::OBJECT);
                kept.objects.push(ObjectShape { groups: vec![group], ..ObjectShape::default() });
            }
        }
        if narrowed != 0 {
            self.narrow("to break an `unevaluated` keyword, only children that no branch names are used");
        }
        let broken = self.complement(&kept)?;
        Ok(Union { narrowed: broken.narrowed | narrowed, ..broken })
    }

    /// `values` with its whole arrays and objects written as shapes.
    fn shaped(&mut self, values: &Union<'a>) -> Result<Union<'a>> {
        self.charge(values.copy_steps(kind::ALL) + values.arrays.iter().map(ArrayShape::weight).sum::<usize>())?;
        for group in values.objects.iter().flat_map(|shape| &shape.groups) {
            self.charge(4 * text_steps(group.properties.iter().chain(group.patterns).map(|&(name, _)| name)))?;
        }
        let mut values = values.clone();
        values.arrays.extend((values.whole & kind::ARRAY != 0).then(ArrayShape::default));
        values.objects.extend((values.whole & kind::OBJECT != 0).then(ObjectShape::default));
        values.whole &= !(kind::ARRAY | kind::OBJECT);
        Ok(values)
    }

    /// A group that puts `term` on the items that none of `shapes` evaluates, unless one evaluates them all.
    fn leftover_items(&mut self, shapes: &[ArrayShape<'a>], term: Term) -> Option<ItemGroup<'a>> {
        let mut evaluated = 0;
        for group in shapes.iter().flat_map(|shape| &shape.groups).filter(|group| group.evaluates) {
            if group.rest.is_some() {
                return None;
            }
            evaluated = evaluated.max(group.prefix.len());
        }
        let contained = shapes.iter().flat_map(|shape| &shape.contains).filter(|contains| contains.evaluates);
        let choices: Terms = contained.map(|contains| contains.term).chain([term]).collect();
        let rest = if choices.len() == 1 { term } else { self.term(Source::Either(choices)) };
        Some(ItemGroup {
            prefix: self.arena.alloc_slice_fill_copy(evaluated, Term::ANY),
            rest: Some(rest),
            evaluates: true,
        })
    }

    /// A group that puts `term` on the members that none of `shapes` evaluates, unless one evaluates them all.
    fn leftover_members(&self, shapes: &[ObjectShape<'a>], term: Term) -> Option<MemberGroup<'a>> {
        let groups = || shapes.iter().flat_map(|shape| &shape.groups).filter(|group| group.evaluates);
        let names = |list: fn(&MemberGroup<'a>) -> &'a [(&'a str, Term)]| {
            let mut names: Vec<_> = groups().flat_map(list).map(|&(name, _)| (name, Term::ANY)).collect();
            let mut known = foldhash::HashSet::default();
            names.retain(|&(name, _)| known.insert(name));
            &*self.arena.alloc_slice_copy(&names)
        };
        groups().all(|group| group.additional.is_none()).then(|| MemberGroup {
            properties: names(|group| group.properties),
            patterns: names(|group| group.patterns),
            additional: Some(term),
            evaluates: true,
        })
    }
}
