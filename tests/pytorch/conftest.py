"""CTest runs these in an environment that has PyTorch and transformers, with the build's package on PYTHONPATH."""

import pytest
import torch

import tilemul.torch


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    torch.set_num_threads(2)
    yield
    tilemul.torch.disable()


@pytest.fixture
def enabled():
    tilemul.torch.enable()
