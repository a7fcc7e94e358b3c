//! Any file is refused or loads, even with its checksum forged, and then changes no other grammar's masks.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use logitgate::{Compiler, Options};
use logitgate_fuzz::{COMPILER, Choices, toy};

const SCHEMAS: [&str; 4] = [
    r#"{"type": "string", "pattern": "^[a-z]{2}-\\d+$", "maxLength": 6}"#,
    r#"{"type": "string", "pattern": "^(ab)*$", "minLength": 3, "maxLength": 7}"#,
    r#"{"type": "object", "patternProperties": {"^a.?$": {"type": "string", "pattern": "é"}}, "minProperties": 1}"#,
    r#"{"type": "array", "items": {"type": "string", "pattern": "^a?b?$"}, "uniqueItems": true, "minItems": 2}"#,
];

/// What a compiler that loads nothing makes of a schema.
struct Honest {
    file_without_checksum: Vec<u8>,
    walk: Vec<Vec<u32>>,
}

static HONEST: LazyLock<[Honest; 4]> = LazyLock::new(|| {
    SCHEMAS.map(|schema| {
        let grammar = Compiler::new(toy::vocabulary()).compile_json_schema(schema, &Options::default()).unwrap();
        let file_without_checksum = grammar.to_bytes().split_last_chunk::<16>().unwrap().0.to_vec();
        Honest { file_without_checksum, walk: toy::walk(grammar.matcher(), 1, 12) }
    })
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let file = &HONEST[seed as usize / 16 % 4].file_without_checksum;
    if seed.is_multiple_of(16) && file.len() <= max_size {
        data[..file.len()].copy_from_slice(file);
        return file.len();
    }
    // A change of size is refused at once, so most changes keep it.
    let limit = if seed.is_multiple_of(4) || size == 0 { max_size } else { size };
    fuzzer_mutate(data, size, limit).max(if limit == size { size } else { 0 })
});

fuzz_target!(|input: &[u8]| {
    _ = COMPILER.load(input);
    let file = [input, &xxhash_rust::xxh3::xxh3_128(input).to_le_bytes()].concat();
    let Ok(grammar) = COMPILER.load(&file) else { return };
    let (mut matcher, mut choices) = (grammar.matcher(), Choices::new(&file[input.len()..]));
    let mut mask = vec![0; grammar.vocabulary().mask_words()];
    while matcher.token_count() < 12 && matcher.fill_bitmask(&mut mask).is_ok() {
        matcher.forced_tokens();
        matcher.fill_reference_bitmask(&mut mask).unwrap();
        assert_eq!(matcher.accept_token(choices.one_of(&toy::tokens(&mask))), Ok(true));
    }
    grammar.to_bytes();
    for (schema, honest) in SCHEMAS.iter().zip(&*HONEST) {
        let grammar = COMPILER.compile_json_schema(schema, &Options::default()).unwrap();
        assert_eq!(toy::walk(grammar.matcher(), 1, 12), honest.walk);
    }
});
