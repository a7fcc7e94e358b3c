import anthropic
import openai
import pytest
from harness import MODEL, Server


@pytest.fixture(scope="session")
def server():
    variants = ["", ",id=objects,capability=json_object", ",id=plain,capability=text", ",id=subset,dialect=subset"]
    with Server(*(f"--model={MODEL}{variant}" for variant in variants)) as running:
        yield running


@pytest.fixture(scope="session")
def openai_client(server):
    url = f"{server.url}/v1"
    return openai.OpenAI(base_url=url, api_key="unused", max_retries=0, _strict_response_validation=True)


@pytest.fixture(scope="session")
def anthropic_client(server):
    return anthropic.Anthropic(base_url=server.url, api_key="unused", max_retries=0, _strict_response_validation=True)
