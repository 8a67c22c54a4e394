import runpy
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "bench" / "sweep.py"


@pytest.mark.parametrize(
    ("size", "ours", "peer", "is_cliff"),
    [(20, 69, 100, True), (20, 71, 100, False), (20, 50, 50, False), (20, 50, 60, True), (15, 10, 100, False)],
)
def test_the_rule_for_cliffs(size, ours, peer, is_cliff):
    sweep = runpy.run_path(str(SCRIPT))
    curve = sweep["size_curve"]("dgemm", "NN", 30)
    rates = {shape: {"tilemul": 100, "fast": 100, "slow": 1} for shape in curve.shapes.values()}
    rates[curve.shapes[size]] |= {"tilemul": ours, "fast": peer}
    expected = [(curve.shapes[size], curve.shapes[neighbour]) for neighbour in (size - 1, size + 1)]
    assert sweep["cliffs"]([curve], rates) == (expected if is_cliff else [])


def test_sweeps_sizes_and_leading_dimensions(cli, shell):
    done = shell(
        "/usr/bin/python3",
        SCRIPT,
        "--tilemul",
        cli.path,
        "--routines",
        "dgemm",
        "--largest",
        18,
        "--ld-size",
        4,
        "--alone",
        status=None,
    )
    assert done.stdout.endswith(" cliffs in 42 shapes\n"), done.stderr
