"""Fast matrix products with the same bits on every machine, thread count and batch size."""

import threadpoolctl

from tilemul._matmul import matmul
from tilemul._native import get_num_threads, info, set_num_threads
from tilemul._threads import Controller

__all__ = ["get_num_threads", "info", "matmul", "set_num_threads"]
__version__: str = info()["version"]

threadpoolctl.register(Controller)
