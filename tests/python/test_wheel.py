"""What pip makes of the checkout works on its own, in a fresh environment elsewhere."""

import os
import shutil
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]

PRODUCT = "import tilemul; print(tilemul.__file__, tilemul.matmul([[1.0, 2.0]], [3.0, 4.0])[0])"

SOLVE = "import numpy as np; np.linalg.solve([[2.0]], [1.0])"
LIBRARIES = ["libtilemul.so.0", "libtilemul_lapack.so"]

# Only tilemul's order of summation makes the first value true.
UNDER_RUN = """
import numpy as np, tilemul
x, w = np.random.default_rng(0).standard_normal((2, 600, 600))
print((x[3] @ w).tobytes() == (x @ w)[3].tobytes() == tilemul.matmul(x, w)[3].tobytes())
files = {line.split(maxsplit=5)[-1].strip() for line in open("/proc/self/maps") if "libtilemul" in line}
print(*sorted(files), sep="\\n")
"""


@pytest.fixture
def venv(tmp_path, execute, monkeypatch):
    for variable in ("PYTHONPATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(variable, raising=False)
    execute(sys.executable, "-m", "venv", "an env")
    monkeypatch.setenv("PATH", f"{tmp_path / 'an env/bin'}:{os.environ['PATH']}")
    return tmp_path / "an env"


def check_package_and_run(home, python, command, execute):
    path, value = execute(python, "-c", PRODUCT).stdout.rsplit(maxsplit=1)
    package = Path(path).parent
    assert (package.is_relative_to(home), value) == (True, "11.0")
    assert (package / "py.typed").exists()
    assert (package / "_native.pyi").exists()

    output = execute(*command, "run", "--batch-invariant", "--", python, "-c", UNDER_RUN).stdout
    assert output.splitlines() == ["True", *(str((package / "lib" / name).resolve()) for name in LIBRARIES)]
    assert "dgesv" in execute(*command, "run", "-v", "--", python, "-c", SOLVE).stderr
    assert {path.name for path in package.glob("share/doc/tilemul/*")} == {"LICENSE", "copyright", "LAPACK-copyright"}
    ignored = ["grep", "SigIgn", "/proc/self/status"]
    assert execute(*command, "run", "--", *ignored).stdout == execute(*ignored).stdout
    locale = ["sh", "-c", 'echo "${LC_CTYPE-unset}"']
    assert (
        execute("env", "-u", "LC_CTYPE", "-u", "LC_ALL", "LANG=C", *command, "run", "--", *locale).stdout == "unset\n"
    )
    execute(*command, "run", "--", "no-such-program", status=127)


def check_whole_command(command, execute):
    Path("m.csv").write_text("1,2\n3,4\n")
    assert execute(*command, "multiply", "m.csv", "m.csv").stdout == "7,10\n15,22\n"
    assert "dgemm" in execute(*command, "bench", "--alone", "--seconds", "0.001", "dgemm 8").stdout


def check_venv(venv, execute):
    check_package_and_run(venv, venv / "bin/python", [venv / "bin/tilemul"], execute)
    check_whole_command([venv / "bin/tilemul"], execute)
    assert [path.name for path in venv.rglob("libtilemul.*")] == ["libtilemul.so.0"]


def test_a_wheels_layout(build, tmp_path, execute, monkeypatch):
    """Made from the build at hand, since pip would compile the library again."""
    site = tmp_path / "site packages"
    shutil.copytree(CHECKOUT / "python/tilemul", site / "tilemul")
    for component in ("runtime", "python"):
        execute("cmake", "--install", build, "--component", component, "--prefix", site / "tilemul")
    monkeypatch.setenv("PYTHONPATH", str(site))
    command = [sys.executable, "-c", "import _tilemul_command; _tilemul_command.main()"]
    check_package_and_run(site, sys.executable, command, execute)
    check_whole_command(command, execute)


@pytest.mark.slow
def test_wheel(venv, execute):
    execute("pip", "wheel", "--no-deps", CHECKOUT)
    execute("pip", "install", "--no-compile", *Path().glob("tilemul-*.whl"))
    check_venv(venv, execute)


@pytest.mark.slow
def test_git(venv, execute):
    execute("pip", "install", "--no-compile", f"git+{CHECKOUT.as_uri()}")
    check_venv(venv, execute)
