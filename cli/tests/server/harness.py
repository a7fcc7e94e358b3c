"""Starts `logitgate serve` on a free loopback port, and sends it plain HTTP requests."""

import http.client
import json
import os
import queue
import subprocess
import threading
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parents[3]
BINARY = os.environ.get("LOGITGATE_BINARY", str(ROOT / "target/release/logitgate"))
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT, RESPONSES, MESSAGES = ENDPOINTS = "/v1/chat/completions", "/v1/responses", "/v1/messages"
PROMPT = "Extract the person: John Doe, 30 years old, engineer."
PERSON = json.loads((ROOT / "grammars/examples/person.json").read_text())

Json = dict[str, Any]


class Server:
    def __init__(self, *arguments: str, key: str | None = None) -> None:
        environment = {name: value for name, value in os.environ.items() if name != "LOGITGATE_API_KEY"}
        environment |= {"LOGITGATE_API_KEY": key} if key else {}
        command = [BINARY, "serve", "--port", "0", *arguments]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
        self.log: list[str] = []
        self._lines: queue.Queue[str | None] = queue.Queue()
        threading.Thread(target=self._read_log, daemon=True).start()
        self.port = int(self.wait_for("listening on http://127.0.0.1:", timeout=600).rpartition(":")[2])
        self.url = f"http://127.0.0.1:{self.port}"

    def _read_log(self) -> None:
        for line in self.process.stderr or ():
            self.log.append(line)
            self._lines.put(line)
        self._lines.put(None)

    def wait_for(self, text: str, timeout: float = 120) -> str:
        """The next line of the log that holds `text`."""
        while (line := self._lines.get(timeout=timeout)) is not None:
            if text in line:
                return line
        raise RuntimeError("the server stopped:\n" + "".join(self.log))

    def send(self, path: str, body: Json | bytes | None, headers: Json | None = None) -> http.client.HTTPConnection:
        """Sends a request without waiting for the reply. Closing the connection abandons it."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, headers or {})
        return connection

    def ask(self, path: str, body: Json | bytes | None = None, headers: Json | None = None) -> tuple[int, Json]:
        reply = self.send(path, body, headers).getresponse()
        return reply.status, json.load(reply)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()


def request(endpoint: str, schema: object = PERSON, limit: int = 64, prompt: str = PROMPT, **fields: object) -> Json:
    """A request for `schema`, in the endpoint's own shape."""
    messages = [{"role": "user", "content": prompt}]
    body: Json
    format_: Json
    if endpoint == CHAT:
        format_ = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        body = {"messages": messages, "max_tokens": limit, "response_format": format_}
    elif endpoint == RESPONSES:
        format_ = {"type": "json_schema", "name": "answer", "schema": schema}
        body = {"input": prompt, "max_output_tokens": limit, "text": {"format": format_}}
    else:
        body = {"messages": messages, "max_tokens": limit, "tools": [{"name": "answer", "input_schema": schema}]}
        body["tool_choice"] = {"type": "tool", "name": "answer"}
    return {"model": MODEL, "temperature": 0} | body | fields


def answer(endpoint: str, reply: Json) -> tuple[Any, bool]:
    """The JSON value in a reply, and whether the reply says that it was cut short."""
    if endpoint == CHAT:
        choice = reply["choices"][0]
        return json.loads(choice["message"]["content"]), choice["finish_reason"] == "length"
    if endpoint == RESPONSES:
        return json.loads(reply["output"][0]["content"][0]["text"]), reply["status"] == "incomplete"
    return reply["content"][0]["input"], reply["stop_reason"] == "max_tokens"
