//! The requested format of the answer: `response_format`, `text.format` or `output_config.format`.

use serde_json::value::RawValue;

use super::{Capability, Endpoint, Fields, RequestError, ServedModel};
use crate::{Constraint, Options};

/// The arguments for [`Compiler::compile`](crate::Compiler::compile).
#[derive(Clone)]
pub struct Format {
    /// What the text must satisfy.
    pub constraint: Constraint,
    /// How to read the constraint.
    pub options: Options,
}

/// The format that `body` asks for, or `None` for plain text.
pub(super) fn take(endpoint: Endpoint, body: &mut Fields, model: &ServedModel) -> Result<Option<Format>, RequestError> {
    let (parent, key) = match endpoint {
        Endpoint::ChatCompletions => (body, "response_format"),
        Endpoint::Responses => (&mut body.object("text")?, "format"),
        Endpoint::Messages => (&mut body.object("output_config")?, "format"),
    };
    if !parent.has(key) {
        return Ok(None);
    }
    let mut format = parent.object(key)?;
    // The three types have the same names as the capabilities that they need.
    let mode = format.require("type")?;
    model.require(mode)?;
    match mode {
        Capability::Text => Ok(None),
        Capability::JsonObject => Ok(Some(Format { constraint: Constraint::JsonObject, options: Options::default() })),
        Capability::JsonSchema => {
            if endpoint == Endpoint::ChatCompletions {
                format = format.object("json_schema")?;
            }
            let schema: &RawValue =
                format.take("schema")?.ok_or_else(|| format.refuse("schema", "the schema is missing"))?;
            Ok(Some(model.schema_format(endpoint, schema.get().to_owned(), format.take("strict")?)))
        }
    }
}
