#!/usr/bin/env python3
"""Draw the roofline and the race of one run: tilemul bench --json | bench/plot.py - chart.svg"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

Race = dict[str, Any]  # as docs/command.md describes it

MARKERS = "os^Dv<>Ph"
PRECISIONS = [("float32", "sc", "C0"), ("float64", "dz", "C3")]  # with their BLAS letters and colours


def classes(race: Race) -> dict[str, list[dict[str, Any]]]:
    groups: dict[str, list[dict[str, Any]]] = {}
    for heat in race["shapes"]:
        groups.setdefault(heat["class"], []).append(heat)
    return groups


def draw_roofline(axes: Axes, race: Race) -> None:
    """tilemul's rate on each shape, under the measured limits of arithmetic and bandwidth."""
    roof = {name: 1e-9 * value for name, value in race["roofline"].items()}
    top = roof["float32_flops"]
    intensities = [heat["flops"] / heat["bytes"] for heat in race["shapes"]]
    left, right = min(*intensities, 0.25) / 2, max(*intensities, top / roof["memory_bandwidth"]) * 2
    for level in ("L2", "L3", "memory"):
        rate = roof[f"{level.lower()}_bandwidth"]
        axes.plot([left, top / rate], [left * rate, top], "0.6", linewidth=0.8)
        axes.annotate(f"{level}, {rate:.0f} GB/s", (left, left * rate), color="0.4", fontsize=7, va="top")
    for name, letters, colour in PRECISIONS:
        peak = roof[f"{name}_flops"]
        axes.plot([peak / roof["l2_bandwidth"], right], [peak, peak], colour, label=f"{name}, {peak:.0f} GFLOP/s")
        for index, heats in enumerate(classes(race).values()):
            timed = [heat for heat in heats if heat["routine"][0] in letters and heat["results"]["tilemul"]["gflops"]]
            rates = [heat["results"]["tilemul"]["gflops"] for heat in timed]
            places = [heat["flops"] / heat["bytes"] for heat in timed]
            axes.scatter(places, rates, 16, colour, marker=MARKERS[index % len(MARKERS)], alpha=0.7, linewidths=0)
    for index, group in enumerate(classes(race)):
        axes.plot([], [], MARKERS[index % len(MARKERS)], color="0.4", markersize=4, label=group)
    axes.set(title="Roofline", xscale="log", yscale="log", xlabel="FLOP per byte of the operands", ylabel="GFLOP/s")
    axes.legend(frameon=False, loc="lower right", fontsize=7, ncols=2)


def draw_race(axes: Axes, race: Race) -> None:
    """tilemul's speed over each peer's: a dot for each shape, and a row for each class."""
    groups = classes(race)
    peers = [library["name"] for library in race["libraries"][1:]]
    for index, peer in enumerate(peers):
        offset = 0.6 * ((index + 0.5) / len(peers) - 0.5)
        points = [
            (ours / theirs, row + offset)
            for row, heats in enumerate(groups.values())
            for heat in heats
            if (ours := heat["results"]["tilemul"]["gflops"]) and (theirs := heat["results"][peer]["gflops"])
        ]
        axes.plot([x for x, _ in points], [y for _, y in points], "o", markersize=4, alpha=0.7, label=peer)
    axes.axvline(1, color="0.4", linewidth=0.8)
    axes.set(title="Race", xscale="log", xlabel="tilemul's speed over the peer's", ylim=(len(groups) - 0.5, -0.5))
    axes.set_yticks(range(len(groups)), list(groups))
    low, high = axes.get_xlim()
    steps = (1, 1.25, 1.5, 1.75) if high < 4 * low else (1, 1.5) if high < 16 * low else (1,)
    axes.xaxis.set(major_locator=LogLocator(2, steps), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False, fontsize=7)


def draw(race: Race) -> Figure:
    panels = [draw_roofline, draw_race] if len(race["libraries"]) > 1 else [draw_roofline]
    figure = Figure(figsize=(5.5 * len(panels), 4.2), layout="constrained")
    for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False).flat, strict=True):
        panel(axes, race)
        axes.spines[["top", "right"]].set_visible(False)
    machine, threads = race["machine"], race["roofline"]["threads"]
    figure.suptitle(f"{machine['cpu']}, {machine['isa']}, {threads} thread{'s' * (threads > 1)}")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("race", type=argparse.FileType(), help="the JSON, or - for the standard input")
    parser.add_argument("chart", type=Path, help="an SVG, PNG or PDF file to write")
    options = parser.parse_args()
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tilemul", "font.size": 9})
    try:
        figure = draw(json.load(options.race))
    except (ValueError, LookupError, TypeError) as error:
        sys.exit(f"plot: {options.race.name} is not the output of `tilemul bench --json` ({error!r})")
    try:
        figure.savefig(options.chart, metadata={"Date": None} if options.chart.suffix == ".svg" else None)
    except (OSError, ValueError) as error:
        sys.exit(f"plot: {error}")


if __name__ == "__main__":
    main()
