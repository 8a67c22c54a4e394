"""pack, linear and conv2d. tests/cpu/layers covers the kernels below them."""

import copy
import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from test_matmul import Foreign, assert_same, peak_allocation, scattered, whole_numbers
from test_narrow import FLOATS, BFloat16Tensor, extremes

import tilemul

QUANTISED = ["int8", "uint8", "int4", "uint4"]
ACTIVATIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "silu": lambda x: x / (1 + np.exp(-x)),
}


def convolve(x, w, stride, padding, dilation, groups):
    """NCHW, as products of patches that are written out in the documented order."""
    padded = np.pad(x, [(0, 0), (0, 0), *((side, side) for side in padding)])
    reach = [step * (taps - 1) + 1 for step, taps in zip(dilation, w.shape[2:], strict=True)]
    windows = sliding_window_view(padded, reach, (2, 3))[
        :, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]
    ]
    parts = []
    for patches, filters in zip(np.split(windows, groups, 1), np.split(w, groups), strict=True):
        rows = np.moveaxis(patches, 1, -1).reshape(len(x), *patches.shape[2:4], -1)
        parts.append(tilemul.matmul(rows, np.moveaxis(filters, 1, -1).reshape(len(filters), -1).T))
    return np.moveaxis(np.concatenate(parts, -1), -1, 1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_are_rounded_to_their_type(normal, dtype):
    w = normal((19, 70), np.float32)
    for weights in (tilemul.pack(w, dtype), tilemul.pack(w.T.copy().T, dtype.__name__), tilemul.pack(w.astype(dtype))):
        assert (weights.shape, weights.dtype, weights.group_size) == ((19, 70), dtype.__name__, None)
        assert_same(weights.unpack(), w.astype(dtype).astype(np.float32))


@pytest.mark.parametrize(("dtype", "group_size"), list(itertools.product(QUANTISED, [None, 32, 256])))
def test_quantising_errs_by_a_step_of_the_group_at_most(normal, dtype, group_size):
    size, bits = group_size or 512, int(dtype[-1])
    w = (normal((64, 512 // size, size)) * 10 ** normal((64, 512 // size, 1))).astype(np.float32)
    weights = tilemul.pack(w.reshape(64, 512), dtype, group_size=group_size)
    step = np.abs(w).max(-1, keepdims=True) / (2 ** (bits - 1) - 1)
    assert (np.abs(weights.unpack().reshape(w.shape) - w) <= step).all()
    assert w.size * bits / 8 <= weights.nbytes < w.size * (bits + 4) / 8


@pytest.mark.parametrize("dtype", QUANTISED)
def test_integers_keep_their_scales_and_zero_points(random, normal, dtype):
    w, zeros, scales = extremes(random, (5, 70), dtype), extremes(random, (5, 3), dtype), normal((5, 3), np.float32)
    for part in (np.s_[:, :], np.s_[:, 0], np.s_[0, 0]):
        spread = [
            np.broadcast_to(x[part].T, (3, 5)).T.repeat(32, 1)[:, :70].astype(np.float32) for x in (scales, zeros)
        ]
        for given, name in ((w, None), (w.astype(np.int64), dtype)):
            weights = tilemul.pack(given, name, group_size=32, scales=scales[part], zero_points=zeros[part])
            assert_same(weights.unpack(), spread[0] * (w.astype(np.float32) - spread[1]))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", *QUANTISED])
def test_linear_has_the_bits_of_matmul_on_the_unpacked_weights(random, normal, dtype):
    weights = tilemul.pack(normal((37, 300)), dtype, group_size=64 if dtype in QUANTISED else None)
    for shape in [(), (1,), (0,), (2, 3), (40,)]:
        x = normal((*shape, 300), np.float32)
        assert_same(tilemul.linear(scattered(random, x), weights), tilemul.matmul(x, weights.unpack().T))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_epilogue_is_bias_activation_residual_and_one_rounding(normal, activation):
    x, w, bias, residual = (normal(shape, np.float16) for shape in [(2, 3, 9), (21, 9), (21,), (2, 3, 21)])
    options = {"activation": activation, "residual": residual, "arithmetic": "portable"}
    y = tilemul.linear(x, w, bias, out_dtype=np.float32, **options)
    assert_allclose(y, ACTIVATIONS[activation](x.astype(float) @ w.T + bias) + residual, atol=1e-5)
    assert_same(tilemul.linear(x, w, bias, **options), y.astype(np.float16))
    assert_same(tilemul.linear(x, w, bias, out_dtype="bfloat16", **options), y.astype(bfloat16))


@pytest.mark.parametrize("dtype", QUANTISED)
def test_quantised_activations_are_close_and_the_same_in_any_batch(normal, dtype):
    x, weights = normal((20, 300), np.float32), tilemul.pack(normal((37, 300)), dtype, group_size=32)
    y, exact = tilemul.linear(x, weights, arithmetic="int8_activations"), tilemul.linear(x, weights)
    assert 1e-3 < np.linalg.norm(y - exact) / np.linalg.norm(exact) < 1e-2
    assert_same(tilemul.linear(x[7], weights, arithmetic="int8_activations"), y[7])


@pytest.mark.parametrize(("left", "right"), list(itertools.product(QUANTISED[:2], QUANTISED)))
def test_integers_through_packed_weights_are_exact(random, left, right):
    x, w = extremes(random, (5, 301), left), extremes(random, (19, 301), right)
    zero = ml_dtypes.iinfo(left).max
    expected = (x.astype(np.int32) - zero) @ (w.astype(np.int32) - 3).T
    weights = tilemul.pack(w, zero_points=3)
    assert_same(tilemul.linear(x, weights, zero_point=zero, out_dtype=np.int32), expected)
    assert_same(tilemul.linear(x, weights, zero_point=zero), expected.astype(np.float32))


@pytest.mark.parametrize(("dtype", "weight", "zero"), [("int8", -128, None), ("int8", -128, 127), ("uint8", 255, None)])
def test_a_long_layer_of_integers_does_not_wrap(dtype, weight, zero):
    term = 255 * (weight - (zero or 0))
    inputs = 2**31 // abs(term) + 1
    x, weights = np.full((2, inputs), 127, np.int8), tilemul.pack(np.full((1, inputs), weight), dtype, zero_points=zero)
    x[0, 9:] = -128
    y = tilemul.linear(x, weights, [5], residual=[[1], [1]], zero_point=-128, arithmetic="int8_activations")
    assert_allclose(y, [[9 * term + 6], [inputs * term]], rtol=1e-5)
    assert_same(tilemul.linear(x[0], weights, zero_point=-128, out_dtype=np.int32), np.int32([9 * term]))
    with pytest.raises(OverflowError, match=rf"linear: result\[1, 0\] is {inputs * term}"):
        tilemul.linear(x, weights, zero_point=-128, out_dtype=np.int32)
    with pytest.raises(ValueError, match="takes no epilogue"):
        tilemul.linear(x, weights, [5], zero_point=-128, out_dtype=np.int32)


@pytest.mark.parametrize("dtype", QUANTISED[:2])
def test_quantised_activations_do_not_wrap_in_a_long_group(dtype):
    x = np.ones((1, 2**14, 3, 3), np.float32)
    options = {"arithmetic": "int8_activations"}
    assert_allclose(tilemul.conv2d(x, tilemul.pack(x, dtype), **options), x.size, rtol=1e-4)
    assert_allclose(tilemul.linear(x.ravel(), tilemul.pack(x.reshape(1, -1), dtype), **options), x.size, rtol=1e-4)


def test_out_may_have_any_strides_and_overlap_the_inputs(random):
    x, w = whole_numbers(random, (3, 4, 20), np.float32), whole_numbers(random, (20, 20), np.float32)
    expected = x @ w.T + x
    for out in [*(scattered(random, x * np.nan) for _ in range(9)), x.astype(">f4"), x]:
        assert tilemul.linear(x, w, residual=x, out=out) is out
        assert_array_equal(out, expected)


def test_tensors_are_used_in_place(random):
    x, w, y = (whole_numbers(random, (200, 200), dtype) for dtype in (bfloat16, bfloat16, np.float32))
    weights = tilemul.pack(BFloat16Tensor(w))
    assert weights.dtype == "bfloat16"
    assert peak_allocation(lambda: tilemul.linear(BFloat16Tensor(x), weights, out=Foreign(y))) < x.nbytes
    assert_same(y, x.astype(np.float32) @ w.astype(np.float32).T)


def test_weights_outlive_their_array_are_shared_by_threads_and_stay_in_memory(normal):
    x, w = normal((64, 300), np.float32), normal((100, 300), np.float32)
    weights, expected = copy.deepcopy(tilemul.pack(w)), tilemul.matmul(x, w.T)
    w[...] = np.nan
    with ThreadPoolExecutor(8) as pool:
        assert_same(np.stack(list(pool.map(lambda row: tilemul.linear(row, weights), x))), expected)


def test_convolutions_have_the_bits_of_their_patches_product_in_either_layout(random, normal):
    for _ in range(100):
        taps, stride, dilation, padding = (tuple(random.integers(low, 4, 2).tolist()) for low in (1, 1, 1, 0))
        images, groups, channels, outputs = random.choice([1, 2, 3]), *random.choice([1, 1, 2, 3, 17], 3)
        x = normal((images, groups * channels, *random.integers(7, 12, 2)), np.float32)
        w, bias = normal((groups * outputs, channels, *taps), np.float32), normal(groups * outputs, np.float32)
        dtype = random.choice(["float32", "bfloat16", "int8"])
        weights = tilemul.pack(scattered(random, w), dtype, groups=groups)
        assert_allclose(weights.unpack(), w, atol=0.03)
        sums = convolve(x, weights.unpack(), stride, padding, dilation, groups)
        residual = normal(sums.shape, np.float32)
        expected = np.maximum(sums + bias[:, None, None], 0) + residual

        options = {"stride": stride, "padding": padding, "dilation": dilation, "activation": "relu"}
        assert_same(tilemul.conv2d(x, weights, bias, residual=residual, **options), expected)
        x, residual, expected = (np.moveaxis(array, 1, -1).copy() for array in (x, residual, expected))
        tilemul.conv2d(x, weights, bias, residual=residual, out=residual, layout="NHWC", **options)
        assert_same(residual, expected)


def test_a_convolution_takes_plain_filters_and_an_empty_batch(normal):
    x, w = normal((2, 4, 5, 5), np.float16), normal((6, 2, 3, 3), np.float32)
    expected = convolve(x.astype(np.float32), w, (2, 2), (1, 1), (1, 1), 2).astype(np.float16)
    assert_same(tilemul.conv2d(x, w, stride=2, padding=1, groups=2), expected)
    assert_same(tilemul.conv2d(x[:0], w, stride=2, padding=1, groups=2), expected[:0])


@pytest.mark.parametrize("dtype", QUANTISED)
def test_filters_of_integers_keep_their_scales_and_zero_points(random, normal, dtype):
    w, zeros, scales = extremes(random, (6, 5, 3, 3), dtype), extremes(random, (6,), dtype), normal(6, np.float32)
    values = (scales * (w.T.astype(np.float32) - zeros.astype(np.float32))).T
    x = normal((1, 10, 4, 4), np.float32)
    for given in (w, w.astype(np.int64)):
        weights = tilemul.pack(given, dtype, group_size=32, scales=scales, zero_points=zeros, groups=2)
        assert_same(weights.unpack(), values)
        assert_same(tilemul.conv2d(x, weights), tilemul.conv2d(x, values, groups=2))


@pytest.mark.parametrize("dtype", [np.int16, np.uint16, np.int32, np.int64])
def test_wider_integers_become_floats_unless_a_type_is_named(dtype):
    assert_same(tilemul.linear([2], np.array([[300]], dtype)), np.float32([600]))


@pytest.mark.parametrize("shape", [(2**40, 0), (0, 2**40), (2**40, 0, 3, 3)])
@pytest.mark.parametrize("dtype", ["float32", "uint4"])
def test_empty_weights_cost_nothing_however_long_their_other_side(shape, dtype):
    weights = tilemul.pack(np.empty(shape, np.float32), dtype)
    assert weights.nbytes < 100
    assert weights.unpack().shape == shape


def test_a_layer_without_inputs_gives_its_bias():
    assert_same(tilemul.linear([[], []], [[]], [5]), np.float32([[5], [5]]))


W = np.ones((3, 64), np.float32)


@pytest.mark.parametrize(
    ("weights", "options", "error", "message"),
    [
        (W[0], {}, ValueError, r"shape \(64,\), but must have 2 axes"),
        (W * 1j, {}, TypeError, "weights is complex64"),
        (W, {"dtype": np.float64}, TypeError, "dtype is float64, but must be float32"),
        (W, {"dtype": "int3"}, TypeError, "int3"),
        (W, {"dtype": "int4", "group_size": 48}, ValueError, "48"),
        (W, {"dtype": "int4", "group_size": -32}, ValueError, "group_size is -32"),
        (W, {"group_size": 32}, ValueError, "group"),
        (W, {"groups": 3}, ValueError, "groups is 3"),
        (W, {"dtype": "int8", "scales": 2}, ValueError, "scales"),
        (W * 1e5, {"dtype": "float16"}, ValueError, "100000.*float16"),
        (W * np.nan, {"dtype": "int8"}, ValueError, "(?i)nan"),
        ([[0, 1e300]], {}, ValueError, r"weights\[0, 1\] is 1e\+300, which is out of range for float32"),
        ([[0, 8]], {"dtype": "int4"}, ValueError, "8.*int4"),
        ([[0, 2**32]], {"dtype": "int8"}, ValueError, r"weights\[0, 1\] is 4294967296"),
        ([[0, 1]], {"dtype": "uint4", "zero_points": 16}, ValueError, "16.*uint4"),
        ([[0, 1]], {"dtype": "int8", "zero_points": 0.5}, TypeError, "zero_points is float64"),
        ([[0, 1]], {"dtype": "int8", "scales": [1, 2]}, ValueError, r"scales has shape \(2,\).*\(1, 1\)"),
        (W.reshape(3, 4, 4, 4), {"groups": 2}, ValueError, "^pack: .*(3.*2|2.*3)"),
    ],
)
def test_pack_names_what_it_refuses(weights, options, error, message):
    with pytest.raises(error, match=message):
        tilemul.pack(weights, **options)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"x": W[:, :5]}, ValueError, r"x has shape \(3, 5\), but the weights of shape \(3, 64\) take 64"),
        ({"x": 1.0}, ValueError, r"x has shape \(\)"),
        ({"x": W.astype(np.int8)}, ValueError, "int8|integer"),
        ({"weights": W[0]}, ValueError, "must have 2 axes"),
        ({"bias": [1, 2]}, ValueError, r"bias has shape \(2,\), but must have the shape \(3,\)"),
        ({"residual": W}, ValueError, r"residual has shape \(3, 64\)"),
        ({"activation": "tanh"}, ValueError, "activation is 'tanh'"),
        ({"zero_point": 1}, TypeError, "zero_point is 1"),
        ({"threads": 0}, ValueError, "threads is 0"),
        ({"out": W}, ValueError, r"out has shape \(3, 64\), but the result has shape \(3, 3\)"),
        ({"out": np.broadcast_to(W[0, 0], (3, 3))}, ValueError, "read-only"),
        ({"out": np.ones((3, 3))}, TypeError, "the output is float64"),
        ({"out": np.ones((3, 3), np.int32)}, ValueError, "int32"),
    ],
)
def test_linear_names_what_it_refuses_and_leaves_out(options, error, message):
    out = np.full((3, 3), 7, np.float32)
    with pytest.raises(error, match=message):
        tilemul.linear(**{"x": W, "weights": tilemul.pack(W), "out": out} | options)
    assert_array_equal(out, 7)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"layout": "NHWC"}, ValueError, "take NHWC images of 2 channels"),
        ({"layout": "CHW"}, ValueError, "layout is 'CHW'"),
        ({"x": W}, ValueError, r"x has shape \(3, 64\)"),
        ({"weights": tilemul.pack(W)}, ValueError, "must have 4 axes"),
        ({"stride": 0}, ValueError, "stride is 0"),
        ({"stride": (1, 1, 1)}, ValueError, "one number or two"),
        ({"padding": (0, -1)}, ValueError, "padding is -1"),
        ({"padding": "same"}, TypeError, "padding is 'same'"),
        ({"dilation": (1, 2)}, ValueError, r"reaches over \(3, 5\) pixels, but a padded image has only \(4, 4\)"),
        ({"groups": 2}, ValueError, "groups is 2, but the weights were packed with groups=1"),
        ({"out_dtype": np.int32}, TypeError, "the output is int32"),
    ],
)
def test_conv2d_names_what_it_refuses(options, error, message):
    x, w = np.ones((1, 2, 4, 4), np.float32), np.ones((5, 2, 3, 3), np.float32)
    with pytest.raises(error, match=message):
        tilemul.conv2d(**{"x": x, "weights": tilemul.pack(w)} | options)
