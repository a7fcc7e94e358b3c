//! `POST /v1/responses`

use axum::response::sse::Event;
use logitgate::request::{Content, Fields, RequestError};
use serde_json::{Value, json};

use super::{
    ApiError, Ask, Ending, Stamp, Wire, Written, named_event, require_items, take_limit, take_role, take_text,
};
use crate::model::{Finish, Role};

pub(super) struct Responses {
    stamp: Stamp,
    /// The request's fields that a response repeats.
    echo: Value,
    events_sent: usize,
}

pub(super) fn read(body: &mut Fields, ask: &mut Ask, stamp: Stamp) -> Result<Responses, RequestError> {
    let instructions: Option<String> = body.take("instructions")?;
    if let Some(instructions) = &instructions {
        ask.conversation.say(Role::System, instructions.clone());
    }
    match body.text_or("input", require_items)? {
        Content::Text(text) => ask.conversation.say(Role::User, text),
        Content::Structured(items) => items.into_iter().try_for_each(|item| read_item(item, ask))?,
    }
    ask.max_tokens = take_limit(body, "max_output_tokens")?;
    let mut text = body.object("text")?;
    let echo = json!({
        "instructions": instructions,
        "max_output_tokens": ask.max_tokens,
        "metadata": echo_field(body, "metadata", json!({})),
        "text": {"format": echo_field(&mut text, "format", json!({"type": "text"}))},
        "tool_choice": echo_field(body, "tool_choice", json!("auto")),
        "tools": echo_field(body, "tools", json!([])),
    });
    text.finish()?;
    Ok(Responses { stamp, echo, events_sent: 0 })
}

/// A schema can be valid and yet too deep, or its numbers too large, for a `Value`. It is then not repeated.
fn echo_field(fields: &mut Fields, key: &str, default: Value) -> Value {
    fields.take(key).ok().flatten().unwrap_or(default)
}

fn read_item(mut item: Fields, ask: &mut Ask) -> Result<(), RequestError> {
    let conversation = &mut ask.conversation;
    match item.take::<String>("type")?.as_deref().unwrap_or("message") {
        "message" => conversation.say(take_role(&mut item)?, take_text(&mut item, "content")?),
        "function_call" => conversation.call(&item.require::<String>("name")?, &item.require::<String>("arguments")?),
        "function_call_output" => conversation.result(&take_text(&mut item, "output")?),
        kind => return Err(item.refuse("type", format_args!("`{kind}` is not supported"))),
    }
    Ok(())
}

impl Responses {
    /// The response object, in progress until there is an ending.
    fn response(&self, answer: &Written, ending: Option<Ending>) -> Value {
        let prompt = answer.opening.prompt_tokens;
        let usage = ending.map(|ending| {
            json!({
                "input_tokens": prompt, "output_tokens": ending.tokens, "total_tokens": prompt + ending.tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 0},
            })
        });
        let Stamp { model, created, .. } = &self.stamp;
        let output: Vec<Value> = ending.iter().map(|_| self.item(answer, ending)).collect();
        let cut = ending.filter(|ending| ending.finish == Finish::Length);
        let own = json!({
            "id": self.stamp.id("resp_"), "object": "response", "created_at": created, "created": created,
            "model": model, "status": status(ending), "error": null, "output": output, "usage": usage,
            "incomplete_details": cut.map(|_| json!({"reason": "max_output_tokens"})),
            "parallel_tool_calls": false, "store": false,
        });
        merged(self.echo.clone(), own)
    }

    fn item_id(&self, answer: &Written) -> String {
        self.stamp.id(if answer.opening.tool.is_some() { "fc_" } else { "msg_" })
    }

    fn item(&self, answer: &Written, ending: Option<Ending>) -> Value {
        let item = match &answer.opening.tool {
            Some(name) => {
                json!({"type": "function_call", "call_id": self.stamp.id("call_"), "name": name, "arguments": answer.text})
            }
            None => {
                let content: Vec<Value> = ending.iter().map(|_| text_part(answer)).collect();
                json!({"type": "message", "role": "assistant", "content": content})
            }
        };
        merged(item, json!({"id": self.item_id(answer), "status": status(ending)}))
    }

    fn event(&mut self, kind: &str, fields: Value) -> Event {
        self.events_sent += 1;
        named_event(&merged(fields, json!({"type": kind, "sequence_number": self.events_sent - 1})))
    }

    /// An event about the only item, and its only part.
    fn item_event(&mut self, kind: &str, answer: &Written, fields: Value) -> Event {
        let mut place = json!({"item_id": self.item_id(answer), "output_index": 0});
        if answer.opening.tool.is_none() {
            place["content_index"] = json!(0);
        }
        self.event(kind, merged(fields, place))
    }
}

impl Wire for Responses {
    fn whole(&self, answer: &Written, ending: Ending) -> Result<String, ApiError> {
        Ok(self.response(answer, Some(ending)).to_string())
    }

    fn open(&mut self, answer: &Written) -> Vec<Event> {
        let response = json!({"response": self.response(answer, None)});
        let mut events = vec![
            self.event("response.created", response.clone()),
            self.event("response.in_progress", response),
            self.event("response.output_item.added", json!({"output_index": 0, "item": self.item(answer, None)})),
        ];
        if answer.opening.tool.is_none() {
            events.push(self.item_event("response.content_part.added", answer, json!({"part": text_part(answer)})));
        }
        events
    }

    fn piece(&mut self, answer: &Written, piece: &str) -> Event {
        match answer.opening.tool {
            Some(_) => self.item_event("response.function_call_arguments.delta", answer, json!({"delta": piece})),
            None => self.item_event("response.output_text.delta", answer, json!({"delta": piece, "logprobs": []})),
        }
    }

    fn end(&mut self, answer: &Written, ending: Ending) -> Vec<Event> {
        let (text, ending) = (&answer.text, Some(ending));
        let mut events = match &answer.opening.tool {
            Some(name) => {
                let call = json!({"name": name, "arguments": text});
                vec![self.item_event("response.function_call_arguments.done", answer, call)]
            }
            None => vec![
                self.item_event("response.output_text.done", answer, json!({"text": text, "logprobs": []})),
                self.item_event("response.content_part.done", answer, json!({"part": text_part(answer)})),
            ],
        };
        events.extend([
            self.event("response.output_item.done", json!({"output_index": 0, "item": self.item(answer, ending)})),
            self.event(&format!("response.{}", status(ending)), json!({"response": self.response(answer, ending)})),
        ]);
        events
    }

    fn fail(&mut self, error: &ApiError) -> Event {
        self.event("error", json!({"code": "server_error", "message": error.message, "param": null}))
    }
}

fn status(ending: Option<Ending>) -> &'static str {
    match ending.map(|ending| ending.finish) {
        None => "in_progress",
        Some(Finish::Stop) => "completed",
        Some(Finish::Length) => "incomplete",
    }
}

fn text_part(answer: &Written) -> Value {
    json!({"type": "output_text", "text": answer.text, "annotations": [], "logprobs": []})
}

/// One object with the members of two.
fn merged(mut object: Value, other: Value) -> Value {
    if let (Value::Object(members), Value::Object(others)) = (&mut object, other) {
        members.extend(others);
    }
    object
}
