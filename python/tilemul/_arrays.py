"""What every function does with its arguments: arrays and tensors, element types, counts and choices."""

import importlib
import operator
from collections.abc import Collection
from itertools import zip_longest
from typing import Any, Literal, Protocol, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tilemul import _native, _tensors


class Tensor(Protocol):
    """Anything that shares its memory through DLPack."""

    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


Array = NDArray[Any]
Operand = ArrayLike | Tensor
DType = np.dtype[Any]
Shape = tuple[int, ...]
Arithmetic = Literal["native", "portable", "tf32", "int8_activations", "fast"]

# Types go by name, so that ml_dtypes is imported only where one of its own has to be made.
BLAS_TYPES = ("float32", "float64", "complex64", "complex128")
FLOATS = ("float32", "float16", "bfloat16")
NARROW_INTEGERS = ("int16", "int8", "uint8", "int4", "uint4")
TYPE_CODES = {name: code for code, name in enumerate((*BLAS_TYPES, *FLOATS[1:], "int32", *NARROW_INTEGERS), 1)}

# For each type of ml_dtypes, the least of NumPy's own that holds its values.
_STAND_INS: dict[str, DType] = {"bfloat16": np.dtype("f4"), "int4": np.dtype("i1"), "uint4": np.dtype("u1")}
_EXPORTABLE = frozenset(np.dtype(name) for name in TYPE_CODES if name not in _STAND_INS)
_ARITHMETICS = get_args(Arithmetic)


def name_of(dtype: DType) -> str:
    """As dtype.name, which takes microseconds."""
    return str(dtype.type.__name__)


def stand_in(dtype: DType) -> DType:
    return _STAND_INS.get(name_of(dtype), dtype)


def as_dtype(dtype: Any) -> DType:
    if isinstance(dtype, str) and dtype in _STAND_INS:
        importlib.import_module("ml_dtypes")
    result: DType = np.dtype(dtype)
    return result


def as_array(routine: str, name: str, operand: Any) -> Array:
    if type(operand) is np.ndarray:
        return operand
    if isinstance(operand, np.ndarray | np.generic) or not hasattr(operand, "__dlpack__"):
        array = np.asanyarray(operand)
        parts = [array, *nested_arrays(operand, array.ndim)]
        if any(type(part) is not np.ndarray and np.ma.is_masked(part) for part in parts):
            raise TypeError(f"{routine}: {name} has masked elements; give them a value with filled")
        return np.asarray(array)
    try:
        return _from_dlpack(_tensors.resolved(routine, name, operand))
    except (BufferError, RuntimeError) as error:
        dtype, device = getattr(operand, "dtype", "unknown"), getattr(operand, "device", "unknown")
        raise TypeError(
            f"{routine}: cannot read {name}, a {type(operand).__name__} of type {dtype} on device {device}: {error}"
        ) from error


def nested_arrays(operand: Any, axes: int) -> list[Any]:
    """The arrays in a nested sequence of so many axes, or else the operand itself. NumPy drops their masks."""
    if not isinstance(operand, list | tuple):
        return [operand] if axes > 0 else []
    return [array for part in operand for array in nested_arrays(part, axes - 1)] if axes > 1 else []


def _from_dlpack(tensor: Any) -> Array:
    try:
        return np.from_dlpack(tensor)
    except (BufferError, RuntimeError):  # NumPy has no bfloat16
        capsule = _tensors.capsule_of(tensor)
        is_writable = _tensors.is_writable(tensor, capsule)
        if (bits := _native.bfloat16_bits(capsule)) is None:
            raise
    if not is_writable:
        bits.flags.writeable = False
    return bits.view(as_dtype("bfloat16"))


def is_python(operand: Any, axes: int) -> bool:
    """Python's own numbers have no width that their user chose."""
    return isinstance(operand, list | tuple | float) and not nested_arrays(operand, axes)


def as_floats(routine: str, name: str, operand: Any, also: tuple[str, ...] = (), *, rounds: bool = False) -> Array:
    """Python's own floats become float32, and so do integers that it holds. A wider array does only if `rounds`."""
    array = as_array(routine, name, operand)
    if name_of(array.dtype) in FLOATS + also:
        return addressable(array)
    kind = stand_in(array.dtype).kind
    if kind not in "biuf":
        raise TypeError(f"{routine}: {name} is {array.dtype}, but must hold real numbers")
    if kind == "f" and not (rounds or is_python(operand, array.ndim)):
        raise TypeError(f"{routine}: {name} is {array.dtype}, but layers work in float32; round it with astype")
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = array.astype(np.float32)
        if kind == "f":
            require_fit(routine, name, array, np.isinf(rounded) & np.isfinite(array), "is out of range for float32")
        elif not rounds:
            require_fit(routine, name, array, rounded.astype(array.dtype) != array, "float32 would round")
    return rounded


