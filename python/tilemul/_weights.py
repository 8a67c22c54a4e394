"""Packed weights: making them, and saving them as the values that they stand for."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tilemul import _arrays, _native, _tensors
from tilemul._arrays import FLOATS, NARROW_INTEGERS, TYPE_CODES, Arithmetic, Array, Operand, Shape, exported, name_of

_RANGES = {"int8": (-128, 127), "uint8": (0, 255), "int4": (-8, 7), "uint4": (0, 15)}
QUANTISED = tuple(_RANGES)
WEIGHT_TYPES = FLOATS + QUANTISED

_FORMAT = 1  # of what __getstate__ returns; docs/reference/inference.md describes it


@dataclass(frozen=True, eq=False)
class Weights:
    """What pack returns. They never change, and any number of threads may use them at once."""

    __module__ = "tilemul"  # the name in a pickle

    shape: Shape
    dtype: str
    group_size: int | None
    groups: int
    _packed: _native.Packed = field(repr=False)
    _has_scales: bool = field(repr=False)
    _has_zero_points: bool = field(repr=False)

    @property
    def nbytes(self) -> int:
        return self._packed.bytes

    def unpack(self) -> Array:
        """Return the values that the weights stand for, as float32."""
        return self._values(np.float32)

    def _values(self, dtype: DTypeLike) -> Array:
        values = np.empty((self.shape[0], math.prod(self.shape[1:])), dtype)
        self._packed.unpack(exported(values))
        return self._shaped(values)

    def _shaped(self, matrix: Array) -> Array:
        outputs, channels, *taps = self.shape
        return np.moveaxis(matrix.reshape(outputs, *taps, channels), -1, 1)

    def __deepcopy__(self, memo: object) -> "Weights":
        return self

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = {"format": _FORMAT, "dtype": self.dtype, "group_size": self.group_size}
        state |= {"groups": self.groups, "scales": None, "zero_points": None}
        if self.dtype in FLOATS:
            values = self._values(_arrays.as_dtype(self.dtype))
            return state | {"values": values.view(np.int16) if self.dtype == "bfloat16" else values}
        integers = np.empty((self.shape[0], math.prod(self.shape[1:])), np.int32)
        per_group = _per_group_shape(self.shape, self.group_size)
        scales, zero_points = np.ones(per_group, np.float32), np.zeros(per_group, np.int32)
        self._packed.unpack_integers(integers, scales, zero_points)
        byte = np.uint8 if self.dtype.startswith("u") else np.int8
        state["scales"] = scales if self._has_scales else None
        state["zero_points"] = zero_points.astype(byte) if self._has_zero_points else None
        return state | {"values": self._shaped(integers.astype(byte))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("format") != _FORMAT:
            raise ValueError(
                f"these weights were saved in format {state.get('format')!r}, but this tilemul reads format {_FORMAT}"
            )
        values = state["values"]
        if state["dtype"] == "bfloat16":
            values = _arrays.addressable(values).view(_arrays.as_dtype("bfloat16"))
        options = {name: state[name] for name in ("group_size", "scales", "zero_points", "groups")}
        vars(self).update(vars(pack(values, state["dtype"], **options)))


def pack(
    weights: Operand,
    dtype: DTypeLike | None = None,
    *,
    group_size: int | None = None,
    scales: Operand | None = None,
    zero_points: Operand | None = None,
    groups: int = 1,
    threads: int | None = None,
) -> Weights:
    """Copy weights into the layout that linear and conv2d read fastest.

    Args:
        weights: (outputs, inputs) for linear, or (outputs, channels / groups, rows, columns) for conv2d.
        dtype: float32, float16, bfloat16, int8, uint8, int4 or uint4; by default that of the weights. Floats are
            rounded or quantised to it, and float64 needs it named. Integers are kept, and must fit it.
        group_size: How many inputs share a scale: 32, 64, 128 or 256, or None for all.
        scales: For weights that are integers already, and stand for scale * (weight - zero point): one for all, one
            for each output, or (outputs, groups of inputs).
        zero_points: Likewise.
        groups: For conv2d, the groups that channels and outputs are divided into.
        threads: The most threads to use.

    Raises:
        TypeError: An element type does not fit.
        ValueError: A shape, a group size or a value does not fit.
    """
    weights, scales, zero_points = map(_tensors.detached, (weights, scales, zero_points))
    w = _arrays.as_array("pack", "weights", weights)
    if w.ndim not in (2, 4):
        raise ValueError(f"pack: weights has shape {w.shape}, but must have 2 axes, or 4 for a convolution")
    if (groups := _arrays.integer("pack", "groups", groups, 1)) != 1 and w.ndim == 2:
        raise ValueError(f"pack: groups is {groups}, but only filters have groups; scales take group_size")
    name = None if dtype is None else dtype if dtype in WEIGHT_TYPES else np.dtype(dtype).name
    if name is not None and name not in WEIGHT_TYPES:
        raise TypeError(f"pack: dtype is {name}, but must be {_arrays.listed(WEIGHT_TYPES)}")
    size = 0 if group_size is None else _arrays.integer("pack", "group_size", group_size, 0)

    keeps_integers = _arrays.stand_in(w.dtype).kind in "iu" and (name or name_of(w.dtype)) in QUANTISED
    rounds = name is not None or (w.dtype.kind == "f" and _arrays.is_python(weights, w.ndim))
    w = _integers("weights", w) if keeps_integers else _arrays.as_floats("pack", "weights", w, rounds=rounds)
    per_group = _per_group_shape(w.shape, size)
    packed = _native.pack(
        exported(w),
        groups,
        TYPE_CODES[str(name)] if name else 0,
        size,
        None
        if scales is None
        else _per_group("scales", _arrays.as_floats("pack", "scales", scales, rounds=True), per_group),
        None if zero_points is None else _per_group("zero_points", _integers("zero_points", zero_points), per_group),
        _arrays.thread_limit("pack", threads),
    )
    name = list(TYPE_CODES)[packed.type - 1]
    has_scales = scales is not None or not keeps_integers
    has_zero_points = zero_points is not None or (name.startswith("u") and not keeps_integers)
    return Weights(w.shape, name, size or None, groups, packed, has_scales, has_zero_points)


def largest(dtype: str, zero_point: int | None) -> int:
    """The magnitude that an integer can have, less its zero point, which None leaves open."""
    least, greatest = _RANGES[dtype]
    return greatest - least if zero_point is None else max(greatest - zero_point, zero_point - least)


def may_wrap(largest_input: int, weights: Weights) -> bool:
    """Tell whether the integers of one group can have a sum that the kernels' 32 bits do not hold."""
    if weights.dtype in FLOATS:
        return False
    terms = weights.group_size or math.prod(weights.shape[1:])
    return terms * largest_input * largest(weights.dtype, None if weights._has_zero_points else 0) >= 2**31


