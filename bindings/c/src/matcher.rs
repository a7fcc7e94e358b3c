use std::mem::MaybeUninit;

use logitgate::{Matcher, MatcherOptions};

use crate::arguments::{array, array_mut, produce, required};
use crate::grammar::LogitgateGrammar;
use crate::status::{LogitgateStatus, guard};

/// The state of one sequence under a grammar.
pub struct LogitgateMatcher(Matcher);

/// Settings of one sequence. Zero is the default of every field.
#[repr(C)]
pub struct LogitgateMatcherOptions {
    /// The output is complete within this many tokens, EOS included. By default there is no budget.
    max_tokens: usize,
    /// The tokens that end the output, in place of the vocabulary's EOS tokens.
    stop_token_ids: *const u32,
    stop_token_count: usize,
}

/// Starts a sequence. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_matcher_new(
    grammar: Option<&LogitgateGrammar>,
    options: Option<&LogitgateMatcherOptions>,
    matcher: Option<&mut MaybeUninit<Box<LogitgateMatcher>>>,
) -> LogitgateStatus {
    produce(matcher, || {
        let grammar = &required(grammar, "grammar")?.grammar;
        let Some(options) = options else { return Ok(Box::new(LogitgateMatcher(grammar.matcher()))) };
        // SAFETY: the caller keeps the pointer contract.
        let stop = unsafe { array(options.stop_token_ids, options.stop_token_count, "stop_token_ids") }?;
        let max_tokens = (options.max_tokens > 0).then_some(options.max_tokens);
        let options = MatcherOptions { max_tokens, stop_token_ids: (!stop.is_empty()).then(|| stop.to_vec()) };
        Ok(Box::new(LogitgateMatcher(grammar.matcher_with(&options)?)))
    })
}

/// Makes an independent matcher in the same state.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_matcher_fork(
    matcher: Option<&LogitgateMatcher>,
    fork: Option<&mut MaybeUninit<Box<LogitgateMatcher>>>,
) -> LogitgateStatus {
    produce(fork, || Ok(Box::new(LogitgateMatcher(required(matcher, "matcher")?.0.fork()))))
}

/// Frees a matcher, or does nothing for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_matcher_free(matcher: Option<Box<LogitgateMatcher>>) {
    drop(matcher);
}

/// Writes all `words` words of the next mask. Token `t` is allowed if bit `t & 31` of word `t >> 5` is 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_matcher_fill_bitmask(
    matcher: Option<&mut LogitgateMatcher>,
    mask: *mut u32,
    words: usize,
) -> LogitgateStatus {
    // SAFETY: the caller keeps the pointer contract.
    guard(|| Ok(required(matcher, "matcher")?.0.fill_bitmask(unsafe { array_mut(mask, words, "mask") }?)?))
}

/// Tests one token, without computing the whole mask.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_matcher_allows_token(
    matcher: Option<&mut LogitgateMatcher>,
    token: u32,
    allowed: Option<&mut MaybeUninit<bool>>,
) -> LogitgateStatus {
    produce(allowed, || Ok(required(matcher, "matcher")?.0.allows_token(token)))
}

/// Advances by one token. A token that is not allowed sets `accepted` to false, and leaves the matcher unchanged.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_matcher_accept_token(
    matcher: Option<&mut LogitgateMatcher>,
    token: u32,
    accepted: Option<&mut MaybeUninit<bool>>,
) -> LogitgateStatus {
    produce(accepted, || Ok(required(matcher, "matcher")?.0.accept_token(token)?))
}

/// Counts how many of the tokens would be accepted in turn. The matcher does not advance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_matcher_validate_tokens(
    matcher: Option<&mut LogitgateMatcher>,
    tokens: *const u32,
    count: usize,
    valid: Option<&mut MaybeUninit<usize>>,
) -> LogitgateStatus {
    produce(valid, || {
        // SAFETY: the caller keeps the pointer contract.
        Ok(required(matcher, "matcher")?.0.validate_tokens(unsafe { array(tokens, count, "tokens") }?)?)
    })
}

/// Writes up to `capacity` of the tokens that must come next, and their number. The matcher does not advance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_matcher_forced_tokens(
    matcher: Option<&mut LogitgateMatcher>,
    tokens: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> LogitgateStatus {
    produce(count, || {
        // SAFETY: the caller keeps the pointer contract.
        let tokens = unsafe { array_mut(tokens, capacity, "tokens") }?;
        let forced = required(matcher, "matcher")?.0.forced_tokens();
        let count = forced.len().min(capacity);
        tokens[..count].copy_from_slice(&forced[..count]);
        Ok(count)
    })
}

/// Takes back the last `count` tokens, EOS included.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_matcher_rollback(matcher: Option<&mut LogitgateMatcher>, count: usize) -> LogitgateStatus {
    guard(|| Ok(required(matcher, "matcher")?.0.rollback(count)?))
}

/// Returns to the start of the output.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_matcher_reset(matcher: Option<&mut LogitgateMatcher>) -> LogitgateStatus {
    guard(|| required(matcher, "matcher").map(|matcher| matcher.0.reset()))
}

/// Whether the output is complete, so that EOS may come next. False for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_matcher_is_accepting(matcher: Option<&LogitgateMatcher>) -> bool {
    ask(matcher, Matcher::is_accepting)
}

/// Whether EOS has been accepted. False for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_matcher_is_terminated(matcher: Option<&LogitgateMatcher>) -> bool {
    ask(matcher, Matcher::is_terminated)
}

/// Whether the token budget has removed a token from any mask so far.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_matcher_budget_narrowed(
    matcher: Option<&mut LogitgateMatcher>,
    narrowed: Option<&mut MaybeUninit<bool>>,
) -> LogitgateStatus {
    produce(narrowed, || Ok(required(matcher, "matcher")?.0.budget_narrowed()))
}

fn ask(matcher: Option<&LogitgateMatcher>, question: fn(&Matcher) -> bool) -> bool {
    let mut answer = false;
    guard(|| required(matcher, "matcher").map(|matcher| answer = question(&matcher.0)));
    answer
}
