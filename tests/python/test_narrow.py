"""matmul on 16-bit floats and narrow integers."""

import ctypes
import itertools
import os
import sys
import weakref

import ml_dtypes
import numpy as np
import pytest
from ml_dtypes import bfloat16, int4, uint4
from numpy.testing import assert_array_equal
from test_matmul import assert_same, peak_allocation, whole_numbers

import tilemul

FLOATS = [np.float32, np.float16, bfloat16]
INTEGERS = [np.int16, np.int8, np.uint8, int4, uint4]


class BFloat16Tensor:
    """Offers bfloat16 through DLPack, as PyTorch does: NumPy's own capsule for the bits, with its type changed."""

    def __init__(self, array):
        self.bits = array.view(np.uint16)

    def __dlpack__(self, **options):
        capsule = self.bits.__dlpack__(**options)
        versioned = "versioned" in repr(capsule)
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor" + b"_versioned" * versioned)
        ctypes.c_uint8.from_address(address + 32 * versioned + 20).value = 4  # dtype.code = kDLBfloat
        return capsule

    def __dlpack_device__(self):
        return self.bits.__dlpack_device__()


def extremes(random, shape, dtype):
    limits = ml_dtypes.iinfo(dtype)
    return random.choice([limits.min, limits.max, limits.max, 1], shape).astype(dtype)


def strided(array):
    """The same values, reversed and stepped in memory."""
    return np.repeat(array.T[::-1], 2, axis=0)[::-2].T


def true_sums(a, b, zeros=(0, 0)):
    return (a.astype(np.int64) - zeros[0]) @ (b.astype(np.int64) - zeros[1])


@pytest.mark.parametrize(("left", "right"), list(itertools.product(INTEGERS, repeat=2)))
def test_integers_give_their_true_sums(random, left, right):
    a, b = extremes(random, (2, 1, 5, 301), left), extremes(random, (3, 301, 19), right)
    for zeros in [(0, 0), (ml_dtypes.iinfo(left).min, ml_dtypes.iinfo(right).max), (5, 3)]:
        expected, options = true_sums(a, b, zeros), {"zero_points": zeros, "out_dtype": np.int64}
        assert_same(tilemul.matmul(a, b, **options), expected)
        assert_same(tilemul.matmul(strided(a), strided(b), **options), expected)
        assert_same(tilemul.matmul(a[1, 0, 2], b[1, :, 3], **options), expected[1, 1, 2, 3])
        assert_same(tilemul.matmul(a[1, 0, 2], b, **options), expected[1, :, 2])
        assert_same(tilemul.matmul(a, b[1, :, 3], **options), expected[:, 1:2, :, 3])


@pytest.mark.parametrize(("left", "right"), [*itertools.product(INTEGERS[:3], repeat=2), (int4, np.int16)])
def test_sums_of_many_terms_pass_32_bits_and_do_not_fit_the_default(random, left, right):
    a, b = extremes(random, (2, 200_001), left), extremes(random, (200_001, 3), right)
    zeros = ml_dtypes.iinfo(left).min, ml_dtypes.iinfo(right).min
    expected = true_sums(a, b, zeros)
    assert_same(tilemul.matmul(a, b, zero_points=zeros, out_dtype=np.int64), expected)
    with pytest.raises(OverflowError, match=rf"matmul: result\[0, 0\] is {expected[0, 0]}, .* range for int32"):
        tilemul.matmul(a, b, zero_points=zeros)


@pytest.mark.parametrize("dtype", [np.int64, ">i8", np.float64, np.float32, np.complex64, bfloat16])
def test_a_wide_output_gets_the_true_sum(dtype):
    a = np.int16([30000] * 3)
    assert tilemul.matmul(a, a, out_dtype=dtype) == np.array(2_700_000_000).astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "least", "greatest"),
    [("i4", -(2**31), 2**31 - 1), (">i2", -32768, 32767), ("i1", -128, 127), (int4, -8, 7), ("f2", -65504, 65504)],
)
def test_a_sum_is_refused_just_when_it_leaves_the_output(dtype, least, greatest):
    def product(total, out):
        high, low = divmod(total, 2**15)
        digits = [high // 4] * 3 + [high - 3 * (high // 4)]
        return tilemul.matmul(np.int16([[0] * 5, [-d for d in digits] + [low]]), np.int16([-(2**15)] * 4 + [1]), out)

    for total in (least, greatest):
        assert product(total, np.ones(2, dtype)).tolist() == [0, total]
    for total in (least - 1, greatest + 1):
        out = np.ones(2, dtype)
        with pytest.raises(OverflowError, match=rf"result\[1\] is {total}, which is out of range"):
            product(total, out)
        assert out.tolist() == [1, 1]


def test_one_large_element_anywhere_in_a_stack_is_found(random):
    for _ in range(50):
        a, b = np.ones((3, 2, 4, 3), np.int16), np.full((3, 1, 3, 2), -32768, np.int16)
        a[tuple(random.integers(a.shape[:-1]))] = random.choice([-32768, 32767])
        a = strided(a) if random.random() < 0.5 else a
        assert_same(tilemul.matmul(a, b, out_dtype=np.int64), true_sums(a, b))


def test_sums_that_cannot_wrap_are_written_in_place(random):
    a, out = whole_numbers(random, (200, 200), np.int16), np.empty((200, 200), np.int32)
    assert peak_allocation(lambda: tilemul.matmul(a, a, out)) < out.nbytes / 10
    assert_array_equal(out, true_sums(a, a))


def test_pairs_of_bytes_do_not_saturate():
    assert_same(tilemul.matmul(np.uint8([255, 255]), np.int8([127, 127])), np.int32(64770))


@pytest.mark.parametrize(("left", "right", "result"), list(itertools.product(FLOATS, repeat=3)))
def test_portable_floats_are_widened_and_rounded_once(normal, left, right, result):
    a, b = normal((2, 5, 300), left), normal((300, 19), right)
    sums = tilemul.matmul(a.astype(np.float32), b.astype(np.float32))
    assert_same(tilemul.matmul(a, b, arithmetic="portable"), sums.astype(left if left == right else np.float32))
    assert_same(tilemul.matmul(strided(a), strided(b), out_dtype=result, arithmetic="portable"), sums.astype(result))


@pytest.mark.parametrize("dtype", FLOATS[1:])
def test_native_floats_are_close_and_the_same_in_any_batch(normal, dtype):
    a, b = normal((40, 300), dtype), normal((300, 50), dtype)
    whole = tilemul.matmul(a, b, out_dtype=np.float32)
    np.testing.assert_allclose(whole, a.astype(float) @ b.astype(float), atol=1e-4)
    assert_same(tilemul.matmul(a[7], b, out_dtype=np.float32, threads=1), whole[7])


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        (bfloat16, np.float64, np.float64),
        (bfloat16, np.complex64, np.complex64),
        (bfloat16, np.int8, np.float32),
        (int4, np.float16, np.float16),
        (int4, np.float32, np.float32),
        (">f2", ">f2", np.float16),
        (">i2", np.int8, np.int32),
    ],
)
def test_other_mixes_promote(random, left, right, result):
    a, b = whole_numbers(random, (2, 3)).clip(-8, 7), whole_numbers(random, (3, 2))
    assert_same(tilemul.matmul(a.astype(left), b.astype(right)), (a @ b).astype(result))


