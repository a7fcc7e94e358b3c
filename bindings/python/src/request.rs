//! HTTP request bodies as constraints.

use logitgate::Constraint;
use logitgate::request::{self, Answer, Endpoint, ServedModel};
use pyo3::prelude::*;

use crate::compiler::Compiler;
use crate::errors::{request_error, value_error};
use crate::grammar::Grammar;
use crate::options::json_text;

/// What a request lets the model write.
#[pyclass(frozen, get_all, module = "logitgate.request")]
pub struct Output {
    /// The constraint on an answer that calls no tool, or `None` for free text.
    format: Option<Format>,
    /// The tools that the model may call.
    tools: Vec<Tool>,
    /// The model must call one of the tools.
    tool_required: bool,
}

/// A function that the model may call.
#[pyclass(frozen, get_all, module = "logitgate.request")]
#[derive(Clone)]
pub struct Tool {
    name: String,
    description: String,
    arguments: Format,
}

/// A constraint, with the options that the request and the model give it.
#[pyclass(frozen, module = "logitgate.request")]
#[derive(Clone)]
pub struct Format {
    format: request::Format,
    endpoint: Endpoint,
}

#[pymethods]
impl Format {
    /// The schema as the client wrote it, or `None` for any JSON object.
    #[getter]
    fn schema(&self) -> Option<&str> {
        if let Constraint::JsonSchema(schema) = &self.format.constraint { Some(schema) } else { None }
    }

    /// Compiles the constraint. A refusal is a `RequestError`, ready to send.
    fn compile(&self, compiler: &Bound<'_, Compiler>) -> PyResult<Grammar> {
        let request::Format { constraint, options } = &self.format;
        Compiler::grammar(compiler, |compiler| compiler.compile(constraint, options))
            .map_err(|error| request_error(error.into(), self.endpoint))
    }
}

/// Reads the fields of a request body that constrain the output, and ignores the others.
#[pyfunction]
#[pyo3(signature = (endpoint, body, model, *, capability = "json_schema", dialect = "full"))]
pub fn read_request(
    endpoint: &str,
    body: &Bound<'_, PyAny>,
    model: String,
    capability: &str,
    dialect: &str,
) -> PyResult<Output> {
    let endpoint: Endpoint = endpoint.parse().map_err(value_error)?;
    let (capability, dialect) = (capability.parse().map_err(value_error)?, dialect.parse().map_err(value_error)?);
    let model = ServedModel { id: model, capability, dialect };
    let refuse = |error| request_error(error, endpoint);
    let text = json_text(body).map_err(|error| {
        if error.is_instance_of::<crate::errors::SchemaError>(body.py()) {
            return refuse(request::RequestError::Syntax("it is not UTF-8 JSON".into()));
        }
        error
    })?;
    let output = request::read(endpoint, text.to_str()?, &model).map_err(refuse)?;

    let format = |format| Format { format, endpoint };
    let tool =
        |request::Tool { name, description, arguments }| Tool { name, description, arguments: format(arguments) };
    Ok(Output {
        tool_required: matches!(output.answer, Answer::ToolRequired),
        format: if let Answer::Json(answer) = output.answer { Some(format(answer)) } else { None },
        tools: output.tools.into_iter().map(tool).collect(),
    })
}
