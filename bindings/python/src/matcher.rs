//! One sequence's state. Its steps are too short to be worth releasing the GIL.

use std::sync::{Mutex, MutexGuard};

use logitgate::TokenId;
use pyo3::prelude::*;

use crate::array::Array;
use crate::errors::{MatcherError, matcher_error};

/// A token id argument. An integer that no vocabulary has is a `MatcherError`, like any other id out of range.
pub struct Token(pub TokenId);

impl FromPyObject<'_, '_> for Token {
    type Error = PyErr;

    #[inline]
    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let id: i64 = value.extract()?;
        id.try_into().map(Self).map_err(|_| MatcherError::new_err(format!("token {id} is outside the vocabulary")))
    }
}

pub fn token_ids(tokens: Vec<Token>) -> Vec<TokenId> {
    tokens.into_iter().map(|token| token.0).collect()
}

/// The state of one sequence under a grammar. Use it from one thread at a time.
#[pyclass(frozen, module = "logitgate")]
pub struct Matcher(Mutex<logitgate::Matcher>);

impl Matcher {
    pub fn new(matcher: logitgate::Matcher) -> Self {
        Self(Mutex::new(matcher))
    }

    #[inline]
    pub fn lock(&self) -> PyResult<MutexGuard<'_, logitgate::Matcher>> {
        let busy = |_| MatcherError::new_err("the matcher is in use by another thread, or appears twice in a batch");
        self.0.try_lock().map_err(busy)
    }

    #[inline]
    fn fill(
        &self,
        bitmask: &Bound<'_, PyAny>,
        index: isize,
        fill: impl FnOnce(&mut logitgate::Matcher, &mut [u32]) -> Result<(), logitgate::MatcherError>,
    ) -> PyResult<()> {
        let array = Array::new(bitmask, "bitmask")?;
        let row = array.writable_rows()?.row(index)?;
        // SAFETY: the row is writable, and `array` outlives the slice.
        fill(&mut *self.lock()?, unsafe { &mut *row }).map_err(matcher_error)
    }
}

#[pymethods]
impl Matcher {
    /// Writes the tokens that may come next into row `index` of `bitmask`.
    #[pyo3(signature = (bitmask, index = 0))]
    fn fill_bitmask(&self, bitmask: &Bound<'_, PyAny>, index: isize) -> PyResult<()> {
        self.fill(bitmask, index, logitgate::Matcher::fill_bitmask)
    }

    /// Writes the mask as it would be without the token budget, to learn whether the budget changed a choice.
    #[pyo3(signature = (bitmask, index = 0))]
    fn fill_unbudgeted_bitmask(&self, bitmask: &Bound<'_, PyAny>, index: isize) -> PyResult<()> {
        self.fill(bitmask, index, logitgate::Matcher::fill_unbudgeted_bitmask)
    }

    /// Advances by one token. `False` means that it is not allowed, and leaves the matcher unchanged.
    fn accept_token(&self, token: Token) -> PyResult<bool> {
        self.lock()?.accept_token(token.0).map_err(matcher_error)
    }

    /// Advances by all of the tokens, or by none.
    fn accept_tokens(&self, tokens: Vec<Token>) -> PyResult<bool> {
        self.lock()?.accept_tokens(&token_ids(tokens)).map_err(matcher_error)
    }

    /// How many of the tokens would be accepted in turn. The matcher does not advance.
    fn validate_tokens(&self, tokens: Vec<Token>) -> PyResult<usize> {
        self.lock()?.validate_tokens(&token_ids(tokens)).map_err(matcher_error)
    }

    /// Whether one token is in the next mask, without computing that mask.
    fn allows_token(&self, token: Token) -> PyResult<bool> {
        Ok(self.lock()?.allows_token(token.0))
    }

    /// Takes back the last `count` tokens, EOS included.
    #[pyo3(signature = (count = 1))]
    fn rollback(&self, count: isize) -> PyResult<()> {
        let count = count.try_into().map_err(|_| MatcherError::new_err(format!("cannot roll back {count} tokens")))?;
        self.lock()?.rollback(count).map_err(matcher_error)
    }

    /// An independent matcher in the same state.
    fn fork(&self) -> PyResult<Self> {
        Ok(Self::new(self.lock()?.fork()))
    }

    /// Returns to the start of the output.
    fn reset(&self) -> PyResult<()> {
        self.lock()?.reset();
        Ok(())
    }

    /// Whether the output is complete, so that EOS may come next.
    fn is_accepting(&self) -> PyResult<bool> {
        Ok(self.lock()?.is_accepting())
    }

    /// Whether EOS has been accepted.
    fn is_terminated(&self) -> PyResult<bool> {
        Ok(self.lock()?.is_terminated())
    }

    /// How many tokens have been accepted.
    fn token_count(&self) -> PyResult<usize> {
        Ok(self.lock()?.token_count())
    }

    /// Whether the token budget has removed a token from any mask so far.
    fn budget_narrowed(&self) -> PyResult<bool> {
        Ok(self.lock()?.budget_narrowed())
    }

    /// The text that must come next. The matcher does not advance.
    fn forced_bytes(&self) -> PyResult<Vec<u8>> {
        Ok(self.lock()?.forced_bytes())
    }

    /// The tokens of that text, less a tail that could merge with what follows. The matcher does not advance.
    fn forced_tokens(&self) -> PyResult<Vec<TokenId>> {
        Ok(self.lock()?.forced_tokens())
    }

    fn __copy__(&self) -> PyResult<Self> {
        self.fork()
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.fork()
    }
}
