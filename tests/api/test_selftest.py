"""tilemul selftest."""

import re

import pytest

# Stands before the library's trsm, and spoils the last bit of one element.
FAULTY_TRSM = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <tilemul/tilemul.h>

tilemul_status tilemul_trsm(const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                            const tilemul_options* options) {
  if (getenv("CRASH")) raise(SIGILL);
  tilemul_status status = ((__typeof__(&tilemul_trsm))dlsym(RTLD_NEXT, "tilemul_trsm"))(alpha, a, b, options);
  if (b->type == TILEMUL_FLOAT64 && options->threads > 1) *(char*)b->data ^= 1;
  return status;
}
"""

# Likewise for each other family, and for a kernel that has stepped aside.
OTHER_FAULTS = {
    "dgemv": """
void cblas_dgemv_64(int layout, int trans, long m, long n, double alpha, void* a, long lda, void* x, long incx,
                    double beta, char* y, long incy) {
  NEXT(cblas_dgemv_64)(layout, trans, m, n, alpha, a, lda, x, incx, beta, y, incy);
  *y ^= 1;
}""",
    "linear": """
int tilemul_linear(void* x, void* weights, void* epilogue, char** y, void* options) {
  int status = NEXT(tilemul_linear)(x, weights, epilogue, y, options);
  *y[1] ^= 1;
  return status;
}""",
    "ddot": """
double cblas_ddot_64(long n, void* x, long incx, void* y, long incy) {
  return NEXT(cblas_ddot_64)(n, x, incx, y, incy) * (1 + 0x1p-52);
}""",
    "dgbmv": """
void dgbmv_64_(void* trans, void* m, void* n, void* kl, void* ku, void* alpha, void* a, void* lda, void* x, void* incx,
               void* beta, char* y, void* incy) {
  NEXT(dgbmv_64_)(trans, m, n, kl, ku, alpha, a, lda, x, incx, beta, y, incy);
  *y ^= 1;
}""",
    "dpotrf": """
void tilemul_private_64_dpotrf_(void* uplo, void* n, char* a, void* lda, void* info) {
  NEXT(tilemul_private_64_dpotrf_)(uplo, n, a, lda, info);
  *a ^= 1;
}""",
    "dgeqrf": """
int tilemul_get_num_threads(void);
void tilemul_private_64_dgeqrf_(void* m, void* n, char* a, void* lda, void* tau, void* work, void* lwork, void* info) {
  NEXT(tilemul_private_64_dgeqrf_)(m, n, a, lda, tau, work, lwork, info);
  *a ^= tilemul_get_num_threads();
}""",
    "1": "int tilemul_count_faulty_kernels(void) { return 1; }",
}
FAMILIES = {
    "dtrsm": "products",
    "dgemv": "gemv dots",
    "linear": "layers",
    "ddot": "level 1",
    "dgbmv": "level 2",
    "dpotrf": "Cholesky",
    "dgeqrf": "QR",
}
NEXT = """
#define _GNU_SOURCE
#include <dlfcn.h>
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
"""


def blamed(output):
    """The routines and the families that a run on one instruction set finds wrong."""
    details, families = re.split(r"^.* digest 8bd7113d2ec66d18: FAILED\n", output, flags=re.MULTILINE)
    return {line.split()[1] for line in details.splitlines()}, re.findall(r"(\w.*?) +\w{16} FAILED", families)


def test_every_instruction_set_passes_with_one_digest_for_each_family(cli):
    output = cli("selftest").stdout
    rows = re.findall(r"^(\w+) .* digest (\w{16}): ok$", output, re.MULTILINE)
    isas, info = [isa for isa, _ in rows], cli.json("info")
    assert isas[-len(info["supported_isas"]) :] == info["supported_isas"]
    assert set(isas) >= set(info["narrow_isas"].values())
    assert len({digest for _, digest in rows}) == 1
    families = re.findall(r"^  (\w.*?) +(\w{16}) ok$", output, re.MULTILINE)
    names = ["products", "gemv dots", "layers", "operators", "level 1", "level 2", "LU", "Cholesky", "QR", "spectra"]
    assert [name for name, _ in families] == names * len(rows)
    assert len(set(families)) == len(names)


def test_an_unknown_instruction_set_is_refused_with_the_choices(cli):
    done = cli("selftest", "--isa", "abacus", status=2)
    assert "abacus" in done.stderr
    assert "portable" in done.stderr
    assert done.stdout == ""


def test_one_wrong_bit_or_a_crash_fails(cli, shell, tmp_path, pytestconfig):
    faulty = tmp_path / "faulty.so"
    shell(
        "cc", "-shared", "-fPIC", f"-I{pytestconfig.rootpath / 'include'}", "-xc", "-", "-o", faulty, input=FAULTY_TRSM
    )
    isa = cli.json("info")["isa"]
    done = cli("selftest", "--isa", isa, env={"LD_PRELOAD": str(faulty)}, status=1)
    assert blamed(done.stdout) == ({"dtrsm"}, ["products"])

    crashed = cli("selftest", env={"LD_PRELOAD": str(faulty), "CRASH": "1"}, status=1)
    assert crashed.stdout.count("FAILED: Illegal instruction") >= len(cli.json("info")["supported_isas"])


@pytest.mark.parametrize("culprit", OTHER_FAULTS)
def test_a_faulty_kernel_fails_its_own_family(cli, shell, tmp_path, culprit):
    faulty = tmp_path / "faulty.so"
    shell("cc", "-shared", "-fPIC", "-xc", "-", "-o", faulty, input=NEXT + OTHER_FAULTS[culprit])
    settings = {"LD_PRELOAD": str(faulty), "TILEMUL_BATCH_INVARIANT": "1"}
    done = cli("selftest", "--isa", cli.json("info")["isa"], env=settings, status=1)
    assert blamed(done.stdout) == ({culprit}, [FAMILIES[culprit]] if culprit in FAMILIES else [])
    assert (", other machines get " in done.stdout) == (culprit in FAMILIES)
