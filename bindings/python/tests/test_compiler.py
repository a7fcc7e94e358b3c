import json
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pydantic
import pytest
from helpers import PERSON, SIZE, TOKENS, allowed, writes

import logitgate


class Point(pydantic.BaseModel):
    x: int


def walk(matcher, seed):
    choose, text = random.Random(seed).choice, b""
    while not matcher.is_terminated():
        token = choose(sorted(allowed(matcher)))
        assert matcher.accept_token(token)
        text += TOKENS[token]
    return text


@pytest.mark.parametrize(
    "schema",
    [
        Point,
        pydantic.TypeAdapter(Point),
        Point.model_json_schema(),
        json.dumps(Point.model_json_schema()),
        json.dumps(Point.model_json_schema(), indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
    ],
)
def test_every_form_of_a_schema(compiler, schema):
    grammar = compiler.compile_json_schema(schema)
    assert writes(grammar, '{"x": 1}') and not writes(grammar, '{"x": "1"}')


def test_options(compiler):
    def compiled(**options):
        return compiler.compile_json_schema({"properties": {"a": {}, "b": {}}, "required": ["a", "b"]}, **options)

    assert writes(compiled(key_order="any"), '{"b":1,"a":1}') and not writes(compiled(), '{"b":1,"a":1}')
    assert writes(compiled(), '{"a":1,"b":1,"c":1}') and not writes(compiled(strict=True), '{"a":1,"b":1,"c":1}')
    assert writes(compiled(), '{"a": 1,"b":1}') and not writes(compiled(whitespace="compact"), '{"a": 1,"b":1}')
    assert writes(compiler.compile_json_schema({"const": 1}, dialect="subset"), "2")
    referring = compiler.compile_json_schema({"$ref": "urn:point"}, documents={"urn:point": Point})
    assert writes(referring, '{"x":1}') and not writes(referring, "{}")
    with pytest.raises(TypeError, match="stirct"):
        compiled(stirct=True)
    with pytest.raises(ValueError, match="flexible"):
        compiled(whitespace="none")


def test_other_constraints(compiler):
    tag = {"type": "tag", "begin": "<a>", "content": {"type": "json_schema", "json_schema": PERSON}, "end": "</a>"}
    for grammar, valid, invalid in [
        (compiler.compile_json_object(), '{"a": [1]}', "[1]"),
        (compiler.compile_regex(r"\d{2}-\d"), "12-3", "12-34"),
        (compiler.compile_choice(["yes", "no"]), "no", "n"),
        (
            compiler.compile_structural_tag({"type": "structural_tag", "format": tag}),
            '<a>{"name":"","age":1}</a>',
            "<a>{}</a>",
        ),
    ]:
        assert writes(grammar, valid) and not writes(grammar, invalid)


def test_a_refusal_has_its_place_and_survives_pickling(compiler):
    with pytest.raises(logitgate.SchemaError) as caught:
        compiler.compile_json_schema({"type": "object", "properties": {"a": {"type": "text"}}, "required": ["a"]})
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, ValueError) and error.kind == "invalid" and error.pointer.startswith("/properties/a")
    assert error.pointer in str(error) and error.message in str(error)


def test_values_that_are_not_json_are_refused(compiler):
    deep = {}
    for _ in range(100_000):
        deep = {"items": deep}
    for schema in [{"maximum": float("nan")}, deep, b"\xff\xff\xff", "{"]:
        with pytest.raises(logitgate.SchemaError):
            compiler.compile_json_schema(schema)
    for schema in [None, Point(x=1)]:
        with pytest.raises(TypeError, match="Pydantic model class"):
            compiler.compile_json_schema(schema)


def test_limits(compiler):
    with pytest.raises(logitgate.SchemaError) as caught:
        logitgate.Compiler(compiler.vocabulary, max_schema_bytes=16).compile_json_schema(PERSON)
    assert caught.value.kind == "limit"


def test_a_typo_shows_in_the_report(compiler):
    schema = {"type": "string", "maxLenght": 3}
    report = compiler.compile_json_schema(schema).report
    assert [note.kind for note in report] == ["ignored"] and report.is_exact and "maxLenght" in str(report)
    assert logitgate.check(schema) == report


def test_threads_share_a_compiler(compiler):
    def generate(seed):
        return walk(compiler.compile_json_schema(PERSON).matcher(), seed)

    outputs = list(ThreadPoolExecutor(4).map(generate, range(40)))
    assert outputs == [generate(seed) for seed in range(40)]
    for output in outputs:
        jsonschema.validate(json.loads(output), PERSON)


def test_a_budget_is_kept_or_refused(person):
    for seed in range(20):
        matcher = person.matcher(max_tokens=24)
        jsonschema.validate(json.loads(walk(matcher, seed)), PERSON)
        assert matcher.token_count() <= 24 and matcher.budget_narrowed()
    for budget in (-1, 0, 3):
        with pytest.raises(ValueError):
            person.matcher(max_tokens=budget)


def test_saving_and_loading(compiler, person, tmp_path):
    path = tmp_path / "person"
    person.save(path)
    assert path.read_bytes() == person.to_bytes()
    for source in (path, str(path), person.to_bytes()):
        assert walk(compiler.load(source).matcher(), 1) == walk(person.matcher(), 1)
    with pytest.raises(logitgate.LoadError):
        compiler.load(person.to_bytes()[:-1])
    with pytest.raises(logitgate.LoadError, match="vocabulary"):
        logitgate.Compiler(logitgate.Vocabulary.from_tokens(TOKENS, [SIZE])).load(path)
    with pytest.raises(FileNotFoundError, match="missing"):
        compiler.load(tmp_path / "missing")


def test_a_grammar_unpickles_in_a_new_process(person):
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).matcher().forced_bytes().decode(), end='')"
    run = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(person), capture_output=True, check=True)
    assert run.stdout == b'{"name":"'
    first, second = (pickle.loads(pickle.dumps(person)) for _ in range(2))
    assert first.vocabulary is second.vocabulary
