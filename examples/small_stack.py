"""Times tilemul.matmul against numpy.matmul on a stack of 4 x 4 matrices."""

import argparse
import timeit
from functools import partial

import numpy as np

import tilemul


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="matrices in the stack")
    parser.add_argument("--threads", type=int, default=1, help="for tilemul; NumPy takes one for such matrices")
    options = parser.parse_args()

    print(f"{'type':10}{'numpy ms':>10}{'tilemul ms':>12}{'ratio':>8}")
    for dtype in ("float32", "float64"):
        a, b = np.random.default_rng(0).standard_normal((2, options.size, 4, 4)).astype(dtype)
        products = [partial(np.matmul, a, b), partial(tilemul.matmul, a, b, threads=options.threads)]
        np.testing.assert_allclose(products[1](), products[0](), atol=100 * np.finfo(dtype).eps)
        theirs, ours = np.min([[timeit.timeit(product, number=1) for product in products] for _ in range(30)], axis=0)
        print(f"{dtype:10}{theirs * 1e3:10.3f}{ours * 1e3:12.3f}{theirs / ours:8.2f}")


if __name__ == "__main__":
    main()
