//! Labelled texts, and the options that decide which are allowed.

use logitgate::{Dialect, KeyOrder, Options, Whitespace, check};

use crate::support::*;

#[test]
fn every_label_is_matched_token_by_token() {
    for case in field_cases() {
        let grammar = LARGE.compile_json_schema(&case.schema, &Options::default()).unwrap();
        for test in &case.tests {
            let mut tokens = LARGE.vocabulary().encode(test.text.as_bytes());
            tokens.extend(LARGE.vocabulary().eos_token_ids());
            assert_eq!(grammar.matcher().accept_tokens(&tokens).unwrap(), test.valid, "{}: {}", case.id, test.text);
        }
    }
}

#[track_caller]
fn assert_texts(schema: &str, options: Options, accepted: &[&str], refused: &[&str]) {
    let checked = check(schema, &options).unwrap();
    accepted.iter().for_each(|text| assert_eq!(checked.check_text(text.as_bytes()), Ok(()), "{text}"));
    refused.iter().for_each(|text| assert!(checked.check_text(text.as_bytes()).is_err(), "{text} is accepted"));
}

#[test]
fn key_orders() {
    let schema = r#"{"properties":{"z":{},"o":{},"a":{}},"required":["a","z"]}"#;
    let texts =
        [r#"{"z":1,"o":1,"a":1,"x":1}"#, r#"{"z":1,"a":1,"x":1,"o":1}"#, r#"{"a":1,"z":1}"#, r#"{"z":1,"x":1,"a":1}"#];
    for (key_order, accepted) in [(KeyOrder::Declared, 1), (KeyOrder::Required, 2), (KeyOrder::Any, 4)] {
        assert_texts(schema, Options { key_order, ..Options::default() }, &texts[..accepted], &texts[accepted..]);
    }
}

#[test]
fn declared_order_follows_the_text_through_applicators() {
    let schema = r##"{"allOf":[{"$ref":"#/$defs/base"}],"properties":{"b":{}},"required":["late","b"],
        "if":{"required":["b"]},"then":{"required":["anywhere"]},"$defs":{"base":{"properties":{"c":{}},"required":["c"]}}}"##;
    let accepted = [r#"{"anywhere":1,"c":1,"b":1,"late":1}"#, r#"{"c":1,"b":1,"late":1,"anywhere":1}"#];
    assert_texts(
        schema,
        Options::default(),
        &accepted,
        &[r#"{"b":1,"c":1,"late":1,"anywhere":1}"#, r#"{"c":1,"late":1,"b":1,"anywhere":1}"#],
    );
}

#[test]
fn whitespace_styles() {
    let with = |whitespace| Options { whitespace, ..Options::default() };
    let [compact, spaced, indented] = [r#"{"a":[1,2]}"#, r#"{"a": [1, 2]}"#, "{\r\n\t\"a\" : [ 1,\n\n    2 ]\n}"];
    assert_texts("{}", with(Whitespace::Compact), &[compact], &[spaced, indented, " 1"]);
    assert_texts("{}", with(Whitespace::Spaced), &[spaced], &[compact, indented, "[1,  2]"]);
    let too_long = [format!("[{}]", " ".repeat(9)), "[\n\n\n]".into(), format!("[\n{}]", " ".repeat(201)), "1 ".into()];
    assert_texts(
        "{}",
        with(Whitespace::Flexible),
        &[compact, spaced, indented],
        &too_long.each_ref().map(String::as_str),
    );
}

#[test]
fn strict_closes_only_objects_that_are_silent_and_can_do_without() {
    let strict = || Options { strict: true, ..Options::default() };
    let merged = r#"{"allOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}],"required":["c"],"dependentRequired":{"a":["d"]}}"#;
    assert_texts(merged, strict(), &[r#"{"a":1,"b":1,"c":1,"d":1}"#], &[r#"{"c":1,"x":1}"#]);
    for open in [
        r#"{"type":"object"}"#,
        r#"{"properties":{"a":{}},"additionalProperties":true}"#,
        r#"{"properties":{"a":{}},"minProperties":2}"#,
    ] {
        assert_texts(open, strict(), &[r#"{"a":1,"x":1}"#], &[]);
    }
    let union = r#"{"oneOf":[{"properties":{"a":{"type":"integer"}},"required":["a"]},{"properties":{"b":{"type":"integer"}},"required":["b"]}]}"#;
    assert_texts(union, strict(), &[r#"{"a":1}"#], &[r#"{"a":1,"b":"x"}"#]);
    assert_texts(union, Options::default(), &[r#"{"a":1,"b":"x"}"#], &[r#"{"a":1,"b":1}"#]);
}

#[test]
fn unique_items_go_by_value() {
    let refused = [
        "[1,1.0]",
        "[10,1e1]",
        r#"["é","\u00e9"]"#,
        r#"[{"a":1,"b":[2]},{ "b": [2.0], "a": 1 }]"#,
        "[[],[]]",
        "[0,-0]",
    ];
    assert_texts(
        r#"{"uniqueItems":true}"#,
        Options::default(),
        &["[1,true,\"1\",[1],[[1]],{\"1\":1}]", "[[1,2],[2,1]]"],
        &refused,
    );
}

#[test]
fn references_resolve_only_from_the_documents_given() {
    let schema = r#"{"$id":"https://example.org/main.json","items":{"$ref":"types.json#positive"}}"#;
    let types = r#"{"$defs":{"p":{"$anchor":"positive","type":"integer","minimum":1}}}"#;
    let documents = vec![("https://example.org/types.json".to_owned(), types.to_owned())];
    assert_texts(schema, Options { documents, ..Options::default() }, &["[1]"], &["[0]"]);
    assert!(check(schema, &Options::default()).unwrap_err().message.contains("pass it in `documents`"));
}

#[test]
fn a_pointer_under_an_id_used_as_a_label_starts_at_the_root() {
    let schema = r##"{"$schema":"http://json-schema.org/draft-04/schema#","definitions":{"n":{"type":"null"}},
        "items":{"id":"label","items":{"$ref":"#/definitions/n"}}}"##;
    assert_texts(schema, Options::default(), &["[[null]]"], &["[[1]]"]);
}

#[test]
fn a_dynamic_reference_takes_the_outermost_anchor() {
    let schema = r##"{"$id":"https://example.org/strings","$ref":"list","$defs":{"item":{"$dynamicAnchor":"item","type":"string"},
        "list":{"$id":"list","items":{"$dynamicRef":"#item"},"$defs":{"item":{"$dynamicAnchor":"item"}}}}}"##;
    assert_texts(schema, Options::default(), &[r#"["a"]"#], &["[1]"]);
}

#[test]
fn the_subset_dialect() {
    let subset = || Options { dialect: Dialect::Subset, ..Options::default() };
    assert_texts(
        r#"{"type":"integer","multipleOf":2,"exclusiveMaximum":3,"maximum":5,"nullable":true}"#,
        subset(),
        &["5", "null"],
        &["6"],
    );
    assert_texts(r#"{"oneOf":[{"type":"integer"},{"type":"number"}],"const":7}"#, subset(), &["1"], &["true"]);
    let merged =
        r#"{"allOf":[{"type":"object","properties":{"a":{}}},{"properties":{"b":{}},"additionalProperties":true}]}"#;
    assert_texts(merged, subset(), &[r#"{"b":1}"#], &[r#"{"a":1}"#, "1"]);
    assert_texts(
        r##"{"$ref":"#/$defs/s","maxLength":1,"$defs":{"s":{"type":"string"}}}"##,
        subset(),
        &[r#""a""#],
        &[r#""ab""#, "1"],
    );
    assert_texts(r##"{"$ref":"#/properties/s","properties":{}}"##, subset(), &[r#"{"any":1}"#], &["1"]);

    let tree = r##"{"$ref":"#/$defs/t","$defs":{"t":{"type":"object","properties":{"l":{"$ref":"#/$defs/t"},"r":{"$ref":"#/$defs/t"}}}}}"##;
    let nested = |levels| format!(r#"{}{{"other":1}}{}"#, r#"{"l":"#.repeat(levels), "}".repeat(levels));
    assert_texts(tree, subset(), &[&nested(24)], &[&nested(23)]);
}
