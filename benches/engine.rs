//! Compilation, each kind of mask and the matcher's other operations, with llguidance beside ours, on o200k.

use std::hint::black_box;
use std::sync::{Arc, LazyLock};

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use llguidance::api::TopLevelGrammar;
use llguidance::earley::SlicedBiasComputer;
use llguidance::toktrie::{ApproximateTokEnv, InferenceCapabilities, TokEnv, TokRxInfo, TokTrie};
use logitgate::{
    Compiler, Grammar, Matcher, MatcherOptions, Options, TokenId, Vocabulary, VocabularyOptions, fill_bitmasks,
};
use serde_json::{Value, json};

const EOS: TokenId = 199_998;

static TOKENS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let encoding = tiktoken_rs::o200k_base().unwrap();
    (0..EOS).map(|id| encoding.decode_bytes(&[id]).unwrap()).chain([b"\xFF<eos>".to_vec()]).collect()
});

static OURS: LazyLock<Compiler> = LazyLock::new(|| {
    let options = VocabularyOptions { eos_token_ids: vec![EOS], ..Default::default() };
    Compiler::new(Vocabulary::from_tokens(&*TOKENS, &options).unwrap())
});

static THEIRS: LazyLock<llguidance::ParserFactory> = LazyLock::new(|| {
    let tokens: TokEnv = Arc::new(ApproximateTokEnv::new(TokTrie::from(&TokRxInfo::new(EOS + 1, EOS), &TOKENS)));
    let slices = SlicedBiasComputer::json_slices();
    let mut factory = llguidance::ParserFactory::new(&tokens, InferenceCapabilities::default(), &slices).unwrap();
    factory.quiet();
    factory
});

const ORDER: &str = r#"{"type": "object", "required": ["note", "count", "state", "code", "when", "price", "extra"], "properties": {
    "note": {"type": "string"}, "count": {"type": "integer"}, "state": {"enum": ["open", "paid", "shipped", "lost"]},
    "code": {"type": "string", "pattern": "^[a-z][a-z0-9_]*$", "maxLength": 40}, "when": {"type": "string", "format": "date-time"},
    "price": {"type": "number", "minimum": 0, "maximum": 500}, "extra": {"type": "object"}}}"#;

const AN_ORDER: &str = r#"{"note": "leave it at the door", "count": 12, "state": "paid", "code": "spring_sale", "when": "2027-01-02T10:00:00Z", "price": 19.5, "extra": {"gift": true}}"#;

fn compile(schema: &str) -> Grammar {
    OURS.compile_json_schema(schema, &Options::default()).unwrap()
}

fn their_matcher(schema: &str) -> llguidance::Matcher {
    llguidance::Matcher::new(
        THEIRS.create_parser(TopLevelGrammar::from_json_schema(serde_json::from_str(schema).unwrap())),
    )
}

fn tokens(text: &str) -> Vec<TokenId> {
    OURS.vocabulary().encode(text.as_bytes())
}

fn new_mask() -> Vec<u32> {
    vec![0; OURS.vocabulary().mask_words()]
}

fn replay(matcher: &mut Matcher, tokens: &[TokenId], mask: &mut [u32]) {
    for &token in tokens {
        matcher.fill_bitmask(mask).unwrap();
        assert!(matcher.accept_token(token).unwrap());
    }
}

fn tables(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("tables");
    group.sample_size(10).bench_function("logitgate", |b| b.iter(|| Compiler::new(OURS.vocabulary().clone())));
}

fn first_mask(criterion: &mut Criterion) {
    let (mut group, mut mask) = (criterion.benchmark_group("first mask"), new_mask());
    for (name, schema) in [("person", include_str!("../grammars/examples/person.json")), ("order", ORDER)] {
        group.bench_function(BenchmarkId::new("logitgate", name), |b| {
            b.iter(|| compile(schema).matcher().fill_bitmask(&mut mask))
        });
        group.bench_function(BenchmarkId::new("llguidance", name), |b| {
            b.iter(|| their_matcher(schema).compute_mask().unwrap())
        });
    }
}

