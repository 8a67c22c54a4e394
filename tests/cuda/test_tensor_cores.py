"""Tensor cores round as they like. So their products are tested on small integers, which no order rounds; for their
error on ordinary numbers; and against each other."""

from dataclasses import replace
from itertools import product as combinations

import numpy as np
import pytest
from harness import LAYOUTS, TF32, Operand, assert_same_bits, attention, decode, make, numbers

FLOATS = ("bfloat16", "float16", "float32")
BYTES = tuple(combinations(("int8", "uint8"), repeat=2))


def check(gpu, random, kind, m, n, k, layouts, **more):
    """Gaps included. The sign of a zero is the tensor cores' own affair."""
    product = make(random, kind, m, n, k, layouts, flavour="zeros", arithmetic=TF32, **more)
    actual, expected = (decode(c.memory, c.kind) for c in (gpu.run(product), product.on_cpu()))
    assert np.array_equal(actual, expected, equal_nan=True), (m, n, k, layouts)


@pytest.mark.parametrize("kind", [*FLOATS, "int8"])
def test_ragged_sizes_in_any_layout(gpu, random, kind):
    for a, b in combinations(LAYOUTS, repeat=2):
        m, n = random.choice([1, 2, 7, 16, 17, 63, 65], 2)
        k, layouts = random.choice([1, 7, 16, 33, 64, 65, 130]), (a, b, random.choice(LAYOUTS))
        c_kind = random.choice(FLOATS) if kind in FLOATS else None
        check(gpu, random, kind, m, n, k, layouts, count=random.choice([1, 2]), c_kind=c_kind, alpha=3, beta=m % 3)


@pytest.mark.parametrize("kind", [*FLOATS, "uint8"])
def test_large_tiles(gpu, random, scale, kind):
    for a, b in combinations(LAYOUTS[:2], repeat=2):
        if "16" in kind or a != b:
            check(gpu, random, kind, 251 * scale, 245 * scale, 150, (a, b, "rows"))


def test_large_tiles_that_cross_no_edge(gpu, random, scale):
    for a, b in (LAYOUTS[:2], LAYOUTS[1::-1]):
        check(gpu, random, "bfloat16", 128 * scale, 512 * scale, 128, (a, b, "rows"), c_kind="bfloat16", beta=1)


@pytest.mark.parametrize("c_kind", [*FLOATS, "int32"])
def test_tiles_of_many_widths_into_a_c_that_the_copy_engine_writes(first_gpu, random, scale, c_kind):
    kind = "int8" if c_kind == "int32" else "bfloat16"
    for n in range(40, 520, 64):
        m, layouts = random.choice([9, 100, 129, 380]), (*random.choice(LAYOUTS[:2], 2), "rows")
        check(first_gpu, random, kind, m * scale, n * scale, 70, layouts, c_kind=c_kind, alpha=-3, count=1 + (m < 10))


def test_a_block_carries_its_ring_from_tile_to_tile(gpu, random, scale):
    check(gpu, random, "bfloat16", 125 * scale, 250 * scale, 3 * 64, ("rows",) * 3, count=6)
    check(gpu, random, "bfloat16", 3, 400 * scale**2, 17 * 64, ("rows",) * 3)


@pytest.mark.parametrize("layouts", list(combinations(LAYOUTS[:2], repeat=2)), ids="-".join)
def test_items_that_lie_side_by_side_like_the_heads_of_attention(gpu, random, layouts):
    product = attention(random, layouts)
    assert np.array_equal(gpu.run(product).values(), product.a.values() @ product.b.values())


def test_items_that_overlap(gpu, random):
    product = make(random, "bfloat16", 20, 30, 40, count=3, flavour="zeros")
    product = replace(product, a=replace(product.a, strides=(5 * 40, 40, 1)))
    assert np.array_equal(gpu.run(product).values(), product.a.values() @ product.b.values())


def test_more_rows_of_tiles_than_a_band_has(first_gpu, random):
    check(first_gpu, random, "bfloat16", 18 * 64 + 1, 65, 8, ("rows",) * 3)


