"""Measures `logitgate serve` on the default model, for docs/server.md.

python measure.py answers FOLDER [--free] [SERVE OPTION...]   100 of MaskBench's schemas, constrained or free
python measure.py load                                        200 mixed requests, 16 at a time (Linux)
"""

import json
import random
import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import referencing
from harness import CHAT, ENDPOINTS, PERSON, Json, Server, answer, request

STATS = re.compile(r"(\d+) tokens, (\d+) forced .* decode ([\d.]+) s, engine ([\d.]+) ms")


def small_schemas(folder: Path) -> list[Json]:
    """A seeded sample of the schemas that are short and have a short valid example."""
    cases = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]
    schemas = [
        case["schema"]
        for case in cases
        if len(json.dumps(case["schema"])) <= 600
        and any(test["valid"] and len(json.dumps(test["data"])) <= 100 for test in case.get("tests", []))
    ]
    print(f"100 of {len(schemas)} small schemas, among {len(cases)}")
    return random.Random(0).sample(schemas, 100)


def judge(text: str, schema: Json) -> str:
    fenced = re.search(r"```(?:json)?(.*?)```", text, re.DOTALL)
    for candidate in [text, *(fenced.groups() if fenced else ())]:
        try:
            value = json.loads(candidate)
        except ValueError:
            continue
        # The empty registry keeps the validator off the network.
        validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
        return "valid" if validator.is_valid(value) else "JSON, but invalid"
    return "not JSON"


def answers(folder: str, *options: str) -> None:
    outcomes: Counter[str] = Counter()
    totals = [0.0] * 4
    with Server(*(option for option in options if option != "--free")) as server:
        for schema in small_schemas(Path(folder)):
            prompt = (
                f"Here is a JSON Schema: {json.dumps(schema)}\nWrite one short example of it. Answer with JSON only."
            )
            body = request(CHAT, schema, 64, prompt) | ({"response_format": None} if "--free" in options else {})
            status, reply = server.ask(CHAT, body)
            if status != 200:
                outcomes[f"refused: {reply['error']['message']}"] += 1
                continue
            choice = reply["choices"][0]
            outcomes[f"{judge(choice['message']['content'], schema)}, {choice['finish_reason']}"] += 1
            (figures,) = STATS.findall(server.wait_for("steps saved"))
            totals = [total + float(figure) for total, figure in zip(totals, figures, strict=True)]
    tokens, forced, decode_s, engine_ms = totals
    print(json.dumps(outcomes, indent=2, sort_keys=True))
    print(f"{tokens:.0f} tokens, {forced / tokens:.1%} forced")
    print(f"decode {decode_s:.1f} s, engine {engine_ms:.1f} ms: {engine_ms / 1e3 / decode_s:.4%}")


def mixed_request(server: Server, number: int) -> str:
    """Sends one request and checks its reply. A good one has its own schema, so that no two can be confused."""
    choose = random.Random(number)
    endpoint = choose.choice(ENDPOINTS)
    kind = choose.choice(["good", "good", "malformed", "abandoned"])
    if kind == "good":
        properties = {"id": {"const": number}, "age": {"type": "integer"}}
        schema = {"type": "object", "properties": properties, "required": ["id", "age"]}
        status, reply = server.ask(endpoint, request(endpoint, schema, 24))
        assert status == 200, reply
        jsonschema.validate(answer(endpoint, reply)[0], schema)
    elif kind == "malformed":
        mistakes: list[tuple[Json | bytes, int]] = [
            (b'{"model": ', 400),
            (request(endpoint, temperature="hot"), 422),
            (request(endpoint, PERSON | {"required": 1}), 400),
            (request(endpoint, limit=2), 400),
            (request(endpoint, model="other"), 404),
        ]
        body, expected = choose.choice(mistakes)
        status, reply = server.ask(endpoint, body)
        assert (status, reply["error"]["type"]) == (expected, "invalid_request_error"), reply
    else:
        endless = {"type": "object", "properties": {"a": {"type": "string", "minLength": 900}}, "required": ["a"]}
        connection = server.send(endpoint, request(endpoint, endless, 4000, stream=choose.random() < 0.5))
        time.sleep(choose.uniform(0, 12))
        connection.close()
    return kind


def load() -> None:
    kinds: Counter[str] = Counter()
    with Server() as server, ThreadPoolExecutor(16) as pool:
        for done, kind in enumerate(pool.map(lambda number: mixed_request(server, number), range(200)), 1):
            kinds[kind] += 1
            if done % 25 == 0:
                (resident,) = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
                print(f"after {done} requests: {int(resident) >> 10} MiB resident", flush=True)
        print(f"all as expected: {dict(kinds)}; {sum('abandoned' in line for line in server.log)} left while running")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["answers", folder, *options]:
            answers(folder, *options)
        case ["load"]:
            load()
        case _:
            sys.exit(__doc__)
