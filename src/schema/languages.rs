//! Turns a string's tests into automata, which are shared between schemas.

use std::sync::Arc;

use foldhash::HashMap;

use super::document::Place;
use super::shape::{Counts, Language, StringShape, Test};
use super::{Reader, Result};
use crate::cache::Cache;
use crate::error::ErrorKind;
use crate::pattern::{self, Automaton, Pattern, PatternError, Work};
use crate::string::StringRule;

/// An automaton's work is counted whether it is built or found, so that refusals repeat. These add to its own count.
const STEPS_PER_TEST: usize = 256;
const STEPS_PER_STATE: usize = 8;

/// An automaton, if any string passes, and the lengths that were kept out of it.
type Built = std::result::Result<(Option<Arc<Automaton>>, Counts), PatternError>;

/// Automata by the text of their tests, with the steps that each took, bounded in bytes.
pub struct LanguageCache(Cache<String, (Built, usize)>);

impl LanguageCache {
    pub fn new(bytes: usize) -> Self {
        Self(Cache::new(bytes, 64 << 10, |key, (built, _)| {
            let automaton = built.as_ref().ok().and_then(|(automaton, _)| automaton.as_ref());
            key.len() + automaton.map_or(0, |automaton| automaton.memory_bytes())
        }))
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

pub struct Languages<'a> {
    shared: &'a LanguageCache,
    own: HashMap<Vec<Test<'a>>, Built>,
    places: HashMap<&'a str, Place>,
}

impl<'a> Languages<'a> {
    pub fn new(shared: &'a LanguageCache) -> Self {
        Self { shared, own: HashMap::default(), places: HashMap::default() }
    }
}

impl<'a> Reader<'a> {
    /// Remembers where `pattern` is written, for messages about it.
    pub(super) fn pattern_at(&mut self, pattern: &'a str, place: Place) -> &'a str {
        self.languages.places.entry(pattern).or_insert(place);
        pattern
    }

    /// Whether `text` passes `test`. There must be an exact answer, so a pattern without an automaton is refused.
    pub fn passes(&mut self, test: &Test<'a>, text: &str) -> Result<bool> {
        self.charge(2 + text.len() / 16)?;
        if let Language::Literals(list) = &test.language {
            return Ok(list.binary_search(&text).is_ok() != test.negated);
        }
        let tests = std::slice::from_ref(test);
        let (automaton, length) = self.automaton(tests)?.map_err(|error| self.pattern_refusal(tests, &error))?;
        self.charge(automaton.as_ref().map_or(0, |automaton| automaton.steps_to_match(text)))?;
        Ok(automaton.is_some_and(|automaton| automaton.matches(text)) && length.contains(text.chars().count()))
    }

    /// The literals of `shape` that pass its tests.
    pub fn literals(&mut self, shape: &StringShape<'a>) -> Result<Vec<&'a str>> {
        let mut literals = shape.literals.as_deref().unwrap_or_default().to_vec();
        for test in &shape.tests {
            let rule = self.string_rule(&StringShape::of_test(test.clone()))?;
            let Some(rule) = rule else { return Ok(Vec::new()) };
            self.charge(literals.iter().map(|text| rule.steps_to_match(text)).sum())?;
            literals.retain(|text| rule.matches(text));
        }
        Ok(literals)
    }

    /// The rule for a shape without literals, if it has a string that can be written.
    pub fn string_rule(&mut self, shape: &StringShape<'a>) -> Result<Option<StringRule>> {
        let is_free = shape.tests.is_empty();
        let built = if is_free { Ok((None, Counts::default())) } else { self.automaton(&shape.tests)? };
        let rule = self.counted(|work| {
            built.and_then(|(automaton, implied)| match implied.intersect(shape.length) {
                Some(length) if is_free || automaton.is_some() => {
                    StringRule::new(automaton, length.min, length.max, work)
                }
                _ => Ok(None),
            })
        })?;
        match rule {
            Ok(rule) => Ok(rule),
            Err(error @ PatternError::Syntax(_)) => Err(self.pattern_refusal(&shape.tests, &error)),
            Err(error) => {
                // Finding the place parses the patterns again.
                self.charge(64 * shape.weight())?;
                let (place, why) = (self.pattern_place(&shape.tests), self.describe(&error));
                self.note(crate::NoteKind::Narrowed, place, format!("{why}, so no string is written here"));
                Ok(None)
            }
        }
    }

    /// Whether some string may pass the tests of `shape`. It is false only if none does.
    pub fn has_strings(&mut self, shape: &StringShape<'a>) -> Result<bool> {
        Ok(!matches!(self.automaton(&shape.tests)?, Ok((None, _))))
    }

    fn automaton(&mut self, tests: &[Test<'a>]) -> Result<Built> {
        let weight: usize = tests.iter().map(Test::weight).sum();
        self.charge(weight)?;
        for test in tests {
            if let Language::Format(name) = test.language
                && let Some(lost) = pattern::format(name).and_then(|format| format.narrowed)
            {
                self.narrow(format!("format `{name}`: {lost}"));
            }
        }
        if let Some(built) = self.languages.own.get(tests) {
            return Ok(built.clone());
        }
        self.charge(STEPS_PER_TEST * tests.len() + 8 * weight)?;
        let (key, max_states) = (format!("{tests:?}"), self.limits.pattern_states);
        let (built, steps) =
            self.languages.shared.0.get_or_make(key, || with_pattern_stack(|| build(tests, max_states)));
        let automaton = built.as_ref().ok().and_then(|(automaton, _)| automaton.as_ref());
        self.charge(steps + automaton.map_or(0, |automaton| STEPS_PER_STATE * automaton.state_count() as usize))?;
        self.languages.own.insert(tests.to_vec(), built.clone());
        Ok(built)
    }

    /// The place of the pattern at fault among `tests`.
    fn pattern_place(&self, tests: &[Test<'a>]) -> Place {
        let patterns = tests.iter().filter_map(|test| match test.language {
            Language::Pattern(source) => Some(source),
            _ => None,
        });
        let mut size = Work(pattern::MAX_SIZE);
        let culprit =
            patterns.min_by_key(|source| with_pattern_stack(|| Pattern::parse_within(source, &mut size).is_ok()));
        culprit.and_then(|source| self.languages.places.get(source)).copied().unwrap_or(self.current)
    }

    fn describe(&self, error: &PatternError) -> String {
        match error {
            PatternError::TooLarge => {
                format!("{error} for the `pattern_states` limit of {}", self.limits.pattern_states)
            }
            _ => error.to_string(),
        }
    }

    fn pattern_refusal(&self, tests: &[Test<'a>], error: &PatternError) -> super::Stop {
        let kind = match error {
            PatternError::Syntax(_) => ErrorKind::Invalid,
            PatternError::Unsupported(_) => ErrorKind::Unsupported,
            PatternError::TooLarge => ErrorKind::Limit,
        };
        self.documents.error(kind, self.pattern_place(tests), self.describe(error)).into()
    }

    /// Refuses a pattern that keys are sorted by, unless it has an automaton.
    pub fn require_automaton(&mut self, pattern: &'a str) -> Result<()> {
        self.passes(&Test::new(Language::Pattern(pattern), false), "").map(drop)
    }
}

/// Leaves room for the deepest pattern, however deep the schema around it is.
fn with_pattern_stack<T>(run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(384 << 10, 1 << 20, run)
}

/// The automaton, and the steps that it took.
fn build(tests: &[Test<'_>], max_states: usize) -> (Built, usize) {
    let mut size = Work(pattern::MAX_SIZE);
    let (built, steps) = match patterns(tests, &mut size) {
        Ok((terms, length)) => {
            let (automaton, steps) = Automaton::build_counted(&terms, max_states);
            (automaton.map(|automaton| (automaton.map(Arc::new), length)), steps)
        }
        Err(error) => (Err(error), 0),
    };
    (built, steps + 2 * (pattern::MAX_SIZE - size.0))
}

/// The pattern of each test, whether it is negated, and the lengths that are kept out of them.
fn patterns(tests: &[Test<'_>], size: &mut Work) -> std::result::Result<(Vec<(Pattern, bool)>, Counts), PatternError> {
    let mut length = Counts::default();
    let mut terms = Vec::with_capacity(tests.len());
    for test in tests {
        let (pattern, min, max) = match &test.language {
            Language::Literals(list) => (Pattern::literals(list), 0, u32::MAX),
            Language::Pattern(source) => {
                let pattern = Pattern::parse_within(source, size)?;
                pattern.split_length().filter(|_| !test.negated).unwrap_or((pattern, 0, u32::MAX))
            }
            // To stay out of a format, stay out of everything that might be in it.
            Language::Format(name) => match pattern::format(name) {
                Some(format) if test.negated => (format.cover.clone(), 0, u32::MAX),
                Some(format) => (format.accept.clone(), 0, format.max_length),
                None => return Err(PatternError::Unsupported(format!("format `{name}`"))),
            },
        };
        length = Counts { min: length.min.max(min), max: length.max.min(max) };
        terms.push((pattern, test.negated));
    }
    Ok((terms, length))
}
