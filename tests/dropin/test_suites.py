"""NumPy's and SciPy's own tests, from their installed packages, under `tilemul run`."""

import re

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["pypi", "conda"])
@pytest.mark.parametrize(
    "selection",
    [
        ["numpy._core.tests.test_multiarray", "-k", "matmul or dot or inner"],
        ["numpy.linalg"],
        ["scipy.linalg"],
    ],
    ids=["numpy.matmul", "numpy.linalg", "scipy.linalg"],
)
def test_suite_passes(cli, python, selection, tmp_path):
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not slow", "--pyargs", *selection]
    done = cli.counted(*command, cwd=tmp_path, timeout=7200)
    summary = done.stdout.splitlines()[-1]
    print(f"{summary}; {done.report['calls']} calls of {len(done.calls)} routines")
    assert re.match(r"\d+ passed", summary)
    assert done.report["calls"] > 100
