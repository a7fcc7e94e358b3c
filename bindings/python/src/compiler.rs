//! Compilation, which runs without the GIL.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::schema_error;
use crate::grammar::{Grammar, report};
use crate::options::{self, json_text};
use crate::vocabulary::Vocabulary;

/// Compiles constraints for one vocabulary, and owns the caches. Threads may share it.
#[pyclass(frozen, module = "logitgate")]
pub struct Compiler {
    compiler: logitgate::Compiler,
    #[pyo3(get)]
    pub vocabulary: Py<Vocabulary>,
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
        Ok(Self { compiler: py.detach(|| logitgate::Compiler::with_limits(tokens, checked)), vocabulary })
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
