"""Times applying a mask to one row of 128,256 float32 logits: ours, XGrammar's CPU kernel, and a plain fill."""

import timeit
from collections.abc import Callable

import numpy as np
import torch
import xgrammar

import logitgate

TOKENS = 128_256
ALLOWED_SHARES = {"sparse": 0.001, "string": 0.96, "mixed": 0.5}


def micros(run: Callable[..., object], *arguments: object) -> float:
    return min(timeit.repeat(lambda: run(*arguments), number=200, repeat=15)) / 200 * 1e6


def main() -> None:
    torch.set_num_threads(1)
    logits = np.ones((1, TOKENS), dtype=np.float32)
    print(f"{'us':8}{'logitgate':>12}{'xgrammar':>12}{'plain fill':>12}")
    for name, share in ALLOWED_SHARES.items():
        allowed = np.random.default_rng(1).random((1, TOKENS)) < share
        bitmask = np.packbits(allowed, axis=1, bitorder="little").view(np.int32)
        ours = micros(logitgate.apply_bitmask, logits, bitmask)
        theirs = micros(xgrammar.apply_token_bitmask_inplace, torch.from_numpy(logits), torch.from_numpy(bitmask))
        print(f"{name:8}{ours:12.1f}{theirs:12.1f}{micros(torch.from_numpy(logits).fill_, 1.0):12.1f}")


if __name__ == "__main__":
    main()
