//! Loading o200k_base (199,998 tokens) from each kind of source.

use base64::prelude::{BASE64_STANDARD, Engine};
use criterion::{Criterion, criterion_group, criterion_main};
use logitgate::{Vocabulary, VocabularyOptions};
use serde_json::{Value, json};

const TOKENS: u32 = 199_998;

fn rank_file(tokens: &[Vec<u8>]) -> String {
    tokens.iter().zip(0..).map(|(token, rank)| format!("{} {rank}\n", BASE64_STANDARD.encode(token))).collect()
}

fn tokenizer_json(tokens: &[Vec<u8>]) -> String {
    let mut unprintable = '\u{100}'..;
    let alphabet: Vec<char> = ('\0'..='ÿ')
        .map(|c| if matches!(c, '!'..='~' | '¡'..='¬' | '®'..='ÿ') { c } else { unprintable.next().unwrap() })
        .collect();
    let piece = |token: &Vec<u8>| token.iter().map(|&byte| alphabet[usize::from(byte)]).collect::<String>();
    let vocab: Value = tokens.iter().map(piece).zip(0..).collect();
    let eos = json!({"id": TOKENS, "content": "<|endoftext|>", "special": true});
    format!("{:#}", json!({"added_tokens": [eos], "decoder": {"type": "ByteLevel"}, "model": {"vocab": vocab}}))
}

fn load(criterion: &mut Criterion) {
    let encoding = tiktoken_rs::o200k_base().unwrap();
    let tokens: Vec<Vec<u8>> = (0..TOKENS).map(|id| encoding.decode_bytes(&[id]).unwrap()).collect();
    let options = VocabularyOptions { eos_token_ids: vec![TOKENS], ..Default::default() };
    let json = tokenizer_json(&tokens);
    let ranks = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&ranks, rank_file(&tokens)).unwrap();

    let mut group = criterion.benchmark_group("vocabulary");
    group.sample_size(20);
    group.bench_function("raw tokens", |b| b.iter(|| Vocabulary::from_tokens(&tokens, &options).unwrap()));
    group.bench_function("rank file", |b| b.iter(|| Vocabulary::from_file(&ranks, &options).unwrap()));
    group.bench_function("tokenizer.json", |b| b.iter(|| Vocabulary::from_tokenizer_json(&json, &options).unwrap()));
}

criterion_group!(benches, load);
criterion_main!(benches);
