//! Misuse of a matcher.

use crate::vocab::TokenId;

/// A call that a matcher cannot carry out. The matcher stays as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum MatcherError {
    #[error("max_tokens is {given}, but a valid output needs at least {minimum} tokens, the end of sequence included")]
    BudgetTooSmall { minimum: usize, given: usize },
    #[error("token {token} is outside the vocabulary of {size} tokens")]
    TokenOutOfRange { token: TokenId, size: usize },
    #[error("a bitmask row has {given} words, but the vocabulary needs {needed}")]
    BitmaskSize { needed: usize, given: usize },
    #[error("cannot roll back {requested} tokens, as only {available} were accepted")]
    RollbackTooFar { requested: usize, available: usize },
    #[error("the sequence has ended; roll back or reset the matcher first")]
    Terminated,
    #[error("token {token} cannot be a stop token, as an output may need its text")]
    StopToken { token: TokenId },
    #[error("the output is too long to go on")]
    OutputTooLong,
}
