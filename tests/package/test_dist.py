"""What scripts/package wrote into dist/. It runs these tests itself."""

import re
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DIST = ROOT / "dist"
VERSION = re.search(r"project\(tilemul VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]

FILES = [
    "bin/tilemul",
    *(f"lib/libtilemul{name}" for name in (".so.0", "_lapack.so", "_device_cuda.so", "_device_opencl.so")),
    *(f"lib/tilemul/lib{name}.so.3" for name in ("blas", "lapack", "blas64", "lapack64")),
    *(f"share/doc/tilemul/{name}" for name in ("LICENSE", "copyright", "LAPACK-copyright")),
]
SOLVE = "import numpy as np; print(np.linalg.solve([[2.0]], [1.0]))"
PRODUCT = "import tilemul; print(tilemul.matmul([[1.0, 2.0]], [3.0, 4.0]))"


def check_prefix(prefix, shell):
    assert [name for name in FILES if not (prefix / name).exists()] == []
    assert shell(prefix / "bin/tilemul", "--version").stdout == f"tilemul {VERSION}\n"
    binaries = [path for path in prefix.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    headers = shell("objdump", "--private-headers", *binaries).stdout
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 28
    assert "libstdc++" not in headers
    run_paths = {folder for line in re.findall(r"R(?:UN)?PATH +(.*)", headers) for folder in line.split(":")}
    assert [folder for folder in run_paths if not folder.startswith(("$ORIGIN", "/usr/lib"))] == []


@pytest.mark.parametrize(("python", "tag"), [("3.10", "cp310-cp310"), ("3.11", "cp311-cp311"), ("3.12", "cp312-abi3")])
def test_a_wheel_installs_and_works_with_no_compiler(shell, tmp_path, python, tag):
    assert len(list(DIST.glob(f"tilemul-{VERSION}-{tag}-manylinux_2_28_*.whl"))) == 1
    shell(ROOT / f"build/environments/python{python}/bin/python", "-m", "venv", tmp_path)
    here = {"env": {"PATH": str(tmp_path / "bin")}, "cwd": tmp_path}
    shell("pip", "install", "--no-compile", "--only-binary", ":all:", "numpy", "ml_dtypes", "threadpoolctl", **here)
    shell("pip", "install", "--no-index", "--find-links", DIST, "tilemul", **here)
    prefix = tmp_path / f"lib/python{python}/site-packages/tilemul"
    check_prefix(prefix, shell)

    solve = shell("tilemul", "run", "--report", "--", "python", "-c", SOLVE, **here)
    assert (solve.stdout, "dgesv" in solve.stderr) == ("[0.5]\n", True)
    assert shell("python", "-c", PRODUCT, **here).stdout == "[11.]\n"
    shell("python", "-c", f"import ctypes; ctypes.CDLL('{prefix}/lib/tilemul/liblapack.so.3').dgesv_", **here)
    shell("tilemul", "selftest", **here)  # it holds the digests that every build must give


def test_the_debian_package_is_whole(shell, tmp_path):
    (package,) = DIST.glob(f"tilemul_{VERSION}_*.deb")
    shell("dpkg-deb", "--extract", package, tmp_path)
    check_prefix(tmp_path / "usr", shell)
    assert (tmp_path / "usr/include/tilemul/tilemul.h").exists()
    has_3_12 = " dgedmd_\n" in shell("nm", "-D", tmp_path / "usr/lib/tilemul/liblapack.so.3").stdout
    assert ("liblapacke (>= 3.12)" in shell("dpkg-deb", "--field", package, "Breaks").stdout) != has_3_12
    shell(tmp_path / "usr/bin/tilemul", "selftest")


def test_the_sdist_holds_the_checkout(shell):
    with tarfile.open(DIST / f"tilemul-{VERSION}.tar.gz") as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert names == {"PKG-INFO", *shell("git", "ls-files", cwd=ROOT).stdout.splitlines()}
