import pytest

# More ranks than cores, so those that wait must yield. All are on this machine, and CI runs as root.
MPIRUN = ["mpirun", "--oversubscribe", "--allow-run-as-root", "--bind-to", "none", "--timeout", "1200"]
MPIRUN += [
    "--mca",
    "mpi_yield_when_idle",
    "1",
    "--mca",
    "plm",
    "isolated",
    "--mca",
    "pml",
    "ob1",
    "--mca",
    "btl",
    "self,vader",
]


@pytest.fixture(scope="session")
def mpirun(shell):
    return lambda ranks, *command, **options: shell(*MPIRUN, "-n", ranks, *command, **options)
