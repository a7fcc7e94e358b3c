//! A model's tokens.

use std::collections::BTreeMap;
use std::path::PathBuf;

use logitgate::{TokenId, VocabularyError, VocabularyOptions};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::errors::{value_error, vocabulary_error};

/// The `eos_token_ids` argument, which model configurations give as one id or as several.
#[derive(FromPyObject)]
enum EosIds {
    #[pyo3(annotation = "list[int]")]
    Several(Vec<TokenId>),
    #[pyo3(annotation = "int")]
    One(TokenId),
}

fn options(eos: Option<EosIds>, size: Option<usize>, special: Option<BTreeMap<String, TokenId>>) -> VocabularyOptions {
    let eos_token_ids = match eos {
        Some(EosIds::Several(ids)) => ids,
        Some(EosIds::One(id)) => vec![id],
        None => vec![],
    };
    let special_tokens = special.into_iter().flatten().collect();
    VocabularyOptions { eos_token_ids, size, special_tokens, ..Default::default() }
}

/// A model's tokens, as the bytes that each one writes.
#[pyclass(frozen, module = "logitgate")]
pub struct Vocabulary(pub logitgate::Vocabulary);

impl Vocabulary {
    fn load(
        py: Python<'_>,
        load: impl FnOnce() -> Result<logitgate::Vocabulary, VocabularyError> + Send,
    ) -> PyResult<Self> {
        py.detach(load).map(Self).map_err(vocabulary_error)
    }

    pub fn pickle<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| serde_json::to_vec(&self.0)).map_err(value_error)?))
    }
}

#[pymethods]
impl Vocabulary {
    /// Reads a `tokenizer.json`, a tiktoken rank file or a model folder.
    #[staticmethod]
    #[pyo3(signature = (path, eos_token_ids = None, size = None, *, special_tokens = None))]
    fn from_file(
        py: Python<'_>,
        path: PathBuf,
        eos_token_ids: Option<EosIds>,
        size: Option<usize>,
        special_tokens: Option<BTreeMap<String, TokenId>>,
    ) -> PyResult<Self> {
        Self::load(py, || logitgate::Vocabulary::from_file(path, &options(eos_token_ids, size, special_tokens)))
    }

    /// Reads a model's tokenizer, EOS ids and logit width from the Hugging Face Hub or a folder.
    #[staticmethod]
    #[pyo3(signature = (model, eos_token_ids = None, size = None, *, revision = None))]
    fn from_pretrained(
        py: Python<'_>,
        model: PathBuf,
        eos_token_ids: Option<EosIds>,
        size: Option<usize>,
        revision: Option<&str>,
    ) -> PyResult<Self> {
        let folder = py.import("logitgate._sources")?.call_method1("model_folder", (model.as_os_str(), revision))?;
        Self::from_file(py, folder.extract()?, eos_token_ids, size, None)
    }

    /// Takes the tokens of a transformers, tokenizers or Tekken tokenizer.
    #[staticmethod]
    #[pyo3(signature = (tokenizer, eos_token_ids = None, size = None))]
    fn from_tokenizer(
        tokenizer: &Bound<'_, PyAny>,
        eos_token_ids: Option<EosIds>,
        size: Option<usize>,
    ) -> PyResult<Self> {
        let py = tokenizer.py();
        let source = py.import("logitgate._sources")?.call_method1("read_tokenizer", (tokenizer,))?;
        let (tokens, own_eos, special_tokens): (Bound<'_, PyAny>, Option<EosIds>, _) = source.extract()?;
        let eos_token_ids = eos_token_ids.or(own_eos);
        let Ok(json) = tokens.extract::<&str>() else {
            return Self::from_tokens(py, tokens.extract()?, eos_token_ids, size, special_tokens, false);
        };
        Self::load(py, || {
            logitgate::Vocabulary::from_tokenizer_json(json, &options(eos_token_ids, size, special_tokens))
        })
    }

    /// Takes each token's bytes in the order of their ids. An empty token, or `None`, is special.
    #[staticmethod]
    #[pyo3(signature = (tokens, eos_token_ids = None, size = None, *, special_tokens = None, adds_leading_space = false))]
    fn from_tokens(
        py: Python<'_>,
        tokens: Vec<Option<PyBackedBytes>>,
        eos_token_ids: Option<EosIds>,
        size: Option<usize>,
        special_tokens: Option<BTreeMap<String, TokenId>>,
        adds_leading_space: bool,
    ) -> PyResult<Self> {
        let options = VocabularyOptions { adds_leading_space, ..options(eos_token_ids, size, special_tokens) };
        let tokens = tokens.iter().map(|token| token.as_deref().unwrap_or_default());
        Self::load(py, || logitgate::Vocabulary::from_tokens(tokens, &options))
    }

    /// The width of the logits, padding included.
    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    /// The tokens that end an output.
    #[getter]
    fn eos_token_ids(&self) -> &[TokenId] {
        self.0.eos_token_ids()
    }

    /// A hash of everything that masks depend on, in hexadecimal.
    #[getter]
    fn fingerprint(&self) -> String {
        format!("{:032x}", u128::from_be_bytes(self.0.fingerprint()))
    }

    /// The bytes that a token writes. Empty for special, EOS and padding ids.
    fn token_bytes(&self, token: TokenId) -> &[u8] {
        self.0.token_bytes(token)
    }

    /// Finds a special or added token by its text.
    fn special_token(&self, name: &str) -> Option<TokenId> {
        self.0.special_token(name)
    }

    /// Splits text as the model's tokenizer would in the middle of an output.
    fn encode(&self, py: Python<'_>, text: &str) -> Vec<TokenId> {
        py.detach(|| self.0.encode(text.as_bytes()))
    }

    fn __len__(&self) -> usize {
        self.0.size()
    }

    fn __repr__(&self) -> String {
        format!("Vocabulary(size={}, eos_token_ids={:?})", self.0.size(), self.0.eos_token_ids())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        Ok((py.get_type::<Self>().getattr("_unpickle")?, (self.pickle(py)?,)))
    }

    #[staticmethod]
    fn _unpickle(py: Python<'_>, state: &[u8]) -> PyResult<Self> {
        Self::load(py, || Ok(serde_json::from_slice(state)?))
    }
}
