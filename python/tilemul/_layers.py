"""Linear layers and convolutions, with PyTorch's conventions for shapes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import DTypeLike

from tilemul import _arrays, _cuda, _native
from tilemul._arrays import FLOATS, Arithmetic, Array, Operand, Shape, Tensor, exported, name_of
from tilemul._matmul import matmul
from tilemul._weights import QUANTISED, Weights, arithmetic_for, largest, may_wrap, pack

Activation = Literal["relu", "gelu", "gelu_tanh", "silu"]
Pair = int | tuple[int, int]

_ACTIVATIONS = (None, *get_args(Activation))


def linear(
    x: Operand,
    weights: Weights | Operand,
    bias: Operand | None = None,
    *,
    activation: Activation | None = None,
    residual: Operand | None = None,
    zero_point: int = 0,
    out: Tensor | None = None,
    out_dtype: DTypeLike | None = None,
    arithmetic: Arithmetic = "native",
    threads: int | None = None,
) -> Any:
    """Return activation(x @ weights.T + bias) + residual, summed in float32 and rounded once.

    A row of the result has the same bits alone as in any batch.

    Args:
        x: (..., inputs). It may be int8 or uint8 if the weights are integers in one group.
        weights: From pack. An array of (outputs, inputs) is packed for this one call. A CUDA tensor of floats
            is used as it is, on the caller's stream, and then all the other arrays must be such tensors too.
        bias: (outputs,).
        activation: relu, gelu, gelu_tanh or silu.
        residual: In the shape of the result.
        zero_point: Integers in x stand for themselves less this.
        out: An array or tensor to write the result to and return. It may overlap any input.
        out_dtype: float32, float16 or bfloat16; by default that of a float x, and else float32. int32 gives the exact
            product of integers that have no scales.
        arithmetic: portable gives 16-bit floats the same bits on every machine. int8_activations quantises x too, for
            integer weights.
        threads: The most threads to use.

    Raises:
        TypeError: An element type does not fit.
        ValueError: A shape or a value does not fit.
        OverflowError: A sum does not fit an output of int32.
    """
    if _cuda.any_on_gpu(x, weights, bias, residual, out):
        if zero_point != 0:
            raise TypeError(f"linear: zero_point is {zero_point}, but on a GPU x must be floats; matmul takes integers")
        return _linear_on_gpu(x, weights, bias, activation, residual, out, out_dtype, arithmetic)
    weights = _packed("linear", weights, 2, threads)
    x = _arrays.as_floats("linear", "x", x, ("int8", "uint8"))
    outputs, inputs = weights.shape
    if x.shape[-1:] != (inputs,):
        raise ValueError(
            f"linear: x has shape {x.shape}, but the weights of shape {weights.shape} take {inputs} inputs"
        )
    if zero_point != 0 and name_of(x.dtype) in FLOATS:
        raise TypeError(f"linear: zero_point is {zero_point}, but only an x of int8 or uint8 has one")
    shape, rows = (*x.shape[:-1], outputs), math.prod(x.shape[:-1])
    added = _shaped("linear", "residual", residual, shape)
    y = _output("linear", x, shape, out, out_dtype, (*FLOATS, "int32"))
    added = None if added is None else added.reshape(rows, outputs)
    zero_point = _arrays.integer("linear", "zero_point", zero_point)

    def run(x: Array, y: Array, zero_point: int = 0, arithmetic: Arithmetic = "native") -> None:
        _native.linear(
            exported(x),
            zero_point,
            weights._packed,
            _bias("linear", bias, outputs),
            _arrays.choice("linear", "activation", activation, _ACTIVATIONS),
            None if added is None else exported(added[: len(x)]),
            exported(y),
            _arrays.thread_limit("linear", threads),
            arithmetic_for("linear", arithmetic, weights),
        )

    x = x.reshape(rows, inputs)
    is_unsafe = name_of(x.dtype) in QUANTISED and may_wrap(largest(name_of(x.dtype), zero_point), weights)
    with _writing(y, (rows, outputs)) as matrix:
        if not is_unsafe:
            run(x, matrix, zero_point, arithmetic)
        else:
            run(x[:0], matrix[:0], zero_point, arithmetic)  # checks the arguments as they were given
            if name_of(y.dtype) in FLOATS:
                run(x.astype(np.float32) - zero_point, matrix)
            else:
                w = weights.unpack().astype(np.int16)
                sums = matmul(x, w.T, out_dtype=np.int64, zero_points=(zero_point, 0), threads=threads, device="cpu")
                _arrays.store("linear", sums, matrix)
    return y if out is None else out


def _linear_on_gpu(
    x: Any,
    weights: Any,
    bias: Any,
    activation: Activation | None,
    residual: Any,
    out: Any,
    out_dtype: Any,
    arithmetic: Arithmetic,
) -> Any:
    call = _cuda.Call("linear", x=x, weights=weights, bias=bias, residual=residual, out=out)
    x, weights, bias, residual = call.resolved(x=x, weights=weights, bias=bias, residual=residual)
    if len(weights.shape) != 2 or tuple(x.shape[-1:]) != tuple(weights.shape[1:]):
        raise ValueError(
            f"linear: x has shape {tuple(x.shape)}, which weights of shape {tuple(weights.shape)} do not fit"
        )
    outputs, inputs = weights.shape
    shape, rows = (*x.shape[:-1], outputs), math.prod(x.shape[:-1])
    for name, term, needed in (("bias", bias, (outputs,)), ("residual", residual, shape)):
        if term is not None and tuple(term.shape) != needed:
            raise ValueError(f"linear: {name} has shape {tuple(term.shape)}, but must have shape {needed}")
    if out is not None and len(shape) != 2:  # reshaping might copy it
        raise ValueError(f"linear: out has shape {tuple(out.shape)}, but on a GPU it must have two axes, as must x")
    y = call.result(shape, x, x, out, out_dtype)
    call.multiply(
        x.reshape((rows, inputs)),
        weights.T,
        y if out is not None else y.reshape((rows, outputs)),
        _arrays.arithmetic_code("linear", arithmetic),
        activation=_arrays.choice("linear", "activation", activation, _ACTIVATIONS),
        bias=bias,
        residual=None if residual is None else residual.reshape((rows, outputs)),
    )
    return y


def conv2d(
    x: Operand,
    weights: Weights | Operand,
    bias: Operand | None = None,
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int | None = None,
    layout: Literal["NCHW", "NHWC"] = "NCHW",
    activation: Activation | None = None,
    residual: Operand | None = None,
    out: Tensor | None = None,
    out_dtype: DTypeLike | None = None,
    arithmetic: Arithmetic = "native",
    threads: int | None = None,
) -> Any:
    """Return activation(the cross-correlation of x with the weights + bias) + residual.

    The bits are the same in either layout and any batch. The arguments that are not listed here are as in linear.

    Args:
        x: Images, with their four axes in the order of layout.
        weights: From pack. An array of (outputs, channels / groups, rows, columns) is packed for this one call.
        stride: One number, or one for rows and one for columns.
        padding: Likewise: the zeros on each side.
        dilation: Likewise.
        groups: By default those that the weights were packed with, or else 1.
        layout: The order of the axes of x, the residual and the result.

    Raises:
        TypeError: An element type does not fit.
        ValueError: A shape or a value does not fit.
    """
    weights = _packed("conv2d", weights, 4, threads, groups)
    x = _arrays.as_floats("conv2d", "x", x)
    axes = [(0, 1, 2, 3), (0, 3, 1, 2)][_arrays.choice("conv2d", "layout", layout, ("NCHW", "NHWC"))]
    outputs, channels, *taps = weights.shape
    if x.ndim != 4 or x.shape[axes[1]] != channels * weights.groups:
        raise ValueError(
            f"conv2d: x has shape {x.shape}, but the weights of shape {weights.shape} with groups={weights.groups} "
            f"take {layout} images of {channels * weights.groups} channels"
        )
    stride, padding, dilation = _pair("stride", stride, 1), _pair("padding", padding, 0), _pair("dilation", dilation, 1)
    padded = tuple(x.shape[axes[2 + i]] + 2 * padding[i] for i in (0, 1))
    reach = tuple(dilation[i] * (taps[i] - 1) + 1 for i in (0, 1))
    sides = [(padded[i] - reach[i]) // stride[i] + 1 for i in (0, 1)]
    if min(sides) < 1:
        raise ValueError(f"conv2d: a filter reaches over {reach} pixels, but a padded image has only {padded}")

    shape = (len(x), outputs, *sides) if layout == "NCHW" else (len(x), *sides, outputs)
    added = _shaped("conv2d", "residual", residual, shape)
    y = _output("conv2d", x, shape, out, out_dtype, FLOATS)
    with _writing(y, shape) as images:
        _native.conv2d(
            exported(x.transpose(axes)),
            weights._packed,
            stride,
            padding,
            dilation,
            _bias("conv2d", bias, outputs),
            _arrays.choice("conv2d", "activation", activation, _ACTIVATIONS),
            None if added is None else exported(added.transpose(axes)),
            exported(images.transpose(axes)),
            _arrays.thread_limit("conv2d", threads),
            arithmetic_for("conv2d", arithmetic, weights),
        )
    return y if out is None else out


def _packed(routine: str, weights: Any, axes: int, threads: int | None, groups: int | None = None) -> Weights:
    if not isinstance(weights, Weights):
        weights = _arrays.as_floats(routine, "weights", weights, QUANTISED)
    if len(weights.shape) != axes:
        raise ValueError(f"{routine}: the weights have shape {weights.shape}, but must have {axes} axes")
    if not isinstance(weights, Weights):
        return pack(weights, groups=1 if groups is None else groups, threads=threads)
    if groups not in (None, weights.groups):
        raise ValueError(f"{routine}: groups is {groups}, but the weights were packed with groups={weights.groups}")
    return weights


def _pair(name: str, value: Any, least: int) -> tuple[int, int]:
    values = value if isinstance(value, tuple | list) else (value, value)
    if len(values) != 2:
        raise ValueError(f"conv2d: {name} is {value}, but must be one number or two")
    return _arrays.integer("conv2d", name, values[0], least), _arrays.integer("conv2d", name, values[1], least)


def _shaped(routine: str, name: str, operand: Any, shape: Shape) -> Array | None:
    if operand is None:
        return None
    array = _arrays.as_floats(routine, name, operand)
    if array.shape != shape:
        raise ValueError(f"{routine}: {name} has shape {array.shape}, but must have the shape {shape}")
    return array


def _bias(routine: str, bias: Any, outputs: int) -> "_native.Exported | None":
    array = _shaped(routine, "bias", bias, (outputs,))
    return None if array is None else exported(array)


def _output(routine: str, x: Array, shape: Shape, out: Any, out_dtype: Any, types: tuple[str, ...]) -> Array:
    if out is None:
        usual = x.dtype if name_of(x.dtype) in FLOATS else np.float32
        y = np.empty(shape, usual if out_dtype is None else _arrays.as_dtype(out_dtype))
    else:
        y = _arrays.as_output(routine, out, out_dtype)
        if y.shape != shape:
            raise ValueError(f"{routine}: out has shape {y.shape}, but the result has shape {shape}")
        _arrays.require_writable(routine, out, y)
    if name_of(y.dtype) not in types:
        raise TypeError(f"{routine}: the output is {y.dtype}, but must be {_arrays.listed(types)}")
    return y


@contextmanager
def _writing(y: Array, shape: Shape) -> Iterator[Array]:
    """Give y in the shape, or a copy to bring back if the library cannot address y so."""
    view = _arrays.addressable(y.reshape(shape))
    yield view
    if not np.may_share_memory(view, y):
        y[...] = view.reshape(y.shape)
