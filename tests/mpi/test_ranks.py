"""Starts the tests in C++, and checks what the library shows to programs."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("ranks", "tests"),
    [
        (7, "Pblas.*:Native.*:Errors.*"),
        (2, "TwoRanks.*"),
        (2, "OpenCl.*"),
        pytest.param(2, "Huge.*", marks=pytest.mark.slow),
    ],
)
def test_program(mpirun, build, tmp_path, ranks, tests):
    env = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_DEVICES": "pthread pthread"}
    env |= {"TILEMUL_CACHE_DIR": str(tmp_path / "kernels"), "POCL_CACHE_DIR": str(tmp_path / "pocl")}
    env |= {"OMP_NUM_THREADS": "", "TILEMUL_NUM_THREADS": ""}  # these name no count, so ranks still divide their CPUs
    done = mpirun(ranks, build / "tests" / "mpi" / "mpi_tests", "--gtest_color=no", f"--gtest_filter={tests}", env=env)
    assert len(re.findall(r"PASSED  \] [1-9]", done.stdout)) == ranks


def test_an_unknown_device_on_one_rank_stops_the_api_but_not_pdgemm(two_ranks, build):
    program = [build / "tests" / "mpi" / "mpi_tests", "--gtest_color=no", "--gtest_filter=Pblas.*:UnknownDevice.*"]
    done = two_ranks(program, ["env", "TILEMUL_DEVICE=abacus", *program])
    assert done.stdout.count("PASSED  ] 2") == 2
    assert len(re.findall(r"no device 'abacus'.*; multiplying on the CPU", done.stderr)) == 1


def test_a_native_product_is_traced_as_one_call(two_ranks, build):
    program = [build / "tests" / "mpi" / "mpi_tests", "--gtest_filter=Traced.*"]
    done = two_ranks(program, ["env", "TILEMUL_VERBOSE=1", *program])
    assert re.findall(r"\w*gemm\b", done.stderr) == ["mpi_gemm", "tilemul_gemm"]


def test_exports_only_its_own_names_and_brings_no_cxx_library(build, shell):
    library = build / "lib" / "libtilemul_mpi.so"
    exported = {line.split()[-1] for line in shell("nm", "-D", "--defined-only", library).stdout.splitlines()}
    api = re.findall(r"^(?!static)\w.* (tilemul_mpi_\w+)\(", (ROOT / "include/tilemul/mpi.h").read_text(), re.MULTILINE)
    assert exported == {*api, "psgemm_", "pdgemm_", "pcgemm_", "pzgemm_"}
    assert "libstdc++" not in shell("readelf", "-d", library).stdout
    assert "libmpi" not in shell("ldd", build / "bin" / "tilemul").stdout


def test_the_installed_helper_finds_the_library(build, shell, tmp_path):
    shell("cmake", "--install", build, "--prefix", tmp_path / "prefix", "--component", "mpi")
    assert "libtilemul_mpi.so.0 => /" in shell("ldd", tmp_path / "prefix/lib/tilemul/mpi-multiply").stdout


def test_the_race_runs_against_openblas(mpirun, build):
    output = mpirun(2, build / "bin" / "race_scalapack", 1, 128, 128, 2048).stdout
    assert re.search(r"against \S*libscalapack\S* over \S*openblas", output)
    assert "native, one slab a rank" in output
