//! Reads the EOS ids and the width of the logits from a Hugging Face model's configuration files.

use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

use super::{TokenId, TokenList, VocabularyError, VocabularyOptions, without_bom};

/// Fills in what `options` leaves out from the files beside `tokenizer`.
pub(super) fn complete(
    options: &VocabularyOptions,
    tokenizer: &Path,
    list: &TokenList,
) -> Result<VocabularyOptions, VocabularyError> {
    let read = |name| read_if_present(&tokenizer.with_file_name(name));
    let config = read("config.json")?;
    // A multimodal model nests its language model's settings.
    let setting = |name| config["text_config"].get(name).or(config.get(name)).unwrap_or(&Value::Null);

    let mut options = options.clone();
    options.size = options.size.or(setting("vocab_size").as_u64().map(|size| size as usize));
    if options.eos_token_ids.is_empty() {
        let generation = read("generation_config.json")?;
        let listed = generation.get("eos_token_id").filter(|ids| !ids.is_null()).unwrap_or(setting("eos_token_id"));
        let listed = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
        options.eos_token_ids.extend(listed.iter().filter_map(|id| TokenId::try_from(id.as_u64()?).ok()));

        let eos_token = &read("tokenizer_config.json")?["eos_token"];
        let name = eos_token.as_str().or(eos_token["content"].as_str());
        options.eos_token_ids.extend(name.and_then(|name| list.names.get(name)));
    }
    Ok(options)
}

fn read_if_present(path: &Path) -> Result<Value, VocabularyError> {
    match std::fs::read_to_string(path) {
        Ok(text) => serde_json::from_str(without_bom(&text))
            .map_err(|source| VocabularyError::Config { path: path.to_owned(), source }),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::Null),
        Err(source) => Err(VocabularyError::Read { path: path.to_owned(), source }),
    }
}
