"""Operators that keep PyTorch's kernels, which are run so that their result holds still."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from tilemul.torch._kernels import FLOATS, Kernel, native, pytorch_kernel, takes, threads


def _alone(theirs: Kernel, *args: Any, **kwargs: Any) -> Any:
    """On one thread. These cut their sums by thread, or round the end of a thread's share in another way."""
    team = threads()
    native.limit_team(1)
    try:
        return theirs(*args, **kwargs)
    finally:
        native.limit_team(team)


def _widened(theirs: Kernel, *args: Any, **kwargs: Any) -> Any:
    """In float64, where their vector and scalar code differ so little that rounding nearly always hides it."""
    types = {arg.dtype for arg in args if isinstance(arg, Tensor) and (arg.is_floating_point() or arg.is_complex())}
    if len(types) != 1 or not types <= FLOATS or any(isinstance(arg, complex) for arg in args):
        return None
    dtype = types.pop()
    return tree_map_only(Tensor, lambda y: y.to(dtype), theirs(*tree_map_only(Tensor, Tensor.double, args), **kwargs))


_ALONE = """
    _index_put_impl_ gelu_backward native_batch_norm_backward native_group_norm_backward native_layer_norm_backward
    silu_backward _weight_norm_interface_backward
"""
_WIDENED = """
    _adaptive_avg_pool2d acos asin atan atan2 cosh elu erfc exp2 expm1 log10 log1p log2 log_sigmoid_forward logaddexp
    mish pow.Scalar pow.Tensor_Tensor sinh softplus tan upsample_bicubic2d upsample_bilinear2d upsample_linear1d
    std.correction std_mean.correction var.correction var_mean.correction
"""

for _name in _ALONE.split():
    takes(_name)(partial(_alone, pytorch_kernel(_name)))
for _name in _WIDENED.split():
    takes(_name, in_place=f"{_name}_" if _name in ("elu", "mish") else None)(partial(_widened, pytorch_kernel(_name)))

_rsqrt, _pow = pytorch_kernel("rsqrt"), pytorch_kernel("pow.Tensor_Scalar")


@takes("rsqrt", in_place="rsqrt_")
def rsqrt(x: Tensor) -> Any:
    """In float32 it is a root and a quotient. In 16 bits, only the scalar code rounds between them."""
    if x.dtype is torch.float32:
        return _rsqrt(x)
    return _rsqrt(x.float()).to(x.dtype) if x.dtype in FLOATS else None


@takes("pow.Tensor_Scalar", in_place="pow_.Scalar")
def power(x: Tensor, exponent: complex) -> Any:
    if exponent in (2, 3, 0.5, -1, -2):  # these are products, roots and quotients
        return _pow(x, exponent)
    return _widened(_pow, x, exponent)
