//! Lowers an object's shape to rules.

use super::lower::Lowering;
use super::lower_regions::has_only_named_keys;
use super::object::ObjectRule;
use super::{Literals, Rule, bits};
use crate::options::KeyOrder;
use crate::schema::shape::*;
use crate::schema::{Formula, Result, TOO_MANY_CASES};

/// How many cases are kept of which members break another schema.
const MAX_WITNESS_CASES: usize = 8;

/// A key that a shape names.
struct Key<'a> {
    name: &'a str,
    /// Its place in the schema's text.
    rank: usize,
    declared: bool,
    need: Option<Need>,
    terms: Terms,
}

impl<'a> Lowering<'a> {
    pub fn objects(&mut self, shape: &ObjectShape<'a>, rules: &mut Vec<Rule>) -> Result<()> {
        if shape.witnesses.is_empty() {
            return self.object(shape, rules);
        }
        // A witness is one of the named keys, or else an undeclared one.
        let keys = self.keys(shape)?;
        let mut cases = vec![ObjectShape { witnesses: Vec::new(), ..shape.clone() }];
        for witness in &shape.witnesses {
            let ways = self.ways_to_witness(shape, &keys, witness)?;
            let mut combined = Vec::new();
            for (case, way) in cases.iter().flat_map(|case| ways.iter().map(move |way| (case, way))) {
                combined.extend(self.reader.intersect_objects(case, way)?);
            }
            let most = self.reader.afford(MAX_WITNESS_CASES.max(ways.len()));
            if combined.len() > most {
                combined.truncate(most);
                self.reader.narrow(TOO_MANY_CASES);
            }
            cases = combined;
        }
        if cases.iter().any(|case| case.witnesses.len() > 1) {
            self.reader
                .narrow("where undeclared members must break several schemas, each breaks one, in the schemas' order");
        }
        cases.iter().try_for_each(|case| self.object(case, rules))
    }

    fn ways_to_witness(
        &mut self,
        shape: &ObjectShape<'a>,
        keys: &[Key<'a>],
        witness: &Witness<'a>,
    ) -> Result<Vec<ObjectShape<'a>>> {
        let mut ways = Vec::new();
        let mut any_key = Formula::FALSE;
        self.reader.charge(8 * keys.len())?;
        for key in keys.iter().filter(|key| !key.terms.contains(&Term::NEVER)) {
            let mut fits = self.is_named(&[witness.name], key.name)?;
            for test in &witness.tests {
                fits = fits && self.reader.passes(test, key.name)?;
            }
            if fits && witness.value == Term::ANY {
                let has_key = self.reader.formulas.has(key.name);
                any_key = self.reader.formulas.or(any_key, has_key);
            } else if fits && !self.reader.no_value_fits(&[key.terms.as_slice(), &[witness.value]].concat(), 2)? {
                ways.push(self.reader.member_shape(key.name, witness.value));
            }
        }
        if any_key != Formula::FALSE {
            ways.push(ObjectShape { presence: any_key, ..ObjectShape::default() });
        }
        if !has_only_named_keys(shape) {
            ways.push(ObjectShape { witnesses: vec![witness.clone()], ..ObjectShape::default() });
        }
        Ok(ways)
    }

