#!/usr/bin/env python3
"""Look for cliffs in speed: time every size, and leading dimensions around the powers of two.

A point is a cliff if it runs at under 0.7 of a neighbour's rate, unless the fastest peer drops as far.
Options that this script does not know, such as --against and --threads, go to `tilemul bench`.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

CLIFF = 0.7
SMALLEST = 16  # below this, the rate rightly grows by more than the rule allows
LD_STEP = 16  # a power of two's neighbours are a whole number of cache lines away

Rates = dict[str, dict[str, float]]  # GFLOP/s by shape, then by library


@dataclass
class Curve:
    title: str
    axis: str
    shapes: dict[int, str]  # by their place on the axis
    neighbours: list[tuple[int, int]]


def size_curve(routine: str, flags: str, largest: int) -> Curve:
    shapes = {size: f"{routine} {flags} {size}" for size in range(1, largest + 1)}
    return Curve(f"{routine} {flags}, n x n x n", "n", shapes, list(pairwise(range(SMALLEST, largest + 1))))


def ld_curve(routine: str, flags: str, size: int) -> Curve:
    powers = [1 << bits for bits in range(6, 14) if (1 << bits) - LD_STEP >= size]
    neighbours = [(power, power + step) for power in powers for step in (-LD_STEP, LD_STEP)]
    places = [power + step for power in powers for step in (-LD_STEP, 0, LD_STEP)]
    shapes = {ld: f"{routine} {flags} {size} ld={ld}" for ld in places}
    return Curve(
        f"{routine} {flags}, n = {size}", f"leading dimension, between those {LD_STEP} away", shapes, neighbours
    )


def measure(bench: list[str], shapes: list[str], rounds: int, rates: Rates) -> None:
    """Raises `rates` to the best that each library has shown."""
    command = [*bench, "--json", "--rounds", str(rounds), "--seconds", "0.002", *shapes]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit("sweep: a result of tilemul's was wrong" if done.returncode == 1 else done.returncode)
    for shape, heat in zip(shapes, json.loads(done.stdout)["shapes"], strict=True):
        best = rates.setdefault(shape, {})
        for library, result in heat["results"].items():
            best[library] = max(best.get(library, 0), result["gflops"] or 0)


def fastest_peer(rates: dict[str, float]) -> float:
    return max((rate for library, rate in rates.items() if library != "tilemul"), default=0)


def cliffs(curves: list[Curve], rates: Rates) -> list[tuple[str, str]]:
    """Pairs of a slow shape and its fast neighbour."""
    found = []
    for curve in curves:
        for pair in curve.neighbours:
            low, high = sorted((curve.shapes[place] for place in pair), key=lambda shape: rates[shape]["tilemul"])
            drop = rates[low]["tilemul"] / rates[high]["tilemul"]
            peer_drops_as_far = 0 < fastest_peer(rates[low]) <= drop * fastest_peer(rates[high])
            if drop < CLIFF and not peer_drops_as_far:
                found.append((low, high))
    return found


def plot(curves: list[Curve], rates: Rates, path: Path) -> None:
    import matplotlib as mpl  # only a plot needs it
    from matplotlib.figure import Figure

    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tilemul", "font.size": 9})
    rows = len(curves) // 2
    figure = Figure(figsize=(10, 3 * rows), layout="constrained")
    for curve, axes in zip(curves, figure.subplots(rows, 2, width_ratios=[2, 1], squeeze=False).flat, strict=True):
        places = list(curve.shapes)
        sizes = curve.axis == "n"
        # Each power of two stands between its neighbours, with a gap before the next three.
        groups = [places] if sizes else [places[first : first + 3] for first in range(0, len(places), 3)]
        for colour, library in enumerate(rates[curve.shapes[places[0]]]):
            ours = library == "tilemul"
            for index, group in enumerate(groups):
                axes.plot(
                    group if sizes else [index - 0.3, index, index + 0.3],
                    [rates[curve.shapes[place]][library] for place in group],
                    f"C{colour}",
                    label=library,
                    linewidth=1.4 if ours else 0.7,
                    zorder=3 if ours else 2,
                )
        if not sizes:
            axes.set_xticks(range(len(groups)), [str(group[1]) for group in groups])
        axes.set(title=curve.title, xlabel=curve.axis, ylabel="GFLOP/s", ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--tilemul", default="build/release/bin/tilemul", help="the command (default: %(default)s)")
    parser.add_argument("--routines", default="sgemm,dgemm", help="with commas between (default: %(default)s)")
    parser.add_argument("--flags", default="NN", help="the routines' own (default: %(default)s)")
    parser.add_argument("--largest", type=int, default=300, help="size (default: %(default)s)")
    parser.add_argument("--ld-size", type=int, default=96, help="at each leading dimension (default: %(default)s)")
    parser.add_argument("--plot", type=Path, help="an SVG or PNG file to draw; needs Matplotlib")
    options, passed_on = parser.parse_known_args()

    bench = [options.tilemul, "bench", *passed_on]
    curves = []
    for routine in options.routines.split(","):
        curves += [
            size_curve(routine, options.flags, options.largest),
            ld_curve(routine, options.flags, options.ld_size),
        ]
    rates: Rates = {}
    # Noise comes in spells longer than one shape's turns, so whole passes are repeated. It can also feign a cliff.
    for _ in range(3):
        measure(bench, [shape for curve in curves for shape in curve.shapes.values()], 1, rates)
    if suspects := sorted({shape for pair in cliffs(curves, rates) for shape in pair}):
        measure(bench, suspects, 20, rates)

    found = cliffs(curves, rates)
    for low, high in found:
        ours = f"{rates[low]['tilemul']:.1f} GFLOP/s, {rates[low]['tilemul'] / rates[high]['tilemul']:.2f} of {high}"
        print(f"{low}: {ours}; peers {fastest_peer(rates[low]):.1f} and {fastest_peer(rates[high]):.1f}")
    print(f"{len(found)} cliffs in {len(rates)} shapes")
    if options.plot:
        plot(curves, rates, options.plot)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
