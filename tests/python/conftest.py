"""CTest puts the build's package on PYTHONPATH and its command on PATH."""

import subprocess

import numpy as np
import pytest


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture
def normal(random):
    """Makes arrays of random numbers, whose sums depend on their order."""

    def make(shape, dtype=np.float64):
        values = random.standard_normal(shape)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * random.standard_normal(shape)
        return values.astype(dtype)

    return make


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def execute():
    """Runs a program, and requires its exit status."""

    def run(*command, status=0, **options):
        result = subprocess.run(
            list(map(str, command)), capture_output=True, **{"text": True, "timeout": 3600, **options}
        )
        assert result.returncode == status, f"{result.stdout}\n{result.stderr}"
        return result

    return run
