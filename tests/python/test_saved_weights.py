"""Packed weights in a pickle."""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

import tilemul

TYPES = ["float32", "float16", "bfloat16", "int8", "uint8", "int4", "uint4"]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(37, 150), (0, 5), (5, 0), (6, 11, 3, 2), (16, 1, 3, 3)])
def test_weights_come_back_whole(normal, dtype, shape):
    groups = 1 if len(shape) == 2 else shape[0] // 3 if shape[1] > 1 else 16
    for group_size in (None, 32) if "int" in dtype else (None,):
        weights = tilemul.pack(normal(shape, np.float32), dtype, group_size=group_size, groups=groups)
        again = pickle.loads(pickle.dumps(weights))
        assert repr(again) == repr(weights)
        assert again.nbytes == weights.nbytes
        assert again.unpack().tobytes() == weights.unpack().tobytes()


def test_integers_without_scales_still_give_exact_sums():
    weights = pickle.loads(pickle.dumps(tilemul.pack(np.int8([[127, -128]]), zero_points=-3)))
    assert tilemul.linear(np.uint8([255, 1]), weights, out_dtype=np.int32) == 255 * 130 - 125


@pytest.mark.parametrize("isa", [tilemul.info()["isa"], "portable"])
def test_the_first_format_opens_on_any_instruction_set(execute, isa):
    program = """if True:
        import pickle, sys, tilemul
        with open(sys.argv[1], "rb") as file:
            x, cases = pickle.load(file)
        for weights, y in cases:
            assert tilemul.linear(x, weights, arithmetic="int8_activations").tobytes() == y.tobytes()
            print(weights.dtype)
    """
    file = Path(__file__).with_name("weights_v1.pickle")
    assert execute(sys.executable, "-c", program, file, env=os.environ | {"TILEMUL_ISA": isa}).stdout.split() == TYPES


def test_a_later_format_is_refused():
    state = tilemul.pack([[1.0]]).__getstate__() | {"format": 2}
    with pytest.raises(ValueError, match="saved in format 2, but this tilemul reads format 1"):
        tilemul.Weights.__new__(tilemul.Weights).__setstate__(state)
