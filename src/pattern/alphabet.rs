//! The coarsest partition of the characters that a pattern's classes allow.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::charset::{CharSet, LAST_CODE_POINT};
use super::{PatternError, Work};

/// A set of characters that an automaton cannot tell apart.
pub type Symbol = u32;

/// The bytes that spell `c` in a JSON string with printable ASCII alone, which every vocabulary can write.
pub fn ascii_width(c: char) -> u32 {
    match c {
        '"' | '\\' => 2,
        ' '..='~' => 1,
        _ => 6 * c.len_utf16() as u32,
    }
}

/// Maps characters to symbols.
#[derive(Debug)]
pub struct Alphabet {
    ascii: [Symbol; 128],
    /// Where each run of one symbol starts, and the symbol.
    runs: Box<[(char, Symbol)]>,
    examples: Box<[char]>,
}

impl Alphabet {
    /// The alphabet of `classes`, and the sorted symbols of each class.
    pub(super) fn new(classes: &[CharSet], work: &mut Work) -> Result<(Alphabet, Vec<Vec<Symbol>>), PatternError> {
        let edges = classes.iter().flat_map(CharSet::ranges).flat_map(|&(low, high)| [low, high + 1]);
        let mut starts: Vec<char> = edges.chain([0]).filter(|&c| c <= LAST_CODE_POINT).map(char_from).collect();
        starts.sort_unstable();
        starts.dedup();
        let run_at = |c: u32| starts.partition_point(|&start| u32::from(start) < c);
        let mut members: Vec<Vec<u32>> = Vec::with_capacity(classes.len());

        // Each class splits the blocks that it touches. `splits[block]` is the last class to do so, and the new half.
        let mut blocks = vec![0; starts.len()];
        let mut splits = vec![(usize::MAX, 0)];
        for (index, class) in classes.iter().enumerate() {
            let runs = class.ranges().iter().flat_map(|&(low, high)| run_at(low) as u32..run_at(high + 1) as u32);
            members.push(runs.collect());
            work.spend(members[index].len())?;
            for &run in &members[index] {
                let block = &mut blocks[run as usize];
                if splits[*block].0 != index {
                    splits[*block] = (index, splits.len());
                    splits.push((usize::MAX, 0));
                }
                *block = splits[*block].1;
            }
        }

        let mut symbols = vec![None; splits.len()];
        let mut examples = Vec::new();
        let mut number = |(&start, &block): (&char, &usize)| {
            let symbol = symbols[block].get_or_insert_with(|| {
                examples.push(start);
                examples.len() as Symbol - 1
            });
            (start, *symbol)
        };
        let runs: Box<[(char, Symbol)]> = starts.iter().zip(&blocks).map(&mut number).collect();
        for class in &mut members {
            class.iter_mut().for_each(|run| *run = runs[*run as usize].1);
            class.sort_unstable();
            class.dedup();
        }
        let (mut ascii, mut run) = ([0; 128], 0);
        for c in '\0'..='\x7F' {
            run += usize::from(runs.get(run + 1).is_some_and(|next| next.0 == c));
            ascii[c as usize] = runs[run].1;
            let example = &mut examples[runs[run].1 as usize];
            *example = std::cmp::min_by_key(*example, c, |&c| plainness(c));
        }
        Ok((Alphabet { ascii, runs, examples: examples.into() }, members))
    }

    /// The number of symbols.
    pub fn size(&self) -> u32 {
        self.examples.len() as u32
    }

    /// The number of runs of characters that have one symbol.
    pub fn run_count(&self) -> usize {
        self.runs.len()
    }

    /// The symbol that holds `c`.
    #[inline]
    pub fn symbol(&self, c: char) -> Symbol {
        self.ascii.get(c as usize).copied().unwrap_or_else(|| self.runs[self.run(c)].1)
    }

    /// The symbols of the characters in `range`, possibly repeated.
    pub fn symbols_in(&self, range: RangeInclusive<char>) -> impl Iterator<Item = Symbol> {
        let end = *range.end();
        self.runs[self.run(*range.start())..].iter().take_while(move |run| run.0 <= end).map(|run| run.1)
    }

    /// Every run of characters in `range` with its symbol, in order.
    pub fn runs_in(&self, range: RangeInclusive<char>) -> impl Iterator<Item = (RangeInclusive<char>, Symbol)> {
        let (low, high) = range.into_inner();
        (self.run(low)..=self.run(high)).map(move |run| {
            let last = self.runs.get(run + 1).and_then(|next| ('\0'..next.0).next_back()).unwrap_or(char::MAX);
            (self.runs[run].0.max(low)..=last.min(high), self.runs[run].1)
        })
    }

    /// The character of `symbol` that is shortest to write.
    pub fn example(&self, symbol: Symbol) -> char {
        self.examples[symbol as usize]
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.runs) + size_of_val(&*self.examples)
    }

    fn run(&self, c: char) -> usize {
        self.runs.partition_point(|run| run.0 <= c) - 1
    }
}

/// The first character at or after a code point.
fn char_from(code_point: u32) -> char {
    char::from_u32(code_point).unwrap_or('\u{E000}')
}

/// Orders characters by width, then puts first those that tokenizers merge into long runs.
fn plainness(c: char) -> impl Ord {
    (ascii_width(c), Reverse((c.is_ascii_lowercase(), c.is_ascii_alphanumeric(), c.is_ascii_whitespace())))
}
