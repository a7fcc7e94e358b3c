use std::ffi::c_char;
use std::mem::MaybeUninit;

use logitgate::{Compiler, Constraint, Limits, Options};

use crate::arguments::{array, produce, required, text};
use crate::grammar::LogitgateGrammar;
use crate::status::{Failure, LogitgateStatus};
use crate::vocabulary::LogitgateVocabulary;

/// Compiles constraints for one vocabulary, and owns the caches.
pub struct LogitgateCompiler(Compiler);

/// Bounds on one compilation and on the caches. Zero is the default of every field.
#[repr(C)]
pub struct LogitgateLimits {
    schema_bytes: usize,
    nesting: usize,
    work: usize,
    pattern_states: usize,
    cache_bytes: usize,
}

impl LogitgateLimits {
    fn or_default(&self) -> Limits {
        let mut limits = Limits::default();
        for (limit, given) in [
            (&mut limits.schema_bytes, self.schema_bytes),
            (&mut limits.nesting, self.nesting),
            (&mut limits.work, self.work),
            (&mut limits.pattern_states, self.pattern_states),
            (&mut limits.cache_bytes, self.cache_bytes),
        ] {
            if given > 0 {
                *limit = given;
            }
        }
        limits
    }
}

/// Builds a vocabulary's tables. Do this once for each model. `limits` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_compiler_new(
    vocabulary: Option<&LogitgateVocabulary>,
    limits: Option<&LogitgateLimits>,
    compiler: Option<&mut MaybeUninit<Box<LogitgateCompiler>>>,
) -> LogitgateStatus {
    produce(compiler, || {
        let limits = limits.map(LogitgateLimits::or_default).unwrap_or_default();
        Ok(Box::new(LogitgateCompiler(Compiler::with_limits(required(vocabulary, "vocabulary")?.0.clone(), limits))))
    })
}

/// Frees a compiler, or does nothing for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_compiler_free(compiler: Option<Box<LogitgateCompiler>>) {
    drop(compiler);
}

unsafe fn compile(
    compiler: Option<&LogitgateCompiler>,
    options: *const c_char,
    grammar: Option<&mut MaybeUninit<Box<LogitgateGrammar>>>,
    constraint: impl FnOnce() -> Result<Constraint, Failure>,
) -> LogitgateStatus {
    produce(grammar, || {
        let options = if options.is_null() {
            Options::default()
        } else {
            // SAFETY: the caller keeps the pointer contract.
            serde_json::from_str(unsafe { text(options, "options") }?)
                .map_err(|error| LogitgateStatus::BadArgument.because(format_args!("bad options: {error}")))?
        };
        Ok(LogitgateGrammar::new(required(compiler, "compiler")?.0.compile(&constraint()?, &options)?))
    })
}

/// Compiles a JSON Schema. `options` is NULL, or a JSON object such as `{"whitespace": "compact"}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_compile_json_schema(
    compiler: Option<&LogitgateCompiler>,
    schema: *const c_char,
    options: *const c_char,
    grammar: Option<&mut MaybeUninit<Box<LogitgateGrammar>>>,
) -> LogitgateStatus {
    // SAFETY: the caller keeps the pointer contract.
    unsafe { compile(compiler, options, grammar, || Ok(Constraint::JsonSchema(text(schema, "schema")?.into()))) }
}

/// Compiles a grammar for any JSON object. `options` is as for a schema.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_compile_json_object(
    compiler: Option<&LogitgateCompiler>,
    options: *const c_char,
    grammar: Option<&mut MaybeUninit<Box<LogitgateGrammar>>>,
) -> LogitgateStatus {
    // SAFETY: the caller keeps the pointer contract.
    unsafe { compile(compiler, options, grammar, || Ok(Constraint::JsonObject)) }
}

/// Compiles a regular expression that the whole output must match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_compile_regex(
    compiler: Option<&LogitgateCompiler>,
    regex: *const c_char,
    grammar: Option<&mut MaybeUninit<Box<LogitgateGrammar>>>,
) -> LogitgateStatus {
    // SAFETY: the caller keeps the pointer contract.
    unsafe { compile(compiler, std::ptr::null(), grammar, || Ok(Constraint::Regex(text(regex, "regex")?.into()))) }
}

/// Compiles a choice among `count` strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_compile_choice(
    compiler: Option<&LogitgateCompiler>,
    choices: *const *const c_char,
    count: usize,
    grammar: Option<&mut MaybeUninit<Box<LogitgateGrammar>>>,
) -> LogitgateStatus {
    // SAFETY: the caller keeps the pointer contract.
    unsafe {
        compile(compiler, std::ptr::null(), grammar, || {
            let choices = array(choices, count, "choices")?.iter().map(|&choice| Ok(text(choice, "a choice")?.into()));
            choices.collect::<Result<_, _>>().map(Constraint::Choice)
        })
    }
}

/// Compiles a structural tag, given as JSON. `options` is as for a schema.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_compile_structural_tag(
    compiler: Option<&LogitgateCompiler>,
    tag: *const c_char,
    options: *const c_char,
    grammar: Option<&mut MaybeUninit<Box<LogitgateGrammar>>>,
) -> LogitgateStatus {
    // SAFETY: the caller keeps the pointer contract.
    unsafe { compile(compiler, options, grammar, || Ok(Constraint::StructuralTag(text(tag, "tag")?.into()))) }
}

/// Reads a grammar that was saved for this compiler's vocabulary.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_compiler_load(
    compiler: Option<&LogitgateCompiler>,
    path: *const c_char,
    grammar: Option<&mut MaybeUninit<Box<LogitgateGrammar>>>,
) -> LogitgateStatus {
    produce(grammar, || {
        // SAFETY: the caller keeps the pointer contract.
        let path = unsafe { text(path, "path") }?;
        let bytes = std::fs::read(path)
            .map_err(|error| LogitgateStatus::BadFile.because(format_args!("cannot read {path}: {error}")))?;
        Ok(LogitgateGrammar::new(required(compiler, "compiler")?.0.load(&bytes)?))
    })
}
