"""Applies a bitmask with torch's own operators, so that logits stay on their device."""

from collections.abc import Sequence
from typing import Any

import torch


def apply_on_device(logits: torch.Tensor, bitmask: Any, indices: Sequence[int] | None) -> None:
    words = torch.as_tensor(bitmask)
    if words.dtype not in (torch.int32, torch.uint32):
        raise TypeError(f"bitmask must have dtype int32, not {words.dtype}")
    if not logits.is_floating_point():
        raise TypeError(f"logits must have a floating-point dtype, not {logits.dtype}")
    if logits.dim() not in (1, 2) or words.dim() not in (1, 2):
        raise ValueError("logits and bitmask must have one or two dimensions")
    logits, words = torch.atleast_2d(logits, words.view(torch.int32))
    batch, size = logits.shape
    for row in range(batch) if indices is None else indices:
        if not 0 <= row < min(batch, len(words)):
            raise IndexError(f"row {row} is outside the {batch} rows of logits or the {len(words)} of bitmask")

    rows = slice(batch) if indices is None else list(indices)
    # Unpacking bytes rather than words keeps the temporary tensors a quarter of the size.
    packed = words[rows].to(logits.device).contiguous().view(torch.uint8)
    bits = 1 << torch.arange(8, dtype=torch.uint8, device=logits.device)
    forbidden = ((packed.unsqueeze(-1) & bits) == 0).flatten(1)[:, :size]
    if forbidden.shape[1] < size:
        forbidden = torch.nn.functional.pad(forbidden, (0, size - forbidden.shape[1]), value=True)
    if indices is None:
        logits.masked_fill_(forbidden, -torch.inf)
    else:
        logits[rows] = logits[rows].masked_fill_(forbidden, -torch.inf)
