//! A compiled constraint.

use std::path::PathBuf;

use logitgate::MatcherOptions;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::compiler::Compiler;
use crate::errors::{MatcherError, file_error, matcher_error};
use crate::matcher::{Matcher, Token, token_ids};
use crate::vocabulary::Vocabulary;

/// A compiled constraint. It is immutable, and threads may share it.
#[pyclass(frozen, module = "logitgate")]
pub struct Grammar {
    pub grammar: logitgate::Grammar,
    pub compiler: Py<Compiler>,
}

#[pymethods]
impl Grammar {
    /// Starts a sequence. With `max_tokens`, its output is complete within that many tokens, EOS included.
    #[pyo3(signature = (max_tokens = None, *, stop_token_ids = None))]
    fn matcher(
        &self,
        py: Python<'_>,
        max_tokens: Option<isize>,
        stop_token_ids: Option<Vec<Token>>,
    ) -> PyResult<Matcher> {
        if max_tokens.is_none() && stop_token_ids.is_none() {
            return Ok(Matcher::new(self.grammar.matcher()));
        }
        let max_tokens = max_tokens.map(usize::try_from).transpose();
        let max_tokens = max_tokens.map_err(|_| MatcherError::new_err("max_tokens must not be negative"))?;
        let options = MatcherOptions { max_tokens, stop_token_ids: stop_token_ids.map(token_ids) };
        py.detach(|| self.grammar.matcher_with(&options)).map(Matcher::new).map_err(matcher_error)
    }

    /// What was narrowed, ignored or dropped.
    #[getter]
    fn report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, self.grammar.report())
    }

    /// The memory that this grammar holds, apart from what its compiler shares.
    #[getter]
    fn memory_bytes(&self) -> usize {
        self.grammar.memory_bytes()
    }

    /// The vocabulary that it was compiled for.
    #[getter]
    fn vocabulary(&self) -> &Py<Vocabulary> {
        &self.compiler.get().vocabulary
    }

    /// Writes a file for `Compiler.load`, atomically.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.grammar.save(&path)).map_err(|error| file_error("write", &path, error))
    }

    /// The bytes of the file that `save` writes.
    fn to_bytes(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.grammar.to_bytes())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (self.compiler.getattr(py, "load")?, (self.to_bytes(py),)).into_pyobject(py)
    }
}

pub fn report<'py>(py: Python<'py>, report: &logitgate::Report) -> PyResult<Bound<'py, PyAny>> {
    let types = py.import("logitgate._report")?;
    let note = |note: &logitgate::Note| {
        types.call_method1("Note", (format!("{:?}", note.kind).to_lowercase(), &note.pointer, &note.message))
    };
    let notes = report.notes.iter().map(note).collect::<PyResult<Vec<_>>>()?;
    types.call_method1("Report", (notes, report.is_exact(), report.to_string()))
}
