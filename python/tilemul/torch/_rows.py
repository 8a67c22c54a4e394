"""What lies between the products: functions of each element, sums, softmax and norms."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from tilemul.torch._kernels import FLOATS, are_floats, layout_of, native, rows_like, takes, threads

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


def _type_of_statistics(x: Tensor, *parameters: Tensor | None) -> torch.dtype | None:
    """That of a norm's parameters, which may be float32 for a 16-bit x. None if the types are not for the library."""
    types = {parameter.dtype for parameter in parameters if parameter is not None} or {x.dtype}
    return types.pop() if x.dtype in FLOATS and types in ({x.dtype}, {torch.float32}) and x.numel() > 0 else None


@takes("native_layer_norm")
def layer_norm(
    x: Tensor, shape: list[int], gains: Tensor | None, biases: Tensor | None, epsilon: float
) -> tuple[Tensor, ...] | None:
    dtype, axes = _type_of_statistics(x, gains, biases), len(shape)
    sizes = x.shape[-axes:]
    if dtype is None or list(sizes) != shape or any(t is not None and t.shape != sizes for t in (gains, biases)):
        return None
    y = x.new_empty(x.shape)
    means = x.new_empty((*x.shape[:-axes], *[1] * axes), dtype=dtype)
    factors = torch.empty_like(means)
    tensors = [x.contiguous(), gains, biases, y, means, factors]
    if axes > 1:
        tensors = [t if t is None else t.flatten(-axes) for t in tensors]
    native.layer_norm(*tensors[:3], epsilon, *tensors[3:], threads())
    return y, means, factors


@takes("_weight_norm_interface")
def weight_norm(v: Tensor, gains: Tensor, dim: int = 0) -> tuple[Tensor, Tensor] | None:
    others = [axis for axis in range(v.ndim) if axis != dim]
    norms = _reduce(_NORM, v, others, True, dtype=torch.float32) if others and are_floats(v, gains) else None
    if norms is None or norms.shape != gains.shape:
        return None
    return (v * (gains / norms)).to(v.dtype).contiguous(), norms


def _by_channel(values: Tensor, x: Tensor) -> Tensor:
    return values.view(-1, *[1] * (x.ndim - 2))


@takes("native_group_norm")
def group_norm(
    x: Tensor,
    gains: Tensor | None,
    biases: Tensor | None,
    images: int,
    channels: int,
    pixels: int,
    groups: int,
    epsilon: float,
) -> tuple[Tensor, ...] | None:
    if (dtype := _type_of_statistics(x, gains, biases)) is None:
        return None
    y = x.new_empty(x.shape, dtype=torch.float32)
    means, factors = (x.new_empty((images, groups), dtype=dtype) for _ in range(2))
    rows = [t.reshape(images * groups, -1) for t in (x, y, means, factors)]
    native.layer_norm(rows[0], None, None, epsilon, *rows[1:], threads())
    if gains is not None:
        y *= _by_channel(gains, x)
    if biases is not None:
        y += _by_channel(biases, x)
    return y.to(x.dtype).contiguous(memory_format=layout_of(x)), means, factors


@takes("native_batch_norm")
def batch_norm(
    x: Tensor,
    gains: Tensor | None,
    biases: Tensor | None,
    means: Tensor | None,
    variances: Tensor | None,
    training: bool,
    momentum: float,
    epsilon: float,
) -> tuple[Tensor, ...] | None:
    parameters = (gains, biases, means, variances)
    dtype = _type_of_statistics(x, *parameters)
    if dtype is None or x.ndim < 2 or any(t is not None and t.shape != x.shape[1:2] for t in parameters):
        return None
    if training:
        if (count := x.numel() // x.shape[1]) == 1:
            return None
        others = [0, *range(2, x.ndim)]
        mean = x.mean(others, dtype=torch.float32)
        variance = (x - _by_channel(mean, x)).square_().mean(others)
        for running, now in ((means, mean), (variances, variance * count / (count - 1))):
            if running is not None:
                running.copy_(running.float() * (1 - momentum) + now * momentum)
    elif means is None or variances is None:
        return None
    else:
        variance, mean = variances.float(), means.float()
    factor = (variance + epsilon).sqrt_().reciprocal_()
    scale = factor if gains is None else factor * gains
    shift = -(mean * scale) if biases is None else biases - mean * scale
    y = (x * _by_channel(scale, x)).add_(_by_channel(shift, x)).to(x.dtype).contiguous(memory_format=layout_of(x))
    return (
        (y, mean.to(dtype), factor.to(dtype))
        if training
        else (y, x.new_empty(0, dtype=dtype), x.new_empty(0, dtype=dtype))
    )
