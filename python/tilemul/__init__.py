"""Fast matrix products and solvers with the same bits on every machine, thread count and batch size."""

import importlib
from types import ModuleType

import threadpoolctl

from tilemul import linalg
from tilemul._attention import Cache, attention
from tilemul._layers import conv2d, linear
from tilemul._matmul import matmul
from tilemul._native import devices, get_num_threads, info, set_device_budget, set_num_threads, verify_counts
from tilemul._threads import Controller
from tilemul._weights import Weights, pack

__all__ = [
    "Cache",
    "Weights",
    "attention",
    "conv2d",
    "devices",
    "get_num_threads",
    "info",
    "linalg",
    "linear",
    "matmul",
    "pack",
    "set_device_budget",
    "set_num_threads",
    "verify_counts",
]
__version__: str = info()["version"]

threadpoolctl.register(Controller)


def __getattr__(name: str) -> ModuleType:
    """tilemul.torch imports PyTorch, so it waits for its first use."""
    if name != "torch":
        raise AttributeError(f"module 'tilemul' has no attribute {name!r}")
    return importlib.import_module("tilemul.torch")
