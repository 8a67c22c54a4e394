import itertools
import re
import subprocess
import time
from pathlib import Path

import pytest

QUICK = ["bench", "--rounds", "1", "--seconds", "0.0001"]

FLAGS = {
    "gemm": "NTC NTC",
    "gemm_batch": "NT NC",
    "gemm_batch_strided": "NC NT",
    "gemv": "NTC",
    "gemmt": "LU NT NC",
    "gemmtr": "LU NC NT",
    "symm": "LR LU",
    "hemm": "LR LU",
    "syrk": "LU NT",
    "herk": "LU NC",
    "syr2k": "LU NT",
    "her2k": "LU NC",
    "trmm": "LR LU NTC NU",
    "trsm": "LR LU NTC NU",
}


def every_call():
    for routine, choices in FLAGS.items():
        types = "cz" if routine.startswith("he") else "sdcz"
        for letter, flags, update in itertools.product(types, itertools.product(*choices.split()), ["", "+"]):
            sizes = {"LR": "9 5 9" if flags[0] == "L" else "9 5 5", "LU": "9 9 5"}.get(choices[:2], "9 5 7")
            sizes = "9 1 7" if routine == "gemv" else sizes + " batch=3" * ("batch" in routine)
            yield f"{letter}{routine} {''.join(flags)}{update} {sizes}"


LEVEL1 = (
    "sdot ddot cdotu zdotu cdotc zdotc ?axpy ?axpby ?scal csscal zdscal ?copy ?swap srot drot csrot zdrot srotm drotm"
)
LEVEL1 += " snrm2 dnrm2 scnrm2 dznrm2 sasum dasum scasum dzasum i?amax i?amin"
LEVEL2 = [
    ("sdcz", "gbmv", "NTC"),
    ("sd", "symv sbmv spmv syr spr syr2 spr2", "LU"),
    ("cz", "hemv hbmv hpmv her hpr her2 hpr2", "LU"),
    ("sdcz", "trmv tbmv tpmv trsv tbsv tpsv", "LU NTC NU"),
    ("sd", "ger", ""),
    ("cz", "geru gerc", ""),
]


def every_vector_call():
    for name in sorted({pattern.replace("?", letter) for pattern in LEVEL1.split() for letter in "sdcz"}):
        yield from (f"{name} 37", f"{name} + 9 inc=3")
    for types, routines, choices in LEVEL2:
        for letter, routine, *flags in itertools.product(types, routines.split(), *choices.split()):
            sizes = "11 3" if routine[1] == "b" or routine.startswith("ger") else "11"
            yield f"{letter}{routine} {''.join(flags)} {sizes}".replace("  ", " ")
            yield f"{letter}{routine} {''.join(flags)}+ {sizes} inc=2"


def every_solver_call():
    for letter in "sdcz":
        for routine, sizes in itertools.product(["getrf", "geqrf", "gesdd", "gesv"], ["1 1", "+ 9 31", "70 3 ld=80"]):
            yield f"{letter}{routine} {sizes}"
        for routine, sizes in itertools.product(["potrf", "syevd" if letter in "sd" else "heevd"], ["L 2", "U+ 37"]):
            yield f"{letter}{routine} {sizes}"


def statuses(race, library):
    return [heat["results"][library]["status"] for heat in race["shapes"]]


def test_every_call_passes_its_check_on_tilemul_and_on_the_reference(cli, system_libraries):
    shapes = list(every_call())
    race = cli.json(*QUICK, "--against", f"netlib={system_libraries}/blas/libblas.so.3", *shapes)
    assert [heat["shape"] for heat in race["shapes"]] == shapes
    assert set(statuses(race, "tilemul")) == {"ok"}
    for shape, status in zip(shapes, statuses(race, "netlib"), strict=True):
        assert status == "ok" or ("gemmt" in shape and status == "missing"), shape


def test_every_vector_call_passes_its_check_on_tilemul_and_on_openblas(cli):
    shapes = list(every_vector_call())
    race = cli.json(*QUICK, "--threads", 1, "--against", "libopenblas.so.0", *shapes)
    assert [heat["shape"] for heat in race["shapes"]] == shapes
    for library in ("tilemul", "openblas"):
        assert [shape for shape, status in zip(shapes, statuses(race, library), strict=True) if status != "ok"] == []


def test_every_solver_passes_its_check_on_tilemul_and_on_openblas(cli):
    shapes = list(every_solver_call())
    race = cli.json(*QUICK, "--threads", 1, "--against", "libopenblas.so.0", *shapes)
    assert [heat["shape"] for heat in race["shapes"]] == shapes
    for library in ("tilemul", "openblas"):
        assert [shape for shape, status in zip(shapes, statuses(race, library), strict=True) if status != "ok"] == []


