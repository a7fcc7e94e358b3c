use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use logitgate::Grammar;

use crate::arguments::{produce, required, text};
use crate::status::{LogitgateStatus, c_string, guard};

/// A compiled constraint.
pub struct LogitgateGrammar {
    pub grammar: Grammar,
    report: OnceLock<CString>,
}

impl LogitgateGrammar {
    pub fn new(grammar: Grammar) -> Box<Self> {
        Box::new(Self { grammar, report: OnceLock::new() })
    }
}

/// Lists what was narrowed, ignored or dropped, one note on each line. The grammar owns the text.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_grammar_report(
    grammar: Option<&LogitgateGrammar>,
    report: Option<&mut MaybeUninit<*const c_char>>,
) -> LogitgateStatus {
    produce(report, || {
        let LogitgateGrammar { grammar, report } = required(grammar, "grammar")?;
        Ok(report.get_or_init(|| c_string(&grammar.report().to_string())).as_ptr())
    })
}

/// Writes a grammar to a file, atomically.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_grammar_save(
    grammar: Option<&LogitgateGrammar>,
    path: *const c_char,
) -> LogitgateStatus {
    guard(|| {
        // SAFETY: the caller keeps the pointer contract.
        let path = unsafe { text(path, "path") }?;
        let saved = required(grammar, "grammar")?.grammar.save(path);
        saved.map_err(|error| LogitgateStatus::BadFile.because(format_args!("cannot write {path}: {error}")))
    })
}

/// Frees a grammar, or does nothing for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_grammar_free(grammar: Option<Box<LogitgateGrammar>>) {
    drop(grammar);
}
