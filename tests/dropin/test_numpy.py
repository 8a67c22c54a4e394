"""NumPy, SciPy and scikit-learn from Debian, PyPI and conda-forge, unchanged, under `tilemul run`."""

import os
import re
import textwrap
from collections import Counter

import pytest

PRELUDE = "import numpy as np\nrandom = np.random.default_rng(1).standard_normal\n"


@pytest.fixture
def run(cli, python):
    def run(script, *flags, **options):
        done = cli.counted(python, "-c", PRELUDE + textwrap.dedent(script), flags=flags, **options)
        done.calls -= Counter(["cblas_sdot", "scipy_cblas_sdot64_"])  # NumPy tries its BLAS when it is imported
        return done

    return run


def routines(done):
    """Without the affixes that differ between sources."""
    return {re.sub(r"^(scipy_)?(cblas_)?|_?(64)?_?$", "", name) for name in done.calls}


def test_numpys_products_arrive_and_are_right(run, source):
    done = run("""
        for kind in "fdFD":
            a, b = (random((2, 70, 300)) + (1j * random((2, 70, 300)) if kind in "FD" else 0)).astype(kind)
            for left, right in [(a, b.T), (a, a.T), (a, b[0]), (a[0], b[0])]:
                expected = np.einsum("ij,j...->i...", np.atleast_2d(left), right)
                assert np.allclose(left @ right, expected, rtol=0, atol=2000 * np.finfo(kind).eps)
    """)
    form = "scipy_cblas_{}64_" if source == "pypi" else "cblas_{}"
    names = [letter + name for letter in "sdcz" for name in ("gemm", "syrk", "gemv")]
    assert done.calls == {form.format(name): 1 for name in [*names, "sdot", "ddot", "cdotu_sub", "zdotu_sub"]}


def test_one_infinity_gives_no_warning(run):
    done = run("""
        np.seterr(all="raise")
        for kind, m, n in np.ndindex(2, 19, 19):
            a, b = np.ones((m + 1, 5), "fd"[kind]), np.ones((5, n + 1), "fd"[kind])
            a[0, 0] = b[1, -1] = np.inf
            assert np.isposinf((a @ b)[0]).all() and np.isposinf((a @ a.T)[0]).all()
    """)
    assert {"sgemm", "dgemm", "dgemv", "dsyrk"} <= routines(done)


def test_bits_do_not_depend_on_threads_or_instruction_set(cli, run):
    script = """
        import hashlib
        a, b = random((2, 260, 600))
        tall = random((20000, 12))
        products = [a @ b.T, a.T @ a, a @ b[0], a[:, 0] @ b]
        products += [tall.T @ tall[::-1].copy(), np.float32(a) @ np.float32(b.T), a.ravel() @ b.ravel()]
        print(hashlib.sha256(b"".join(product.tobytes() for product in products)).hexdigest())
    """
    settings = [("--threads", count) for count in (1, 2, 7)] + [
        ("--isa", isa) for isa in cli.json("info")["supported_isas"][1:]
    ]
    results = [run(script, *flags) for flags in settings]
    assert all(done.calls.total() == 7 for done in results)
    assert len({done.stdout for done in results}) == 1


ROWS_ALONE = """
    import hashlib
    same, digest = True, hashlib.sha256()
    for kind in "fdFD":
        x = (random((40, 700)) + (1j * random((40, 700)) if kind in "FD" else 0)).astype(kind)
        w = (random((700, 500)) + (1j * random((700, 500)) if kind in "FD" else 0)).astype(kind)
        for weights in (w, np.asfortranarray(w)):
            whole = x @ weights
            digest.update(whole.tobytes())
            for i in (0, 13, 33):
                same &= whole[i].tobytes() == (x[i] @ weights).tobytes() == (x[i : i + 1] @ weights).tobytes()
                same &= whole[i, 5].tobytes() == (x[i] @ weights[:, 5]).tobytes()
                same &= whole[i : i + 7].tobytes() == (x[i : i + 7] @ weights).tobytes()
    print(same, digest.hexdigest())
"""


def test_a_row_has_the_same_bits_alone_and_in_any_batch(run):
    (output,) = {run(ROWS_ALONE, "--batch-invariant", "--threads", threads).stdout for threads in (1, 2, 3, 7)}
    assert output.startswith("True")
    assert run(ROWS_ALONE).stdout == output.replace("True", "False")


SVD = """
    a = random((300, 200))
    u, s, v = np.linalg.svd(a, full_matrices=False)
    assert np.allclose(np.einsum("ij,j,jk", u, s, v), a)
"""
SOLVE = """
    a, b = random((2, 300, 300))
    assert np.allclose(np.einsum("ij,jk", a, np.linalg.solve(a, b)), b)
"""
CHOLESKY = """
    import hashlib, {package}.linalg
    for kind in "dD":
        a = random((600, 600)) + (1j * random((600, 600)) if kind == "D" else 0)
        definite = a + a.conj().T + 600 * np.eye(600)
        factor = {package}.linalg.cholesky(definite)
        lower = factor if factor[1, 0] else factor.conj().T
        assert np.allclose(np.einsum("ij,kj", lower[::37], lower.conj()), definite[::37])
        print(hashlib.sha256(factor.tobytes()).hexdigest())
"""


def test_lapack_arrives_unless_it_is_left_with_the_host(run):
    done = run(SVD + SOLVE)
    assert routines(done) == {"dcopy", "dgesdd", "dgesv"}  # the copies are NumPy's own
    assert done.report["all_arrived"]
    done = run(SOLVE, "--no-lapack")
    assert "dgesv" not in routines(done)
    assert [library["caller"].count("/numpy/linalg/") for library in done.report["unreached"]] == [1]


