//! Schemas and keyword options as the library takes them.

use std::fmt::Display;
use std::str::FromStr;

use logitgate::{ErrorKind, Limits, Options};
use pyo3::exceptions::{PyRecursionError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::errors::{schema_error, value_error};

/// JSON text from text, bytes, a JSON value or a Pydantic model.
pub fn json_text<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(text.clone());
    }
    let py = value.py();
    match py.import("logitgate._json")?.call_method1("json_text", (value,)) {
        Ok(text) => Ok(text.cast_into()?),
        Err(error) => {
            let kind = match () {
                _ if error.is_instance_of::<PyRecursionError>(py) => ErrorKind::Limit,
                _ if error.is_instance_of::<PyValueError>(py) => ErrorKind::Syntax,
                _ => return Err(error),
            };
            let message = format!("the schema cannot be written as JSON: {}", error.value(py));
            Err(schema_error(logitgate::SchemaError { kind, pointer: String::new(), message }))
        }
    }
}

pub fn options(keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Options> {
    let mut options = Options::default();
    for (name, value) in keywords.into_iter().flatten() {
        match name.extract()? {
            "key_order" => options.key_order = choice(&value)?,
            "whitespace" => options.whitespace = choice(&value)?,
            "dialect" => options.dialect = choice(&value)?,
            "strict" => options.strict = value.extract()?,
            "documents" => {
                for (uri, document) in value.cast::<PyDict>()?.copy()? {
                    options.documents.push((uri.extract()?, json_text(&document)?.extract()?));
                }
            }
            name => return Err(unknown(name, "key_order, whitespace, strict, dialect and documents")),
        }
    }
    Ok(options)
}

pub fn limits(keywords: &[(String, usize)]) -> PyResult<Limits> {
    let mut limits = Limits::default();
    for (name, value) in keywords {
        let limit = match name.as_str() {
            "max_schema_bytes" => &mut limits.schema_bytes,
            "max_nesting" => &mut limits.nesting,
            "max_work" => &mut limits.work,
            "max_pattern_states" => &mut limits.pattern_states,
            "max_cache_bytes" => &mut limits.cache_bytes,
            name => {
                return Err(unknown(
                    name,
                    "max_schema_bytes, max_nesting, max_work, max_pattern_states and max_cache_bytes",
                ));
            }
        };
        *limit = *value;
    }
    Ok(limits)
}

fn choice<T: FromStr<Err: Display>>(value: &Bound<'_, PyAny>) -> PyResult<T> {
    value.extract::<&str>()?.parse().map_err(value_error)
}

fn unknown(name: &str, known: &str) -> PyErr {
    PyTypeError::new_err(format!("unknown option {name:?}; the options are {known}"))
}
