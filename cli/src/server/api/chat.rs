//! `POST /v1/chat/completions`

use axum::response::sse::Event;
use logitgate::request::{Endpoint, Fields, RequestError};
use serde_json::{Value, json};

use super::{ApiError, Ask, Ending, Stamp, Wire, Written, require_items, role_named, take_limit, take_text};
use crate::model::Finish;

pub(super) struct Chat {
    stamp: Stamp,
    include_usage: bool,
}

pub(super) fn read(body: &mut Fields, ask: &mut Ask, stamp: Stamp) -> Result<Chat, RequestError> {
    for mut message in require_items(body, "messages")? {
        let role: String = message.require("role")?;
        let content = take_text(&mut message, "content")?;
        if role == "tool" {
            ask.conversation.result(&content);
            continue;
        }
        ask.conversation.say(role_named(&role, &message)?, content);
        for mut call in message.objects("tool_calls")? {
            let mut function = call.object("function")?;
            ask.conversation.call(&function.require::<String>("name")?, &function.require::<String>("arguments")?);
        }
    }
    ask.max_tokens = take_limit(body, "max_completion_tokens")?.or(take_limit(body, "max_tokens")?);
    body.ignore(&["response_format"]);
    Ok(Chat { stamp, include_usage: body.object("stream_options")?.take("include_usage")?.unwrap_or(false) })
}

impl Chat {
    fn envelope(&self, object: &str, choices: Value, usage: Value) -> String {
        let Stamp { model, created, .. } = &self.stamp;
        let id = self.stamp.id("chatcmpl-");
        json!({"id": id, "object": object, "created": created, "model": model, "choices": choices, "usage": usage})
            .to_string()
    }

    fn message(&self, answer: &Written) -> Value {
        let mut message = json!({"role": "assistant", "content": null, "refusal": null, "reasoning_content": null});
        match &answer.opening.tool {
            None => message["content"] = json!(answer.text),
            Some(name) => {
                let function = json!({"name": name, "arguments": answer.text});
                message["tool_calls"] =
                    json!([{"index": 0, "id": self.stamp.id("call_"), "type": "function", "function": function}]);
            }
        }
        message
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Event {
        let choice = json!({"index": 0, "delta": delta, "logprobs": null, "finish_reason": finish_reason});
        Event::default().data(self.envelope("chat.completion.chunk", json!([choice]), Value::Null))
    }
}

impl Wire for Chat {
    fn whole(&self, answer: &Written, ending: Ending) -> Result<String, ApiError> {
        let (message, reason) = (self.message(answer), finish_reason(answer, ending));
        let choice = json!({"index": 0, "message": message, "logprobs": null, "finish_reason": reason});
        Ok(self.envelope("chat.completion", json!([choice]), usage(answer, ending)))
    }

    fn open(&mut self, answer: &Written) -> Vec<Event> {
        vec![self.chunk(self.message(answer), None)]
    }

    fn piece(&mut self, answer: &Written, piece: &str) -> Event {
        let delta = match answer.opening.tool {
            None => json!({"content": piece}),
            Some(_) => json!({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}),
        };
        self.chunk(delta, None)
    }

    fn end(&mut self, answer: &Written, ending: Ending) -> Vec<Event> {
        let mut events = vec![self.chunk(json!({}), Some(finish_reason(answer, ending)))];
        if self.include_usage {
            events.push(Event::default().data(self.envelope(
                "chat.completion.chunk",
                json!([]),
                usage(answer, ending),
            )));
        }
        events.push(Event::default().data("[DONE]"));
        events
    }

    fn fail(&mut self, error: &ApiError) -> Event {
        Event::default().data(error.body(Endpoint::ChatCompletions))
    }
}

fn finish_reason(answer: &Written, ending: Ending) -> &'static str {
    match (ending.finish, &answer.opening.tool) {
        (Finish::Length, _) => "length",
        (Finish::Stop, Some(_)) => "tool_calls",
        (Finish::Stop, None) => "stop",
    }
}

fn usage(answer: &Written, ending: Ending) -> Value {
    let prompt = answer.opening.prompt_tokens;
    json!({
        "prompt_tokens": prompt, "completion_tokens": ending.tokens, "total_tokens": prompt + ending.tokens,
        "prompt_tokens_details": {"cached_tokens": 0}, "completion_tokens_details": {"reasoning_tokens": 0},
    })
}
