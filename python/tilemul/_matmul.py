"""numpy.matmul's rules for types and shapes. The extension takes it from there."""

import operator
from itertools import zip_longest
from typing import Any, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tilemul import _native


class Tensor(Protocol):
    """Anything that shares its memory through DLPack."""

    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


Array = NDArray[Any]
Shape = tuple[int, ...]
Out = TypeVar("Out", bound=Tensor)

_TYPES = frozenset(map(np.dtype, (np.float32, np.float64, np.complex64, np.complex128)))
_MOST_THREADS = 2**31 - 1


@overload
def matmul(
    a: ArrayLike | Tensor,
    b: ArrayLike | Tensor,
    /,
    out: None = None,
    *,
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
    threads: int | None = None,
    device: str | None = None,
    verify: bool | None = None,
) -> Any:
    """Return the matrix product of a and b, by the rules of numpy.matmul.

    The bits of each element depend only on its row of a and its column of b.

    Args:
        a: An array, a DLPack tensor in host memory, or a nested sequence. Leading axes broadcast, and a vector counts
            as one row.
        b: The same; a vector counts as one column. The common type of a and b must be float32, float64, complex64 or
            complex128.
        out: An array or tensor to write the result to and return. It may overlap a or b.
        threads: The most threads to use. The default is get_num_threads().
        device: Where host arrays are multiplied: "cpu", "auto", or a list such as "cpu,cuda:0". The default is
            TILEMUL_DEVICE.
        verify: Whether to check the product by checksums, and repair it. The default is TILEMUL_VERIFY.

    Returns:
        out, or else a new NumPy array; for two vectors, a NumPy scalar.

    Raises:
        TypeError: The element types do not fit.
        ValueError: The shapes do not fit, out is read-only, or the device is unknown.
        RuntimeError: A device failed, or a fault could not be repaired.
    """
    limit = 0 if threads is None else _thread_limit(threads)
    if out is None and _are_plain_matrices(a, b):
        c = np.empty((len(a), b.shape[1]), a.dtype)
        _native.multiply(a, b, c, limit, device, verify)
        return c

    a, b = _as_array(a, "a"), _as_array(b, "b")
    dtype = _common_type(a, b)
    stack, core = _result_shape(a.shape, b.shape)
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if out is None:
        c = np.empty(stack + core, dtype)
        _multiply(a, b, c, limit, device, verify)
        return c if c.ndim else c[()]

    target = _as_output(out, dtype, stack, core)
    in_place = _is_usable(target, dtype) and not (np.may_share_memory(target, a) or np.may_share_memory(target, b))
    c = target if in_place else np.empty(target.shape, dtype)
    _multiply(a, b, c, limit, device, verify)
    if not in_place:
        target[...] = c
    return out


def _are_plain_matrices(a: Any, b: Any) -> bool:
    """Tell whether none of the rules below applies. Going through them takes longer than a small product."""
    return (
        type(a) is type(b) is np.ndarray
        and a.ndim == b.ndim == 2
        and a.shape[1] == len(b)
        and (dtype := a.dtype) in _TYPES
        and _is_usable(a, dtype)
        and _is_usable(b, dtype)
    )


def _as_array(operand: Any, name: str) -> Array:
    if isinstance(operand, np.ndarray) or not hasattr(operand, "__dlpack__"):
        return np.asarray(operand)
    try:
        return np.from_dlpack(operand)
    except (BufferError, RuntimeError) as error:
        dtype, device = getattr(operand, "dtype", "unknown"), getattr(operand, "device", "unknown")
        raise TypeError(
            f"matmul: cannot read {name}, a {type(operand).__name__} of type {dtype} on device {device}: {error}"
        ) from error


def _common_type(a: Array, b: Array) -> np.dtype[Any]:
    if a.dtype.kind in "biufc" and b.dtype.kind in "biufc":
        dtype = np.promote_types(a.dtype, b.dtype)
        if dtype in _TYPES:
            return dtype
    raise TypeError(
        f"matmul: a is {a.dtype} and b is {b.dtype}, but their common type must be float32, float64, complex64 or "
        "complex128; convert one with astype"
    )


def _result_shape(a: Shape, b: Shape) -> tuple[Shape, Shape]:
    """Return the axes of the stack, and those of one product."""
    if not a or not b:
        raise _shape_error(a, b, "both need at least one axis")
    rows = b[-2] if len(b) > 1 else b[0]
    if a[-1] != rows:
        raise _shape_error(a, b, f"{a[-1]} columns do not match {rows} rows")
    stack = _broadcast(a[:-2], b[:-2])
    if stack is None:
        raise _shape_error(a, b, f"the stacks {a[:-2]} and {b[:-2]} do not broadcast")
    return stack, a[-2:-1] + b[1:][-1:]


def _shape_error(a: Shape, b: Shape, cause: str) -> ValueError:
    return ValueError(f"matmul: a has shape {a} and b has shape {b}, but {cause}")


def _broadcast(first: Shape, second: Shape) -> Shape | None:
    """As numpy.broadcast_shapes, which takes microseconds and stops at 32 axes."""
    if first == second or not first or not second:
        return first or second
    pairs = list(zip_longest(reversed(first), reversed(second), fillvalue=1))
    if any(x != y and 1 not in (x, y) for x, y in pairs):
        return None
    return tuple(y if x == 1 else x for x, y in reversed(pairs))


def _thread_limit(threads: int) -> int:
    count = operator.index(threads)
    if count < 1:
        raise ValueError(f"matmul: threads is {count}, but must be at least 1, or None")
    return min(count, _MOST_THREADS)


def _as_output(out: Any, dtype: np.dtype[Any], stack: Shape, core: Shape) -> Array:
    if not hasattr(out, "__dlpack__"):
        raise TypeError(f"matmul: out is a {type(out).__name__}, but must be an array or a DLPack tensor")
    target = _as_array(out, "out")
    if not np.can_cast(dtype, target.dtype, "same_kind"):
        raise TypeError(f"matmul: out is {target.dtype}, which cannot hold a result of type {dtype}")
    own_stack = target.shape[: max(target.ndim - len(core), 0)]
    if target.shape != own_stack + core or _broadcast(stack, own_stack) != own_stack:
        raise ValueError(f"matmul: out has shape {target.shape}, but the result has shape {stack + core}")
    if not target.flags.writeable:
        hint = "" if isinstance(out, np.ndarray) else "; writing to a tensor needs DLPack 1.0 and NumPy 2.2.5 or later"
        raise ValueError(f"matmul: out is read-only{hint}")
    return target


def _is_usable(array: Array, dtype: np.dtype[Any]) -> bool:
    """Tell whether the library can address the array as it is. A complex field of a record may be aligned, yet not."""
    return (
        array.dtype == dtype
        and array.flags.aligned
        and (dtype.kind != "c" or all(stride % dtype.itemsize == 0 for stride in array.strides))
    )


def _multiply(a: Array, b: Array, c: Array, threads: int, device: str | None, verify: bool | None) -> None:
    dtype = c.dtype
    a = a if _is_usable(a, dtype) else a.astype(dtype)
    b = b if _is_usable(b, dtype) else b.astype(dtype)
    if b.ndim == 1:
        b, c = b[:, None], c[..., None]
    if a.ndim == 1:
        a, c = a[None], c[..., None, :]
    _native.multiply(a, b, c, threads, device, verify)
