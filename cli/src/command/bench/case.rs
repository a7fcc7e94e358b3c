//! A file to benchmark: a bare schema, or MaskBench's `{"schema": …, "tests": [{"valid": …, "data": …}]}`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use logitgate::Whitespace;
use serde::Deserialize;
use serde_json::value::RawValue;

pub(super) struct Case<'a> {
    pub(super) schema: &'a str,
    pub(super) valid: Vec<String>,
    pub(super) invalid: Vec<String>,
}

#[derive(Deserialize)]
struct Test<'a> {
    valid: bool,
    #[serde(borrow)]
    data: &'a RawValue,
}

impl<'a> Case<'a> {
    pub(super) fn parse(file: &'a str, whitespace: Whitespace) -> Result<Self> {
        // What is not an object is left for the compiler to read or refuse.
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(file).unwrap_or_default();
        let only_case_keys = members.keys().all(|key| ["schema", "description", "meta"].contains(&key.as_str()));
        let schema = members.get("schema").filter(|_| only_case_keys || members.contains_key("tests"));
        let mut case = Self { schema: schema.map_or(file, |schema| schema.get()), valid: vec![], invalid: vec![] };
        if let Some(tests) = schema.and(members.get("tests")) {
            for Test { valid, data } in serde_json::from_str::<Vec<Test>>(tests.get()).context("tests")? {
                if valid { &mut case.valid } else { &mut case.invalid }.push(on_one_line(data, whitespace));
            }
        }
        Ok(case)
    }
}

/// The value as a model would write it: on one line, with no needless escape, and its keys and digits as they are.
fn on_one_line(value: &RawValue, whitespace: Whitespace) -> String {
    let gap = if matches!(whitespace, Whitespace::Compact) { "" } else { " " };
    let (mut rest, mut line) = (value.get(), String::new());
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            '"' => {
                let string = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>().flatten().next();
                let string = string.map_or(rest, RawValue::get);
                length = string.len();
                // A lone surrogate has no other spelling.
                let plain = serde_json::from_str::<serde_json::Value>(string).map(|string| string.to_string());
                line += plain.as_deref().unwrap_or(string);
            }
            ',' | ':' => line.extend([&rest[..1], gap]),
            _ if first.is_ascii_whitespace() => {}
            _ => line.push(first),
        }
        rest = &rest[length..];
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn maskbench_data_keeps_its_order_and_digits() {
        let file = r#"{"meta": {}, "schema": {"type": "object"}, "tests": [
            {"valid": true, "data": {"z" : [ 1.50,1e400 ],
                                     "\u00e9\/": "a,  \"b\":"}},
            {"valid": false, "data": ["\ud800", null]}]}"#;
        let case = Case::parse(file, Whitespace::Flexible).unwrap();
        assert_eq!(case.schema, r#"{"type": "object"}"#);
        assert_eq!(case.valid, [r#"{"z": [1.50, 1e400], "é/": "a,  \"b\":"}"#]);
        assert_eq!(Case::parse(file, Whitespace::Compact).unwrap().invalid, [r#"["\ud800",null]"#]);
    }

    #[test]
    fn a_schema_with_an_unknown_keyword_named_schema_is_not_a_case() {
        let file = r#"{"type": "object", "schema": {}}"#;
        assert_eq!(Case::parse(file, Whitespace::Flexible).unwrap().schema, file);
    }
}
