#!/usr/bin/env python3
"""Print random shapes of every routine, type and flag, for `tilemul bench --shapes FILE`.

Sides are log-uniform, so that small and skinny products are as common as large ones. Half of the shapes are in the
class `random_gemm`, and the others in `random_other`.
"""

import argparse
import math
import random

# The letters that each routine's flags may have; T stands for C too.
FLAGS = {
    "gemm": ["NT", "NT"],
    "gemv": ["NT"],
    "symm": ["LR", "LU"],
    "hemm": ["LR", "LU"],
    "syrk": ["LU", "NT"],
    "herk": ["LU", "NC"],
    "syr2k": ["LU", "NT"],
    "her2k": ["LU", "NC"],
    "trmm": ["LR", "LU", "NT", "NU"],
    "trsm": ["LR", "LU", "NT", "NU"],
}


def shape(rng: random.Random, routine: str, longest: int) -> str:
    letter = rng.choice("cz" if routine.startswith("he") else "ssddcz")
    flags = "".join(rng.choice(letters) for letters in FLAGS[routine])
    if letter in "cz" and not routine.startswith("sy"):
        flags = "".join(rng.choice("TC") if flag == "T" else flag for flag in flags)
    m, n, k = (round(2 * math.exp(rng.random() * math.log(longest / 2))) for _ in range(3))
    if routine == "gemv":
        n = 1
    elif routine.endswith("k"):
        n = m
    elif routine != "gemm":
        k = m if flags[0] == "L" else n
    return f"{letter}{routine} {flags}{rng.choice(['', '', '+'])} {m} {n} {k}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--count", type=int, default=400, help="how many shapes")
    parser.add_argument("--longest", type=int, default=1500, help="the longest side")
    parser.add_argument("--seed", type=int, default=1, help="another seed gives other shapes")
    options = parser.parse_args()
    if options.longest < 2:
        parser.error(f"--longest is {options.longest}, but the shortest side is 2")

    rng = random.Random(options.seed)
    others = [routine for routine in FLAGS if routine != "gemm"]
    for index in range(options.count):
        if index < options.count / 2:
            print("random_gemm", shape(rng, "gemm", options.longest))
        else:
            print("random_other", shape(rng, others[index % len(others)], options.longest))


if __name__ == "__main__":
    main()
