"""Schemas and request bodies as JSON text."""

import json
from typing import Any


def json_text(value: Any) -> str:
    if isinstance(value, bytes | bytearray):
        return value.decode(json.detect_encoding(value))
    return json.dumps(_json_value(value), allow_nan=False)


def _json_value(value: Any) -> Any:
    """Recognises Pydantic's models and `TypeAdapter` without importing Pydantic."""
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    if callable(getattr(value, "json_schema", None)):
        return value.json_schema()
    if isinstance(value, dict | list | bool):
        return value
    raise TypeError(f"expected JSON text, a dict or a Pydantic model class, but found a {type(value).__name__}")
