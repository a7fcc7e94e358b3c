#!/bin/sh
# Installs the committed project in each way that a user can, outside the checkout, and runs its main job.
set -eu

repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$scratch/target}"
git clone --quiet "$repository" source

cat > job.py <<'PYTHON'
import numpy as np
import logitgate

vocabulary = logitgate.Vocabulary.from_tokens([bytes([byte]) for byte in range(256)], eos_token_ids=[256])
matcher = logitgate.Compiler(vocabulary).compile_json_schema({"const": [True]}, whitespace="compact").matcher()
bitmask, output = logitgate.allocate_bitmask(1, vocabulary.size), b""
while not matcher.is_terminated():
    logits = np.zeros(vocabulary.size, np.float32)
    matcher.fill_bitmask(bitmask, 0)
    logitgate.apply_bitmask(logits, bitmask)
    matcher.accept_token(logits.argmax())
    output += vocabulary.token_bytes(logits.argmax())
assert output == b"[true]", output
PYTHON

echo "== the wheel, built from the source distribution"
python3 -m venv wheel
python3 -m venv tools
tools/bin/pip install --quiet build
tools/bin/python -m build --outdir dist source > build.log 2>&1 || { cat build.log; exit 1; }
wheel/bin/pip install --quiet dist/logitgate-*-abi3-*.whl
test "$(wheel/bin/pip freeze | grep -c -v -e '^logitgate' -e '^numpy')" = 0
wheel/bin/python job.py

echo "== pip install from a git URL"
python3 -m venv git
git/bin/pip install --quiet "git+file://$repository"
git/bin/python job.py

echo "== a crate that depends on a git URL"
cargo new --quiet --vcs none user
cat > user/src/main.rs <<'RUST'
use logitgate::{Compiler, Options, Vocabulary, VocabularyOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = VocabularyOptions { eos_token_ids: vec![256], ..Default::default() };
    let compiler = Compiler::new(Vocabulary::from_tokens((0..=255).map(|byte| [byte]), &options)?);
    let mut matcher = compiler.compile_json_schema(r#"{"type": "integer", "maximum": 1}"#, &Options::default())?.matcher();
    let (mut mask, mut logits) = ([0; 9], [0.0_f32; 257]);
    matcher.fill_bitmask(&mut mask)?;
    logitgate::apply_bitmask(&mut logits, &mask);
    assert!(logits[usize::from(b'1')] == 0.0 && logits[usize::from(b'2')] == f32::NEG_INFINITY);
    Ok(())
}
RUST
(cd user && cargo add --quiet logitgate --git "file://$repository" --no-default-features && cargo run --quiet)

echo "== cargo package"
(cd source && cargo package --quiet --package logitgate)

echo "== cargo install"
cargo install --quiet --locked --root installed --git "file://$repository" logitgate-cli
installed/bin/logitgate generate source/grammars/examples/person.json "Extract the person: John Doe, 30, engineer." |
    python3 -c 'import json, sys; assert set(json.load(sys.stdin)) == {"name", "age", "occupation"}'
echo "all installs work"
