"""Principal components of a noisy low-rank data set, through the SVD."""

import argparse

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=800, help="features; there are four times as many samples")
    features = parser.parse_args().size
    samples, rank = 4 * features, features // 10

    random = np.random.default_rng(0)
    signal = random.standard_normal((samples, rank)) @ random.standard_normal((rank, features))
    data = signal + random.standard_normal((samples, features))

    centred = data - data.mean(axis=0)
    _, spread, axes = np.linalg.svd(centred, full_matrices=False)
    scores = centred @ axes[:rank].T
    denoised = scores @ axes[:rank] + data.mean(axis=0)

    print(f"explained variance: {np.sum(spread[:rank] ** 2) / np.sum(spread**2):.6f}")
    print(f"noise left: {np.std(denoised - signal):.6f}")


if __name__ == "__main__":
    main()
