import shlex

import pytest


@pytest.fixture(scope="session")
def mpirun(shell, mpi_settings):
    def mpirun(ranks, *command, env=None, **options):
        return shell("mpirun", "-n", ranks, *command, env=mpi_settings | (env or {}), **options)

    return mpirun


@pytest.fixture(scope="session")
def two_ranks(mpirun):
    """Gives each rank its own command. mpirun has a syntax for that, on which Debian 13's crashes."""

    def two_ranks(*commands, **options):
        first, second = (shlex.join(map(str, command)) for command in commands)
        script = f'if [ "$OMPI_COMM_WORLD_RANK" = 0 ]; then exec {first}; else exec {second}; fi'
        return mpirun(2, "sh", "-c", script, **options)

    return two_ranks
