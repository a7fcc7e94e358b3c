//! The library's errors as Python exceptions.

use std::io;
use std::path::Path;

use logitgate::request;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::create_exception!(
    logitgate,
    SchemaError,
    PyValueError,
    "A constraint was refused. Its `kind`, `pointer` and `message` give the place and the cause."
);
pyo3::create_exception!(logitgate, MatcherError, PyValueError, "A matcher was misused, and is unchanged.");
pyo3::create_exception!(
    logitgate,
    LoadError,
    PyValueError,
    "A saved grammar is damaged, or is for another vocabulary."
);
pyo3::create_exception!(
    logitgate.request,
    RequestError,
    PyValueError,
    "A request was refused. Send its `status` and `body` to the client."
);

pub fn schema_error(error: logitgate::SchemaError) -> PyErr {
    Python::attach(|py| {
        let exception = SchemaError::new_err(error.to_string());
        let kind = format!("{:?}", error.kind).to_lowercase();
        let fields = [("kind", kind), ("pointer", error.pointer), ("message", error.message)];
        let set = fields.into_iter().try_for_each(|(name, text)| exception.value(py).setattr(name, text));
        set.err().unwrap_or(exception)
    })
}

pub fn request_error(error: request::RequestError, endpoint: request::Endpoint) -> PyErr {
    Python::attach(|py| {
        let exception = RequestError::new_err(error.to_string());
        let value = exception.value(py);
        let set = value.setattr("status", error.status()).and_then(|()| value.setattr("body", error.body(endpoint)));
        set.err().unwrap_or(exception)
    })
}

#[cold]
pub fn matcher_error(error: logitgate::MatcherError) -> PyErr {
    MatcherError::new_err(error.to_string())
}

pub fn vocabulary_error(error: logitgate::VocabularyError) -> PyErr {
    match error {
        logitgate::VocabularyError::Read { path, source } => file_error("read", &path, source),
        _ => value_error(error),
    }
}

pub fn file_error(action: &str, path: &Path, error: io::Error) -> PyErr {
    io::Error::new(error.kind(), format!("cannot {action} {}: {error}", path.display())).into()
}

pub fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}