def test_a_solver_with_one_slightly_wrong_element_is_wrong(cli, compile_c):
    peer = compile_c("careless_lapack", "-shared", "-fPIC")
    for size, status in ((40, "ok"), (41, "wrong")):
        shapes = [f"d{routine} {size}" for routine in ("getrf", "gesv", "potrf", "geqrf", "syevd", "gesdd")]
        assert statuses(cli.json(*QUICK, "--against", peer, *shapes), "careless") == [status] * 6


def test_solvers_count_their_leading_terms(cli):
    race = cli.json(*QUICK, "--alone", "dgetrf 6 3", "dgesv 3 2", "zpotrf 6", "sgeqrf 3 6", "dsyevd 2", "dgesdd 5 2")
    assert [heat["flops"] for heat in race["shapes"]] == [45, 54, 288, 90, 32, 80]


def test_a_vector_routine_that_skips_an_element_is_wrong(cli, compile_c):
    peer = compile_c("hasty_blas", "-shared", "-fPIC")
    for size, status in ((40, "ok"), (41, "wrong")):
        shapes = [f"{routine} {size}" for routine in ("ddot", "daxpy", "dger", "dtrsv")]
        assert statuses(cli.json(*QUICK, "--against", peer, *shapes), "hasty") == [status] * 4


def test_vector_routines_count_their_stored_elements(cli):
    race = cli.json(*QUICK, "--alone", "zaxpy 10", "dger 3 5", "dtpsv 4", "sgbmv 5 1", "dsbmv U 5 2", "zdscal 10")
    assert [heat["flops"] for heat in race["shapes"]] == [80, 30, 20, 26, 48, 20]
    assert [heat["bytes"] for heat in race["shapes"]] == [480, 240, 80, 52, 96, 320]


def test_a_peer_that_is_wrong_crashes_or_lacks_a_routine_gets_no_figure(cli, compile_c):
    peer = compile_c("faulty_blas", "-shared", "-fPIC")
    race = cli.json(*QUICK, "--against", peer, "dgemm 31", "dgemm 13", "sgemm 8", "dgemm 8")
    assert statuses(race, "faulty") == ["wrong", "crashed", "missing", "ok"]
    assert [heat["ratio"] is None for heat in race["shapes"]] == [True, True, True, False]


def test_figures_follow_from_the_times(cli):
    race = cli.json(*QUICK, "--threads", 1, "mine zgemm 20 30 40", "mine ssyrk 50")
    assert [library["name"] for library in race["libraries"]][:2] == ["tilemul", "openblas"]
    ratios = []
    for heat, flops, peak in zip(
        race["shapes"], [8 * 20 * 30 * 40, 50**3], ["float64_flops", "float32_flops"], strict=True
    ):
        ours, *peers = (result["seconds"] for result in heat["results"].values())
        ratios.append(min(peers) / ours)
        assert heat["results"]["tilemul"]["gflops"] == pytest.approx(1e-9 * flops / ours)
        assert heat["share_of_peak"] == pytest.approx(flops / ours / race["roofline"][peak])
        assert heat["ratio"] == pytest.approx(ratios[-1])
    mean = pytest.approx((ratios[0] * ratios[1]) ** 0.5)
    assert race["classes"] == [{"class": "mine", "mean_ratio": mean, "worst_ratio": pytest.approx(min(ratios))}]


def test_table_has_a_row_for_each_shape_and_a_column_for_each_library(cli):
    text = cli(*QUICK, "-a", "libopenblas.so.0", "-a", "libopenblas.so.0", "dgemm nt+ 8 ld=64").stdout
    assert re.search(r"GFLOP/s +tilemul +openblas +openblas' +of peak +ratio\n", text)
    assert re.search(r"given +dgemm NT\+ 8 8 8 ld=64( +[\d.]+){3} +\d+% +[\d.]+\n", text)


def test_the_summary_names_the_libraries_and_calls_none_a_peer(cli, system_libraries):
    reference = ["-a", f"netlib={system_libraries}/blas/libblas.so.3"]
    assert "Speed over netlib on each shape" in cli(*QUICK, *reference, "dgemm 8").stdout
    text = cli(*QUICK, *reference, "-a", "libopenblas.so.0", "dgemm 8").stdout
    assert "Speed over the fastest of netlib, openblas on each shape" in text


def test_without_a_tuned_library_the_reference_is_not_raced(cli, system_libraries, tmp_path):
    for name in ("openblas.so.0", "mkl_rt.so", "mkl_rt.so.2", "mkl_rt.so.3", "blis.so.4", "blis-mt.so"):
        (tmp_path / f"lib{name}").touch()  # hides any that is installed
    settings = {"LD_LIBRARY_PATH": f"{tmp_path}:{system_libraries}/blas", "CONDA_PREFIX": str(tmp_path)}
    done = cli(*QUICK, "dgemm 8", env=settings)
    assert re.search(r"GFLOP/s +tilemul +of peak\n", done.stdout)
    assert "found no OpenBLAS" in done.stderr


