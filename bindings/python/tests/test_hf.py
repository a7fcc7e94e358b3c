"""The logits processor under transformers' own `generate`, on a real model."""

import json

import jsonschema
import pytest
from helpers import MODEL, PERSON

import logitgate

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
from logitgate.hf import LogitsProcessor

PROMPTS = ['Repeat this: {"name":"Ann","age":41} {"name":"Ann","age":41,"x":1}', "Bob is 7."]


@pytest.fixture(scope="module")
def model():
    return transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)


@pytest.fixture(scope="module")
def grammar(tokenizer):
    compiler = logitgate.Compiler(logitgate.Vocabulary.from_tokenizer(tokenizer))
    return compiler.compile_json_schema(PERSON, whitespace="compact")


@pytest.fixture
def generate(model, tokenizer):
    def generate(processor, prompts, max_new_tokens=60, **settings):
        torch.manual_seed(0)
        inputs = tokenizer(prompts, return_tensors="pt", padding=True)
        outputs = model.generate(**inputs, logits_processor=[processor], max_new_tokens=max_new_tokens, **settings)
        texts = tokenizer.batch_decode(outputs[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        for text in texts:
            jsonschema.validate(json.loads(text), PERSON)
        return texts

    return generate


def test_a_left_padded_batch_equals_its_rows(generate, grammar):
    processor = LogitsProcessor(grammar)
    assert generate(processor, PROMPTS) == [generate(processor, [prompt])[0] for prompt in PROMPTS]


def test_sampling(generate, grammar):
    texts = generate(LogitsProcessor(grammar), PROMPTS, do_sample=True, temperature=2.0, num_return_sequences=2)
    assert len(set(texts)) == 4


def test_beam_search(generate, grammar):
    assert len(generate(LogitsProcessor(grammar), PROMPTS, num_beams=3, num_return_sequences=2)) == 4


def test_assisted_generation_equals_greedy(generate, grammar):
    assistant = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32, num_hidden_layers=3)
    assistant.generation_config.update(num_assistant_tokens=6, assistant_confidence_threshold=0)
    processor = LogitsProcessor(grammar)
    greedy = generate(LogitsProcessor(grammar), PROMPTS[:1])
    assert generate(processor, PROMPTS[:1], assistant_model=assistant) == greedy
    assert generate(processor, PROMPTS[:1], prompt_lookup_num_tokens=8) == greedy


def test_reuse_on_the_same_prompt_and_on_a_next_turn(generate, grammar, tokenizer):
    processor = LogitsProcessor(grammar)
    [first] = generate(processor, PROMPTS[1:])
    assert generate(processor, PROMPTS[1:]) == [first]
    for ending in (tokenizer.eos_token, tokenizer.eos_token + "Again."):
        generate(processor, [PROMPTS[1] + first + ending])


def test_a_budget(generate, grammar):
    generate(LogitsProcessor(grammar, 20), PROMPTS, max_new_tokens=20, do_sample=True, temperature=5.0)


def test_a_draft_past_eos_does_not_lose_the_generation(compiler):
    processor, scores = LogitsProcessor(compiler.compile_json_schema({"enum": [1, 12]})), torch.zeros(1, 300)
    eos = compiler.vocabulary.eos_token_ids

    def allowed(*output):
        return processor(torch.tensor([[5, *output]]), scores).isfinite().nonzero()[:, 1].tolist()

    allowed(), allowed(ord("1")), allowed(ord("1"), eos[0]), allowed(ord("1"), eos[0], 7)
    assert set(eos) <= set(allowed(ord("1"), ord("2"))) and ord("1") not in allowed(ord("1"), ord("2"))
    assert not scores.any()