/// One step: a mask, the next token, and back.
fn steps(criterion: &mut Criterion) {
    let (mut group, mut mask) = (criterion.benchmark_group("step"), new_mask());
    let places = [
        ("before a string", r#""note":"#),
        ("free string", "leave it"),
        ("before a key", r#"door","#),
        ("declared key", r#"door", ""#),
        ("integer", r#""count": "#),
        ("enum", r#""state": ""#),
        ("pattern", "spring"),
        ("format", "2027-01-"),
        ("bounded number", r#""price": "#),
        ("undeclared key", r#""extra": {""#),
    ];
    for (name, end) in places {
        let (before, after) = AN_ORDER.split_at(AN_ORDER.find(end).unwrap() + end.len());
        let (before, next) = (tokens(before), tokens(after)[0]);
        let (mut ours, mut theirs) = (compile(ORDER).matcher(), their_matcher(ORDER));
        assert!(ours.accept_tokens(&before).unwrap());
        theirs.consume_tokens(&before).unwrap();
        group.bench_function(BenchmarkId::new("logitgate", name), |b| {
            b.iter(|| {
                replay(&mut ours, &[next], &mut mask);
                ours.rollback(1)
            })
        });
        group.bench_function(BenchmarkId::new("llguidance", name), |b| {
            b.iter(|| {
                theirs.invalidate_bias_cache();
                black_box(theirs.compute_mask().unwrap());
                theirs.consume_token(next).and_then(|()| theirs.rollback(1)).unwrap();
            })
        });
    }
}

fn operations(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("operation");
    let tokens = tokens(AN_ORDER);
    let (before, next) = (&tokens[..40], &tokens[40..45]);
    let mut matcher = compile(ORDER).matcher();
    assert!(matcher.accept_tokens(before).unwrap());
    group.bench_function("test one token", |b| b.iter(|| matcher.allows_token(black_box(next[0]))));
    group.bench_function("validate 5 tokens", |b| b.iter(|| matcher.validate_tokens(black_box(next))));
    group.bench_function("accept and roll back 1 token", |b| {
        b.iter(|| (matcher.accept_token(black_box(next[0])), matcher.rollback(1)))
    });
    group.bench_function("fork after 40 tokens", |b| b.iter(|| matcher.fork()));
}

fn batch(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("batch of 256");
    let (wide, _) = with_properties(500);
    // Under a budget, each of the 500 keys is priced.
    let budget = MatcherOptions { max_tokens: Some(1000), ..Default::default() };
    let heavy = compile(&wide.to_string()).matcher_with(&budget).unwrap();
    for (name, matcher, text) in [("mixed steps", compile(ORDER).matcher(), AN_ORDER), ("heavy steps", heavy, "{\"")] {
        let tokens = tokens(text);
        let mut matchers = vec![matcher; 256];
        for (index, matcher) in matchers.iter_mut().enumerate() {
            assert!(matcher.accept_tokens(&tokens[..=index % tokens.len()]).unwrap());
        }
        let mut masks = vec![new_mask(); 256];
        let mut rows: Vec<_> = matchers.iter_mut().zip(masks.iter_mut().map(Vec::as_mut_slice)).collect();
        group.bench_function(BenchmarkId::new("loop", name), |b| {
            b.iter(|| rows.iter_mut().try_for_each(|(matcher, row)| matcher.fill_bitmask(row)))
        });
        group.bench_function(BenchmarkId::new("fill_bitmasks", name), |b| b.iter(|| fill_bitmasks(&mut rows)));
    }
}

/// The same made-up word for the same number.
fn word(index: usize) -> String {
    let mut random = fastrand::Rng::with_seed(index as u64);
    let syllables = (0..4).flat_map(|_| [b"bdfgklmnprstvz"[random.usize(..14)], b"aeiou"[random.usize(..5)]]);
    format!("{}_{index}", String::from_utf8(syllables.collect()).unwrap())
}

fn with_properties(count: usize) -> (Value, Value) {
    let properties: Value = (0..count).map(|index| (word(index), json!({"type": "string"}))).collect();
    let members: Value = (0..10).map(|index| (word(index), "some text")).collect();
    (json!({"type": "object", "properties": properties, "additionalProperties": false}), members)
}

fn with_enum_values(count: usize) -> (Value, Value) {
    (json!({"type": "array", "items": {"enum": (0..count).map(word).collect::<Value>()}}), (0..10).map(word).collect())
}

fn with_tools(count: usize) -> (Value, Value) {
    let tool = |index| {
        let properties = json!({"a_name": {"const": word(index)}, "b_arguments": with_properties(12).0});
        json!({"type": "object", "properties": properties, "required": ["a_name", "b_arguments"], "additionalProperties": false})
    };
    (
        json!({"anyOf": (0..count).map(tool).collect::<Value>()}),
        json!({"a_name": word(3), "b_arguments": with_properties(12).1}),
    )
}

fn with_output_length(count: usize) -> (Value, Value) {
    (
        json!({"type": "object", "additionalProperties": {"type": "string"}}),
        (0..count).map(|index| (word(index), "some text")).collect(),
    )
}

/// Compile time, and the time of a whole text as throughput in steps, at one size and at ten times that.
fn scaling(criterion: &mut Criterion) {
    type Make = fn(usize) -> (Value, Value);
    let families: [(&str, Make, usize); 4] = [
        ("properties", with_properties, 500),
        ("enum values", with_enum_values, 10_000),
        ("tools", with_tools, 13),
        ("members written", with_output_length, 1000),
    ];
    for (name, make, size) in families {
        let mut group = criterion.benchmark_group(format!("scaling/{name}"));
        for size in [size, 10 * size] {
            let (schema, text) = make(size);
            let (schema, tokens, mut mask) = (schema.to_string(), tokens(&text.to_string()), new_mask());
            group.sample_size(10).bench_function(BenchmarkId::new("compile", size), |b| b.iter(|| compile(&schema)));
            let grammar = compile(&schema);
            group.throughput(criterion::Throughput::Elements(tokens.len() as u64));
            group.bench_function(BenchmarkId::new("steps", size), |b| {
                b.iter(|| replay(&mut grammar.matcher(), &tokens, &mut mask))
            });
        }
    }
}

criterion_group!(benches, tables, first_mask, steps, operations, batch, scaling);
criterion_main!(benches);
