//! A small vocabulary with the awkward tokens of real ones, and random walks through a grammar.

use logitgate::{Matcher, TokenId, Vocabulary, VocabularyOptions};

/// A stored grammar in `tests/data` has this vocabulary's fingerprint, so it must never change.
pub fn vocabulary() -> Vocabulary {
    const PIECES: &str = r#"{"|":|":"|","|"}|"]|",|"},{"|": "|", "|":{"|":[|"":|""|[]|{}|},|],|]}|}}|]]|, |: |  |    |,"|["|
        a"|b":|ab"|a",|1"|."}|\"|\\|\n|\u|\u00|\u0061|\ud83d|\ude00|\ud83d\ude00|aa|ab|ba|abc|aaaa|abababab|name| a|a b|
        true|false|null|tr|ue,|00|01|10|12|25|99|100|123|2024|0.|.5|-1|e-|e+1|1,|0}|1]|-0|:0|@a|.com|://|é|éa|日本|😀|<a>|</a>|a<"#;
    let pieces = PIECES.split('|').map(|piece| piece.trim_start_matches("\n        ").as_bytes().to_vec());
    let raw: [&[u8]; 6] = [b",\n", b"\n  ", b"\"\n}", b"\xe6\x97", b"\xa5a", b"a\xf0\x9f"];
    let bytes = (0..=255).map(|byte| vec![byte]);
    let tokens = [vec![], vec![]].into_iter().chain(bytes).chain(pieces).chain(raw.map(<[u8]>::to_vec));
    Vocabulary::from_tokens(tokens, &VocabularyOptions { eos_token_ids: vec![0], ..Default::default() }).unwrap()
}

/// The tokens of a mask.
pub fn tokens(mask: &[u32]) -> Vec<TokenId> {
    (0..mask.len() as TokenId * 32).filter(|token| mask[*token as usize / 32] >> (token % 32) & 1 != 0).collect()
}

/// The masks along one seeded walk of at most `steps` tokens. Each must offer a token, and the chosen one is accepted.
pub fn walk(mut matcher: Matcher, seed: u64, steps: usize) -> Vec<Vec<u32>> {
    let (mut random, mut masks) = (fastrand::Rng::with_seed(seed), Vec::new());
    while masks.len() < steps && !matcher.is_terminated() {
        let mut mask = vec![0; matcher.grammar().vocabulary().mask_words()];
        matcher.fill_bitmask(&mut mask).unwrap();
        assert_eq!(matcher.accept_token(random.choice(tokens(&mask)).expect("a dead end")), Ok(true));
        masks.push(mask);
    }
    masks
}