def require_fit(routine: str, name: str, array: Array, misfits: Array, cause: str) -> None:
    if misfits.any():
        index = tuple(np.argwhere(misfits)[0].tolist())
        raise ValueError(f"{routine}: {name}{list(index) or ''} is {array[index]}, which {cause}")


def as_output(routine: str, out: Any, out_dtype: Any) -> Array:
    if out_dtype is not None:
        raise TypeError(f"{routine}: out and out_dtype cannot both be given")
    if isinstance(out, np.generic) or not hasattr(out, "__dlpack__"):
        raise TypeError(f"{routine}: out is a {type(out).__name__}, but must be an array or a DLPack tensor")
    return as_array(routine, "out", out)


def require_writable(routine: str, out: Any, target: Array) -> None:
    if not target.flags.writeable:
        raise ValueError(f"{routine}: out is read-only") if isinstance(out, np.ndarray) else _tensors.read_only(routine)


def store(routine: str, sums: Array, target: Array) -> None:
    """Convert the sums to the target's type. Integers must all be in its range, or none is stored."""
    if sums.dtype.kind == "i" and (limits := _narrow_range(target.dtype)) is not None:
        misfits = (sums < limits[0]) | (sums > limits[1])
        if misfits.any():
            index = tuple(np.argwhere(misfits)[0].tolist())
            raise OverflowError(
                f"{routine}: result{list(index) or ''} is {sums[index]}, which is out of range for "
                f"{name_of(target.dtype)}; ask for a wider type with out or out_dtype"
            )
    target[...] = sums


def _narrow_range(dtype: DType) -> tuple[int, int] | None:
    """The whole numbers that a type spans, if an int64 can lie beyond them."""
    if dtype.itemsize > 4:
        return None
    types = importlib.import_module("ml_dtypes")  # whose functions know NumPy's types too
    limits = types.iinfo(dtype.type) if "int" in name_of(dtype) else types.finfo(dtype.type)
    return (int(limits.min), int(limits.max)) if int(limits.max) < 2**63 else None


def is_usable(array: Array, dtype: DType) -> bool:
    """Tell whether the library can address the array as it is. A complex field of a record may be aligned, yet not."""
    return (
        array.dtype == dtype
        and array.flags.aligned
        and (dtype.kind != "c" or all(stride % dtype.itemsize == 0 for stride in array.strides))
    )


def addressable(array: Array) -> Array:
    native = np.dtype(array.dtype.type)
    return array if is_usable(array, native) else array.astype(native)


def exported(array: Array) -> "_native.Exported":
    """NumPy exports no type of ml_dtypes, so such an array goes as its bits and its type."""
    if array.dtype in _EXPORTABLE:
        return array
    return array.view(f"u{array.itemsize}"), TYPE_CODES[name_of(array.dtype)]


def broadcast(first: Shape, second: Shape) -> Shape | None:
    """As numpy.broadcast_shapes, which takes microseconds and stops at 32 axes."""
    if first == second or not first or not second:
        return first or second
    pairs = list(zip_longest(reversed(first), reversed(second), fillvalue=1))
    if any(x != y and 1 not in (x, y) for x, y in pairs):
        return None
    return tuple(y if x == 1 else x for x, y in reversed(pairs))


def integer(routine: str, name: str, value: Any, least: int = -(2**63)) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{routine}: {name} is {value!r}, but must be an integer") from None
    if not least <= number < 2**63:
        raise ValueError(f"{routine}: {name} is {number}, but must be at least {least} and fit 64 bits")
    return number


def thread_limit(routine: str, threads: int | None) -> int:
    if threads is None:
        return 0
    count = operator.index(threads)
    if count < 1:
        raise ValueError(f"{routine}: threads is {count}, but must be at least 1, or None")
    return min(count, 2**31 - 1)


def listed(choices: Collection[Any]) -> str:
    *others, last = map(str, choices)
    return f"{', '.join(others)} or {last}"


def choice(routine: str, name: str, value: Any, choices: tuple[Any, ...]) -> int:
    if value not in choices:
        raise ValueError(f"{routine}: {name} is {value!r}, but must be {listed([repr(one) for one in choices])}")
    return choices.index(value)


def arithmetic_code(routine: str, arithmetic: Arithmetic) -> int:
    return choice(routine, "arithmetic", arithmetic, _ARITHMETICS)
