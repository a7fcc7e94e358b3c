"""SGLang's backend and grammar interfaces over logitgate's compiler and matcher."""

import json
from collections.abc import Callable
from typing import Any

import torch
from sglang.srt.constrained.base_grammar_backend import BaseGrammarObject, GrammarStats, InvalidGrammarObject
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_serving

from .. import Grammar, SchemaError, Vocabulary
from .._serving import Kind, ServerCompiler, server_may_try

ANY_JSON = "$$ANY$$"


def create_backend(tokenizer: Any, vocab_size: int, eos_token_ids: set[int] | None) -> Any:
    """SGLang holds a grammar back during reasoning only for its built-in backends, so this adds that wrapper."""
    serving = get_serving()
    backend = LogitgateBackend(
        tokenizer,
        vocab_size,
        sorted(eos_token_ids) if eos_token_ids else None,
        any_whitespace=not serving.constrained_json_disable_any_whitespace,
    )
    if not serving.reasoning_parser:
        return backend
    parser = ReasoningParser(model_type=serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer)
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    return ReasonerGrammarBackend(backend, parser, tokenizer, enable_strict_thinking=serving.enable_strict_thinking)


def _standard_tag(text: str) -> str:
    """Rewrites the old form of a tag in the new one, as SGLang adds `at_least_one` and null schemas to it."""
    try:
        old = json.loads(text)
        tags = []
        for structure in old["structures"]:
            schema = structure.get("schema")
            content = {"type": "json_schema", "json_schema": {} if schema is None else schema}
            tags.append({"type": "tag", "begin": structure["begin"], "content": content, "end": structure["end"]})
        triggered = {"triggers": old["triggers"], "tags": tags, "at_least_one": bool(old.get("at_least_one"))}
    except (AttributeError, KeyError, TypeError, ValueError):
        return text  # It is in the new form, or the compiler will say what is wrong with it.
    return json.dumps({"type": "structural_tag", "format": {"type": "triggered_tags", **triggered}})


class LogitgateBackend(XGrammarGrammarBackend):
    """Extends SGLang's default backend, which keeps EBNF, token filters and the kernels that apply a mask."""

    def __init__(self, tokenizer: Any, vocab_size: int, eos_token_ids: list[int] | None, any_whitespace: bool) -> None:
        super().__init__(tokenizer, vocab_size, model_eos_token_ids=eos_token_ids, any_whitespace=any_whitespace)
        vocabulary = Vocabulary.from_tokenizer(tokenizer, eos_token_ids, vocab_size)
        self._compiler = ServerCompiler(vocabulary, compact=not any_whitespace)

    def dispatch_json(self, key_string: str) -> BaseGrammarObject:
        schema = "true" if key_string == ANY_JSON else key_string
        return self._dispatch("json", schema, super().dispatch_json)

    def dispatch_regex(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("regex", key_string, super().dispatch_regex)

    def dispatch_structural_tag(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("structural_tag", _standard_tag(key_string), super().dispatch_structural_tag)

    def compile_framed_grammar(self, grammar: BaseGrammarObject, frame: Callable[..., Any]) -> BaseGrammarObject:
        """A frame is an XGrammar tag around an EBNF grammar, so SGLang's own backend compiles all of it."""
        if isinstance(grammar, LogitgateGrammar):
            grammar = grammar.compile_stock()
        if isinstance(grammar, InvalidGrammarObject):
            return grammar
        return super().compile_framed_grammar(grammar, frame)

    def _dispatch(self, kind: Kind, text: str, stock: Callable[[str], BaseGrammarObject]) -> BaseGrammarObject:
        try:
            grammar = self._compiler.compile(kind, text)
        except SchemaError as refusal:
            if server_may_try(kind, refusal):
                return stock(text)
            return InvalidGrammarObject(f"logitgate refused the constraint {refusal}")
        return LogitgateGrammar(grammar, GrammarStats(dispatch_type=kind), lambda: stock(text))


class LogitgateGrammar(BaseGrammarObject):
    # One grammar of a batch handles the mask of all, so these are the default backend's.
    allocate_vocab_mask = staticmethod(XGrammarGrammarBackend.allocate_vocab_mask)
    move_vocab_mask = staticmethod(XGrammarGrammarBackend.move_vocab_mask)
    apply_vocab_mask = staticmethod(XGrammarGrammarBackend.apply_vocab_mask)

    def __init__(self, grammar: Grammar, stats: GrammarStats, compile_stock: Callable[[], BaseGrammarObject]) -> None:
        super().__init__()
        self._grammar = grammar
        self._matcher = grammar.matcher()
        self.grammar_stats = stats
        self.compile_stock = compile_stock

    def accept_token(self, token: int) -> None:
        if self._matcher.is_terminated():
            return
        self.current_token = token
        if not self._matcher.accept_token(token):
            raise ValueError(f"token {token} is not allowed after {self._matcher.token_count()} tokens")

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        matcher = self._matcher
        if matcher.is_terminated() or matcher.validate_tokens(tokens) < len(tokens):
            return False
        for token in tokens:
            self.accept_token(token)
        return True

    def rollback(self, k: int) -> None:
        self._matcher.rollback(k)

    def is_terminated(self) -> bool:
        return self._matcher.is_terminated()

    def fill_vocab_mask(self, vocab_mask: torch.Tensor, idx: int) -> None:
        self._matcher.fill_bitmask(vocab_mask, idx)

    @staticmethod
    def fill_vocab_mask_batched(entries: list[Any], vocab_mask: torch.Tensor) -> None:
        array = vocab_mask.numpy()
        for row, grammar in entries:
            grammar.fill_vocab_mask(array if type(grammar) is LogitgateGrammar else vocab_mask, row)

    @staticmethod
    def reset_vocab_mask(vocab_mask: torch.Tensor) -> None:
        vocab_mask.fill_(-1)

    def copy(self) -> "LogitgateGrammar":
        """A grammar at the start of its output, as SGLang's cache expects."""
        stats = self.grammar_stats
        stats = GrammarStats(stats.compilation_time, is_cache_hit=True, dispatch_type=stats.dispatch_type)
        return LogitgateGrammar(self._grammar, stats, self.compile_stock)

    def memory_size_bytes(self) -> int:
        return self._grammar.memory_bytes
