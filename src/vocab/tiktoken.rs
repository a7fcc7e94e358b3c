//! Reads a tiktoken rank file: one base64 token and its rank on each line.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Recipe, TokenId, TokenList, VocabularyError};

pub(super) fn parse(text: &str) -> Result<TokenList, VocabularyError> {
    let mut list = TokenList::new(Recipe::RankMerge);
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let (id, bytes) = parse_line(line).ok_or(VocabularyError::Ranks { line: index + 1 })?;
        list.set(id, &bytes)?;
    }
    Ok(list)
}

fn parse_line(line: &str) -> Option<(TokenId, Vec<u8>)> {
    let (token, rank) = line.trim().split_once([' ', '\t'])?;
    Some((rank.trim().parse().ok()?, BASE64_STANDARD.decode(token).ok()?))
}
