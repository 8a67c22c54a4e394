"""NumPy's and SciPy's own tests, from their installed packages, under `tilemul run`."""

import re

import pytest

pytestmark = pytest.mark.slow

SUITES = {
    "numpy.matmul": ["numpy._core.tests.test_multiarray", "-k", "matmul or dot or inner"],
    "numpy.linalg": ["numpy.linalg"],
    "scipy.linalg": ["scipy.linalg"],
}
# Each runs from a wheel, and from a build whose LAPACK calls arrive too. conda-forge's SciPy comes without its tests.
RUNS = [(suite, source) for suite in SUITES for source in ("pypi", "debian" if "scipy" in suite else "conda")]


@pytest.mark.parametrize(("suite", "source"), RUNS)
def test_suite_passes(cli, python, suite, tmp_path):
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not slow", "--pyargs", *SUITES[suite]]
    done = cli.counted(*command, cwd=tmp_path, timeout=7200)
    summary = done.stdout.splitlines()[-1]
    print(f"{summary}; {done.report['calls']} calls of {len(done.calls)} routines")
    assert re.match(r"\d+ passed", summary)
    assert done.report["calls"] > 100
