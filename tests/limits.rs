//! Schemas from strangers: each is refused by a named limit or works, on a small stack.

mod toy;

use std::sync::LazyLock;

use logitgate::{Compiler, ErrorKind, Grammar, Limits, MatcherError, MatcherOptions, Options, SchemaError};
use logitgate::{Vocabulary, VocabularyOptions};
use serde_json::{Map, Value, json};
use toy::{vocabulary, walk};

static DEFAULT: LazyLock<Compiler> = LazyLock::new(|| Compiler::new(vocabulary()));

/// A hundredth of the default work, so that small schemas reach it and the tests stay quick.
static SMALL: LazyLock<Compiler> = LazyLock::new(|| {
    Compiler::with_limits(vocabulary(), Limits { work: 200_000, pattern_states: 1000, ..Limits::default() })
});

fn on_small_stack<T: Send>(run: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().stack_size(512 << 10);
    std::thread::scope(|scope| thread.spawn_scoped(scope, run).unwrap().join().unwrap())
}

fn compile(compiler: &Compiler, schema: impl ToString) -> Result<Grammar, SchemaError> {
    let schema = schema.to_string();
    on_small_stack(|| compiler.compile_json_schema(&schema, &Options::default()))
}

#[track_caller]
fn assert_refused(compiler: &Compiler, schema: impl ToString, limit: &str) {
    let error = compile(compiler, schema).map(drop).unwrap_err();
    assert!(
        error.kind == ErrorKind::Limit && error.message.contains(&format!("`{limit}` limit")),
        "{:.300}",
        error.message
    );
}

fn least_budget(grammar: &Grammar) -> usize {
    match grammar.matcher_with(&MatcherOptions { max_tokens: Some(0), ..Default::default() }) {
        Err(MatcherError::BudgetTooSmall { minimum, .. }) => minimum,
        other => panic!("{other:?}"),
    }
}

/// It compiles with nothing left out, and a walk finishes within the least budget.
#[track_caller]
fn assert_fits(compiler: &Compiler, schema: impl ToString) {
    let grammar = compile(compiler, schema).unwrap();
    assert!(grammar.report().is_exact(), "{}", grammar.report());
    on_small_stack(|| {
        let least = least_budget(&grammar);
        let matcher = grammar.matcher_with(&MatcherOptions { max_tokens: Some(least), ..Default::default() }).unwrap();
        assert!(walk(matcher, 1, least + 1).len() <= least);
    });
}

fn list(count: usize, item: impl Fn(usize) -> Value) -> Value {
    (0..count).map(item).collect()
}

/// An object with the keys `k0`, `k1` and so on.
fn keyed(count: usize, value: impl Fn(usize) -> Value) -> Value {
    (0..count).map(|index| (format!("k{index}"), value(index))).collect::<Map<_, _>>().into()
}

fn reference(index: usize) -> Value {
    json!({"$ref": format!("#/$defs/k{index}")})
}

/// Definitions that each `link` to the next.
fn chain(links: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let definition = |index| if index < links { link(reference(index + 1)) } else { last.clone() };
    json!({"$defs": keyed(links + 1, definition), "$ref": "#/$defs/k0"})
}

