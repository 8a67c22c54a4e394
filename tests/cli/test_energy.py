import math
import re

import pytest

BENCH = ["bench", "--rounds", "1", "--seconds", "0.0001", "dgemm 1"]
ZONES = {
    "intel-rapl:0": "package-0",
    "intel-rapl:0:0": "core",
    "intel-rapl:0:1": "dram",
    "intel-rapl:1": "package-1",
    "intel-rapl:2": "psys",
    "intel-rapl-mmio:0": "package-0",
}


@pytest.fixture(scope="module")
def metered(compile_c):
    return compile_c("metered", "-shared", "-fPIC")


@pytest.fixture
def powercap(tmp_path):
    """The settings for a tree in which each call of the metered BLAS costs every zone a millijoule."""
    (tmp_path / "intel-rapl").mkdir()
    for index, (zone, name) in enumerate(ZONES.items()):
        (tmp_path / zone).mkdir()
        # The first starts again while it is being watched.
        for file, text in {"name": name, "max_energy_range_uj": 250000, "energy_uj": 0 if index else 243000}.items():
            (tmp_path / zone / file).write_text(f"{text}\n")
    counters = " ".join(str(tmp_path / zone / "energy_uj") for zone in ZONES)
    return {"TILEMUL_POWERCAP_DIR": str(tmp_path), "COUNTERS": counters}


def test_packages_and_memory_count_once_and_a_still_counter_gives_no_figure(cli, metered, powercap):
    race = cli.json(*BENCH, "--against", metered, env=powercap)
    assert race["energy"] == {"meters": ["package-0", "dram", "package-1"], "missing": []}
    ours, theirs = race["shapes"][0]["results"].values()
    assert theirs["joules"] == pytest.approx(3e-3)
    assert theirs["gflop_per_joule"] == pytest.approx(2e-9 / 3e-3)
    assert ours["joules"] is ours["gflop_per_joule"] is None
    table = cli(*BENCH, "--against", metered, env=powercap).stdout
    assert re.search(r"Energy of package-0, dram, package-1\n.*\ngiven +dgemm NN 1 1 1 +- +0.00 \(3.00e-03\)\n", table)


def test_says_what_it_cannot_read(cli, powercap, tmp_path):
    counter = tmp_path / "intel-rapl:1" / "energy_uj"
    counter.unlink()
    assert f"No energy figure for the CPU: cannot read {counter}" in cli(*BENCH, "--alone", env=powercap).stdout
    race = cli.json(*BENCH, "--alone", env={"TILEMUL_POWERCAP_DIR": "/absent"})
    assert race["energy"] == {"meters": [], "missing": ["CPU: /absent has no energy counters"]}
    assert race["shapes"][0]["results"]["tilemul"]["joules"] is None


def test_gpus_count_for_tilemul_if_it_may_use_them(cli, metered, powercap, tmp_path):
    (tmp_path / "libnvidia-ml.so.1").symlink_to(metered)
    settings = powercap | {"LD_LIBRARY_PATH": str(tmp_path)}
    assert "gpu-1" not in cli.json(*BENCH, "--alone", env=settings | {"TILEMUL_DEVICE": "cpu"})["energy"]["meters"]
    race = cli.json(*BENCH, "--against", metered, env=settings | {"TILEMUL_DEVICE": "auto"})
    assert race["energy"]["meters"][-1] == "gpu-1"
    assert race["energy"]["missing"] == ["GPU 0: NVML has no energy counter for it"]
    ours, theirs = race["shapes"][0]["results"].values()
    assert ours["joules"] == pytest.approx(5 / math.ceil(2 / ours["seconds"]))
    assert theirs["joules"] == pytest.approx(3e-3)
