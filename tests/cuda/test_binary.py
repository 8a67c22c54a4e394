"""What nvcc made of the kernels, and the real plug-in on a machine without a GPU."""

import re
import struct
import sys
from pathlib import Path

import pytest

KERNELS = 15
TARGETS = ("sm_80", "sm_90a", "sm_100", "sm_120")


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
    assert report_of(log) == {target: [0] * KERNELS for target in TARGETS}


def test_ptxas_neither_serialises_wgmma_nor_ignores_setmaxnreg(build, log):
    """It may add a wait of its own only on the way to a trap."""
    assert not re.search("Performance Loss|ignored", log), log
    ptx = (build / "src/cuda/table.compute_90a.ptx").read_text().splitlines()
    assert {ptx[int(line) - 1].strip() for line in re.findall(r"injected in around line (\d+)", log)} <= {"trap;"}
    assert re.search(r"Wgmma\w+' for 'sm_90a'.*?Used (\d+) registers", log, re.S)[1] == "168"


def test_the_plug_in_holds_machine_code_for_each_target_and_ptx_for_later_ones(build, shell, tmp_path):
    """A fat binary is a header and then entries, each with its kind, its two lengths and its architecture."""
    section = tmp_path / "section"
    shell("objcopy", "-Obinary", "--only-section=.nv_fatbin", build / "lib/libtilemul_device_cuda.so", section)
    data, found = section.read_bytes(), set()
    _, _, at, length = struct.unpack_from("<IHHQ", data)
    while at < length:
        kind, header, payload, architecture = struct.unpack_from("<H2xIQ12xI", data, at)
        found.add(f"{'compute' if kind == 1 else 'sm'}_{architecture}")
        at += header + payload
    assert found == {"compute_80", *(target.rstrip("a") for target in TARGETS)}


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
