//! Compilation, which runs without the GIL.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyDict, PyTuple};

use crate::errors::{LoadError, file_error, schema_error};
use crate::grammar::{Grammar, report};
use crate::options::{self, json_text};
use crate::vocabulary::Vocabulary;

/// Compiles constraints for one vocabulary, and owns the caches. Threads may share it.
#[pyclass(frozen, module = "logitgate")]
pub struct Compiler {
    compiler: logitgate::Compiler,
    #[pyo3(get)]
    pub vocabulary: Py<Vocabulary>,
    /// The keywords that built it, for pickling.
    limits: Vec<(String, usize)>,
}

#[derive(FromPyObject)]
enum Saved {
    #[pyo3(annotation = "bytes")]
    Bytes(PyBackedBytes),
    #[pyo3(annotation = "str | os.PathLike")]
    Path(PathBuf),
}

impl Compiler {
    pub fn grammar<E: Send>(
        slf: &Bound<'_, Self>,
        build: impl FnOnce(&logitgate::Compiler) -> Result<logitgate::Grammar, E> + Send,
    ) -> Result<Grammar, E> {
        let compiler = &slf.get().compiler;
        Ok(Grammar { grammar: slf.py().detach(|| build(compiler))?, compiler: slf.clone().unbind() })
    }
}

#[pymethods]
impl Compiler {
    #[new]
    #[pyo3(signature = (vocabulary, **limits))]
    fn new(py: Python<'_>, vocabulary: Py<Vocabulary>, limits: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let limits: Vec<_> = limits.map(|limits| limits.items().extract()).transpose()?.unwrap_or_default();
        let (tokens, checked) = (vocabulary.get().0.clone(), options::limits(&limits)?);
        Ok(Self { compiler: py.detach(|| logitgate::Compiler::with_limits(tokens, checked)), vocabulary, limits })
    }

    /// The memory that the caches hold now.
    #[getter]
    fn cache_bytes(&self) -> usize {
        self.compiler.cache_bytes()
    }

    /// Compiles a JSON Schema given as text, a dict or a Pydantic model.
    #[pyo3(signature = (schema, **options))]
    fn compile_json_schema(
        slf: &Bound<'_, Self>,
        schema: &Bound<'_, PyAny>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Grammar> {
        let (text, options) = (json_text(schema)?, options::options(options)?);
        let text = text.to_str()?;
        Self::grammar(slf, |compiler| compiler.compile_json_schema(text, &options)).map_err(schema_error)
    }

    /// Compiles a grammar for any JSON object.
    #[pyo3(signature = (**options))]
    fn compile_json_object(slf: &Bound<'_, Self>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Grammar> {
        let options = options::options(options)?;
        Self::grammar(slf, |compiler| compiler.compile_json_object(&options)).map_err(schema_error)
    }

    /// Compiles a regular expression that the whole output must match.
    fn compile_regex(slf: &Bound<'_, Self>, regex: &str) -> PyResult<Grammar> {
        Self::grammar(slf, |compiler| compiler.compile_regex(regex)).map_err(schema_error)
    }

    /// Compiles a choice among strings.
    fn compile_choice(slf: &Bound<'_, Self>, choices: Vec<String>) -> PyResult<Grammar> {
        Self::grammar(slf, |compiler| compiler.compile_choice(&choices)).map_err(schema_error)
    }

    /// Compiles a structural tag given as JSON text or a dict. The options apply to the schemas in it.
    #[pyo3(signature = (tag, **options))]
    fn compile_structural_tag(
        slf: &Bound<'_, Self>,
        tag: &Bound<'_, PyAny>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Grammar> {
        let (text, options) = (json_text(tag)?, options::options(options)?);
        let text = text.to_str()?;
        Self::grammar(slf, |compiler| compiler.compile_structural_tag(text, &options)).map_err(schema_error)
    }

    /// Reads a grammar that was saved for this vocabulary, from a path or from the file's bytes.
    fn load(slf: &Bound<'_, Self>, source: Saved) -> PyResult<Grammar> {
        let bytes: &[u8] = match &source {
            Saved::Bytes(bytes) => bytes,
            Saved::Path(path) => &std::fs::read(path).map_err(|error| file_error("read", path, error))?,
        };
        Self::grammar(slf, |compiler| compiler.load(bytes)).map_err(|error| LoadError::new_err(error.to_string()))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let limits = PyTuple::new(py, &self.limits)?;
        (py.import("logitgate._pickling")?.getattr("compiler")?, (self.vocabulary.get().pickle(py)?, limits))
            .into_pyobject(py)
    }
}

/// Reports what a schema would enforce, without a vocabulary.
#[pyfunction]
#[pyo3(signature = (schema, **options))]
pub fn check<'py>(schema: &Bound<'py, PyAny>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Bound<'py, PyAny>> {
    let (text, options) = (json_text(schema)?, options::options(options)?);
    let text = text.to_str()?;
    let checked = schema.py().detach(|| logitgate::check(text, &options)).map_err(schema_error)?;
    report(schema.py(), checked.report())
}
