import json
import pickle

import pytest
from helpers import MODEL

from logitgate import Vocabulary


@pytest.fixture
def folder(tmp_path):
    tokenizer = {
        "added_tokens": [{"id": 2, "content": "<end>", "special": True}],
        "decoder": {"type": "ByteLevel"},
        "model": {"vocab": {"a": 0, "Ġa": 1}},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    (tmp_path / "config.json").write_text('{"eos_token_id": 2, "vocab_size": 64}')
    return tmp_path


def test_a_file_and_a_folder_give_the_same_vocabulary(folder):
    vocabulary = Vocabulary.from_file(folder / "tokenizer.json", eos_token_ids=[2], size=64)
    assert (vocabulary.size, vocabulary.eos_token_ids, vocabulary.token_bytes(1)) == (64, [2], b" a")
    assert (vocabulary.special_token("<end>"), vocabulary.encode("a a")) == (2, [0, 1])
    assert Vocabulary.from_pretrained(folder).fingerprint == vocabulary.fingerprint
    assert pickle.loads(pickle.dumps(vocabulary)).fingerprint == vocabulary.fingerprint
    raw = Vocabulary.from_tokens([b"a", b" a", None], 2, 64, special_tokens={"<end>": 2})
    assert raw.fingerprint == vocabulary.fingerprint


def test_mistakes_name_their_cause(folder):
    with pytest.raises(FileNotFoundError, match="missing.json"):
        Vocabulary.from_file(folder / "missing.json")
    with pytest.raises(ValueError, match="token 9 is outside"):
        Vocabulary.from_file(folder / "tokenizer.json", eos_token_ids=[9])
    with pytest.raises(ValueError, match="eos_token_ids"):
        Vocabulary.from_tokens([b"a"])
    with pytest.raises(TypeError, match="fast transformers tokenizer"):
        Vocabulary.from_tokenizer("gpt2")


def test_a_real_tokenizer_agrees_with_its_own_decoder(tokenizer):
    vocabulary = Vocabulary.from_tokenizer(tokenizer)
    assert vocabulary.eos_token_ids == Vocabulary.from_pretrained(MODEL).eos_token_ids == [tokenizer.eos_token_id]
    texts = tokenizer.backend_tokenizer.decode_batch([[token] for token in range(vocabulary.size)])
    assert [vocabulary.token_bytes(token).decode(errors="replace") for token in range(vocabulary.size)] == texts
    text = '{"name": "Zoë", "age": 30}'
    assert vocabulary.encode(text) == tokenizer.encode(text, add_special_tokens=False)
