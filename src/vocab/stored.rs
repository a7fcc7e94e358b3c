//! Serde support, so that a vocabulary can travel to another process.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Recipe, TokenId, TokenList, Vocabulary, VocabularyOptions};

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    base64_tokens: Vec<String>,
    eos_token_ids: Vec<TokenId>,
    names: Vec<(Cow<'a, str>, TokenId)>,
    adds_leading_space: bool,
    encoder: Recipe<'a>,
}

impl Serialize for Vocabulary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = Stored {
            base64_tokens: (0..self.size() as TokenId).map(|id| BASE64_STANDARD.encode(self.token_bytes(id))).collect(),
            eos_token_ids: self.eos_token_ids().to_vec(),
            names: self.special_tokens().map(|(name, id)| (name.into(), id)).collect(),
            adds_leading_space: self.adds_leading_space(),
            encoder: self.0.encoder.recipe(),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Vocabulary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { base64_tokens, eos_token_ids, names, adds_leading_space, encoder } =
            Stored::deserialize(deserializer)?;
        let mut list = TokenList::new(encoder);
        for (id, token) in (0..).zip(&base64_tokens) {
            list.set(id, &BASE64_STANDARD.decode(token).map_err(Error::custom)?).map_err(Error::custom)?;
        }
        for (name, id) in names {
            if id as usize >= base64_tokens.len() {
                return Err(Error::custom(format!("the special token {name:?} is outside the vocabulary")));
            }
            list.names.insert(name.into_owned(), id);
        }
        list.into_vocabulary(&VocabularyOptions { eos_token_ids, adds_leading_space, ..Default::default() })
            .map_err(Error::custom)
    }
}
