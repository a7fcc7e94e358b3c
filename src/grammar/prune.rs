//! Removes every rule that no value can finish, so that matching never meets a dead end.

use super::lower::Lowering;
use super::variety::Survey;
use super::{Cost, Costs, Node, NodeId, ObjectRule, Program, Rule, Tariff, WORDS, bits};
use crate::error::ErrorKind;
use crate::report::NoteKind;
use crate::schema::{Result, Stop};
use crate::string::{Decoder, Position, StringRule};

/// Prices text by its bytes in printable ASCII.
pub(super) struct Bytes;

impl Tariff for Bytes {
    fn raw(&self, text: &str) -> Cost {
        Cost(text.len() as u32)
    }

    fn content(&self, text: &str) -> Cost {
        Cost(text.chars().map(|c| Decoder::default().bytes_to_finish(c)).sum())
    }

    fn rest_of_string(&self, rule: &StringRule, _: Position, _: Decoder) -> Cost {
        Cost(rule.witness_length())
    }
}

/// Prices all text alike, which is enough to tell what is possible.
struct Flat;

impl Tariff for Flat {
    fn raw(&self, _: &str) -> Cost {
        Cost::ONE
    }

    fn content(&self, _: &str) -> Cost {
        Cost::ZERO
    }

    fn rest_of_string(&self, _: &StringRule, _: Position, _: Decoder) -> Cost {
        Cost::ZERO
    }
}

impl Lowering<'_> {
    pub fn prune(&mut self) -> Result<()> {
        let edges = || self.program.arrays.iter().flat_map(|rule| &rule.states).flat_map(|state| &state.edges);
        let has_reserves = edges().any(|edge| edge.needs_values > 0);
        let size = self.program.nodes.len()
            + edges().count()
            + self.program.objects.iter().map(ObjectRule::pricing_steps).sum::<usize>();
        let mut costs = Costs::of_scalars(&self.program, if has_reserves { &Bytes } else { &Flat });
        // The token budget's costs may take as many passes as could have been made here.
        self.program.most_passes = self.reader.limits.work / size.div_ceil(2);
        loop {
            self.reader.charge(size.div_ceil(2))?;
            if !(costs.improve(&self.program)
                || has_reserves && self.find_reserves(&costs)?
                || self.strict && self.reopen(&mut costs))
            {
                break;
            }
        }
        if has_reserves {
            self.report_missing_reserves(&costs);
        }
        if !costs.nodes[self.program.root as usize].is_possible() {
            return Err(self.explain_emptiness(&costs));
        }
        self.program.keep_possible(costs);
        Ok(())
    }

    /// Gives a reserve to each edge whose items turn out to have enough values. Returns whether any did.
    fn find_reserves(&mut self, costs: &Costs) -> Result<bool> {
        let mut survey = Survey { program: &self.program, costs, steps: 0, max_steps: self.reader.limits.work };
        let mut found = Vec::new();
        for (array, rule) in self.program.arrays.iter().enumerate() {
            for (state, edges) in rule.states.iter().map(|state| &state.edges).enumerate() {
                for (index, edge) in edges.iter().enumerate().filter(|(_, edge)| !edge.reserve.is_possible()) {
                    found.push((array, state, index, survey.reserve(edge.item, edge.needs_values)));
                }
            }
        }
        self.reader.charge(survey.steps)?;
        found.retain(|(.., reserve)| reserve.is_possible());
        for &(array, state, index, reserve) in &found {
            self.program.arrays[array].states[state].edges[index].reserve = reserve;
        }
        Ok(!found.is_empty())
    }

    fn report_missing_reserves(&mut self, costs: &Costs) {
        for (node, &place) in self.program.nodes.iter().zip(&self.places) {
            let arrays = node.rules.iter().filter_map(|rule| match *rule {
                Rule::Array(index) => Some(&self.program.arrays[index as usize]),
                _ => None,
            });
            let mut edges = arrays.flat_map(|rule| &rule.states).flat_map(|state| &state.edges);
            if edges.any(|edge| !edge.reserve.is_possible() && costs.nodes[edge.item as usize].is_possible()) {
                self.reader.current = place;
                self.reader.narrow(
                    "`uniqueItems` may need more different values than are known to exist, \
                     and such arrays are left out",
                );
            }
        }
    }

    /// Opens the objects that `strict` closed but that need undeclared keys. Returns whether there were any.
    fn reopen(&mut self, costs: &mut Costs) -> bool {
        let mut scratch = Vec::new();
        let mut reopened = false;
        for node in 0..self.program.nodes.len() {
            for rule in self.program.nodes[node].rules.clone() {
                let Rule::Object(index) = rule else { continue };
                let object = &self.program.objects[index as usize];
                // A case that exists only to break another schema is a last resort.
                let is_foreign =
                    bits::common(&object.required, &object.foreign).next().is_some() || !object.witnesses.is_empty();
                let is_wanted = !costs.nodes[node].is_possible() || object.size.min > 0 && !is_foreign;
                if object.closed && is_wanted && !costs.reprice(&self.program, rule, &mut scratch).is_possible() {
                    self.program.objects[index as usize].closed = false;
                    let helps = costs.reprice(&self.program, rule, &mut scratch).is_possible();
                    self.program.objects[index as usize].closed = !helps;
                    costs.reprice(&self.program, rule, &mut scratch);
                    reopened |= helps;
                }
            }
        }
        reopened
    }

    /// Follows required members down to the innermost place that has no value.
    fn explain_emptiness(&mut self, costs: &Costs) -> Stop {
        let mut visited = foldhash::HashSet::default();
        let mut node = self.program.root;
        let mut message = "no value satisfies this schema".to_owned();
        loop {
            visited.insert(node);
            self.reader.current = self.places[node as usize];
            let [Rule::Object(index)] = self.program.nodes[node as usize].rules[..] else { break };
            let rule = &self.program.objects[index as usize];
            let is_empty = |&key: &u32| !costs.nodes[rule.values[key as usize] as usize].is_possible();
            let Some(key) = bits::members(rule.required.iter().copied()).find(is_empty) else { break };
            node = rule.values[key as usize];
            // A forbidden key has no schema of its own to point at, and an endless one points back.
            if visited.contains(&node)
                || self.places[node as usize] <= self.reader.current
                    && self.program.nodes[node as usize].rules.is_empty()
            {
                message +=
                    &format!(": the required key {:?} is forbidden, or needs itself without end", rule.keys.get(key));
                break;
            }
        }
        match self
            .reader
            .report()
            .notes
            .into_iter()
            .find(|note| note.kind == NoteKind::Narrowed && !note.message.starts_with("format"))
        {
            Some(note) => self.reader.refuse(ErrorKind::Unsupported, format!("no value is left to write; {note}")),
            None => self.reader.refuse(ErrorKind::Unsatisfiable, message),
        }
    }
}

