use std::fs;

use logitgate::{Compiler, Vocabulary};
use serde_json::json;

use crate::{PERSON, Project};

const BAD: &str = r#"{"properties": {"a": {"minLength": -1}}}"#;
const TYPO: &str = r#"{"type": "string", "maxLenght": 3}"#;

#[test]
fn check_gives_an_exit_status_and_a_report() {
    let project =
        Project::new("llama", &[("all/person.json", PERSON), ("all/typo.json", TYPO), ("all/z/bad.json", BAD)]);
    assert_eq!(project.run("check all/person.json --exact").exits(0).stdout, "all/person.json: exact\n");
    assert!(project.run("check all/typo.json").exits(0).stdout.contains("maxLenght"));
    project.run("check all/typo.json --exact").exits(1);
    project.run("check missing.json").exits(2).says("cannot read missing.json");

    let report = project.run("check all --json").exits(1).json();
    assert_eq!([0, 1, 2].map(|index| report[index]["passed"].as_bool().unwrap()), [true, true, false]);
    assert_eq!(report[1]["notes"][0]["kind"], "ignored");
    assert_eq!(report[2]["error"]["pointer"], "/properties/a/minLength");

    let report = project.run("check all/person.json --dialect subset --json").exits(0).json();
    assert_eq!(report[0]["notes"][0]["kind"], "dropped");
}

#[test]
fn check_reads_texts_as_editors_save_them() {
    let saved = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let good = saved("{\n  \"name\": \"é\",\n  \"age\": 30,\n  \"occupation\": \"\"\n}");
    let bad = saved("{\n  \"name\": \"é\", \"age\": true}");
    let swapped = r#"{"age": 30, "name": "", "occupation": ""}"#;
    let files = [("schema", &*saved(PERSON)), ("good", &good), ("bad", &bad), ("swapped", swapped)];
    let project = Project::new("llama", &files);
    project.run("check schema --text good").exits(0);
    project.run("check schema --text swapped").exits(1);
    project.run("check schema --text swapped --key-order any").exits(0);
    let text = &project.run("check schema --text bad --json").exits(1).json()[0]["text"];
    assert_eq!(json!([text["offset"], text["line"], text["column"]]), json!([bad.find("true"), 2, 23]));
}

#[test]
fn check_resolves_references_in_the_given_documents() {
    let project = Project::new("llama", &[("schema", r#"{"$ref": "urn:person"}"#), ("person", PERSON)]);
    project.run("check schema").exits(1);
    project.run("check schema --document urn:person person").exits(0);
}

#[test]
fn compile_writes_what_it_can_and_names_what_fails() {
    let files = [("in/a.v1.json", PERSON), ("in/deep/a.v1.json", TYPO), ("in/bad.json", BAD), ("in/notes.txt", "")];
    let project = Project::new("llama", &files);
    project.run("compile in --tokenizer model -o out").exits(1).says("in/bad.json").says("compiled 2 of 3");
    project.run("compile in/a.v1.json --tokenizer model/tokenizer.json -o one").exits(0);
    project.run("compile in/a.v1.json in/deep/a.v1.json --tokenizer model -o out").exits(2).says("would both");
    project.run("compile in/a.v1.json --tokenizer model -o in/a.v1.json").exits(2).says("would overwrite");

    let read = |name| fs::read(project.0.path().join(name)).unwrap();
    assert_eq!(read("one"), read("out/a.v1.grammar"));
    let vocabulary = Vocabulary::from_file(project.0.path().join("model"), &Default::default()).unwrap();
    let grammar = Compiler::new(vocabulary.clone()).load(&read("out/deep/a.v1.grammar")).unwrap();
    assert!(grammar.matcher().accept_tokens(&vocabulary.encode(b"\"text\"")).unwrap());
    assert!(!grammar.matcher().accept_tokens(&vocabulary.encode(b"1")).unwrap());
}

#[test]
fn bench_replays_texts_and_walks_bare_schemas() {
    let case = r#"{"schema": {"items": {"type": "integer"}},
        "tests": [{"valid": true, "data": [1,
            2]}, {"valid": false, "data": ["a"]}]}"#;
    let project = Project::new("llama", &[("in/case.json", case), ("in/person.json", PERSON), ("in/bad.json", BAD)]);
    let replay = project.run("bench in/case.json --tokenizer model --json").exits(0).json();
    assert_eq!(replay["step_us"]["count"], "[1, 2]".len() + 1);

    let run = || project.run("bench in --tokenizer model --walks 3 --json").exits(0).says("in/bad.json").json();
    let figures = run();
    let names =
        ["schemas", "schemas_failed", "valid_texts_refused", "invalid_texts", "invalid_texts_accepted", "walks"];
    assert_eq!(names.map(|name| figures[name].as_u64().unwrap()), [3, 1, 0, 1, 0, 3]);
    assert_eq!(figures["first_mask_us"]["count"], 2);
    assert_eq!(figures["step_us"]["count"], run()["step_us"]["count"]);
    project.run("bench in/bad.json --tokenizer model").exits(1);
}
