//! Lowers an object's shape to rules.

use foldhash::HashMap;

use super::lower::{Lowering, whole_or};
use super::object::{ObjectRule, Presence, Region};
use super::{Literals, Rule, bits};
use crate::error::ErrorKind;
use crate::options::KeyOrder;
use crate::schema::shape::*;
use crate::schema::{Formula, Result, TOO_MANY_CASES, with_stack};

/// How many cases are kept of which members break another schema.
const MAX_WITNESS_CASES: usize = 8;

/// How many undeclared keys may come before one that must be there to break another schema.
const KEYS_BEFORE_A_WITNESS: usize = 32;

/// How many sets of undeclared keys the patterns of one object may make.
const MAX_REGIONS: usize = 256;

/// A key that a shape names.
struct Key<'a> {
    name: &'a str,
    /// Its place in the schema's text.
    rank: usize,
    declared: bool,
    need: Option<Need>,
    terms: Terms,
}

/// Undeclared keys and their value, before lowering.
#[derive(Clone)]
struct Area<'a> {
    names: StringShape<'a>,
    value: Terms,
    /// Whether a pattern of the group in hand matches these keys.
    matched: bool,
}

fn has_only_named_keys(shape: &ObjectShape<'_>) -> bool {
    shape.groups.iter().any(|group| group.patterns.is_empty() && group.additional == Some(Term::NEVER))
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

    /// The undeclared keys of `shape`, or those of them that can be `witness`.
    fn regions(
        &mut self,
        shape: &ObjectShape<'a>,
        witness: Option<&Witness<'a>>,
        keys: &Literals,
    ) -> Result<Vec<Region>> {
        let mut regions = Vec::new();
        if has_only_named_keys(shape) {
            return Ok(regions);
        }
        let mut names = shape.names.clone();
        let mut first = Area { names: StringShape::default(), value: Terms::new(), matched: false };
        if let Some(witness) = witness {
            conjoin(&mut names, witness.name);
            conjoin(&mut first.value, witness.value);
            // Declared keys are left out of every region anyway.
            let is_implied = |test: &&Test| matches!(&test.language, Language::Literals(list) if list.iter().all(|name| keys.find(name.as_bytes()).is_some()));
            first.names.tests.extend(witness.tests.iter().filter(|test| !is_implied(test)).cloned());
        }
        let wanted =
            if witness.is_some() { shape.witnesses.len() + KEYS_BEFORE_A_WITNESS } else { shape.size.min as usize };
        let names = self.reader.expand_all(&names)?;
        let mut is_counted = true;
        for allowed in whole_or(&names, kind::STRING, &StringShape::default(), &names.strings) {
            let allowed = match &allowed.literals {
                None => allowed.clone(),
                Some(_) if witness.is_none() => continue,
                Some(list) => {
                    let tests =
                        allowed.tests.iter().cloned().chain([Test::new(Language::Literals(list.clone()), false)]);
                    StringShape { tests: tests.collect(), ..StringShape::default() }
                }
            };
            let Some(names) = self.reader.intersect_strings(&allowed, &first.names)? else { continue };
            for area in self.split_by_patterns(shape, Area { names, ..first.clone() })? {
                let Some(Rule::String(key)) = self.string(&area.names)? else { continue };
                let rule = &self.program.strings[key as usize];
                let mut key_lengths = Vec::new();
                if wanted > 0 && is_counted {
                    self.reader.charge(
                        keys.iter().map(|name| rule.steps_to_match(name)).sum::<usize>()
                            + keys.all().len() as usize / 8,
                    )?;
                    let taken = keys.iter().filter(|name| rule.matches(name)).count();
                    self.reader.charge(16 * (taken + wanted))?;
                    let lengths = self.reader.counted(|work| rule.sample_lengths(taken + wanted, work))?;
                    key_lengths.extend(lengths.into_iter().skip(taken));
                }
                if witness.is_some() && key_lengths.len() < wanted {
                    self.reader.narrow(
                        "an undeclared key that must be there to break another schema has to come before most others",
                    );
                }
                regions.push(Region { key, value: self.node(area.value)?, key_lengths });
            }
            // The shapes of the names may overlap, so only one of them counts towards the least size.
            is_counted &= witness.is_some() || regions.is_empty();
        }
        Ok(regions)
    }

    /// Splits keys by which patterns they match, and gives each set its value.
    fn split_by_patterns(&mut self, shape: &ObjectShape<'a>, all: Area<'a>) -> Result<Vec<Area<'a>>> {
        let mut areas = vec![all];
        for group in &shape.groups {
            for &(pattern, term) in group.patterns {
                self.reader.require_automaton(pattern)?;
                for area in std::mem::take(&mut areas) {
                    let side = |negated| StringShape::of_test(Test::new(Language::Pattern(pattern), negated));
                    match self.reader.intersect_strings(&area.names, &side(false))? {
                        Some(names) if self.reader.has_strings(&names)? => {
                            let mut value = area.value.clone();
                            conjoin(&mut value, term);
                            areas.extend((term != Term::NEVER).then_some(Area { names, value, matched: true }));
                            areas.extend(
                                self.reader
                                    .intersect_strings(&area.names, &side(true))?
                                    .map(|names| Area { names, ..area }),
                            );
                        }
                        // The pattern matches none of these keys, so their automaton can do without it.
                        _ => areas.push(area),
                    }
                }
                if areas.len() > MAX_REGIONS {
                    let message =
                        format!("`patternProperties` overlap in more than {MAX_REGIONS} ways; anchor the patterns");
                    return Err(self.reader.refuse(ErrorKind::Limit, message));
                }
            }
            for area in &mut areas {
                if !std::mem::take(&mut area.matched) {
                    conjoin(&mut area.value, group.additional.unwrap_or(Term::ANY));
                }
            }
            areas.retain(|area| !area.value.contains(&Term::NEVER));
        }
        Ok(areas)
    }

    fn presence(&mut self, shape: &ObjectShape<'a>, keys: &Literals) -> Result<Option<Presence>> {
        if shape.presence == Formula::TRUE {
            return Ok(None);
        }
        let mut tested: Vec<u32> =
            self.reader.formulas.parts(shape.presence).iter().map(|(_, decision)| decision.key).collect();
        tested.sort_unstable();
        tested.dedup();
        let index_of = |&key: &u32| keys.find(self.reader.formulas.key_name(key).as_bytes()).unwrap_or_default();
        let mut diagram = Diagram {
            levels: tested.iter().map(|key| (*key, index_of(key))).collect(),
            tests_every_key: shape.size != Counts::default(),
            presence: Presence { decisions: vec![[0; 3]; 2], keys: vec![0; (keys.all().end as usize).div_ceil(64)] },
            entries: HashMap::default(),
        };
        diagram.levels.iter().for_each(|&(_, index)| bits::set(&mut diagram.presence.keys, index, true));
        diagram.add(self, shape.presence, tested.len())?;
        // Each member looks at the whole diagram for each of its keys, so its size is what a step costs.
        let width = if diagram.tests_every_key { tested.len() } else { 1 };
        self.reader.charge(diagram.presence.decisions.len().saturating_mul(tested.len()).saturating_mul(width) / 8)?;
        Ok(Some(diagram.presence))
    }
}

