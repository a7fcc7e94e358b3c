"""Keys, limits, disconnects, logs and shutdown."""

import json
import signal
import time

import pytest
from harness import CHAT, ENDPOINTS, PROMPT, Server, request

KEY = "test-key-123"
AUTHORIZED = {"Authorization": f"Bearer {KEY}"}
INSTANT = request(CHAT, {"const": None}, limit=8)
ENDLESS = request(CHAT, {"type": "string", "minLength": 2000}, limit=8000)


@pytest.fixture
def small():
    with Server("--queue-depth=2", "--max-body-bytes=4096", "--max-prompt-tokens=100", key=KEY) as running:
        yield running


def until_status(server, status):
    """Slots are taken and freed a moment after a client connects or leaves. A refused probe never waits in line."""
    deadline = time.monotonic() + 60
    while server.ask(CHAT, b"{", AUTHORIZED)[0] != status:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_web_pages_are_refused(server):
    assert server.ask(CHAT, INSTANT, {"Origin": "https://example.test"})[0] == 403
    assert server.ask("/v1/models", None, {"Host": f"example.test:{server.port}"})[0] == 403
    assert server.ask("/v1/models", None, {"Host": f"localhost:{server.port}"})[0] == 200


def test_key_limits_and_log(small):
    for endpoint in ENDPOINTS:
        for wrong in [{}, {"Authorization": f"Bearer {KEY}4"}, {"x-api-key": KEY[:-1]}]:
            status, reply = small.ask(endpoint, request(endpoint), wrong)
            assert (status, reply["error"]["type"]) == (401, "authentication_error")
    assert small.ask("/v1/models")[0] == 401
    assert small.ask("/health") == (200, {"status": "ok"})
    assert small.ask(CHAT, request(CHAT, prompt="a" * 5000), AUTHORIZED)[0] == 413
    status, reply = small.ask(CHAT, request(CHAT, prompt="a " * 200), AUTHORIZED)
    assert status == 400 and "the limit is 100" in reply["error"]["message"]
    assert small.ask(CHAT, request(CHAT, model=PROMPT), AUTHORIZED)[0] == 404
    assert small.ask(CHAT, request(CHAT), {"x-api-key": KEY})[0] == 200
    small.wait_for("steps saved")
    assert not any(KEY in line or "John" in line for line in small.log)


def test_a_full_queue_is_429_and_a_client_that_leaves_frees_its_slot(small):
    running = small.send(CHAT, ENDLESS | {"stream": True}, AUTHORIZED)
    assert running.getresponse().readline().startswith(b"data: ")
    waiting = small.send(CHAT, ENDLESS | {"stream": True}, AUTHORIZED)
    assert waiting.getresponse().status == 200
    until_status(small, 429)
    waiting.close()
    until_status(small, 400)
    running.close()
    small.wait_for("abandoned")

    unstreamed = small.send(CHAT, ENDLESS, AUTHORIZED)
    time.sleep(1)
    unstreamed.close()
    assert small.ask(CHAT, INSTANT, AUTHORIZED)[0] == 200
    # The first answer to finish is the short one.
    assert int(small.wait_for("steps saved").split()[1]) <= INSTANT["max_tokens"]


def test_sigterm_lets_a_running_answer_finish(small):
    reply = small.send(CHAT, request(CHAT, stream=True), AUTHORIZED).getresponse()
    reply.readline()
    small.process.send_signal(signal.SIGTERM)
    *_, last, done = reply.read().decode().split("data: ")
    assert json.loads(last)["choices"][0]["finish_reason"] == "stop" and done.strip() == "[DONE]"
    assert small.process.wait(timeout=60) == 0
