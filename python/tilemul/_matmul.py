"""numpy.matmul's rules for types and shapes. The extension takes it from there."""

from functools import lru_cache
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tilemul import _arrays, _cuda, _native
from tilemul._arrays import (
    BLAS_TYPES,
    FLOATS,
    NARROW_INTEGERS,
    Arithmetic,
    Array,
    DType,
    Shape,
    Tensor,
    exported,
    is_usable,
    name_of,
)

Out = TypeVar("Out", bound=Tensor)

_PLAIN_TYPES = frozenset(map(np.dtype, BLAS_TYPES))


@overload
def matmul(
    a: ArrayLike | Tensor,
    b: ArrayLike | Tensor,
    /,
    out: None = None,
    *,
    out_dtype: DTypeLike | None = None,
    zero_points: tuple[int, int] | None = None,
    arithmetic: Arithmetic = "native",
    threads: int | None = None,
    device: str | None = None,
    verify: bool | None = None,
) -> Any: ...
@overload
def matmul(
    a: ArrayLike | Tensor,
    b: ArrayLike | Tensor,
    /,
    out: Out | tuple[Out],
    *,
    zero_points: tuple[int, int] | None = None,
    arithmetic: Arithmetic = "native",
    threads: int | None = None,
    device: str | None = None,
    verify: bool | None = None,
) -> Out: ...
def matmul(
    a: Any,
    b: Any,
    /,
    out: Any = None,
    *,
    out_dtype: DTypeLike | None = None,
    zero_points: tuple[int, int] | None = None,
    arithmetic: Arithmetic = "native",
    threads: int | None = None,
    device: str | None = None,
    verify: bool | None = None,
) -> Any:
    """Return the matrix product of a and b, by the rules of numpy.matmul.

    The bits of each element depend only on its row of a and its column of b.

    Args:
        a: An array, a DLPack tensor, or a nested sequence. Leading axes broadcast, and a vector counts as one row.
            CUDA tensors are multiplied where they are, on the caller's stream.
        b: The same; a vector counts as one column. The common type of a and b must be a float of 16, 32 or 64 bits,
            or a complex type. Or both may be int16, int8, uint8, int4 or uint4, for the true sums, by default in int32.
        out: An array or tensor to write the result to and return. It may overlap a or b.
        out_dtype: The type of a new result. A product of 16-bit floats is summed in float32, and rounded once.
        zero_points: For integers: a and b stand for their elements less these.
        arithmetic: portable gives 16-bit floats the same bits on every machine, and tf32 lets a GPU round float32.
            fast takes fewer multiplications for large matrices, with larger errors.
        threads: The most threads to use. The default is get_num_threads().
        device: Where host arrays are multiplied: "cpu", "auto", or a list such as "cpu,cuda:0". The default is
            TILEMUL_DEVICE.
        verify: Whether to check the product by checksums, and repair it. The default is TILEMUL_VERIFY.

    Returns:
        out, or else a new NumPy array; for two vectors, a NumPy scalar; for CUDA tensors, a new one of their kind.

    Raises:
        TypeError: The element types do not fit, or an array has masked elements.
        ValueError: The shapes do not fit, out is read-only, or the device is unknown.
        OverflowError: A sum of integers does not fit the type of the result.
        RuntimeError: A device failed, or a fault could not be repaired.
    """
    limit = 0 if threads is None else _arrays.thread_limit("matmul", threads)
    mode = 0 if arithmetic == "native" else _arrays.arithmetic_code("matmul", arithmetic)
    if device is not None and not isinstance(device, str):
        raise TypeError(f"matmul: device is {device!r}, but must be a string such as 'auto' or 'cuda:0', or None")
    if verify is not None:
        verify = bool(_arrays.choice("matmul", "verify", verify, (False, True)))
    # Each helper that is called adds a tenth to the time of a small product.
    are_arrays = type(a) is type(b) is np.ndarray
    if are_arrays and out is None and out_dtype is None and zero_points is None and _are_plain_matrices(a, b):
        c = np.empty((len(a), b.shape[1]), a.dtype)
        _native.multiply(a, b, c, limit, mode, device, verify, (0, 0))
        return c
    if not (are_arrays and (out is None or type(out) is np.ndarray)):
        if isinstance(out, tuple) and len(out) == 1:
            (out,) = out
        if _cuda.any_on_gpu(a, b, out):
            if device is not None or verify:
                raise ValueError(
                    f"matmul: {'verify' if verify else 'device'} is for host arrays, not for tensors on a GPU"
                )
            return _matmul_on_gpu(a, b, out, out_dtype, zero_points, mode)
        a, b = _arrays.as_array("matmul", "a", a), _arrays.as_array("matmul", "b", b)

    dtype = _result_type(a.dtype, b.dtype)
    stack, core = _result_shape(a.shape, b.shape)
    options = (limit, mode, device, verify, _zero_points(zero_points, dtype))
    if out is None and out_dtype is None:
        c = np.empty(stack + core, dtype)
        if (sums := _multiply(a, b, c, dtype, options)) is not c:
            _arrays.store("matmul", sums, c)
        return c if c.ndim else c[()]

    target = _target(out, out_dtype, dtype, stack, core)
    written = _written_type(dtype, target.dtype)
    overlaps = np.may_share_memory(target, a) or np.may_share_memory(target, b)
    in_place = is_usable(target, written) and not overlaps
    c = target if in_place else np.empty(target.shape, written)
    if (sums := _multiply(a, b, c, dtype, options)) is not target:
        _arrays.store("matmul", sums, target)
    return out if out is not None else target if target.ndim else target[()]