@pytest.mark.parametrize(("a", "b"), BYTES)
def test_integers_with_zero_points(gpu, random, a, b):
    for a_zero, b_zero in ((0, 0), (np.iinfo(a).max, 0), (0, 3), (np.iinfo(a).min + 1, np.iinfo(b).max)):
        layouts = random.choice(LAYOUTS, 3)
        product = make(random, a, 19, 70, 131, layouts, count=2, b_kind=b, alpha=-(2**31) + a_zero % 5, beta=7)
        product = replace(product, a=replace(product.a, zero_point=a_zero), b=replace(product.b, zero_point=b_zero))
        x, y, c = (operand.values().astype(np.int64) for operand in (product.a, product.b, product.c))
        expected = product.alpha * ((x - a_zero) @ (y - b_zero)) + 7 * c
        assert np.array_equal(gpu.run(product).values(), expected.astype(np.int32))


def test_integer_sums_wrap_and_never_saturate(gpu, random):
    k = 33_100
    product = make(random, "uint8", 1, 1, k, ("rows", "columns", "rows"))
    product.a.view()[...] = product.b.view()[...] = 255
    assert gpu.run(product).values().item() == 255 * 255 * k - 2**32


@pytest.mark.parametrize("kind", FLOATS)
def test_the_error_is_that_of_float32_sums(gpu, random, kind):
    product = make(random, kind, 30, 50, 1000, arithmetic=TF32)
    exact = product.a.values().astype(float) @ product.b.values()
    error = np.linalg.norm(gpu.run(product).values() - exact) / np.linalg.norm(exact)
    assert 1e-4 < error < 2e-3 if kind == "float32" else error < 1e-5


def test_tf32_rounds_to_nearest(gpu, random):
    """No input is a tie, on which GPUs differ."""
    product = make(random, "float32", 70, 40, 40, arithmetic=TF32)
    bits = product.a.view().view(np.uint32)
    bits |= 1
    product.b.view()[...] = np.eye(40)
    rounded = ((bits + 0x1000) & 0xFFFFE000).view(np.float32)
    assert np.array_equal(gpu.run(product).values(), rounded)
    swapped = replace(product, a=product.b, b=Operand.of(product.a.values()[:, :40], "float32"))
    assert np.array_equal(gpu.run(replace(swapped, c=Operand.of(np.eye(40), "float32"))).values(), rounded[:, :40])


@pytest.mark.parametrize("kind", FLOATS)
def test_a_row_has_the_same_bits_in_any_batch_and_layout(gpu, random, scale, kind):
    whole = make(random, kind, 250 * scale, 250 * scale, 200, arithmetic=TF32)
    expected = gpu.run(whole).values()[0]
    for rows, layout in zip((slice(7, 8), slice(9, 12), slice(100, 170), slice(5, 21), slice(2)), LAYOUTS, strict=True):
        a, c = Operand.of(whole.a.values()[0, rows], kind, layout), Operand.of(expected[rows], "float32", layout)
        blank = replace(c, memory=np.full_like(c.memory, np.nan))
        assert_same_bits(gpu.run(replace(whole, a=a, c=blank)), c)


def test_a_nan_stays_in_its_row_and_column(gpu, random):
    product = make(random, "bfloat16", 20, 30, 70, flavour="zeros")
    product.a.view()[0, 3, 69] = product.b.view()[0, 0, 29] = 0x7FC0
    assert_same_bits(gpu.run(product), product.on_cpu())


@pytest.mark.parametrize("activation", range(5))
def test_the_epilogue_is_the_cpus(gpu, random, activation):
    for kind, layout in zip(FLOATS, LAYOUTS, strict=False):
        layouts = ("rows", "columns", layout)
        product = make(random, "bfloat16", 21, 70, 40, layouts, flavour="zeros", c_kind=kind, alpha=0.3, beta=-0.7)
        bias, residual = (Operand.of(numbers(random, kind, (rows, 70)), kind, layout) for rows in (1, 21))
        product = replace(product, bias=bias, residual=residual, activation=activation)
        assert_same_bits(gpu.run(product), product.on_cpu())
