//! The matcher's operations.

use fastrand::Rng;
use logitgate::{MatcherError, MatcherOptions, Options, Whitespace, fill_bitmasks};

use crate::support::*;

const MAP: &str = r#"{"type":"object","additionalProperties":{"type":"array","uniqueItems":true,"items":{"type":"string","maxLength":1}}}"#;

#[test]
fn rollback_and_fork_give_the_earlier_masks_again() {
    for seed in 0..20 {
        let mut matcher = compile(MAP).matcher();
        let mut masks = Vec::new();
        walk(&mut matcher, 60, &mut Rng::with_seed(seed), |_, mask, _| masks.push(mask.to_vec()));
        let mut fork = matcher.fork();
        for expected in masks.iter().rev() {
            matcher.rollback(1).unwrap();
            assert_eq!(&mask(&mut matcher), expected);
        }
        assert_eq!(fork.token_count(), masks.len());
        fork.reset();
        assert_eq!(mask(&mut fork), masks[0]);
    }
}

#[test]
fn a_rolled_back_key_can_be_used_again() {
    let grammar = compile(MAP);
    let key = grammar.vocabulary().encode(br#""k":[],"#);
    let mut matcher = after(&grammar, "{");
    assert!(matcher.accept_tokens(&key).unwrap());
    assert!(!matcher.accept_tokens(&key).unwrap());
    matcher.rollback(key.len()).unwrap();
    assert!(matcher.accept_tokens(&key).unwrap());
}

#[test]
fn the_mask_validation_and_acceptance_agree_on_the_end_of_sequence() {
    let grammar = compile(r#"{"type":"integer"}"#);
    let one = grammar.vocabulary().encode(b"1")[0];
    let mut matcher = grammar.matcher();
    assert!(!matcher.allows_token(0) && !allowed(&mask(&mut matcher)).contains(&0));
    assert_eq!(matcher.validate_tokens(&[0]), Ok(0));
    assert_eq!(matcher.validate_tokens(&[one, 1, one]), Ok(2));
    assert_eq!(matcher.accept_tokens(&[one, 1, one]), Ok(false));
    assert_eq!(matcher.token_count(), 0);

    assert_eq!(matcher.accept_token(one), Ok(true));
    assert!(matcher.is_accepting() && allowed(&mask(&mut matcher)).starts_with(&[0, 1]));
    assert_eq!(matcher.accept_token(0), Ok(true));
    assert!(matcher.is_terminated());
    matcher.rollback(1).unwrap();
    assert_eq!(matcher.accept_token(one), Ok(true));
}

#[test]
fn misuse_is_an_error_that_changes_nothing() {
    let grammar = compile("{}");
    let (size, words) = (grammar.vocabulary().size(), grammar.vocabulary().mask_words());
    let mut matcher = after(&grammar, "1");
    let before = mask(&mut matcher);
    assert_eq!(matcher.accept_token(size as u32), Err(MatcherError::TokenOutOfRange { token: size as u32, size }));
    assert!(matcher.accept_tokens(&[0, u32::MAX]).is_err() && !matcher.allows_token(u32::MAX));
    assert_eq!(
        matcher.fill_bitmask(&mut vec![0; words - 1]),
        Err(MatcherError::BitmaskSize { needed: words, given: words - 1 })
    );
    assert_eq!(matcher.rollback(2), Err(MatcherError::RollbackTooFar { requested: 2, available: 1 }));
    let mut wide = vec![u32::MAX; words + 2];
    matcher.fill_bitmask(&mut wide).unwrap();
    assert_eq!(wide, [before, vec![0, 0]].concat());

    matcher.accept_token(0).unwrap();
    assert_eq!(matcher.accept_token(0), Err(MatcherError::Terminated));
    assert_eq!(matcher.fill_bitmask(&mut wide), Err(MatcherError::Terminated));
}

#[test]
fn stop_tokens_replace_the_vocabularys_own() {
    let grammar = compile(r#"{"type":"array"}"#);
    let [newline, bracket] = [b"\n", b"]"].map(|text| grammar.vocabulary().encode(text)[0]);
    let stopping_at =
        |token| grammar.matcher_with(&MatcherOptions { stop_token_ids: Some(vec![token]), ..Default::default() });
    let mut matcher = stopping_at(newline).unwrap();
    assert!(!allowed(&mask(&mut matcher)).contains(&newline));
    assert!(matcher.accept_tokens(&grammar.vocabulary().encode(b"[]")).unwrap());
    assert_eq!(allowed(&mask(&mut matcher)), [newline]);
    assert_eq!(stopping_at(bracket).unwrap_err(), MatcherError::StopToken { token: bracket });
}

#[test]
fn a_batch_gives_each_matchers_own_mask() {
    let grammar = compile(MAP);
    let mut matchers: Vec<_> = (0..300).map(|_| grammar.matcher()).collect();
    for (matcher, seed) in matchers.iter_mut().zip(0..) {
        walk(matcher, 6, &mut Rng::with_seed(seed), |_, _, _| {});
        matcher.rollback(1).unwrap();
    }
    let words = grammar.vocabulary().mask_words();
    let mut bitmask = vec![7; 300 * words];
    fill_bitmasks(&mut matchers.iter_mut().zip(bitmask.chunks_mut(words)).collect::<Vec<_>>()).unwrap();
    assert_eq!(bitmask, matchers.iter_mut().flat_map(mask).collect::<Vec<_>>());
}

#[test]
fn a_step_allocates_nothing_once_the_history_has_room() {
    for case in field_cases() {
        let grammar = LARGE.compile_json_schema(&case.schema, &Options::default()).unwrap();
        let tokens = grammar.vocabulary().encode(case.tests.iter().find(|test| test.valid).unwrap().text.as_bytes());
        let (mut matcher, mut mask) = (grammar.matcher(), vec![0; grammar.vocabulary().mask_words()]);
        let mut allocations = || {
            matcher.reset();
            let steps = || {
                tokens.iter().for_each(|&token| {
                    assert!(matcher.fill_bitmask(&mut mask).and(matcher.accept_token(token)).unwrap())
                })
            };
            allocation_counter::measure(steps).count_total
        };
        allocations();
        assert_eq!(allocations(), 0, "{}", case.id);
    }
}

#[test]
fn a_new_matcher_is_small() {
    let grammar = compile(MAP);
    let heap = allocation_counter::measure(|| drop(grammar.matcher())).bytes_total;
    assert!(size_of::<logitgate::Matcher>() + (heap as usize) < 1024);
}

#[test]
fn forced_text_stops_at_a_choice_and_holds_back_what_could_merge() {
    let options = Options { whitespace: Whitespace::Spaced, ..Options::default() };
    let grammar = LARGE.compile_json_schema(include_str!("../../grammars/examples/person.json"), &options).unwrap();
    let spell = |tokens: &[u32]| {
        tokens
            .iter()
            .map(|&token| String::from_utf8_lossy(grammar.vocabulary().token_bytes(token)))
            .collect::<Vec<_>>()
            .join("|")
    };
    let mut matcher = grammar.matcher();
    let before = mask(&mut matcher);
    assert_eq!(matcher.forced_bytes(), br#"{"name": ""#);
    assert_eq!(spell(&matcher.forced_tokens()), r#"{"|name|":"#);
    assert_eq!(mask(&mut matcher), before);
    assert_eq!(after(&grammar, r#"{"name": "Jo"#).forced_bytes(), b"");
    assert_eq!(after(&grammar, r#"{"name": "Jo", "age": 3"#).forced_bytes(), b"");
    assert_eq!(after(&grammar, r#"{"name": "Jo", "age": 3,"#).forced_bytes(), br#" "occupation": ""#);
}
