"""The emulator notices a missing barrier: without any one of them, or of the waits and fences, a product goes wrong."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest
from harness import Gpu, RefusedError, make

ROOT = Path(__file__).parents[2]
BARRIER = re.compile(r"__syncthreads\(|ptx::(sync_|wait_|publish_|try_wait|arrive\(|wgmma_fence|wgmma_wait)")

# For each file, the device, the type, m, n and k of a product that depends on all of its barriers.
PRODUCTS = {
    "exact.cuh": ("cuda:0", "float32", 16, 128, 70),
    "pack.cuh": ("cuda:0", "bfloat16", 40, 40, 40, ("odd columns", "rows", "rows")),
    "fragments.cuh": ("cuda:1", "bfloat16", 64, 64, 20),
    "mma_sync.cuh": ("cuda:1", "bfloat16", 64, 64, 7 * 64),
    "wgmma.cuh": ("cuda:0", "bfloat16", 251, 504, 5 * 64),
}


def barriers_in(path):
    return [f"{path.name}:{i}" for i, line in enumerate(path.read_text().splitlines(), 1) if BARRIER.search(line)]


def survivors(emulator, path, is_right):
    """The barriers of a file that a product can do without."""
    assert is_right()
    assert barriers_in(path)
    found = []
    for barrier in barriers_in(path):
        assert emulator[barrier], f"{barrier} has never run"
        emulator["removed barrier"] = emulator[barrier]
        try:
            found += [barrier] if is_right() else []
        finally:
            emulator["removed barrier"] = 0
    assert is_right()
    return found


def test_every_file_with_barriers_is_covered():
    files = {path.name for path in (ROOT / "src/cuda/kernels").iterdir() if barriers_in(path)}
    assert files == {*PRODUCTS, "ptx.cuh"}


@pytest.mark.parametrize("file", PRODUCTS)
def test_no_barrier_can_be_removed(emulator, random, file):
    device, *arguments = PRODUCTS[file]
    product = make(random, *arguments, flavour="zeros")
    expected = product.on_cpu().values()

    def is_right():
        try:
            with Gpu(device) as gpu:
                return np.array_equal(gpu.run(product).values(), expected)
        except RefusedError:
            emulator.library.emulator_clear_faults()
            return False

    assert survivors(emulator, ROOT / "src/cuda/kernels" / file, is_right) == []


def test_a_wait_that_nobody_ends_fails_the_launch(emulator, random):
    device, *arguments = PRODUCTS["wgmma.cuh"]
    product = make(random, *arguments)
    source = ROOT / "src/cuda/kernels/wgmma.cuh"
    line = next(i for i, text in enumerate(source.read_text().splitlines(), 1) if "ptx::arrive(" in text)
    with Gpu(device) as gpu:
        gpu.run(product)
        emulator["removed barrier"] = emulator[f"wgmma.cuh:{line}"]
        try:
            with pytest.raises(RefusedError, match="running queued work: trap"):
                gpu.run(product)
        finally:
            emulator["removed barrier"] = 0
            emulator.library.emulator_clear_faults()


def test_the_example_has_tilemuls_bits_and_needs_its_barriers(emulator, random):
    run = emulator.library.emulator_run_example
    run.restype = ctypes.c_bool
    products = [make(random, "float32", 19, 35, 270, flavour=flavour) for flavour in ("ordinary", "underflow")]

    def is_right(product):
        a, b, c = (np.array(x.values(), order="C") for x in (product.a, product.b, product.c))
        return run(19, 35, 270, a.ctypes, b.ctypes, c.ctypes) and c.tobytes() == product.on_cpu().values().tobytes()

    assert survivors(emulator, ROOT / "examples/cuda_tiled.cuh", lambda: all(map(is_right, products))) == []
