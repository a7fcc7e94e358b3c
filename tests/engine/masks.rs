//! Every fast mask equals the reference mask.

use fastrand::Rng;
use logitgate::{Compiler, MatcherOptions};
use serde_json::{Value, json};

use crate::random_schema;
use crate::support::*;

/// Walks once, under a budget every other time, with a rollback on the way.
fn compare(compiler: &Compiler, schema: &str, steps: usize, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let options = random_options(rng);
    let Ok(grammar) = compiler.compile_json_schema(schema, &options) else { return };
    let max_tokens = rng.bool().then(|| rng.usize(4..50));
    let mut matcher = grammar
        .matcher_with(&MatcherOptions { max_tokens, ..Default::default() })
        .unwrap_or_else(|_| grammar.matcher());
    in_case((seed, schema, &options, max_tokens), || {
        walk(&mut matcher, steps, rng, assert_reference);
        matcher.rollback(rng.usize(..=matcher.token_count().min(steps / 4))).unwrap();
        walk(&mut matcher, steps, rng, assert_reference);
    });
}

#[test]
fn on_a_byte_fallback_vocabulary_for_random_schemas() {
    for seed in 0..effort(1000) {
        compare(&SMALL, &random_schema::schema(&mut Rng::with_seed(!seed)), 40, seed);
    }
}

#[test]
fn on_a_byte_fallback_vocabulary_for_real_schemas() {
    for case in field_cases() {
        (0..effort(6)).for_each(|seed| compare(&SMALL, &case.schema, 60, seed));
    }
}

#[test]
fn for_long_lists_of_keys_and_literals() {
    let pieces = ["a", "b", "ab", "é", "/", "\"", "\n", ":", ""];
    for seed in 0..effort(40) {
        let rng = &mut Rng::with_seed(seed);
        let words: Vec<String> =
            (0..900).map(|_| (0..4).map(|_| pieces[rng.usize(..pieces.len())]).collect()).collect();
        let properties: Value = words.iter().map(|word| (word, json!({ "$ref": "#/$defs/word" }))).collect();
        let schema = json!({"type": "object", "properties": properties, "additionalProperties": rng.bool(), "minProperties": 3, "$defs": {"word": {"enum": words}}});
        compare(&SMALL, &schema.to_string(), 40, seed);
    }
}

#[test]
fn on_a_large_real_vocabulary() {
    for round in 0..effort(1) {
        for (case, seed) in field_cases().zip(round * 100..) {
            compare(&LARGE, &case.schema, 12, seed);
        }
    }
}

#[test]
fn along_valid_texts_on_a_large_real_vocabulary() {
    for case in field_cases().filter(|case| case.id.starts_with("pydantic") || case.id.starts_with("duplicate")) {
        let grammar = LARGE.compile_json_schema(&case.schema, &Default::default()).unwrap();
        let text = &case.tests.iter().filter(|test| test.valid).nth(1).unwrap().text;
        let mut matcher = grammar.matcher();
        for token in LARGE.vocabulary().encode(text.as_bytes()).into_iter().take(24) {
            let mask = mask(&mut matcher);
            assert_reference(&mut matcher, &mask, case.id.as_bytes());
            assert!(matcher.accept_token(token).unwrap());
        }
    }
}
