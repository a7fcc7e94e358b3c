//! The model's own tokenizer, loaded on first use and set up for the middle of a text.

use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokenizers::Tokenizer;

use super::TokenId;

pub(super) struct ModelTokenizer {
    json: Box<str>,
    loaded: OnceLock<Option<Tokenizer>>,
}

impl ModelTokenizer {
    pub fn new(json: &str) -> Self {
        // Indentation is more than half of a typical file, and no JSON string spans lines.
        Self { json: json.lines().map(str::trim_ascii_start).collect(), loaded: OnceLock::new() }
    }

    pub fn json(&self) -> &str {
        &self.json
    }

    /// `None` if the `tokenizers` crate cannot read the file or encode the text.
    pub fn encode(&self, text: &str) -> Option<Vec<TokenId>> {
        let tokenizer = self.loaded.get_or_init(|| load(&self.json).ok()).as_ref()?;
        Some(tokenizer.encode_fast(text, false).ok()?.get_ids().to_vec())
    }
}

fn load(json: &str) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer: Tokenizer = json.parse()?;
    let normalizer = mid_text(tokenizer.get_normalizer())?;
    let pre_tokenizer = mid_text(tokenizer.get_pre_tokenizer())?;
    tokenizer.with_normalizer(normalizer)?;
    tokenizer.with_pre_tokenizer(pre_tokenizer).with_padding(None).with_truncation(None)?;
    tokenizer.set_encode_special_tokens(true);
    Ok(tokenizer)
}

fn mid_text<T: Serialize + DeserializeOwned>(component: Option<&T>) -> serde_json::Result<Option<T>> {
    let mut settings = serde_json::to_value(component)?;
    remove_prefix_space(&mut settings);
    serde_json::from_str(&settings.to_string())
}

fn remove_prefix_space(settings: &mut Value) {
    for (name, value) in settings.as_object_mut().into_iter().flatten() {
        match (name.as_str(), value) {
            ("prepend", value) => *value = "".into(),
            ("prepend_scheme", value) => *value = "never".into(),
            ("add_prefix_space", value) => *value = false.into(),
            (_, Value::Array(steps)) => steps.iter_mut().for_each(remove_prefix_space),
            _ => {}
        }
    }
}
