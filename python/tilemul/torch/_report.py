"""Finding the operators whose bits are still PyTorch's to choose."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tilemul.torch._kernels import Settings, kernels

# These move, choose or compare values, or round each result once, or add in the order of an index. So do all views.
_EXACT = """
    _assert_tensor_metadata _local_scalar_dense _to_copy _unsafe_view abs add all amax amin aminmax any argmax argmin
    as_strided avg_pool2d cat ceil clamp clamp_max clamp_min clone col2im constant_pad_nd copy cumsum div embedding
    embedding_dense_backward empty_like eq equal fill flip floor full_like gather ge gt hardsigmoid hardswish hardtanh
    histc im2col index index_add index_copy index_fill index_select isin isinf isnan isneginf isposinf le leaky_relu lt
    masked_fill masked_scatter masked_select max max_pool2d_with_indices max_pool2d_with_indices_backward maximum min
    minimum mul nan_to_num ne neg new_empty new_empty_strided new_full new_ones new_zeros nll_loss_backward
    nll_loss_forward nonzero ones_like reciprocal reflection_pad1d reflection_pad2d relu repeat replication_pad1d
    replication_pad2d resize roll round rsub scatter select_backward sign slice_backward sort sqrt stack sub
    threshold_backward topk tril triu trunc unsafe_split upsample_nearest1d upsample_nearest2d where zero zeros_like
"""
# These are made of operators that tilemul takes.
_COMPOSED = "_grouped_mm _native_batch_norm_legit_no_training _safe_softmax index_put linear logsumexp mean sum"
_ALWAYS_STEADY, _STEADY_IF_ENABLED = frozenset(_EXACT.split()), frozenset(_COMPOSED.split())


class Report(Counter[str]):
    """How often each operator ran on PyTorch's own kernel, where that may round in another way in another run."""

    def __str__(self) -> str:
        lines = (f"{calls:8}  {name}" for name, calls in self.most_common())
        return (
            "\n".join(["   calls  left to PyTorch", *lines]) if self else "No operator that rounds was left to PyTorch."
        )


_current: ContextVar[Report | None] = ContextVar("report", default=None)


def fell_through(name: str, args: Sequence[Any]) -> None:
    if (found := _current.get()) is None:
        return
    for arg in tree_leaves(args):
        if isinstance(arg, torch.Tensor) and arg.is_cpu and (arg.is_floating_point() or arg.is_complex()):
            found[f"aten::{name} ({str(arg.dtype).removeprefix('torch.')})"] += 1
            return


class _Watch(TorchDispatchMode):
    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = operator.name().removeprefix("aten::")
        has_kernel = partial(torch._C._dispatch_has_kernel_for_dispatch_key, operator.name())
        composite = torch.DispatchKey.CompositeImplicitAutograd
        # Under inference_mode, an operator that is made of others arrives whole.
        if operator.namespace == "aten" and has_kernel(composite) and not has_kernel(torch.DispatchKey.CPU):
            with self:
                return operator._op_dk(composite, *args, **kwargs)
        if not ((name in kernels and Settings.is_enabled) or operator.is_view or _is_steady(name, args, kwargs)):
            fell_through(name, args)
        return operator(*args, **kwargs)


def _is_steady(name: str, args: Any, kwargs: dict[str, Any]) -> bool:
    """A factor on a term, and a complex product, round twice or fuse, as the code at hand does."""
    name = name.partition(".")[0].removesuffix("_")
    is_complex_product = name in ("mul", "div") and any(torch.is_tensor(arg) and arg.is_complex() for arg in args)
    is_listed = name in _ALWAYS_STEADY or (name in _STEADY_IF_ENABLED and Settings.is_enabled)
    return is_listed and kwargs.get("alpha", 1) == 1 and not is_complex_product


@contextmanager
def report() -> Iterator[Report]:
    """Count the operators of this thread that fall through to PyTorch. It slows them, so it is for a trial run."""
    found = Report()
    token = _current.set(found)
    try:
        with _Watch():
            yield found
    finally:
        _current.reset(token)
