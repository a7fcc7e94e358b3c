"""The official clients, with their own validation of replies turned on."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pydantic
from harness import CHAT, MODEL, PERSON, PROMPT, RESPONSES, request

USER = [{"role": "user", "content": PROMPT}]
GREEDY = {"model": MODEL, "temperature": 0}
CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
FUNCTIONS = [{"name": "person", "parameters": PERSON}, {"name": "person_city", "parameters": CITY}]
CHAT_TOOLS = [{"type": "function", "function": function} for function in FUNCTIONS]


class Person(pydantic.BaseModel):
    name: str
    age: int
    occupation: str


def test_chat_create_and_stream_agree(openai_client):
    reply = openai_client.chat.completions.create(**request(CHAT))
    choice = reply.choices[0]
    assert json.loads(choice.message.content.lower()) == {"name": "john doe", "age": 30, "occupation": "engineer"}
    assert (choice.finish_reason, choice.message.reasoning_content, reply.model) == ("stop", None, MODEL)
    assert reply.usage.prompt_tokens_details.cached_tokens == 0
    assert reply.usage.completion_tokens_details.reasoning_tokens == 0

    *chunks, last = openai_client.chat.completions.create(
        **request(CHAT), stream=True, stream_options={"include_usage": True}
    )
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == choice.message.content
    assert len(chunks) > 5 and chunks[-1].choices[0].finish_reason == "stop"
    assert last.usage == reply.usage


def test_chat_parse_and_stream_helpers(openai_client):
    arguments = GREEDY | {"messages": USER, "response_format": Person}
    assert openai_client.chat.completions.parse(**arguments).choices[0].message.parsed.age == 30
    with openai_client.chat.completions.stream(**arguments) as stream:
        assert stream.get_final_completion().choices[0].message.parsed.age == 30


def test_chat_named_function_streamed_and_not(openai_client):
    named = {"type": "function", "function": {"name": "person"}}
    arguments = GREEDY | {"messages": USER, "tools": CHAT_TOOLS, "tool_choice": named}
    choice = openai_client.chat.completions.create(**arguments).choices[0]
    call = choice.message.tool_calls[0].function
    assert (choice.finish_reason, choice.message.content, call.name) == ("tool_calls", None, "person")
    jsonschema.validate(json.loads(call.arguments), PERSON)
    with openai_client.chat.completions.stream(**arguments) as stream:
        assert stream.get_final_completion().choices[0].message.tool_calls[0].function.arguments == call.arguments


def test_chat_required_function_and_its_result(openai_client):
    arguments = GREEDY | {"tools": CHAT_TOOLS, "max_tokens": 64}
    first = openai_client.chat.completions.create(**arguments, messages=USER, tool_choice="required")
    message = first.choices[0].message
    call = message.tool_calls[0]
    jsonschema.validate(
        json.loads(call.function.arguments), {"person": PERSON, "person_city": CITY}[call.function.name]
    )

    messages = [*USER, message, {"role": "tool", "tool_call_id": call.id, "content": "Saved."}]
    second = openai_client.chat.completions.create(**arguments, messages=messages)
    assert second.usage.prompt_tokens > first.usage.total_tokens
    assert bool(second.choices[0].message.content) != bool(second.choices[0].message.tool_calls)


def test_chat_system_and_earlier_turns_reach_the_model(openai_client):
    messages = [
        {"role": "system", "content": "The user's name is Maria Lopez."},
        {"role": "user", "content": [{"type": "text", "text": "I am 47 years old."}]},
        {"role": "assistant", "content": "Noted."},
        {"role": "user", "content": "Give my name, age and occupation."},
    ]
    person = openai_client.chat.completions.parse(**GREEDY, messages=messages, response_format=Person)
    assert (person.choices[0].message.parsed.name, person.choices[0].message.parsed.age) == ("Maria Lopez", 47)


def test_responses_create_parse_and_stream(openai_client):
    reply = openai_client.responses.create(**request(RESPONSES))
    assert reply.status == "completed" and list(json.loads(reply.output_text)) == ["name", "age", "occupation"]

    arguments = GREEDY | {"input": USER, "text_format": Person}
    assert openai_client.responses.parse(**arguments).output_parsed.age == 30
    with openai_client.responses.stream(**arguments) as stream:
        events = list(stream)
        final = stream.get_final_response()
    pieces = [event.delta for event in events if event.type == "response.output_text.delta"]
    assert "".join(pieces) == final.output_text == reply.output_text and final.output_parsed.age == 30
    assert [event.sequence_number for event in events] == list(range(len(events)))


def test_responses_function_call_and_its_result(openai_client):
    arguments = GREEDY | {"tools": [{"type": "function", "strict": True} | FUNCTIONS[1]], "max_output_tokens": 24}
    with openai_client.responses.stream(**arguments, input=USER, tool_choice="required") as stream:
        call = stream.get_final_response().output[0]
    jsonschema.validate(json.loads(call.arguments), CITY)
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Saved."}
    assert openai_client.responses.create(**arguments, input=[*USER, call, result], tool_choice="none").output_text


def test_messages_named_tool_streamed_and_not(anthropic_client):
    arguments = {
        "model": MODEL,
        "max_tokens": 64,
        "tools": [{"name": "person", "input_schema": PERSON}],
        "tool_choice": {"type": "tool", "name": "person"},
        "extra_body": {"temperature": 0},
    }
    reply = anthropic_client.messages.create(**arguments, messages=USER)
    (block,) = reply.content
    assert (reply.stop_reason, block.type, block.name) == ("tool_use", "tool_use", "person")
    assert list(block.input) == ["name", "age", "occupation"]
    with anthropic_client.messages.stream(**arguments, messages=USER) as stream:
        streamed = stream.get_final_message()
    assert (streamed.content[0].input, streamed.stop_reason, streamed.usage) == (block.input, "tool_use", reply.usage)

    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": block.id, "content": "Saved."}]}
    messages = [*USER, {"role": "assistant", "content": reply.content}, result]
    arguments |= {"tool_choice": {"type": "none"}, "max_tokens": 4}
    assert anthropic_client.messages.create(**arguments, messages=messages).content[0].type == "text"


def test_messages_output_config(anthropic_client):
    reply = anthropic_client.messages.parse(
        model=MODEL, max_tokens=64, messages=USER, output_format=Person, extra_body={"temperature": 0}
    )
    assert reply.stop_reason == "end_turn" and reply.parsed_output.age == 30


def test_models(openai_client):
    models = {model.id: model for model in openai_client.models.list()}
    for name, objects, schemas in [(MODEL, True, True), ("objects", True, False), ("plain", False, False)]:
        assert models[name].capabilities == {"response_format": objects, "json_schema": schemas}
        assert ("response_format" in models[name].supported_parameters) == objects
        assert ("structured_outputs" in models[name].supported_parameters) == schemas


def test_node_client_with_zod(server):
    subprocess.run(["node", Path(__file__).with_name("zod.js"), f"{server.url}/v1", MODEL], check=True, timeout=300)