/// A formula on its way to a rule's own diagram.
struct Diagram {
    /// Each tested key's number in the formula and in the rule. The last is tested first.
    levels: Vec<(u32, u32)>,
    tests_every_key: bool,
    presence: Presence,
    entries: HashMap<(Formula, usize), u32>,
}

impl Diagram {
    /// The entry for `formula` over the first `levels` keys.
    fn add(&mut self, lowering: &mut Lowering<'_>, formula: Formula, mut levels: usize) -> Result<u32> {
        let top = lowering.reader.formulas.decision(formula);
        if !self.tests_every_key {
            levels = self.levels.partition_point(|&(key, _)| top.is_some_and(|top| key <= top.key));
        }
        if levels == 0 || formula == Formula::FALSE {
            return Ok(u32::from(formula == Formula::TRUE));
        }
        if let Some(&entry) = self.entries.get(&(formula, levels)) {
            return Ok(entry);
        }
        lowering.reader.charge(4)?;
        let (key, index) = self.levels[levels - 1];
        let (absent, present) =
            top.filter(|top| top.key == key).map_or((formula, formula), |top| (top.absent, top.present));
        let absent = with_stack(|| self.add(lowering, absent, levels - 1))?;
        let present = with_stack(|| self.add(lowering, present, levels - 1))?;
        let entry = self.presence.decisions.len() as u32;
        self.presence.decisions.push([index, absent, present]);
        self.entries.insert((formula, levels), entry);
        Ok(entry)
    }
}
