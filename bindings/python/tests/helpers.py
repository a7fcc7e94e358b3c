import numpy as np

import logitgate

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

# Token `b` is byte `b`. A few longer tokens follow, then two EOS tokens and padding.
TOKENS = [bytes([byte]) for byte in range(256)] + [b'{"', b'":', b"name", b'"}', b"true", b"", b""]
EOS, OTHER_EOS, SIZE = 261, 262, 300

PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
    },
    "required": ["name", "age"],
    "additionalProperties": False,
}


def bits(row):
    return set(np.flatnonzero(np.unpackbits(np.asarray(row).view(np.uint8), bitorder="little")).tolist())


def allowed(matcher, size=SIZE):
    bitmask = logitgate.allocate_bitmask(1, size)
    matcher.fill_bitmask(bitmask, 0)
    return bits(bitmask[0])


def writes(grammar, text):
    matcher = grammar.matcher()
    return matcher.accept_tokens(list(text.encode())) and matcher.is_accepting()
