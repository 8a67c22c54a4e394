"""Fused attention on arrays, and a cache of keys and values for decoding."""

import copy
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tilemul import _arrays, _native
from tilemul._arrays import FLOATS, Array, Operand, exported, name_of


class Cache:
    """The keys and values that attention has been given so far, for one layer of a model. len counts the positions."""

    def __init__(self) -> None:
        self._stores: list[Array] = []
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def __copy__(self) -> "Cache":
        """A copy goes its own way, so it cannot share the room for later positions."""
        return copy.deepcopy(self)

    def _followed_by(self, k: Array, v: Array) -> list[Array]:
        """Return all keys and all values. The new ones stay only if the caller then sets the length."""
        length = self._length + k.shape[-2]
        if self._length == 0:
            self._stores = [new[..., :0, :].copy() for new in (k, v)]
        for i, (name, new) in enumerate((("k", k), ("v", v))):
            store = self._stores[i]
            if (new.dtype, new.shape[:-2], new.shape[-1]) != (store.dtype, store.shape[:-2], store.shape[-1]):
                raise ValueError(
                    f"attention: {name} is {new.dtype} of shape {new.shape}, but the cache holds {store.dtype} of "
                    f"shape {store[..., : self._length, :].shape}"
                )
            if store.shape[-2] < length:
                self._stores[i] = np.empty((*new.shape[:-2], length + length // 2, new.shape[-1]), new.dtype)
                self._stores[i][..., : self._length, :] = store[..., : self._length, :]
            self._stores[i][..., self._length : length, :] = new
        return [store[..., :length, :] for store in self._stores]


def attention(
    q: Operand,
    k: Operand,
    v: Operand,
    mask: Operand | None = None,
    *,
    causal: bool = False,
    scale: float | None = None,
    cache: Cache | None = None,
    out_dtype: DTypeLike | None = None,
    threads: int | None = None,
) -> Array:
    """Return softmax(scale * q @ k.T + mask) @ v, in float32 and rounded once, in memory linear in the length.

    A query's bits depend only on the keys that it sees. One that sees none gives zeros.

    Args:
        q: (..., heads, queries, depth), or (queries, depth).
        k: (..., heads, keys, depth). Each of fewer heads serves as many consecutive heads of q.
        v: Likewise, with a depth of its own.
        mask: It broadcasts to (..., heads, queries, keys), where the cache's keys count. False hides a key, and floats
            are added to the scores.
        causal: The last query sees all keys, and each earlier one sees one fewer.
        scale: By default 1 / sqrt(depth).
        cache: It holds the keys and values before k and v, which are added to it.
        out_dtype: float32, float16 or bfloat16; by default that of q.
        threads: The most threads to use.

    Raises:
        TypeError: An element type does not fit.
        ValueError: A shape does not fit.
    """
    q, k, v = (_arrays.as_floats("attention", name, operand) for name, operand in (("q", q), ("k", k), ("v", v)))
    if not (2 <= q.ndim == k.ndim == v.ndim and q.shape[:-3] == k.shape[:-3] and k.shape[:-1] == v.shape[:-1]):
        raise ValueError(
            f"attention: q, k and v have the shapes {q.shape}, {k.shape} and {v.shape}, but must be (..., heads, "
            "positions, depth) with the same leading axes, and the same heads and positions in k and v"
        )
    y = np.empty((*q.shape[:-1], v.shape[-1]), q.dtype if out_dtype is None else _arrays.as_dtype(out_dtype))
    if name_of(y.dtype) not in FLOATS or not y.dtype.isnative:
        raise TypeError(f"attention: out_dtype is {y.dtype}, but must be {_arrays.listed(FLOATS)}")
    if cache is not None:
        k, v = cache._followed_by(k, v)
    keys = k.shape[-2]
    _native.attention(
        _heads(q),
        _heads(k),
        _heads(v),
        None if mask is None else _heads(_mask(mask, (*q.shape[:-1], keys))),
        keys - q.shape[-2] if causal else None,
        None if scale is None else float(scale),
        _heads(y),
        None,
        _arrays.thread_limit("attention", threads),
    )
    if cache is not None:
        cache._length = keys
    return y


def _heads(array: Array) -> "_native.Exported":
    """The library takes one axis of sequences."""
    return exported(array.reshape(math.prod(array.shape[:-3]), *array.shape[-3:]) if array.ndim > 4 else array)


def _mask(mask: Any, shape: tuple[int, ...]) -> Array:
    array = _arrays.as_array("attention", "mask", mask)
    if array.dtype.kind in "iu":
        raise TypeError(f"attention: mask is {array.dtype}, but must be bool to hide keys, or floats to add to scores")
    if array.dtype.kind == "f" and array.itemsize > 4:  # as np.where makes it, perhaps with the least float64
        with np.errstate(over="ignore"):
            array = array.astype(np.float32)
    array = array.view(np.uint8) if array.dtype.kind == "b" else _arrays.as_floats("attention", "mask", array)
    if _arrays.broadcast(array.shape, shape) != shape:
        raise ValueError(f"attention: mask has shape {array.shape}, which does not broadcast to the scores' {shape}")
    own = (1,) * (len(shape) - array.ndim) + array.shape
    return np.broadcast_to(array, shape[:-3] + own[-3:])