def _matmul_on_gpu(a: Any, b: Any, out: Any, out_dtype: Any, zero_points: Any, arithmetic: int) -> Any:
    call = _cuda.Call("matmul", a=a, b=b, out=out)
    a, b = call.resolved(a=a, b=b)
    stack, core = _result_shape(tuple(a.shape), tuple(b.shape))
    c = call.result(stack + core, a, b, out, out_dtype)
    call.multiply(*_as_matrices(a, b, c), arithmetic, _zero_points(zero_points, a.dtype))
    return c


def _are_plain_matrices(a: Array, b: Array) -> bool:
    """Tell whether none of the rules below applies."""
    return (
        a.ndim == b.ndim == 2
        and a.shape[1] == len(b)
        and (dtype := a.dtype) is b.dtype
        and dtype in _PLAIN_TYPES
        and (a.flags.aligned and b.flags.aligned if dtype.kind == "f" else is_usable(a, dtype) and is_usable(b, dtype))
    )


@lru_cache
def _result_type(a: DType, b: DType) -> DType:
    names = name_of(a), name_of(b)
    if names[0] in NARROW_INTEGERS and names[1] in NARROW_INTEGERS:
        return np.dtype(np.int32)
    if names == ("bfloat16", "bfloat16"):
        return np.dtype(a.type)
    left, right = _arrays.stand_in(a), _arrays.stand_in(b)
    if left.kind in "biufc" and right.kind in "biufc":
        dtype = np.promote_types(left, right)
        if name_of(dtype) in BLAS_TYPES + FLOATS:
            return dtype
    raise TypeError(
        f"matmul: a is {a} and b is {b}, but their common type must be {_arrays.listed(FLOATS[1:] + BLAS_TYPES)}, "
        f"unless both are {_arrays.listed(NARROW_INTEGERS)}; convert one with astype"
    )


def _written_type(result: DType, target: DType) -> DType:
    """The sums of 16-bit floats reach any output with one rounding."""
    if result.itemsize > 2:
        return result
    return np.dtype(target.type if name_of(target) in FLOATS else np.float32)


def _zero_points(pair: Any, dtype: Any) -> tuple[int, int]:
    if pair is None:
        return 0, 0
    if "int" not in str(dtype):
        raise TypeError(f"matmul: zero_points needs integers in both a and b, but their common type is {dtype}")
    if np.shape(pair) != (2,):
        raise TypeError(f"matmul: zero_points is {pair!r}, but must be a pair of integers")
    return _arrays.integer("matmul", "a zero point", pair[0]), _arrays.integer("matmul", "a zero point", pair[1])


@lru_cache
def _result_shape(a: Shape, b: Shape) -> tuple[Shape, Shape]:
    """Return the axes of the stack, and those of one product."""
    if not a or not b:
        raise _shape_error(a, b, "both need at least one axis")
    rows = b[-2] if len(b) > 1 else b[0]
    if a[-1] != rows:
        raise _shape_error(a, b, f"{a[-1]} columns do not match {rows} rows")
    stack = _arrays.broadcast(a[:-2], b[:-2])
    if stack is None:
        raise _shape_error(a, b, f"the stacks {a[:-2]} and {b[:-2]} do not broadcast")
    return stack, a[-2:-1] + b[1:][-1:]


def _shape_error(a: Shape, b: Shape, cause: str) -> ValueError:
    return ValueError(f"matmul: a has shape {a} and b has shape {b}, but {cause}")


def _target(out: Any, out_dtype: Any, dtype: DType, stack: Shape, core: Shape) -> Array:
    if out is None:
        target = np.empty(stack + core, _arrays.as_dtype(out_dtype))
    else:
        target = _arrays.as_output("matmul", out, out_dtype)
    if target.dtype != dtype and not np.can_cast(_arrays.stand_in(dtype), _arrays.stand_in(target.dtype), "same_kind"):
        raise TypeError(f"matmul: out is {target.dtype}, which cannot hold a result of type {dtype}")
    own_stack = target.shape[: max(target.ndim - len(core), 0)]
    if target.shape != own_stack + core or _arrays.broadcast(stack, own_stack) != own_stack:
        raise ValueError(f"matmul: out has shape {target.shape}, but the result has shape {stack + core}")
    _arrays.require_writable("matmul", out, target)
    return target


def _as_input(array: Array, result: DType) -> Array:
    """The library itself mixes narrow integers, and floats of up to 32 bits."""
    kept = result.kind == "i" or (name_of(array.dtype) in FLOATS and name_of(result) in FLOATS)
    return _arrays.addressable(array) if kept else array.astype(result)


def _as_matrices(a: Any, b: Any, c: Any) -> tuple[Any, Any, Any]:
    if len(b.shape) == 1:
        b, c = b[:, None], c[..., None]
    if len(a.shape) == 1:
        a, c = a[None], c[..., None, :]
    return a, b, c


def _multiply(a: Array, b: Array, c: Array, result: DType, options: tuple[Any, ...]) -> Array:
    """Return c with the product in it, or a new array of int64 if an int32 c might not hold the sums."""
    a = a if is_usable(a, result) else _as_input(a, result)
    b = b if is_usable(b, result) else _as_input(b, result)
    left, right, product = _as_matrices(a, b, c)
    if _native.multiply(exported(left), exported(right), exported(product), *options):
        return c
    sums = np.zeros(c.shape, np.int64)
    _native.add_exactly(exported(left), exported(right), _as_matrices(a, b, sums)[2], *options)
    return sums
