//! Any pattern is refused or compiles, and then agrees with a backtracking engine.
#![no_main]

use libfuzzer_sys::fuzz_target;
use logitgate::{NoteKind, Options, TokenId};
use logitgate_fuzz::operations::Run;
use logitgate_fuzz::{COMPILER, split};
use serde_json::json;

fuzz_target!(|input: &[u8]| {
    let Some((pattern, mut choices)) = split(input) else { return };
    let (min, max) = choices.one_of(&[(0, 1000), (0, 1000), (0, 3), (2, 5), (4, 4), (3, 1000)]);
    let is_negated = choices.below(4) == 0;
    let test = if is_negated { json!({"not": {"pattern": pattern}}) } else { json!({"pattern": pattern}) };
    let schema = json!({"type": "string", "minLength": min, "maxLength": max, "allOf": [test]});
    let Ok(grammar) = COMPILER.compile_json_schema(&schema.to_string(), &Options::default()) else { return };
    let output = Run::new(&grammar, &mut choices).generate(8, &mut choices);

    // The oracle takes exponential time on nested repeats and long texts, and finds no empty match for `\ud83d*`.
    let has_surrogate = pattern.to_lowercase().replace(['{', '0'], "").contains(r"\ud");
    let is_reliable = !has_surrogate && pattern.matches(['*', '+', '{']).count() <= 3 && pattern.len() <= 48;
    let Some(oracle) = is_reliable.then(|| regress::Regex::with_flags(pattern, "u").ok()).flatten() else { return };
    let is_valid =
        |text: &str| (min..=max).contains(&text.chars().count()) && oracle.find(text).is_some() != is_negated;
    if let Some(text) = output.map(|json| serde_json::from_str::<String>(&json).unwrap()) {
        assert!(text.len() > 12 || is_valid(&text), "{schema} gave {text:?}");
    }
    let is_exact = grammar.report().notes.iter().all(|note| note.kind != NoteKind::Narrowed);
    let characters: Vec<char> = pattern.chars().chain("ab1 \né😀".chars()).collect();
    for _ in 0..16 {
        let text: String = (0..choices.below(6)).map(|_| choices.one_of(&characters)).collect();
        let tokens: Vec<TokenId> = grammar.vocabulary().encode(json!(text).to_string().as_bytes());
        let is_accepted = grammar.matcher().accept_tokens(&tokens).unwrap();
        assert!(is_accepted == is_valid(&text) || !is_accepted && !is_exact, "{schema} on {text:?}");
    }
});
