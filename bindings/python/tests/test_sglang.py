"""The plugin against SGLang's own registry, cache, mask builder and reasoning wrapper, without a server."""

import argparse
import contextlib
import json

import pytest
from helpers import PERSON

pytest.importorskip("sglang")
import torch
from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject, create_grammar_backend
from sglang.srt.constrained.xgrammar_backend import XGrammarGrammar
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context
from sglang.srt.sampling.grammar_mask import build_grammar_mask
from sglang.srt.server_args import ServerArgs

from logitgate.sglang.backend import LogitgateGrammar

TEXT = '{"name": "Al", "age": 3}'
TAG = {"structures": [{"begin": "<f>", "schema": PERSON, "end": "</f>"}], "triggers": ["<f>"]}


@pytest.fixture
def create(tokenizer):
    load_plugins()
    with contextlib.ExitStack() as stack:

        def create(**arguments):
            stack.enter_context(get_context().override_server_args(grammar_backend="logitgate", **arguments))
            return create_grammar_backend(None, tokenizer, len(tokenizer), {tokenizer.eos_token_id})

        yield create


def compiled(backend, kind, text, reasoning=False):
    future, _ = backend.get_cached_or_future_value((kind, text), reasoning)
    return future.result()


def allowed(grammars, size):
    logits = torch.zeros(len(grammars), size)
    build_grammar_mask(grammars=grammars, vocab_size=size, device="cpu").apply(logits)
    return logits.isfinite()


def replay(grammar, tokenizer, text):
    for token in [*tokenizer.encode(text), tokenizer.eos_token_id]:
        if not allowed([grammar], len(tokenizer))[0, token]:
            return False
        grammar.accept_token(token)
    return grammar.is_terminated()


def test_the_command_line_offers_the_backend(create):
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    assert parser.parse_args(["--model-path", "m", "--grammar-backend", "logitgate"]).grammar_backend == "logitgate"


@pytest.mark.parametrize(
    ("kind", "source", "valid", "invalid", "expected"),
    [
        ("json", json.dumps(PERSON), TEXT, '{"name": "Al", "age": 121}', LogitgateGrammar),
        ("json", '{"type": "array", "uniqueItems": true}', "[1, 2]", "[1, 1]", LogitgateGrammar),
        ("json", "$$ANY$$", "[1]", "[1,]", LogitgateGrammar),
        ("regex", r"\d+", "12", "1a", LogitgateGrammar),
        ("structural_tag", json.dumps(TAG), f"Hi <f>{TEXT}</f>", "<f>{}</f>", LogitgateGrammar),
        ("structural_tag", json.dumps(TAG | {"at_least_one": True}), f"<f>{TEXT}</f>", "Hi", LogitgateGrammar),
        ("ebnf", 'root ::= "a" | "b"', "b", "c", XGrammarGrammar),
    ],
)
def test_each_request_reaches_its_backend(create, tokenizer, kind, source, valid, invalid, expected):
    backend = create()
    grammar = compiled(backend, kind, source)
    backend.set_cache((kind, source), grammar.copy())
    assert type(grammar) is expected and replay(grammar, tokenizer, valid)
    cached, hit = backend.get_cached_or_future_value((kind, source), False)
    assert hit and not replay(cached, tokenizer, invalid)


def test_a_refusal_carries_its_place(create):
    refusal = compiled(create(), "json", '{"type": "text"}')
    assert isinstance(refusal, InvalidGrammarObject) and "#/type" in refusal.error_message


def test_a_batch_mixes_backends_in_either_order(create, tokenizer):
    backend = create()
    ours, stock = compiled(backend, "regex", "a"), compiled(backend, "ebnf", 'root ::= "b"')
    for batch, texts in [([ours, None, stock], "ab"), ([stock, None, ours], "ba")]:
        first, free, last = allowed(batch, len(tokenizer))
        assert free.all() and tokenizer.decode(torch.cat([first.nonzero(), last.nonzero()])[:, 0]) == texts


def test_drafts_are_atomic_and_roll_back_across_eos(create, tokenizer):
    grammar, tokens = compiled(create(), "json", json.dumps(PERSON)), [*tokenizer.encode(TEXT), tokenizer.eos_token_id]
    assert not grammar.try_accept_tokens(tokens[:3] * 9) and grammar.current_token is None
    assert grammar.try_accept_tokens(tokens) and grammar.is_terminated()
    grammar.rollback(len(tokens))
    with pytest.raises(ValueError, match="not allowed"):
        grammar.accept_token(tokens[-1])
    assert replay(grammar, tokenizer, TEXT)


def test_the_grammar_waits_for_the_end_of_reasoning(create, tokenizer):
    backend = create(reasoning_parser="deepseek-r1")
    for text, valid in [(TEXT, True), ("Al is 3.", False)]:
        grammar = compiled(backend, "json", json.dumps(PERSON), reasoning=True)
        for token in tokenizer.encode("Let me see") + tokenizer.encode("</think>"):
            assert allowed([grammar], len(tokenizer)).all()
            grammar.accept_token(token)
        assert type(grammar.grammar) is LogitgateGrammar and replay(grammar, tokenizer, text) == valid


def test_an_answer_frame_goes_to_the_default_backend(create, tokenizer):
    def frame(content):
        return {"type": "structural_tag", "format": {"type": "tag", "begin": "<a>", "content": content, "end": "</a>"}}

    backend = create()
    assert replay(backend.compile_framed_grammar(compiled(backend, "regex", "b+"), frame), tokenizer, "<a>bb</a>")
