"""Allocates bitmasks and applies them to logits."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native


def allocate_bitmask(batch: int, size: int) -> npt.NDArray[np.int32]:
    """A bitmask for `batch` sequences over `size` tokens, with every token allowed."""
    return np.full((batch, (size + 31) // 32), -1, dtype=np.int32)


def apply_bitmask(logits: Any, bitmask: Any, indices: Sequence[int] | None = None) -> None:
    """Sets forbidden logits to -inf in place, along with any past the bitmask's end.

    `logits` is a NumPy array, or a torch tensor on any device, of shape `[batch, size]` or `[size]`. Row `i` of the
    bitmask applies to row `i` of the logits, for every row or only for those in `indices`.
    """
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(logits, torch.Tensor):
        _native.apply_bitmask(logits, bitmask, indices)
    elif not logits.is_cpu or logits.requires_grad or logits.stride()[-1:] != (1,):
        from ._torch import apply_on_device

        apply_on_device(logits, bitmask, indices)
    elif logits.dtype == torch.bfloat16:
        _native.apply_bitmask(logits.view(torch.int16), bitmask, indices, bfloat16=True)
    else:
        _native.apply_bitmask(logits, bitmask, indices)
