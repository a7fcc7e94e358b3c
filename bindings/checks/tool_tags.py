"""Compares logitgate with XGrammar on the structural tags that vLLM builds for its JSON-style tool parsers.

Both must accept and refuse the same texts. The times are of ten calls, each to another of 128 tools. Each is its least
over three rounds with new compilers, so caches start cold and interruptions drop out.
"""

import argparse
import itertools
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
import xgrammar
from vllm.entrypoints.openai.chat_completion.protocol import (
    ChatCompletionNamedToolChoiceParam,
    ChatCompletionToolsParam,
)
from vllm.tool_parsers.structural_tag_registry import get_model_structural_tag

import logitgate

# How each parser's model writes a call, around the tool's name and its arguments.
CALLS = {
    "hermes": '<tool_call>\n{"name": "%s", "arguments": %s}\n</tool_call>',
    "llama": '{"name": "%s", "parameters": %s}',
    "qwen_3": '<tool_call>\n{"name": "%s", "arguments": %s}\n</tool_call>',
}
NAMES = [
    f"{verb}_{noun}_{number}"
    for number, verb, noun in itertools.product(
        range(8), ["get", "set", "find", "list"], ["user", "file", "job", "tag"]
    )
]
ROUNDS = 3
Step = Callable[[int], bool]
"""Fills the bitmask, and accepts a token if it can come next."""
Engine = Callable[[str], Callable[[], Step]]
"""Compiles a tag, and gives a function that starts a sequence."""


def tag(parser: str, count: int, choice: Any, reasoning: bool) -> str:
    def tool(name: str) -> Any:
        properties = {f"{name}_id": {"type": "integer"}, "note": {"type": "string"}, "mode": {"enum": ["fast", "safe"]}}
        schema = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
        return ChatCompletionToolsParam(function={"name": name, "parameters": schema, "strict": True})

    built = get_model_structural_tag(parser, [tool(name) for name in NAMES[:count]], choice, reasoning)
    return str(built.model_dump_json())


def call(parser: str, name: str, mode: str = "safe") -> str:
    return CALLS[parser] % (name, json.dumps({f"{name}_id": 41, "note": "Ask again on Monday.", "mode": mode}))


def texts(parser: str) -> list[str]:
    """Every run of up to three pieces, among them calls that are wrong or cut short."""
    good = call(parser, NAMES[0])
    pieces = [good, call(parser, NAMES[1]), call(parser, "unknown"), call(parser, NAMES[0], "slow"), good[:-1]]
    pieces += ["Let me see. ", "\n", "<think>Hm.</think>\n\n", "Hm.</think>\n\n"]
    return ["".join(run) for count in range(4) for run in itertools.product(pieces, repeat=count)]


def engines(tokenizer: Any) -> dict[str, Engine]:
    array = logitgate.allocate_bitmask(1, len(tokenizer))

    def engine(compile_tag: Any, new_matcher: Any, fill: str, bitmask: Any) -> Engine:
        def start(grammar: Any) -> Step:
            matcher = new_matcher(grammar)
            fill_bitmask = getattr(matcher, fill)

            def step(token: int) -> bool:
                fill_bitmask(bitmask, 0)
                return bool(matcher.accept_token(token))

            return step

        return lambda text: partial(start, compile_tag(text))

    ours = logitgate.Compiler(logitgate.Vocabulary.from_tokenizer(tokenizer))
    ours.compile_regex("a")  # Builds the vocabulary's tables for text, as TokenizerInfo does for XGrammar.
    found = {"logitgate": engine(ours.compile_structural_tag, logitgate.Grammar.matcher, "fill_bitmask", array)}
    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=len(tokenizer))
    for name, dynamic in [("xgrammar", False), ("xgrammar-dynamic", True)]:
        theirs = xgrammar.GrammarCompiler(info, max_threads=1, enable_dynamic_compilation=dynamic)
        tensor = torch.from_numpy(array)
        found[name] = engine(theirs.compile_structural_tag, xgrammar.GrammarMatcher, "fill_next_token_bitmask", tensor)
    return found


def encode(tokenizer: Any, text: str) -> list[int]:
    return [*tokenizer.encode(text, add_special_tokens=False), tokenizer.eos_token_id]


def compare_verdicts(tokenizer: Any) -> int:
    """Prints each text that the engines judge differently, and returns how many there are."""
    ours, theirs, _ = engines(tokenizer).values()
    named = ChatCompletionNamedToolChoiceParam(function={"name": NAMES[0]})
    verdicts = []
    for parser, choice, reasoning in itertools.product(CALLS, ["auto", "required", named], [False, True]):
        starts = [engine(tag(parser, 3, choice, reasoning)) for engine in (ours, theirs)]
        for text in texts(parser):
            verdicts.append([all(map(start(), encode(tokenizer, text))) for start in starts])
            if verdicts[-1][0] != verdicts[-1][1]:
                print(f"{parser}, {choice}, {reasoning=}: logitgate says {verdicts[-1][0]} to {text!r}")
    differing = sum(first != second for first, second in verdicts)
    print(f"{len(verdicts)} texts, {sum(map(all, verdicts))} accepted by both, {differing} judged differently")
    return differing


def times(engine: Engine, text: str, answers: list[list[int]]) -> list[int]:
    """The nanoseconds to the end of the first step, and those of each later step."""
    found, started = [], time.perf_counter_ns()
    start = engine(text)
    for tokens in answers:
        step = start()
        for token in tokens:
            if found:
                started = time.perf_counter_ns()
            is_accepted = step(token)
            found.append(time.perf_counter_ns() - started)
            assert is_accepted
    return found


def compare_times(tokenizer: Any) -> None:
    for parser, choice in itertools.product(CALLS, ["auto", "required"]):
        text = tag(parser, len(NAMES), choice, False)
        answers = [encode(tokenizer, call(parser, name)) for name in NAMES[::13]]
        rounds = [
            {name: times(engine, text, answers) for name, engine in engines(tokenizer).items()} for _ in range(ROUNDS)
        ]
        for name in rounds[0]:
            first, *steps = np.min([one[name] for one in rounds], axis=0) / 1000
            print(
                f"{parser:7} {choice:9} {name:17} first mask {first / 1000:.1f} ms, mean step {np.mean(steps):.1f} us, "
                f"in the first answer {np.mean(steps[: len(answers[0]) - 1]):.1f} us"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokenizer", required=True, help="a tokenizer.json")
    parser.add_argument("--eos", required=True, help="the EOS token's text")
    arguments = parser.parse_args()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=arguments.tokenizer, eos_token=arguments.eos)
    differing = compare_verdicts(tokenizer)
    compare_times(tokenizer)
    sys.exit(differing > 0)


if __name__ == "__main__":
    main()
