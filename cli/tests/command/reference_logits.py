"""Prints reference_logits.json: what transformers computes for the tiny models that network.rs writes.

Usage: python reference_logits.py target/tmp
"""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM


def first_logits(folder: Path) -> list[float]:
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokens = torch.tensor([[position * 37 % 256 for position in range(40)]])
    return [round(logit, 4) for logit in model(tokens).logits[0, -1, :8].tolist()]


print(json.dumps({family: first_logits(Path(sys.argv[1], family)) for family in ("llama", "qwen2", "qwen3")}))
