"""CUDA tensors through DLPack: PyTorch's on a GPU, and on the emulator those of a stand-in for it."""

import ctypes
import importlib
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from harness import EMULATED

import tilemul


@pytest.fixture
def torch(monkeypatch):
    if EMULATED:
        monkeypatch.setitem(sys.modules, "torch", importlib.import_module("stand_in"))
    return importlib.import_module("torch")


@pytest.fixture
def up(torch):
    def copy(array):
        if EMULATED:
            return torch.from_array(array)
        bits = torch.from_numpy(np.array(array, order="C").view(np.uint8)).cuda()
        return bits.view(getattr(torch, array.dtype.name))

    return copy


@pytest.fixture
def down(torch):
    def copy(tensor):
        held = tensor.bytes() if EMULATED else tensor.reshape(-1).view(torch.uint8).cpu().numpy().tobytes()
        return np.frombuffer(held, str(tensor.dtype).removeprefix("torch.")).reshape(tuple(tensor.shape))

    return copy


@pytest.fixture
def assert_same(down):
    def check(tensor, array):
        held = down(tensor)
        assert (held.shape, held.dtype, held.tobytes()) == (array.shape, array.dtype, array.tobytes())

    return check


@pytest.fixture
def small(random):
    """Integers, whose sums tensor cores do not round."""
    return lambda shape, dtype: random.integers(-3, 4, shape).astype(dtype)


class Foreign:
    """A tensor of a library that tilemul does not know."""

    def __init__(self, tensor):
        self.shape, self.dtype = tensor.shape, tensor.dtype
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


@pytest.mark.parametrize(
    "shapes", [((5, 300), (300, 7)), ((9,), (9,)), ((9,), (2, 9, 4)), ((2, 3, 9), (9,)), ((2, 1, 3, 9), (4, 9, 5))]
)
def test_numpys_rules_for_shapes_and_the_cpus_bits(up, assert_same, random, shapes):
    a, b = (random.standard_normal(shape, np.float32) for shape in shapes)
    assert_same(tilemul.matmul(up(a), up(b)), tilemul.matmul(a, b))


@pytest.mark.parametrize("dtype", [np.float64, np.complex64, np.float16, ml_dtypes.bfloat16, np.int8])
def test_each_type_from_a_strided_view(up, assert_same, small, dtype):
    a, b = small((20, 6), dtype), small((20, 14), dtype)
    assert_same(tilemul.matmul(up(a).T, up(b)[:, 1::2]), tilemul.matmul(a.T, b[:, 1::2]))


def test_the_keywords(torch, up, assert_same, small, random):
    a, b = random.standard_normal((2, 9, 9)).astype(ml_dtypes.bfloat16)
    result = tilemul.matmul(up(a), up(b), out_dtype=torch.float32, arithmetic="portable")
    assert_same(result, tilemul.matmul(a, b, out_dtype=np.float32, arithmetic="portable"))
    a, b, out = small((4, 9), np.int8), small((9, 3), np.int8), up(np.zeros((4, 3), np.int32))
    assert tilemul.matmul(up(a), up(b), out, zero_points=(1, -2)) is out
    assert_same(out, tilemul.matmul(a, b, zero_points=(1, -2)))


def test_sums_that_may_wrap_are_refused_on_a_gpu_and_true_for_host_arrays(up):
    a = np.full(33_026, 127, np.int8)
    with pytest.raises(OverflowError, match="matmul: sums of 33026 such terms may not fit"):
        tilemul.matmul(up(a), up(a), zero_points=(-128, -128))
    assert tilemul.matmul(a, a, zero_points=(-128, -128), out_dtype=np.int64, device="cuda:0") == 33_026 * 255**2


def test_a_linear_layer_is_fused(up, assert_same, small):
    x, w, bias, residual = (small(shape, ml_dtypes.bfloat16) for shape in ((2, 3, 40), (9, 40), (9,), (2, 3, 9)))
    result = tilemul.linear(up(x), up(w), up(bias), activation="gelu", residual=up(residual))
    assert_same(result, tilemul.linear(x, w, bias, activation="gelu", residual=residual))


def test_the_manuals_example(torch, down):
    (example,) = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/gpus.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    x, w, bias, y, z = (down(names[name]) for name in ("x", "w", "bias", "y", "z"))
    assert (y.dtype, z.dtype) == (np.float32, ml_dtypes.bfloat16)
    assert np.allclose(y, x.astype(float) @ w.astype(float).T, atol=1e-3)
    assert np.allclose(z.astype(float), tilemul.linear(x, w, bias, activation="gelu").astype(float), 1e-2, 1e-3)


