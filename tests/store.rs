//! Stored grammars: round trips, a file of version 1, and damaged and forged files.

mod toy;

use logitgate::{Compiler, Grammar, KeyOrder, Limits, LoadError, MatcherOptions, Options, Whitespace};
use logitgate::{Vocabulary, VocabularyOptions};
use toy::{vocabulary, walk};

/// Written by the first release from [`SCHEMA`] and [`options`]. Never regenerate it.
const VERSION_1: &[u8] = include_bytes!("data/version-1.grammar");

const SCHEMA: &str = r#"{"type": "object", "required": ["id", "pair", "code"], "properties": {
    "id": {"type": "string", "pattern": "^[a-z]{2}-\\d+$", "maxLength": 8},
    "pair": {"type": "string", "pattern": "^(ab)*$", "minLength": 3, "maxLength": 7},
    "code": {"$ref": "urn:code"}}}"#;

fn options() -> Options {
    let documents = vec![("urn:code".to_owned(), r#"{"type": "string", "pattern": "^é?[0-9]{3}$"}"#.to_owned())];
    Options { key_order: KeyOrder::Any, whitespace: Whitespace::Spaced, strict: true, documents, ..Options::default() }
}

fn compile(compiler: &Compiler) -> Grammar {
    compiler.compile_json_schema(SCHEMA, &options()).unwrap()
}

fn walks(grammar: &Grammar) -> Vec<Vec<Vec<u32>>> {
    let matcher = |max_tokens| grammar.matcher_with(&MatcherOptions { max_tokens, ..Default::default() }).unwrap();
    (0..40).map(|seed| walk(matcher((seed % 2 == 0).then_some(60)), seed, 200)).collect()
}

const REVISION: usize = 12;
const HEADER: usize = 48;

/// The file after `edit`, with a checksum that matches.
fn forged(file: &[u8], edit: impl FnOnce(&mut [u8])) -> Vec<u8> {
    let mut bytes = file[..file.len() - 16].to_vec();
    edit(&mut bytes);
    bytes.extend(xxhash_rust::xxh3::xxh3_128(&bytes).to_le_bytes());
    bytes
}

#[test]
fn a_file_of_version_1_gives_the_masks_of_its_source() {
    let loaded = Compiler::new(vocabulary()).load(VERSION_1).unwrap();
    assert_eq!(walks(&loaded), walks(&compile(&Compiler::new(vocabulary()))));
}

#[test]
fn a_loaded_grammar_computes_no_mask_inside_a_pattern() {
    let (first, second) = (Compiler::new(vocabulary()), Compiler::new(vocabulary()));
    let schema: serde_json::Value = SCHEMA.parse().unwrap();
    for schema in ["id", "pair"].map(|name| schema["properties"][name].to_string()) {
        let loaded = second.load(&first.compile_json_schema(&schema, &Options::default()).unwrap().to_bytes()).unwrap();
        let (cached, mut inside) = (second.cache_bytes(), loaded.matcher());
        assert_eq!(inside.accept_tokens(&vocabulary().encode(b"\"")), Ok(true));
        (0..40).for_each(|seed| drop(walk(inside.fork(), seed, 200)));
        assert_eq!(second.cache_bytes(), cached);
    }
}

#[test]
fn the_bytes_do_not_depend_on_the_caches() {
    let bytes = compile(&Compiler::new(vocabulary())).to_bytes();
    for cache_bytes in [0, 4096, 1 << 20] {
        let compiler = Compiler::with_limits(vocabulary(), Limits { cache_bytes, ..Limits::default() });
        let grammar = compile(&compiler);
        let expected = walks(&grammar);
        let loaded = compiler.load(&bytes).unwrap();
        assert_eq!(grammar.to_bytes(), bytes);
        assert_eq!(loaded.to_bytes(), bytes);
        assert_eq!(walks(&loaded), expected);
    }
}

#[test]
fn the_masks_of_a_huge_pattern_are_cut_to_the_bound() {
    let compiler = Compiler::new(vocabulary());
    let schema = r#"{"type": "string", "pattern": "^(a[bc]){1,20000}$"}"#;
    let grammar = compiler.compile_json_schema(schema, &Options::default()).unwrap();
    let bytes = grammar.to_bytes();
    assert!((100_000..8 << 20).contains(&bytes.len()), "{}", bytes.len());
    assert_eq!(walk(compiler.load(&bytes).unwrap().matcher(), 1, 99), walk(grammar.matcher(), 1, 99));
}

#[test]
fn saving_replaces_the_file_and_leaves_no_other() {
    let (folder, grammar) = (tempfile::tempdir().unwrap(), compile(&Compiler::new(vocabulary())));
    let path = folder.path().join("order.grammar");
    std::fs::write(&path, "older").unwrap();
    let permissions = path.metadata().unwrap().permissions();
    grammar.save(&path).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), grammar.to_bytes());
    assert_eq!(path.metadata().unwrap().permissions(), permissions);

    std::fs::create_dir(folder.path().join("folder")).unwrap();
    assert!(grammar.save(folder.path().join("folder")).is_err());
    assert!(grammar.save(folder.path().join("missing/order.grammar")).is_err());
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn every_truncation_and_every_changed_byte_is_refused() {
    let compiler = Compiler::new(vocabulary());
    for length in 0..VERSION_1.len() {
        assert_eq!(compiler.load(&VERSION_1[..length]).unwrap_err(), LoadError::Truncated { length });
        let mut bytes = VERSION_1.to_vec();
        bytes[length] ^= 1 << (length % 8);
        let error = compiler.load(&bytes).unwrap_err();
        assert!(length < HEADER || matches!(error, LoadError::Altered(_)), "{error}");
    }
    assert!(matches!(compiler.load(&[VERSION_1, b"\n"].concat()), Err(LoadError::Altered(_))));
}

#[test]
fn other_refusals_name_their_cause() {
    let compiler = Compiler::new(vocabulary());
    assert_eq!(compiler.load(SCHEMA.as_bytes()).unwrap_err(), LoadError::NotAGrammar);
    let newer = forged(VERSION_1, |bytes| bytes[8] = 200);
    assert_eq!(compiler.load(&newer).unwrap_err(), LoadError::Newer { version: 200 });
    let unknown = forged(VERSION_1, |bytes| bytes[HEADER + r#"{"constraint":{""#.len()] = b'b');
    assert!(matches!(compiler.load(&unknown), Err(LoadError::UnknownSource(why)) if why.contains("bson_schema")));

    let options = VocabularyOptions { eos_token_ids: vec![0], ..Default::default() };
    let other = Compiler::new(Vocabulary::from_tokens((0..128).map(|byte| [byte]), &options).unwrap());
    assert_eq!(other.load(VERSION_1).unwrap_err(), LoadError::OtherVocabulary);
    let small = Compiler::with_limits(vocabulary(), Limits { schema_bytes: 10, ..Limits::default() });
    assert!(small.load(VERSION_1).unwrap_err().to_string().contains("`schema_bytes`"));
}

fn masks_start(file: &[u8]) -> usize {
    HEADER + u64::from_le_bytes(*file[32..].first_chunk().unwrap()) as usize
}

#[test]
fn the_masks_of_another_revision_are_ignored() {
    let compiler = Compiler::new(vocabulary());
    let file = forged(VERSION_1, |bytes| {
        bytes[REVISION..][..4].fill(0xFF);
        bytes[masks_start(VERSION_1)..].fill(0xAB);
    });
    assert_eq!(walks(&compiler.load(&file).unwrap()), walks(&compile(&compiler)));
}

#[test]
fn forged_masks_change_neither_what_is_accepted_nor_another_grammar() {
    let honest = compile(&Compiler::new(vocabulary()));
    let (file, compiler, mut random) = (honest.to_bytes(), Compiler::new(vocabulary()), fastrand::Rng::with_seed(1));
    let (mut mask, mut expected) = (vec![0; vocabulary().mask_words()], vec![0; vocabulary().mask_words()]);
    let mut wrong_masks = 0;
    for word in (masks_start(&file)..file.len() - 16).step_by(4) {
        for value in [0, 1, u32::MAX] {
            let bytes = forged(&file, |bytes| bytes[word..][..4].copy_from_slice(&value.to_le_bytes()));
            let Ok(grammar) = compiler.load(&bytes) else { continue };
            let (mut matcher, mut reference) = (grammar.matcher(), honest.matcher());
            while !matcher.is_terminated() {
                matcher.fill_bitmask(&mut mask).unwrap();
                reference.fill_bitmask(&mut expected).unwrap();
                wrong_masks += usize::from(mask != expected);
                for token in toy::tokens(&mask.iter().zip(&expected).map(|(a, b)| a & !b).collect::<Vec<_>>()) {
                    assert!(!grammar.vocabulary().token_bytes(token).is_empty(), "a special token is offered");
                    assert_eq!(matcher.accept_token(token), Ok(false));
                }
                let token = random.choice(toy::tokens(&expected)).unwrap();
                assert!(matcher.accept_token(token).unwrap() && reference.accept_token(token).unwrap());
            }
        }
    }
    assert!(wrong_masks > 0);
    assert_eq!(walks(&compile(&compiler)), walks(&honest));
}
