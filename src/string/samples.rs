//! Short strings of a rule, for the token budget and for counting distinct values.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::{Position, StringRule};
use crate::pattern::{Automaton, Work, ascii_width};

/// The characters of each [`ascii_width`].
const WIDTHS: [(char, char); 8] = [
    ('\0', '\x1F'),
    (' ', '!'),
    ('"', '"'),
    ('#', '['),
    ('\\', '\\'),
    (']', '~'),
    ('\x7F', '\u{FFFF}'),
    ('\u{10000}', char::MAX),
];

/// From this length on, a free string has more plain values of one length than anyone can ask for.
const PLENTY: u32 = 8;

impl StringRule {
    /// The next character of the *witness* of `at`, and where it leads; `None` if the string may end here.
    ///
    /// The witness is a short completion, the lightest one where the lengths allow it. It depends on the position
    /// alone, so the rest of a witness is the witness of where it has got to.
    pub(crate) fn witness_step(&self, at: Position) -> Option<(char, Position)> {
        if self.accepts(at) {
            return None;
        }
        let automaton = self.automaton_or_any()?;
        let steps = (0..automaton.alphabet().size())
            .flat_map(|symbol| self.next(at, symbol).map(move |next| (automaton.alphabet().example(symbol), next)));
        steps.min_by_key(|&(c, next)| {
            let (distance, missing) = (automaton.distance(next.state), self.missing(next));
            let too_long = distance.lightest_chars > self.room(next);
            let bytes = ascii_width(c) + distance.bytes + missing.saturating_sub(distance.lightest_chars);
            (if too_long { distance.chars } else { 0 }, bytes, distance.lightest_chars, !c.is_ascii_alphanumeric())
        })
    }

    /// The bytes of content in the string that the token budget finishes with, in printable ASCII.
    pub fn witness_length(&self) -> u32 {
        if self.automaton().is_none() {
            return self.missing(Position::START);
        }
        let witness = std::iter::successors(self.witness_step(Position::START), |step| self.witness_step(step.1));
        witness.map(|step| ascii_width(step.0)).sum()
    }

    /// The ascending lengths of `n` distinct short values; fewer if there are fewer, or if the work runs out.
    ///
    /// A length is in bytes of content, with each control or non-ASCII character counted as its `\u` escape. None is
    /// below the [`StringRule::witness_length`].
    pub fn sample_lengths(&self, n: usize, work: &mut Work) -> Vec<u32> {
        let min = self.missing(Position::START);
        let Some(automaton) = self.automaton_or_any().filter(|_| self.automaton().is_some() || min < PLENTY) else {
            return vec![min; n];
        };
        let floor = self.witness_length();
        if work.spend(floor as usize * (4 + automaton.alphabet().size() as usize) / 4).is_err() {
            return Vec::new();
        }
        if n <= 1 {
            return vec![floor; n];
        }
        let mut spellings = BTreeMap::new();
        for (range, symbol) in WIDTHS.iter().flat_map(|&(first, last)| automaton.alphabet().runs_in(first..=last)) {
            *spellings.entry((symbol, ascii_width(*range.start()))).or_insert(0) += range.size_hint().0;
        }

        _ = work.spend(4 * automaton.alphabet().run_count());

        // A beam of distinct prefixes of one length, grouped by what they reach. Each yields at least one value.
        let mut lengths = Vec::new();
        let mut beam = vec![(0, vec![Position::START], 1)];
        while !beam.is_empty() && lengths.len() < n {
            let mut longer = BTreeMap::new();
            for (bytes, positions, prefixes) in beam.drain(..) {
                if work.spend(8 + 2 * spellings.len() * positions.len()).is_err() {
                    return Vec::new();
                }
                if positions.iter().any(|&at| self.accepts(at)) {
                    lengths.extend(std::iter::repeat_n(bytes.max(floor), prefixes.min(n - lengths.len())));
                }
                for (&(symbol, width), &chars) in &spellings {
                    let mut next: Vec<Position> = positions.iter().flat_map(|&at| self.next(at, symbol)).collect();
                    next.sort_unstable();
                    next.dedup();
                    if let Some(rest) = next.iter().map(|at| automaton.distance(at.state).bytes).min() {
                        let total: &mut usize = longer.entry((bytes + width + rest, bytes + width, next)).or_default();
                        *total = total.saturating_add(prefixes.saturating_mul(chars));
                    }
                }
            }
            let mut wanted = n - lengths.len();
            for ((_, bytes, positions), prefixes) in longer {
                let kept = prefixes.min(wanted);
                wanted -= kept;
                beam.extend((kept > 0).then_some((bytes, positions, kept)));
            }
        }
        lengths.sort_unstable();
        lengths
    }

    fn automaton_or_any(&self) -> Option<&Automaton> {
        static ANY: LazyLock<Option<Automaton>> = LazyLock::new(|| Automaton::build(&[], 1).ok().flatten());
        self.automaton().map(|automaton| &**automaton).or_else(|| ANY.as_ref())
    }
}
