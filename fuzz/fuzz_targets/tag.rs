//! Any structural tag is refused, or compiles to a grammar that keeps the matcher's promises.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use logitgate_fuzz::mutate::Pieces;
use logitgate_fuzz::operations::Run;
use logitgate_fuzz::{COMPILER, split};

static PIECES: LazyLock<Pieces> = LazyLock::new(|| Pieces::new(include_str!("../seeds/tags.jsonl")));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| { PIECES.mutate(data, size, max_size, seed) });

fuzz_target!(|input: &[u8]| {
    let Some((format, mut choices)) = split(input) else { return };
    let tag = format!(r#"{{"type": "structural_tag", "format": {format}}}"#);
    let options = choices.options();
    let compiled = [&tag, format].into_iter().find_map(|tag| COMPILER.compile_structural_tag(tag, &options).ok());
    let Some(grammar) = compiled else { return };
    let mut run = Run::new(&grammar, &mut choices);
    (0..24).for_each(|_| run.operate(&mut choices));
    run.generate(0, &mut choices);
});
