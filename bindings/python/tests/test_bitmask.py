import numpy as np
import pytest
from helpers import allowed, bits

import logitgate

BITMASK = np.random.default_rng(0).integers(-(2**31), 2**31, (3, 4)).astype(np.int32)


def expected(size, indices):
    rows = [bits(row) if indices is None or index in indices else range(size) for index, row in enumerate(BITMASK)]
    return [[token % 7 if token in row else -np.inf for token in range(size)] for row in rows]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("indices", [None, [2, 0], []])
@pytest.mark.parametrize("size", [100, 128, 150])
class TestApply:
    @pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
    def test_arrays(self, size, indices, dtype):
        logits = np.tile(np.arange(size) % 7, (3, 1)).astype(dtype)
        logitgate.apply_bitmask(logits, BITMASK, indices)
        assert logits.tolist() == expected(size, indices)

    @pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
    @pytest.mark.parametrize("transposed", [False, True], ids=["kernel", "torch operators"])
    def test_tensors(self, torch, size, indices, dtype, transposed):
        logits = (torch.arange(size) % 7).repeat(3, 1).to(getattr(torch, dtype))
        logits = logits.T.contiguous().T if transposed else logits
        logitgate.apply_bitmask(logits, torch.from_numpy(BITMASK), indices)
        assert logits.tolist() == expected(size, indices)


def test_logits_on_another_device_are_not_copied_to_the_host(torch):
    logits = torch.empty(3, 150, device="meta")  # It has no data, so reading it would raise.
    logitgate.apply_bitmask(logits, BITMASK)
    with pytest.raises(IndexError):
        logitgate.apply_bitmask(logits, BITMASK[:2])


def test_a_tensor_is_filled_in_place(torch, person):
    bitmask = torch.zeros(2, 10, dtype=torch.int32)
    person.matcher().fill_bitmask(bitmask, 1)
    assert [bits(row) for row in bitmask.numpy()] == [set(), allowed(person.matcher())]


def test_unusable_logits_are_refused_untouched():
    logits = np.zeros((4, 128), np.float32)
    with pytest.raises(IndexError):
        logitgate.apply_bitmask(logits, BITMASK)
    with pytest.raises(TypeError, match="int16"):
        logitgate.apply_bitmask(logits.view(np.int16), BITMASK)
    with pytest.raises(ValueError, match="share memory"):
        logitgate.apply_bitmask(logits, logits.view(np.int32))
    assert not logits.any()
