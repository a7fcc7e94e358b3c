//! Turns tokens' bytes into pieces of text that never split a character.

use std::mem;

/// Holds back the start of a character until its end arrives.
pub(super) struct Decoder {
    held: Vec<u8>,
    droppable: usize,
}

impl Decoder {
    /// Up to `droppable` bytes of whitespace at the very start are dropped.
    pub(super) fn new(droppable: usize) -> Self {
        Self { held: Vec::new(), droppable }
    }

    /// The text that `bytes` completes. Only unconstrained output can be ill-formed; that becomes U+FFFD.
    pub(super) fn push(&mut self, bytes: &[u8]) -> String {
        let dropped = self.droppable.min(bytes.len() - bytes.trim_ascii_start().len());
        self.droppable = if dropped < bytes.len() { 0 } else { self.droppable - dropped };
        self.held.extend(&bytes[dropped..]);
        let tail = self.held.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let rest = self.held.split_off(self.held.len() - if unfinished { tail.len() } else { 0 });
        String::from_utf8_lossy(&mem::replace(&mut self.held, rest)).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_hold_whole_characters() {
        let mut decoder = Decoder::new(1);
        let tokens: [&[u8]; 6] = [b"", b" a\xf0\x9f", b"\x98", b"\x80 \xc3", b"\xa9\xff", b" \xe2b"];
        assert_eq!(tokens.map(|token| decoder.push(token)), ["", "a", "", "😀 ", "é\u{fffd}", " \u{fffd}b"]);
        let mut decoder = Decoder::new(usize::MAX);
        assert_eq!([b" \n", b" [", b" ]"].map(|token| decoder.push(token)), ["", "[", " ]"]);
    }
}