def test_for_an_unknown_library_out_is_needed_and_the_call_waits(up, assert_same, small):
    a, b, out = small((4, 9), np.float32), small((9, 3), np.float32), up(np.zeros((4, 3), np.float32))
    with pytest.raises(TypeError, match="out must be given"):
        tilemul.matmul(Foreign(up(a)), Foreign(up(b)))
    tilemul.matmul(Foreign(up(a)), Foreign(up(b)), Foreign(out))
    assert_same(out, a @ b)


def test_a_lazily_negated_tensor_gives_its_values_and_is_no_out(up, assert_same, small):
    a = small((3, 3), np.float32) + 0.5
    plain, lazy, bias = up(a), up(-a)._neg_view(), up(-a[0])._neg_view()
    assert_same(tilemul.matmul(lazy, plain), a @ a)
    assert_same(tilemul.matmul(plain, lazy), a @ a)
    assert_same(tilemul.linear(lazy, plain, bias, residual=lazy), a @ a.T + a[0] + a)
    assert_same(tilemul.linear(plain, lazy), a @ a.T)
    for function in (tilemul.matmul, tilemul.linear):
        with pytest.raises(TypeError, match="out is a lazily negated"):
            function(plain, plain, out=lazy)


def test_an_out_that_does_not_say_that_it_is_writable_is_left_alone(up, assert_same, small):
    host = small((3, 3), np.float32)
    a, out = up(host), up(host)
    unversioned = Foreign(out)  # as JAX's are
    unversioned.__dlpack__ = lambda stream: out.__dlpack__(stream=stream)
    refused = [unversioned]
    if EMULATED:
        refused.append(out[:])
        refused[1]._array.flags.writeable = False
    for tensor in refused:
        for function in (tilemul.matmul, tilemul.linear):
            with pytest.raises(TypeError, match=f"{function.__name__}: out is read-only"):
                function(a, a, out=tensor)
    assert_same(out, host)
    assert_same(tilemul.matmul(unversioned, a, up(host)), host @ host)


def test_an_error_of_the_library_starts_with_the_function_that_was_called(up):
    a = up(np.ones((3, 3), np.float32))
    for function in (tilemul.matmul, tilemul.linear):
        with pytest.raises(ValueError, match=f"^{function.__name__}: C overlaps"):
            function(a, a, out=a)


def test_errors_name_their_cause_and_leave_out_untouched(up, assert_same, small):
    host = small((3, 3), np.float32)
    a, out = up(host), up(host)
    for arguments, keywords, message in (
        ((a, host, out), {}, "a is on cuda:0, b is on the host"),
        ((a, a[:2], out), {}, "3 columns do not match 2 rows"),
        ((a, a, out[:2]), {}, r"out has shape \(2, 3\)"),
        ((a, up(host.astype(np.float64)), out), {}, "float64"),
        ((a, out, out), {}, "overlaps"),
        ((a, a, out), {"device": "cpu"}, "device is for host arrays"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            tilemul.matmul(*arguments, **keywords)
    assert_same(out, host)


def test_the_emulated_product_is_queued_on_the_callers_stream(emulator, torch, up, assert_same, small, monkeypatch):
    a, before = small((3, 3), np.float32), np.zeros((3, 3), np.float32)
    tensor, out = up(a), up(before)
    emulator.library.emulator_create_stream.restype = ctypes.c_void_p
    stream = emulator.library.emulator_create_stream()
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: SimpleNamespace(cuda_stream=stream))
    tilemul.matmul(tensor, tensor, out)
    assert_same(out, before)
    emulator.library.emulator_run_stream(ctypes.c_void_p(stream))
    assert_same(out, a @ a)


@pytest.mark.skipif(EMULATED, reason="needs a GPU")
def test_the_product_follows_the_work_on_the_callers_stream(torch, up, assert_same, small):
    a = small((64, 64), np.float32)
    source, tensor = up(a), up(np.zeros_like(a))
    tilemul.matmul(source, source)  # the first one waits for the self-check
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        assert_same(tilemul.matmul(tensor.copy_(source), tensor), a @ a)


@pytest.mark.skipif(EMULATED, reason="needs a GPU")
def test_cupy_arrays(small):
    cupy = pytest.importorskip("cupy")
    a = small((9, 9), np.float32)
    with cupy.cuda.Stream(non_blocking=True):
        assert np.array_equal(tilemul.matmul(cupy.asarray(a), cupy.asarray(a)).get(), a @ a)
