//! The model's own tokenizer, loaded on first use and set up for the middle of a text.

use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokenizers::Tokenizer;

use super::TokenId;

type Loader = Box<dyn FnOnce() -> Option<Tokenizer> + Send>;

pub(super) struct ModelTokenizer(LazyLock<Option<Tokenizer>, Loader>);

impl ModelTokenizer {
    pub fn new(json: &str) -> Self {
        // Indentation is more than half of a typical file, and no JSON string spans lines.
        let mut json: String = json.lines().map(str::trim_ascii_start).collect();
        json.shrink_to_fit();
        Self(LazyLock::new(Box::new(move || load(&json).ok())))
    }

    /// `None` if the `tokenizers` crate cannot read the file or encode the text.
    pub fn encode(&self, text: &str) -> Option<Vec<TokenId>> {
        Some(self.0.as_ref()?.encode_fast(text, false).ok()?.get_ids().to_vec())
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
