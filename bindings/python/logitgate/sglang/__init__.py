"""The SGLang plugin. `--grammar-backend logitgate` selects it."""

from typing import Any


def register() -> None:
    """The `sglang.srt.plugins` entry point."""
    from sglang.srt.arg_groups.choices import add_grammar_backend_choices
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend

    register_grammar_backend("logitgate", _create_backend)
    add_grammar_backend_choices(["logitgate"])


def _create_backend(server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: set[int] | None) -> Any:
    from .backend import create_backend  # Its imports are slow, and only the selected backend should pay for them.

    return create_backend(tokenizer, vocab_size, eos_token_ids)
