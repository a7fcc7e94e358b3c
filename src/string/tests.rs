use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::pattern::Work;
use crate::pattern::ascii_width;
use crate::pattern::tests::{automaton, random_pattern};

fn rule(source: &str, min: u32, max: u32) -> Option<StringRule> {
    StringRule::new(Some(Arc::new(automaton(source)?)), min, max, &mut Work(usize::MAX)).unwrap()
}

#[test]
fn the_decoder_agrees_with_serde_json() {
    let pieces: Vec<&[u8]> =
        b"a \\ \\u \\ud83d \\uDC32 00 4 1 d8 n / \n \x7F \xC3 \xA9 \xE0 \xED \xA0 \x80 \xF0 \xF4 \x90 \xC0"
            .split(|&byte| byte == b' ')
            .collect();
    let mut rng = Rng::with_seed(3);
    for _ in 0..200_000 {
        let raw: Vec<u8> = (0..rng.usize(..5)).flat_map(|_| rng.choice(&pieces).unwrap().to_vec()).collect();
        let end = raw.iter().try_fold(Decoder::default(), |decoder, &byte| match decoder.step(byte) {
            Decoded::Char(_) => Some(Decoder::default()),
            Decoded::Pending(next) => Some(next),
            _ => None,
        });
        let mut decoded = Vec::new();
        unescape(&raw, &mut decoded);
        let expected = serde_json::from_slice::<String>(&[b"\"", &raw[..], b"\""].concat()).ok();
        assert_eq!(end.is_some_and(Decoder::is_clean).then_some(decoded), expected.map(String::into_bytes), "{raw:?}");
    }
}

/// Checks every pending decoder under `decoder`, and returns the fewest bytes to each character it can become.
fn completions(decoder: Decoder) -> HashMap<char, u32> {
    let (mut found, mut continues) = (HashMap::new(), false);
    // Capital hex digits lead to the same decoders as small ones.
    for byte in (0..=u8::MAX).filter(|byte| decoder.is_clean() || !byte.is_ascii_uppercase()) {
        let reached = match decoder.step(byte) {
            Decoded::Char(c) => Vec::from_iter((!c.needless_escape).then_some((c.value, 0))),
            Decoded::Pending(next) => completions(next).into_iter().collect(),
            _ => continue,
        };
        continues = true;
        for (c, bytes) in reached {
            found.entry(c).and_modify(|best| *best = (bytes + 1).min(*best)).or_insert(bytes + 1);
        }
    }
    assert!(continues, "{decoder:?} is a dead end");
    assert_eq!(decoder.candidates().flatten().count(), found.len(), "{decoder:?}");
    assert!(decoder.is_clean() || decoder.candidates().flatten().all(|c| found[&c] == decoder.bytes_to_finish(c)));
    found
}

#[test]
fn candidates_are_what_a_decoder_can_become() {
    assert!(size_of::<Decoder>() <= 8);
    for prefix in [&b"\xC2"[..], b"\xE0", b"\xED", b"\xEF", b"\xF0", b"\xF4", b"\\u0", b"\\uf", b"\\ud7", b"\\udbf"] {
        let step = |decoder: Decoder, &byte| match decoder.step(byte) {
            Decoded::Pending(next) => next,
            other => panic!("{other:?}"),
        };
        completions(prefix.iter().fold(Decoder::default(), step));
    }
}

#[test]
fn positions_are_alive_exactly_when_they_can_finish() {
    let mut rng = Rng::with_seed(4);
    let mut texts = vec![String::new()];
    for index in 0..(1 << 8) - 1 {
        texts.extend(['a', 'é'].map(|c| format!("{}{c}", texts[index])));
    }
    for round in 0..1500 {
        let source = match round % 3 {
            0 => format!("^(a{{{}}}|é{{{}}})*$", rng.u32(2..5), rng.u32(2..6)),
            _ => format!("^(?=[aé]*$)(?:{})+$", random_pattern(&mut rng, 3)),
        };
        let (min, max) = (rng.u32(..7), rng.u32(..9));
        let Some(automaton) = automaton(&source) else { continue };
        let fits = |text: &&String| (min..=max).contains(&(text.chars().count() as u32)) && automaton.matches(text);
        let valid: Vec<&String> = texts.iter().filter(fits).collect();
        let Some(rule) = rule(&source, min, max) else {
            assert!(valid.is_empty(), "{source} {min} {max}");
            continue;
        };
        for text in &texts {
            let positions = text.chars().fold(BTreeSet::from([Position::START]), |positions, c| {
                let mut next = BTreeSet::new();
                positions.into_iter().for_each(|at| rule.step(at, c.into(), |at| _ = next.insert(at)));
                next
            });
            assert_eq!(!positions.is_empty(), valid.iter().any(|v| v.starts_with(text)), "{source} {min} {max} {text}");
            assert_eq!(positions.iter().any(|&at| rule.accepts(at)), valid.contains(&text));
            assert_eq!(rule.matches(text), valid.contains(&text));
        }
        let mut lengths: Vec<u32> = valid.iter().map(|text| text.chars().map(ascii_width).sum()).collect();
        lengths.sort_unstable();
        for n in [1, 3, 1000] {
            let samples = rule.sample_lengths(n, &mut Work(usize::MAX));
            assert_eq!(samples.len(), n.min(valid.len()), "{source} {min} {max}");
            assert!(samples.is_sorted() && samples.iter().zip(&lengths).all(|(sample, least)| sample >= least));
        }
    }
}

#[test]
fn long_bounds_are_not_unrolled() {
    assert!(rule("^(ab)*$", 99_999, 99_999).is_none());
    let even = rule("^(ab)*$", 99_999, 100_001).unwrap();
    assert!(even.memory_bytes() < 2000 && !even.is_endless());
    assert_eq!(even.sample_lengths(2, &mut Work(usize::MAX)), [100_000]);
}

#[test]
fn free_room_and_samples_of_simple_rules() {
    let free = |min, max| StringRule::new(None, min, max, &mut Work(usize::MAX)).unwrap().unwrap();
    assert_eq!(free(0, 9).free_room(Position::START), 9);
    assert_eq!(free(0, u32::MAX).sample_lengths(3, &mut Work(usize::MAX)), [0, 1, 1]);
    assert_eq!(free(1, 1).sample_lengths(96, &mut Work(usize::MAX))[92..], [1, 2, 2, 6]);
    assert_eq!(free(1 << 30, u32::MAX).sample_lengths(2, &mut Work(usize::MAX)), [1 << 30; 2]);
    let search = rule("a", 0, u32::MAX).unwrap();
    assert!(search.is_endless() && search.free_room(Position::START) == 0);
    let mut rooms = Vec::new();
    search.step(Position::START, 'a'.into(), |at| rooms.push(search.free_room(at)));
    assert_eq!(rooms, [u32::MAX]);
    assert!(!rule("^(a+|b)$", 0, u32::MAX).unwrap().is_endless());
}
