"""tilemul run --reproducible: each row of its table, and whole programs that differ without it."""

import json
import platform
import re
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parents[2] / "bench" / "reproducible"

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")


@pytest.fixture
def both(cli):
    """What a program prints without the switch, and with it."""

    def both(*program, **options):
        return [cli("run", *flags, "--", *program, **options).stdout.strip() for flags in ([], ["--reproducible"])]

    return both


def ask(library, function, result="c_int", arguments=""):
    code = f"f = CDLL('{library}').{function}; f.restype = {result}; print(f({arguments}))"
    return "/usr/bin/python3", "-c", "from ctypes import *; " + code


def test_openmp_has_one_thread_unless_the_program_counts_on_more(both, compile_c):
    assert both(compile_c("teams", "-fopenmp"), env={"OMP_NUM_THREADS": "3"}) == ["3 4 5", "1 4 5"]


def test_tilemul_keeps_every_core_under_any_limit_on_the_host(cli):
    script = """
import numpy, os, threadpoolctl
a = numpy.ones((900, 900))
with threadpoolctl.threadpool_limits(1):
    before = len(os.listdir("/proc/self/task"))
    a @ a
    print(1 + len(os.listdir("/proc/self/task")) - before)
"""
    program, limits = ["--", "/usr/bin/python3", "-c", script], {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    assert cli("run", *program, env=limits).stdout == "1\n"
    assert cli("run", "--reproducible", "--threads", 3, *program, env=limits).stdout == "3\n"
    threads = cli("run", "--reproducible", "--", "printenv", "TILEMUL_NUM_THREADS", env=limits).stdout
    assert int(threads) == cli.json("info")["usable_cpus"]


def test_it_overrides_the_environment_and_the_report_shows_how(cli):
    own = {"PYTHONHASHSEED": "7", "NPY_DISABLE_CPU_FEATURES": "AVX2"}
    own["GLIBC_TUNABLES"] = "glibc.cpu.hwcaps=-AVX:glibc.malloc.check=0"
    done = cli.counted("env", flags=["--reproducible", "--report"], env=own)
    seen = dict(line.split("=", 1) for line in done.stdout.splitlines() if "=" in line)
    settings = done.report["settings"]
    assert {name: seen.get(name) for name in settings} == settings
    assert (settings["PYTHONHASHSEED"], settings["NPY_DISABLE_CPU_FEATURES"]) == ("0", None)
    assert "glibc.malloc.check=0" in seen["GLIBC_TUNABLES"]
    assert all(name in done.stderr for name in settings)
    assert cli.counted("true").report["settings"] == {}


def test_the_guide_has_every_row(cli):
    guide = (Path(__file__).parents[2] / "docs" / "reproducible.md").read_text()
    assert [
        name for name in cli.counted("true", flags=["--reproducible"]).report["settings"] if name not in guide
    ] == []


def test_python_orders_its_sets_alike(cli, shell):
    program = ["/usr/bin/python3", "-c", "print(set(map(str, range(50))))"]
    assert shell(*program).stdout != shell(*program).stdout
    cli("check", "--reproducible", "--", *program)


@x86_only
def test_libm_has_the_bits_of_a_cpu_without_fma(cli, shell):
    script = "from math import *; print(hash(tuple(f(i / 997) for f in (exp, log, sin, atan) for i in range(1, 9999))))"
    program = ["/usr/bin/python3", "-S", "-c", script]
    assert (
        cli("run", "--reproducible", "--", *program).stdout == shell("qemu-x86_64", "-cpu", "Nehalem", *program).stdout
    )


@x86_only
def test_openblas_has_one_thread_and_one_core_type(both, hosts):
    assert both(*ask(hosts["openblas"], "openblas_get_corename", "c_char_p"))[1] == "b'Nehalem'"
    assert both(*ask(hosts["openblas"], "openblas_get_num_threads"), env={"OPENBLAS_NUM_THREADS": "2"})[1] == "1"


@x86_only
@pytest.mark.hosts
def test_mkl_has_one_thread_and_its_compatible_code(both, hosts):
    assert both(*ask(hosts["mkl"], "MKL_CBWR_Get", arguments="1")) == ["1", "3"]
    assert both(*ask(hosts["mkl"], "MKL_Get_Max_Threads"), env={"MKL_NUM_THREADS": "2"})[1] == "1"


@pytest.mark.hosts
def test_numpy_takes_only_its_baseline(cli, pypi):
    script = (
        "import numpy._core._multiarray_umath as m; print([f for f in m.__cpu_dispatch__ if m.__cpu_features__[f]])"
    )
    own = {"NPY_DISABLE_CPU_FEATURES": "AVX512_SPR"}
    assert cli("run", "--reproducible", "--", pypi, "-Werror", "-c", script, env=own).stdout == "[]\n"


@pytest.mark.hosts
def test_r_takes_a_matrix_with_an_na_to_the_blas_and_still_reads_the_profile(cli, tmp_path):
    (tmp_path / ".Rprofile").write_text("cat('profile ')\n")
    script = "a <- matrix(1, 3, 3); a[1] <- NA; cat((a %*% a)[c(1, 5)])"
    for flags, calls in [([], 0), (["--reproducible"], 1)]:
        for vanilla, greeting in [([], "profile "), (["--vanilla"], "")]:
            done = cli.counted("Rscript", *vanilla, "-e", script, flags=flags, cwd=tmp_path)
            assert (done.stdout, done.calls["dgemm_"]) == (greeting + "NA 3", calls)


@x86_only
@pytest.mark.slow
def test_pytorch_and_onednn_take_their_oldest_code(cli, pytorch):
    script = """
import torch
print(torch.backends.cpu.get_cpu_capability())
print(torch.nn.functional.conv2d(torch.ones(9, 8, 50, 50), torch.ones(8, 8, 3, 3)).unique())
"""
    shown = cli("run", "--reproducible", "--", pytorch, "-c", script, env={"ONEDNN_VERBOSE": "1"}).stdout
    assert re.search("^(DEFAULT|NO AVX)$", shown, re.MULTILINE)
    assert "isa:Intel SSE4.1" in shown
    assert "tensor([72.])" in shown


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(["python", "learning.py", 1000], marks=pytest.mark.slow),
        pytest.param(["Rscript", "models.R", 1000], marks=pytest.mark.hosts),
        pytest.param(["python", "regressions.py"], marks=pytest.mark.slow),
        pytest.param(["python", "chemistry.py"], marks=pytest.mark.slow),
    ],
    ids=["scikit-learn", "R", "statsmodels", "PySCF"],
)
def test_a_whole_program_agrees_with_the_switch_and_differs_without(cli, pypi, program):
    program = [pypi if word == "python" else word for word in program]
    record = json.loads(cli("check", "--reproducible", "--json", "--", *program, cwd=PROGRAMS).stdout)
    assert record["calls"]["count"] > 0
    assert record["libraries"]["unreached"] == []
    if platform.machine() == "x86_64":
        assert "the cause lies in the program" in cli("check", "--", *program, cwd=PROGRAMS, status=1).stdout


