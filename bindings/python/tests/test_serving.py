"""The rules that the server adapters share, which need no server."""

import json

import pytest
from helpers import writes

from logitgate import SchemaError
from logitgate._serving import ServerCompiler, server_may_try


def tag(**format):
    return json.dumps({"type": "structural_tag", "format": format})


@pytest.mark.parametrize(
    ("kind", "text", "handed_over"),
    [
        ("json", '{"$ref": "urn:elsewhere"}', False),
        ("regex", "(?i)a", True),
        ("structural_tag", tag(type="grammar", grammar='root ::= "a"'), True),
        ("structural_tag", tag(type="json_schema", json_schema={}, style="qwen_xml"), True),
        ("structural_tag", tag(type="json_schema", json_schema={"$ref": "urn:elsewhere"}), False),
        ("structural_tag", tag(type="json_schema", json_schema={"type": "text"}), False),
    ],
)
def test_a_refused_schema_is_never_handed_to_the_server(compiler, kind, text, handed_over):
    with pytest.raises(SchemaError) as caught:
        ServerCompiler(compiler.vocabulary, compact=False).compile(kind, text)
    assert server_may_try(kind, caught.value) == handed_over


def test_options_come_from_the_environment(compiler, monkeypatch):
    def allows_extra_keys():
        grammar = ServerCompiler(compiler.vocabulary, compact=True).compile("json", '{"properties": {"a": {}}}')
        return writes(grammar, '{"b":1}')

    assert not allows_extra_keys()
    monkeypatch.setenv("LOGITGATE_OPTIONS", '{"strict": false}')
    assert allows_extra_keys()
    for mistake in ('{"stirct": false}', "strict=false", "1"):
        monkeypatch.setenv("LOGITGATE_OPTIONS", mistake)
        with pytest.raises(ValueError, match="LOGITGATE_OPTIONS"):
            allows_extra_keys()