def test_lapacks_errors_end_as_they_do_on_the_host(cli, shell, python):
    script = """import numpy as np
from numpy.linalg import lapack_lite
a = np.ones((2, 2))
for call in [lambda: np.linalg.lstsq(a * np.nan, a, rcond=None), lambda: lapack_lite.dorgqr(1, 1, 1, a, 0, a, a, 0, 0)]:
    try:
        print(call())
    except Exception as error:
        print(repr(error))"""
    theirs, ours = shell(python, "-uc", script), cli("run", "--", python, "-uc", script)
    assert "DORGQR" in theirs.stdout + theirs.stderr
    libraries = shell(
        "ldd", shell(python, "-c", "import numpy.linalg.lapack_lite as m; print(m.__file__)").stdout.strip()
    )
    exported = shell("nm", "-D", "--defined-only", *re.findall(r"=> (/\S+)", libraries.stdout)).stdout
    if re.search(r" (scipy_)?xerbla_(64_)?$", exported, re.MULTILINE):
        assert (ours.stdout, ours.stderr) == (theirs.stdout, theirs.stderr)
    else:  # the OpenBLAS of NumPy 2.6 hides its handler
        assert ours.stdout.startswith(theirs.stdout.splitlines()[0])
        assert ours.stdout.endswith("'info': -5}\n")
        assert ours.stderr == "tilemul: dorgqr: lda (argument 5) is 0, but must be at least 1\n"


@pytest.mark.parametrize("package", ["numpy", pytest.param("scipy", marks=pytest.mark.hosts)])
def test_cholesky_arrives_and_has_one_result_on_any_threads(run, package):
    results = [run(CHOLESKY.format(package=package), "--threads", threads) for threads in (1, 2, 3)]
    assert all(routines(done) - {"dcopy", "zcopy"} == {"dpotrf", "zpotrf"} for done in results)
    assert len({done.stdout for done in results}) == 1


KRYLOV = """
    import hashlib, scipy.sparse, scipy.sparse.linalg
    n = 200_000
    diagonal = 4 + random(n) ** 2
    diagonal[[5, 70_000, 150_000]] = 100, 200, 300
    a, b = scipy.sparse.diags([-np.ones(n - 1), diagonal, -np.ones(n - 1)], [-1, 0, 1], format="csr"), random(n)
    x, status = scipy.sparse.linalg.cg(a, b, atol=0)
    values, vectors = scipy.sparse.linalg.eigsh(a, 3, v0=b)
    assert status == 0 and np.allclose(a @ x, b, atol=1e-2) and np.allclose(a @ vectors, vectors * values)
    print(hashlib.sha256(x.tobytes() + values.tobytes() + vectors.tobytes()).hexdigest())
"""


@pytest.mark.hosts
@pytest.mark.parametrize("source", ["pypi"])
def test_scipys_sparse_solvers_have_one_result_on_any_threads(run):
    results = [run(KRYLOV, "--threads", count, env={"OPENBLAS_NUM_THREADS": str(count)}) for count in (1, 2, 3)]
    assert all(routines(done) >= {"ddot", "dnrm2", "dgemv"} for done in results)
    assert len({done.stdout for done in results}) == 1


def test_the_report_says_why_only_numpys_own_trial_arrived(cli, python):
    for kind, hinted in [("int", True), ("'f'", False)]:
        done = cli("run", "--report", "--", python, "-c", f"import numpy as np; x = np.ones(9, {kind}); x @ x")
        assert ("NumPy multiplies integers" in done.stderr) == hinted


@pytest.mark.hosts
def test_scipys_blas_arrives(run, source):
    done = run("""
        from scipy.linalg import blas
        a, b = random((2, 60, 60))
        lower = np.tril(a) + 60 * np.eye(60)
        assert np.allclose(blas.dgemm(2, a, b), 2 * np.einsum("ij,jk", a, b))
        assert np.allclose(blas.dtrmm(1, lower, blas.dtrsm(1, lower, b, lower=1), lower=1), b)
    """)
    form = "scipy_{}_" if source == "pypi" else "{}_"
    assert done.calls == {form.format(name): 1 for name in ("dgemm", "dtrsm", "dtrmm")}


@pytest.mark.hosts
def test_scikit_learns_products_arrive_from_its_openmp_threads(run, source):
    done = run("""
        from sklearn.cluster import KMeans
        points = random((3000, 20)) + np.repeat([-9, 9], 1500)[:, None]
        labels = KMeans(2, n_init=1, random_state=0).fit(points).labels_
        assert len(set(labels[:1500])) == len(set(labels[1500:])) == 1 and labels[0] != labels[-1]
    """)
    assert done.calls["scipy_dgemm_" if source == "pypi" else "dgemm_"] >= 3000 // 256


LIMITED = """
    import os, threadpoolctl
    def threads_started_by_a_product():
        before = len(os.listdir("/proc/self/task"))
        np.ones((600, 600)) @ np.ones((600, 600))
        return len(os.listdir("/proc/self/task")) - before
    with threadpoolctl.threadpool_limits(1):
        print(threads_started_by_a_product() > 0)
    print(threads_started_by_a_product() > 0)
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_a_limit_on_the_hosts_threads_also_limits_ours_but_its_variable_yields_to_ours(run):
    assert run(LIMITED).stdout.split() == ["False", "True"]
    assert run(LIMITED, env={"OPENBLAS_NUM_THREADS": "1"}).stdout.split() == ["False", "False"]
    assert run(LIMITED, "--threads", 2, env={"OPENBLAS_NUM_THREADS": "1"}).stdout.split() == ["True", "False"]
    assert run(LIMITED, "--threads", 2).stdout.split() == ["False", "True"]
