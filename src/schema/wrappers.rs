//! Catches a request field or tool definition that was passed in place of the schema inside it.
//!
//! Read as a schema, its members would be unknown keywords, and it would constrain nothing.

use super::document::{Documents, JsonType, Place};
use super::draft::{Draft, Role};
use super::references::text_of;
use crate::error::SchemaError;

/// Members that hold a schema, or another wrapper, whatever is beside them.
const ENVELOPES: [&str; 5] = ["response_format", "json_schema", "function", "input_schema", "inputSchema"];

/// Members that hold a schema when a `name` or `strict` is beside them.
const PAYLOADS: [&str; 3] = ["schema", "parameters", "format"];

pub fn refuse_wrapper(documents: &mut Documents<'_>, root: Place) -> Result<(), SchemaError> {
    let mut inner = root;
    while let Some(next) = wrapped(documents, inner)? {
        inner = next;
    }
    if inner == root {
        return Ok(());
    }
    let pointer = documents.pointer(inner);
    Err(documents.invalid(
        root,
        format!("this is a `response_format` or tool object, not a schema; pass the schema at {pointer}"),
    ))
}

fn wrapped(documents: &mut Documents<'_>, place: Place) -> Result<Option<Place>, SchemaError> {
    let typed = matches!(text_of(documents, place, "type")?, Some("json_schema" | "function" | "custom"));
    let members = documents.children(place)?;
    let has = |key: &str| members.clone().any(|member| documents.key(member) == key);
    let is_object = |member: Place| documents.json_type(member) == JsonType::Object;
    let constrains = |member: Place| match documents.key(member) {
        "type" => !typed,
        "format" => !is_object(member),
        "$schema" => true,
        key => Draft::Y2020.role(key) == Role::Constraint,
    };
    if members.clone().any(constrains) {
        return Ok(None);
    }
    let labelled = typed || has("name") || has("strict") || members.len() == 1;
    let holds_schema = |key: &str| ENVELOPES.contains(&key) || labelled && PAYLOADS.contains(&key);
    Ok(members.clone().find(|&member| is_object(member) && holds_schema(documents.key(member))))
}
