"""ScaLAPACK's own testers, from Debian's scalapack-mpi-test, with their calls taken over."""

import json
import re

import pytest


@pytest.fixture
def testers(system_libraries):
    return system_libraries / "scalapack" / "openmpi-tests"


@pytest.fixture
def counted(mpirun, cli, tmp_path):
    """Runs a tester on four ranks. Returns its output, and each rank's calls of a routine."""

    def counted(tester, routine):
        output = mpirun(4, cli.path, "run", "--mpi", "--report-json", "calls", "--", tester, cwd=tmp_path).stdout
        reports = [json.loads((tmp_path / name).read_text()) for name in ("calls", "calls.1", "calls.2", "calls.3")]
        calls = [{row["routine"]: row["calls"] for row in report["routines"]} for report in reports]
        assert not any("gemm" in of_rank for of_rank in calls), "the local products were counted as well"
        return output, [of_rank.get(routine, 0) for of_rank in calls]

    return counted


def only_gemm(testers, letter, folder):
    """Debian's input, with all eight of its problems, which cover the transpositions."""
    name = f"P{letter.upper()}BLAS3TST.dat"
    text = re.sub(r"^(P.(?!GEMM)\w+ +)T", r"\1F", (testers / "PBLAS" / name).read_text(), flags=re.MULTILINE)
    text = re.sub(r"\d+(\s+number of tests problems)", r"8\1", text)
    (folder / name).write_text(text)


@pytest.mark.parametrize("letter", ["s", "z", *(pytest.param(letter, marks=pytest.mark.slow) for letter in "dc")])
def test_the_pblas_tester_passes_gemm_and_its_error_exits(testers, counted, tmp_path, letter):
    only_gemm(testers, letter, tmp_path)
    output, calls = counted(testers / "PBLAS" / f"{letter}pb3tst", f"p{letter}gemm")
    assert re.search(rf"P{letter.upper()}GEMM +32 +32 +0 +0", output), output
    assert "Error-exit tests completed" in output
    assert "ERROR" not in output
    assert calls == [32, 32, 16, 16]  # two of the four grids have only two ranks


@pytest.mark.parametrize("letter", ["d", *(pytest.param(letter, marks=pytest.mark.slow) for letter in "scz")])
def test_the_lu_tester_passes(testers, counted, tmp_path, letter):
    (tmp_path / "LU.dat").write_text((testers / "LU.dat").read_text())
    output, calls = counted(testers / f"x{letter}lu", f"p{letter}gemm")
    assert re.search(r"240 tests completed and passed.*\n +0 tests completed and failed.*\n +0 tests skipped", output)
    assert min(calls) > 100


@pytest.mark.parametrize(
    ("launcher", "flags", "preloaded"),
    [
        ("NONE", [], False),
        ("NONE", ["--mpi"], True),
        ("OMPI_COMM_WORLD_RANK", [], False),  # another installation's
        ("PMI_RANK", [], False),  # MPICH's, whose programs Open MPI would break
    ],
)
def test_under_another_launcher_run_preloads_the_library_only_if_asked(cli, launcher, flags, preloaded):
    done = cli("run", *flags, "--", "printenv", "LD_PRELOAD", env={launcher: "0"})
    assert ("libtilemul_mpi.so" in done.stdout) == preloaded


@pytest.mark.parametrize(("flags", "preloaded"), [([], True), (["--no-mpi"], False)])
def test_run_preloads_the_library_under_its_own_launcher(build, mpirun, flags, preloaded):
    command = [build / "bin" / "tilemul", "run", *flags, "--", "printenv", "LD_PRELOAD"]
    done = mpirun(1, "sh", "-c", '"$@"; true', "wrapper", *command)
    assert ("libtilemul_mpi.so" in done.stdout) == preloaded


def test_without_the_flag_any_rank_reports_where_it_is_told(cli, tmp_path):
    done = cli("run", "--report", "--report-json", tmp_path / "calls", "--", "true", env={"OMPI_COMM_WORLD_RANK": "3"})
    assert done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["calls"]


WIDE_SCALAPACK = """
#include <stdio.h>
#include <stdlib.h>
void Cblacs_gridinfo() { abort(); }
void Cblacs_get() { abort(); }
void Cblacs2sys_handle() { abort(); }
void pdgemm_(char* transa, char* transb, long* m) { printf("%ld rows", *m); }
"""
WIDE_PROGRAM = """
void pdgemm_(char*, ...);
int main() {
  long one = 1, desc[] = {1, 0, 1, 1, 64, 64, 0, 0, 1};
  double x = 1, c = 0;
  pdgemm_("N", "N", &one, &one, &one, &x, &x, &one, &one, desc, &x, &one, &one, desc, &x, &c, &one, &one, desc);
}
"""


def test_a_scalapack_with_64_bit_integers_keeps_its_calls(cli, shell, tmp_path):
    (tmp_path / "wide.c").write_text(WIDE_SCALAPACK)
    (tmp_path / "main.c").write_text(WIDE_PROGRAM)
    shell("cc", "-shared", "-fPIC", "wide.c", "-o", "libwide.so", cwd=tmp_path)
    shell("cc", "main.c", tmp_path / "libwide.so", "-o", "main", cwd=tmp_path)
    assert cli("run", "--mpi", "--", tmp_path / "main").stdout == "1 rows"
