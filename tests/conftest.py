"""The built command, for the tests that drive it. CTest names the build tree in TILEMUL_BUILD."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def execute(*command, env=None, status=0, timeout=1800, **options):
    """Runs a program free of the caller's thread and tilemul settings, and checks its exit status unless None."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TILEMUL_") and not k.endswith("_NUM_THREADS")}
    done = subprocess.run(
        [str(word) for word in command],
        env=inherited | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        **options,
    )
    assert status in (None, done.returncode), (
        f"{command} ended with {done.returncode}\n{done.stdout[-6000:]}\n{done.stderr}"
    )
    return done


class Command:
    def __init__(self, path, scratch):
        self.path = path
        self.scratch = scratch

    def __call__(self, *arguments, **options):
        return execute(self.path, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def counted(self, *program, flags=(), **options):
        """Runs a program under tilemul. The result also has the `report`, and the `calls` of each routine."""
        file = self.scratch / "report.json"
        done = self("run", "--report-json", file, *flags, "--", *program, **options)
        done.report = json.loads(file.read_text())
        done.calls = Counter({row["routine"]: row["calls"] for row in done.report["routines"]})
        return done


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("TILEMUL_BUILD", ROOT / "build" / "release")).resolve()


@pytest.fixture(scope="session")
def libtilemul(build):
    return build / "lib" / "libtilemul.so"


@pytest.fixture(scope="session")
def cli(build, tmp_path_factory):
    return Command(build / "bin" / "tilemul", tmp_path_factory.mktemp("cli"))


@pytest.fixture(scope="session")
def shell():
    return execute


@pytest.fixture(scope="session")
def mpi_settings():
    """For Open MPI: more ranks than cores, so those that wait must yield. All are on this machine; CI runs as root."""
    parameters = {"rmaps_base_oversubscribe": "1", "hwloc_base_binding_policy": "none", "mpi_yield_when_idle": "1"}
    parameters |= {"plm": "isolated", "pml": "ob1", "btl": "self,vader"}
    settings = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "MPIEXEC_TIMEOUT": "1200"}
    # Open MPI 5 has its own names for the first two.
    settings["PRTE_MCA_rmaps_default_mapping_policy"] = ":oversubscribe"
    settings["PRTE_MCA_hwloc_default_binding_policy"] = "none"
    return settings | {f"OMPI_MCA_{name}": value for name, value in parameters.items()}


@pytest.fixture(scope="session")
def system_libraries():
    """Debian keeps each BLAS and LAPACK, and Netlib's testers, in a folder under this one."""
    return Path("/usr/lib") / execute("cc", "-print-multiarch").stdout.strip()


@pytest.fixture(scope="session")
def compile_c(tmp_path_factory):
    """Builds a file of tests/programs."""

    def compile_c(name, *flags):
        output = tmp_path_factory.mktemp("program") / name
        execute("cc", "-O1", "-Wall", "-Werror", ROOT / "tests" / "programs" / f"{name}.c", "-o", output, *flags)
        return output

    return compile_c
