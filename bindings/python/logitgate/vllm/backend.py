"""vLLM's backend and grammar interfaces over logitgate's compiler and matcher."""

import functools
from typing import Any

import torch
from vllm.v1.structured_output.backend_types import (
    StructuredOutputBackend,
    StructuredOutputGrammar,
    StructuredOutputOptions,
)

from .. import Matcher, Vocabulary, allocate_bitmask
from .._serving import Kind, ServerCompiler

KINDS: dict[StructuredOutputOptions, Kind] = {
    StructuredOutputOptions.JSON: "json",
    StructuredOutputOptions.JSON_OBJECT: "json_object",
    StructuredOutputOptions.REGEX: "regex",
    StructuredOutputOptions.CHOICE: "choice",
    StructuredOutputOptions.STRUCTURAL_TAG: "structural_tag",
}


@functools.lru_cache(maxsize=2)
def shared_compiler(tokenizer: Any, size: int, compact: bool) -> ServerCompiler:
    """One compiler for validation and decoding, where they run in one process."""
    return ServerCompiler(Vocabulary.from_tokenizer(tokenizer, size=size), compact=compact)


class LogitgateBackend(StructuredOutputBackend):
    def __init__(self, vllm_config: Any, tokenizer: Any, vocab_size: int) -> None:
        super().__init__(vllm_config, tokenizer, vocab_size)
        compact = vllm_config.structured_outputs_config.disable_any_whitespace
        self._compiler = shared_compiler(tokenizer, vocab_size, compact)

    def compile_grammar(
        self, request_type: StructuredOutputOptions, grammar_spec: str, stop_token_ids: set[int] | None = None
    ) -> "LogitgateGrammar":
        grammar = self._compiler.compile(KINDS[request_type], grammar_spec)
        return LogitgateGrammar(grammar.matcher(stop_token_ids=sorted(stop_token_ids) if stop_token_ids else None))

    def allocate_token_bitmask(self, max_num_seqs: int) -> torch.Tensor:
        return torch.from_numpy(allocate_bitmask(max_num_seqs, self.vocab_size))

    def destroy(self) -> None:
        shared_compiler.cache_clear()


class LogitgateGrammar(StructuredOutputGrammar):
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        # vLLM passes the same tensor at every step, and viewing it as an array costs more than filling a row.
        self._tensor: torch.Tensor | None = None
        self._array: Any = None

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        """Accepts all or none. Tokens after the stop token are ignored, as `ignore_eos` and drafts produce them."""
        matcher = self._matcher
        if matcher.is_terminated():
            return True
        if len(tokens) == 1:
            return matcher.accept_token(tokens[0])
        count = matcher.validate_tokens(tokens)
        matcher.accept_tokens(tokens[:count])
        if count == len(tokens) or matcher.is_terminated():
            return True
        matcher.rollback(count)
        return False

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        if self._matcher.is_terminated():
            return []
        if -1 in tokens:  # Drafts are padded with -1.
            tokens = tokens[: tokens.index(-1)]
        return tokens[: self._matcher.validate_tokens(tokens)]

    def rollback(self, num_tokens: int) -> None:
        self._matcher.rollback(num_tokens)

    def fill_bitmask(self, bitmask: torch.Tensor, batch_index: int) -> None:
        if bitmask is not self._tensor:
            self._tensor, self._array = bitmask, bitmask.numpy()
        self._matcher.fill_bitmask(self._array, batch_index)

    def is_terminated(self) -> bool:
        return self._matcher.is_terminated()

    def reset(self) -> None:
        self._matcher.reset()
