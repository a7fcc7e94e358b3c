//! The native module of the Python package. `logitgate/_native.pyi` documents its interface.

mod array;
mod bitmask;
mod compiler;
mod errors;
mod grammar;
mod matcher;
mod options;
mod request;
mod vocabulary;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::bitmask::{apply_bitmask, fill_bitmasks};
    #[pymodule_export]
    use crate::compiler::{Compiler, check};
    #[pymodule_export]
    use crate::errors::{LoadError, MatcherError, RequestError, SchemaError};
    #[pymodule_export]
    use crate::grammar::Grammar;
    #[pymodule_export]
    use crate::matcher::Matcher;
    #[pymodule_export]
    use crate::request::{Format, Output, Tool, read_request};
    #[pymodule_export]
    use crate::vocabulary::Vocabulary;

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
