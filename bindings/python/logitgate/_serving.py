"""What the vLLM and SGLang adapters share: their options, and which requests go to the server's own backend."""

import json
import os
import re
from typing import Any, Literal

from ._native import Compiler, Grammar, SchemaError, Vocabulary, check

Kind = Literal["json", "json_object", "regex", "choice", "structural_tag"]

# A pointer to or into a JSON Schema inside a structural tag.
_IN_SCHEMA = re.compile(r"/(json_schema|schema)(/|$)")


def configured_options(*, compact: bool) -> dict[str, Any]:
    """The compile options of a server, with those in the `LOGITGATE_OPTIONS` environment variable on top."""
    # Both servers' own default also offers no undeclared key.
    options: dict[str, Any] = {"strict": True, "whitespace": "compact" if compact else "flexible"}
    try:
        options |= json.loads(os.environ.get("LOGITGATE_OPTIONS") or "{}")
        check(True, **options)
    except (TypeError, ValueError) as error:
        raise ValueError(f"LOGITGATE_OPTIONS must be a JSON object of compile options: {error}") from error
    return options


class ServerCompiler:
    """Compiles constraints in the form that servers pass them: a kind and a string."""

    def __init__(self, vocabulary: Vocabulary, *, compact: bool) -> None:
        self._compiler = Compiler(vocabulary)
        self._options = configured_options(compact=compact)

    def compile(self, kind: Kind, text: str) -> Grammar:
        match kind:
            case "json":
                return self._compiler.compile_json_schema(text, **self._options)
            case "json_object":
                return self._compiler.compile_json_object(**self._options)
            case "regex":
                return self._compiler.compile_regex(text)
            case "choice":
                return self._compiler.compile_choice(json.loads(text))
            case "structural_tag":
                return self._compiler.compile_structural_tag(text, **self._options)


def server_may_try(kind: Kind, refusal: SchemaError) -> bool:
    """Whether the server's own backend gets a constraint that was refused.

    It reads other regex dialects and more kinds of tag. It never gets a JSON Schema, which it might loosen.
    """
    if refusal.kind in ("limit", "unsatisfiable"):
        return False
    return kind == "regex" or (kind == "structural_tag" and not _IN_SCHEMA.search(refusal.pointer))
