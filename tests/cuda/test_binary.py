"""What nvcc made of the kernels, and the real plug-in on a machine without a GPU."""

import re
import sys
from pathlib import Path

import pytest

KERNELS = 12


def report_of(text):
    """For each target, the bytes that each kernel spills or keeps on its stack."""
    found = {}
    for kernel, target, lines in re.findall(r"Compiling entry function '(\w+)' for '(\w+)'(.*?Used)", text, re.S):
        sizes = re.search(r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads", lines)
        found.setdefault(target, {})[kernel] = sum(map(int, sizes.groups()))
    return {target: list(kernels.values()) for target, kernels in found.items()}


@pytest.fixture
def log(build):
    return (build / "src/cuda/table.log").read_text()


def test_no_kernel_spills(log):
    assert report_of(log) == {"sm_80": [0] * KERNELS, "sm_90a": [0] * KERNELS}


def test_ptxas_neither_serialises_wgmma_nor_ignores_setmaxnreg(build, log):
    """It may add a wait of its own only on the way to a trap."""
    assert not re.search("Performance Loss|ignored", log), log
    ptx = (build / "src/cuda/table.compute_90a.ptx").read_text().splitlines()
    assert {ptx[int(line) - 1].strip() for line in re.findall(r"injected in around line (\d+)", log)} <= {"trap;"}
    assert re.search(r"WgmmaILi2E\w+' for 'sm_90a'.*?Used (\d+) registers", log, re.S)[1] == "168"


@pytest.mark.parametrize("target", [pytest.param("sm_100", marks=pytest.mark.slow), "sm_120"])
def test_the_ptx_compiles_for_later_gpus_without_spills(build, shell, tmp_path, target):
    ptx = build / "src/cuda/table.compute_80.ptx"
    assert "wgmma." not in ptx.read_text()
    nvcc = re.search("TILEMUL_NVCC:FILEPATH=(.*)", (build / "CMakeCache.txt").read_text())[1]
    done = shell(nvcc, "-cubin", "-fmad=false", f"-arch={target}", "-Xptxas=-v", ptx, "-o", tmp_path / "table.cubin")
    assert report_of(done.stderr) == {target: [0] * KERNELS}


def test_the_plug_in_needs_only_glibc_and_exports_one_name(build, shell):
    plugin = build / "lib/libtilemul_device_cuda.so"
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", shell("readelf", "-d", plugin).stdout)
    assert {name for name in needed if not name.startswith("ld")} <= {"libc", "libm", "libdl", "librt", "libpthread"}
    assert shell("nm", "-D", "--defined-only", "-j", plugin).stdout.split() == ["tilemul_plugin_open"]


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a GPU")
def test_the_real_runtime_without_a_driver_gives_a_clear_error(build, shell, request):
    environment = {"TILEMUL_BUILD": str(build), "PYTHONPATH": str(request.path.parent)}
    done = shell(sys.executable, "-c", "import harness; harness.Gpu('cuda')", env=environment, status=1)
    assert "there is no NVIDIA driver" in done.stderr
