//! Turns a conversation into tokens with the model's chat template.

use anyhow::{Context, Result, anyhow, ensure};
use logitgate::TokenId;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, context};
use serde::Serialize;
use serde_json::Value;
use tokenizers::Tokenizer;

use super::Files;

/// A noncharacter that marks where to cut the prompt, so that no token spans the place.
const CUT: &str = "\u{fdd0}";

/// Who speaks in a [`Message`].
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The standing instructions.
    System,
    /// The user, or a tool's result.
    User,
    /// The model.
    Assistant,
}

/// One turn of a conversation.
#[derive(Serialize)]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What they say. It stays text even where it spells a special token.
    pub content: String,
}

pub(super) struct ChatTemplate {
    environment: Environment<'static>,
    tokenizer: Tokenizer,
    special_tokens: Vec<String>,
}

impl ChatTemplate {
    pub(super) fn load(files: &Files) -> Result<Self> {
        let config: Value =
            serde_json::from_str(&files.read("tokenizer_config.json")?).context("tokenizer_config.json")?;
        let source = match files.find("chat_template.jinja")? {
            Some(_) => files.read("chat_template.jinja")?,
            None => inline_template(&config).context("it has no chat template; use an instruction-tuned model")?.into(),
        };

        // The settings under which transformers renders templates.
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| -> Result<String, minijinja::Error> {
            Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        for name in ["bos_token", "eos_token"] {
            let token = config[name].as_str().or(config[name]["content"].as_str());
            environment.add_global(name, token.unwrap_or_default());
        }
        environment.add_template_owned("chat", source).context("the chat template")?;

        let unreadable = |error| anyhow!("tokenizer.json: {error}");
        let mut tokenizer = Tokenizer::from_file(files.path("tokenizer.json")?).map_err(unreadable)?;
        tokenizer.with_padding(None).with_truncation(None).map_err(unreadable)?;
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let special_tokens = added.filter(|token| token.special).map(|token| token.content).collect();
        Ok(Self { environment, tokenizer, special_tokens })
    }

    pub(super) fn encode(&self, messages: &[Message]) -> Result<Vec<TokenId>> {
        let messages: Vec<Message> = messages
            .iter()
            .map(|message| Message { role: message.role, content: self.cut_special_tokens(&message.content) })
            .collect();
        let variables = context!(messages => Serde(&messages), add_generation_prompt => true, enable_thinking => false);
        let prompt = self.environment.get_template("chat")?.render(variables).context("the chat template failed")?;
        let mut tokens = Vec::new();
        for piece in prompt.split(CUT) {
            tokens.extend(self.tokenizer.encode_fast(piece, false).map_err(|error| anyhow!(error))?.get_ids());
        }
        ensure!(!tokens.is_empty(), "the chat template gave an empty prompt");
        Ok(tokens)
    }

    /// Cuts inside each special token's text, so that a message cannot end its own turn.
    fn cut_special_tokens(&self, text: &str) -> String {
        self.special_tokens.iter().filter(|token| text.contains(*token)).fold(text.to_owned(), |text, token| {
            let (first, rest) = token.split_at(token.ceil_char_boundary(1));
            text.replace(token, &[first, CUT, rest].concat())
        })
    }
}

/// The template in `tokenizer_config.json`: the only one, or the default among several.
fn inline_template(config: &Value) -> Option<&str> {
    match &config["chat_template"] {
        Value::Array(named) => named.iter().find(|entry| entry["name"] == "default")?["template"].as_str(),
        template => template.as_str(),
    }
}