def test_a_wider_out_gets_the_sums_before_any_rounding():
    a = np.float16([2048, 1])
    assert tilemul.matmul(a, np.ones(2, np.float16)) == 2048
    assert tilemul.matmul(a, np.ones(2, np.float16), out=np.zeros(())) == 2049
    assert_same(tilemul.matmul(np.int8([100]), np.int8([100]), out_dtype=np.int64), np.int64(10_000))


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.int8, int4])
def test_an_empty_sum_is_zero(dtype):
    assert_array_equal(tilemul.matmul(np.ones((2, 0), dtype), np.ones((0, 3), dtype)), np.zeros((2, 3)))


def test_bfloat16_tensors_are_read_and_written_in_place(random):
    a, b, c = (whole_numbers(random, (200, 200), bfloat16) for _ in range(3))
    b.flags.writeable = False
    a_tensor, b_tensor, out = BFloat16Tensor(a.T), BFloat16Tensor(b[::-1]), BFloat16Tensor(c)
    assert peak_allocation(lambda: tilemul.matmul(a_tensor, b_tensor, out=out)) < a.nbytes
    assert_same(c, (a.T.astype(np.float32) @ b[::-1].astype(np.float32)).astype(bfloat16))
    bits = weakref.ref(out.bits)
    del out.bits
    assert bits() is None
    with pytest.raises(ValueError, match="out is read-only"):
        tilemul.matmul(a, a, out=b_tensor)


@pytest.mark.parametrize(
    ("dtype", "options", "error", "message"),
    [
        (np.uint8, {"zero_points": (0, 256)}, ValueError, "256"),
        (np.int16, {"zero_points": (40000, 40000)}, ValueError, "40000, which is out of range for int16"),
        (int4, {"zero_points": (-9, 0)}, ValueError, "-9"),
        (np.int8, {"zero_points": (2**70, 0)}, ValueError, "a zero point is 1180591620717411303424"),
        (np.int8, {"zero_points": (1.5, 0)}, TypeError, "a zero point is 1.5"),
        (np.int8, {"zero_points": 3}, TypeError, "zero_points is 3, but must be a pair"),
        (np.float32, {"zero_points": (1, 0)}, TypeError, "zero_points needs integers"),
        (np.float16, {"arithmetic": "quick"}, ValueError, "arithmetic is 'quick', but must be 'native', 'portable'"),
        (np.float16, {"out_dtype": np.float32}, TypeError, "cannot both be given"),
        (np.int32, {}, TypeError, "a is int32 and b is int32"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_out(dtype, options, error, message):
    out = np.full((2, 2), 7, np.float32)
    with pytest.raises(error, match=message):
        tilemul.matmul(np.ones((2, 2), dtype), np.ones((2, 2), dtype), out, **options)
    assert_array_equal(out, 7)


def test_sbgemm_is_traced_under_its_own_name(libtilemul, execute):
    program = f"""
from ctypes import CDLL, c_float, c_uint16
x, c = (c_uint16 * 6)(*[0x4000] * 6), (c_float * 2)()
CDLL("{libtilemul}").cblas_sbgemm(101, 111, 112, 1, 2, 3, c_float(1), x, 3, x, 3, c_float(0), c, 2)
print(*c)"""
    done = execute(sys.executable, "-c", program, env=os.environ | {"TILEMUL_VERBOSE": "1"})
    assert done.stdout == "12.0 12.0\n"
    assert "cblas_sbgemm" in done.stderr
