"""PyTorch models on the CPU, with the same bits in any batch and on any threads. See docs/pytorch.md."""

from tilemul.torch._pack import pack, unpack
from tilemul.torch._packed import PackedWeight, restore
from tilemul.torch._report import report
from tilemul.torch._switch import disable, enable

__all__ = ["PackedWeight", "disable", "enable", "pack", "report", "restore", "unpack"]
