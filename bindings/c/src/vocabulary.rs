use std::ffi::c_char;
use std::mem::MaybeUninit;

use logitgate::{Vocabulary, VocabularyOptions};

use crate::arguments::{array, produce, text};
use crate::status::{Failure, LogitgateStatus};

/// A model's tokens.
pub struct LogitgateVocabulary(pub Vocabulary);

/// One token of a vocabulary.
#[repr(C)]
pub struct LogitgateToken {
    /// The bytes that the token writes, or a special token's name. They need no NUL at the end.
    bytes: *const c_char,
    length: usize,
    /// The token writes no text. A structural tag can still ask for it by name.
    special: bool,
}

/// What a vocabulary's tokens do not say. Zero is the default of every field.
#[repr(C)]
pub struct LogitgateVocabularyOptions {
    /// The tokens that end an output. By default, those in the model's configuration or with a conventional name.
    eos_token_ids: *const u32,
    eos_token_count: usize,
    /// The width of the logits, where it differs from the number of tokens.
    size: usize,
    /// The tokenizer puts a space before a text and its decoder drops that space, as SentencePiece does.
    adds_leading_space: bool,
}

unsafe fn read_options(options: Option<&LogitgateVocabularyOptions>) -> Result<VocabularyOptions, Failure> {
    let Some(options) = options else { return Ok(VocabularyOptions::default()) };
    Ok(VocabularyOptions {
        // SAFETY: the caller keeps the pointer contract.
        eos_token_ids: unsafe { array(options.eos_token_ids, options.eos_token_count, "eos_token_ids") }?.to_vec(),
        size: (options.size > 0).then_some(options.size),
        adds_leading_space: options.adds_leading_space,
        ..Default::default()
    })
}

/// Reads a `tokenizer.json`, a tiktoken rank file or a model folder. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_vocabulary_from_file(
    path: *const c_char,
    options: Option<&LogitgateVocabularyOptions>,
    vocabulary: Option<&mut MaybeUninit<Box<LogitgateVocabulary>>>,
) -> LogitgateStatus {
    produce(vocabulary, || {
        // SAFETY: the caller keeps the pointer contract.
        let (path, options) = unsafe { (text(path, "path")?, read_options(options)?) };
        Ok(Box::new(LogitgateVocabulary(Vocabulary::from_file(path, &options)?)))
    })
}

/// Copies `count` tokens in the order of their ids. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_vocabulary_from_tokens(
    tokens: *const LogitgateToken,
    count: usize,
    options: Option<&LogitgateVocabularyOptions>,
    vocabulary: Option<&mut MaybeUninit<Box<LogitgateVocabulary>>>,
) -> LogitgateStatus {
    produce(vocabulary, || {
        // SAFETY: the caller keeps the pointer contract.
        let (tokens, mut options) = unsafe { (array(tokens, count, "tokens")?, read_options(options)?) };
        let mut texts = Vec::with_capacity(count);
        for (id, token) in (0..).zip(tokens) {
            // SAFETY: as above.
            let bytes = unsafe { array(token.bytes.cast::<u8>(), token.length, "a token's bytes") }?;
            if token.special && !bytes.is_empty() {
                options.special_tokens.push((String::from_utf8_lossy(bytes).into(), id));
            }
            texts.push(bytes);
        }
        Ok(Box::new(LogitgateVocabulary(Vocabulary::from_tokens(texts, &options)?)))
    })
}

/// The width of the logits, or 0 for NULL. A mask has `(size + 31) / 32` words.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_vocabulary_size(vocabulary: Option<&LogitgateVocabulary>) -> usize {
    vocabulary.map_or(0, |vocabulary| vocabulary.0.size())
}

/// Frees a vocabulary, or does nothing for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn logitgate_vocabulary_free(vocabulary: Option<Box<LogitgateVocabulary>>) {
    drop(vocabulary);
}
