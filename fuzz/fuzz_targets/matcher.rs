//! Any sequence of operations keeps the mask equal to the reference, and never empty.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use logitgate_fuzz::mutate::Pieces;
use logitgate_fuzz::operations::Run;
use logitgate_fuzz::{COMPILER, split};

static PIECES: LazyLock<Pieces> = LazyLock::new(|| Pieces::new(include_str!("../seeds/schemas.jsonl")));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| { PIECES.mutate(data, size, max_size, seed) });

fuzz_target!(|input: &[u8]| {
    let Some((schema, mut choices)) = split(input) else { return };
    let Ok(grammar) = COMPILER.compile_json_schema(schema, &choices.options()) else { return };
    let mut run = Run::new(&grammar, &mut choices);
    (0..48).for_each(|_| run.operate(&mut choices));
    if let Some(output) = run.generate(0, &mut choices) {
        serde_json::from_str::<serde_json::Value>(&output).expect(&output);
    }
});
