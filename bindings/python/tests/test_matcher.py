import copy

import numpy as np
import pytest
from helpers import EOS, OTHER_EOS, SIZE, TOKENS, allowed, bits

import logitgate

TEXT = list(b'{"name":"Al","age":12}')
FIRST = {ord("{"), TOKENS.index(b'{"')}


def test_a_whole_output(person):
    matcher = person.matcher()
    assert allowed(matcher) == FIRST == {token for token in range(SIZE) if matcher.allows_token(token)}
    assert matcher.accept_token(ord("x")) is False and matcher.accept_tokens([*TEXT, ord("x")]) is False
    assert matcher.validate_tokens([*TEXT, EOS, EOS]) == len(TEXT) + 1 and matcher.token_count() == 0
    assert all(matcher.accept_token(token) for token in np.array(TEXT))
    assert matcher.is_accepting() and allowed(matcher) == {EOS, OTHER_EOS}
    assert matcher.accept_token(EOS) and matcher.is_terminated()
    matcher.rollback(2)
    assert allowed(matcher) == {ord("0"), ord("}")}
    matcher.reset()
    assert allowed(matcher) == FIRST


@pytest.mark.parametrize("fork", [logitgate.Matcher.fork, copy.copy, copy.deepcopy])
def test_a_fork_is_independent(person, fork):
    matcher = person.matcher()
    matcher.accept_tokens(TEXT[:5])
    assert fork(matcher).accept_tokens(TEXT[5:]) and matcher.token_count() == 5


def test_stop_tokens_replace_eos(person):
    matcher = person.matcher(stop_token_ids=[SIZE - 1])
    assert matcher.accept_tokens(TEXT) and allowed(matcher) == {SIZE - 1}


def test_forced_text(person):
    matcher = person.matcher()
    assert matcher.forced_bytes() == b'{"name":"'
    assert [TOKENS[token] for token in matcher.forced_tokens()][:2] == [b'{"', b"name"]


def test_the_unbudgeted_mask_shows_what_the_budget_removed(person):
    matcher, bitmask = person.matcher(max_tokens=24), logitgate.allocate_bitmask(1, SIZE)
    assert matcher.accept_tokens(list(b'{"name":"'))
    while matcher.accept_token(ord("a")):
        pass
    matcher.fill_unbudgeted_bitmask(bitmask)
    assert ord("a") in bits(bitmask[0]) - allowed(matcher)


def test_misuse_leaves_the_matcher_as_it_was(person):
    matcher = person.matcher()
    for misuse in [
        lambda: matcher.accept_token(SIZE),
        lambda: matcher.accept_token(-1),
        lambda: matcher.accept_tokens([ord("{"), 2**40]),
        lambda: matcher.rollback(1),
        lambda: matcher.rollback(-1),
    ]:
        with pytest.raises(logitgate.MatcherError):
            misuse()
    assert matcher.accept_tokens([*TEXT, EOS])
    for misuse in [lambda: matcher.accept_token(EOS), lambda: allowed(matcher)]:
        with pytest.raises(logitgate.MatcherError):
            misuse()


def test_filling_writes_one_whole_row_of_any_view(person):
    storage = np.full((6, 16), -1, dtype=np.int32)
    person.matcher().fill_bitmask(storage[::-2, 1:13], 1)
    assert bits(storage[3, 1:13]) == FIRST
    storage[3, 1:13] = -1
    assert (storage == -1).all()
    row = np.ones(10, dtype=np.uint32)
    person.matcher().fill_bitmask(row)
    assert bits(row) == FIRST


class Impostor:
    __class__ = np.ndarray


@pytest.mark.parametrize(
    ("bitmask", "index", "error"),
    [
        (np.zeros((1, 10), np.int64), 0, TypeError),
        (np.zeros((1, 10), np.float32), 0, TypeError),
        (np.zeros((1, 10), np.dtype(np.int32).newbyteorder()), 0, TypeError),
        ([[0] * 10], 0, TypeError),
        ((Impostor(),), 0, TypeError),
        (np.zeros((1, 9), np.int32), 0, ValueError),
        (np.zeros((1, 20), np.int32)[:, ::2], 0, ValueError),
        (np.zeros((2, 10), np.int32, order="F"), 0, ValueError),
        (np.zeros((1, 1, 10), np.int32), 0, ValueError),
        (np.zeros((), np.int32), 0, ValueError),
        (np.frombuffer(bytes(40), np.int32), 0, ValueError),
        (np.frombuffer(bytearray(41), np.int32, offset=1), 0, ValueError),
        (np.lib.stride_tricks.as_strided(np.zeros(11, np.int32), (2, 10), (4, 4)), 0, ValueError),
        (np.zeros((1, 10), np.int32), 1, IndexError),
        (np.zeros((1, 10), np.int32), -1, IndexError),
    ],
)
def test_an_unusable_bitmask_is_refused(person, bitmask, index, error):
    with pytest.raises(error):
        person.matcher().fill_bitmask(bitmask[0] if type(bitmask) is tuple else bitmask, index)


def test_a_batch_equals_a_loop(person):
    matchers = [person.matcher() for _ in range(300)]
    for index, matcher in enumerate(matchers):
        matcher.accept_tokens(TEXT[: index % len(TEXT)])
    bitmask = np.zeros((300, 10), np.int32)
    logitgate.fill_bitmasks(matchers, bitmask)
    assert [bits(row) for row in bitmask] == [allowed(matcher) for matcher in matchers]

    logitgate.fill_bitmasks([None, matchers[0]], bitmask, [7, 5])
    assert (bitmask[7] == -1).all() and bits(bitmask[5]) == FIRST
    for batch, indices in [(matchers[:1] * 2, None), (matchers[:2], [1, 1]), (matchers[:2], [1])]:
        with pytest.raises(ValueError):
            logitgate.fill_bitmasks(batch, bitmask, indices)
    with pytest.raises(IndexError):
        logitgate.fill_bitmasks(matchers, bitmask[:2])
