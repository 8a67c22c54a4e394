"""Trains a three-layer classifier in float32, by gradient descent on batches."""

import argparse
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Layer = tuple[Floats, Floats]  # weights and bias

CLASSES, BATCH, EPOCHS, RATE = 10, 256, 3, 0.05


def forward(layers: list[Layer], inputs: Floats) -> list[Floats]:
    """Return the input of each layer, and last the probability of each class."""
    values = [inputs]
    for weights, bias in layers[:-1]:
        values.append(np.maximum(values[-1] @ weights + bias, 0))
    weights, bias = layers[-1]
    scores = values[-1] @ weights + bias
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return [*values, odds / odds.sum(axis=1, keepdims=True)]


def descend(layers: list[Layer], inputs: Floats, labels: NDArray[np.int64]) -> None:
    *values, step = forward(layers, inputs)
    step[np.arange(len(labels)), labels] -= 1
    step *= RATE / len(labels)
    for (weights, bias), value in zip(reversed(layers), reversed(values), strict=True):
        change = value.T @ step
        bias -= step.sum(axis=0)
        if value is not inputs:
            step = (step @ weights.T) * (value > 0)
        weights -= change


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=512, help="the width of the input and of each hidden layer")
    width = parser.parse_args().size

    random = np.random.default_rng(0)
    labels = random.integers(CLASSES, size=65 * BATCH)
    centres = random.standard_normal((CLASSES, width), dtype=np.float32) * (20 / width) ** 0.5
    data = centres[labels] + random.standard_normal((len(labels), width), dtype=np.float32)
    layers = [
        (random.standard_normal((m, n), dtype=np.float32) * (2 / m) ** 0.5, np.zeros(n, np.float32))
        for m, n in pairwise([width, width, width, CLASSES])
    ]

    for _ in range(EPOCHS):
        for first in range(BATCH, len(labels), BATCH):  # the first batch is held out
            descend(layers, data[first : first + BATCH], labels[first : first + BATCH])

    print(f"held-out accuracy: {np.mean(forward(layers, data[:BATCH])[-1].argmax(axis=1) == labels[:BATCH]):.3f}")


if __name__ == "__main__":
    main()
