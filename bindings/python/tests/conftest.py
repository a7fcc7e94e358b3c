import pytest
from helpers import EOS, MODEL, OTHER_EOS, PERSON, SIZE, TOKENS

import logitgate


@pytest.fixture(scope="session")
def compiler():
    return logitgate.Compiler(logitgate.Vocabulary.from_tokens(TOKENS, eos_token_ids=[EOS, OTHER_EOS], size=SIZE))


@pytest.fixture(scope="session")
def person(compiler):
    return compiler.compile_json_schema(PERSON, whitespace="compact")


@pytest.fixture(scope="session")
def tokenizer():
    return pytest.importorskip("transformers").AutoTokenizer.from_pretrained(MODEL, padding_side="left")
