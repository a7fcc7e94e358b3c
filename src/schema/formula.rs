//! Conditions on which keys an object has, as reduced ordered decision diagrams.
//!
//! Twenty `anyOf`s of `required` are one formula of forty nodes, where a union of shapes would have a million members.

use foldhash::HashMap;

/// A condition on the presence of keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula(u32);

impl Formula {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
}

impl Default for Formula {
    fn default() -> Self {
        Self::TRUE
    }
}

/// A test of one key. Keys are numbered as they are first used, which keeps related keys together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Decision {
    pub key: u32,
    pub absent: Formula,
    pub present: Formula,
}

/// Past this many operations, results are wrong and [`Formulas::is_exhausted`] says so.
const MAX_OPERATIONS: usize = 1 << 20;

#[derive(Default)]
pub struct Formulas<'a> {
    keys: Vec<&'a str>,
    key_numbers: HashMap<&'a str, u32>,
    decisions: Vec<Decision>,
    by_decision: HashMap<Decision, Formula>,
    choices: HashMap<[Formula; 3], Formula>,
}

impl<'a> Formulas<'a> {
    pub fn is_exhausted(&self) -> bool {
        self.choices.len() >= MAX_OPERATIONS
    }

    pub fn key_name(&self, key: u32) -> &'a str {
        self.keys[key as usize]
    }

    /// The first test of `formula`, unless it is a constant.
    pub fn decision(&self, formula: Formula) -> Option<Decision> {
        formula.0.checked_sub(2).map(|index| self.decisions[index as usize])
    }

    pub fn has(&mut self, name: &'a str) -> Formula {
        let key = *self.key_numbers.entry(name).or_insert_with(|| {
            self.keys.push(name);
            self.keys.len() as u32 - 1
        });
        self.decide(Decision { key, absent: Formula::FALSE, present: Formula::TRUE })
    }

    pub fn has_all(&mut self, names: impl IntoIterator<Item = &'a str>) -> Formula {
        names.into_iter().fold(Formula::TRUE, |all, name| {
            let has = self.has(name);
            self.and(all, has)
        })
    }

    pub fn and(&mut self, a: Formula, b: Formula) -> Formula {
        self.choose(a, b, Formula::FALSE)
    }

    pub fn or(&mut self, a: Formula, b: Formula) -> Formula {
        self.choose(a, Formula::TRUE, b)
    }

    pub fn not(&mut self, a: Formula) -> Formula {
        self.choose(a, Formula::FALSE, Formula::TRUE)
    }

    /// `then` where `condition` holds, and `otherwise` elsewhere.
    pub fn choose(&mut self, condition: Formula, then: Formula, otherwise: Formula) -> Formula {
        if condition == Formula::TRUE || then == otherwise {
            return then;
        }
        if condition == Formula::FALSE {
            return otherwise;
        }
        if (then, otherwise) == (Formula::TRUE, Formula::FALSE) || self.is_exhausted() {
            return condition;
        }
        let operands = [condition, then, otherwise];
        if let Some(&known) = self.choices.get(&operands) {
            return known;
        }
        // The newest key is tested first, so adding one key to a long formula takes one step.
        let key = operands.iter().filter_map(|&operand| self.decision(operand)).map(|top| top.key).max().unwrap_or(0);
        let [absent, present] = [false, true].map(|is_present| {
            let [condition, then, otherwise] = operands.map(|operand| match self.decision(operand) {
                Some(top) if top.key == key && is_present => top.present,
                Some(top) if top.key == key => top.absent,
                _ => operand,
            });
            super::with_stack(|| self.choose(condition, then, otherwise))
        });
        let result = self.decide(Decision { key, absent, present });
        self.choices.insert(operands, result);
        result
    }

    fn decide(&mut self, decision: Decision) -> Formula {
        if decision.absent == decision.present {
            return decision.absent;
        }
        *self.by_decision.entry(decision).or_insert_with(|| {
            self.decisions.push(decision);
            Formula(self.decisions.len() as u32 + 1)
        })
    }

    /// The parts of `formula` that are not constants, each after the parts that it uses.
    pub fn parts(&self, formula: Formula) -> Vec<(Formula, Decision)> {
        let mut found = HashMap::default();
        let mut pending = vec![formula];
        while let Some(part) = pending.pop() {
            if let Some(decision) = self.decision(part)
                && found.insert(part, decision).is_none()
            {
                pending.extend([decision.absent, decision.present]);
            }
        }
        let mut parts: Vec<_> = found.into_iter().collect();
        parts.sort_unstable_by_key(|&(part, _)| part);
        parts
    }
}
