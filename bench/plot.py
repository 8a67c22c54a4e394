#!/usr/bin/env python3
"""Draw the output of `tilemul bench --json`.

One run gives its roofline and its race: tilemul bench --json | bench/plot.py - chart.svg
Several give a summary, with a panel for each thread count: bench/plot.py one.json two.json chart.svg
"""

import argparse
import json
import math
import statistics
import sys
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

Race = dict[str, Any]  # as docs/reference/command.md describes it

MARKERS = "os^Dv<>Ph"
PRECISIONS = [("float32", "sc", "C0"), ("float64", "dz", "C3")]  # with their BLAS letters and colours

# The summary has no background, so these are mid-tones, which stand out from both white and black.
INK, AHEAD, BEHIND = "#757d87", "#2f81f7", "#d9730d"


def classes(race: Race) -> dict[str, list[dict[str, Any]]]:
    groups: dict[str, list[dict[str, Any]]] = {}
    for heat in race["shapes"]:
        groups.setdefault(heat["class"], []).append(heat)
    return groups


def machine_of(race: Race) -> str:
    return f"{race['machine']['cpu']}, {race['machine']['isa']}"


def threads_of(race: Race) -> str:
    threads = race["roofline"]["threads"]
    return f"{threads} thread{'s' * (threads > 1)}"


def peers_of(race: Race) -> list[str]:
    return [library["name"] for library in race["libraries"][1:]]


def label_ratios(axes: Axes) -> None:
    low, high = axes.get_xlim()
    steps = (1, 1.25, 1.5, 1.75) if high < 4 * low else (1, 1.5) if high < 16 * low else (1,)
    axes.xaxis.set(major_locator=LogLocator(2, steps), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")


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
    peers = peers_of(race)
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
    label_ratios(axes)
    axes.legend(frameon=False, fontsize=7)


def draw(race: Race) -> Figure:
    panels = [draw_roofline, draw_race] if len(race["libraries"]) > 1 else [draw_roofline]
    figure = Figure(figsize=(5.5 * len(panels), 4.2), layout="constrained")
    for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False).flat, strict=True):
        panel(axes, race)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"{machine_of(race)}, {threads_of(race)}")
    return figure


def standings_of(races: list[Race]) -> dict[str, dict[str, list[float]]]:
    """tilemul's speed over the fastest peer's, by thread count and class. A shape that no peer could run has none."""
    if len({(machine_of(race), *peers_of(race)) for race in races}) > 1:
        sys.exit("plot: a summary needs the same machine and peers in each run")
    standings: dict[str, dict[str, list[float]]] = {}
    for race in races:
        for heat in race["shapes"]:
            if not heat["results"]["tilemul"]["gflops"]:
                sys.exit(f"plot: tilemul has no figure for {heat['shape']}")
            if heat["ratio"]:
                standings.setdefault(threads_of(race), {}).setdefault(heat["class"], []).append(heat["ratio"])
    return standings or sys.exit("plot: a summary needs a peer")


def draw_class(axes: Axes, row: int, ratios: list[float]) -> None:
    """A dot for each shape, and their geometric mean as a bar and as a figure."""
    mean = statistics.geometric_mean(ratios)
    ratios = sorted(ratios)
    heights = [row + 0.2 * math.sin(2.4 * i) for i in range(len(ratios))]  # neighbours do not hide each other
    axes.axhspan(row - 0.42, row + 0.42, color=INK, alpha=0.08, linewidth=0)
    behind = sum(ratio < 1 for ratio in ratios)
    for part, colour in (slice(behind), BEHIND), (slice(behind, None), AHEAD):
        axes.plot(ratios[part], heights[part], "o", color=colour, alpha=0.75, markersize=4.5, markeredgewidth=0)
    axes.plot([mean, mean], [row - 0.36, row + 0.36], color=INK, linewidth=2.2, solid_capstyle="butt")
    axes.text(1.02, row, f"{mean:.2f}", transform=axes.get_yaxis_transform(), color=INK, va="center", weight="bold")


def draw_summary(races: list[Race]) -> Figure:
    """A panel for each thread count, all on one scale."""
    standings = standings_of(races)
    names = list(dict.fromkeys(name for groups in standings.values() for name in groups))
    every = [ratio for groups in standings.values() for ratios in groups.values() for ratio in ratios]
    figure = Figure(figsize=(8.6, 1.1 + 0.27 * len(names)), layout="constrained", facecolor="none")
    panels = figure.subplots(1, len(standings), sharey=True, squeeze=False, gridspec_kw={"wspace": 0.05})[0]
    for axes, (threads, groups) in zip(panels, standings.items(), strict=True):
        axes.axvline(1, color=INK, linewidth=0.7)
        for name, ratios in groups.items():
            draw_class(axes, names.index(name), ratios)
        axes.set(xscale="log", xlim=(min(*every, 1) / 1.12, max(*every, 1) * 1.12), frame_on=False)
        axes.set_title(threads, color=INK, size="medium", weight="bold", loc="left")
        axes.set_yticks(range(len(names)), names)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.tick_params(colors=INK, left=False)
        label_ratios(axes)
    figure.supxlabel(
        f"Speed over the fastest of {', '.join(peers_of(races[0]))}, on {machine_of(races[0])}. "
        "A dot is a shape; bar and figure are the geometric mean.",
        color=INK,
        size="small",
    )
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("race", type=argparse.FileType(), nargs="+", help="the JSON, or - for the standard input")
    parser.add_argument("chart", type=Path, help="an SVG, PNG or PDF file to write")
    parser.add_argument("--summary", action="store_true", help="draw the summary even of one run")
    options = parser.parse_args()
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tilemul", "font.size": 9})
    mpl.rcParams["font.sans-serif"] = ["DejaVu Sans"]  # an SVG repeats this list for each label
    try:
        races = [json.load(file) for file in options.race]
        figure = draw_summary(races) if options.summary or len(races) > 1 else draw(races[0])
    except (ValueError, LookupError, TypeError) as error:
        names = " or ".join(file.name for file in options.race)
        sys.exit(f"plot: {names} is not the output of `tilemul bench --json` ({error!r})")
    try:
        figure.savefig(options.chart, metadata={"Date": None} if options.chart.suffix == ".svg" else None)
    except (OSError, ValueError) as error:
        sys.exit(f"plot: {error}")


if __name__ == "__main__":
    main()
