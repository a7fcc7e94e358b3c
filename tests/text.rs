//! Regular expressions, choices and structural tags.

use std::sync::LazyLock;

use fastrand::Rng;
use logitgate::{
    Compiler, ErrorKind, Grammar, Matcher, MatcherError, MatcherOptions, Options, SchemaError, TokenId, Vocabulary,
    VocabularyOptions,
};
use serde_json::{Value, json};

const SPECIALS: [&str; 4] = ["</s>", "<|call|>", "<|end|>", "<|unused|>"];
const EOS: TokenId = 0;
const CALL: TokenId = 1;
const END: TokenId = 2;

#[rustfmt::skip]
const PATTERNS: &[&str] = &[
    "", "a|ab|abc", r"\d{4}-\d{2}-\d{2}", "[A-Z][a-z]+( [a-z]+)*\\.", ".{0,5}", ".{3,40}!", r"[\s\S]*", r#""[^"\\]*"\n"#,
    r"(?:\S+\s+){0,4}\S+", r"[一-鿿]{2,}。", r"\p{L}{1,9}é", "[a-z ]*a[a-z ]{14}", r"(?!.*the).*", "[a-z]{3}\\d|[a-m]+🦩",
    "[\u{4}\u{40000}x]y",
];

/// The commonest tokens of a real vocabulary, with all of its short punctuation and its parts of characters.
fn compiler(keep: impl Fn(&[u8]) -> bool) -> Compiler {
    let encoding = tiktoken_rs::o200k_base_singleton();
    let all = (0..199_998).map(|id| (id, encoding.decode_bytes(&[id]).unwrap()));
    let is_odd = |bytes: &[u8]| bytes.iter().any(|byte| b"{}<>".contains(byte)) || str::from_utf8(bytes).is_err();
    let ordinary = all.filter(|(id, bytes)| (*id < 12_000 || is_odd(bytes)) && keep(bytes)).map(|token| token.1);
    let special_tokens = SPECIALS.iter().map(|name| name.to_string()).zip(0..).collect();
    let options = VocabularyOptions { eos_token_ids: vec![EOS], special_tokens, ..Default::default() };
    let tokens = SPECIALS.map(|_| Vec::new()).into_iter().chain(ordinary).chain(["<tool_call>".into(), "1,x".into()]);
    Compiler::new(Vocabulary::from_tokens(tokens, &options).unwrap())
}

static WHOLE: LazyLock<Compiler> = LazyLock::new(|| compiler(|_| true));
/// Lacks some single bytes, and with one of them every token that stops inside a character.
static GAPPED: LazyLock<Compiler> = LazyLock::new(|| compiler(|bytes| !matches!(bytes, [0x04 | 0xF1 | 0xA9])));

fn text(value: &str) -> Value {
    json!({"type": "const_string", "value": value})
}

fn tag(begin: impl Into<Value>, content: Value, end: impl Into<Value>) -> Value {
    json!({"type": "tag", "begin": begin.into(), "content": content, "end": end.into()})
}

fn schema(schema: Value) -> Value {
    json!({"type": "json_schema", "json_schema": schema})
}

fn sequence(elements: &[Value]) -> Value {
    json!({"type": "sequence", "elements": elements})
}

fn token(name: &str) -> Value {
    json!({"type": "token", "token": name})
}

fn any_text() -> Value {
    json!({"type": "any_text"})
}

fn try_tag(compiler: &Compiler, format: &Value) -> Result<Grammar, SchemaError> {
    compiler
        .compile_structural_tag(&json!({"type": "structural_tag", "format": format}).to_string(), &Options::default())
}

