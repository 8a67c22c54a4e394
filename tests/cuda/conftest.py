"""CTest points TILEMUL_PLUGIN_DIR at the emulator. Without it, the same tests run on a real GPU, on larger products."""

import os

import numpy as np
import pytest
from harness import EMULATED, Emulator, Gpu

DEVICES = {"hopper": "cuda:0", "ampere": "cuda:1"} if EMULATED else {"gpu": "cuda:0"}


@pytest.fixture
def random():
    return np.random.default_rng(int(os.environ.get("TILEMUL_TEST_SEED", "0")))


@pytest.fixture(scope="session", params=DEVICES)
def gpu(request):
    with Gpu(DEVICES[request.param]) as one:
        yield one


@pytest.fixture(scope="session")
def first_gpu():
    """For what does not depend on the architecture."""
    with Gpu("cuda:0") as one:
        yield one


@pytest.fixture(scope="session")
def scale():
    """How much longer the sides of C must be than on the emulator, for the large tiles to be chosen."""
    return 1 if EMULATED else 8


@pytest.fixture
def emulator():
    if not EMULATED:
        pytest.skip("needs the emulator")
    return Emulator()


@pytest.fixture(autouse=True)
def no_kernel_steps_aside(capfd):
    """The next kernel would give right results, and hide the fault. PTX for later GPUs has no wgmma, though."""
    yield
    lines = [line for line in capfd.readouterr().err.splitlines() if "steps aside" in line]
    assert not [line for line in lines if not ("CUDA_FORCE_PTX_JIT" in os.environ and "wgmma" in line)]
