use super::Endpoint::{ChatCompletions, Messages, Responses};
use super::*;
use crate::{Constraint, Dialect};

/// Unsorted keys, and digits that a 64-bit float would lose.
const SCHEMA: &str = r#"{"type": "object", "properties": {"z": {"maximum": 0.10000000000000000001}, "a": {}}}"#;
const ENDPOINTS: [Endpoint; 3] = [ChatCompletions, Responses, Messages];

fn format_body(endpoint: Endpoint, format: &str) -> String {
    match endpoint {
        ChatCompletions => format!(r#"{{"response_format": {format}}}"#),
        Responses => format!(r#"{{"text": {{"format": {format}}}}}"#),
        Messages => format!(r#"{{"output_config": {{"format": {format}}}}}"#),
    }
}

fn schema_body(endpoint: Endpoint, extra: &str) -> String {
    let fields = format!(r#""name": "label", {extra} "schema": {SCHEMA}"#);
    let fields = if endpoint == ChatCompletions { format!(r#""json_schema": {{{fields}}}"#) } else { fields };
    format_body(endpoint, &format!(r#"{{"type": "json_schema", {fields}}}"#))
}

fn tools_body(endpoint: Endpoint, schema: &str, choice: &str) -> String {
    let tool = |name| match endpoint {
        ChatCompletions => {
            format!(r#"{{"type": "function", "function": {{"name": "{name}", "parameters": {schema}}}}}"#)
        }
        Responses => format!(r#"{{"type": "function", "name": "{name}", "parameters": {schema}}}"#),
        Messages => format!(r#"{{"name": "{name}", "input_schema": {schema}}}"#),
    };
    format!(r#"{{"tools": [{}, {}], "tool_choice": {choice}}}"#, tool("f"), tool("g"))
}

fn model() -> ServedModel {
    ServedModel::new("m")
}

fn json(endpoint: Endpoint, body: &str, model: &ServedModel) -> Format {
    match read(endpoint, body, model).unwrap().answer {
        Answer::Json(format) => format,
        _ => panic!("no format in {body}"),
    }
}

fn schema_text(format: &Format) -> &str {
    let Constraint::JsonSchema(schema) = &format.constraint else { panic!("not a schema") };
    schema
}

fn refusal(endpoint: Endpoint, body: &str, model: &ServedModel) -> (u16, String) {
    let error = read(endpoint, body, model).err().unwrap_or_else(|| panic!("accepted {body}"));
    (error.status(), error.to_string())
}

#[test]
fn a_schema_keeps_its_text_and_is_strict_unless_sent_as_false() {
    for endpoint in ENDPOINTS {
        for (extra, strict) in [("", true), (r#""strict": null,"#, true), (r#""strict": false,"#, false)] {
            let format = json(endpoint, &format!("\u{feff}{}\r\n", schema_body(endpoint, extra)), &model());
            assert_eq!((schema_text(&format), format.options.strict), (SCHEMA, strict));
        }
    }
}

#[test]
fn no_format_means_text_even_for_a_model_that_takes_neither_mode() {
    let model = ServedModel { capability: Capability::Text, ..model() };
    for endpoint in ENDPOINTS {
        for body in ["{}".to_owned(), format_body(endpoint, "null"), format_body(endpoint, r#"{"type": "text"}"#)] {
            assert!(matches!(read(endpoint, &body, &model).unwrap().answer, Answer::Text));
        }
    }
}

#[test]
fn capabilities_give_the_exact_messages() {
    let neither = ServedModel { capability: Capability::Text, ..model() };
    let objects = ServedModel { capability: Capability::JsonObject, ..model() };
    for endpoint in ENDPOINTS {
        let object = format_body(endpoint, r#"{"type": "json_object"}"#);
        assert!(matches!(json(endpoint, &object, &objects).constraint, Constraint::JsonObject));
        assert_eq!(refusal(endpoint, &object, &neither), (400, "m does not accept response_format".into()));
        for body in [schema_body(endpoint, ""), tools_body(endpoint, SCHEMA, "null")] {
            assert_eq!(refusal(endpoint, &body, &neither), (400, "m does not accept response_format".into()));
            let message = "m does not accept response_format json_schema; use json_object";
            assert_eq!(refusal(endpoint, &body, &objects), (400, message.into()));
        }
    }
}

#[test]
fn a_format_of_the_wrong_shape_is_a_422() {
    for endpoint in ENDPOINTS {
        for format in ["{}", r#""json_object""#, r#"["json_object"]"#, "1", r#"{"type": "yaml"}"#] {
            let (status, message) = refusal(endpoint, &format_body(endpoint, format), &model());
            assert_eq!(status, 422, "{format}");
            assert!(message.starts_with("Failed to deserialize the JSON body into the target type: "), "{message}");
        }
    }
    let (_, message) = refusal(ChatCompletions, r#"{"response_format": {}}"#, &model());
    assert!(message.ends_with(": response_format: missing field `type`"), "{message}");
}

#[test]
fn a_missing_schema_and_broken_json_are_a_400() {
    let body = format_body(ChatCompletions, r#"{"type": "json_schema"}"#);
    let message = "response_format.json_schema.schema: the schema is missing";
    assert_eq!(refusal(ChatCompletions, &body, &model()), (400, message.into()));
    assert_eq!(refusal(Responses, "{", &model()).0, 400);
    assert_eq!(refusal(Responses, &"[".repeat(1 << 20), &model()).0, 400);
}

#[test]
fn subset_applies_to_chat_only_and_is_always_strict() {
    let model = ServedModel { dialect: Dialect::Subset, ..model() };
    for endpoint in ENDPOINTS {
        let options = json(endpoint, &schema_body(endpoint, r#""strict": false,"#), &model).options;
        assert!(options.strict);
        assert_eq!(matches!(options.dialect, Dialect::Subset), endpoint == ChatCompletions);
    }
}

#[test]
fn tool_choice_selects_the_tools() {
    for (endpoint, choice, names, required) in [
        (ChatCompletions, "null", "fg", false),
        (ChatCompletions, r#""none""#, "", false),
        (ChatCompletions, r#""required""#, "fg", true),
        (ChatCompletions, r#"{"type": "function", "function": {"name": "g"}}"#, "g", true),
        (Responses, r#"{"type": "function", "name": "f"}"#, "f", true),
        (Messages, r#"{"type": "auto"}"#, "fg", false),
        (Messages, r#"{"type": "any"}"#, "fg", true),
        (Messages, r#"{"type": "tool", "name": "g"}"#, "g", true),
    ] {
        let output = read(endpoint, &tools_body(endpoint, SCHEMA, choice), &model()).unwrap();
        assert_eq!(output.tools.iter().map(|tool| tool.name.as_str()).collect::<String>(), names);
        assert_eq!(matches!(output.answer, Answer::ToolRequired), required);
        assert!(output.tools.iter().all(|tool| schema_text(&tool.arguments) == SCHEMA));
    }
}

#[test]
fn tools_that_cannot_be_called_are_refused() {
    let unknown = tools_body(Messages, SCHEMA, r#"{"type": "tool", "name": "h"}"#);
    assert_eq!(refusal(Messages, &unknown, &model()), (400, "tool_choice: no tool is named `h`".into()));
    let repeated = tools_body(Messages, SCHEMA, "null").replace(r#""g""#, r#""f""#);
    assert_eq!(refusal(Messages, &repeated, &model()), (400, "tools: two tools are named `f`".into()));
    assert_eq!(refusal(Responses, r#"{"tool_choice": "required"}"#, &model()).0, 400);
    assert_eq!(refusal(Responses, r#"{"tools": [{"type": "web_search"}]}"#, &model()).0, 400);
}

#[test]
fn arguments_are_always_an_object() {
    for (sent, read_as) in [
        ("{ }", r#"{"type":"object"}"#),
        (r#"{"required": ["a"]}"#, r#"{"type":"object","required": ["a"]}"#),
        ("null", r#"{"type":"object","additionalProperties":false}"#),
    ] {
        let output = read(Responses, &tools_body(Responses, sent, "null"), &model()).unwrap();
        assert_eq!(schema_text(&output.tools[0].arguments), read_as);
    }
    for sent in ["true", r#"{"type": "string"}"#, r#"{"type": ["object", "null"]}"#] {
        assert_eq!(refusal(Responses, &tools_body(Responses, sent, "null"), &model()).0, 400);
    }
}

#[test]
fn errors_come_in_the_endpoints_envelope() {
    let error = RequestError::NoResponseFormat("\"m\"".into());
    for endpoint in ENDPOINTS {
        let body: serde_json::Value = serde_json::from_str(&error.body(endpoint)).unwrap();
        assert_eq!(body["error"]["type"], "invalid_request_error");
        assert_eq!(body["error"]["message"], "\"m\" does not accept response_format");
        assert_eq!(body["type"] == "error", endpoint == Messages);
    }
}
