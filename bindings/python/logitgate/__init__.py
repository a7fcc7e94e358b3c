"""Constrained decoding: masks a model's logits so that it can only write schema-valid JSON."""

from ._bitmask import allocate_bitmask, apply_bitmask
from ._native import (
    Compiler,
    Grammar,
    LoadError,
    Matcher,
    MatcherError,
    SchemaError,
    Vocabulary,
    __version__,
    check,
    fill_bitmasks,
)
from ._report import Note, Report

__all__ = [
    "Compiler",
    "Grammar",
    "LoadError",
    "Matcher",
    "MatcherError",
    "Note",
    "Report",
    "SchemaError",
    "Vocabulary",
    "__version__",
    "allocate_bitmask",
    "apply_bitmask",
    "check",
    "fill_bitmasks",
]
