//! Turns errors and panics into status codes with a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use logitgate::{ErrorKind, LoadError, MatcherError, SchemaError, VocabularyError};

/// The result of a call.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum LogitgateStatus {
    Ok = 0,
    /// A NULL pointer, text that is not UTF-8, or malformed options.
    BadArgument = 1,
    /// The vocabulary cannot be read or used.
    BadVocabulary = 2,
    /// The constraint is malformed.
    BadSchema = 3,
    /// No output satisfies the constraint.
    Unsatisfiable = 4,
    /// The constraint is well formed, but cannot be enforced.
    Unsupported = 5,
    /// The constraint is past one of the compiler's limits.
    Limit = 6,
    /// The token budget cannot hold any valid output.
    BudgetTooSmall = 7,
    /// A matcher was misused, and is unchanged.
    BadMatcherCall = 8,
    /// A compiled grammar cannot be written or read, is damaged, or is for another vocabulary.
    BadFile = 9,
    /// A bug in logitgate. Free the handles that the call used.
    Internal = 10,
}

pub struct Failure(LogitgateStatus, String);

impl LogitgateStatus {
    pub fn because(self, cause: impl Display) -> Failure {
        Failure(self, cause.to_string())
    }
}

impl From<SchemaError> for Failure {
    fn from(error: SchemaError) -> Self {
        let status = match error.kind {
            ErrorKind::Syntax | ErrorKind::Invalid => LogitgateStatus::BadSchema,
            ErrorKind::Unsatisfiable => LogitgateStatus::Unsatisfiable,
            ErrorKind::Unsupported => LogitgateStatus::Unsupported,
            ErrorKind::Limit => LogitgateStatus::Limit,
        };
        status.because(error)
    }
}

impl From<MatcherError> for Failure {
    fn from(error: MatcherError) -> Self {
        match error {
            MatcherError::BudgetTooSmall { .. } => LogitgateStatus::BudgetTooSmall.because(error),
            _ => LogitgateStatus::BadMatcherCall.because(error),
        }
    }
}

impl From<VocabularyError> for Failure {
    fn from(error: VocabularyError) -> Self {
        LogitgateStatus::BadVocabulary.because(error)
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        LogitgateStatus::BadFile.because(error)
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub fn guard(body: impl FnOnce() -> Result<(), Failure>) -> LogitgateStatus {
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(LogitgateStatus::Internal.because(format_args!("internal error: {}", cause.unwrap_or("unknown"))))
    });
    let Err(Failure(status, message)) = result else { return LogitgateStatus::Ok };
    // The slot is gone while its thread exits, and then only the status is reported.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&message)));
    status
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// The message of the last call that failed on this thread. It is valid until another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
