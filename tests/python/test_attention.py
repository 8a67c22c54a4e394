"""tilemul.attention, and its cache."""

import copy
import sys

import ml_dtypes
import numpy as np
import pytest

import tilemul


def textbook(q, k, v, mask):
    k, v = (np.repeat(x.astype(float), q.shape[-3] // k.shape[-3], -3) for x in (k, v))
    scores = q.astype(float) @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]) + mask
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights @ v / weights.sum(-1, keepdims=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_it_is_near_the_textbook_in_float64(normal, dtype):
    q, k, v = normal((2, 3, 4, 30, 16), dtype), normal((2, 3, 2, 300, 16), dtype), normal((2, 3, 2, 300, 9), dtype)
    bias = normal((3, 1, 1, 300))
    causal = np.where(np.tri(30, 300, 270), 0, -np.inf)
    assert tilemul.attention(q, k, v).dtype == dtype
    y = tilemul.attention(q, k, v, bias, causal=True, out_dtype=np.float32)
    np.testing.assert_allclose(y, textbook(q, k, v, bias + causal), rtol=0, atol=2e-6)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_a_query_has_the_same_bits_padded_batched_and_decoded(normal, dtype):
    q, k, v = normal((6, 300, 16), dtype), normal((2, 300, 16), dtype), normal((2, 300, 16), dtype)
    expected = tilemul.attention(q, k, v, causal=True, threads=1)

    real = np.ones(330, bool)
    real[:11] = real[100:110] = real[-9:] = False
    batch = [np.full((2, len(x), 330, 16), np.nan, dtype) for x in (q, k, v)]
    for padded, x in zip(batch, (q, k, v), strict=True):
        padded[1][:, real] = x
    y = tilemul.attention(*batch, real, causal=True, threads=3)
    assert y[1][:, real].tobytes() == expected.tobytes()
    assert not y[1, :, :11].any()

    cache = tilemul.Cache()
    steps = [slice(0, 3), slice(3, 290), *(slice(i, i + 1) for i in range(290, 300))]
    decoded = [tilemul.attention(q[:, step], k[:, step], v[:, step], causal=True, cache=cache) for step in steps]
    assert np.concatenate(decoded, 1).tobytes() == expected.tobytes()
    assert len(cache) == 300


def test_a_copy_of_a_cache_goes_its_own_way(normal):
    x, cache = normal((7, 8), np.float32), tilemul.Cache()
    tilemul.attention(x[:4], x[:4], x[:4], cache=cache)
    branch = copy.copy(cache)
    tilemul.attention(x[4:5], x[4:5], x[4:5], cache=cache)
    tilemul.attention(x[6:], x[6:], x[6:], cache=branch)
    y = tilemul.attention(x[5:6], x[5:6], x[5:6], cache=cache)
    assert y.tobytes() == tilemul.attention(x[5:6], x[:6], x[:6]).tobytes()


def test_its_memory_is_linear_in_the_length(execute):
    """The scores of all queries would take a gigabyte."""
    program = """if True:
        import resource, numpy, tilemul
        x = numpy.ones((16384, 4), numpy.float32)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert (tilemul.attention(x, x, x[:, :1], causal=True, threads=2) > 0.99).all()
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    assert int(execute(sys.executable, "-c", program).stdout) < 32 << 10


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"q": np.ones((3, 1, 4), np.float32)}, ValueError, "Q has 3 heads, which is no multiple of the 2 of K"),
        ({"q": np.ones((1, 4), np.float32)}, ValueError, r"the shapes \(1, 4\), \(2, 1, 4\) and"),
        ({"q": np.ones((2, 1, 4))}, TypeError, "q is float64"),
        ({"v": np.ones((2, 1, 4), np.float16)}, ValueError, r"the cache holds float32 of shape \(2, 1, 4\)"),
        ({"mask": [1, 0]}, TypeError, "mask is int64, but must be bool"),
        ({"mask": [True] * 3}, ValueError, r"does not broadcast to the scores' \(2, 1, 2\)"),
        ({"out_dtype": np.int32}, TypeError, "out_dtype is int32"),
    ],
)
def test_a_refused_call_leaves_the_cache_alone(change, error, message):
    given = dict.fromkeys("qkv", np.ones((2, 1, 4), np.float32)) | {"cache": tilemul.Cache()}
    tilemul.attention(**given)
    with pytest.raises(error, match=message):
        tilemul.attention(**given | change)
    assert len(given["cache"]) == 1
