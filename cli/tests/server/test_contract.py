"""Errors, token limits, dialects and sampling, over plain HTTP."""

import json
import re

import jsonschema
import pytest
from harness import CHAT, ENDPOINTS, MESSAGES, PERSON, RESPONSES, answer, request


def refusal(server, endpoint, body, status=400):
    code, reply = server.ask(endpoint, body)
    assert (code, reply["error"]["type"]) == (status, "invalid_request_error"), reply
    assert (reply.get("type") == "error") == (endpoint == MESSAGES)
    return reply["error"]["message"]


def value(server, endpoint, body):
    status, reply = server.ask(endpoint, body)
    assert status == 200, reply
    return answer(endpoint, reply)[0]


def with_format(endpoint, format_, **fields):
    place = {"response_format": format_} if endpoint == CHAT else {"text": {"format": format_}}
    return request(endpoint, **place, **fields)


def only(schema, **more):
    return {"type": "object", "properties": {"a": schema}, "required": ["a"]} | more


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_refusals_come_before_any_token(server, endpoint, stream):
    def message(*arguments, **fields):
        return refusal(server, endpoint, request(endpoint, *arguments, stream=stream, **fields))

    assert message(model="plain") == "plain does not accept response_format"
    assert message(model="objects") == "objects does not accept response_format json_schema; use json_object"
    assert "the schema is missing" in message(None)
    assert "/properties/a/type" in message(only({"type": "text"}))
    assert "at #" in message(only({"type": "integer", "minimum": 2, "maximum": 1}))
    deep = json.dumps(request(endpoint, only("DEEP"), stream=stream))
    deep = deep.replace('"DEEP"', '{"items":' * 5000 + "{}" + "}" * 5000)
    assert "nest" in refusal(server, endpoint, deep.encode())


@pytest.mark.parametrize("endpoint", [CHAT, RESPONSES])
def test_formats(server, endpoint):
    for malformed in [{}, "json_object", ["json_object"]]:
        message = refusal(server, endpoint, with_format(endpoint, malformed), 422)
        assert message.startswith("Failed to deserialize the JSON body into the target type: ")
    any_object = {"type": "json_object"}
    message = refusal(server, endpoint, with_format(endpoint, any_object, model="plain"))
    assert message == "plain does not accept response_format"
    assert isinstance(value(server, endpoint, with_format(endpoint, any_object, model="objects", limit=12)), dict)


@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_the_smallest_limit_gives_a_valid_answer_that_says_it_was_cut(server, endpoint):
    message = refusal(server, endpoint, request(endpoint, limit=2))
    minimum = max(map(int, re.findall(r"\d+", message)))
    refusal(server, endpoint, request(endpoint, limit=minimum - 1))
    _, reply = server.ask(endpoint, request(endpoint, limit=minimum))
    person, cut = answer(endpoint, reply)
    jsonschema.validate(person, PERSON)
    assert cut and reply["usage"]["completion_tokens" if endpoint == CHAT else "output_tokens"] <= minimum

    stream = server.send(endpoint, request(endpoint, limit=minimum, stream=True)).getresponse().read().decode()
    said = {CHAT: '"finish_reason":"length"', RESPONSES: "event: response.incomplete", MESSAGES: ':"max_tokens"'}
    assert said[endpoint] in stream


def test_plain_text_is_cut_by_its_limit(server):
    _, reply = server.ask(CHAT, with_format(CHAT, {"type": "text"}, model="plain", limit=3))
    assert (reply["choices"][0]["finish_reason"], reply["usage"]["completion_tokens"]) == ("length", 3)


def test_no_piece_splits_a_character(server):
    body = request(CHAT, {"type": "string", "pattern": "^[𝔞-𝔷]{3}$"}, stream=True)
    lines = server.send(CHAT, body).getresponse().read().decode().splitlines()
    chunks = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: {")]
    text = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
    assert re.fullmatch("[𝔞-𝔷]{3}", json.loads(text))


def test_a_tools_input_keeps_its_digits(server):
    body = json.dumps(request(MESSAGES, only({"const": "N"}))).replace('"N"', "123456789012345678901234567891")
    assert value(server, MESSAGES, body.encode()) == {"a": 123456789012345678901234567891}


def test_subset_drops_keywords_on_chat_only(server):
    schema = only({"enum": [7], "multipleOf": 2})
    assert value(server, CHAT, request(CHAT, schema, model="subset")) == {"a": 7}
    refusal(server, CHAT, request(CHAT, schema))
    refusal(server, RESPONSES, request(RESPONSES, schema, model="subset"))
    later_wins = {"allOf": [only({"enum": [1]}), only({"enum": [2]})]}
    assert value(server, CHAT, request(CHAT, later_wins, model="subset")) == {"a": 2}
    assert isinstance(value(server, CHAT, request(CHAT, {"$ref": "#/$defs/none"}, 8, model="subset")), dict)


def test_strict_unless_sent_as_false_and_always_under_subset(server):
    def keys(model, strict):
        schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
        format_ = {"type": "json_schema", "name": "n", "schema": schema, "strict": strict}
        return list(value(server, RESPONSES, with_format(RESPONSES, format_, model=model, limit=32)))

    assert keys(None, None) == keys("subset", False) == ["name"]
    assert len(keys(None, False)) > 1


def test_sampling(server):
    def draw(**fields):
        return value(server, CHAT, request(CHAT, {"type": "string", "minLength": 12, "maxLength": 12}, **fields))

    assert draw(temperature=1.5, seed=-1) == draw(temperature=1.5, seed=-1) != draw(temperature=1.5, seed=2)
    assert draw(temperature=1.5, top_p=0) == draw(temperature=0)


def test_a_parameter_is_never_ignored(server):
    image = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
    prefill = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "{"}]
    for endpoint, name, sent in [
        (CHAT, "n", 2),
        (CHAT, "stop", ["}"]),
        (CHAT, "frequency_penalty", 0.5),
        (CHAT, "logit_bias", {"1": 5}),
        (CHAT, "temperature", 3),
        (CHAT, "max_tokens", -1),
        (CHAT, "messages", image),
        (CHAT, "messages", []),
        (CHAT, "provider", {"order": ["other"]}),
        (RESPONSES, "previous_response_id", "resp_1"),
        (RESPONSES, "text", {"verbosity": "low"}),
        (MESSAGES, "top_k", 5),
        (MESSAGES, "messages", prefill),
    ]:
        assert name in refusal(server, endpoint, request(endpoint, **{name: sent}))
    neutral = {"n": 1, "frequency_penalty": 0.0, "stop": None, "user": "u", "provider": {"require_parameters": True}}
    assert value(server, CHAT, request(CHAT, {"const": 1}, 8, **neutral)) == 1


def test_malformed_bodies_and_unknown_names(server):
    for body, status in [(b"", 400), (b"{", 400), (b'"\xff"', 400), (b"[]", 422), (b"{}", 422)]:
        refusal(server, CHAT, body, status)
    assert "other is not served" in refusal(server, CHAT, request(CHAT, model="other"), 404)
    refusal(server, "/v1/embeddings", b"{}", 404)
