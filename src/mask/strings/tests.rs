use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::pattern::Work;
use crate::pattern::tests::{LETTERS, automaton, random_pattern};
use crate::pattern::{Automaton, ascii_width, format};
use crate::string::{Decoded, unescape};
use crate::vocab::VocabularyOptions;

const PATTERNS: [&str; 16] = [
    r"^[a-z0-9]+(-[a-z0-9]+)*$",
    r"^(?:\S+\s+){0,9}\S+$",
    r"^[A-Z][a-z]{1,5}$",
    r"^[a-z]*$",
    r"^.*\.png$",
    r"^(ab)*$",
    r"the",
    r"^((?!mode).)*$",
    r"^[^а-я]+$",
    r"^\p{Lu}\p{Ll}+$",
    r"^[xy]*x[xy]{24}$",
    r"e.{14}$",
    r#"^"[a-z/]+"\\\n[0-9🐲]$"#,
    r"^\w+@\w+\.(com|org)$",
    r"^[a-z]+(ing|-x)$",
    r"^(é|[a-z]{9})\t?$",
];

fn vocabulary(tokens: impl IntoIterator<Item = Vec<u8>>) -> Vocabulary {
    let tokens = [Vec::new()].into_iter().chain(tokens);
    Vocabulary::from_tokens(tokens, &VocabularyOptions { eos_token_ids: vec![0], ..Default::default() }).unwrap()
}

/// Random strings of awkward pieces, with repeats, over single bytes that lack some lead and control bytes.
fn awkward_vocabulary(rng: &mut Rng) -> Vocabulary {
    let escapes = ["\\n", "\\\"", "\\\\", "\\/", "\\u0061", "\\u00e9", "\\ud83d\\udc32", "\"", "\",", "\u{2028}", "Я"];
    let pieces: Vec<String> = LETTERS.iter().map(char::to_string).chain(escapes.map(String::from)).collect();
    let random = (0..2500).map(|_| {
        let (variety, length) = (rng.usize(1..=pieces.len()), if rng.u8(..20) == 0 { 30 } else { 5 });
        let mut bytes: Vec<u8> = (0..rng.usize(1..length)).flat_map(|_| pieces[rng.usize(..variety)].bytes()).collect();
        bytes.truncate(if rng.u8(..5) == 0 { rng.usize(1..=bytes.len()) } else { usize::MAX });
        bytes
    });
    vocabulary((0x20..0x7F).chain(0x80..0xE8).map(|byte| vec![byte]).chain(random))
}

/// Where a token leads: the positions, and the unfinished character or the tail after the closing quote.
fn run<'a>(
    rule: &StringRule,
    (at, mut pending): (Position, Decoder),
    bytes: &'a [u8],
) -> (Vec<Position>, Result<Decoder, &'a [u8]>) {
    let mut positions = vec![at];
    for (index, &byte) in bytes.iter().enumerate() {
        match pending.step(byte) {
            Decoded::Char(c) => {
                std::mem::take(&mut positions).into_iter().for_each(|at| rule.step(at, c, |at| positions.push(at)));
                positions.sort_unstable();
                positions.dedup();
                pending = Decoder::default();
            }
            Decoded::Pending(next) => pending = next,
            Decoded::Close => {
                positions.retain(|&at| rule.accepts(at));
                return (positions, Err(&bytes[index + 1..]));
            }
            Decoded::Invalid => positions.clear(),
        }
        if positions.is_empty() {
            break;
        }
    }
    positions.retain(|&at| rule.admits(at, pending));
    (positions, Ok(pending))
}

fn assert_same(vocabulary: &Vocabulary, mask: &[u32], expected: &[u32], context: &str) {
    if mask != expected {
        let differs = |&token: &u32| token_set::contains(mask, token) != token_set::contains(expected, token);
        let token = (0..).find(differs).unwrap();
        let text = vocabulary.token_bytes(token).escape_ascii();
        panic!("{context}: `{text}` should be {}", token_set::contains(expected, token));
    }
}

