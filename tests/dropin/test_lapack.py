"""LAPACK's own testers, on the reference LAPACK: nothing may fail over tilemul that passes over OpenBLAS."""

import re

import pytest

pytestmark = pytest.mark.slow

SHARED = ["nep", "sep", "se2", "svd", "glm", "gqr", "gsv", "csd", "lse"]
TYPED = ["ec", "ed", "gg", "gd", "sb", "sg", "bb", "bal", "bak", "gbal", "gbak"]
UNBLOCKED = ("bal.in", "bak.in")  # balancing multiplies no matrices

RUNS = [("xlintstds", "dstest.in"), ("xlintstzc", "zctest.in")]
for letter in "sdcz":
    RUNS += [(f"xlintst{letter}", f"{letter}test.in"), (f"xlintstrf{letter}", f"{letter}test_rfp.in")]
    RUNS += [(f"xeigtst{letter}", f"{name}.in") for name in SHARED + [letter + name for name in TYPED]]


# LAPACK 3.11 compares two solves with an ill-conditioned unit triangle here, against a threshold of 30. Every BLAS
# lands between 28 and 35, as its rounding falls, so this one case gets 36.
ILL_CONDITIONED = re.compile(
    r"Failure in CTFSM,.* DIAG='U', M= 50, N = 50, test= +3[0-5]\.\d+ *\n *CTFSM auxiliary routine: +1 out of .*"
)


def failures(output):
    """The lines that say which groups of tests failed, without their figures."""
    output = ILL_CONDITIONED.sub("", output)
    lines = re.findall(
        r"^.*(?:failed|illegal|error messages recorded|returned INFO).*$", output, re.MULTILINE | re.IGNORECASE
    )
    return {re.sub(r"\s*\b\d+\b", "", line).strip() for line in lines}


@pytest.mark.parametrize(("tester", "settings"), [run for run in RUNS if not run[1].endswith(UNBLOCKED)])
def test_no_failure_that_openblas_lacks(cli, shell, system_libraries, tmp_path, tester, settings):
    lapack = system_libraries / "lapack"
    # The eigenvalue testers keep their matrices on the stack.
    program = ["sh", "-c", 'ulimit -s unlimited; exec "$0" < "$1"', lapack / tester, lapack / settings]
    env = {"LD_LIBRARY_PATH": f"{lapack}:{system_libraries / 'openblas-pthread'}", "OPENBLAS_NUM_THREADS": "1"}

    ours = cli.counted(*program, cwd=tmp_path, env=env)
    assert ours.report["calls"] > 0
    assert "End of tests" in ours.stdout
    passed = sum(map(int, re.findall(r"passed the threshold \( *(\d+) tests run", ours.stdout)))
    print(f"{passed} tests passed, through {ours.report['calls']} calls")
    if failures(ours.stdout):
        theirs = shell(*program, cwd=tmp_path, env=env)
        assert failures(ours.stdout) <= failures(theirs.stdout), ours.stdout
