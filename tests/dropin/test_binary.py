"""What the built library shows to the programs that load it, and to older CPUs."""

import platform
import re
from pathlib import Path

import pytest

HEADERS = Path(__file__).parents[2] / "include" / "tilemul"

EVERY_TYPE = """copy swap scal axpy axpby rotg omatcopy imatcopy gemv gbmv trmv tbmv tpmv trsv tbsv tpsv
    gemm symm syrk syr2k trmm trsm gemmt gemmtr gemm_batch gemm_batch_strided"""
REAL = "dot asum nrm2 rot rotm rotmg symv sbmv spmv ger syr spr syr2 spr2"
COMPLEX = "hemv hbmv hpmv geru gerc her hpr her2 hpr2 hemm herk her2k gemm3m"
MIXED = "sbgemm dsdot sdsdot scasum dzasum scnrm2 dznrm2 csscal zdscal csrot zdrot"
GROUPS = {"sdcz": EVERY_TYPE, "sd": REAL, "cz": COMPLEX}
TYPED = [letter + name for letters, names in GROUPS.items() for letter in letters for name in names.split()]
TYPED += [f"i{letter}{name}" for letter in "sdcz" for name in ("amax", "amin")] + MIXED.split()
COMPLEX_DOTS = ["cdotu", "cdotc", "zdotu", "zdotc"]
IN_FORTRAN = TYPED + COMPLEX_DOTS
IN_CBLAS = TYPED + [name + "_sub" for name in COMPLEX_DOTS]
FORTRAN = ["tilemul_private_32_{}_", "tilemul_private_64_{}_"]  # for libblas.so.3 and libblas64.so.3
FORTRAN += ["{}_", "{}_64_", "{}_64", "scipy_{}_", "scipy_{}_64_"]
CBLAS = ["tilemul_private_32_cblas_{}", "tilemul_private_64_cblas_{}"]
CBLAS += ["cblas_{}", "cblas_{}64_", "cblas_{}_64", "scipy_cblas_{}", "scipy_cblas_{}64_"]

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build")


def test_exports_exactly_the_public_names(libtilemul, shell):
    exported = {line.split()[-1] for line in shell("nm", "-D", "--defined-only", libtilemul).stdout.splitlines()}
    headers = "".join(header.read_text() for header in HEADERS.glob("*.h") if header.name != "mpi.h")
    api = set(re.findall(r"^(?!static|typedef)\w[\w *]*\b(tilemul_\w+)\(", headers, re.MULTILINE))
    api.add("tilemul_private_trace")  # for libtilemul_mpi
    api |= {"tilemul_private_get_blas_threads", "tilemul_private_set_blas_threads"}
    api |= {"tilemul_private_enter_lapack", "tilemul_private_leave_lapack", "tilemul_private_find_tuning"}
    api.add("__asan_default_options")
    names = {form.format(routine) for form in FORTRAN for routine in IN_FORTRAN}
    names |= {form.format(routine) for form in CBLAS for routine in IN_CBLAS}
    if platform.machine() == "x86_64":
        names |= {name for routine in IN_FORTRAN for name in (routine, routine.upper(), routine.upper() + "_64")}
    # LAPACK's routines have only the private names, and test_lapack.py shows that each is one of the reference's.
    lapack = exported - api - names
    assert {"tilemul_private_32_xerbla_", "tilemul_private_64_dpotrf_"} <= lapack
    assert all(re.fullmatch(r"tilemul_private_(32|64)_\w+_", name) for name in lapack), lapack
    assert exported >= api | names


def test_needs_only_glibc_and_is_never_unloaded(libtilemul, shell):
    dynamic = shell("readelf", "-d", libtilemul).stdout
    needed = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
    assert "libc.so.6" in needed
    assert all(re.match(r"lib(c|m|dl|pthread)\.so|ld-linux|ld64", name) for name in needed), needed
    assert "NODELETE" in dynamic


@x86_only
def test_kernel_objects_share_no_code_with_other_instruction_sets(build, shell):
    """The linker keeps one copy of each weak symbol, and might keep one that this CPU cannot run."""
    objects = list(build.glob("src/**/kernels/x86/*.cpp.o"))
    assert len(objects) >= 2
    for file in objects:
        tag = file.name.split(".")[0].split("_")[0]
        symbols = [line.split(" ", 2) for line in shell("nm", "-C", "--defined-only", file).stdout.splitlines()]
        assert [name for _, kind, name in symbols if kind == "W" and tag not in name.lower()] == []


@x86_only
def test_the_compiler_has_fused_no_complex_product(libtilemul, shell):
    """The source never asks for these instructions, so their rounding would differ from that of other kernels."""
    count = shell("sh", "-c", 'objdump -d "$0" | grep -cE "vfm(addsub|subadd)"; true', libtilemul).stdout
    assert count.split() == ["0"]


@x86_only
@pytest.mark.parametrize(("cpu", "isa"), [("Nehalem", "portable"), ("Haswell", "avx2")])
def test_older_cpus_get_their_own_kernels_and_the_same_bits(cli, shell, compile_c, libtilemul, cpu, isa):
    digest = compile_c("digest", libtilemul, f"-Wl,-rpath,{libtilemul.parent}")
    emulator = ["qemu-x86_64", "-cpu", cpu]
    assert f"instruction set  {isa} " in shell(*emulator, cli.path, "info").stdout
    assert shell(*emulator, digest).stdout == shell(digest).stdout


@pytest.mark.parametrize("flag", ["-Ofast", "-ffinite-math-only", "-funsafe-math-optimizations"])
def test_flags_that_would_change_the_bits_stop_the_build(shell, flag):
    command = ["c++", "-std=c++20", "-E", flag, "-Isrc", "-Iinclude", "src/api/info.cpp", "-o", "/dev/null"]
    assert "need IEEE arithmetic" in shell(*command, cwd=Path(__file__).parents[2], status=1).stderr
