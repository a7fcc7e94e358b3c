//! One answer, from a checked request to its last token.

use std::fmt::Display;
use std::sync::Arc;

use anyhow::Result;
use logitgate::request::{Answer, Format, Output, Tool};
use logitgate::{Grammar, Matcher, MatcherOptions, Options, TokenId};

use super::conversation::{self, Conversation};
use super::error::ApiError;
use super::settings::{Limits, Offer};
use crate::model::{Finish, Model, Reader, Sampling, Sequence, Stats};

/// What a request asks for, apart from its constraint.
#[derive(Default)]
pub(super) struct Ask {
    pub(super) conversation: Conversation,
    pub(super) sampling: Sampling,
    pub(super) max_tokens: Option<usize>,
}

/// What is known of an answer before its first piece.
#[derive(Clone, Default)]
pub(super) struct Opening {
    /// The tool whose arguments the answer is.
    pub(super) tool: Option<String>,
    pub(super) prompt_tokens: usize,
}

/// What is known of an answer after its last piece.
#[derive(Clone, Copy)]
pub(super) struct Ending {
    pub(super) finish: Finish,
    pub(super) tokens: usize,
}

/// A request that can no longer be refused.
pub(super) struct Job {
    pub(super) model_id: String,
    model: Arc<Model>,
    prompt: Vec<TokenId>,
    sampling: Sampling,
    max_tokens: usize,
    /// The constraint on an answer that calls no tool.
    format: Option<Matcher>,
    tools: Vec<(String, Matcher)>,
    must_call: bool,
}

impl Job {
    pub(super) fn prepare(offer: &Offer, ask: Ask, output: Output, limits: &Limits) -> Result<Self, ApiError> {
        let model = offer.model.clone();
        ask.sampling.validate().map_err(ApiError::invalid)?;
        let compile = |format: &Format| {
            let (key_order, whitespace) = (offer.key_order, offer.whitespace);
            model.compiler().compile(&format.constraint, &Options { key_order, whitespace, ..format.options.clone() })
        };
        let format = match &output.answer {
            Answer::Json(format) => Some(compile(format).map_err(ApiError::invalid)?),
            Answer::Text | Answer::ToolRequired => None,
        };
        let arguments = output.tools.iter().map(|tool| compile(&tool.arguments).map_err(refusal_of(tool)));
        let arguments: Vec<Grammar> = arguments.collect::<Result<_, _>>()?;

        let prompt = model.prompt(&ask.conversation.with_tools(&output.tools)).map_err(ApiError::invalid)?;
        let longest = limits.max_prompt_tokens.min(model.context_length().saturating_sub(1));
        if prompt.len() > longest {
            return Err(ApiError::invalid(format!("the prompt has {} tokens; the limit is {longest}", prompt.len())));
        }
        let max_tokens = ask.max_tokens.unwrap_or(limits.default_max_tokens).min(model.context_length() - prompt.len());

        let budget = MatcherOptions { max_tokens: Some(max_tokens), ..Default::default() };
        let format = format.map(|grammar| grammar.matcher_with(&budget)).transpose().map_err(ApiError::invalid)?;
        let mut tools = Vec::new();
        for (tool, grammar) in output.tools.iter().zip(arguments) {
            tools.push((tool.name.clone(), grammar.matcher_with(&budget).map_err(refusal_of(tool))?));
        }
        let (model_id, must_call) = (offer.served.id.clone(), matches!(output.answer, Answer::ToolRequired));
        Ok(Self { model_id, model, prompt, sampling: ask.sampling, max_tokens, format, tools, must_call })
    }

    /// Writes the answer. `open` is called once, before the first piece.
    pub(super) fn run(mut self, open: impl FnOnce(Opening), reader: &mut dyn Reader) -> Result<(Ending, Stats)> {
        let prompt_tokens = self.prompt.len();
        let mut sequence = Sequence::new(&self.model, self.prompt, self.sampling);
        let calls =
            self.must_call || !self.tools.is_empty() && sequence.would_write(conversation::CALL_MARKER, reader)?;
        let (tool, matcher) = if calls {
            let names: Vec<String> = self.tools.iter().map(|(name, _)| conversation::call_name(name)).collect();
            sequence.insert(&conversation::call_start());
            let (name, arguments) = self.tools.swap_remove(sequence.choose(&names, reader)?);
            (Some(name), Some(arguments))
        } else {
            (None, self.format)
        };
        open(Opening { tool, prompt_tokens });
        let finish = match matcher {
            Some(mut matcher) => sequence.write_constrained(&mut matcher, reader)?,
            None => sequence.write_text(self.max_tokens, reader)?,
        };
        Ok((Ending { finish, tokens: sequence.stats().tokens }, sequence.stats()))
    }
}

fn refusal_of<E: Display>(tool: &Tool) -> impl FnOnce(E) -> ApiError {
    move |error| ApiError::invalid(format!("tool `{}`: {error}", tool.name))
}
