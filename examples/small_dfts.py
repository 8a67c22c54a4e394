"""Many small discrete Fourier transforms as one product, checked and timed against NumPy's FFT."""

import argparse
import timeit
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tilemul


def dft_matrix(length: int) -> NDArray[Any]:
    """Signals in rows, times this, are their spectra. Reducing the exponents first keeps the angles accurate."""
    steps = np.arange(length)
    return np.exp(-2j * np.pi * (np.outer(steps, steps) % length) / length)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000, help="signals in the batch")
    parser.add_argument("--lengths", type=int, nargs="+", default=[8, 16, 31, 64])
    parser.add_argument("--threads", type=int, default=1, help="for tilemul; NumPy's FFT takes one")
    options = parser.parse_args()

    print(f"{'type':12}{'length':>6}{'difference':>12}{'numpy ms':>10}{'tilemul ms':>12}{'ratio':>8}")
    for dtype in ("complex64", "complex128"):
        for length in options.lengths:
            real, imaginary = np.random.default_rng(0).standard_normal((2, options.size, length))
            signals, matrix = (real + 1j * imaginary).astype(dtype), dft_matrix(length).astype(dtype)
            ways = [partial(np.fft.fft, signals), partial(tilemul.matmul, signals, matrix, threads=options.threads)]
            expected = ways[0]()
            difference = np.linalg.norm(ways[1]() - expected) / np.linalg.norm(expected)
            if not difference <= 2 * np.sqrt(length) * np.finfo(dtype).eps:
                raise SystemExit(f"the {dtype} spectra of length {length} differ from NumPy's by {difference:.1e}")
            theirs, ours = np.min([[timeit.timeit(way, number=1) for way in ways] for _ in range(20)], axis=0)
            print(f"{dtype:12}{length:6}{difference:12.1e}{theirs * 1e3:10.3f}{ours * 1e3:12.3f}{theirs / ours:8.2f}")


if __name__ == "__main__":
    main()
