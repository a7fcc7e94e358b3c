import json

import pytest
from helpers import PERSON, writes

from logitgate.request import RequestError, read


def chat(schema):
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}}


def test_a_format_compiles_strictly(compiler):
    output = read("chat_completions", json.dumps(chat({"properties": {"a": {}}})).encode(), "small")
    grammar = output.format.compile(compiler)
    assert writes(grammar, '{"a":1}') and not writes(grammar, '{"b":1}')
    assert (output.tools, output.tool_required) == ([], False)
    assert read("responses", {"input": "Hello"}, "small").format is None


def test_a_named_tool():
    tools = [{"name": name, "description": "Does it", "input_schema": PERSON} for name in ("add", "remove")]
    output = read("messages", {"tools": tools, "tool_choice": {"type": "tool", "name": "remove"}}, "small")
    assert output.tool_required and [(tool.name, tool.description) for tool in output.tools] == [("remove", "Does it")]
    assert json.loads(output.tools[0].arguments.schema)["properties"] == PERSON["properties"]


def test_refusals_are_ready_to_send(compiler):
    for status, cause, refused in [
        (400, "use json_object", lambda: read("chat_completions", chat({}), "small", capability="json_object")),
        (422, "response_format", lambda: read("chat_completions", {"response_format": 1}, "small")),
        (400, "as JSON", lambda: read("chat_completions", b"\xff\xff\xff", "small")),
        (400, "#/type", lambda: read("chat_completions", chat({"type": "text"}), "small").format.compile(compiler)),
    ]:
        with pytest.raises(RequestError, match=cause) as caught:
            refused()
        assert caught.value.status == status
        assert json.loads(caught.value.body)["error"]["message"] == str(caught.value)
