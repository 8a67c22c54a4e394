"""What lies between the products: functions of each element, sums and softmax."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from tilemul.torch._kernels import FLOATS, are_floats, native, rows_like, takes, threads

Axes = Sequence[int] | None

# The values of tilemul_activation, tilemul_function and tilemul_reduction.
_GELUS = {"none": 2, "tanh": 3}
_FUNCTIONS = {"silu": 4, "exp": 32, "log": 33, "tanh": 34, "erf": 35, "sigmoid": 36, "sin": 37, "cos": 38}
_SUM, _MEAN, _NORM = range(3)


def _apply(function: int, x: Tensor) -> Tensor | None:
    if x.dtype not in FLOATS:
        return None
    y = torch.empty_like(x)
    native.apply(function, x if x.stride() == y.stride() else y.copy_(x), y, threads())
    return y


for _name, _function in _FUNCTIONS.items():
    takes(_name, out=f"{_name}.out", in_place=f"{_name}_")(partial(_apply, _function))


@takes("gelu", out="gelu.out", in_place="gelu_")
def gelu(x: Tensor, *, approximate: str = "none") -> Tensor | None:
    return _apply(_GELUS[approximate], x) if approximate in _GELUS else None


@takes("glu")
def glu(x: Tensor, dim: int = -1) -> Tensor | None:
    if x.dtype not in FLOATS or x.ndim == 0 or x.size(dim) % 2 != 0:
        return None
    values, gates = x.float().tensor_split(2, dim)
    return gates.sigmoid().mul_(values).to(x.dtype)


def _reduce(
    reduction: int, x: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor | None:
    dtype = dtype or x.dtype
    if x.dtype not in FLOATS or dtype not in FLOATS or x.ndim == 0:
        return None
    if dtype is not x.dtype and dtype is not torch.float32:
        x = x.to(dtype)
    if dim == [-1] and keepdim and x.is_contiguous():  # as in a norm
        y = rows_like(x, 1, dtype)
        native.reduce(reduction, x, y, threads())
        return y
    sizes, every = x.shape, range(x.ndim)
    summed = sorted({axis % x.ndim for axis in dim or every if -x.ndim <= axis < x.ndim})
    if len(summed) != len(dim or every):
        return None
    kept = [axis for axis in every if axis not in summed]
    y = x.new_empty([1 if axis in summed else sizes[axis] for axis in (every if keepdim else kept)], dtype=dtype)
    rows = x.permute(*kept, *summed).reshape(y.numel(), math.prod(sizes[axis] for axis in summed))
    native.reduce(reduction, rows, y, threads())
    return y


takes("sum.dim_IntList", out="sum.IntList_out")(partial(_reduce, _SUM))
takes("mean.dim", out="mean.out")(partial(_reduce, _MEAN))


@takes("linalg_vector_norm", out="linalg_vector_norm.out")
def vector_norm(
    x: Tensor, order: float = 2, dim: Axes = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor | None:
    if order not in (1, 2) or dtype not in (None, x.dtype, torch.float32):
        return None
    return (
        _reduce(_NORM, x, dim, keepdim, dtype=dtype)
        if order == 2
        else _reduce(_SUM, x.abs(), dim, keepdim, dtype=dtype)
    )


def _softmax(logarithmic: bool, x: Tensor, dim: int, half_to_float: bool) -> Tensor | None:
    if x.dtype not in FLOATS or x.ndim == 0 or half_to_float:
        return None
    rows = x.transpose(dim, -1).contiguous()
    y = torch.empty_like(rows)
    native.softmax(logarithmic, rows, y, threads())
    return y if dim in (-1, x.ndim - 1) else y.transpose(dim, -1).contiguous()


takes("_softmax", out="_softmax.out")(partial(_softmax, False))
takes("_log_softmax", out="_log_softmax.out")(partial(_softmax, True))


@takes("_softmax_backward_data")
def softmax_backward(dy: Tensor, y: Tensor, dim: int, dtype: torch.dtype) -> Tensor | None:
    if not are_floats(dy, y):
        return None
    return (dy - (dy.float() * y).sum(dim, True)).mul_(y).to(dtype).contiguous()


@takes("_log_softmax_backward_data")
def log_softmax_backward(dy: Tensor, y: Tensor, dim: int, dtype: torch.dtype) -> Tensor | None:
    if not are_floats(dy, y):
        return None
    return (dy - y.float().exp().mul_(dy.sum(dim, True, dtype=torch.float32))).to(dtype).contiguous()
