"""The fast mode through each way in, at the sizes from which it applies."""

import ctypes
import hashlib
import os
import sys

import numpy as np
import pytest

import tilemul


def error(a, b, c):
    """Of some rows, in ulps of a typical element."""
    exact = a[::97].astype(np.complex128) @ b.astype(np.complex128)
    return np.abs(c[::97] - exact).max() / np.sqrt(np.mean(np.abs(exact) ** 2)) / np.finfo(c.dtype).eps


def digest(c):
    return hashlib.sha256(np.ascontiguousarray(c)).hexdigest()


@pytest.fixture
def pair(normal):
    return normal((385, 401), np.complex64), normal((401, 384), np.complex64)


@pytest.mark.parametrize(("dtype", "side"), [(np.complex128, 384), (np.complex64, 1536), (np.float32, 2304)])
def test_it_has_other_bits_a_small_error_and_one_result_on_any_threads_and_layout(normal, dtype, side):
    a, b = normal((side + 1, side + 3), dtype), normal((side + 3, side), dtype)
    c = tilemul.matmul(a, b, arithmetic="fast", threads=1)
    assert not np.array_equal(c[:8], tilemul.matmul(a[:8], b))
    assert error(a, b, c) < 60
    by_columns = np.empty_like(c, order="F")
    tilemul.matmul(np.asfortranarray(a), b, out=by_columns, arithmetic="fast", threads=3)
    assert digest(by_columns) == digest(c)


def test_smaller_products_and_verified_ones_keep_their_bits(pair):
    a, b = pair
    assert digest(tilemul.matmul(a[:383], b, arithmetic="fast")) == digest(tilemul.matmul(a[:383], b))
    assert digest(tilemul.matmul(a.reshape(5, 77, -1), b, arithmetic="fast")) == digest(tilemul.matmul(a, b))
    assert digest(tilemul.matmul(a.real, b.real, arithmetic="fast")) == digest(tilemul.matmul(a.real, b.real))
    assert digest(tilemul.matmul(a, b, arithmetic="fast", verify=True)) == digest(tilemul.matmul(a, b))


@pytest.mark.parametrize("value", [np.inf, np.nan, 1e36])
def test_an_inf_or_nan_stays_in_its_own_row_of_its_own_product(pair, value):
    a, b = pair
    stack = np.stack([a, a])
    stack[0, 7, 11] = value
    c = tilemul.matmul(stack, b, arithmetic="fast", threads=2)
    assert np.array_equal(c[0], tilemul.matmul(stack[0], b), equal_nan=True)
    assert np.isfinite(np.delete(c[0], 7, axis=0)).all()
    assert digest(c[1]) == digest(tilemul.matmul(a, b, arithmetic="fast"))


@pytest.mark.parametrize("order", "CF")
def test_gemm3m_takes_three_products_without_being_asked(pair, libtilemul, order):
    a, b = (np.asarray(x, order=order) for x in pair)
    c = np.empty((len(a), b.shape[1]), a.dtype, order=order)
    one, zero = (np.array(x, a.dtype) for x in (1, 0))
    x, y, z = ((ctypes.c_void_p(m.ctypes.data), max(m.strides) // m.itemsize) for m in (a, b, c))
    alpha, beta = (ctypes.c_void_p(x.ctypes.data) for x in (one, zero))
    layout = {"C": 101, "F": 102}[order]
    ctypes.CDLL(libtilemul).scipy_cblas_cgemm3m(layout, 111, 111, *c.shape, len(b), alpha, *x, *y, beta, *z)
    assert digest(c) == digest(tilemul.matmul(a, b, arithmetic="fast"))


PROGRAM = """
import hashlib, numpy as np, tilemul
a, b = np.load("a.npy"), np.load("b.npy")
for c in a @ b, tilemul.matmul(a, b), tilemul.matmul(a, b, arithmetic="portable"):
    print(hashlib.sha256(c).hexdigest())
"""


def test_the_switch_reaches_numpy_and_the_api_but_yields_to_batch_invariance(pair, execute):
    a, b = pair
    np.save("a.npy", a)
    np.save("b.npy", b)
    usual, fast = digest(tilemul.matmul(a, b)), digest(tilemul.matmul(a, b, arithmetic="fast"))
    program = ("--", sys.executable, "-c", PROGRAM)
    assert execute("tilemul", "run", "--fast", *program).stdout.split() == [fast, fast, usual]
    both = execute("tilemul", "run", "--batch-invariant", *program, env=os.environ | {"TILEMUL_FAST": "1"})
    assert both.stdout.split() == [usual] * 3
    assert "TILEMUL_FAST would undo TILEMUL_BATCH_INVARIANT" in both.stderr
    assert "excludes" in execute("tilemul", "run", "--fast", "--batch-invariant", *program, status=2).stderr