impl Program {
    fn keep_possible(&mut self, mut costs: Costs) {
        let mut scratch = Vec::new();
        for index in 0..self.nodes.len() {
            let mut rules = std::mem::take(&mut self.nodes[index].rules);
            let is_container = |rule: &Rule| matches!(rule, Rule::Array(_) | Rule::Object(_));
            rules.retain(|rule| !is_container(rule) || costs.reprice(self, *rule, &mut scratch).is_possible());
            self.nodes[index].rules = rules;
            self.nodes[index].first_bytes = first_bytes(&self.nodes[index]);
        }
        let is_possible = |node: NodeId| costs.nodes[node as usize].is_possible();
        for state in self.arrays.iter_mut().flat_map(|rule| &mut rule.states) {
            state.edges.retain(|edge| is_possible(edge.item));
        }
        for (rule, prices) in self.objects.iter_mut().zip(&costs.objects) {
            for regions in rule.witnesses.iter_mut().chain([&mut rule.others]) {
                regions.retain(|region| is_possible(region.value));
                self.has_finite_keys |= regions.iter().any(|region| !self.strings[region.key as usize].is_endless());
            }
            rule.usable = vec![0; rule.required.len()];
            (0..).zip(&prices.members).for_each(|(key, price)| bits::set(&mut rule.usable, key, price.is_possible()));
            let mut start = Vec::new();
            let progress = rule.blank_progress(&mut start);
            rule.find_what_may_follow(progress, prices, &mut start);
            rule.start = start;
        }
        self.reach = costs;
    }
}

fn first_bytes(node: &Node) -> u128 {
    let words = WORDS.iter().filter(|(_, bit)| node.words & bit != 0).map(|(word, _)| &word[..1]);
    let rules = node.rules.iter().map(|rule| match rule {
        Rule::Number(_) => "-0123456789",
        Rule::String(_) | Rule::Literals(_) => "\"",
        Rule::Array(_) => "[",
        Rule::Object(_) => "{",
    });
    words.chain(rules).flat_map(str::bytes).fold(0, |bytes, byte| bytes | 1 << byte)
}
