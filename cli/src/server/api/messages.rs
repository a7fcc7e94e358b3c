//! `POST /v1/messages`

use axum::response::sse::Event;
use logitgate::request::{Content, Endpoint, Fields, RequestError};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{
    ApiError, Ask, Ending, Stamp, Wire, Written, named_event, only, part_text, require_items, take_limit, take_role,
    take_text,
};
use crate::model::{Finish, Role};

pub(super) struct Messages {
    stamp: Stamp,
}

pub(super) fn read(body: &mut Fields, ask: &mut Ask, stamp: Stamp) -> Result<Messages, RequestError> {
    if body.has("system") {
        ask.conversation.say(Role::System, take_text(body, "system")?);
    }
    for mut message in require_items(body, "messages")? {
        let role = take_role(&mut message)?;
        match message.text_or("content", require_items)? {
            Content::Text(text) => ask.conversation.say(role, text),
            Content::Structured(blocks) => blocks.into_iter().try_for_each(|block| read_block(block, role, ask))?,
        }
    }
    if ask.conversation.last_role() == Some(Role::Assistant) {
        return Err(body.refuse("messages", "continuing a last assistant message is not supported"));
    }
    ask.max_tokens = take_limit(body, "max_tokens")?;
    only(body, "output_config", "format")?;
    Ok(Messages { stamp })
}

fn read_block(mut block: Fields, role: Role, ask: &mut Ask) -> Result<(), RequestError> {
    let conversation = &mut ask.conversation;
    match block.require::<String>("type")?.as_str() {
        "tool_use" => conversation.call(&block.require::<String>("name")?, block.require::<&RawValue>("input")?.get()),
        "tool_result" => conversation.result(&take_text(&mut block, "content")?),
        kind => conversation.say(role, part_text(kind, &mut block)?),
    }
    Ok(())
}

/// A content block. `input` stays as the model wrote it: a `Value` would reorder its keys and round its numbers.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: &'a str },
    ToolUse { id: String, name: &'a str, input: &'a RawValue },
}

#[derive(Serialize)]
struct Reply<'a> {
    #[serde(flatten)]
    head: Value,
    content: &'a [Block<'a>],
}

impl Messages {
    /// A message but for its content.
    fn head(&self, answer: &Written, ending: Option<Ending>) -> Value {
        json!({
            "id": self.stamp.id("msg_"), "type": "message", "role": "assistant", "model": self.stamp.model,
            "stop_reason": ending.map(|ending| stop_reason(answer, ending)), "stop_sequence": null,
            "usage": usage(answer, ending),
        })
    }
}

impl Wire for Messages {
    fn whole(&self, answer: &Written, ending: Ending) -> Result<String, ApiError> {
        let block = match &answer.opening.tool {
            None => Block::Text { text: &answer.text },
            Some(name) => {
                let input = serde_json::from_str(&answer.text).map_err(ApiError::internal)?;
                Block::ToolUse { id: self.stamp.id("toolu_"), name, input }
            }
        };
        serde_json::to_string(&Reply { head: self.head(answer, Some(ending)), content: &[block] })
            .map_err(ApiError::internal)
    }

    fn open(&mut self, answer: &Written) -> Vec<Event> {
        let block = match &answer.opening.tool {
            None => json!({"type": "text", "text": ""}),
            Some(name) => json!({"type": "tool_use", "id": self.stamp.id("toolu_"), "name": name, "input": {}}),
        };
        let message = Reply { head: self.head(answer, None), content: &[] };
        vec![
            named_event(&json!({"type": "message_start", "message": message})),
            named_event(&json!({"type": "content_block_start", "index": 0, "content_block": block})),
        ]
    }

    fn piece(&mut self, answer: &Written, piece: &str) -> Event {
        let delta = match answer.opening.tool {
            None => json!({"type": "text_delta", "text": piece}),
            Some(_) => json!({"type": "input_json_delta", "partial_json": piece}),
        };
        named_event(&json!({"type": "content_block_delta", "index": 0, "delta": delta}))
    }

    fn end(&mut self, answer: &Written, ending: Ending) -> Vec<Event> {
        let delta = json!({"stop_reason": stop_reason(answer, ending), "stop_sequence": null});
        vec![
            named_event(&json!({"type": "content_block_stop", "index": 0})),
            named_event(&json!({"type": "message_delta", "delta": delta, "usage": usage(answer, Some(ending))})),
            named_event(&json!({"type": "message_stop"})),
        ]
    }

    fn fail(&mut self, error: &ApiError) -> Event {
        Event::default().event("error").data(error.body(Endpoint::Messages))
    }
}

fn stop_reason(answer: &Written, ending: Ending) -> &'static str {
    match (ending.finish, &answer.opening.tool) {
        (Finish::Length, _) => "max_tokens",
        (Finish::Stop, Some(_)) => "tool_use",
        (Finish::Stop, None) => "end_turn",
    }
}

fn usage(answer: &Written, ending: Option<Ending>) -> Value {
    json!({
        "input_tokens": answer.opening.prompt_tokens, "output_tokens": ending.map_or(0, |ending| ending.tokens),
        "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0,
    })
}