    fn object(&mut self, shape: &ObjectShape<'a>, rules: &mut Vec<Rule>) -> Result<()> {
        if shape.presence == Formula::FALSE {
            return Ok(());
        }
        let keys = self.keys(shape)?;
        let none = vec![0; keys.len().div_ceil(64)];
        let mut rule = ObjectRule {
            keys: Literals::new(keys.iter().map(|key| key.name)),
            values: keys.iter().map(|key| self.node(key.terms.clone())).collect::<Result<_>>()?,
            required: none.clone(),
            ordered: none.clone(),
            foreign: none,
            size: shape.size,
            key_order: self.options.key_order,
            ..ObjectRule::default()
        };
        rule.presence = self.presence(shape, &rule.keys)?;
        for (index, key) in (0..).zip(&keys) {
            let is_ordered = match rule.key_order {
                KeyOrder::Any => false,
                _ if key.need.is_some() => key.need == Some(Need::Unconditional),
                KeyOrder::Declared => key.declared && !rule.is_conditional(index),
                KeyOrder::Required => false,
            };
            bits::set(&mut rule.required, index, key.need.is_some());
            bits::set(&mut rule.foreign, index, !key.declared);
            bits::set(&mut rule.ordered, index, is_ordered);
            rule.order.extend(is_ordered.then_some(index));
        }
        rule.order.sort_unstable_by_key(|&index| keys[index as usize].rank);
        let mut own = shape.groups.iter().filter(|group| group.evaluates);
        rule.closed = self.strict
            && shape.names.is_empty()
            && own.clone().any(|group| !group.properties.is_empty())
            && own.all(|group| group.additional.is_none() && group.patterns.is_empty());
        rule.others = self.regions(shape, None, &rule.keys)?;
        for witness in &shape.witnesses {
            rule.witnesses.push(self.regions(shape, Some(witness), &rule.keys)?);
        }
        self.program.objects.push(rule);
        rules.push(Rule::Object(self.program.objects.len() as u32 - 1));
        Ok(())
    }

    /// Every key that `shape` names, sorted.
    fn keys(&mut self, shape: &ObjectShape<'a>) -> Result<Vec<Key<'a>>> {
        let mut listed = Vec::new();
        if !shape.names.is_empty() {
            for names in &self.reader.expand_all(&shape.names)?.strings {
                listed.extend(names.literals.iter().flat_map(|literals| literals.iter().copied()));
            }
        }
        let formulas = &self.reader.formulas;
        let tested = formulas.parts(shape.presence).into_iter().map(|(_, decision)| formulas.key_name(decision.key));
        let properties = |own: bool| {
            let groups = shape.groups.iter().filter(move |group| group.evaluates == own);
            groups.flat_map(|group| group.properties).map(move |&(name, _)| (name, own, None))
        };
        let mentions = properties(true)
            .chain(shape.required.iter().map(|&(name, need)| (name, need != Need::Foreign, Some(need))))
            .chain(shape.mentioned.iter().map(|&name| (name, true, None)))
            .chain(properties(false))
            .chain(listed.into_iter().chain(tested).map(|name| (name, false, None)));
        let mut keys: Vec<_> = mentions
            .enumerate()
            .map(|(rank, (name, declared, need))| Key { name, rank, declared, need, terms: Terms::new() })
            .collect();
        let (names, groups) = (text_steps(keys.iter().map(|key| key.name)), shape.groups.len());
        self.reader.charge(16 + 4 * names + keys.len() * groups * (1 + groups / 64) / 2)?;
        keys.sort_unstable_by_key(|key| (key.name, key.rank));
        keys.dedup_by(|later, first| {
            if later.name == first.name {
                first.declared |= later.declared;
                first.need = first.need.max(later.need);
            }
            later.name == first.name
        });
        let mut declared = Vec::new();
        for group in &shape.groups {
            declared.clear();
            declared.resize(keys.len(), None);
            for &(name, term) in group.properties {
                if let Ok(index) = keys.binary_search_by_key(&name, |key| key.name) {
                    declared[index] = Some(term);
                }
            }
            for (key, &term) in keys.iter_mut().zip(&declared) {
                self.reader.add_member_terms(group, key.name, term, &mut key.terms)?;
            }
        }
        for key in &mut keys {
            if !self.is_named(&shape.names, key.name)? {
                key.terms.push(Term::NEVER);
            }
        }
        Ok(keys)
    }

    /// Whether the string `key` satisfies `names`.
    fn is_named(&mut self, names: &[Term], key: &'a str) -> Result<bool> {
        if names.is_empty() {
            return Ok(true);
        }
        let values = self.reader.expand_all(names)?;
        self.reader.charge(2 * values.strings.len())?;
        for shape in &values.strings {
            if let Some(both) = self.reader.intersect_strings(shape, &StringShape::of_literals(vec![key]))?
                && !self.reader.literals(&both)?.is_empty()
            {
                return Ok(true);
            }
        }
        Ok(values.whole & kind::STRING != 0)
    }
}
