"""How a layer's values become packed weights."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from tilemul import _weights
from tilemul._arrays import Arithmetic
from tilemul._weights import Weights
from tilemul.torch._kernels import threads

_SEVEN_BITS = 63
_ROWS_AT_ONCE = 1024  # that are held as float32 while they are quantised


class Recipe(NamedTuple):
    """The arguments of tilemul.torch.pack, with their defaults filled in."""

    dtype: str
    group_size: int
    arithmetic: Arithmetic
    reduce_range: bool

    def pack(self, values: Tensor, is_transposed: bool, groups: int) -> Weights:
        values = values.detach()
        values = values.t() if is_transposed else values.unsqueeze(2) if values.ndim == 3 else values
        scales = None
        if self.dtype == "int8" and self.reduce_range and values.numel() > 0:
            values, scales = map(torch.cat, zip(*map(self._in_seven_bits, values.split(_ROWS_AT_ONCE)), strict=True))
        return _weights.pack(
            values, self.dtype, group_size=self.group_size, scales=scales, groups=groups, threads=threads()
        )

    def arithmetic_for(self, weights: Weights) -> int:
        return _weights.arithmetic_for("pack", self.arithmetic, weights)

    def _in_seven_bits(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Integers and their scales. A filter's inputs run fastest through its channels."""
        by_inputs = values.movedim(1, -1)
        rows = by_inputs.flatten(1).float()
        inputs = rows.shape[1]
        size = self.group_size or inputs
        grouped = pad(rows, (0, -inputs % size)).unflatten(1, (-1, size))
        scales = grouped.abs().amax(2, keepdim=True) / _SEVEN_BITS
        steps = (grouped / scales).nan_to_num_(0, 0, 0).round_().clamp_(-_SEVEN_BITS, _SEVEN_BITS)
        return steps.flatten(1)[:, :inputs].to(torch.int8).reshape(by_inputs.shape).movedim(-1, 1), scales.squeeze(2)
