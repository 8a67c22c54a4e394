"""What DLPack does not say of a tensor: whether its memory holds its values, and whether that may be written."""

import sys
from typing import Any

from tilemul import _native


class ReadOnlyError(TypeError, ValueError):
    """NumPy raises ValueError for an array that is read-only, and JAX raises TypeError for its immutable kind."""


def read_only(routine: str) -> ReadOnlyError:
    return ReadOnlyError(
        f"{routine}: out is read-only, or does not say that it may be written, which takes DLPack 1.0 and, in host "
        "memory, NumPy 2.2.5"
    )


def library_of(tensor: Any) -> str | None:
    """One whose tensors are all mutable, and whose current stream we know how to ask for."""
    for name, kind in (("torch", "Tensor"), ("cupy", "ndarray")):
        if isinstance(tensor, getattr(sys.modules.get(name), kind, ())):
            return name
    return None


def detached(operand: Any) -> Any:
    """For a function that copies values, and so is no step of a computation that has gradients."""
    return operand.detach() if library_of(operand) == "torch" else operand


def resolved(routine: str, name: str, tensor: Any) -> Any:
    """Return a tensor whose memory holds these values. PyTorch defers negating, conjugating and zeroing."""
    if library_of(tensor) != "torch":
        return tensor
    if type(tensor).__torch_dispatch__ is not sys.modules["torch"].Tensor.__torch_dispatch__:
        raise TypeError(f"{routine}: {name} is a {type(tensor).__name__}, whose memory need not hold its values")
    if not (tensor.is_neg() or tensor.is_conj() or tensor._is_zerotensor()):
        return tensor
    if name == "out":
        raise TypeError(f"{routine}: out is a lazily negated, conjugated or zero tensor, which cannot be written")
    return tensor.clone()


def capsule_of(tensor: Any, **options: Any) -> Any:
    try:
        return tensor.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # its producer is older than that version
        return tensor.__dlpack__(**options)


def is_writable(tensor: Any, capsule: Any) -> bool:
    stated = _native.is_writable(capsule)
    return library_of(tensor) is not None if stated is None else stated
