"""Whole jobs have one result under `tilemul run`, and several without it."""

import platform
from pathlib import Path

import pytest

pytestmark = pytest.mark.hosts

JOBS = Path(__file__).parents[2] / "bench" / "jobs.py"
# Each program prints a line for each job, from its name to its digest. Uniform random numbers need no libm.
R = """set.seed(1); n <- 150; a <- matrix(runif(n * n) - 0.5, n); s <- a + t(a); z <- a + 1i * t(a); x <- a[, 1:40]
results <- list(solve = solve(a), chol = chol2inv(chol(s + n * diag(n))), qr = qr.Q(qr(a, LAPACK = TRUE)),
  svd = svd(a), eigh = eigen(s), eig = eigen(a), complex = solve(z), lm = coef(lm(a[, n] ~ x)), pca = prcomp(x)$x)
for (name in names(results)) {
  saveRDS(results[[name]], "result", compress = FALSE); cat(name, tools::md5sum("result"), "\\n")
}
"""
OCTAVE = """rand("state", 1); n = 150; a = rand(n) - 0.5; s = a + a'; z = a + i * a';
function show(name, x) printf("%s %s\\n", name, hash("md5", num2hex([real(x(:)); imag(x(:))])(:)')); end
show("solve", a \\ s); show("inv", inv(a)); show("chol", chol(s + n * eye(n))); show("lstsq", a(:, 1:40) \\ s);
[q, r] = qr(a); show("qr", q); [u, d, v] = svd(a); show("svd", u); [v, d] = eig(s); show("eigh", v);
[v, d] = eig(a); show("eig", v); show("complex", z \\ a); show("schur", schur(z));
"""
JULIA = """using LinearAlgebra, Random
n = 150; a = rand(Xoshiro(1), n, n) .- 0.5; s = a + a'; z = a + im * a'
for (name, x) in pairs((solve = a \\ s, inv = inv(a), chol = cholesky(s + n * I).U, qr = Matrix(qr(a).Q),
                        svd = svd(a).U, lstsq = a[:, 1:40] \\ s,
                        eigh = eigen(s).vectors, eig = eigen(a).vectors, complex = z \\ a))
    println(name, " ", hash(collect(x)))
end
"""

OTHER_CORE = {"x86_64": "Nehalem", "aarch64": "ARMV8", "ppc64le": "POWER8"}[platform.machine()]
SETTINGS = [
    (["--threads", 1], {"OPENBLAS_NUM_THREADS": "1"}),
    (["--threads", 2], {"OPENBLAS_NUM_THREADS": "2"}),
    (["--threads", 3], {"OPENBLAS_NUM_THREADS": "3"}),
    (["--isa", "portable"], {}),
    ([], {"OPENBLAS_CORETYPE": OTHER_CORE}),
    ([], {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA"}),
]


@pytest.fixture
def check(cli, shell, tmp_path):
    def digests(done):
        return {line.split()[0]: line.split()[-1] for line in done.stdout.splitlines()}

    def check(*program, jobs, settings=SETTINGS, stock=True):
        options = {"input": "all", "cwd": tmp_path}
        first = cli.counted(*program, flags=settings[0][0], env=settings[0][1], **options)
        assert first.report["unreached"] == []
        assert first.report["all_arrived"]
        assert len(digests(first)) >= jobs
        for flags, env in settings[1:]:
            assert digests(cli("run", *flags, "--", *program, env=env, **options)) == digests(first), (flags, env)
        if stock and platform.machine() == "x86_64":
            envs = [{"OPENBLAS_NUM_THREADS": "2"}, {"OPENBLAS_NUM_THREADS": "1", "OPENBLAS_CORETYPE": OTHER_CORE}]
            one, other = (digests(shell(*program, env=env, **options)) for env in envs)
            assert [name for name in one if one[name] == other[name]] == []

    return check


@pytest.mark.parametrize("source", ["pypi"])
def test_numpy_scipy_and_scikit_learn_from_wheels(check, python):
    check(python, JOBS, "--serve", "--size", 160, jobs=21)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["conda"])
def test_the_same_from_conda_forge(check, python):
    check(python, JOBS, "--serve", "--size", 160, jobs=21, settings=[SETTINGS[1], SETTINGS[4]], stock=False)


def test_r(check, tmp_path):
    (tmp_path / "jobs.R").write_text(R)
    check("Rscript", "--vanilla", "jobs.R", jobs=9)


def test_octave(check):
    check("octave-cli", "--norc", "--no-history", "--eval", OCTAVE, jobs=10)


@pytest.mark.slow
def test_julia(check, julia):
    check(julia, "--startup-file=no", "-O0", "-e", JULIA, jobs=9)
