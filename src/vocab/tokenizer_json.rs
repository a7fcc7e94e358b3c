//! Reads a Hugging Face `tokenizer.json`, giving each token the bytes that the file's decoder would write for it.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Recipe, TokenId, TokenList, VocabularyError};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    model: Model<'a>,
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    decoder: Value,
}

#[derive(Deserialize)]
struct Model<'a> {
    #[serde(borrow, deserialize_with = "pieces")]
    vocab: Vec<(Piece<'a>, TokenId)>,
    unk_token: Option<String>,
    unk_id: Option<TokenId>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
}

#[derive(Deserialize)]
struct Piece<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct AddedToken {
    id: TokenId,
    content: String,
    #[serde(default)]
    special: bool,
}

pub(super) fn parse(json: &str) -> Result<TokenList, VocabularyError> {
    let File { model, added_tokens, pre_tokenizer, decoder } = serde_json::from_str(json)?;
    if [&model.continuing_subword_prefix, &model.end_of_word_suffix].into_iter().flatten().any(|mark| !mark.is_empty())
    {
        return Err(VocabularyError::Unsupported("its tokens carry word-boundary marks".into()));
    }
    let spelling = Spelling::of(&decoder, &pre_tokenizer)?;

    let mut list = TokenList::new(Recipe::TokenizerJson(json.into()));
    list.lists_every_token = true;
    list.adds_leading_space = spelling.drops_leading_space;
    let mut bytes = Vec::new();
    for (Piece(piece), id) in &model.vocab {
        list.set(*id, spelling.bytes(piece, &mut bytes))?;
    }
    for AddedToken { id, content, special } in added_tokens {
        list.set(id, if special { b"" } else { spelling.bytes(&content, &mut bytes) })?;
        list.names.insert(content, id);
    }
    for (Piece(piece), id) in &model.vocab {
        if model.unk_id == Some(*id) || model.unk_token.as_deref() == Some(piece) {
            list.set(*id, b"")?;
        }
    }
    Ok(list)
}

/// BPE maps pieces to ids; Unigram lists pieces with their scores.
fn pieces<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(Piece<'de>, TokenId)>, D::Error> {
    struct Pieces;
    impl<'de> Visitor<'de> for Pieces {
        type Value = Vec<(Piece<'de>, TokenId)>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a map of tokens to ids, or a list of scored tokens")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let scored = std::iter::from_fn(|| list.next_element::<(Piece, f64)>().transpose());
            scored.zip(0..).map(|(scored, id)| Ok((scored?.0, id))).collect()
        }
    }
    deserializer.deserialize_any(Pieces)
}

/// How a piece stands for bytes.
#[derive(Default)]
struct Spelling {
    /// Each character stands for one byte, as in GPT-2.
    byte_level: bool,
    /// `<0xAB>` stands for one byte.
    byte_fallback: bool,
    /// Substitutions in order, such as `▁` to a space.
    replacements: Vec<(String, String)>,
    drops_leading_space: bool,
}

impl Spelling {
    fn of(decoder: &Value, pre_tokenizer: &Value) -> Result<Self, VocabularyError> {
        let mut spelling = Self::default();
        if !decoder.is_null() {
            spelling.add(decoder)?;
            return Ok(spelling);
        }
        // These two pre-tokenizers are their own decoders.
        let steps =
            pre_tokenizer["pretokenizers"].as_array().map_or(std::slice::from_ref(pre_tokenizer), |steps| steps);
        let step = steps.iter().find(|step| step["type"] == "ByteLevel" || step["type"] == "Metaspace");
        spelling.add(step.ok_or_else(|| VocabularyError::Unsupported("it has no decoder".into()))?)?;
        Ok(spelling)
    }

    fn add(&mut self, decoder: &Value) -> Result<(), VocabularyError> {
        let unsupported = || VocabularyError::Unsupported(format!("it uses the decoder {decoder}"));
        let text = |value: &Value| value.as_str().map(str::to_owned).ok_or_else(unsupported);
        match text(&decoder["type"])?.as_str() {
            "Sequence" => {
                decoder["decoders"].as_array().ok_or_else(unsupported)?.iter().try_for_each(|step| self.add(step))?
            }
            "ByteLevel" => self.byte_level = true,
            "ByteFallback" => self.byte_fallback = true,
            "Fuse" => {}
            "Replace" => self.replacements.push((text(&decoder["pattern"]["String"])?, text(&decoder["content"])?)),
            "Metaspace" => {
                self.replacements.push((text(&decoder["replacement"])?, " ".into()));
                self.drops_leading_space = decoder["prepend_scheme"] != "never" && decoder["add_prefix_space"] != false;
            }
            "Strip" if decoder["content"] == " " && decoder["stop"] == 0 => {
                self.drops_leading_space = decoder["start"] != 0;
            }
            _ => return Err(unsupported()),
        }
        Ok(())
    }

    fn bytes<'a>(&self, piece: &str, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        buffer.clear();
        let mut piece = Cow::Borrowed(piece);
        for (from, to) in &self.replacements {
            piece = piece.replace(from, to).into();
        }
        if let Some(byte) = fallback_byte(&piece).filter(|_| self.byte_fallback) {
            buffer.push(byte);
        } else if self.byte_level && piece.chars().all(|c| byte_level_byte(c).is_some()) {
            buffer.extend(piece.chars().filter_map(byte_level_byte));
        } else {
            buffer.extend_from_slice(piece.as_bytes());
        }
        buffer
    }
}

fn fallback_byte(piece: &str) -> Option<u8> {
    let digits = piece.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}

/// GPT-2 writes a printable Latin-1 byte as itself, and numbers the other 68 from U+0100.
fn byte_level_byte(c: char) -> Option<u8> {
    match c as u32 {
        code @ (0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF) => Some(code as u8),
        code @ 0x100..=0x120 => Some((code - 0x100) as u8),
        code @ 0x121..=0x142 => Some((code - 0x121 + 0x7F) as u8),
        0x143 => Some(0xAD),
        _ => None,
    }
}
