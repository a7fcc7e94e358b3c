//! Sorts an object's undeclared keys into regions, by the patterns that they match.

use super::lower::{Lowering, whole_or};
use super::object::Region;
use super::{Literals, Rule};
use crate::error::ErrorKind;
use crate::schema::Result;
use crate::schema::shape::*;

/// How many undeclared keys may come before one that must be there to break another schema.
const KEYS_BEFORE_A_WITNESS: usize = 32;

/// How many sets of undeclared keys the patterns of one object may make.
const MAX_REGIONS: usize = 256;

/// Undeclared keys and their value, before lowering.
#[derive(Clone)]
struct Area<'a> {
    names: StringShape<'a>,
    value: Terms,
    /// Whether a pattern of the group in hand matches these keys.
    matched: bool,
}

pub fn has_only_named_keys(shape: &ObjectShape<'_>) -> bool {
    shape.groups.iter().any(|group| group.patterns.is_empty() && group.additional == Some(Term::NEVER))
}

impl<'a> Lowering<'a> {
    /// The undeclared keys of `shape`, or those of them that can be `witness`.
    pub fn regions(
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
            let is_implied = |test: &&Test| match &test.language {
                Language::Literals(list) => list.iter().all(|name| keys.find(name.as_bytes()).is_some()),
                _ => false,
            };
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
}
