"""The vLLM plugin. `LOGITGATE_VLLM=1` makes logitgate the structured-output backend."""

import os

from .._serving import configured_options


def register() -> None:
    """The `vllm.general_plugins` entry point, which vLLM calls in each of its processes."""
    switch = os.environ.get("LOGITGATE_VLLM", "").strip().lower()
    if switch in ("", "0", "false"):
        return
    if switch not in ("1", "true"):
        raise ValueError(f"LOGITGATE_VLLM must be 1 or 0, not {switch!r}")
    configured_options(compact=False)  # A mistake in them should stop the start, not a request.
    try:
        from .hooks import install

        install()
    except (ImportError, AttributeError) as error:
        raise RuntimeError(
            f"logitgate does not know this vLLM's structured-output layout ({error}). "
            "It knows vLLM 0.32 and 0.36: upgrade logitgate, or unset LOGITGATE_VLLM."
        ) from error
