"""float32, float64, complex and portable 16-bit products have the CPU's bits."""

from contextlib import ExitStack
from ctypes import c_void_p
from dataclasses import replace

import numpy as np
import pytest
from harness import CODES, EMULATED, LAYOUTS, PORTABLE, Matrix, Operand, assert_same_bits, call, make, numbers, sized

KINDS = ("float32", "float64", "complex64", "complex128")
FLAVOURS = ("ordinary", "zeros", "underflow", "special")


def check(gpu, product):
    assert_same_bits(gpu.run(product), product.on_cpu())


def varied(random, kind, m, n, k, **more):
    """With random layouts, scalars and conjugation."""

    def scalar(*plain):
        return random.choice([*plain, *numbers(random, kind, (2,))])

    more = {"alpha": scalar(1, -1), "beta": scalar(0, 0, 1), "flavour": random.choice(FLAVOURS)} | more
    product = make(random, kind, m, n, k, random.choice(LAYOUTS, 3), **more)
    a, b = (replace(x, conjugate="complex" in kind and random.random() < 0.5) for x in (product.a, product.b))
    return replace(product, a=a, b=b)


@pytest.mark.parametrize("kind", KINDS)
def test_ragged_sizes_in_any_layout(first_gpu, random, kind):
    for _ in range(30):
        m, n = random.choice([1, 2, 3, 15, 16, 17, 33, 65]), random.choice([1, 2, 5, 31, 63, 64, 67, 129])
        k = random.choice([1, 3, 8, 15, 16, 31, 32, 33, 70, 255, 256, 257, 515])
        check(first_gpu, varied(random, kind, m, n, k, count=random.choice([1, 1, 1, 3]) if k < 100 else 1))


@pytest.mark.parametrize("kind", KINDS)
def test_large_tiles(gpu, random, scale, kind):
    m, n = (size * scale // (2 if "complex" in kind else 1) for size in (251, 246))
    for flavour, k in zip(FLAVOURS, (275, 32, 19, 5), strict=True):
        check(gpu, varied(random, kind, m, n, k, flavour=flavour))
    for layouts in (("columns", "rows", "rows"), ("rows", "columns", "rows")):
        check(gpu, make(random, kind, m, n, 40, layouts))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [1, 21, 2 * 256 + 1])
def test_sums_that_underflow_to_minus_zero_keep_their_sign(first_gpu, random, kind, k):
    product = make(random, kind, 3, 5, k, beta=1)
    tiny = np.finfo(kind).tiny
    product.a.view()[...], product.b.view()[...], product.c.view()[...] = -tiny, tiny, -0.0
    assert np.signbit(first_gpu.run(product).values().real).all()
    check(first_gpu, product)


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_output_with_a_long_k(first_gpu, random, kind):
    for flavour in FLAVOURS:
        check(first_gpu, varied(random, kind, 7, 10, 7 * 256 + 77, flavour=flavour, count=2))


def test_a_split_whose_sums_outgrow_the_scratch_memory_goes_in_rounds(first_gpu, random, scale):
    m, k = 16 * scale, 140 * scale * 256 + 9
    check(first_gpu, make(random, "float32", m, 128, k, c_kind="bfloat16", beta=-2, activation=2))


@pytest.mark.parametrize("kind", [*KINDS, "bfloat16", "int8"])
def test_without_terms_c_is_only_scaled(first_gpu, random, kind):
    for beta in (0, 1, -3):
        check(first_gpu, make(random, kind, 5, 9, 0, flavour="zeros", beta=beta))
        product = make(random, kind, 5, 9, 4, flavour="zeros", alpha=0, beta=beta)
        product.a.memory.view(np.uint8)[...] = 0xFF
        check(first_gpu, product)


def test_an_operand_may_repeat_along_any_axis(first_gpu, random):
    for kind, axis in ((kind, axis) for kind in ("float32", "bfloat16", "int8") for axis in range(3)):
        product = make(random, kind, 19, 35, 40, count=3, flavour="zeros")
        a, b = (replace(x, strides=(*x.strides[:axis], 0, *x.strides[axis + 1 :])) for x in (product.a, product.b))
        check(first_gpu, replace(product, a=a))
        check(first_gpu, replace(product, b=b))


def test_floats_of_any_types_in_portable_arithmetic(first_gpu, random):
    for kinds in ("bfloat16 bfloat16 bfloat16", "float16 float16 float16", "float32 bfloat16 float16"):
        a, b, c = kinds.split()
        for k in (37, 700):
            check(first_gpu, varied(random, a, 18, 45, k, b_kind=b, c_kind=c, arithmetic=PORTABLE, count=2))


@pytest.mark.parametrize("activation", range(5))
def test_the_epilogue(first_gpu, random, activation):
    for kind, k in (("float32", 30), ("bfloat16", 1100), ("float16", 30)):
        product = varied(random, "float32", 9, 38, k, c_kind=kind, activation=activation, flavour="ordinary")
        bias = Operand.of(numbers(random, kind, (1, 38)), kind, random.choice(LAYOUTS))
        residual = Operand.of(numbers(random, kind, (9, 38)), kind, random.choice(LAYOUTS))
        check(first_gpu, replace(product, bias=bias, residual=residual))
    in_place = make(random, "float32", 9, 38, 30, beta=2, activation=activation)
    check(first_gpu, replace(in_place, residual=in_place.c))


@pytest.mark.skipif(EMULATED, reason="needs a GPU; test_host.py checks the launch")
@pytest.mark.parametrize("kind", ["float32", "bfloat16", "int8"])
def test_a_batch_above_65535(gpu, random, kind):
    product = make(random, kind, 3, 2, 5, count=70_000, flavour="zeros")
    assert np.array_equal(gpu.run(product).values(), product.a.values() * 1.0 @ product.b.values())


@pytest.mark.parametrize("kind", ["float32", "float16"])
@pytest.mark.parametrize("by_rows", [True, False])
def test_offsets_above_32_bits(gpu, kind, by_rows):
    """A, B and C are interleaved in three lines that lie 2 GiB apart."""
    lines, size = np.arange(3 * 24).reshape(3, 24).astype(kind) % 7, np.dtype(kind).itemsize
    pitch = 2**31 + 256
    with ExitStack() as cleanup:
        base = gpu.allocate(2 * pitch + 256, cleanup)
        for i, line in enumerate(lines):
            call("stream_upload", gpu.stream, c_void_p(base + i * pitch), c_void_p(line.ctypes.data), line.nbytes)
        strides = (pitch // size, 1) if by_rows else (1, pitch // size)
        a, b, c = (sized(Matrix, CODES[kind], base + 8 * i * size, 3, 3, *strides) for i in range(3))
        call("stream_gemm", gpu.stream, 1, np.float32(1).tobytes(), a, b, bytes(4), c, None, None)
        result = np.array([gpu.download(base + i * pitch, lines[0])[16:19] for i in range(3)])
    assert np.array_equal(result, lines[:, :3] @ lines[:, 8:11] if by_rows else lines[:, 8:11] @ lines[:, :3])
