//! Copies a condition on which keys are present into its object's rule.

use foldhash::HashMap;

use super::lower::Lowering;
use super::object::Presence;
use super::{Literals, bits};
use crate::schema::shape::{Counts, ObjectShape};
use crate::schema::{Formula, Result, with_stack};

impl<'a> Lowering<'a> {
    pub fn presence(&mut self, shape: &ObjectShape<'a>, keys: &Literals) -> Result<Option<Presence>> {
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
