//! Strings with no pattern, where only a token's length matters.

use super::tables::Tables;
use super::token_set;
use crate::string::Decoder;

impl Tables {
    #[inline]
    pub fn fill_free(&self, missing: u32, room: u32, allowance: u32, mask: &mut [u32], overwrite: bool) {
        let most_bytes = self.unfinished.first().map_or(0, |token| token.bytes);
        if allowance >= missing.saturating_add(most_bytes)
            || allowance >= self.filler(missing).saturating_add(most_bytes)
        {
            token_set::copy(mask, self.up_to(room), overwrite);
        } else {
            self.fill_free_tightly(missing, room, allowance, mask, overwrite);
        }
    }

    #[inline]
    pub fn free_cost(&self, missing: u32, pending: Decoder) -> u32 {
        if pending.is_clean() {
            self.filler(missing)
        } else {
            self.filler(missing.saturating_sub(1)).saturating_add(pending.fewest_bytes())
        }
    }

    /// The tokens that write this many characters, whichever they are.
    #[inline]
    fn filler(&self, chars: u32) -> u32 {
        if chars <= self.stride { chars.min(1) } else { chars.div_ceil(self.stride) }
    }

    fn fill_free_tightly(&self, missing: u32, room: u32, allowance: u32, mask: &mut [u32], overwrite: bool) {
        let too_short = self.up_to(missing.saturating_sub(allowance.saturating_mul(self.stride)).saturating_sub(1));
        let words = self.up_to(room).iter().zip(too_short).zip(&self.unfinished_mask);
        token_set::write(mask, words.map(|((fits, short), unfinished)| fits & !short & !unfinished), overwrite);
        for token in self.unfinished.iter().rev().take_while(|token| token.bytes <= allowance) {
            let length = token.chars.len() as u32 + 1;
            if length <= room && self.filler(missing.saturating_sub(length)) <= allowance - token.bytes {
                token_set::insert(mask, token.token);
            }
        }
    }
}
