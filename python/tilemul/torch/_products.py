"""Matrix products and linear layers."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from tilemul.torch._kernels import CPU, FLOATS, Settings, are_floats, native, rows_like, takes, threads

_TYPES = FLOATS | {torch.float64}
_PORTABLE = 1
_FEW_ROWS = 16
_RUN = 256  # sums restart after so many terms

# The keys of a call that only autograd and the CPU's kernel would see.
_PLAIN = frozenset(
    keys.raw_repr()
    for keys in (
        CPU,
        CPU.add(torch.DispatchKey.AutogradCPU),
        CPU.add(torch.DispatchKey.AutogradCPU).add(torch.DispatchKey.ADInplaceOrView),
    )
)


def product(a: Tensor, b: Tensor, dtype: torch.dtype | None = None, arithmetic: int = _PORTABLE) -> Tensor:
    """a @ b, where b's leading axes are the result's unless it has none."""
    c = a.new_empty((*(b.shape[:-2] or a.shape[:-2]), a.shape[-2], b.shape[-1]), dtype=dtype)
    native.multiply(a, b, c, threads(), arithmetic)
    return c


def _layer(x: Tensor, w: Tensor, bias: Tensor | None, dtype: torch.dtype | None = None) -> Tensor:
    outputs, inputs = w.shape
    y = rows_like(x, outputs, dtype or x.dtype)
    if x.numel() > _FEW_ROWS * inputs and x.dtype is torch.float32:  # gemm packs W better, for the same bits
        native.multiply(x, w.t(), y, threads(), 0)
        return y if bias is None else y.add_(bias)
    native.linear_unpacked(x, w, bias, y, threads(), Settings.arithmetic)
    return y


def _fit(a: Tensor, b: Tensor, axes: int) -> bool:
    return (
        a.dtype in _TYPES
        and b.dtype is a.dtype
        and a.ndim == b.ndim == axes
        and a.shape[:-2] == b.shape[:-2]
        and a.shape[-1] == b.shape[-2]
    )


def _weighted(a: Tensor, b: Tensor, dtype: torch.dtype | None) -> Tensor | None:
    """The product, if rows of a are attention's weights with zeros for a left padding. Runs count from its end."""
    if a.shape[-1] <= _RUN or a.dtype not in FLOATS or a[..., 0].all():
        return None
    terms = (a != 0).view(torch.uint8)
    # One term has no order, so the rows of a one-hot matrix stay together.
    is_weights = ((a.sum(-1, dtype=torch.float32) - 1).abs() < 0.02) & (terms.sum(-1, dtype=torch.int32) > 1)
    starts = terms.argmax(-1) * is_weights
    if not starts.any():
        return None
    c = a.new_empty((*a.shape[:-1], b.shape[-1]), dtype=torch.float32)
    native.multiply_from(a, b, torch.atleast_2d(starts).numpy(), c, threads())
    return c.to(dtype or a.dtype)


def _mm(a: Tensor, b: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    if a.dtype in FLOATS and b.stride(0) == 1:
        return _layer(a, b.t(), None, dtype)
    return product(a, b, dtype, Settings.arithmetic)


def _bmm(a: Tensor, b: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """Never on a matrix engine, whose sums would change with a left padding."""
    c = _weighted(a, b, dtype)
    return product(a, b, dtype) if c is None else c


def _added(multiply: Any, term: Tensor, a: Tensor, b: Tensor, beta: float, alpha: float) -> Tensor | None:
    """alpha * (a @ b) + beta * term, rounded to a 16-bit type only at the end."""
    shape = (*a.shape[:-1], b.shape[-1])
    broadcasts = term.ndim <= len(shape) and all(
        n in (1, m) for n, m in zip(term.shape[::-1], shape[::-1], strict=False)
    )
    if term.dtype is not a.dtype or not broadcasts or isinstance(alpha * beta, complex):
        return None
    wide = torch.promote_types(a.dtype, torch.float32)
    c: Tensor = a.new_zeros(shape, dtype=wide) if alpha == 0 else multiply(a, b, wide)
    if alpha != 1:
        c *= alpha
    if beta != 0:
        c += term if beta == 1 else term.to(wide) * beta
    return c.to(a.dtype)


@takes("mm", out="mm.out")
def mm(a: Tensor, b: Tensor) -> Tensor | None:
    if not _fit(a, b, 2):
        return None
    c = None if b.stride(0) == 1 else _weighted(a, b, None)  # the first is a linear layer's weight
    return _mm(a, b) if c is None else c


@takes("bmm", out="bmm.out")
def bmm(a: Tensor, b: Tensor) -> Tensor | None:
    return _bmm(a, b) if _fit(a, b, 3) else None


@takes("addmm", out="addmm.out", in_place="addmm_")
def addmm(term: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor | None:
    if not _fit(a, b, 2):
        return None
    if alpha == beta == 1 and term.shape == b.shape[1:] and b.stride(0) == 1 and are_floats(a, term):
        return _layer(a, b.t(), term)
    return _added(_mm, term, a, b, beta, alpha)


@takes("baddbmm", out="baddbmm.out", in_place="baddbmm_")
def baddbmm(term: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor | None:
    return _added(_bmm, term, a, b, beta, alpha) if _fit(a, b, 3) else None


@takes("mv")
def mv(a: Tensor, x: Tensor) -> Tensor | None:
    return _mm(a, x[:, None])[:, 0] if x.ndim == 1 and _fit(a, x[:, None], 2) else None


@takes("addmv", out="addmv.out", in_place="addmv_")
def addmv(term: Tensor, a: Tensor, x: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor | None:
    y = addmm(term[..., None], a, x[:, None], beta=beta, alpha=alpha) if x.ndim == 1 else None
    return None if y is None else y[:, 0]


@takes("dot")
def dot(x: Tensor, y: Tensor) -> Tensor | None:
    z = mv(x[None], y)
    return None if z is None else z[0]


def needs_autograd(x: Tensor, w: Tensor, bias: Tensor | None) -> bool:
    if torch.is_grad_enabled() and (x.requires_grad or w.requires_grad or (bias is not None and bias.requires_grad)):
        return True
    return bool(forward_ad._current_level >= 0)


def linear_by_parts(x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    """PyTorch's own parts would round a 16-bit product before the bias, but only if x is not contiguous."""
    is_usual = x.ndim > 0 and w.ndim == 2 and (bias is None or (bias.ndim == 1 and bias.dtype is w.dtype))
    if not is_usual or x.layout != torch.strided or w.layout != torch.strided or x.is_nested:
        return torch.ops.aten.linear.default.decompose(x, w, bias)
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    y = torch.mm(rows, w.t()) if bias is None else torch.addmm(bias, rows, w.t())
    return y if x.ndim == 2 else torch.ops.aten._unsafe_view(y, (*x.shape[:-1], y.shape[1]))


def linear(keys: Any, x: Tensor, w: Tensor, bias: Tensor | None = None) -> Tensor:
    """This one stands above autograd. Where nothing else needs to see the call, it goes straight to the library."""
    is_plain = keys.raw_repr() in _PLAIN and not needs_autograd(x, w, bias) and are_floats(x, w, bias)
    if is_plain and x.ndim > 0 and (bias is None or bias.shape == w.shape[:1]):
        try:
            return _layer(x.contiguous(), w, bias)
        except ValueError:
            pass  # the parts take a weight of one axis, or say what does not fit
    return linear_by_parts(x, w, bias)
