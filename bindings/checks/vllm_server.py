"""Starts a real vLLM server with logitgate on the loopback interface, and checks its answers to the openai client.

Arguments go to the server:

    python vllm_server.py
    python vllm_server.py --speculative-config '{"method": "ngram", "num_speculative_tokens": 3}'
"""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import jsonschema
import openai

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SCHEMAS = json.loads(Path(__file__).with_name("schemas.json").read_text(encoding="utf-8"))
TOOLS = {"add_person": SCHEMAS["person"], "set_code": SCHEMAS["pattern with maxLength"]}
ENVIRONMENT = {
    "LOGITGATE_VLLM": "1",
    # A model this small can spend all of its tokens on indentation.
    "LOGITGATE_OPTIONS": '{"whitespace": "spaced"}',
    # Without its own address, vLLM opens a socket to a public one to learn it.
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_LOOPBACK_IP": "127.0.0.1",
    "MASTER_ADDR": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_NUM_THREADS": "1",
}
SERVER = (
    f"-m vllm.entrypoints.openai.api_server --model {MODEL} --host 127.0.0.1 --dtype float32 --max-model-len 2048 "
    "--max-num-seqs 8 --enforce-eager --enable-auto-tool-choice --tool-call-parser hermes"
)
Chat = Callable[..., Any]


@contextlib.contextmanager
def server(arguments: list[str]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, *SERVER.split(), "--port", str(port), *arguments]
    with tempfile.NamedTemporaryFile(prefix="vllm-", suffix=".log", delete=False) as log:
        print(f"server log: {log.name}", flush=True)
        process = subprocess.Popen(command, env=os.environ | ENVIRONMENT, stdout=log, stderr=log, process_group=0)
    try:
        while not is_up(f"http://127.0.0.1:{port}/health"):
            if process.poll() is not None:
                sys.exit("the server did not start")
            time.sleep(2)
        yield f"http://127.0.0.1:{port}"
    finally:
        # With requests in flight, the server waits for ever after SIGTERM.
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(30)
        process.kill()
        process.wait()


def is_up(url: str) -> bool:
    with contextlib.suppress(OSError), urllib.request.urlopen(url):
        return True
    return False


def answer(chat: Chat, prompt: str, **request: Any) -> Any:
    choice = chat(messages=[{"role": "user", "content": prompt}], **request).choices[0]
    assert choice.finish_reason in ("stop", "tool_calls"), f"{choice.finish_reason}: {choice.message}"
    return choice


def check_schema(chat: Chat, schema: Any) -> str:
    response_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    prompt = f"Write a short JSON value for this schema: {json.dumps(schema)}"
    text: str = answer(chat, prompt, response_format=response_format).message.content
    jsonschema.validate(json.loads(text), schema, format_checker=jsonschema.FormatChecker())
    return text


def check_tools(chat: Chat, named: str | None) -> str:
    # vLLM passes on a tool's schema only if the tool is strict.
    functions = [{"name": name, "parameters": schema, "strict": True} for name, schema in TOOLS.items()]
    tools = [{"type": "function", "function": function} for function in functions]
    tool_choice = {"type": "function", "function": {"name": named}} if named else "required"
    calls = answer(chat, "Add Ann, who is 41.", tools=tools, tool_choice=tool_choice).message.tool_calls
    for call in calls:
        assert named in (None, call.function.name)
        jsonschema.validate(json.loads(call.function.arguments), TOOLS[call.function.name])
    return f"{calls[0].function.name}({calls[0].function.arguments})"


def check_text(chat: Chat, constraint: dict[str, Any], pattern: str) -> str:
    prompt = 'Repeat this JSON object: {"ok": true}'
    text: str = answer(chat, prompt, extra_body={"structured_outputs": constraint}).message.content
    assert re.fullmatch(pattern, text, re.DOTALL), text
    return text


def check_stop_token(chat: Chat) -> str:
    body = {"structured_outputs": {"choice": ["yes"]}, "stop_token_ids": [5], "bad_words": ["<|im_end|>"]}
    choice = answer(chat, "Say yes.", extra_body=body)
    assert (choice.message.content, choice.stop_reason) == ("yes", 5), choice
    return "stopped at token 5"


def check_refusal(chat: Chat) -> str:
    try:
        check_schema(chat, {"type": "integer", "minimum": 2, "maximum": 1})
    except openai.BadRequestError as error:
        assert "logitgate refused" in error.message, error.message
        return str(error.message)
    raise AssertionError("an unsatisfiable schema was served")


def outcome(name: str, check: Callable[[], str]) -> str:
    try:
        return f"ok    {name}: {check()!r}"
    except (AssertionError, TypeError, ValueError, jsonschema.ValidationError, openai.APIError) as error:
        return f"FAIL  {name}: {error!r}"


def main() -> None:
    with server(sys.argv[1:]) as url:
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0)
        chat = partial(client.chat.completions.create, model=MODEL, max_tokens=300, temperature=0)
        checks = {name: partial(check_schema, chat, schema) for name, schema in SCHEMAS.items()} | {
            "named tool": partial(check_tools, chat, "set_code"),
            "required tool": partial(check_tools, chat, None),
            "JSON object": partial(check_text, chat, {"json_object": True}, r"\{.*\}"),
            "regex": partial(check_text, chat, {"regex": r"\d{3}-\d{2}"}, r"\d{3}-\d{2}"),
            "choice": partial(check_text, chat, {"choice": ["yes", "no"]}, "yes|no"),
            "EBNF, by vLLM's backend": partial(check_text, chat, {"grammar": 'root ::= "up" | "down"'}, "up|down"),
            "stop token": partial(check_stop_token, chat),
            "refusal": partial(check_refusal, chat),
        }
        results = list(ThreadPoolExecutor(8).map(outcome, checks, checks.values()))
        print(*results, sep="\n")
        with urllib.request.urlopen(f"{url}/metrics") as metrics:
            print(*re.findall(r"(?m)^vllm:spec_decode_num_\w+_tokens_total.*", metrics.read().decode()), sep="\n")
    passed = sum(result.startswith("ok") for result in results)
    print(f"{passed} of {len(results)} checks passed")
    sys.exit(passed < len(results))


if __name__ == "__main__":
    main()
