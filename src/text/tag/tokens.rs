//! The tokens that a structural tag names.

use super::format::{Format, Marker, Token};
use super::{End, Reader, Result};
use crate::text::outline::{Exit, NodeId};
use crate::vocab::TokenId;

impl Reader<'_, '_> {
    pub(super) fn token(&mut self, token: &Token) -> Result<TokenId> {
        let text = match token {
            Token::Id(id) if (*id as usize) < self.vocabulary.size() => return Ok(*id),
            Token::Id(id) => return Err(self.invalid(format!("the vocabulary has no token {id}"))),
            Token::Text(text) => text,
        };
        if let Some(id) = self.vocabulary.special_token(text).or_else(|| self.token_ids.get(text).copied()) {
            return Ok(id);
        }
        self.builder.spend(self.vocabulary.size() / 16)?;
        let found = self.vocabulary.tokens().filter(|token| token.1 == text.as_bytes()).last();
        let (id, _) = found.ok_or_else(|| self.invalid(format!("the vocabulary has no token {text:?}")))?;
        self.token_ids.insert(text.clone(), id);
        Ok(id)
    }

    /// A token that the output is to hold.
    pub(super) fn written_token(&mut self, token: &Token) -> Result<TokenId> {
        match self.token(token)? {
            id if self.vocabulary.eos_token_ids().contains(&id) => Err(self.unsupported("an EOS token")),
            id if !self.is_whole(id) => Err(self.unsupported("a token that holds part of a character")),
            id => Ok(id),
        }
    }

    fn is_whole(&self, id: TokenId) -> bool {
        str::from_utf8(self.vocabulary.token_bytes(id)).is_ok()
    }

    /// One token, other than those that `format` excludes, the enclosing tag's end and `triggers`.
    pub(super) fn any_token(
        &mut self,
        format: &Format,
        end: End,
        triggers: &[TokenId],
        splits: bool,
        next: NodeId,
    ) -> Result<NodeId> {
        let end = end.and_then(|end| if let Marker::Token { token } = end { Some(token) } else { None });
        let mut except =
            format.exclude_tokens.iter().chain(end).map(|token| self.token(token)).collect::<Result<Vec<_>>>()?;
        except.extend(triggers);
        except.sort_unstable();
        self.builder.spend(except.len())?;
        if !self.vocabulary.tokens().any(|(id, _)| self.is_whole(id) && except.binary_search(&id).is_err()) {
            return self.builder.nodes(1);
        }
        // Without every part of a character, one that was begun might not be finished.
        let splits = splits && except.iter().all(|&id| self.is_whole(id));
        self.builder.exit(Exit::AnyToken { except: except.into(), splits, next })
    }

    /// The special tokens whose text appears in a literal.
    pub(super) fn named_tokens(&self) -> Vec<(TokenId, Box<str>)> {
        let specials: Vec<_> = self.vocabulary.special_tokens().collect();
        let mut named = Vec::new();
        for (start, _) in self.spelled.char_indices() {
            // A name that begins the text also begins what the text shares with the last name not after it.
            let mut text = &self.spelled[start..];
            while let Some(&(name, id)) = specials[..specials.partition_point(|special| special.0 <= text)].last() {
                let shared: usize =
                    name.chars().zip(text.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum();
                if shared == 0 {
                    break;
                }
                if shared == name.len() {
                    named.push((id, name));
                }
                text = &text[..text.floor_char_boundary(shared.min(name.len() - 1))];
            }
        }
        named.sort_unstable();
        named.dedup_by_key(|token| token.0);
        named.retain(|(id, _)| {
            self.vocabulary.token_bytes(*id).is_empty() && !self.vocabulary.eos_token_ids().contains(id)
        });
        named.into_iter().map(|(id, name)| (id, name.into())).collect()
    }
}
