import pytest


@pytest.fixture(scope="session")
def mpirun(shell, mpi_settings):
    def mpirun(ranks, *command, env=None, **options):
        return shell("mpirun", "-n", ranks, *command, env=mpi_settings | (env or {}), **options)

    return mpirun