/// Compares every mask with the reference along a random walk.
fn check_walk(vocabulary: &Vocabulary, masks: &StringMasks, rule: &StringRule, steps: u32, name: &str, rng: &mut Rng) {
    let (mut at, clean) = (Position::START, Decoder::default());
    assert!(masks.cost(rule, at, clean) <= rule.witness_length(), "{name}");
    for _ in 0..steps {
        let context = format!("{name} at {at:?}");
        let (mut inside, mut closing, mut ends) = (Vec::new(), HashMap::<_, Vec<_>>::new(), BTreeSet::new());
        for (token, bytes) in vocabulary.tokens() {
            match run(rule, (at, clean), bytes) {
                (positions, _) if positions.is_empty() => {}
                (_, Err(tail)) => closing.entry(tail).or_default().push(token),
                (positions, Ok(pending)) => {
                    inside.push((token, positions.iter().map(|&at| masks.cost(rule, at, pending)).min().unwrap()));
                    ends.extend(positions.into_iter().map(|at| (at, pending)));
                }
            }
        }
        let cost = masks.cost(rule, at, clean);
        assert_eq!(cost == 0, rule.accepts(at), "{context}");
        assert!(cost == 0 || inside.iter().any(|token| token.1 < cost), "{context}: no token lowers the cost");

        for allowance in [u32::MAX, cost + rng.u32(..16), cost.saturating_sub(1), cost + rng.u32(..4)] {
            let overwrite = rng.bool();
            let mut mask: Vec<u32> = (0..vocabulary.mask_words()).map(|_| rng.u32(..) & rng.u32(..)).collect();
            let mut expected = if overwrite { vec![0; mask.len()] } else { mask.clone() };
            inside.iter().filter(|token| token.1 <= allowance).for_each(|t| token_set::insert(&mut expected, t.0));
            let closers = masks.fill_within(rule, at, allowance, &mut mask, overwrite);
            assert_same(vocabulary, &mask, &expected, &format!("{context} within {allowance}"));
            assert!(closing.is_empty() || !closers.is_empty());
            for (index, tail) in (0..).zip(masks.tails()).filter(|_| rng.u8(..4) > 0) {
                closers.allow(index, &mut mask);
                closing.get(&**tail).into_iter().flatten().for_each(|&token| token_set::insert(&mut expected, token));
            }
            assert_same(vocabulary, &mask, &expected, &format!("{context} closing"));
        }

        let (unfinished, finished): (Vec<_>, Vec<_>) = ends.into_iter().partition(|end| !end.1.is_clean());
        for &(at, pending) in (0..4).filter_map(|_| rng.choice(&unfinished)) {
            let cost = masks.cost(rule, at, pending);
            let lowers = |byte| match run(rule, (at, pending), &[byte]) {
                (positions, Ok(pending)) => positions.iter().any(|&at| masks.cost(rule, at, pending) < cost),
                _ => false,
            };
            assert!((0x20..0xC0).any(lowers), "{name}: no byte lowers the cost of {at:?} {pending:?}");
        }
        let Some(next) = rng.choice(finished) else { return };
        at = next.0;
    }
}

fn random_rule(automaton: Option<&Arc<Automaton>>, rng: &mut Rng) -> Option<(StringRule, String)> {
    let min = rng.choice([0, 0, 0, 1, 2, 5, 9, 150]).unwrap();
    let max = rng.choice([0, 1, 3, 8, 20, 45, 300, u32::MAX, u32::MAX]).unwrap().saturating_add(min);
    Some((StringRule::new(automaton.cloned(), min, max, &mut Work(usize::MAX)).unwrap()?, format!("{min}..={max}")))
}

fn named_automata() -> impl Iterator<Item = (&'static str, Option<Arc<Automaton>>)> {
    let formats = ["date-time", "uri", "email", "uuid", "byte"]
        .map(|name| (name, Automaton::build(&[(format(name).unwrap().accept.clone(), false)], 10_000).unwrap()));
    let patterns = PATTERNS.map(|source| (source, automaton(source)));
    formats.into_iter().chain(patterns).chain([("free", None)]).map(|(name, built)| (name, built.map(Arc::new)))
}

