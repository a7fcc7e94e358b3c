"""Times one decoding step through a host's own interface, for logitgate and for the backend that it replaces.

Each engine replays the valid instances of a MaskBench folder. Only instances that both engines accept are counted.
A step's time is its least over three rounds, each with new compilers, so caches start cold and interruptions drop out.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import transformers

import logitgate

Replay = Callable[[str, list[int]], Iterator[int]]
"""Compiles a schema, decodes the tokens, and yields each step's nanoseconds. Raises if the engine refuses one."""
Engines = dict[str, Replay]
PROMPT_TOKENS = 500
ROUNDS = 3
now = time.perf_counter_ns


def vllm_engines(tokenizer: Any) -> Engines:
    from vllm.config import StructuredOutputsConfig
    from vllm.v1.structured_output.backend_types import StructuredOutputOptions
    from vllm.v1.structured_output.backend_xgrammar import XgrammarBackend

    from logitgate.vllm.backend import LogitgateBackend

    config = SimpleNamespace(
        structured_outputs_config=StructuredOutputsConfig(), speculative_config=None, model_config=None
    )
    bitmask = torch.from_numpy(logitgate.allocate_bitmask(1, len(tokenizer)))

    def engine(backend: Any) -> Replay:
        def replay(schema: str, tokens: list[int]) -> Iterator[int]:
            grammar = backend.compile_grammar(StructuredOutputOptions.JSON, schema)
            for token in tokens:
                start = now()
                grammar.is_terminated()
                grammar.fill_bitmask(bitmask, 0)
                accepted = grammar.accept_tokens("request", [token])
                yield now() - start
                assert accepted

        return replay

    backends = {"logitgate": LogitgateBackend, "xgrammar": XgrammarBackend}
    return {name: engine(backend(config, tokenizer, len(tokenizer))) for name, backend in backends.items()}


def sglang_engines(tokenizer: Any) -> Engines:
    from sglang.srt.constrained.base_grammar_backend import GrammarRow
    from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend

    from logitgate.sglang.backend import LogitgateBackend

    bitmask = torch.from_numpy(logitgate.allocate_bitmask(1, len(tokenizer)))

    def engine(backend: Any) -> Replay:
        def replay(schema: str, tokens: list[int]) -> Iterator[int]:
            grammar = backend.dispatch_json(schema)
            rows = [GrammarRow(0, grammar)]
            for token in tokens:
                start = now()
                grammar.is_terminated()
                grammar.fill_vocab_mask_batched(rows, bitmask)
                grammar.accept_token(token)
                yield now() - start

        return replay

    backends = {"logitgate": LogitgateBackend, "xgrammar": XGrammarGrammarBackend}
    arguments = (tokenizer, len(tokenizer), [tokenizer.eos_token_id], True)
    return {name: engine(backend(*arguments)) for name, backend in backends.items()}


def transformers_engines(tokenizer: Any) -> Engines:
    import xgrammar
    import xgrammar.contrib.hf

    from logitgate.hf import LogitsProcessor

    def engine(compiler: Any, processor_class: Any) -> Replay:
        def replay(schema: str, tokens: list[int]) -> Iterator[int]:
            processor = processor_class(compiler.compile_json_schema(schema))
            ids, scores = torch.tensor([[0] * PROMPT_TOKENS + tokens]), torch.empty(1, len(tokenizer))
            for step, token in enumerate(tokens):
                prefix = ids[:, : PROMPT_TOKENS + step]
                scores.zero_()
                start = now()
                masked = processor(prefix, scores)
                yield now() - start
                assert masked[0, token] == 0

        return replay

    ours = logitgate.Compiler(logitgate.Vocabulary.from_tokenizer(tokenizer))
    theirs = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=len(tokenizer)))
    return {"logitgate": engine(ours, LogitsProcessor), "xgrammar": engine(theirs, xgrammar.contrib.hf.LogitsProcessor)}


HOSTS = {"vllm": vllm_engines, "sglang": sglang_engines, "transformers": transformers_engines}


def step_times(engines: Engines, tokenizer: Any, paths: list[Path]) -> tuple[dict[str, list[int]], int]:
    """Each engine's time for each step, and how many schemas were counted."""
    times: dict[str, list[int]] = {name: [] for name in engines}
    counted = 0
    for path in paths:
        case = json.loads(path.read_text(encoding="utf-8"))
        for test in [test for test in case.get("tests", []) if test["valid"]][:1]:
            tokens = tokenizer.encode(json.dumps(test["data"], ensure_ascii=False), add_special_tokens=False)
            try:
                steps = {name: list(replay(json.dumps(case["schema"]), tokens)) for name, replay in engines.items()}
            except (AssertionError, NotImplementedError, RuntimeError, ValueError):
                continue
            counted += 1
            for name in engines:
                times[name] += steps[name]
    return times, counted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", choices=HOSTS)
    parser.add_argument("folder", type=Path, help="MaskBench's data folder")
    parser.add_argument("--tokenizer", required=True, help="a tokenizer.json")
    parser.add_argument("--eos", required=True, help="the EOS token's text")
    parser.add_argument("--schemas", type=int, default=100, help="how many to take, evenly spread")
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    paths = sorted(arguments.folder.glob("*.json"))
    paths = paths[:: max(1, len(paths) // arguments.schemas)][: arguments.schemas]
    rounds = []
    for _ in range(ROUNDS):
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=arguments.tokenizer, eos_token=arguments.eos)
        times, counted = step_times(HOSTS[arguments.host](tokenizer), tokenizer, paths)
        rounds.append(times)
    for name in times:
        steps = np.min([times[name] for times in rounds], axis=0) / 1000
        p50, p99 = np.percentile(steps, [50, 99])
        print(
            f"{name:10} mean {steps.mean():.1f}, p50 {p50:.1f}, p99 {p99:.0f} us; {len(steps)} steps, {counted} schemas"
        )


if __name__ == "__main__":
    main()
