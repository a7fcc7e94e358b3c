//! Each source of tokens gives the bytes that its own decoder writes.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use logitgate::{Vocabulary, VocabularyError, VocabularyOptions};
use serde_json::{Value, json};

fn eos(ids: &[u32]) -> VocabularyOptions {
    VocabularyOptions { eos_token_ids: ids.to_vec(), ..Default::default() }
}

fn added(id: usize, content: &str, special: bool) -> Value {
    json!({"id": id, "content": content, "special": special,
           "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
}

fn numbered(pieces: impl IntoIterator<Item = String>) -> Value {
    pieces.into_iter().zip(0..).map(|(piece, id)| (piece, Value::from(id))).collect()
}

/// Token `b` is byte `b`, then come ` a`, `<|end|>` (special) and `<tool>` (added, not special).
fn byte_level() -> Value {
    let mut unprintable = 0x100..;
    let bytes = (0..=255u32).map(|byte| match byte {
        0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF => byte,
        _ => unprintable.next().unwrap(),
    });
    let pieces = bytes.map(|code| char::from_u32(code).unwrap().to_string()).chain(["Ġa".into()]);
    let step = json!({"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": false});
    json!({
        "added_tokens": [added(257, "<|end|>", true), added(258, "<tool>", false)],
        "pre_tokenizer": step, "decoder": step,
        "model": {"type": "BPE", "vocab": numbered(pieces), "merges": [["Ġ", "a"]]}
    })
}

/// As in Llama 2: `<unk>`, `</s>`, the 256 bytes, then pieces from id 258.
fn byte_fallback() -> Value {
    let pieces = ["<unk>".into(), "</s>".into()].into_iter().chain((0..=255).map(|byte| format!("<0x{byte:02X}>")));
    let pieces = pieces.chain(["▁", "a", "b", "▁a", "ab"].map(String::from));
    json!({
        "added_tokens": [added(1, "</s>", true)],
        "normalizer": {"type": "Sequence", "normalizers": [
            {"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"}, {"type": "Fuse"},
            {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
        "model": {"type": "BPE", "unk_token": "<unk>", "byte_fallback": true,
                  "vocab": numbered(pieces), "merges": [["a", "b"], ["▁", "a"]]}
    })
}

fn load(file: &Value, options: &VocabularyOptions) -> Result<Vocabulary, VocabularyError> {
    Vocabulary::from_tokenizer_json(&format!("{file:#}"), options)
}

fn spelled(vocabulary: &Vocabulary, text: &[u8]) -> Vec<u8> {
    vocabulary.encode(text).into_iter().flat_map(|id| vocabulary.token_bytes(id)).copied().collect()
}

#[test]
fn byte_level_tokens_cover_every_byte() {
    let vocabulary = load(&byte_level(), &eos(&[257])).unwrap();
    for byte in 0..=255 {
        assert_eq!(vocabulary.token_bytes(byte.into()), [byte]);
    }
    assert_eq!([256, 257, 258, 259].map(|id| vocabulary.token_bytes(id)), [&b" a"[..], b"", b"<tool>", b""]);
    assert_eq!(["<|end|>", "<tool>", "a"].map(|name| vocabulary.special_token(name)), [Some(257), Some(258), None]);
    assert!(!vocabulary.adds_leading_space());
    assert_eq!(vocabulary.encode(b"a a<tool>"), [97, 256, 258]);
    for text in [&b"<|end|>"[..], b"\x80 a\xE2\x82", b""] {
        assert_eq!(spelled(&vocabulary, text), text);
    }
}

#[test]
fn byte_fallback_gives_two_ids_the_same_bytes() {
    let vocabulary = load(&byte_fallback(), &VocabularyOptions::default()).unwrap();
    assert_eq!(vocabulary.eos_token_ids(), [1]);
    assert_eq!([0, 2 + 0x61, 259, 261].map(|id| vocabulary.token_bytes(id)), [&b""[..], b"a", b"a", b" a"]);
    assert!(vocabulary.adds_leading_space());
    assert_eq!(vocabulary.encode("aé".as_bytes()), [259, 2 + 0xC3, 2 + 0xA9]);
}

#[cfg(feature = "tokenizers")]
#[test]
fn the_models_merges_decide_the_split() {
    let tokenizer: tokenizers::Tokenizer = byte_fallback().to_string().parse().unwrap();
    let vocabulary = Vocabulary::from_tokenizer(&tokenizer, &eos(&[1])).unwrap();
    assert_eq!(vocabulary.encode(b"b ab"), [260, 258, 262], "the longest match would take ` a`");
    assert_eq!(vocabulary.fingerprint(), load(&byte_fallback(), &eos(&[1])).unwrap().fingerprint());
}

#[test]
fn unigram_pieces_are_read_in_order() {
    let step = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"});
    let file = json!({
        "pre_tokenizer": step, "decoder": step,
        "model": {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0], ["end", 0], ["▁a", -1], ["a", -2], ["<0x41>", -3]]}
    });
    let vocabulary = load(&file, &eos(&[1])).unwrap();
    assert_eq!(vocabulary.tokens().collect::<Vec<_>>(), [(2, &b" a"[..]), (3, b"a"), (4, b"<0x41>")]);
    assert!(vocabulary.adds_leading_space());
    assert_eq!(vocabulary.encode(b"a a?a"), [3, 2]);
}

#[test]
fn a_character_that_cannot_be_finished_is_never_started() {
    let tokens = |continuations: std::ops::Range<u8>| {
        let whole = [b"\xE2\x82".to_vec(), "€".into(), b"a".to_vec()];
        Vocabulary::from_tokens(whole.into_iter().chain(continuations.map(|byte| vec![byte])), &eos(&[99])).unwrap()
    };
    assert_eq!(tokens(0x80..0xC0).token_bytes(0), b"\xE2\x82");
    assert_eq!(tokens(0x80..0xBF).tokens().map(|(id, _)| id).collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn size_pads_or_drops_added_tokens_but_never_ordinary_ones() {
    let sized = |size, id| load(&byte_level(), &VocabularyOptions { size: Some(size), ..eos(&[id]) });
    assert_eq!(sized(321, 257).unwrap().mask_words(), 11);
    assert_eq!(sized(258, 257).unwrap().special_token("<tool>"), None);
    assert!(matches!(sized(200, 0), Err(VocabularyError::OutOfRange { id: 256, size: 200 })));
    assert!(matches!(sized(usize::MAX, 0), Err(VocabularyError::TooLarge { .. })));
    assert!(matches!(load(&byte_level(), &eos(&[259])), Err(VocabularyError::OutOfRange { id: 259, size: 259 })));
}

#[test]
fn unusable_sources_are_refused() {
    let mut word_piece = byte_level();
    word_piece["decoder"] = json!({"type": "WordPiece", "prefix": "##"});
    assert!(matches!(load(&word_piece, &eos(&[0])), Err(VocabularyError::Unsupported(_))));
    assert!(matches!(load(&json!({"type": "object"}), &eos(&[0])), Err(VocabularyError::Json(_))));
    assert!(matches!(load(&byte_level(), &eos(&[])), Err(VocabularyError::NoEos)));
    assert!(matches!(Vocabulary::from_tokens([""], &eos(&[0])), Err(VocabularyError::NoText)));
    assert!(matches!(Vocabulary::from_tokens(["a"], &eos(&[u32::MAX])), Err(VocabularyError::TooLarge { .. })));
    assert!(matches!(Vocabulary::from_file("no/such/file", &eos(&[0])), Err(VocabularyError::Read { .. })));
}

#[test]
fn a_model_folder_supplies_eos_ids_and_size() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, value: Value| fs::write(folder.path().join(name), format!("\u{feff}{value:#}\r\n")).unwrap();
    write("tokenizer.json", byte_level());
    write("config.json", json!({"eos_token_id": 1, "text_config": {"vocab_size": 320}}));
    write("generation_config.json", json!({"eos_token_id": [4, 3]}));
    write("tokenizer_config.json", json!({"eos_token": {"content": "<|end|>"}}));
    let vocabulary = Vocabulary::from_file(folder.path(), &VocabularyOptions::default()).unwrap();
    assert_eq!((vocabulary.size(), vocabulary.eos_token_ids()), (320, &[3, 4, 257][..]));
    assert_eq!(vocabulary.token_bytes(3), b"");
}

#[test]
fn a_rank_file_merges_by_rank() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ranks");
    let tokens = ["a", "b", "c", "bc", "ab"];
    let lines = tokens.iter().zip(0..).map(|(token, rank)| format!("{} {rank}\r\n", BASE64_STANDARD.encode(token)));
    fs::write(&path, format!("\u{feff}{}\r\n", lines.collect::<String>())).unwrap();
    let options = VocabularyOptions { special_tokens: vec![("<call>".into(), 6)], ..eos(&[7]) };
    let vocabulary = Vocabulary::from_file(&path, &options).unwrap();
    assert_eq!((vocabulary.size(), vocabulary.special_token("<call>")), (8, Some(6)));
    assert_eq!(vocabulary.encode(b"abcab"), [0, 3, 4]);
    assert_eq!(Vocabulary::from_tokens(tokens, &options).unwrap().encode(b"abcab"), [4, 2, 4]);

    fs::write(&path, "YQ== 0\nnonsense\n").unwrap();
    assert!(matches!(Vocabulary::from_file(&path, &options), Err(VocabularyError::Ranks { line: 2 })));
}

#[test]
fn the_fingerprint_is_fixed_and_tells_vocabularies_apart() {
    let fingerprint = |tokens: [&str; 2], id| Vocabulary::from_tokens(tokens, &eos(&[id])).unwrap().fingerprint();
    let first = fingerprint(["a", "bc"], 2);
    assert_eq!(
        u128::from_le_bytes(first),
        255144576072610409240958532138471859852,
        "saved grammars depend on this value"
    );
    assert_ne!(first, fingerprint(["ab", "c"], 2));
    assert_ne!(first, fingerprint(["a", "bc"], 3));
}

#[test]
fn a_serialized_vocabulary_keeps_its_tokens_and_its_tokenizer() {
    for (file, id) in [(byte_level(), 257), (byte_fallback(), 1)] {
        let vocabulary = load(&file, &VocabularyOptions { size: Some(300), ..eos(&[id]) }).unwrap();
        let copy: Vocabulary = serde_json::from_slice(&serde_json::to_vec(&vocabulary).unwrap()).unwrap();
        assert_eq!(copy.fingerprint(), vocabulary.fingerprint());
        assert_eq!(copy.encode(b"b ab"), vocabulary.encode(b"b ab"));
    }
}
