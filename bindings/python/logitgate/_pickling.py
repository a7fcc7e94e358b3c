"""Rebuilds compilers when unpickling."""

import functools

from ._native import Compiler, Vocabulary


# Building a compiler's tables costs far more than loading a grammar, so grammars unpickled one by one share it.
@functools.lru_cache(maxsize=2)
def compiler(vocabulary: bytes, limits: tuple[tuple[str, int], ...]) -> Compiler:
    return Compiler(Vocabulary._unpickle(vocabulary), **dict(limits))
