#!/usr/bin/env python3
"""Test the cost model: how often is the prediction of `tilemul explain` within 25% of the measurement?

Options that this script does not know, such as --class and --shapes, choose the shapes as for `tilemul bench`.
A gemv counts as a product with one column; other routines, which `explain` does not take, are left out.
"""

import argparse
import json
import subprocess
import sys

TOLERANCE = 0.25
GOAL = 0.8


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--tilemul", default="build/release/bin/tilemul", help="the command (default: %(default)s)")
    parser.add_argument("--threads", default="1")
    options, selection = parser.parse_known_args()

    errors = []
    for line in subprocess.check_output([options.tilemul, "bench", "--list", *selection], text=True).splitlines():
        _, routine, flags, *sizes = line.split()
        if routine[1:] not in ("gemm", "gemv") or any("=" in word for word in sizes):
            continue
        trans = flags.rstrip("+").ljust(2, "N")
        command = [options.tilemul, "explain", *sizes, "--type", routine[0], "--trans", trans]
        command += ["--threads", options.threads, "--json", *(["--update"] if flags.endswith("+") else [])]
        times = json.loads(subprocess.check_output(command))
        errors.append(times["predicted_seconds"] / times["measured_seconds"] - 1)
        print(f"{line:40} {times['bound']:8} {1e6 * times['measured_seconds']:12.3f} us {errors[-1]:+6.0%}", flush=True)
    close = sum(abs(error) <= TOLERANCE for error in errors)
    print(f"{close} of {len(errors)} predictions are within {TOLERANCE:.0%}")
    return 0 if errors and close >= GOAL * len(errors) else 1


if __name__ == "__main__":
    sys.exit(main())
