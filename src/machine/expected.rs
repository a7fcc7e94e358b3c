//! Says in words what may come next.

use super::gap::Gap;
use super::{Machine, Phase, Role, State};
use crate::grammar::{Span, WORDS};

/// How many literals or keys are named before the rest are only hinted at.
const MAX_NAMED: usize = 8;

impl Machine<'_> {
    pub fn expected(&mut self, state: State) -> String {
        let mut ways = Vec::new();
        self.describe(state, &mut ways);
        let mut known = foldhash::HashSet::default();
        ways.retain(|way| known.insert(way.clone()));
        match ways.split_last() {
            Some((last, [])) => last.clone(),
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
            None => "a value that differs from the earlier ones".to_owned(),
        }
    }

    fn describe(&mut self, state: State, ways: &mut Vec<String>) {
        match state.phase {
            _ if state.gap == Gap::OWED => ways.push("one space".to_owned()),
            Phase::Done => ways.push("the end of the text".to_owned()),
            Phase::Word(word) => ways.push(format!("the rest of `{}`", WORDS[usize::from(word)].0)),
            Phase::String | Phase::Key => self.describe_string(state, ways),
            Phase::Number => {
                let next = self.bytes_taken(state, b"0123456789.e+-");
                ways.extend((!next.is_empty()).then(|| format!("more of a number in range (one of `{next}`)")));
                if let Some(ended) = self.end_number(state) {
                    self.describe(ended, ways);
                }
            }
            _ => {
                let is_before_key = matches!(state.phase, Phase::ObjectStart | Phase::BeforeKey);
                for byte in self.bytes_taken(state, b"\"0123456789-tfn{[:,}]").bytes() {
                    match byte {
                        b'"' if is_before_key => {
                            self.step(state, byte).into_iter().for_each(|key| self.describe_string(key, ways))
                        }
                        b'"' => ways.push("a string".to_owned()),
                        b'0'..=b'9' | b'-' => ways.push("a number in range".to_owned()),
                        b'{' => ways.push("an object".to_owned()),
                        b'[' => ways.push("an array".to_owned()),
                        b't' | b'f' | b'n' => ways.extend(
                            WORDS
                                .iter()
                                .filter(|word| word.0.as_bytes()[0] == byte)
                                .map(|word| format!("`{}`", word.0)),
                        ),
                        _ => ways.push(format!("`{}`", char::from(byte))),
                    }
                }
            }
        }
    }

    fn describe_string(&mut self, state: State, ways: &mut Vec<String>) {
        let noun = if state.phase == Phase::Key { "the key " } else { "" };
        for thread in self.threads(&state) {
            if let Some(choices) = self.choices(thread) {
                let indices = std::iter::successors(choices.first(choices.span), |&index| {
                    choices.first(Span { start: index + 1, ..choices.span })
                });
                ways.extend(indices.take(MAX_NAMED + 1).enumerate().map(|(count, index)| match count {
                    MAX_NAMED => "another listed one".to_owned(),
                    _ => format!("{noun}{}", serde_json::Value::from(choices.literals.get(index))),
                }));
            }
            if let Role::String { rule, at } = thread.role {
                let rule = &self.program.strings[rule as usize];
                let way = match rule.automaton() {
                    _ if !state.decoder.is_clean() => "the rest of an allowed character, as UTF-8 or an escape",
                    _ if state.phase == Phase::Key && rule.automaton().is_none() => "a new undeclared key",
                    _ if rule.room(at) == 0 => "the closing quote, as the string is at its greatest length",
                    Some(_) if rule.accepts(at) => {
                        "the closing quote, or text that fits the pattern or format and is no repeat"
                    }
                    Some(_) => "text that fits the pattern or format",
                    None if rule.accepts(at) => "text with its control characters escaped, that is no repeat",
                    None => "more text, as the string is below its least length",
                };
                ways.push(way.to_owned());
            }
        }
    }

    fn bytes_taken(&mut self, state: State, bytes: &[u8]) -> String {
        bytes.iter().filter(|&&byte| self.admits(&state, &[byte], None)).map(|&byte| char::from(byte)).collect()
    }
}
