import os
import platform
import re
from pathlib import Path

import pytest

# scripts/test makes an environment here for each source of NumPy but Debian.
ENVIRONMENTS = Path(os.environ.get("TILEMUL_ENVIRONMENTS", Path(__file__).parents[2] / "build" / "environments"))


@pytest.fixture(
    params=["debian", pytest.param("pypi", marks=pytest.mark.hosts), pytest.param("conda", marks=pytest.mark.slow)]
)
def source(request):
    return request.param


@pytest.fixture
def python(source):
    return "/usr/bin/python3" if source == "debian" else ENVIRONMENTS / source / "bin" / "python"


@pytest.fixture(scope="session")
def pypi():
    return ENVIRONMENTS / "pypi" / "bin" / "python"


@pytest.fixture(scope="session")
def pytorch():
    return ENVIRONMENTS / "pytorch" / "bin" / "python"


@pytest.fixture(scope="session")
def julia():
    return ENVIRONMENTS / "julia" / "bin" / "julia"


@pytest.fixture(scope="session")
def hosts(system_libraries):
    """Each BLAS by name. All but the first two come with the tier `hosts`."""
    conda = ENVIRONMENTS / "hosts" / "lib"
    return {
        "openblas": system_libraries / "openblas-pthread" / "libopenblas.so.0",
        "reference": system_libraries / "blas" / "libblas.so.3",
        "openblas-openmp": conda / "libopenblas.so.0",
        "mkl": conda / "libmkl_rt.so",
        "blis": conda / "libblis.so",
    }


@pytest.fixture(scope="session")
def link_with(hosts):
    """The compiler's flags for a host."""

    def link_with(name):
        if name not in ("openblas", "reference") and platform.machine() != "x86_64":
            pytest.skip("needs an x86-64 machine")
        return "-Wl,--no-as-needed", hosts[name], f"-Wl,-rpath,{hosts[name].parent}"

    return link_with


@pytest.fixture(scope="session")
def standalone(build):
    return build / "lib" / "tilemul"


@pytest.fixture
def alone(shell, tmp_path):
    """Runs a program and checks that its one BLAS is that in `folder`. That is also on the library path, unless `path`
    says what is."""

    def alone(folder, *program, path=None, env=None, **options):
        search = ":".join(map(str, [folder] if path is None else path))
        settings = {"LD_LIBRARY_PATH": search, "R_LD_LIBRARY_PATH": search}
        settings |= {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(tmp_path / "loader")}
        done = shell(*program, env=settings | (env or {}), **options)
        loaded = set()
        for log in tmp_path.glob("loader.*"):
            loaded.update(
                re.findall(r"calling init: (.*/lib(?:\w*blas|blis|mkl)[\w.-]*)$", log.read_text(), re.MULTILINE)
            )
            log.unlink()
        assert {Path(file).resolve().parent for file in loaded} == {folder.resolve()}
        done.routines = set(re.findall(r"^tilemul: (\w+) ", done.stderr, re.MULTILINE))  # under TILEMUL_VERBOSE
        return done

    return alone