def arithmetic_for(routine: str, arithmetic: Arithmetic, weights: Weights) -> int:
    """Inputs are quantised only if their sums are safe."""
    is_unsafe = arithmetic == "int8_activations" and may_wrap(127, weights)
    return _arrays.arithmetic_code(routine, "native" if is_unsafe else arithmetic)


def _integers(name: str, operand: Any) -> Array:
    array = _arrays.as_array("pack", name, operand)
    if name_of(array.dtype) in NARROW_INTEGERS:
        return _arrays.addressable(array)
    if array.dtype.kind not in "iu":
        raise TypeError(f"pack: {name} is {array.dtype}, but must hold integers")
    _arrays.require_fit(
        "pack", name, array, (array < -(2**31)) | (array >= 2**31), "is out of range for any type of weights"
    )
    return array.astype(np.int32)


def _per_group(name: str, values: Array, shape: Shape) -> "_native.Exported":
    if values.shape not in ((), shape[:1], shape):
        raise ValueError(f"pack: {name} has shape {values.shape}, but must have the shape {shape}, {shape[:1]} or ()")
    return exported(np.broadcast_to(values[:, None] if values.ndim == 1 else values, shape))


def _per_group_shape(shape: Shape, group_size: int | None) -> Shape:
    return shape[0], max(-(-math.prod(shape[1:]) // group_size), 1) if group_size else 1