@pytest.fixture
def slow_spell(compile_c):
    """Settings under which the first so many measurements of the peak give 1 FLOP/s, and later ones 1 PFLOP/s."""
    library = compile_c("slow_spell", "-shared", "-fPIC", f"-I{Path(__file__).parents[2]}/include")
    return lambda measurements: {"LD_PRELOAD": str(library), "SLOW_MEASUREMENTS": str(measurements)}


def test_a_peak_from_a_slow_spell_is_measured_again(cli, slow_spell):
    text = cli(*QUICK, "--alone", "dgemm 8", "sgemm 8", env=slow_spell(1)).stdout
    assert text.count("From here on it is 1000000.0 (fp32) and 1000000.0 (fp64) GFLOP/s\n") == 1
    assert re.findall(r"(\d+)%", text) == ["0", "0"]


def test_no_peer_passes_the_peak(cli, slow_spell):
    race = cli.json(*QUICK, "dgemm 64", env=slow_spell(9) | {"TILEMUL_ISA": "portable"})
    results = race["shapes"][0]["results"]
    assert "openblas" in results
    assert race["roofline"]["float64_flops"] / 1e9 == pytest.approx(max(r["gflops"] for r in results.values()))


def test_only_the_fast_mode_passes_the_peak_however_long_the_spell(cli, slow_spell):
    race = [*QUICK, "--alone", "dgemm 8", "cgemm 8"]
    assert [heat["share_of_peak"] for heat in cli.json(*race, env=slow_spell(9))["shapes"]] == [1, 1]
    assert cli.json("explain", 8, 8, 8, env=slow_spell(9))["share_of_peak"] == 1
    assert all(heat["share_of_peak"] > 1 for heat in cli.json(*race, "--fast", env=slow_spell(9))["shapes"])


def test_classes_cover_every_product_and_files_hold_the_same_notation(cli, tmp_path):
    listing = cli("bench", "--list", "--class", "all").stdout
    products = [
        line for line in listing.splitlines() if not line.startswith(("level1", "level2", "tiny", "factor", "eigen"))
    ]
    assert {line.split()[1][1:] for line in products} == set(FLAGS) - {"gemmtr"}
    file = tmp_path / "shapes.txt"
    file.write_bytes(("# mine\n\n" + listing.replace("\n", " # why\r\n")).encode())
    chosen = cli("bench", "--list", "--shapes", file, "--class", "gemv,small").stdout.splitlines()
    assert chosen == [line for group in ("gemv", "small") for line in listing.splitlines() if line.startswith(group)]
    file.write_text("dgemm 4\n\ndgemm 4 4\n")
    assert f"{file}:3: shape 'dgemm 4 4'" in cli("bench", "--shapes", file, status=2).stderr


def test_at_most_one_library_runs_at_a_time_and_none_outlives_the_command(cli):
    def state(process):
        try:
            return Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()[0]
        except OSError:
            return "Z"

    command = [cli.path, "bench", "--seconds", "60", "-a", "libopenblas.so.0", "-a", "libblas.so.3", "dgemm 4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as bench:
        bench.stdout.readline()  # the heading comes once all have started
        workers = Path(f"/proc/{bench.pid}/task/{bench.pid}/children").read_text().split()
        time.sleep(0.2)
        states = [state(worker) for worker in workers]
        bench.kill()
    assert len(states) == 3
    assert states.count("T") >= 2
    deadline = time.monotonic() + 120
    while any(state(worker) != "Z" for worker in workers):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["500"], "expected a routine"),
        ([""], "expected a routine"),
        (["dherk 5"], "expected a routine"),
        (["dgemm"], "expected one size"),
        (["dgemm NX 5"], "flag 2 must be one of NTC"),
        (["dgemm NNN 5"], "at most 2 flags"),
        (["dgemm 0"], "'0' is not a size"),
        (["dgemm 5x5"], "'5x5' is not a size"),
        (["dgemm 99999999999"], "is not a size"),
        (["dgemm 5 batch=2"], "take a batch"),
        (["dgemv 5 5 5"], "n = 1"),
        (["dsyrk 5 6 7"], "m = n"),
        (["dtrsm R 5 6 5"], "k = n on the right"),
        (["ddot 5 5"], "expected one size"),
        (["dsyevd 5 5"], "expected one size"),
        (["dgesv 5 5 5"], "right-hand sides"),
        (["dgetrf 1000000000"], "not enough memory"),
        (["dsbmv 5"], "a smaller number of diagonals"),
        (["dspmv 5 ld=8"], "no leading dimension"),
        (["dgemm 5 inc=2"], "no increment"),
        (["ddot 1000000000 inc=1000000000"], "not enough memory"),
        (["dgemm 1000000000"], "not enough memory"),
        (["--class", "huge"], "the classes are: all, small"),
        (["--against", "absent.so"], "cannot race absent.so"),
        (["--against", "libm.so.6"], "not a BLAS"),
    ],
)
def test_refuses_bad_arguments(cli, arguments, message):
    assert message in cli("bench", *arguments, status=2).stderr
