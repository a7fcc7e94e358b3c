//! The endpoints, and what a served model accepts on each.

use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::de::value::Error as UnknownName;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Format, RequestError};
use crate::{Constraint, Dialect, Options};

/// A request format. Parses from `chat_completions`, `responses` or `messages`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Endpoint {
    /// `POST /v1/chat/completions`
    ChatCompletions,
    /// `POST /v1/responses`
    Responses,
    /// `POST /v1/messages`
    Messages,
}

impl Endpoint {
    /// The JSON body of an error reply, in this endpoint's envelope.
    pub fn error_body(self, error_type: &str, message: &str) -> String {
        match self {
            Self::Messages => json!({"type": "error", "error": {"type": error_type, "message": message}}),
            _ => json!({"error": {"type": error_type, "message": message, "param": null, "code": null}}),
        }
        .to_string()
    }
}

impl FromStr for Endpoint {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        Self::deserialize(name.into_deserializer())
    }
}

/// The most that a model accepts. Parses from `text`, `json_object` or `json_schema`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    /// Neither JSON mode.
    Text,
    /// `json_object` only.
    JsonObject,
    /// Both modes, and tools.
    #[default]
    JsonSchema,
}

impl FromStr for Capability {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        Self::deserialize(name.into_deserializer())
    }
}

/// A model as a server offers it.
#[derive(Clone)]
pub struct ServedModel {
    /// The name that clients know it by.
    pub id: String,
    /// The JSON modes that it accepts.
    pub capability: Capability,
    /// How it reads schemas on Chat Completions. Under `Subset` it is strict on every endpoint.
    pub dialect: Dialect,
}

impl ServedModel {
    /// A model that accepts both modes and reads schemas whole.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), capability: Capability::default(), dialect: Dialect::Full }
    }

    pub(super) fn require(&self, needed: Capability) -> Result<(), RequestError> {
        match self.capability {
            capability if capability >= needed => Ok(()),
            Capability::Text => Err(RequestError::NoResponseFormat(self.id.clone())),
            _ => Err(RequestError::NoJsonSchema(self.id.clone())),
        }
    }

    /// How this model reads a schema that came to `endpoint` with the given `strict` field.
    pub(super) fn schema_format(&self, endpoint: Endpoint, schema: String, strict: Option<bool>) -> Format {
        let strict = strict != Some(false) || matches!(self.dialect, Dialect::Subset);
        let dialect = if endpoint == Endpoint::ChatCompletions { self.dialect } else { Dialect::Full };
        Format {
            constraint: Constraint::JsonSchema(schema),
            options: Options { strict, dialect, ..Options::default() },
        }
    }
}
