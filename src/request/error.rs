//! Why a request is refused.

use super::Endpoint;
use crate::SchemaError;

/// A refusal to send before any token is generated. Its `Display` is the message for the client.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// The body is not JSON.
    #[error("Failed to parse the request body as JSON: {0}")]
    Syntax(String),
    /// A field is missing or has the wrong type.
    #[error("Failed to deserialize the JSON body into the target type: {path}: {cause}")]
    Shape {
        /// The field, as in `tools[0].function`.
        path: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A field has the right type, and a value that cannot be honoured.
    #[error("{path}: {cause}")]
    Value {
        /// The field, as in `tools[0].function`.
        path: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The model with this id takes neither JSON mode.
    #[error("{0} does not accept response_format")]
    NoResponseFormat(String),
    /// The model with this id takes only `json_object`.
    #[error("{0} does not accept response_format json_schema; use json_object")]
    NoJsonSchema(String),
    /// The compiler refused the schema.
    #[error(transparent)]
    Schema(#[from] SchemaError),
}

impl RequestError {
    /// The error's `type` on the wire.
    pub const TYPE: &str = "invalid_request_error";

    /// The HTTP status: 422 for a body of the wrong shape, and otherwise 400.
    pub fn status(&self) -> u16 {
        if matches!(self, Self::Shape { .. }) { 422 } else { 400 }
    }

    /// The JSON body of the reply, in the endpoint's own envelope.
    pub fn body(&self, endpoint: Endpoint) -> String {
        endpoint.error_body(Self::TYPE, &self.to_string())
    }
}
