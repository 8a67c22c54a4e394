#!/usr/bin/env python3
"""Print the errors of the default and the fast arithmetic, for docs/performance.md.

The operands are in single precision, so that double precision can judge some rows of the product. Each error is the
greatest in those rows, over the root mean square of its own row, in units of the machine epsilon.
"""

import numpy as np
from numpy.typing import NDArray

import tilemul

CASES = [("complex64", 1000), ("complex64", 2000), ("float32", 3000), ("float32", 4096)]
STEP = 61  # between the rows that are judged


def error(a: NDArray[np.inexact], b: NDArray[np.inexact], c: NDArray[np.inexact]) -> float:
    exact = a[::STEP].astype(np.complex128) @ b.astype(np.complex128)
    typical = np.sqrt(np.mean(np.abs(exact) ** 2, axis=1, keepdims=True))
    return float(np.max(np.abs(c[::STEP] - exact) / typical) / np.finfo(np.float32).eps)


def main() -> None:
    random = np.random.default_rng(1)
    print(f"{'':16} {'normal':>17} {'rows scaled':>17}\n{'':16}" + f" {'default':>8} {'fast':>8}" * 2)
    for name, side in CASES:
        parts = np.dtype(name).itemsize // 4
        a, b = (random.standard_normal((side, side * parts), np.float32).view(name) for _ in range(2))
        scaled = a * 10 ** random.uniform(-3, 0, (side, 1)).astype(np.float32)
        errors = []
        for left in (a, scaled):
            errors.append(error(left, b, tilemul.matmul(left, b, arithmetic="portable")))
            errors.append(error(left, b, tilemul.matmul(left, b, arithmetic="fast")))
        print(f"{name:10} {side:5}", *(f"{value:8.0f}" for value in errors))


if __name__ == "__main__":
    main()
