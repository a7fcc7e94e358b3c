//! Drives a matcher through chosen operations, and checks the engine's promises after each.

use logitgate::{Grammar, Matcher, MatcherError, MatcherOptions, TokenId};

use crate::{Choices, toy};

/// A grammar whose shortest output is longer than this is started, but not finished.
const LONGEST_OUTPUT: usize = 150;

pub struct Run {
    matcher: Matcher,
    options: MatcherOptions,
    tokens: Vec<TokenId>,
}

impl Run {
    /// A run with no budget, or with one that is a little above the least.
    pub fn new(grammar: &Grammar, choices: &mut Choices) -> Self {
        let with = |max_tokens| MatcherOptions { max_tokens, ..Default::default() };
        let slack = choices.one_of(&[None, None, Some(0), Some(1), Some(3), Some(8), Some(20), Some(45)]);
        let options = with(slack.and_then(|slack| match grammar.matcher_with(&with(Some(0))) {
            Err(MatcherError::BudgetTooSmall { minimum, .. }) => (minimum < LONGEST_OUTPUT).then_some(minimum + slack),
            other => panic!("a budget of nothing gave {other:?}"),
        }));
        Self { matcher: grammar.matcher_with(&options).unwrap(), options, tokens: Vec::new() }
    }

    /// Takes `steps` tokens, and then the rest if there is a budget. Returns the output if it is finished.
    pub fn generate(mut self, steps: usize, choices: &mut Choices) -> Option<String> {
        while !self.matcher.is_terminated() {
            if self.options.max_tokens.is_none() && self.tokens.len() >= steps {
                return None;
            }
            self.advance(choices);
        }
        assert!(self.options.max_tokens.is_none_or(|most| self.tokens.len() <= most), "over the budget");
        Some(String::from_utf8(self.bytes(&self.tokens)).expect("the output is not UTF-8"))
    }

    /// Any one operation.
    pub fn operate(&mut self, choices: &mut Choices) {
        let size = self.matcher.grammar().vocabulary().size();
        match choices.below(16) {
            0 => {
                let count = choices.below(4);
                let kept = self.tokens.len().checked_sub(count);
                assert_eq!(self.matcher.rollback(count).is_ok(), kept.is_some());
                self.tokens.truncate(kept.unwrap_or(usize::MAX));
            }
            _ if self.matcher.is_terminated() => {
                assert_eq!(self.matcher.accept_token(2), Err(MatcherError::Terminated));
                self.matcher.reset();
                self.tokens.clear();
            }
            1 => {
                let fork = self.matcher.fork();
                self.advance(choices);
                self.tokens.pop();
                self.matcher = fork;
            }
            2 => {
                let draft: Vec<_> = (0..choices.below(4)).map(|_| choices.below(size) as TokenId).collect();
                let valid = self.matcher.validate_tokens(&draft).unwrap();
                assert_eq!(self.matcher.accept_tokens(&draft), Ok(valid == draft.len()));
                self.tokens.extend(draft.iter().filter(|_| valid == draft.len()));
            }
            3 => {
                let (bytes, forced) = (self.matcher.forced_bytes(), self.matcher.forced_tokens());
                assert_eq!(self.matcher.accept_tokens(&forced), Ok(true), "forced tokens are refused");
                let spelled = self.bytes(&forced);
                assert!(bytes.starts_with(&spelled) || spelled.starts_with(&bytes));
                self.tokens.extend(forced);
            }
            4 => {
                let mut fresh = self.matcher.grammar().matcher_with(&self.options).unwrap();
                assert_eq!(fresh.accept_tokens(&self.tokens), Ok(true));
                let mut mask = vec![0; size.div_ceil(32)];
                fresh.fill_bitmask(&mut mask).unwrap();
                assert_eq!(toy::tokens(&mask), self.allowed(), "the mask depends on what was taken back");
            }
            5 => _ = self.matcher.budget_narrowed(),
            _ => self.advance(choices),
        }
        assert_eq!(self.matcher.token_count(), self.tokens.len());
    }

    fn advance(&mut self, choices: &mut Choices) {
        let mut allowed = self.allowed();
        // Left to chance, a run would seldom leave its first string, or repeat a key.
        let favoured = choices.one_of::<&[u8]>(&[b"", b"\"", b"\"", b"a", b",", b"{[", b"01"]);
        let is_favoured = |token: &TokenId| self.bytes(&[*token]).iter().any(|byte| favoured.contains(byte));
        if allowed.iter().any(is_favoured) {
            allowed.retain(is_favoured);
        }
        let token = choices.one_of(&allowed);
        assert_eq!(self.matcher.accept_token(token), Ok(true));
        self.tokens.push(token);
    }

    /// The tokens of the mask, which must be the reference's and not empty.
    fn allowed(&mut self) -> Vec<TokenId> {
        let words = self.matcher.grammar().vocabulary().mask_words();
        let (mut mask, mut reference) = (vec![u32::MAX; words], vec![0; words]);
        self.matcher.fill_bitmask(&mut mask).unwrap();
        self.matcher.fill_reference_bitmask(&mut reference).unwrap();
        let wrong = toy::tokens(&mask.iter().zip(&reference).map(|(a, b)| a ^ b).collect::<Vec<_>>());
        if let Some(&token) = wrong.first() {
            let (is_right, token) = (self.matcher.allows_token(token), self.bytes(&[token]));
            panic!("`{}` should be {is_right} in the mask {}", token.escape_ascii(), self.place());
        }
        assert!(mask.iter().any(|&word| word != 0), "a dead end {}", self.place());
        toy::tokens(&mask)
    }

    fn place(&self) -> String {
        let (text, most) = (self.bytes(&self.tokens), self.options.max_tokens);
        format!("after `{}`, in {} tokens of {most:?}: {:?}", text.escape_ascii(), self.tokens.len(), self.tokens)
    }

    fn bytes(&self, tokens: &[TokenId]) -> Vec<u8> {
        tokens.iter().flat_map(|&token| self.matcher.grammar().vocabulary().token_bytes(token)).copied().collect()
    }
}
