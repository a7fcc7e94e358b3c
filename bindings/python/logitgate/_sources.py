"""Finds a vocabulary's tokens in the Hugging Face Hub and in loaded tokenizers."""

import os
from typing import Any, NamedTuple

MODEL_FILES = ["tokenizer.json", "tokenizer_config.json", "config.json", "generation_config.json"]


class Source(NamedTuple):
    tokens: str | list[bytes]
    """The text of a `tokenizer.json`, or each token's bytes."""
    eos_token_id: int | None
    special_tokens: dict[str, int]


def model_folder(model: str, revision: str | None) -> str:
    if os.path.isdir(model):
        return model
    try:
        from huggingface_hub import snapshot_download
    except ImportError as error:
        raise ImportError(f"{model} is not a folder; to download it, run: pip install huggingface_hub") from error
    return str(snapshot_download(model, revision=revision, allow_patterns=MODEL_FILES))


def read_tokenizer(tokenizer: Any) -> Source:
    # A transformers tokenizer wraps one from the tokenizers library, and vLLM's Mistral tokenizer wraps a Tekken one.
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(backend, "to_str"):
        return Source(backend.to_str(), getattr(tokenizer, "eos_token_id", None), {})
    tekken = getattr(tokenizer, "tokenizer", tokenizer)
    if hasattr(tekken, "id_to_byte_piece"):
        special = {tekken.id_to_piece(token): token for token in range(tekken.num_special_tokens)}
        return Source([tekken.id_to_byte_piece(token) for token in range(tekken.n_words)], tekken.eos_id, special)
    raise TypeError(
        f"cannot read the tokens of a {type(tokenizer).__name__}; "
        "pass a fast transformers tokenizer, or use Vocabulary.from_file or Vocabulary.from_tokens"
    )
