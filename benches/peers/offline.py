"""Times loading a stored grammar beside compiling and warming it, on the schemas that have a `pattern`.

Warming computes the masks that the file holds. Storing, loading and plain compiling each have their own compiler. Each
time is its least over three rounds, which start with new compilers.
"""

import contextlib
from time import perf_counter_ns
from typing import Any

import numpy as np
from engines import Logitgate
from harness import arguments, load_tokenizer, read_cases
from replay import feed

import logitgate

ROUNDS = 3


def measure(
    engine: Logitgate, compilers: list[logitgate.Compiler], schema: str, texts: list[list[int]]
) -> dict[str, list[int]]:
    def steps(grammar: Any) -> list[int]:
        times: list[int] = []
        for tokens in texts:
            feed(engine.start(grammar), memoryview(engine.bitmask[0]), tokens, times)
        return times

    started = perf_counter_ns()
    stored = compilers[0].compile_json_schema(schema).to_bytes()
    warmed = perf_counter_ns()
    loaded = compilers[1].load(stored)
    return {
        "load": [perf_counter_ns() - warmed],
        "compile and warm": [warmed - started],
        "loaded step": steps(loaded),
        "warm step": steps(loaded),
        "compiled step": steps(compilers[2].compile_json_schema(schema)),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--alone", action="store_true", help="give each schema new compilers, with cold tables")
    args = parser.parse_args()
    tokenizer, setup = load_tokenizer(args)
    engine, cases = Logitgate(setup), []
    for case in read_cases(args):
        valid = [test["text"] for test in case["tests"] if test["valid"]]
        if valid and '"pattern":' in case["schema"]:
            texts = [tokenizer.encode(text, add_special_tokens=False).ids + [setup.eos] for text in valid]
            cases.append((case["schema"], texts))

    rounds: list[dict[str, list[int]]] = [{} for _ in range(ROUNDS)]
    for figures in rounds:
        for index, (schema, texts) in enumerate(cases):
            if args.alone or index == 0:
                compilers = [logitgate.Compiler(engine.compiler.vocabulary) for _ in range(3)]
            with contextlib.suppress(logitgate.SchemaError):
                for name, times in measure(engine, compilers, schema, texts).items():
                    figures.setdefault(name, []).extend(times)
    print(f"{'us':18}" + "".join(f"{column:>12}" for column in ["count", "mean", "p50", "p99.9", "max"]))
    for name in rounds[0]:
        micros = np.min([figures[name] for figures in rounds], axis=0) / 1000
        cells = [np.mean(micros), *np.percentile(micros, [50, 99.9, 100])]
        print(f"{name:18}{len(micros):>12,}" + "".join(f"{cell:>12,.1f}" for cell in cells))


if __name__ == "__main__":
    main()
