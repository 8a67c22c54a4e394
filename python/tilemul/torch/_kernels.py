"""The table of the operators that tilemul takes, and what their kernels share.

A kernel has the arguments of its ATen operator. It returns None, or lets the library raise ValueError, to leave a call
to PyTorch, which then computes it or says what is wrong with it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import torch

from tilemul import _native

if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
    raise ImportError(f"tilemul.torch needs PyTorch 2.10 or later, but this is {torch.__version__}")

native = _native.torch
native.attach(torch.Tensor, torch._C.__file__)
threads = torch.get_num_threads
HAS_TORCHSCRIPT = hasattr(torch.jit, "trace")  # PyTorch 2.16 has none

FLOATS = frozenset((torch.float32, torch.float16, torch.bfloat16))

Kernel = Callable[..., Any]
AnyKernel = TypeVar("AnyKernel", bound=Kernel)

kernels: dict[str, Kernel] = {}
"""By the names of ATen's overloads."""

_HOST = torch.device("cpu")
CPU = torch.DispatchKeySet(torch.DispatchKey.CPU)


class Settings:
    is_enabled = False
    arithmetic = 0  # the library's code for that of linear layers and convolutions


def pytorch_kernel(name: str) -> Kernel:
    """Return the kernel that an overload has now, which can still be called once ours has taken its place."""
    return partial(torch.library.get_kernel(f"aten::{name}", "CPU").call_boxed, CPU)


def takes(name: str, *, out: str | None = None, in_place: str | None = None) -> Callable[[AnyKernel], AnyKernel]:
    """Enter a kernel for an overload, and for those that write its result to `out` or to their first argument."""

    def enter(kernel: AnyKernel) -> AnyKernel:
        def to_out(*args: Any, out: torch.Tensor, **kwargs: Any) -> torch.Tensor | None:
            result = kernel(*args, **kwargs)
            if result is None or result.dtype != out.dtype:
                return None
            return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)

        def to_first(first: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor | None:
            result = kernel(first, *args, **kwargs)
            if result is None or (result.shape, result.dtype) != (first.shape, first.dtype):
                return None
            return first.copy_(result)

        kernels.update({key: form for key, form in ((name, kernel), (out, to_out), (in_place, to_first)) if key})
        return kernel

    return enter


def rows_like(x: torch.Tensor, width: int, dtype: torch.dtype) -> torch.Tensor:
    """An empty result with the leading axes of x. A list is twice as quick as slicing the shape."""
    sizes = list(x.shape)
    sizes[-1] = width
    return torch.empty(*sizes, dtype=dtype, device=_HOST)


def layout_of(*images: torch.Tensor) -> torch.memory_format:
    """As in PyTorch, a result has its channels last if an operand has, and is contiguous otherwise."""
    has_last = any(not x.is_contiguous() and x.is_contiguous(memory_format=torch.channels_last) for x in images)
    return torch.channels_last if has_last else torch.contiguous_format


def are_floats(x: torch.Tensor, y: torch.Tensor | None, z: torch.Tensor | None = None) -> bool:
    """Tell whether all that are given have one of the library's float types, and the same."""
    dtype = x.dtype
    return dtype in FLOATS and (y is None or y.dtype is dtype) and (z is None or z.dtype is dtype)
