"""Dense vectors, and the operations that move values between lanes, against NumPy."""

import numpy as np
import pytest

from fastex.kernels import simd
from fastex.kernels.runtime import Array, Output, kernel

LENGTH = 4 * simd.LANES


@kernel
def strided_running_sums(values: Array, stride: int, out: Output) -> None:
    sums = simd.running_sums(simd.load_strided(values, 1, stride, LENGTH))
    simd.store(out, 0, sums - simd.repeat_last(sums))


@pytest.mark.parametrize("dtype", [np.int16, np.float64])
def test_strided_running_sums_parity(dtype, rng):
    values = rng.integers(-(2**15), 2**15, LENGTH * simd.MAX_STRIDE + 1).astype(dtype)
    out = np.empty(LENGTH, dtype)
    for stride in range(1, simd.MAX_STRIDE + 1):
        strided_running_sums(values, stride, out)
        sums = values[1::stride][:LENGTH].cumsum(dtype=dtype)
        np.testing.assert_array_equal(out, sums - sums[-1])


@kernel
def sums_back(values: Array, out: Output) -> None:
    sums = simd.running_sums_back(simd.load_dense(values, 0, LENGTH))
    simd.store(out, 0, sums - simd.repeat_first(sums))


@pytest.mark.parametrize("dtype", [np.int16, np.float64])
def test_running_sums_back_parity(dtype, rng):
    values = rng.integers(-(2**15), 2**15, LENGTH).astype(dtype)
    out = np.empty(LENGTH, dtype)
    sums_back(values, out)
    sums = values[::-1].cumsum(dtype=dtype)[::-1]
    np.testing.assert_array_equal(out, sums - sums[0])


@kernel
def pack_and_deal(halves: Array, packed: Output, dealt: Output) -> None:
    low = simd.load_dense(halves, (0, 0), LENGTH)
    high = simd.load_onward(halves, (1, 3), low)
    simd.store(packed, 0, simd.pack_pairs(low, high))
    simd.store(dealt, (0, 0), simd.deal_rows(simd.repeat_groups(packed, 1, 3, 2), 2))


def test_packing_and_dealing_parity(rng):
    halves = rng.integers(-(2**15), 2**15, (2, LENGTH), np.int16)
    packed = np.empty(LENGTH, np.int32)
    dealt = np.empty((6, simd.LANES // 2), np.int32)
    pack_and_deal(halves, packed, dealt)
    expected = np.column_stack([halves[0], np.pad(halves[1, 3:], (0, 3))])
    np.testing.assert_array_equal(packed.view(np.int16), expected.ravel())
    assert (dealt == packed[1:7, None]).all()


@kernel
def divide(whole: Array, divisor: float, out: Output) -> None:
    for i in range(0, len(whole), simd.LANES):
        simd.store(out, i, simd.divide_whole(simd.load(whole, i), divisor))


def test_divide_whole_parity(rng):
    whole = np.append(np.arange(4096.0), rng.integers(2**48, size=4096))
    out = np.empty_like(whole)
    for size in range(1, 3000, 7):
        divide(whole, float(size**2), out)
        np.testing.assert_array_equal(out, whole / size**2)
