//! Vocabularies, a sampler and a validator for the tests.

use std::sync::LazyLock;

use fastrand::Rng;
use logitgate::{Compiler, Grammar, KeyOrder, Matcher, Options, TokenId, Vocabulary, VocabularyOptions, Whitespace};
use serde::Deserialize;
use serde_json::Value;

/// How many times the property tests' usual number of cases to run, from `LOGITGATE_TEST_EFFORT`.
pub fn effort(cases: u64) -> u64 {
    cases * std::env::var("LOGITGATE_TEST_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}

/// OpenAI's o200k, of 199,998 tokens.
pub static LARGE: LazyLock<Compiler> = LazyLock::new(|| {
    let encoding = tiktoken_rs::o200k_base().unwrap();
    let tokens = (0..199_998).map(|id| encoding.decode_bytes(&[id]).unwrap()).chain([Vec::new()]);
    let options = VocabularyOptions { eos_token_ids: vec![199_998], size: Some(200_064), ..Default::default() };
    Compiler::new(Vocabulary::from_tokens(tokens, &options).unwrap())
});

/// A metaspace vocabulary with byte fallback, so that two ids can have the same bytes. It lacks some lead bytes, and its
/// tokens are cut from JSON at random, so they cross far more boundaries than a trained vocabulary's do.
pub static SMALL: LazyLock<Compiler> = LazyLock::new(|| {
    let text = r#"{"a":"","":"a","b":["a","a","","b"],"ab":{"a":1,"b":[1,1.0,2e1,-0.5]},"c":[{"a":null},{"a":true}],"é":[[],[{}]]}
        {"a": "x\ny\"\\\u00e9\ud83d\ude80", "b": [ "é日本🚀", "ab" ], "c": {"x1": false, "": 10},
          "d" : [12, 345, 6789]
        }[["a"],["a"]],[true,true,null,null],[{},{}],{"b":0,"a":0,"a":0}"#;
    let mut rng = Rng::with_seed(1);
    let pieces = (0..1200).map(|_| {
        let start = rng.usize(..text.len() - 8);
        text.as_bytes()[start..start + rng.usize(1..=8)].to_vec()
    });
    let bytes = (0..=255).filter(|byte| ![0x7F, 0xE6, 0xF1].contains(byte)).map(|byte| vec![byte]);
    let numbers = (10..130).map(|number: u32| number.to_string().into_bytes());
    let tokens = [Vec::new(), Vec::new()].into_iter().chain(bytes).chain(numbers).chain(pieces);
    let options = VocabularyOptions { eos_token_ids: vec![0, 1], adds_leading_space: true, ..Default::default() };
    Compiler::new(Vocabulary::from_tokens(tokens, &options).unwrap())
});

pub fn compile(schema: &str) -> Grammar {
    SMALL.compile_json_schema(schema, &Options::default()).unwrap()
}

pub fn random_options(rng: &mut Rng) -> Options {
    Options {
        key_order: [KeyOrder::Required, KeyOrder::Declared, KeyOrder::Any][rng.usize(..3)],
        whitespace: [Whitespace::Flexible, Whitespace::Compact, Whitespace::Spaced][rng.usize(..3)],
        strict: rng.bool(),
        ..Options::default()
    }
}

/// Schemas with labelled texts, each a kind of fault that constrained decoders are known for. They are model-labelled,
/// and checked with a validator.
pub fn field_cases() -> impl Iterator<Item = Case> {
    include_str!("field.jsonl").lines().map(|line| serde_json::from_str(line).unwrap())
}

#[derive(Deserialize)]
pub struct Case {
    pub id: String,
    pub schema: String,
    pub tests: Vec<Labelled>,
}

#[derive(Deserialize)]
pub struct Labelled {
    pub text: String,
    pub valid: bool,
}

pub fn mask(matcher: &mut Matcher) -> Vec<u32> {
    let mut mask = vec![0xDEAD_BEEF; matcher.grammar().vocabulary().mask_words()];
    matcher.fill_bitmask(&mut mask).unwrap();
    mask
}

pub fn allowed(mask: &[u32]) -> Vec<TokenId> {
    (0..mask.len() as u32 * 32).filter(|token| mask[*token as usize / 32] >> (token % 32) & 1 == 1).collect()
}

/// A matcher that has accepted `text`.
pub fn after(grammar: &Grammar, text: &str) -> Matcher {
    let mut matcher = grammar.matcher();
    assert!(matcher.accept_tokens(&grammar.vocabulary().encode(text.as_bytes())).unwrap(), "{text} is refused");
    matcher
}

/// Samples under the masks until the end of sequence, or for `steps` tokens. `inspect` sees each mask.
/// It favours punctuation, so that walks end, and short tokens, where repeats and escapes arise.
pub fn walk(
    matcher: &mut Matcher,
    steps: usize,
    rng: &mut Rng,
    mut inspect: impl FnMut(&mut Matcher, &[u32], &[u8]),
) -> Vec<u8> {
    let vocabulary = matcher.grammar().vocabulary().clone();
    let mut text = Vec::new();
    while !matcher.is_terminated() && matcher.token_count() < steps {
        let mask = mask(matcher);
        inspect(matcher, &mask, &text);
        let mut tokens = allowed(&mask);
        assert!(!tokens.is_empty(), "a dead end after {}", String::from_utf8_lossy(&text));
        let favoured: &[u8] =
            [&b"\"]},"[..], b"\"]},:[{", b"ab01\",", b"\\u0189dDeE.-\xC3\xA9\xF0\x9F", b""][rng.usize(..5)];
        let is_favoured = |token: &TokenId| vocabulary.token_bytes(*token).iter().all(|byte| favoured.contains(byte));
        if tokens.iter().any(is_favoured) {
            tokens.retain(is_favoured);
        }
        let token = tokens[rng.usize(..tokens.len())];
        text.extend(vocabulary.token_bytes(token));
        assert!(matcher.accept_token(token).unwrap(), "in the mask, yet refused: {}", String::from_utf8_lossy(&text));
    }
    text
}

/// An `inspect` for [`walk`] that compares each mask with the reference.
pub fn assert_reference(matcher: &mut Matcher, mask: &[u32], text: &[u8]) {
    let mut reference = vec![0; mask.len()];
    matcher.fill_reference_bitmask(&mut reference).unwrap();
    let different: Vec<u32> = mask.iter().zip(&reference).map(|(a, b)| a ^ b).collect();
    if let Some(&token) = allowed(&different).first() {
        let bytes = String::from_utf8_lossy(matcher.grammar().vocabulary().token_bytes(token)).into_owned();
        panic!(
            "after {:?}, {bytes:?} should be allowed: {}",
            String::from_utf8_lossy(text),
            matcher.allows_token(token)
        );
    }
}

pub fn validator(schema: &str) -> jsonschema::Validator {
    jsonschema::options().should_validate_formats(true).build(&serde_json::from_str(schema).unwrap()).unwrap()
}

pub fn assert_valid(validator: &jsonschema::Validator, text: &[u8]) {
    let text = str::from_utf8(text).unwrap();
    let value: Value = serde_json::from_str(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    // A repeated key would be lost in `value`, and its colon with it.
    assert_eq!(colons(text), colons(&value.to_string()), "a key is repeated in {text}");
    // This validator reads numbers as floats, so it cannot judge those that a float does not hold.
    let is_inexact = |run: &str| run.len() > 12 || run.contains(['e', 'E']) && run.len() > 1;
    if !outside_strings(text).split(|c: char| !c.is_ascii_digit() && !".eE-+".contains(c)).any(is_inexact) {
        assert!(validator.is_valid(&value), "invalid output: {text}");
    }
}

fn outside_strings(text: &str) -> String {
    text.replace("\\\\", "").replace("\\\"", "").split('"').step_by(2).collect()
}

fn colons(text: &str) -> usize {
    outside_strings(text).matches(':').count()
}

/// Runs `test`, and says which case it was if it fails.
pub fn in_case(name: impl std::fmt::Debug, test: impl FnOnce()) {
    if let Err(panic) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(test)) {
        eprintln!("in the case {name:?}");
        std::panic::resume_unwind(panic);
    }
}
