//! The tools that a request lets the model call: `tools` and `tool_choice`.

use std::collections::HashSet;

use serde_json::value::RawValue;

use super::{Capability, Content, Endpoint, Fields, Format, RequestError, ServedModel};

/// A function that the model may call.
#[derive(Clone)]
pub struct Tool {
    /// Its name, which no other tool of the request has.
    pub name: String,
    /// What it does, for the prompt. May be empty.
    pub description: String,
    /// The constraint on its arguments, which are always an object.
    pub arguments: Format,
}

enum Choice {
    None,
    Auto,
    Required,
    Named(String),
}

/// The tools that the model may call, and whether it must call one.
pub(super) fn take(
    endpoint: Endpoint,
    body: &mut Fields,
    model: &ServedModel,
) -> Result<(Vec<Tool>, bool), RequestError> {
    let mut tools: Vec<Tool> =
        body.objects("tools")?.into_iter().map(|tool| read_tool(endpoint, tool, model)).collect::<Result<_, _>>()?;
    let mut names = HashSet::new();
    if let Some(repeated) = tools.iter().find(|tool| !names.insert(&tool.name)) {
        return Err(body.refuse("tools", format_args!("two tools are named `{}`", repeated.name)));
    }
    let choice = take_choice(endpoint, body)?;
    match &choice {
        Choice::None => tools.clear(),
        Choice::Named(name) => tools.retain(|tool| tool.name == *name),
        Choice::Auto | Choice::Required => {}
    }
    match choice {
        _ if !tools.is_empty() => model.require(Capability::JsonSchema)?,
        Choice::Named(name) => return Err(body.refuse("tool_choice", format_args!("no tool is named `{name}`"))),
        Choice::Required => return Err(body.refuse("tool_choice", "a call is required, but `tools` is empty")),
        Choice::None | Choice::Auto => {}
    }
    Ok((tools, matches!(choice, Choice::Required | Choice::Named(_))))
}

fn take_choice(endpoint: Endpoint, body: &mut Fields) -> Result<Choice, RequestError> {
    if !body.has("tool_choice") {
        return Ok(Choice::Auto);
    }
    let kind = match body.text_or("tool_choice", Fields::object)? {
        Content::Text(kind) => kind,
        Content::Structured(mut choice) => match choice.require::<String>("type")? {
            kind if kind == "function" || kind == "tool" => {
                return Ok(Choice::Named(function(endpoint, choice)?.require("name")?));
            }
            kind => kind,
        },
    };
    match kind.as_str() {
        "none" => Ok(Choice::None),
        "auto" => Ok(Choice::Auto),
        "required" | "any" => Ok(Choice::Required),
        _ => Err(body.refuse("tool_choice", format_args!("`{kind}` is not supported"))),
    }
}

/// Chat Completions wraps in `function` what the other endpoints write directly.
fn function(endpoint: Endpoint, mut fields: Fields) -> Result<Fields, RequestError> {
    if endpoint == Endpoint::ChatCompletions { fields.object("function") } else { Ok(fields) }
}

fn read_tool(endpoint: Endpoint, mut tool: Fields, model: &ServedModel) -> Result<Tool, RequestError> {
    let (own_kind, schema_key) =
        if endpoint == Endpoint::Messages { ("custom", "input_schema") } else { ("function", "parameters") };
    if let Some(kind) = tool.take::<String>("type")?.filter(|kind| kind != own_kind) {
        return Err(tool.refuse("type", format_args!("`{kind}` is not supported; use `{own_kind}`")));
    }
    let mut tool = function(endpoint, tool)?;
    let name: String = tool.require("name")?;
    if name.is_empty() {
        return Err(tool.refuse("name", "the name is empty"));
    }
    let schema = match tool.take::<&RawValue>(schema_key)? {
        Some(schema) => object_schema(schema.get())
            .ok_or_else(|| tool.refuse(schema_key, r#"expected a schema with "type": "object""#))?,
        None if endpoint == Endpoint::Messages => return Err(tool.refuse(schema_key, "the schema is missing")),
        None => r#"{"type":"object","additionalProperties":false}"#.to_owned(),
    };
    let description = tool.take("description")?.unwrap_or_default();
    Ok(Tool { name, description, arguments: model.schema_format(endpoint, schema, tool.take("strict")?) })
}

/// The schema with `"type": "object"` added if it names no type, or `None` if it names another.
fn object_schema(schema: &str) -> Option<String> {
    match Fields::parse(schema).ok()?.take::<String>("type").ok()? {
        Some(kind) => (kind == "object").then(|| schema.to_owned()),
        None => {
            let members = schema.strip_prefix('{')?.trim_start();
            let comma = if members.starts_with('}') { "" } else { "," };
            Some(format!(r#"{{"type":"object"{comma}{members}"#))
        }
    }
}
