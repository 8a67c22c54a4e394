"""Putting tilemul's kernels into PyTorch's dispatcher, and taking them out.

They stand in for the CPU's kernels, below autograd, autocast and every mode, which therefore work as before.
"""

import threading
import warnings
from contextlib import ExitStack
from typing import Any, Literal

import torch

from tilemul import _arrays

# Each of these enters its kernels in the table.
from tilemul.torch import _attention, _borrowed, _convolutions, _norms, _products, _rows  # noqa: F401
from tilemul.torch._kernels import HAS_TORCHSCRIPT, Kernel, Settings, kernels, pytorch_kernel
from tilemul.torch._report import fell_through

_lock = threading.RLock()
_undo: ExitStack | None = None


class Enabled:
    """What enable returns. The end of a with statement puts back what was before."""

    def __init__(self, was_enabled: bool, arithmetic: int) -> None:
        self._was_enabled, self._arithmetic = was_enabled, arithmetic

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        Settings.arithmetic = self._arithmetic
        if not self._was_enabled:
            disable()


def enable(*, arithmetic: Literal["native", "portable"] = "native") -> Enabled:
    """Run PyTorch's operators on the CPU through tilemul, in all threads of this process.

    Args:
        arithmetic: portable keeps 16-bit floats off a matrix engine, so that all machines give the same bits.
    """
    global _undo
    code = _arrays.choice("enable", "arithmetic", arithmetic, ("native", "portable"))
    with _lock:
        enabled = Enabled(_undo is not None, Settings.arithmetic)
        if _undo is None:
            with ExitStack() as undo:
                _register(undo)
                _stop_fusing(undo)
                _undo = undo.pop_all()
        Settings.is_enabled, Settings.arithmetic = True, code
    return enabled


def disable() -> None:
    """Give PyTorch its own kernels back. Packed layers stay packed."""
    global _undo
    with _lock:
        if _undo is not None:
            _undo.close()
            _undo, Settings.is_enabled = None, False


def _register(undo: ExitStack) -> None:
    library = torch.library.Library("aten", "IMPL")
    undo.callback(library._destroy)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name, kernel in kernels.items():
            library.impl(name, _or_else(name, kernel, pytorch_kernel(name)), "CPU")
        for key in ("CPU", "AutogradCPU"):
            library.impl("linear", _products.linear, key, with_keyset=True)


def _or_else(name: str, ours: Kernel, theirs: Kernel) -> Kernel:
    def kernel(*args: Any, **kwargs: Any) -> Any:
        try:
            result = ours(*args, **kwargs)
        except ValueError:
            result = None
        if result is None:
            result = theirs(*args, **kwargs)
            fell_through(name, args)
        return result

    return kernel


def _stop_fusing(undo: ExitStack) -> None:
    """PyTorch's compilers, and its fused transformer layers, bring kernels that the dispatcher never sees."""
    undo.callback(torch.compiler.set_stance("force_eager").__exit__, None, None, None)
    if HAS_TORCHSCRIPT:
        undo.callback(torch._C._jit_override_can_fuse_on_cpu, torch._C._jit_can_fuse_on_cpu())
        torch._C._jit_override_can_fuse_on_cpu(False)
    undo.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
    torch.backends.mha.set_fastpath_enabled(False)
