"""Kernel ridge regression: a Cholesky solve for each of several penalties, keeping the best."""

import argparse

import numpy as np
import scipy.linalg
from numpy.typing import NDArray


def gaussian_kernel(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    kernel = x @ y.T
    kernel -= np.sum(x**2, axis=1)[:, None] / 2
    kernel -= np.sum(y**2, axis=1) / 2
    return np.exp(kernel, out=kernel)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2500, help="training points")
    size = parser.parse_args().size

    random = np.random.default_rng(0)
    points, held_out = random.uniform(-1, 1, (size, 4)), random.uniform(-1, 1, (size // 4, 4))
    waves = random.standard_normal((4, 32))
    targets = np.sin(points @ waves) + 0.1 * random.standard_normal((size, 32))
    kernel, held_out_kernel = gaussian_kernel(points, points), gaussian_kernel(held_out, points)

    errors = []
    for penalty in np.logspace(-4, 1, 6):
        system = kernel.copy().T  # symmetric, and now in LAPACK's order
        system[np.diag_indices(size)] += penalty
        factor = scipy.linalg.cho_factor(system, overwrite_a=True, check_finite=False)
        weights = scipy.linalg.cho_solve(factor, targets, check_finite=False)
        errors.append(np.std(held_out_kernel @ weights - np.sin(held_out @ waves)))

    print(f"held-out error: {min(errors):.6f}")


if __name__ == "__main__":
    main()