/// Properties that each add a keyword of their own to one definition.
fn reused(definition: Value, keyword: &str) -> Value {
    let property = |index: usize| json!({"$ref": "#/$defs/k0", keyword: 100_000 + index});
    json!({"$defs": {"k0": definition}, "properties": keyed(200, property)})
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}true{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn large_real_schemas_fit() {
    assert_fits(&DEFAULT, json!({"enum": list(100_000, |index| json!(format!("value number {index}")))}));
    assert_fits(&DEFAULT, json!({"enum": list(100_000, |index| json!(index * 7))}));
    let property = |index| json!({"type": "string", "pattern": format!("^a{index}[a-z]+$"), "maxLength": 20});
    assert_fits(&DEFAULT, json!({"type": "object", "properties": keyed(5000, property), "required": ["k77"]}));
    let tool = |tool: usize| {
        let arguments = json!({"properties": keyed(30, |index| json!({"type": "integer", "maximum": tool * index}))});
        let properties = json!({"name": {"const": format!("tool{tool}")}, "arguments": arguments});
        json!({"type": "object", "properties": properties, "required": ["name", "arguments"]})
    };
    assert_fits(&DEFAULT, json!({"oneOf": list(128, tool)}));
}

#[test]
fn size_is_limited() {
    assert_refused(&DEFAULT, " ".repeat(16 << 20) + "{}", "schema_bytes");
    let options = Options { documents: vec![("urn:a".into(), " ".repeat(16 << 20))], ..Options::default() };
    assert!(DEFAULT.compile_json_schema("{}", &options).unwrap_err().message.contains("`schema_bytes`"));
    assert!(DEFAULT.compile_choice(&[" ".repeat(17 << 20)]).unwrap_err().message.contains("`schema_bytes`"));
}

#[test]
fn nesting_is_limited_and_never_overflows_the_stack() {
    let levels = [
        (r#"{"type":"array","minItems":1,"items":"#, "}"),
        (r#"{"type":"object","required":["a"],"properties":{"a":"#, "}}"),
        (r#"{"not":{"not":"#, "}}"),
        (r#"{"anyOf":[{"type":"null"},"#, "]}"),
        (r#"{"else":false,"if":"#, "}"),
    ];
    for (open, close) in levels {
        assert_fits(&DEFAULT, nested(open, close, 250));
        assert_refused(&DEFAULT, nested(open, close, 2000), "nesting");
    }
    assert_fits(&DEFAULT, format!(r#"{{"const":{}}}"#, nested("[", "]", 500)));
    assert_refused(&DEFAULT, format!(r#"{{"const":{}}}"#, nested("[", "]", 10_000)), "nesting");
    assert_fits(&DEFAULT, format!(r#"{{"default":{}}}"#, nested("[", "]", 1_000_000)));
    assert_fits(&DEFAULT, chain(500, |next| next, json!({})));
    assert_refused(&DEFAULT, chain(5000, |next| next, json!({})), "nesting");
    assert_fits(&DEFAULT, chain(3000, |next| json!({"type": "array", "items": next, "minItems": 1}), json!({})));
    for depth in [120, 10_000] {
        let format = nested(r#"{"type":"optional","content":"#, "}", depth).replace("true", r#"{"type":"any_text"}"#);
        let tag = format!(r#"{{"type":"structural_tag","format":{format}}}"#);
        assert_eq!(on_small_stack(|| DEFAULT.compile_structural_tag(&tag, &Options::default())).is_ok(), depth == 120);
    }
}

#[test]
fn the_deepest_pattern_fits_at_any_depth_of_a_schema() {
    for links in (0..500).step_by(20) {
        // A `oneOf` builds this automaton in the middle of the chain, and no two are alike for the cache.
        let pattern = "(?!b|a".repeat(64) + &")*".repeat(64) + &links.to_string();
        let last = json!({"oneOf": [{"type": "string", "pattern": pattern}, {"type": "string", "pattern": "^$"}]});
        assert_fits(&DEFAULT, chain(links, |next| next, last));
    }
}

#[test]
fn diamonds_do_not_double() {
    let last = json!({"type": "object", "properties": {"a": {"type": "null"}}, "required": ["a"]});
    assert_fits(&SMALL, chain(200, |next| json!({"allOf": [next, next]}), last.clone()));
    assert_refused(&SMALL, chain(200, |next| json!({"anyOf": [next, next]}), last), "work");
}

#[test]
fn recursive_branches_that_patterns_tell_apart_need_no_complement() {
    let branch = |index| {
        let tag = json!({"type": "string", "pattern": format!("^(tag|TAG){index}$")});
        json!({"type": "object", "properties": {"tag": tag, "content": {"$ref": "#"}}, "required": ["tag"]})
    };
    assert_fits(&SMALL, json!({"oneOf": list(12, branch)}));
    let overlapping = json!({"type": "string", "oneOf": [{"pattern": "^a"}, {"pattern": "b$"}]}).to_string();
    let checked = logitgate::check(&overlapping, &Options::default()).unwrap();
    assert_eq!([r#""a""#, r#""ab""#].map(|text| checked.check_text(text.as_bytes()).is_ok()), [true, false]);
}

#[test]
fn work_is_limited() {
    let long = "a".repeat(50_000);
    let key = |index| format!("k{index}");
    let either = |index| json!({"anyOf": [{"required": [key(index)]}, {"required": [key(index + 40)]}]});
    let schemas = [
        json!({"enum": list(100_000, |index| json!(index))}),
        json!({"oneOf": list(1000, |index| json!({"properties": {key(index): {"type": "null"}}}))}),
        json!({"not": {"oneOf": list(1000, |_| json!(false))}}),
        json!({"allOf": list(300, |index| json!({"if": {"required": [key(index)]}, "then": {"maxProperties": index}}))}),
        json!({"allOf": list(3000, |index| json!({"items": {"minimum": index}}))}),
        json!({"allOf": list(3000, |index| json!({"not": {"const": index}}))}),
        json!({"allOf": list(1000, |index| json!({"pattern": key(index)}))}),
        json!({"not": {"prefixItems": list(3000, |_| json!({"type": "null"}))}}),
        json!({"dependentRequired": keyed(40, |_| json!([])), "allOf": list(40, either)}),
        json!({"prefixItems": list(100, |index| json!({"contains": {}, "minContains": 30_000 - index}))}),
        json!({"properties": {&long: keyed(100, |_| json!("an unknown keyword"))}}),
        json!({"$id": format!("urn:a/{long}/"), "properties": keyed(100, |index| json!({"$id": key(index)}))}),
        json!({"$dynamicRef": "#k0", "$defs": keyed(3000, |index| json!({"$dynamicAnchor": key(index)}))}),
        reused(json!({"const": long}), "maxLength"),
        reused(json!({"properties": {&long: {}}}), "maxProperties"),
        reused(json!({"enum": list(1000, |index| json!(index))}), "maximum"),
        reused(json!({"pattern": "^(ab|c)*$"}), "minLength"),
    ];
    for (index, schema) in schemas.iter().enumerate() {
        println!("schema {index}");
        assert_refused(&SMALL, schema, "work");
    }
}

#[test]
fn the_schemas_of_a_structural_tag_share_the_work_limit() {
    let element =
        |index: usize| json!({"type": "json_schema", "json_schema": {"enum": list(2000, |at| json!(at + index))}});
    let tag =
        |count| json!({"type": "structural_tag", "format": {"type": "sequence", "elements": list(count, element)}});
    let compile = |count| SMALL.compile_structural_tag(&tag(count).to_string(), &Options::default());
    assert!(compile(1).is_ok());
    assert!(compile(8).unwrap_err().message.contains("`work` limit"));
}

#[test]
fn a_structural_tag_counts_each_reading_of_a_long_text() {
    let long = "a".repeat(100_000);
    let repeated = |content| json!({"type": "repeat", "min": 1000, "max": 1000, "content": content});
    let class = |index| json!({"type": "regex", "pattern": format!("[{}]{index}", r"\p{Lu}".repeat(20))});
    for format in [
        repeated(json!({"type": "regex", "pattern": format!("[{}]", &long[..20_000])})),
        repeated(json!({"type": "json_schema", "json_schema": {"default": long}})),
        json!({"type": "sequence", "elements": list(10, class)}),
    ] {
        let tag = json!({"type": "structural_tag", "format": format}).to_string();
        assert!(SMALL.compile_structural_tag(&tag, &Options::default()).unwrap_err().message.contains("`work` limit"));
    }
}

#[test]
fn patterns_count_the_work_of_building_them_whatever_comes_of_it() {
    for pattern in ["^(?!.*a.{20}b)", "(ab){400}", "(a.{300})[]", r"[\p{L}\p{L}\p{L}]"] {
        let schema = json!({"properties": keyed(400, |index| json!({"pattern": format!("{pattern}{index}")}))});
        // The second time, the automata are in the cache.
        (0..2).for_each(|_| assert_refused(&SMALL, &schema, "work"));
    }
    let error = compile(&SMALL, json!({"type": "string", "pattern": "(ab){5000}"})).unwrap_err();
    assert!(error.message.contains("`pattern_states` limit"), "{error}");
    assert!(SMALL.compile_regex("(ab){5000}").unwrap_err().message.contains("`pattern_states` limit"));
    assert!(compile(&DEFAULT, json!({"type": "string", "pattern": nested("(", ")", 100_000)})).is_err());
}

#[test]
fn counts_in_the_billions_are_never_unrolled() {
    let count = 4_000_000_000u64;
    for schema in [json!({"type": "array", "minItems": count}), json!({"type": "string", "minLength": count})] {
        let grammar = compile(&SMALL, schema).unwrap();
        assert_eq!(walk(grammar.matcher(), 1, 20).len(), 20);
        assert!(least_budget(&grammar) > 100_000_000);
    }
    assert_refused(&SMALL, json!({"type": "array", "minItems": count, "uniqueItems": true}), "work");
    assert_refused(&SMALL, json!({"type": "object", "minProperties": count}), "work");
    let contains = json!({"type": "array", "contains": {}, "minContains": count});
    for schema in [contains, json!({"type": "string", "pattern": "a", "minLength": count})] {
        assert_eq!(compile(&SMALL, schema).unwrap_err().kind, ErrorKind::Unsupported);
    }
}

#[test]
fn a_budget_holds_when_its_costs_would_take_too_long_to_settle() {
    // Each pass over the costs finds the cheap way for one more definition.
    let definition = |index: usize| match index {
        0 => json!({"type": "null"}),
        _ => json!({"type": ["array", "string"], "minLength": 30_000, "minItems": 1, "items": reference(index - 1)}),
    };
    let properties: Value = (0..600).map(|index| (format!("k{index:03}"), reference(index))).collect();
    let schema = |index: usize| {
        let required = [format!("k{index:03}")];
        json!({"$defs": keyed(600, definition), "type": "object", "properties": properties, "required": required})
    };
    let least = |compiler, index| least_budget(&compile(compiler, schema(index)).unwrap());
    assert!(least(&SMALL, 599) > least(&DEFAULT, 599));
    (60..120).step_by(20).chain([599]).for_each(|index| assert_fits(&SMALL, schema(index)));
}

#[test]
fn long_tokens_overflow_no_stack() {
    let runs = ["a", "[", "1", " ", r#"{"":"#, r"\n"].map(|piece| piece.repeat(1024 / piece.len()).into_bytes());
    let tokens = (0..=255).map(|byte| vec![byte]).chain(runs).chain([vec![b'a'; 100_000]]);
    let options = VocabularyOptions { eos_token_ids: vec![0], ..Default::default() };
    let vocabulary = Vocabulary::from_tokens(tokens, &options).unwrap();
    assert_eq!([256, 262].map(|token| vocabulary.token_bytes(token).len()), [1024, 0]);
    on_small_stack(|| {
        let compiler = Compiler::new(vocabulary);
        let schemas = [
            json!(true),
            json!({"const": "a".repeat(3000)}),
            json!({"type": "string", "pattern": "^(aa|\n)*b$"}),
            json!({"type": "object", "properties": {"a".repeat(3000): {}}, "propertyNames": {"maxLength": 3000}}),
        ];
        let json = schemas.iter().map(|schema| compiler.compile_json_schema(&schema.to_string(), &Options::default()));
        for grammar in json.chain([compiler.compile_regex("(aa|1)*b")]).map(Result::unwrap) {
            for max_tokens in [None, Some(least_budget(&grammar) + 4)] {
                let mut matcher = grammar.matcher_with(&MatcherOptions { max_tokens, ..Default::default() }).unwrap();
                let (mut mask, mut reference) = ([0; 9], [0; 9]);
                for token in [b'{'.into(), b'"'.into(), 256, 256] {
                    matcher.fill_bitmask(&mut mask).unwrap();
                    matcher.fill_reference_bitmask(&mut reference).unwrap();
                    assert_eq!(mask, reference);
                    matcher.accept_token(token).unwrap();
                }
            }
        }
    });
}

#[test]
fn a_file_as_people_save_it_gives_the_same_grammar() {
    let schema = json!({"type": "object", "properties": {"a": {"enum": [1, "b"]}, "b": { }}, "required": ["a"]});
    let saved = format!("\u{feff}\r\n{schema:#}\r\n\t ").replace('\n', "\r\n").replace("{}", "{ }");
    let [clean, saved] = [schema.to_string(), saved].map(|text| compile(&DEFAULT, text).unwrap());
    (0..20).for_each(|seed| assert_eq!(walk(saved.matcher(), seed, 50), walk(clean.matcher(), seed, 50)));
}

#[test]
fn a_syntax_error_gives_its_line_and_column() {
    let error = compile(&DEFAULT, "\u{feff}{\r\n  \"type\": \"object\",\r\n  'a': 1\r\n}").unwrap_err();
    assert!(error.kind == ErrorKind::Syntax && error.message.contains("line 3 column 3"), "{error}");
}

#[test]
fn a_request_field_or_tool_is_refused_with_the_place_of_its_schema() {
    let schema = json!({"type": "object"});
    let format = json!({"type": "json_schema", "json_schema": {"name": "a", "schema": schema}});
    for (wrapper, pointer) in [
        (json!({"response_format": format}), "/response_format/json_schema/schema"),
        (format, "/json_schema/schema"),
        (json!({"type": "json_schema", "name": "a", "schema": schema}), "/schema"),
        (json!({"type": "function", "function": {"name": "a", "parameters": schema}}), "/function/parameters"),
        (json!({"name": "a", "description": "b", "input_schema": schema}), "/input_schema"),
    ] {
        let error = compile(&DEFAULT, wrapper).unwrap_err();
        assert!(error.message.contains("tool object") && error.message.ends_with(pointer), "{error}");
    }
}
