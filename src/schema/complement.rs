//! The complement of the shapes that one schema's own keywords make. Each way to break a keyword is one shape.

use super::Reader;
use super::formula::Formula;
use super::shape::*;

impl<'a> Reader<'a> {
    /// Everything that `union` lacks. Each member of it must come from a single schema, or be a single value.
    pub(super) fn complement(&mut self, union: &Union<'a>) -> super::Result<Union<'a>> {
        let mut result = Union::of(kind::ALL);
        result.whole &= !union.whole;
        let others = |kind: u8| Union::of(kind::ALL & !kind);
        for set in &union.numbers {
            result = self.intersect(&result, &Union { numbers: set.complement(), ..others(kind::NUMBER) })?;
        }
        for shape in &union.strings {
            result = self.intersect(&result, &Union { strings: break_string(shape), ..others(kind::STRING) })?;
        }
        for shape in &union.arrays {
            self.charge(shape.groups.iter().map(|group| group.prefix.len().saturating_pow(2) / 16).sum())?;
            result = self.intersect(&result, &Union { arrays: self.break_array(shape), ..others(kind::ARRAY) })?;
        }
        for shape in &union.objects {
            self.charge(shape.weight() + shape.groups.iter().map(|group| 16 * group.properties.len()).sum::<usize>())?;
            let objects = self.break_object(shape);
            result = self.intersect(&result, &Union { objects, ..others(kind::OBJECT) })?;
        }
        Ok(result)
    }

    fn break_array(&self, shape: &ArrayShape<'a>) -> Vec<ArrayShape<'a>> {
        let any = ArrayShape::default;
        let containing = |contains| ArrayShape { contains: vec![contains], ..any() };
        let mut ways: Vec<_> = shape.length.complement().map(|length| ArrayShape { length, ..any() }).collect();
        for group in &shape.groups {
            for (index, term) in group.prefix.iter().enumerate().filter(|(_, term)| **term != Term::ANY) {
                let prefix = self.arena.alloc_slice_fill_copy(index + 1, Term::ANY);
                prefix[index] = term.negate();
                let groups = vec![ItemGroup { prefix, rest: None, evaluates: false }];
                ways.push(ArrayShape { groups, length: Counts::at_least(index as u32 + 1), ..any() });
            }
            if let Some(rest) = group.rest.filter(|&rest| rest != Term::ANY) {
                let from = group.prefix.len() as u32;
                ways.push(containing(Contains {
                    from,
                    term: rest.negate(),
                    counts: Counts::at_least(1),
                    evaluates: false,
                }));
            }
        }
        for &contains in &shape.contains {
            ways.extend(
                contains
                    .counts
                    .complement()
                    .map(|counts| containing(Contains { counts, evaluates: false, ..contains })),
            );
        }
        ways.extend(shape.unique.map(|unique| ArrayShape {
            unique: Some(!unique),
            length: Counts::at_least(2),
            ..any()
        }));
        ways
    }

    fn break_object(&mut self, shape: &ObjectShape<'a>) -> Vec<ObjectShape<'a>> {
        let any = ObjectShape::default;
        let witnessed = |name, tests, value| ObjectShape { witnesses: vec![Witness { name, tests, value }], ..any() };
        let mut ways = Vec::new();
        let required = self.formulas.has_all(shape.required.iter().map(|&(name, _)| name));
        let presence = self.formulas.choose(required, shape.presence, Formula::FALSE);
        if presence != Formula::TRUE {
            ways.push(ObjectShape { presence: self.formulas.not(presence), ..any() });
        }
        ways.extend(shape.size.complement().map(|size| ObjectShape { size, ..any() }));
        for group in &shape.groups {
            if let Some(additional) = group.additional.filter(|&additional| additional != Term::ANY) {
                let declared = StringShape::of_literals(group.properties.iter().map(|&(name, _)| name).collect());
                let languages = group.patterns.iter().map(|&(pattern, _)| Language::Pattern(pattern));
                let languages =
                    languages.chain(declared.literals.filter(|names| !names.is_empty()).map(Language::Literals));
                let tests = languages.map(|language| Test::new(language, true)).collect();
                ways.push(witnessed(Term::ANY, tests, additional.negate()));
            }
            for &(name, term) in group.properties.iter().filter(|(_, term)| *term != Term::ANY) {
                ways.push(self.member_shape(name, term.negate()));
            }
            for &(pattern, term) in group.patterns.iter().filter(|(_, term)| *term != Term::ANY) {
                ways.push(witnessed(Term::ANY, vec![Test::new(Language::Pattern(pattern), false)], term.negate()));
            }
        }
        ways.extend(shape.names.iter().map(|names| witnessed(names.negate(), Vec::new(), Term::ANY)));
        ways
    }

    /// The objects that have a member `name` with a value in `value`, without declaring it.
    pub fn member_shape(&self, name: &'a str, value: Term) -> ObjectShape<'a> {
        let group = MemberGroup { properties: self.arena.alloc([(name, value)]), ..MemberGroup::default() };
        ObjectShape { groups: vec![group], required: vec![(name, Need::Foreign)], ..ObjectShape::default() }
    }
}

fn break_string<'a>(shape: &StringShape<'a>) -> Vec<StringShape<'a>> {
    let lengths = shape.length.complement().map(|length| StringShape { length, ..StringShape::default() });
    let literals = shape.literals.iter().map(|literals| Test::new(Language::Literals(literals.clone()), true));
    let tests = shape.tests.iter().map(|test| Test::new(test.language.clone(), !test.negated));
    lengths.chain(literals.chain(tests).map(StringShape::of_test)).collect()
}
