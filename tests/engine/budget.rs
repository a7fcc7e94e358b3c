//! Under a token budget, every output finishes and is valid.

use fastrand::Rng;
use logitgate::{Compiler, Grammar, Matcher, MatcherError, MatcherOptions};

use crate::random_schema;
use crate::support::*;

fn within(grammar: &Grammar, max_tokens: usize) -> Result<Matcher, MatcherError> {
    grammar.matcher_with(&MatcherOptions { max_tokens: Some(max_tokens), ..Default::default() })
}

fn minimum(grammar: &Grammar) -> usize {
    match within(grammar, 0) {
        Err(MatcherError::BudgetTooSmall { minimum, given: 0 }) => minimum,
        other => panic!("a budget of nothing gave {other:?}"),
    }
}

fn assert_finishes(compiler: &Compiler, schema: &str, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let options = random_options(rng);
    let Ok(grammar) = compiler.compile_json_schema(schema, &options) else { return };
    let (validator, minimum) = (validator(schema), minimum(&grammar));
    assert!(within(&grammar, minimum - 1).is_err());
    for max_tokens in [minimum, minimum + rng.usize(1..6), minimum + rng.usize(6..30)] {
        in_case((seed, schema, &options, max_tokens), || {
            let mut matcher = within(&grammar, max_tokens).unwrap();
            let text = walk(&mut matcher, max_tokens, rng, |_, _, _| {});
            assert!(matcher.is_terminated(), "unfinished: {}", String::from_utf8_lossy(&text));
            assert_valid(&validator, &text);

            let mut fork = matcher.fork();
            fork.rollback(rng.usize(1..=matcher.token_count())).unwrap();
            walk(&mut fork, max_tokens, rng, |_, _, _| {});
            assert!(fork.is_terminated());
        });
    }
}

#[test]
fn random_schemas_finish_within_any_budget_that_is_accepted() {
    for seed in 0..effort(1500) {
        assert_finishes(&SMALL, &random_schema::schema(&mut Rng::with_seed(seed)), seed);
    }
}

#[test]
fn real_schemas_finish() {
    for case in field_cases() {
        (0..effort(4)).for_each(|seed| assert_finishes(&SMALL, &case.schema, seed));
    }
}

#[test]
fn values_that_must_differ_finish() {
    let items = [
        r#"{"type":"string","maxLength":1}"#,
        r#"{"type":"string","pattern":"^[abé]{1,2}$"}"#,
        r#"{"type":"integer","minimum":8,"maximum":12}"#,
        r#"{"type":"number","minimum":0,"maximum":1}"#,
        r#"{"enum":["a","a/b/c","é","longer than the rest",1,null]}"#,
        r#"{"type":"object","properties":{"a":{"type":"boolean"},"b":{"enum":[1,2]}},"required":["a"],"additionalProperties":false}"#,
        r#"{"type":"array","items":{"type":"boolean"},"uniqueItems":true}"#,
        r#"{"type":"object","minProperties":3,"required":["a"],"propertyNames":{"pattern":"^[a-c]$"},"additionalProperties":{"enum":[1,2,3,4]}}"#,
    ];
    for item in items {
        let schema = format!(r#"{{"type":"array","uniqueItems":true,"minItems":4,"items":{item}}}"#);
        compile(&schema);
        (0..effort(10)).for_each(|seed| assert_finishes(&SMALL, &schema, seed));
    }
}

#[test]
fn an_answer_that_fits_is_left_alone() {
    let grammar =
        LARGE.compile_json_schema(include_str!("../../grammars/examples/person.json"), &Default::default()).unwrap();
    let mut tokens = LARGE.vocabulary().encode(br#"{"name": "John Doe", "age": 30, "occupation": "engineer"}"#);
    tokens.extend(LARGE.vocabulary().eos_token_ids());
    assert!(within(&grammar, tokens.len() + 2).unwrap().accept_tokens(&tokens).unwrap());
    assert!(!within(&grammar, tokens.len() - 1).unwrap().accept_tokens(&tokens).unwrap());
}

#[test]
fn the_matcher_says_whether_the_budget_removed_a_token() {
    let grammar = compile(r#"{"type":"array","items":{"type":"boolean"}}"#);
    let mut matcher = within(&grammar, 30).unwrap();
    let mut first_narrowed = None;
    for token in "[true,true,true,true,true,true]".bytes().map(|byte| grammar.vocabulary().encode(&[byte])[0]).take(27)
    {
        let (with, mut without) = (mask(&mut matcher), vec![0; grammar.vocabulary().mask_words()]);
        matcher.fill_unbudgeted_bitmask(&mut without).unwrap();
        first_narrowed = first_narrowed.or((with != without).then_some(matcher.token_count()));
        assert_eq!(matcher.budget_narrowed(), first_narrowed.is_some());
        assert!(matcher.accept_token(token).unwrap());
    }
    mask(&mut matcher);
    assert!(matcher.budget_narrowed());
    matcher.rollback(20).unwrap();
    assert!(!matcher.budget_narrowed());
}