@x86_only
@pytest.mark.slow
@pytest.mark.parametrize("words", [["learning.py", 1000], ["models.R", 1000], ["regressions.py"], ["chemistry.py"]])
def test_a_record_holds_on_an_emulated_older_cpu(cli, pypi, tmp_path, words):
    if words[0].endswith(".R"):
        program = ["R", "--no-echo", "-f", words[0], "--args", *words[1:]]
        emulated = ["R", "CMD", "qemu-x86_64", "-cpu", "Haswell", "/usr/lib/R/bin/exec/R", *program[1:]]
    else:
        program = [pypi, *words]
        emulated = ["qemu-x86_64", "-cpu", "Haswell", *program]
    cli("check", "--reproducible", "--record", tmp_path / "record.json", "--", *program, cwd=PROGRAMS)
    cli("check", "--against", tmp_path / "record.json", "--", *emulated, cwd=PROGRAMS)


@pytest.mark.hosts
def test_a_notebook_starts_under_the_options_of_its_kernel(cli, shell, pypi, tmp_path):
    home = {"HOME": str(tmp_path), "JUPYTER_DATA_DIR": str(tmp_path / "jupyter")}
    assert "Python (tilemul --reproducible)" in cli("jupyter", "--reproducible", "--", pypi, env=home).stdout
    (tmp_path / "cell.py").write_text(
        "import os; print(os.environ['PYTHONHASHSEED'], 'libtilemul_lapack' in open('/proc/self/maps').read())"
    )
    client = [pypi, "-m", "jupyter_client.runapp", "--kernel", "tilemul-reproducible", tmp_path / "cell.py"]
    assert shell(*client, env=home, timeout=300).stdout == "0 True\n"
    assert "has no ipykernel" in cli("jupyter", "/usr/bin/python3", env=home, status=2).stderr