/// Two tools whose `$defs` have the same name.
fn tools(begin: &str, end: &str) -> Vec<Value> {
    let tool = |(name, kind): (&str, Value)| {
        let properties = json!({"x": {"$ref": "#/$defs/x"}});
        let arguments = json!({"type": "object", "properties": properties, "required": ["x"], "$defs": {"x": kind}});
        tag(format!(r#"{begin}{{"name": "{name}", "arguments": "#), schema(arguments), end)
    };
    [("get", json!({"type": "string"})), ("get_all", json!({"type": "integer"}))].map(tool).into()
}

fn formats() -> Vec<Value> {
    let calls = tools("<tool_call>\n", "}\n</tool_call>");
    let unique = json!({"type": "array", "items": {"enum": [1, 2, "a"]}, "uniqueItems": true, "minItems": 2});
    let by_token = tag(token("<|call|>"), sequence(&[text("f("), schema(json!(true))]), token("<|end|>"));
    vec![
        json!({"type": "triggered_tags", "triggers": ["<tool_call>"], "tags": calls, "excludes": ["</think>"]}),
        json!({"type": "triggered_tags", "triggers": [r#"{"name": "#], "tags": tools("", "}"), "at_least_one": true}),
        json!({"type": "tags_with_separator", "tags": calls, "separator": "", "at_least_one": true}),
        sequence(&[tag("<think>", any_text(), "</think>"), schema(json!({"type": "object"}))]),
        sequence(&[any_text(), schema(unique), any_text()]),
        json!({"type": "plus", "content": sequence(&[schema(json!({"type": ["number", "boolean"]})), text(",x")])}),
        sequence(&[schema(json!({"type": "string"})), json!({"type": "regex", "pattern": "[a-z,é]+"})]),
        sequence(&[json!({"type": "any_text", "max_chars": 9, "excludes": ["é", "the"]}), text("日本")]),
        json!({"type": "dispatch", "rules": [["name", text("=1")], ["<|call|>", text("<|end|>")]]}),
        json!({"type": "token_triggered_tags", "trigger_tokens": ["<|call|>"], "tags": [by_token], "exclude_tokens": ["a"]}),
        sequence(&[json!({"type": "exclude_token"}), tag("[", json!({"type": "any_tokens"}), token("<tool_call>"))]),
    ]
}

fn random_pattern(rng: &mut Rng) -> String {
    let classes = [
        ".",
        "[a-z]",
        "[a-m ]",
        r"\w",
        r"\S",
        r"[^e\n]",
        r"[\s\S]",
        r"\p{L}",
        "[^ -~]",
        " ",
        "e",
        "é",
        "(?:th|[n-z] )",
    ];
    let counts = ["", "", "?", "*", "+", "{2}", "{0,3}", "{2,9}"];
    let branch = |rng: &mut Rng| -> String {
        (0..rng.usize(1..5)).flat_map(|_| [rng.choice(classes).unwrap(), rng.choice(counts).unwrap()]).collect()
    };
    (0..rng.usize(1..3)).map(|_| branch(rng)).collect::<Vec<_>>().join("|")
}

fn random_format(rng: &mut Rng, depth: usize) -> Value {
    let word = |rng: &mut Rng| {
        rng.choice(["<tool_call>", "name", "}", "\"", " ", "the", "é", "\n\n", "1", "<|call|>"]).unwrap()
    };
    let inner = |rng: &mut Rng| random_format(rng, depth + 1);
    match rng.usize(if depth == 0 {
        5..11
    } else if depth == 1 {
        0..11
    } else {
        0..5
    }) {
        0 => text(word(rng)),
        1 => json!({"type": "regex", "pattern": random_pattern(rng)}),
        2 => json!({"type": "any_text", "excludes": [word(rng)], "max_chars": rng.choice([None, None, Some(4)])}),
        3 => schema(json!({"type": rng.choice(["object", "array", "string", "number", "null"]), "maxLength": 6})),
        4 => rng.choice([token("<|end|>"), json!({"type": "any_tokens"}), schema(json!(true))]).unwrap(),
        5 | 6 => sequence(&[inner(rng), inner(rng)]),
        7 => json!({"type": "or", "elements": [inner(rng), inner(rng)]}),
        8 => json!({"type": "repeat", "min": rng.u8(..3), "max": rng.choice([-1, 2]), "content": inner(rng)}),
        9 => tag(word(rng), inner(rng), word(rng)),
        _ => json!({"type": "dispatch", "rules": [[word(rng), inner(rng)], [word(rng), inner(rng)]]}),
    }
}

fn allowed(matcher: &mut Matcher) -> Vec<TokenId> {
    let words = matcher.grammar().vocabulary().mask_words();
    let (mut fast, mut reference) = (vec![u32::MAX; words], vec![0; words]);
    matcher.fill_bitmask(&mut fast).unwrap();
    matcher.fill_reference_bitmask(&mut reference).unwrap();
    let tokens =
        |mask: &[u32]| (0..words as u32 * 32).filter(|t| mask[*t as usize / 32] >> (t % 32) & 1 == 1).collect();
    let differing: Vec<TokenId> = tokens(&fast.iter().zip(&reference).map(|(a, b)| a ^ b).collect::<Vec<_>>());
    let shown = |&token: &TokenId| matcher.grammar().vocabulary().token_bytes(token).escape_ascii().to_string();
    assert_eq!(differing.iter().take(9).map(shown).collect::<Vec<_>>(), [""; 0], "the masks differ");
    tokens(&fast)
}

/// Samples under the mask, checking it at every step. Returns the output if it ends within `steps`.
fn walk(mut matcher: Matcher, steps: usize, rng: &mut Rng) -> Option<String> {
    let (vocabulary, mut output) = (matcher.grammar().vocabulary().clone(), Vec::new());
    let guides: [&[u8]; 4] = [b"<tool_call>", b"</think>{", br#"{"name": "#, b"name[1,2]"];
    let guide = guides[rng.usize(..guides.len())];
    for _ in 0..steps {
        println!("after {:?}", output.escape_ascii().to_string());
        let tokens = allowed(&mut matcher);
        assert!(!tokens.is_empty(), "a dead end");
        let forced = matcher.forced_bytes();
        let agrees = |&token: &TokenId| vocabulary.token_bytes(token).iter().zip(&forced).all(|(a, b)| a == b);
        assert!(tokens.iter().all(agrees) && (forced.is_empty() || !matcher.is_accepting()));

        let matched = (0..guide.len()).rfind(|&length| output.ends_with(&guide[..length])).unwrap_or(0);
        let kind = rng.usize(..10);
        let is_favoured = |bytes: &[u8]| match kind {
            0..=3 => !bytes.is_empty() && guide[matched..].starts_with(bytes),
            4..=6 => bytes.iter().all(|byte| b"\"}],\n".contains(byte)),
            7 => str::from_utf8(bytes).is_err(),
            _ => true,
        };
        let favoured: Vec<_> =
            tokens.iter().copied().filter(|&t| t != EOS && is_favoured(vocabulary.token_bytes(t))).collect();
        let token = rng.choice(favoured).or(rng.choice(tokens)).unwrap();
        // A detour, taken back, must leave no trace.
        let detour = matcher.forced_tokens();
        assert_eq!(matcher.accept_tokens(&detour), Ok(true));
        matcher.rollback(detour.len()).unwrap();
        matcher = matcher.fork();
        assert_eq!(matcher.accept_token(token), Ok(true));
        output.extend(vocabulary.token_bytes(token));
        if matcher.is_terminated() {
            return Some(String::from_utf8(output).unwrap());
        }
    }
    None
}

/// Walks without a budget, and with budgets from the least one up, which must all finish.
fn walks(grammar: &Grammar, rng: &mut Rng) -> Vec<String> {
    let with_budget = |tokens| grammar.matcher_with(&MatcherOptions { max_tokens: Some(tokens), ..Default::default() });
    let Err(MatcherError::BudgetTooSmall { minimum, .. }) = with_budget(0) else { panic!("no output is that short") };
    let mut outputs = Vec::from_iter(walk(grammar.matcher(), 40, rng));
    for budget in [0, 1, 3, 9, 25].map(|slack| minimum + slack) {
        outputs.push(walk(with_budget(budget).unwrap(), budget, rng).expect("the output must fit the budget"));
    }
    outputs
}

fn accepts(grammar: &Grammar, output: &str) -> bool {
    let mut matcher = grammar.matcher();
    matcher.accept_tokens(&grammar.vocabulary().encode(output.as_bytes())) == Ok(true) && matcher.is_accepting()
}

fn check(format: Value, accepted: &[&str], refused: &[&str]) {
    let grammar = try_tag(&WHOLE, &format).unwrap();
    accepted.iter().for_each(|output| assert!(accepts(&grammar, output), "{output:?} under {format}"));
    refused.iter().for_each(|output| assert!(!accepts(&grammar, output), "{output:?} under {format}"));
}

#[test]
fn regex_walks_match_the_reference_and_the_pattern() {
    let mut rng = Rng::with_seed(1);
    for (compiler, pattern) in PATTERNS.iter().flat_map(|pattern| [(&WHOLE, pattern), (&GAPPED, pattern)]) {
        println!("{pattern}");
        let oracle = regress::Regex::with_flags(&format!("^(?:{pattern})$"), "u").unwrap();
        match compiler.compile_regex(pattern) {
            Ok(grammar) => walks(&grammar, &mut rng).iter().for_each(|output| assert!(oracle.find(output).is_some())),
            Err(error) => assert!(error.kind == ErrorKind::Unsatisfiable && std::ptr::eq(compiler, &GAPPED)),
        }
    }
}

#[test]
fn tag_walks_match_the_reference() {
    let mut rng = Rng::with_seed(2);
    for format in formats() {
        println!("{format}");
        for compiler in [&WHOLE, &WHOLE, &GAPPED] {
            walks(&try_tag(compiler, &format).unwrap(), &mut rng);
        }
    }
}

#[test]
fn random_constraints_match_the_reference() {
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed);
        let regex = json!({"type": "regex", "pattern": random_pattern(&mut rng)});
        let format = if seed % 3 == 0 { regex } else { random_format(&mut rng, 0) };
        println!("{format}");
        walks(&try_tag(&WHOLE, &format).unwrap(), &mut rng);
    }
}

#[test]
fn a_choice_is_exactly_one_text() {
    let choices = ["", "a", "a.b", "say \"no\"\n", "日本語", "\u{4}"];
    let grammar = WHOLE.compile_choice(&choices).unwrap();
    assert!(choices.iter().all(|choice| accepts(&grammar, choice)));
    assert!(!["a.", "aXb", "日本", "aa"].iter().any(|output| accepts(&grammar, output)));
    let mut rng = Rng::with_seed(3);
    for grammar in [grammar, GAPPED.compile_choice(&choices).unwrap()] {
        assert!(walks(&grammar, &mut rng).iter().all(|output| choices.contains(&&**output)));
    }
    assert_eq!(GAPPED.compile_choice(&["\u{4}"]).unwrap_err().kind, ErrorKind::Unsatisfiable);
    assert_eq!(WHOLE.compile_choice(&[""; 0]).unwrap_err().kind, ErrorKind::Unsatisfiable);

    let many: Vec<_> = (0..100_000u64).map(|index| format!("{:x} item", index * 2_654_435_761 % (1 << 32))).collect();
    assert!(accepts(&WHOLE.compile_choice(&many).unwrap(), &many[99_999]));
}

#[test]
fn free_text_stops_at_ends_triggers_and_exclusions() {
    check(tag("[", any_text(), "ab"), &["[ab", "[aab", "[x\n\"ab"], &["[abab", "[a"]);
    check(tag("[", any_text(), json!(["ab", "c"])), &["[xc", "[ab"], &["[cab", "[abc"]);
    check(tag("[", tag("(", any_text(), ")"), "ab"), &["[(ab)ab"], &["[())ab"]);
    check(json!({"type": "any_text", "excludes": ["abcd", "bc", "aab"]}), &["abx", "aa"], &["abc", "aaab"]);
    check(json!({"type": "any_text", "max_chars": 2}), &["", "日本"], &["abc"]);

    let tags = [tag("<fa>", text("1"), "."), tag("<fb>", text("2"), ".")];
    let triggered = |first, only| json!({"type": "triggered_tags", "triggers": ["<f"], "tags": tags, "at_least_one": first, "stop_after_first": only});
    check(triggered(false, false), &["", "<", "x<<fa>1.y<fb>2.z"], &["<f", "<fa>2.", "<<fx"]);
    check(triggered(true, false), &["<fa>1.x<fb>2."], &["", "x<fa>1."]);
    check(triggered(false, true), &["x", "x<fa>1."], &["<fa>1.x"]);
    check(triggered(true, true), &["<fb>2."], &["x<fa>1.", "<fa>1.<fb>2."]);
    check(json!({"type": "dispatch", "rules": [["<f", text("1")]], "loop": false}), &["x", "x<f1"], &["<f2", "<f1x"]);
    let separated = json!({"type": "tags_with_separator", "tags": tags, "separator": ","});
    check(separated, &["", "<fa>1.,<fb>2."], &["<fa>1.,", "<fa>1.<fb>2."]);
}

#[test]
fn formats_combine() {
    let repeat = |min, max| json!({"type": "repeat", "min": min, "max": max, "content": text("ab")});
    check(repeat(1, 2), &["ab", "abab"], &["", "ababab"]);
    check(repeat(2, -1), &["abab", "abababab"], &["ab"]);
    let optional = json!({"type": "optional", "content": text("a")});
    check(json!({"type": "star", "content": optional}), &["", "aaa"], &["b"]);
    check(
        json!({"type": "or", "elements": [text("ab"), optional, schema(json!({"const": 12}))]}),
        &["", "ab", "12"],
        &["1"],
    );
    check(sequence(&[schema(json!({"type": "integer"})), text("1")]), &["11", "-1231"], &["1", " 11", "1 1"]);
}

#[test]
fn each_tool_keeps_its_own_definitions() {
    let call = |name, value| format!(r#"{{"name": "{name}", "arguments": {{"x": {value}}}}}"#);
    let (string, integer) = (call("get", r#""a""#), call("get_all", "1"));
    let format = json!({"type": "tags_with_separator", "tags": tools("", "}"), "separator": "\n"});
    check(format, &[&format!("{string}\n{integer}")], &[&call("get", "1"), &call("get_all", r#""a""#)]);

    let structures = json!([{"begin": "<f=a>", "schema": {"enum": [1]}, "end": "</f>"}, {"begin": "<f=b>", "schema": "{\"enum\":[2]}", "end": ""}]);
    let old_form = json!({"type": "structural_tag", "structures": structures, "triggers": ["<f="]}).to_string();
    let grammar = WHOLE.compile_structural_tag(&old_form, &Options::default()).unwrap();
    assert!(accepts(&grammar, "x<f=a>1</f><f=b>2") && !accepts(&grammar, "<f=a>2</f>"));
}

#[test]
fn special_tokens_come_only_where_they_are_named() {
    let grammar = try_tag(&WHOLE, &tag("<|call|>", schema(json!({"type": "string"})), token("<|end|>"))).unwrap();
    let (mut matcher, encode) = (grammar.matcher(), |text: &str| WHOLE.vocabulary().encode(text.as_bytes()));
    assert_eq!(matcher.forced_bytes(), b"<|call|>\"");
    assert_eq!(matcher.forced_tokens(), [CALL]);
    assert_eq!(matcher.accept_tokens(&[vec![CALL], encode("\"a")].concat()), Ok(true));
    assert!(allowed(&mut matcher).iter().all(|&token| token as usize >= SPECIALS.len()));
    assert_eq!(matcher.accept_tokens(&encode("\"")), Ok(true));
    assert_eq!((allowed(&mut matcher), matcher.forced_tokens()), (vec![END], vec![END]));
    assert!(!accepts(&grammar, r#"<|call|>""<|end|>"#));

    let stop = MatcherOptions { stop_token_ids: Some(vec![END]), ..Default::default() };
    assert_eq!(grammar.matcher_with(&stop).unwrap_err(), MatcherError::StopToken { token: END });
}

#[test]
fn a_value_can_begin_at_every_bracket() {
    let grammar = try_tag(&WHOLE, &sequence(&[any_text(), schema(json!({"type": "array"}))])).unwrap();
    assert!(accepts(&grammar, &("[".repeat(300) + "x[[1]]")));
}

#[test]
fn refusals_name_their_kind_and_place() {
    let refusal = |format: Value| {
        let error = try_tag(&WHOLE, &sequence(&[text("a"), format])).unwrap_err();
        (error.kind, error.pointer.strip_prefix("/format/elements/1").map(String::from))
    };
    let at = |kind, pointer: &str| (kind, Some(pointer.to_owned()));
    assert_eq!(refusal(json!({"type": "grammar", "grammar": "root ::= \"a\""})), at(ErrorKind::Unsupported, ""));
    assert_eq!(
        refusal(json!({"type": "json_schema", "json_schema": {}, "style": "qwen_xml"})),
        at(ErrorKind::Unsupported, "")
    );
    assert_eq!(refusal(json!({"type": "any_text", "max_tokens": 5})), at(ErrorKind::Unsupported, ""));
    assert_eq!(refusal(tag("", schema(json!({"type": 1})), "")), at(ErrorKind::Invalid, "/content/json_schema/type"));
    assert_eq!(refusal(json!({"type": "regex", "pattern": "("})), at(ErrorKind::Invalid, ""));
    assert_eq!(refusal(token("<|absent|>")), at(ErrorKind::Invalid, ""));
    let stray = json!({"type": "triggered_tags", "triggers": ["<g"], "tags": [tag("<f", text(""), ">")]});
    assert_eq!(refusal(stray), at(ErrorKind::Invalid, "/tags/0"));
    let endless = json!({"type": "repeat", "min": 4_000_000_000u32, "max": -1, "content": text("")});
    assert_eq!(refusal(endless).0, ErrorKind::Limit);
    assert_eq!(refusal(json!({"type": "any_text", "max_chars": 2_000_000_000})).0, ErrorKind::Limit);
    assert_eq!(WHOLE.compile_structural_tag("{", &Options::default()).unwrap_err().kind, ErrorKind::Syntax);
}

#[test]
fn deep_tags_fit_a_small_stack() {
    LazyLock::force(&WHOLE);
    let nested = |depth: usize| {
        let (open, leaf) = (r#"{"begin":"(","end":")","content":"#, r#"{"type":"json_schema","json_schema":{}}"#);
        let json = format!(r#"{{"format":{}{leaf}{}}}"#, open.repeat(depth), "}".repeat(depth));
        WHOLE.compile_structural_tag(&json, &Options::default()).is_ok()
    };
    let thread = std::thread::Builder::new().stack_size(512 << 10).spawn(move || [nested(120), nested(100_000)]);
    assert_eq!(thread.unwrap().join().unwrap(), [true, false]);
}
