"""The plugin against vLLM's own validation and structured-output manager, without a server."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from helpers import MODEL, PERSON, bits

pytest.importorskip("vllm")
from vllm import SamplingParams
from vllm.config import ModelConfig, ParallelConfig, StructuredOutputsConfig
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

from logitgate.vllm.backend import LogitgateGrammar
from logitgate.vllm.hooks import install

XML_TAG = {"type": "structural_tag", "format": {"type": "json_schema", "json_schema": PERSON, "style": "qwen_xml"}}


@pytest.fixture(scope="module")
def manager():
    install()
    config = SimpleNamespace(
        model_config=ModelConfig(MODEL),
        parallel_config=ParallelConfig(),
        scheduler_config=SimpleNamespace(max_num_seqs=4),
        structured_outputs_config=StructuredOutputsConfig(),
        speculative_config=None,
        num_speculative_tokens=3,
        num_spec_tokens_for_verification=3,
    )
    return StructuredOutputManager(config)


def start(manager, stop_token_ids=(), **constraint):
    config, tokenizer = manager.vllm_config, manager.tokenizer
    params = SamplingParams(structured_outputs=StructuredOutputsParams(**constraint), stop_token_ids=[*stop_token_ids])
    for _ in range(2):  # Callers of the offline API reuse their parameters.
        params._validate_structured_outputs(config.model_config, config.structured_outputs_config, tokenizer)
    params.update_from_generation_config({}, tokenizer.eos_token_id)
    request = Request("id", [1], params, None)
    manager.grammar_init(request)
    request.structured_output_request._grammar.result()
    return request


def encode(manager, text):
    return manager.tokenizer.encode(text, add_special_tokens=False)


@pytest.mark.parametrize(
    ("constraint", "text", "ours"),
    [
        ({"grammar": 'root ::= "a" | "b"'}, "b", False),
        ({"json": PERSON}, '{"name": "Al", "age": 3}', True),
        ({"json_object": True}, '{"a": []}', True),
        ({"regex": r"\d+"}, "123", True),
        ({"choice": ["yes", "no"]}, "no", True),
        (
            {"structural_tag": json.dumps(XML_TAG)},
            "<parameter=name>Al</parameter><parameter=age>3</parameter>",
            False,
        ),
    ],
)
def test_each_request_reaches_its_backend(manager, constraint, text, ours):
    request = start(manager, **constraint)
    assert isinstance(request.structured_output_request.grammar, LogitgateGrammar) == ours
    for token in [*encode(manager, text), manager.tokenizer.eos_token_id]:
        assert token in bits(manager.grammar_bitmask({"id": request}, ["id"], {})[0])
        assert manager.accept_tokens(request, [token])
    assert request.structured_output_request.grammar.is_terminated()


@pytest.mark.parametrize(
    ("constraint", "cause"),
    [({"json": {"type": "text"}}, "#/type"), ({"regex": "("}, "so did vLLM"), ({"choice": []}, "logitgate")],
)
def test_a_refusal_is_a_validation_error(manager, constraint, cause):
    with pytest.raises(VLLMValidationError, match=cause):
        start(manager, **constraint)


def test_drafts_across_a_stop_token(manager):
    eos, stop, [yes] = manager.tokenizer.eos_token_id, 5, encode(manager, "yes")
    request = start(manager, [stop], choice=["yes"])
    grammar = request.structured_output_request.grammar
    assert grammar.validate_tokens([yes, stop, yes, -1]) == [yes, stop]
    assert bits(manager.grammar_bitmask({"id": request}, ["id"], {"id": [yes, stop, -1]})[1]) == {eos, stop}
    assert not manager.accept_tokens(request, [yes, yes])
    assert manager.accept_tokens(request, [yes, stop, yes])
    assert grammar.validate_tokens([yes]) == []


def load_plugins(switch, before=""):
    script = f"""
from vllm import SamplingParams
from vllm.plugins import load_general_plugins
stock = SamplingParams._validate_structured_outputs
{before}
load_general_plugins()
print(SamplingParams._validate_structured_outputs is stock)
"""
    environment = os.environ | {"LOGITGATE_VLLM": switch}
    return subprocess.run([sys.executable, "-c", script], check=False, env=environment, capture_output=True, text=True)


def test_only_the_switch_selects_the_plugin():
    assert [load_plugins(switch).stdout.split()[-1] for switch in ("", "1")] == ["True", "False"]


def test_an_unknown_layout_stops_the_start():
    run = load_plugins("1", "SamplingParams._validate_structured_outputs = lambda self, other: None")
    assert run.returncode and "logitgate does not know this vLLM" in run.stderr
