"""A logits processor for transformers' `generate`."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import torch
import transformers

from . import Grammar, Matcher, allocate_bitmask, apply_bitmask

# Each sequence is kept as the bytes of its int64 ids, so that comparing prefixes is one memcmp.
_ID = 8
# A rejected draft can look like a new prompt, so a few earlier generations stay within reach.
_GENERATIONS_KEPT = 8


@dataclass(slots=True)
class _Row:
    ids: bytes
    matcher: Matcher
    """Has taken as much of the output in `ids` as the grammar allows."""


@dataclass(slots=True)
class _Generation:
    prompt_length: int
    rows: list[_Row]

    def follow(self, sequences: list[bytes]) -> list[Matcher | None] | None:
        """Moves to `sequences` if each is at most one token past a known row, and one of them is still open.

        Returns each row's matcher, or `None` for a row that has ended or has left the grammar.
        """
        length = len(sequences[0]) // _ID - self.prompt_length
        if length < 0:
            return None
        parents = []
        for index, ids in enumerate(sequences):
            parent = self._row_starting_with(ids[:-_ID] if length else ids, index)
            if parent is None:
                return None
            parents.append(parent)

        rows, taken = [], set()
        for ids, parent in zip(sequences, parents, strict=True):
            # Beams can share a parent, and a row that goes back must leave its parent as it was.
            reuse = id(parent) not in taken and len(parent.ids) < len(ids)
            taken.add(id(parent))
            rows.append(_Row(ids, parent.matcher if reuse else parent.matcher.fork()))
        matchers = [_advance(row, length) for row in rows]
        if not any(matchers):
            return None
        self.rows = rows
        return matchers

    def _row_starting_with(self, prefix: bytes, likely: int) -> _Row | None:
        if likely < len(self.rows) and self.rows[likely].ids.startswith(prefix):
            return self.rows[likely]
        for row in self.rows:
            if row.ids.startswith(prefix):
                return row
        return None


def _advance(row: _Row, length: int) -> Matcher | None:
    """Brings a matcher that agrees with all but the last of `length` output tokens to the end of its row."""
    matcher = row.matcher
    extra = matcher.token_count() - max(length - 1, 0)
    if extra < 0:
        return None
    if extra:
        matcher.rollback(extra)
    if length and (matcher.is_terminated() or not matcher.accept_token(int.from_bytes(row.ids[-_ID:], "little"))):
        return None
    return None if matcher.is_terminated() else matcher


class LogitsProcessor(transformers.LogitsProcessor):
    """Keeps every sequence of `model.generate` inside a grammar.

    A row's state follows from its tokens, so batches, padding, beam search, assisted generation and reuse all work.
    With `max_tokens`, which should equal `max_new_tokens`, the output is steered to be complete within that many.
    """

    def __init__(self, grammar: Grammar, max_tokens: int | None = None) -> None:
        vocabulary = grammar.vocabulary
        self._start = grammar.matcher(max_tokens)
        self._generations: deque[_Generation] = deque(maxlen=_GENERATIONS_KEPT)
        self._bitmask = allocate_bitmask(0, vocabulary.size)
        self._eos_only = np.zeros(self._bitmask.shape[1], dtype=np.int32)
        for token in vocabulary.eos_token_ids:
            self._eos_only.view(np.uint32)[token >> 5] |= 1 << (token & 31)

    def reset(self) -> None:
        """Makes the next call a new prompt, even if it reads as the continuation of an unfinished output."""
        self._generations.clear()

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        ids = input_ids.cpu().numpy().astype("<i8", copy=False)
        matchers = self._matchers([row.tobytes() for row in ids])
        if len(self._bitmask) < len(matchers):
            self._bitmask = np.empty((len(matchers), len(self._eos_only)), dtype=np.int32)
        for index, matcher in enumerate(matchers):
            if matcher is None:
                self._bitmask[index] = self._eos_only
            else:
                matcher.fill_bitmask(self._bitmask, index)
        scores = scores.clone()  # `generate` keeps the tensor that it passes, as the raw logits.
        apply_bitmask(scores, self._bitmask)
        return scores

    def _matchers(self, sequences: list[bytes]) -> list[Matcher | None]:
        generations = self._generations
        for age, generation in enumerate(generations):
            if matchers := generation.follow(sequences):
                if age:
                    del generations[age]
                    generations.appendleft(generation)
                return matchers
        rows = [_Row(ids, self._start.fork()) for ids in sequences]
        generations.appendleft(_Generation(len(sequences[0]) // _ID, rows))
        return [row.matcher for row in rows]
