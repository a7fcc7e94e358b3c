//! A conversation with tools, as plain messages that any chat template can render.
//!
//! Tools are written in the Hermes style that Qwen and many tuned Llama models know.

use std::fmt::Write;

use logitgate::Constraint;
use logitgate::request::Tool;
use serde_json::Value;

use crate::model::{Message, Role};

/// What the model writes to start a call.
pub(super) const CALL_MARKER: &str = "<tool_call>";

/// A call up to the tool's name.
pub(super) fn call_start() -> String {
    format!("{CALL_MARKER}\n{{\"name\":")
}

/// A call from [`call_start`] up to the arguments.
pub(super) fn call_name(name: &str) -> String {
    format!(" {}, \"arguments\":", Value::from(name))
}

#[derive(Default)]
pub(super) struct Conversation {
    messages: Vec<Message>,
}

impl Conversation {
    /// Adds text. Neighbours with one role become one message, since many templates insist that roles alternate.
    pub(super) fn say(&mut self, role: Role, content: String) {
        match self.messages.last_mut() {
            Some(last) if last.role == role => {
                last.content += if last.content.is_empty() { "" } else { "\n" };
                last.content += &content;
            }
            _ => self.messages.push(Message { role, content }),
        }
    }

    pub(super) fn call(&mut self, name: &str, arguments: &str) {
        self.say(Role::Assistant, format!("{}{} {arguments}}}\n</tool_call>", call_start(), call_name(name)));
    }

    pub(super) fn result(&mut self, content: &str) {
        self.say(Role::User, format!("<tool_response>\n{content}\n</tool_response>"));
    }

    pub(super) fn last_role(&self) -> Option<Role> {
        self.messages.last().map(|message| message.role)
    }

    /// The messages, with `tools` described in the system message.
    pub(super) fn with_tools(mut self, tools: &[Tool]) -> Vec<Message> {
        if !tools.is_empty() {
            match self.messages.first_mut() {
                Some(first) if first.role == Role::System => first.content += &format!("\n\n{}", describe(tools)),
                _ => self.messages.insert(0, Message { role: Role::System, content: describe(tools) }),
            }
        }
        self.messages
    }
}

fn describe(tools: &[Tool]) -> String {
    let mut text = "You can call these functions:\n<tools>\n".to_owned();
    for tool in tools {
        if let Constraint::JsonSchema(schema) = &tool.arguments.constraint {
            let (name, description) = (Value::from(tool.name.as_str()), Value::from(tool.description.as_str()));
            _ = writeln!(text, r#"{{"name": {name}, "description": {description}, "parameters": {schema}}}"#);
        }
    }
    text + "</tools>\nTo call one, answer with only:\n"
        + &call_start()
        + " <function name>, \"arguments\": <JSON object>}\n</tool_call>"
}
