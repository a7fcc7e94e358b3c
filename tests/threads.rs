//! A compiler's caches, under many threads and many schemas.

mod toy;

use logitgate::{Compiler, Constraint, Grammar, Limits, MatcherOptions, Options};
use serde_json::json;
use toy::{vocabulary, walk};

fn constraints() -> Vec<Constraint> {
    let patterns = ["^[a-z]+@[a-z]+$", "^(ab)*$", "a.{3}$", r"^\d{2}-\w+$", "^[^é]*é", r"^(\S+\s){0,4}\S+$"];
    let schemas = patterns.into_iter().flat_map(|pattern| {
        let string = json!({"type": "string", "pattern": pattern, "minLength": 3, "maxLength": 12});
        let keyed = json!({"type": "object", "propertyNames": {"pattern": pattern}, "minProperties": 2});
        [json!({"type": "array", "items": string, "minItems": 2, "uniqueItems": true}), keyed]
    });
    let regexes = patterns.map(|pattern| Constraint::Regex(pattern.into()));
    schemas.map(|schema| Constraint::JsonSchema(schema.to_string())).chain(regexes).collect()
}

fn masks(grammar: &Grammar, seed: u64) -> [Vec<Vec<u32>>; 2] {
    let matcher = |max_tokens| grammar.matcher_with(&MatcherOptions { max_tokens, ..Default::default() }).unwrap();
    [None, Some(40)].map(|max_tokens| walk(matcher(max_tokens), seed, 40))
}

fn compiler(cache_bytes: usize) -> Compiler {
    Compiler::with_limits(vocabulary(), Limits { cache_bytes, ..Limits::default() })
}

#[test]
fn many_threads_under_a_tiny_cache_give_the_masks_of_one() {
    let constraints = constraints();
    let compile = |compiler: &Compiler, constraint| compiler.compile(constraint, &Options::default()).unwrap();
    let alone = Compiler::new(vocabulary());
    let alone: Vec<_> = constraints.iter().map(|constraint| compile(&alone, constraint)).collect();
    let files: Vec<_> = alone.iter().map(Grammar::to_bytes).collect();
    let expected: Vec<Vec<_>> = alone.iter().map(|grammar| (0..4).map(|seed| masks(grammar, seed)).collect()).collect();
    for cache_bytes in [0, 16 << 10, 128 << 10] {
        let compiler = compiler(cache_bytes);
        let shared: Vec<_> = constraints.iter().map(|constraint| compile(&compiler, constraint)).collect();
        let run = |thread: usize| {
            for index in (0..constraints.len()).map(|index| (index + thread / 4) % constraints.len()) {
                let grammar = match (thread + index) % 3 {
                    0 => shared[index].clone(),
                    1 => compile(&compiler, &constraints[index]),
                    _ => compiler.load(&files[index]).unwrap(),
                };
                assert!(masks(&grammar, thread as u64 % 4) == expected[index][thread % 4], "{:?}", constraints[index]);
            }
        };
        std::thread::scope(|scope| (0..8).for_each(|thread| drop(scope.spawn(move || run(thread)))));
        assert!(compiler.cache_bytes() <= cache_bytes);
    }
}

#[test]
fn ten_thousand_distinct_schemas_stay_under_the_cache_bound() {
    const BOUND: usize = 1 << 20;
    let (compiler, mut most) = (compiler(BOUND), 0);
    for index in 0..10_000 {
        let schema = json!({"type": "string", "pattern": format!("^[a-z]{index}.")}).to_string();
        walk(compiler.compile_json_schema(&schema, &Options::default()).unwrap().matcher(), index, 4);
        most = most.max(compiler.cache_bytes());
    }
    assert!((BOUND / 4..=BOUND).contains(&most), "{most}");
}
