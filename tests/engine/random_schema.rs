//! Random schemas with nested applicators, and random values. Both draw on few keys and constants, so that they meet.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const KEYS: [&str; 4] = ["a", "b", "ab", "x1"];
const STRINGS: [&str; 8] = ["", "a", "b", "ab", "abc", "x1", "é", "a/\n"];
const PATTERNS: [&str; 7] = ["^a", "b$", "^[ab]$", "^[a-c]{1,2}$", "[0-9]", "^(ab)*$", "^(?!a)"];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

fn pick<T: Copy>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())]
}

fn some_keys(rng: &mut Rng) -> Vec<&'static str> {
    KEYS.into_iter().filter(|_| rng.u8(..5) < 2).collect()
}

pub fn value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 10 }) {
        0 => [json!(null), json!(true), json!(false)][rng.usize(..3)].clone(),
        1 => json!(rng.i32(-2..7)),
        2 => json!(pick(rng, &[-0.5, 0.25, 1.5, 2.5])),
        3 | 4 => json!(pick(rng, &STRINGS)),
        5 | 6 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => {
            let keys = some_keys(rng).into_iter().chain((rng.u8(..4) == 0).then_some("c"));
            Value::Object(keys.map(|key| (key.to_owned(), value(rng, depth - 1))).collect())
        }
    }
}

pub fn schema(rng: &mut Rng) -> String {
    let mut root = keywords(rng, 3, false);
    root.insert("$defs".into(), json!({ "d": keywords(rng, 2, false) }));
    Value::Object(root).to_string()
}

/// A `$ref` comes only below a child keyword, as validators need not cope with a schema that applies itself in place.
fn subschema(rng: &mut Rng, depth: u32, may_refer: bool) -> Value {
    match rng.u8(..14) {
        0 => json!(rng.u8(..3) > 0),
        1 if may_refer => json!({ "$ref": pick(rng, &["#", "#/$defs/d"]) }),
        _ => Value::Object(keywords(rng, depth, may_refer)),
    }
}

fn keywords(rng: &mut Rng, depth: u32, may_refer: bool) -> Map<String, Value> {
    let mut schema = Map::new();
    let child = |rng: &mut Rng| subschema(rng, depth.saturating_sub(1), true);
    let applied = |rng: &mut Rng| subschema(rng, depth.saturating_sub(1), may_refer);
    let family = rng.u8(..if depth == 0 { 3 } else { 7 });
    for _ in 0..rng.usize(1..4) {
        let (keyword, argument) = match (if depth > 0 && rng.u8(..4) == 0 { 7 } else { family }, rng.u8(..12)) {
            (0, 0..4) => ("type", json!(pick(rng, &TYPES))),
            (0, 4..6) => ("type", json!([pick(rng, &TYPES[..3]), pick(rng, &TYPES[3..])])),
            (0, 6..8) => ("const", value(rng, 1)),
            (0, _) => ("enum", (0..rng.usize(1..5)).map(|_| value(rng, 1)).collect()),
            (1, 0..4) => ("type", json!(pick(rng, &["integer", "number"]))),
            (1, 4..6) => ("multipleOf", json!(pick(rng, &[0.5, 2.0, 3.0]))),
            (1, _) => {
                (pick(rng, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]), json!(rng.i32(-1..5)))
            }
            (2, 0..4) => ("type", json!("string")),
            (2, 4..8) => ("pattern", json!(pick(rng, &PATTERNS))),
            (2, _) => (pick(rng, &["minLength", "maxLength"]), json!(rng.u8(..4))),
            (3 | 4, 0..2) => ("type", json!("array")),
            (3 | 4, 2..4) => ("items", child(rng)),
            (3 | 4, 4) => ("prefixItems", (0..rng.usize(1..3)).map(|_| child(rng)).collect()),
            (3 | 4, 5..7) => ("uniqueItems", json!(true)),
            (3 | 4, 7) => ("contains", child(rng)),
            (3 | 4, 8) => ("unevaluatedItems", child(rng)),
            (3 | 4, _) => {
                (pick(rng, &["minItems", "minItems", "maxItems", "minContains", "maxContains"]), json!(rng.u8(..4)))
            }
            (5 | 6, 0) => ("type", json!("object")),
            (5 | 6, 1..4) => ("properties", some_keys(rng).into_iter().map(|key| (key, child(rng))).collect()),
            (5 | 6, 4..6) => ("required", json!(some_keys(rng))),
            (5 | 6, 6) => (pick(rng, &["additionalProperties", "unevaluatedProperties"]), child(rng)),
            (5 | 6, 7) => (pick(rng, &["additionalProperties", "unevaluatedProperties"]), json!(false)),
            (5 | 6, 8) => {
                ("patternProperties", (0..rng.usize(1..3)).map(|_| (pick(rng, &PATTERNS), child(rng))).collect())
            }
            (5 | 6, 9) => (pick(rng, &["minProperties", "maxProperties"]), json!(rng.u8(..4))),
            (5 | 6, 10) => ("propertyNames", subschema(rng, 0, false)),
            (5, _) => ("dependentRequired", json!({ pick(rng, &KEYS): some_keys(rng) })),
            (6, _) => ("dependentSchemas", json!({ pick(rng, &KEYS): applied(rng) })),
            (_, 0 | 1) => ("not", applied(rng)),
            (_, 2..4) => {
                schema.insert(pick(rng, &["then", "else"]).into(), applied(rng));
                schema.insert(pick(rng, &["then", "else"]).into(), applied(rng));
                ("if", applied(rng))
            }
            _ => (pick(rng, &["allOf", "anyOf", "oneOf"]), (0..rng.usize(1..4)).map(|_| applied(rng)).collect()),
        };
        schema.insert(keyword.into(), argument);
    }
    if (3..7).contains(&family) && rng.bool() {
        schema.insert("type".into(), json!(if family < 5 { "array" } else { "object" }));
    }
    schema
}
