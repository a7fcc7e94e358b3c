//! The three wire formats. Each module reads its request's conversation and writes its replies.

mod chat;
mod messages;
mod responses;

use std::num::NonZeroUsize;
use std::time::{SystemTime, UNIX_EPOCH};

use axum::response::sse::Event;
use logitgate::request::{Content, Endpoint, Fields, RequestError};
use serde_json::Value;

use super::error::ApiError;
use super::job::{Ask, Ending, Opening};
use crate::model::Role;

/// Top-level fields that the library reads, or that cannot change an answer.
const NEEDS_NO_READING: &[&str] = &[
    "tools",
    "tool_choice",
    "cache_control",
    "metadata",
    "parallel_tool_calls",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "store",
    "stream_options",
    "user",
];

/// Top-level fields that are not supported, each with the value at which it changes nothing.
const NEUTRAL_VALUES: &[(&str, &str)] = &[
    ("background", "false"),
    ("frequency_penalty", "0"),
    ("include", "[]"),
    ("logit_bias", "{}"),
    ("logprobs", "false"),
    ("modalities", r#"["text"]"#),
    ("n", "1"),
    ("presence_penalty", "0"),
    ("reasoning_effort", r#""none""#),
    ("stop", "[]"),
    ("stop_sequences", "[]"),
    ("thinking", r#"{"type":"disabled"}"#),
    ("top_logprobs", "0"),
    ("truncation", r#""disabled""#),
];

/// An answer so far.
#[derive(Default)]
pub(super) struct Written {
    pub(super) opening: Opening,
    pub(super) text: String,
}

/// Writes one reply in an endpoint's format: either `whole`, or the events of `open`, `piece` and `end`.
pub(super) trait Wire: Send {
    fn whole(&self, answer: &Written, ending: Ending) -> Result<String, ApiError>;
    fn open(&mut self, answer: &Written) -> Vec<Event>;
    fn piece(&mut self, answer: &Written, piece: &str) -> Event;
    fn end(&mut self, answer: &Written, ending: Ending) -> Vec<Event>;
    fn fail(&mut self, error: &ApiError) -> Event;
}

/// How the client wants its reply.
pub(super) struct Delivery {
    pub(super) wire: Box<dyn Wire>,
    pub(super) streamed: bool,
}

/// Reads all of a request but its model and constraint, and refuses any field that is left.
pub(super) fn read(endpoint: Endpoint, mut body: Fields, model: &str) -> Result<(Ask, Delivery), RequestError> {
    let mut ask = Ask::default();
    let stamp = Stamp { model: model.to_owned(), created: now(), nonce: rand::random() };
    let wire: Box<dyn Wire> = match endpoint {
        Endpoint::ChatCompletions => Box::new(chat::read(&mut body, &mut ask, stamp)?),
        Endpoint::Responses => Box::new(responses::read(&mut body, &mut ask, stamp)?),
        Endpoint::Messages => Box::new(messages::read(&mut body, &mut ask, stamp)?),
    };
    ask.sampling.temperature = body.take("temperature")?.unwrap_or(ask.sampling.temperature);
    ask.sampling.top_p = body.take("top_p")?.unwrap_or(ask.sampling.top_p);
    // Both signed and unsigned 64-bit seeds are in use.
    ask.sampling.seed = body.take::<i128>("seed")?.map(|seed| seed as u64);
    let streamed = body.take("stream")?.unwrap_or(false);

    for (key, neutral) in NEUTRAL_VALUES {
        let is_neutral = |value: &Value| value.as_f64().map_or(value.to_string(), |n| n.to_string()) == *neutral;
        if body.take(key)?.is_some_and(|value| !is_neutral(&value)) {
            return Err(body.refuse(key, format_args!("only {neutral} is supported")));
        }
    }
    only(&mut body, "provider", "require_parameters")?;
    body.ignore(NEEDS_NO_READING);
    body.finish()?;
    Ok((ask, Delivery { wire, streamed }))
}

pub(super) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs())
}

/// What identifies a reply.
struct Stamp {
    model: String,
    created: u64,
    nonce: u128,
}

impl Stamp {
    fn id(&self, prefix: &str) -> String {
        format!("{prefix}{:032x}", self.nonce)
    }
}

/// An event that is named after its data's `type`.
fn named_event(data: &Value) -> Event {
    Event::default().event(data["type"].as_str().unwrap_or_default()).data(data.to_string())
}

/// Takes an object in which only the field `known` may stand.
fn only(body: &mut Fields, key: &str, known: &str) -> Result<(), RequestError> {
    let mut object = body.object(key)?;
    object.ignore(&[known]);
    object.finish()
}

fn take_limit(body: &mut Fields, key: &str) -> Result<Option<usize>, RequestError> {
    let positive = |limit: i64| usize::try_from(limit).ok().and_then(NonZeroUsize::new).map(usize::from);
    let limit = body.take(key)?;
    limit.map(|limit| positive(limit).ok_or_else(|| body.refuse(key, "the minimum is 1"))).transpose()
}

fn take_role(message: &mut Fields) -> Result<Role, RequestError> {
    role_named(&message.require::<String>("role")?, message)
}

fn role_named(name: &str, message: &Fields) -> Result<Role, RequestError> {
    match name {
        "system" | "developer" => Ok(Role::System),
        "user" => Ok(Role::User),
        "assistant" => Ok(Role::Assistant),
        _ => Err(message.refuse("role", format_args!("`{name}` is not supported"))),
    }
}

/// Takes content that is a string or a list of text parts. Absent content is empty.
fn take_text(fields: &mut Fields, key: &str) -> Result<String, RequestError> {
    match fields.text_or(key, Fields::objects)? {
        Content::Text(text) => Ok(text),
        Content::Structured(parts) => {
            let texts = parts.into_iter().map(|mut part| part_text(&part.require::<String>("type")?, &mut part));
            Ok(texts.collect::<Result<Vec<_>, _>>()?.join("\n"))
        }
    }
}

fn part_text(kind: &str, part: &mut Fields) -> Result<String, RequestError> {
    match kind {
        "text" | "input_text" | "output_text" => part.require("text"),
        _ => Err(part.refuse("type", format_args!("`{kind}` is not supported; the model reads only text"))),
    }
}

/// Takes a list that must be there and hold something.
fn require_items<'a>(body: &mut Fields<'a>, key: &str) -> Result<Vec<Fields<'a>>, RequestError> {
    if !body.has(key) {
        return Err(body.missing(key));
    }
    Some(body.objects(key)?).filter(|items| !items.is_empty()).ok_or_else(|| body.refuse(key, "the list is empty"))
}
