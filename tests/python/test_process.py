"""The package beside threadpoolctl and under `tilemul run`. Threads are counted, so each test has its own process."""

import os
import sys

import pytest
import threadpoolctl

import tilemul

PRELUDE = """
import os, numpy as np, threadpoolctl
a = np.ones((700, 700))
def started(action):
    before = len(os.listdir("/proc/self/task"))
    action()
    return len(os.listdir("/proc/self/task")) - before
"""


@pytest.fixture
def script(execute):
    def run(code, *prefix):
        environment = os.environ | {"TILEMUL_NUM_THREADS": "3"}
        return execute(*prefix, sys.executable, "-c", PRELUDE + code, env=environment).stdout.split()

    return run


def test_threads_argument_limits_one_call(script):
    code = "import tilemul\nfor n in (1, 2, None): print(started(lambda: tilemul.matmul(a, a, threads=n)))"
    assert script(code) == ["0", "1", "1"]


@pytest.mark.parametrize(
    ("setup", "product", "prefix"),
    [
        ("import tilemul", "tilemul.matmul(a, a)", ()),
        ("import tilemul", "a @ a", ("tilemul", "run", "--")),
    ],
)
def test_threadpoolctl_limits_hold_and_end(script, setup, product, prefix):
    code = f"""{setup}
with threadpoolctl.threadpool_limits(1, "blas"): print(started(lambda: {product}))
print(started(lambda: {product}))"""
    assert script(code, *prefix) == ["0", "2"]


def test_threadpoolctl_describes_the_library():
    (found,) = threadpoolctl.ThreadpoolController().select(internal_api="tilemul").info()
    info = tilemul.info()
    assert (found["version"], found["architecture"]) == (tilemul.__version__, info["isa"])
    assert found["num_threads"] == info["threads"]
    assert info["isa"] in info["supported_isas"]


def test_the_default_thread_count_can_be_set_and_restored():
    original = tilemul.get_num_threads()
    tilemul.set_num_threads(original + 3)
    with pytest.raises(ValueError, match="-1"):
        tilemul.set_num_threads(-1)
    assert tilemul.get_num_threads() == original + 3
    tilemul.set_num_threads(0)
    assert tilemul.get_num_threads() == original


def test_importing_the_package_does_not_take_over_numpy(execute):
    code = "import tilemul, numpy as np; a = np.ones((70, 70)); a @ a"
    verbose = os.environ | {"TILEMUL_VERBOSE": "1"}
    assert "gemm" not in execute(sys.executable, "-c", code, env=verbose).stderr
    assert "gemm" in execute("tilemul", "run", "--", sys.executable, "-c", code, env=verbose).stderr


def test_forked_workers_multiply_after_their_parent(script):
    code = """import multiprocessing, tilemul
def corner(_): return tilemul.matmul(a, a)[0, 0]
print(corner(0))
with multiprocessing.get_context("fork").Pool(2) as pool: print(*pool.map(corner, range(2)))"""
    assert script(code) == ["700.0"] * 3
