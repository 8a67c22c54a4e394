import json
import runpy
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "bench" / "plot.py"


@pytest.fixture(scope="module")
def race(cli):
    shapes = ["one sgemm 8 4 2", "two zgemm NN+ 4", "two dtrsm 4", "two dgemm_batch 2 batch=3"]
    return cli.json("bench", "--rounds", 1, "--seconds", 0.0001, "--against", "libopenblas.so.0", *shapes)


def test_shapes_state_their_work(race):
    work = [(heat["flops"], heat["bytes"]) for heat in race["shapes"]]
    assert work == [(128, 4 * (16 + 8 + 32)), (512, 16 * 4 * 16), (64, 8 * (8 + 16 + 16)), (48, 8 * 3 * 12)]


def test_points_lie_where_the_figures_say(race):
    roofline, ratios = runpy.run_path(str(SCRIPT))["draw"](race).axes
    heats = race["shapes"]
    points = [tuple(point) for dots in roofline.collections for point in dots.get_offsets()]
    assert points == [(heat["flops"] / heat["bytes"], heat["results"]["tilemul"]["gflops"]) for heat in heats]
    assert list(ratios.lines[0].get_xdata()) == pytest.approx([heat["ratio"] for heat in heats])
    assert list(ratios.lines[0].get_ydata()) == [0, 1, 1, 1]


def test_writes_a_chart_and_refuses_other_json(race, shell, tmp_path):
    chart = tmp_path / "chart.svg"
    shell(sys.executable, SCRIPT, "-", chart, input=json.dumps(race | {"libraries": race["libraries"][:1]}))
    assert ">Roofline<" in chart.read_text()
    assert "is not the output of" in shell(sys.executable, SCRIPT, "-", chart, input="{}", status=1).stderr
