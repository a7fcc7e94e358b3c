//! What refusals and reports say, and where they point.

use logitgate::{Compiler, Dialect, ErrorKind, NoteKind, Options, Vocabulary, VocabularyOptions, check};

#[test]
fn a_refusal_names_its_place_and_cause() {
    let cases = [
        ("{\n  \"type\": }", ErrorKind::Syntax, "", "line 2 column 11"),
        (
            r#"{"properties":{"a/b":{"type":"text"}}}"#,
            ErrorKind::Invalid,
            "/properties/a~1b/type",
            "`text` is not a type",
        ),
        (r#"{"items":{"pattern":"("}}"#, ErrorKind::Invalid, "/items/pattern", "invalid pattern"),
        (r#"{"anyOf":[{},{"minLength":-1}]}"#, ErrorKind::Invalid, "/anyOf/1/minLength", "whole number"),
        (r##"{"$ref":"#/$defs/missing"}"##, ErrorKind::Invalid, "/$ref", "names nothing"),
        (
            r#"{"patternProperties":{"(a)\\1":false}}"#,
            ErrorKind::Unsupported,
            r"/patternProperties/(a)\1",
            "unsupported",
        ),
        (r#"{"type":"string","pattern":"(a)\\1"}"#, ErrorKind::Unsupported, "", "/pattern"),
        (
            r#"{"type":"object","properties":{"n":{"type":"integer","minimum":2,"maximum":1}},"required":["n"]}"#,
            ErrorKind::Unsatisfiable,
            "/properties/n",
            "no value",
        ),
        (
            r##"{"type":"object","properties":{"next":{"$ref":"#"}},"required":["next"]}"##,
            ErrorKind::Unsatisfiable,
            "",
            "\"next\"",
        ),
    ];
    for (schema, kind, pointer, cause) in cases {
        let error = check(schema, &Options::default()).unwrap_err();
        assert_eq!((error.kind, error.pointer.as_str()), (kind, pointer), "{error}");
        assert!(error.message.contains(cause), "{error}");
    }
}

fn notes(schema: &str, dialect: Dialect) -> Vec<(NoteKind, String)> {
    let checked = check(schema, &Options { dialect, ..Options::default() }).unwrap();
    checked.report().notes.iter().map(|note| (note.kind, note.pointer.clone())).collect()
}

#[test]
fn the_report_lists_what_is_not_enforced_exactly() {
    let schema = r#"{"title":"t","maxlength":1,"properties":{"a":{"format":"colour"},"b":{"pattern":"(a)\\1"}}}"#;
    let expected = [
        (NoteKind::Ignored, "/maxlength"),
        (NoteKind::Ignored, "/properties/a/format"),
        (NoteKind::Narrowed, "/properties/b/pattern"),
    ];
    assert_eq!(notes(schema, Dialect::Full), expected.map(|(kind, pointer)| (kind, pointer.to_owned())));

    let old =
        r##"{"$schema":"http://json-schema.org/draft-04/schema#","const":1,"items":{"$ref":"#","type":"array"}}"##;
    assert_eq!(
        notes(old, Dialect::Full),
        ["/const", "/items/type"].map(|pointer| (NoteKind::Ignored, pointer.to_owned()))
    );

    let lossy = r#"{"allOf":[{"minimum":1},{"minimum":2}],"uniqueItems":true}"#;
    assert_eq!(
        notes(lossy, Dialect::Subset),
        ["/allOf/0/minimum", "/uniqueItems"].map(|pointer| (NoteKind::Dropped, pointer.to_owned()))
    );
}

#[test]
fn a_refused_text_says_where_and_what_was_expected() {
    let checked = check(include_str!("../../grammars/examples/person.json"), &Options::default()).unwrap();
    let cases = [
        (r#"{"age":1}"#, 2, r#"the key "name""#),
        (r#"{"name":1}"#, 8, "a string"),
        (r#"{"name":"a"}"#, 11, "`,`"),
        (r#"{"name":"a","age":1.5"#, 19, "more of a number in range (one of `0123456789`) or `,`"),
        (r#"{"name":"a","#, 12, r#"the key "age""#),
    ];
    for (text, offset, expected) in cases {
        let refusal = checked.check_text(text.as_bytes()).unwrap_err();
        assert_eq!((refusal.offset, refusal.expected.as_str()), (offset, expected), "{text}");
    }
}

#[test]
fn a_vocabulary_that_cannot_spell_every_output_is_refused() {
    let tokens = (0..128u8).filter(|&byte| byte != b'}').map(|byte| [byte]);
    let vocabulary =
        Vocabulary::from_tokens(tokens, &VocabularyOptions { eos_token_ids: vec![0], ..Default::default() }).unwrap();
    let error = Compiler::new(vocabulary).compile_json_object(&Options::default()).unwrap_err();
    assert!(error.message.ends_with(r#"lacks "}""#), "{error}");
}
