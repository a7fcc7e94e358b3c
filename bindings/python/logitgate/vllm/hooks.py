"""Routes requests to logitgate. vLLM has no backend registry, so this wraps two of its methods."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.logger import init_logger
from vllm.sampling_params import SamplingParams
from vllm.v1.structured_output import StructuredOutputManager
from vllm.v1.structured_output.backend_types import StructuredOutputBackend
from vllm.v1.structured_output.request import get_structured_output_key

from .. import SchemaError
from .._serving import server_may_try
from .backend import KINDS, LogitgateBackend, LogitgateGrammar, shared_compiler

NAME = "logitgate"

# vLLM prints only the loggers under its own name.
logger = init_logger(f"vllm.{NAME}")


def install() -> None:
    """Raises `AttributeError`, and changes nothing, if vLLM is not laid out as expected."""
    if hasattr(SamplingParams._validate_structured_outputs, NAME):
        return
    for adapter in (LogitgateBackend, LogitgateGrammar):
        if adapter.__abstractmethods__:
            raise AttributeError(f"{adapter.__name__} lacks {', '.join(sorted(adapter.__abstractmethods__))}")
    _expect(StructuredOutputBackend.compile_grammar, "request_type", "grammar_spec", "stop_token_ids")
    _expect(SamplingParams._validate_structured_outputs, "model_config", "structured_outputs_config", "tokenizer")

    if hasattr(StructuredOutputManager, "_get_backend"):
        _expect(StructuredOutputManager._get_backend, "backend_name")
        _wrap(StructuredOutputManager, "_get_backend", _get_backend)
    else:
        _expect(StructuredOutputManager._create_grammar, "request")
        _expect(StructuredOutputManager.grammar_init, "request")
        _wrap(StructuredOutputManager, "grammar_init", _grammar_init)
    _wrap(SamplingParams, "_validate_structured_outputs", _validate)
    logger.info("Structured outputs use logitgate.")


def _expect(method: Callable[..., Any], *parameters: str) -> None:
    found = list(inspect.signature(method).parameters)[1:]
    if found != list(parameters):
        raise AttributeError(f"{method.__qualname__} takes {', '.join(found)}")


def _wrap(owner: type, name: str, hook: Callable[..., Any]) -> None:
    stock = getattr(owner, name)

    @functools.wraps(stock)
    def method(*arguments: Any, **keywords: Any) -> Any:
        return hook(stock, *arguments, **keywords)

    vars(method)[NAME] = True
    setattr(owner, name, method)


def _validate(
    stock: Callable[..., None], params: Any, model_config: Any, structured_outputs_config: Any, tokenizer: Any
) -> None:
    """Runs in the API process, where a refusal becomes a 400. Marks the request with the backend that it gets."""
    request, config = params.structured_outputs, structured_outputs_config
    if request is not None and request._backend == NAME:
        request._backend = None  # The caller reuses its parameters.
    run_stock = functools.partial(stock, params, model_config, config, tokenizer)
    if request is None or config is None or tokenizer is None or model_config.is_diffusion:
        return run_stock()
    if request.grammar is not None or request.json_object is False:
        return run_stock()
    try:
        compiler = shared_compiler(tokenizer, model_config.get_vocab_size(), config.disable_any_whitespace)
    except (TypeError, ValueError) as error:
        raise VLLMValidationError(f"logitgate cannot use this model's tokenizer: {error}") from error

    request_type, text = get_structured_output_key(request)
    try:
        compiler.compile(KINDS[request_type], text)
    except SchemaError as refusal:
        if not server_may_try(KINDS[request_type], refusal):
            raise VLLMValidationError(f"logitgate refused the constraint {refusal}") from refusal
        try:
            return run_stock()
        except VLLMValidationError as error:
            raise VLLMValidationError(f"logitgate refused the constraint {refusal}; so did vLLM: {error}") from error
    request._backend = NAME


def _new_backend(manager: Any) -> LogitgateBackend:
    return LogitgateBackend(manager.vllm_config, manager.tokenizer, manager.vllm_config.model_config.get_vocab_size())


def _get_backend(stock: Callable[..., Any], manager: Any, backend_name: str) -> Any:
    """For a manager that keeps its backends by name, as in vLLM 0.36."""
    if backend_name == NAME and NAME not in manager.backends:
        manager.backends[NAME] = _new_backend(manager)
    return stock(manager, backend_name)


def _grammar_init(stock: Callable[..., None], manager: Any, request: Any) -> None:
    """For a manager that holds one backend, as in vLLM 0.32: each backend compiles through its own copy of it."""
    if request.structured_output_request is None:
        return
    name = request.sampling_params.structured_outputs._backend
    copies = vars(manager).setdefault("_logitgate_copies", {})
    if name not in copies:
        copies[name] = copy.copy(manager)
        copies[name].backend = _new_backend(manager) if name == NAME else None
    stock(copies[name], request)
    # The manager itself needs a backend only to allocate the bitmask, which all of them lay out alike.
    manager.backend = manager.backend or copies[name].backend