#[test]
fn masks_equal_the_reference_on_an_awkward_vocabulary() {
    let mut rng = Rng::with_seed(5);
    let vocabulary = awkward_vocabulary(&mut rng);
    let caches = [0, 20_000, 1 << 24].map(|bytes| (bytes, StringMasks::new(&vocabulary, bytes)));
    // The second branch keeps an automaton from being determinised.
    let others = ["", "", "", "", "", "|a.{14}$"].into_iter().cycle().take(132);
    let sources: Vec<String> = others.map(|other| format!("^(?:{})+${other}", random_pattern(&mut rng, 3))).collect();
    let random = sources.iter().map(|source| (&**source, automaton(source).map(Arc::new)));
    for (name, automaton) in random.chain(named_automata().collect::<Vec<_>>()) {
        for round in 0..6 {
            let Some((rule, lengths)) = random_rule(automaton.as_ref(), &mut rng) else { continue };
            let (bound, masks) = &caches[if rule.missing(Position::START) > 9 { 2 } else { round.min(2) }];
            check_walk(&vocabulary, masks, &rule, 4, &format!("{name} {lengths}"), &mut rng);
            assert!(masks.cache_bytes() <= *bound);
        }
    }
}

#[test]
fn masks_equal_the_reference_on_a_real_vocabulary() {
    let encoding = tiktoken_rs::o200k_base().unwrap();
    let vocabulary = vocabulary((0..199_998).map(|id| encoding.decode_bytes(&[id]).unwrap()));
    let masks = StringMasks::new(&vocabulary, 1 << 26);
    assert!(masks.memory_bytes() < 35 << 20);
    let mut rng = Rng::with_seed(6);
    for (name, automaton) in named_automata() {
        let plain =
            (StringRule::new(automaton.clone(), 0, u32::MAX, &mut Work(usize::MAX)).unwrap().unwrap(), String::new());
        for (rule, lengths) in [Some(plain), random_rule(automaton.as_ref(), &mut rng)].into_iter().flatten() {
            check_walk(&vocabulary, &masks, &rule, 3, &format!("{name} {lengths}"), &mut rng);
        }
    }
    assert_eq!(["", "name", "first_name"].map(|text| masks.count_tokens(text)), [0, 1, 2]);
}

#[test]
fn a_budget_keeps_a_token_whose_second_reading_fits() {
    let vocabulary = awkward_vocabulary(&mut Rng::with_seed(8));
    let masks = StringMasks::new(&vocabulary, 1 << 20);
    for source in ["^(.*e.{14}|!)$", "^(!|.*e.{14})$"] {
        let automaton = automaton(source).filter(|automaton| !automaton.is_deterministic()).unwrap();
        let rule = StringRule::new(Some(Arc::new(automaton)), 0, u32::MAX, &mut Work(usize::MAX)).unwrap().unwrap();
        let mut mask = vec![0; vocabulary.mask_words()];
        masks.fill_within(&rule, Position::START, 0, &mut mask, true);
        assert!(vocabulary.tokens().any(|(token, bytes)| bytes == b"!" && token_set::contains(&mask, token)));
    }
}

#[test]
fn texts_are_counted_in_the_fewest_tokens() {
    let mut rng = Rng::with_seed(7);
    let vocabulary = awkward_vocabulary(&mut rng);
    let masks = StringMasks::new(&vocabulary, 0);
    let any = StringRule::new(automaton("").map(Arc::new), 0, u32::MAX, &mut Work(usize::MAX)).unwrap().unwrap();
    let mut pieces = BTreeSet::new();
    for (token, bytes) in vocabulary.tokens() {
        let mut content = Vec::new();
        unescape(bytes, &mut content);
        match run(&any, (Position::START, Decoder::default()), bytes) {
            (positions, _) if positions.is_empty() => {}
            (_, Ok(pending)) => pieces.extend(pending.is_clean().then_some(content)),
            (_, Err(_)) => {
                let found = masks.closer_contents().binary_search_by_key(&&*content, |entry| &entry.0).unwrap();
                assert!(masks.closer_contents()[found].1.contains(&token));
            }
        }
    }
    for _ in 0..2000 {
        let text: String = (0..rng.usize(..12)).map(|_| rng.choice(LETTERS).unwrap()).collect();
        let mut best = vec![0; text.len() + 1];
        for (at, c) in text.char_indices().rev() {
            let alone = if matches!(c, 'é' | '\n') { 2 } else { ascii_width(c) } + best[at + c.len_utf8()];
            let ends = (at + 1..=text.len()).filter(|&end| pieces.contains(&text.as_bytes()[at..end]));
            best[at] = ends.map(|end| 1 + best[end]).fold(alone, u32::min);
        }
        assert_eq!(masks.count_tokens(&text), best[0], "{text:?}");
    }
}
