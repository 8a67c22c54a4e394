"""Operands whose memory does not tell all: masks, lazy views, immutable tensors and types that would be rounded."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal
from test_matmul import Foreign, assert_same, whole_numbers
from test_narrow import BFloat16Tensor

import tilemul

# Each function, with the shape of each of its arrays.
FUNCTIONS = {
    "matmul": (lambda a, b, out: tilemul.matmul(a, b, out), {"a": (2, 3), "b": (3, 4), "out": (2, 4)}),
    "linear": (tilemul.linear, {"x": (2, 3), "weights": (4, 3), "bias": (4,), "residual": (2, 4), "out": (2, 4)}),
    "conv2d": (
        tilemul.conv2d,
        {"x": (1, 2, 1, 3), "weights": (4, 2, 1, 1), "bias": (4,), "residual": (1, 4, 1, 3), "out": (1, 4, 1, 3)},
    ),
    "pack": (
        lambda **arrays: tilemul.pack(dtype="int8", **arrays).unpack(),
        {"weights": (4, 3), "scales": (4,), "zero_points": (4,)},
    ),
}
ARGUMENTS = [(routine, name) for routine, (_, shapes) in FUNCTIONS.items() for name in shapes]
INPUTS = [(routine, name) for routine, name in ARGUMENTS if name != "out"]
WRITERS = [routine for routine, name in ARGUMENTS if name == "out"]


@pytest.fixture
def call(random):
    """Calls a function on the same arrays each time, with some of them passed through a change."""
    arrays = {
        (routine, name): whole_numbers(random, FUNCTIONS[routine][1][name], np.float32) for routine, name in ARGUMENTS
    }
    for name in ("weights", "zero_points"):
        arrays["pack", name] = arrays["pack", name].astype(np.int8)

    def run(routine, **changes):
        function, shapes = FUNCTIONS[routine]
        return function(**{name: changes.get(name, np.asarray)(arrays[routine, name].copy()) for name in shapes})

    return run


class Torch(Foreign):
    """As much of torch.Tensor as matters here. Its memory holds the values only if no lazy bit is set."""

    __torch_dispatch__ = None

    def detach(self):
        return self

    def __init__(self, values, lazy=None):
        super().__init__({None: values, "neg": -values, "conj": values.conj(), "zero": values + 7}[lazy])
        self.clone = lambda: Torch(values)
        self.is_neg, self.is_conj = lambda: lazy == "neg", lambda: lazy == "conj"
        self._is_zerotensor = lambda: lazy == "zero"


@pytest.fixture
def torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Torch))


class Unversioned:
    """As JAX's arrays, which are immutable: whatever version is asked for, the capsule has no flags."""

    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = lambda **_: tensor.__dlpack__(), tensor.__dlpack_device__


def masked(array):
    return np.ma.array(array, mask=np.arange(array.size).reshape(array.shape) == array.size - 1)


@pytest.mark.parametrize(("routine", "name"), INPUTS)
@pytest.mark.usefixtures("torch")
def test_a_lazy_tensor_gives_its_values(call, routine, name):
    assert_same(call(routine, **{name: lambda array: Torch(array, "neg")}), call(routine))
    zeros = call(routine, **{name: lambda array: Torch(array * 0, "zero")})
    assert_same(zeros, call(routine, **{name: np.zeros_like}))


@pytest.mark.usefixtures("torch")
def test_a_lazily_conjugated_tensor_gives_its_values(random):
    z = whole_numbers(random, (3, 3), complex)
    assert_same(tilemul.matmul(Torch(z, "conj"), z), z @ z)


@pytest.mark.parametrize("routine", WRITERS)
@pytest.mark.parametrize("lazy", ["neg", "conj", "zero"])
@pytest.mark.usefixtures("torch")
def test_a_lazy_tensor_is_no_out(call, routine, lazy):
    with pytest.raises(TypeError, match=f"{routine}: out is a lazily"):
        call(routine, out=lambda array: Torch(array, lazy))


@pytest.mark.parametrize(("routine", "name"), ARGUMENTS)
@pytest.mark.usefixtures("torch")
def test_a_tensor_that_computes_its_own_values_is_refused(call, routine, name):
    wrapper = type("MaskedTensor", (Torch,), {"__torch_dispatch__": classmethod(print)})
    with pytest.raises(TypeError, match=f"{routine}: {name} is a MaskedTensor"):
        call(routine, **{name: wrapper})


@pytest.mark.parametrize(("routine", "name"), ARGUMENTS)
def test_a_masked_array_is_refused_unless_its_mask_hides_nothing(call, routine, name):
    with pytest.raises(TypeError, match=f"{routine}: {name} has masked elements"):
        call(routine, **{name: masked})
    assert_array_equal(call(routine, **{name: lambda array: np.ma.array(array, mask=False)}), call(routine))


def test_a_mask_is_found_in_a_list_and_behind_a_conversion():
    class Variable:  # as netCDF's
        def __array__(self, dtype=None, copy=None):
            return masked(np.ones(2))

    for a in ([(np.ones(2), masked(np.ones(2)))], Variable()):
        with pytest.raises(TypeError, match="a has masked elements"):
            tilemul.matmul(a, np.eye(2))


@pytest.mark.parametrize("routine", WRITERS)
@pytest.mark.parametrize(("kind", "dtype"), [(Foreign, np.float32), (BFloat16Tensor, bfloat16)])
def test_an_out_that_does_not_say_that_it_is_writable_is_left_alone(call, routine, kind, dtype):
    out = np.full(FUNCTIONS[routine][1]["out"], 7, dtype)
    frozen = out.view()
    frozen.flags.writeable = False
    for tensor in (Unversioned(kind(out)), kind(frozen)):
        with pytest.raises(TypeError, match=f"{routine}: out is read-only"):
            call(routine, out=lambda _, tensor=tensor: tensor)
    assert_array_equal(out, 7)


def test_an_unversioned_tensor_is_read():
    a = np.eye(2, dtype=bfloat16)
    assert_same(tilemul.matmul(Unversioned(BFloat16Tensor(a)), a), a)


@pytest.mark.parametrize(("routine", "name"), [pair for pair in INPUTS if pair[0] in ("linear", "conv2d")])
def test_a_layer_rounds_no_array_but_takes_pythons_floats(call, routine, name):
    for change in (np.float64, np.longdouble, lambda array: Foreign(array.astype(float))):
        with pytest.raises(TypeError, match=f"{routine}: {name} is float(64|128), but layers work in float32"):
            call(routine, **{name: change})
    with pytest.raises(ValueError, match=rf"{routine}: {name}\[0.*\] is 16777217, which float32 would round"):
        call(routine, **{name: lambda array: np.full(array.shape, 2**24 + 1)})
    for change in (np.ndarray.tolist, np.int64):
        assert_same(call(routine, **{name: change}), call(routine))


def test_pack_rounds_float64_only_to_a_type_that_is_named():
    w = np.full((1, 1), 0.1)
    for weights in (w, list(w)):
        with pytest.raises(TypeError, match="pack: weights is float64"):
            tilemul.pack(weights)
    assert_same(tilemul.pack([[0.1]]).unpack(), np.float32(w))
    assert_same(tilemul.pack(w, "float32").unpack(), np.float32(w))
