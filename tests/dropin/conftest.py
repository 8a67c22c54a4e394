import os
from pathlib import Path

import pytest

# scripts/test makes an environment here for each source of NumPy but Debian.
ENVIRONMENTS = Path(os.environ.get("TILEMUL_ENVIRONMENTS", Path(__file__).parents[2] / "build" / "environments"))


@pytest.fixture(params=["debian", *(pytest.param(source, marks=pytest.mark.hosts) for source in ("pypi", "conda"))])
def source(request):
    return request.param


@pytest.fixture
def python(source):
    return "/usr/bin/python3" if source == "debian" else ENVIRONMENTS / source / "bin" / "python"
