//! Turns the body of a Chat Completions, Responses or Messages request into a constraint, for any server.
//!
//! ```
//! use logitgate::Constraint;
//! use logitgate::request::{Answer, Endpoint, ServedModel, read};
//!
//! let body = r#"{"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "string"}}}}"#;
//! let Answer::Json(format) = read(Endpoint::ChatCompletions, body, &ServedModel::new("my-model"))?.answer else {
//!     panic!("the request asks for JSON");
//! };
//! assert!(matches!(format.constraint, Constraint::JsonSchema(schema) if schema == r#"{"type": "string"}"#));
//! assert!(format.options.strict);
//! # Ok::<(), logitgate::request::RequestError>(())
//! ```

mod error;
mod fields;
mod format;
mod model;
#[cfg(test)]
mod tests;
mod tools;

pub use error::RequestError;
pub use fields::{Content, Fields};
pub use format::Format;
pub use model::{Capability, Endpoint, ServedModel};
pub use tools::Tool;

/// What a request lets the model write.
#[derive(Clone)]
pub struct Output {
    /// What the model may write when it calls no tool.
    pub answer: Answer,
    /// The tools that it may call. A `tool_choice` that names a tool leaves only that one, and `none` leaves none.
    pub tools: Vec<Tool>,
}

/// What the model may write when it calls no tool.
#[derive(Clone)]
pub enum Answer {
    /// Any text.
    Text,
    /// JSON under a constraint.
    Json(Format),
    /// Nothing: it must call one of the tools.
    ToolRequired,
}

/// Reads the fields of `body` that constrain the output, and ignores the others.
///
/// Each schema keeps its own text, and so its key order and digits. It is checked when it is compiled:
/// [`RequestError::from`] turns that refusal into the answer for the client.
pub fn read(endpoint: Endpoint, body: &str, model: &ServedModel) -> Result<Output, RequestError> {
    let body = &mut Fields::parse(body)?;
    let format = format::take(endpoint, body, model)?;
    let (tools, required) = tools::take(endpoint, body, model)?;
    let answer = if required { Answer::ToolRequired } else { format.map_or(Answer::Text, Answer::Json) };
    Ok(Output { answer, tools })
}
