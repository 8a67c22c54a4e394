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


def on_threads(race, threads):
    return race | {"roofline": race["roofline"] | {"threads": threads}}


def test_a_summary_has_every_shape_and_the_means_of_the_command(race):
    parts = [on_threads(race, 1) | {"shapes": shapes} for shapes in (race["shapes"][:2], race["shapes"][2:])]
    panels = runpy.run_path(str(SCRIPT))["draw_summary"]([*parts, on_threads(race, 2)]).axes
    assert [axes.get_title("left") for axes in panels] == ["1 thread", "2 threads"]
    ratios = sorted(heat["ratio"] for heat in race["shapes"])
    for axes in panels:
        assert sorted(x for line in axes.lines if line.get_marker() == "o" for x in line.get_xdata()) == ratios
        assert [text.get_text() for text in axes.texts] == [f"{row['mean_ratio']:.2f}" for row in race["classes"]]
        assert axes.get_xlim()[0] < min(1, *ratios) <= max(1, *ratios) < axes.get_xlim()[1]


def test_a_summary_is_the_same_file_each_time(race, shell, tmp_path):
    for name in ("first.svg", "second.svg"):
        shell(sys.executable, SCRIPT, "--summary", "-", tmp_path / name, input=json.dumps(race))
    assert (tmp_path / "first.svg").read_bytes() == (tmp_path / "second.svg").read_bytes()


def test_a_summary_hides_no_failure_and_mixes_no_machines(race):
    summary = runpy.run_path(str(SCRIPT))["draw_summary"]
    heat = race["shapes"][0]
    for others, message in [
        ([race | {"shapes": [heat | {"results": {"tilemul": {"gflops": None}}}]}], "no figure for sgemm"),
        ([race, race | {"machine": race["machine"] | {"isa": "another"}}], "the same machine"),
        ([race | {"shapes": [heat | {"ratio": None}]}], "needs a peer"),
    ]:
        with pytest.raises(SystemExit, match=message):
            summary(others)
