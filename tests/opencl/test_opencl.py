"""The OpenCL plug-in on two PoCL devices and under Oclgrind. tests/programs/faulty_opencl.c injects the faults."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

QUICK = "Kernel.TakesEveryPath/s"
SOLVERS = Path(__file__).parents[1] / "programs" / "solvers.py"
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


class Driver:
    """Runs programs on one OpenCL driver, with a cache folder of their own."""

    def __init__(self, shell, build, folder, settings):
        self.shell = shell
        self.program = build / "tests" / "opencl" / "opencl_tests"
        self.cache = folder / "cache"
        self.counts = folder / "counts"
        self.log = folder / "log"
        self.settings = settings | {
            "TILEMUL_CACHE_DIR": self.cache,
            "FAULT_COUNTS": self.counts,
            "OCLGRIND_LOG": self.log,
        }

    def run(self, *command, status=0, timeout=1800, **settings):
        env = {name: str(value) for name, value in (self.settings | settings).items()}
        return self.shell(*command, env=env, status=status, timeout=timeout)

    def test(self, pattern, **options):
        done = self.run(self.program, f"--gtest_filter={pattern}", **options)
        assert "[ RUN " in done.stdout
        return done

    def seen(self):
        """What the last process asked of the driver."""
        return json.loads(self.counts.read_text().splitlines()[-1])


@pytest.fixture(scope="session")
def faults(compile_c):
    return compile_c("faulty_opencl", "-shared", "-fPIC", "-ldl")


@pytest.fixture
def pocl(shell, build, faults, tmp_path, tmp_path_factory):
    settings = {
        "LD_PRELOAD": faults,
        "OCL_ICD_VENDORS": "pocl.icd",
        "POCL_DEVICES": "pthread pthread",
        "POCL_CACHE_DIR": tmp_path_factory.getbasetemp() / "pocl",
    }
    return Driver(shell, build, tmp_path, settings)


@pytest.fixture
def oclgrind(shell, build, faults, tmp_path):
    library = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
    if not library.exists() and os.environ.get("TILEMUL_STRICT") != "ON":
        pytest.skip("Oclgrind is not installed")
    assert library.exists(), "install oclgrind"
    checks = ("DATA_RACES", "UNIFORM_WRITES", "CHECK_API")
    settings = {"LD_PRELOAD": faults, "OCL_ICD_VENDORS": library, "OCLGRIND_NUM_THREADS": 1}
    return Driver(shell, build, tmp_path, settings | {f"OCLGRIND_{check}": 1 for check in checks})


@pytest.fixture
def small_gpu(oclgrind):
    """Builds and interprets a kernel in a fraction of a second."""
    oclgrind.settings["OCLGRIND_MAX_WGSIZE"] = 16
    return oclgrind


def test_the_plugin_exports_one_name(shell, build):
    symbols = shell("nm", "-D", "--defined-only", build / "lib" / "libtilemul_device_opencl.so").stdout
    assert [line.split()[-1] for line in symbols.splitlines()] == ["tilemul_plugin_open"]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def test_the_cpu_form_gives_the_reference_bits(pocl):
    assert pocl.test("Kernel.*:Plugin.*:Streams.*:Parameters.*-*AFailedLaunch*").stderr == ""
    assert pocl.seen()["items"] == 1


@pytest.mark.parametrize("letter", ["z", *map(slow, "sdc")])
def test_the_gpu_form_gives_the_reference_bits(pocl, letter):
    pocl.test(f"Kernel.*/{letter}", TILEMUL_OPENCL_FORM="gpu", TILEMUL_TEST_EFFORT=0.3)
    assert pocl.seen()["items"] == 256


@pytest.mark.parametrize(
    ("form", "items", "pattern"),
    [
        ("gpu", 256, "Kernel.Takes*/s:Kernel.Takes*/z:Plugin.Copies*"),
        slow("gpu", 256, "Kernel.Takes*/d:Kernel.Takes*/c"),
        ("gpu", 16, "Kernel.Keeps*/s:Kernel.Keeps*/z"),
        ("cpu", 1, "Kernel.Takes*:Kernel.Keeps*"),
    ],
)
def test_oclgrind_finds_no_race_or_stray_access(oclgrind, form, items, pattern):
    oclgrind.test(pattern, TILEMUL_OPENCL_FORM=form, OCLGRIND_MAX_WGSIZE=items)
    assert oclgrind.log.read_text() == ""
    assert oclgrind.seen()["items"] == items


@pytest.mark.parametrize(
    ("find", "replace", "complaint"),
    [(BARRIER, ";".ljust(len(BARRIER)), "data race"), ("valid_rows - 1", "valid_rows + 1", "Invalid read")],
    ids=["race", "overrun"],
)
def test_oclgrind_finds_a_planted_fault(small_gpu, find, replace, complaint):
    small_gpu.test(QUICK, status=None, FAULT_FIND=find, FAULT_REPLACE=replace)
    assert complaint in small_gpu.log.read_text()


def test_padding_with_a_positive_zero_is_noticed(small_gpu):
    done = small_gpu.test("Kernel.Keeps*/s", status=1, FAULT_FIND="-0.0f", FAULT_REPLACE="+0.0f")
    assert "is 0x0p+0, not -0x0p+0" in done.stdout


@pytest.mark.parametrize(
    ("limit", "value", "items"),
    [slow("OCLGRIND_MAX_WGSIZE", 3, 1), ("OCLGRIND_LOCAL_MEM_SIZE", 800, 16), ("FAULT_KERNEL_ITEMS", 7, 4)],
)
def test_parameters_follow_the_limits(small_gpu, limit, value, items):
    small_gpu.test(QUICK, **{limit: value})
    assert small_gpu.log.read_text() == ""
    assert small_gpu.seen()["items"] == items


def test_a_device_that_no_kernel_fits_is_refused(small_gpu):
    assert "no kernel fits its 64 bytes" in small_gpu.test(QUICK, status=1, OCLGRIND_LOCAL_MEM_SIZE=64).stdout


def test_a_compilers_complaint_reaches_the_caller(small_gpu):
    done = small_gpu.test(QUICK, status=1, FAULT_FIND="barrier(", FAULT_REPLACE="barrier[")
    assert re.search("its compiler failed: .*error", done.stdout)


def test_a_damaged_kernel_is_rebuilt_and_a_whole_one_is_reused(pocl):
    def compiles(**settings):
        pocl.test(QUICK, **settings)
        return pocl.seen()["compiled"]

    assert [compiles(), compiles(), compiles(FAULT_BINARY=1)] == [1, 0, 1]
    (entry,) = pocl.cache.iterdir()
    whole = entry.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (b"", whole[:middle], flipped, whole + b"\0"):
        entry.write_bytes(damaged)
        assert [compiles(), compiles()] == [1, 0]


def test_processes_fill_one_cache_at_once(small_gpu):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(small_gpu.test, [QUICK] * 4))
    assert [entry.suffix for entry in small_gpu.cache.iterdir()] == [".kernel"]
    small_gpu.test(QUICK)
    assert small_gpu.seen()["compiled"] == 0


def test_works_without_a_cache_folder(small_gpu):
    assert small_gpu.test(QUICK, TILEMUL_CACHE_DIR="/dev/null/cache").stderr == ""


@pytest.mark.parametrize(
    ("devices", "budget"),
    [("opencl:1", "2M"), slow("opencl:0,opencl:1", "1G"), slow("cpu,opencl:0", "1G"), ("cpu,opencl:0,opencl:1", "5M")],
)
def test_any_mix_gives_the_cpus_bits(pocl, devices, budget):
    pocl.test("Offload.EveryDevice*", TILEMUL_DEVICE=devices, TILEMUL_DEVICE_MEMORY=budget)


@pytest.mark.parametrize("late", [0, 1], ids=["refused", "reported later"])
@pytest.mark.parametrize(("devices", "launch"), [("opencl:0", 13), ("cpu,opencl:0,opencl:1", 100)])
def test_a_failing_device_changes_no_bit(pocl, devices, launch, late):
    pocl.test(
        "Offload.ADeviceFails*",
        TILEMUL_DEVICE=devices,
        TILEMUL_DEVICE_MEMORY="2M",
        FAULT_LAUNCH=launch,
        FAULT_LATE=late,
    )


@pytest.mark.parametrize("late", [0, 1], ids=["refused", "reported later"])
def test_an_allocation_that_the_driver_puts_off_fails_in_time(pocl, late):
    pocl.test("Offload.MemoryThat*", TILEMUL_DEVICE="opencl:0", FAULT_MEMORY=1 << 20, FAULT_LATE=late)


def test_numpys_solvers_reach_the_device_and_keep_the_cpus_bits_even_if_it_fails(pocl, cli, build):
    def run(device, **settings):
        done = pocl.run(
            cli.path, "run", "--device", device, sys.executable, SOLVERS, PYTHONPATH=build / "python", **settings
        )
        jobs = json.loads(done.stdout)
        return [job["digest"] for job in jobs.values()], {name: (job["up"], job["down"]) for name, job in jobs.items()}

    expected, _ = run("cpu")
    digests, moved = run("opencl")
    assert digests == expected
    # In elements. The order is 600, so 344 columns follow the first run, and 88 the second.
    trailing, factor = 600 * 344, 256 * (344 + 88)
    lu, trsm = (trailing + 2 * factor, trailing), (trailing + 2 * 256 * 600 + factor, trailing)
    assert moved["syrk"] == (2 * 600 * 600, 600 * 600)
    assert (moved["lu"], moved["solve"], moved["trsm"]) == (lu, lu, trsm)
    assert moved["getrs"] == moved["potrs"] == (2 * trsm[0], 2 * trailing)
    assert moved["inverse"] == (lu[0] + 2 * trsm[0], 3 * trailing)
    assert 344 * 344 / 2 < moved["cholesky"][1] < 344 * 344

    # The check of bits, syrk and trsm take five launches, so this is LU's second.
    digests, moved = run("opencl", FAULT_LAUNCH=7, FAULT_LATE=1)
    assert digests == expected
    assert 0 < moved["lu"][0] <= lu[0]


def test_a_failure_reaches_the_streams_that_wait_for_it(pocl):
    pocl.test("Plugin.AFailedLaunch*", FAULT_LAUNCH=1, FAULT_LATE=1)


def test_starting_the_driver_leaves_the_caller_alone(pocl):
    assert pocl.test("Offload.TheFirstCall*", TILEMUL_DEVICE="opencl:0").stderr == ""


def test_a_program_forks_and_exits_while_a_thread_multiplies(pocl, cli):
    program = """
import os, threading, numpy as np
a = np.random.default_rng(0).random((300, 300), dtype=np.float32)
on_device = a @ a
def spin():
    while True: a @ a
threading.Thread(target=spin, daemon=True).start()
if os.fork() == 0: raise SystemExit(0 if np.array_equal(a @ a, on_device) else 1)
assert os.wait()[1] == 0
"""
    pocl.run(cli.path, "run", "--", sys.executable, "-c", program, TILEMUL_DEVICE="opencl:0")
    assert pocl.seen()["uploaded"] > 300 * 300 * 4


def test_a_longer_chain_moves_no_more_bytes(pocl):
    def moved(length):
        pocl.test("Offload.AChain*", TILEMUL_DEVICE="opencl:0", CHAIN_LENGTH=length)
        return pocl.seen()["uploaded"], pocl.seen()["downloaded"]

    matrix, check_of_bits = 600 * 600 * 4, 100_000
    uploaded, downloaded = moved(6)
    assert moved(1) == (uploaded, downloaded)
    assert 0 < uploaded - 2 * matrix < check_of_bits
    assert 0 < downloaded - matrix < check_of_bits


@pytest.mark.parametrize(
    ("settings", "letter", "message"),
    [
        ({"FAULT_NO_FP64": 1}, "d", "opencl:0 does not multiply float64, only: float32 complex64"),
        ({"FAULT_FIND": "fma(a, b, sum)", "FAULT_REPLACE": "(a * b + sum) "}, "s", "does not give the CPU's bits"),
        ({"OCL_ICD_VENDORS": "/dev/null"}, "s", "no installed driver has a device"),
    ],
    ids=["no fp64", "no fma", "no driver"],
)
def test_an_unfit_device_is_refused(small_gpu, cli, settings, letter, message):
    done = small_gpu.run(cli.path, "explain", 2, 2, 2, "--type", letter, "--device", "opencl:0", status=2, **settings)
    assert message in done.stderr


def test_tuned_parameters_are_kept_used_and_forgotten_if_damaged(pocl, cli):
    def tune():
        text = pocl.run(cli.path, "tune", "opencl:0", "--type", "s", "--seconds", 0.001).stdout
        return re.findall(r"(tiles of [^(\n]*rows)", text)

    default, rival, kept = tune()
    assert kept in (default, rival)
    (entry,) = pocl.cache.glob("*.tuned")
    assert entry.read_text()[16:] == kept

    # Noise decides the race above, so the other outcome is written down here, as release 0.1.0 would have written it.
    other = rival if kept == default else default
    assert re.fullmatch(r"tiles of \d+ x \d+, \d+ lanes, blocks of \d+ rows", other)
    key = pocl.run(sys.executable, "-c", TUNING_KEY, LD_PRELOAD="").stdout
    assert entry.name == f"opencl-{fnv_1a(key)}.tuned"
    entry.write_text(fnv_1a(key + other) + other)
    assert tune()[0] == other
    entry.write_text(entry.read_text()[:16] + "tiles of 0 x 0")
    assert tune()[0] == default


# Prints the key under which release 0.1.0 keeps the float32 parameters of the first device.
TUNING_KEY = """
from ctypes import CDLL, byref, c_size_t, c_uint64, c_void_p, create_string_buffer
cl, platform, device, text = CDLL("libOpenCL.so.1"), c_void_p(), c_void_p(), create_string_buffer(1024)
cl.clGetPlatformIDs(1, byref(platform), None)
cl.clGetDeviceIDs(platform, c_uint64(0xFFFFFFFF), 1, byref(device), None)
version = cl.clGetPlatformInfo, platform, 0x901
name, driver = (cl.clGetDeviceInfo, device, 0x102B), (cl.clGetDeviceInfo, device, 0x102D)
for get, handle, field in version, name, driver:
    get(handle, field, c_size_t(len(text)), text, None)
    print(text.value.decode())
print(end="0cpu")
"""


def fnv_1a(text):
    state = 0xCBF29CE484222325
    for byte in text.encode():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return f"{state:016x}"


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["opencl:2"], {}, "opencl:0 opencl:1"),
        (["--type", "d"], {"FAULT_NO_FP64": 1}, "does not multiply float64"),
        (["--type", "s"], {"TILEMUL_CACHE_DIR": "/dev/null/cache"}, "cannot write to the folder '/dev/null/cache'"),
    ],
)
def test_tune_says_why_it_cannot(pocl, cli, arguments, settings, message):
    assert message in pocl.run(cli.path, "tune", "--seconds", 0.001, *arguments, status=2, **settings).stderr


# PoCL has LLVM take the signals when it starts or, without its own handler, at the first build. So does Oclgrind.
@pytest.mark.parametrize(("driver", "handler"), [("pocl", 1), ("pocl", 0), slow("small_gpu", 0)])
def test_the_programs_signal_handlers_stay(request, cli, compile_c, driver, handler):
    command = [cli.path, "run", "--device", "opencl", compile_c("signals", "-lblas", "-pthread")]
    done = request.getfixturevalue(driver).run(*command, POCL_SIGFPE_HANDLER=handler)
    assert (done.stdout, done.stderr) == ("9 4\n", "")


# Prints whether the device takes a product once the library has come and gone.
OPENS_A_LIBRARY = """
import _ctypes, ctypes, sys, numpy as np, tilemul
def uses_the_device(kind):
    before = tilemul.devices()[0]["tiles"]
    tilemul.matmul(np.ones((2, 2), kind), np.ones((2, 2), kind))
    return tilemul.devices()[0]["tiles"] > before
assert sys.argv[2] == "fresh" or uses_the_device(np.float32)
_ctypes.dlclose(ctypes.CDLL(sys.argv[1])._handle)
print(uses_the_device(np.float64))
"""


@pytest.fixture
def open_library(pocl, cli, build, compile_c):
    def open_library(state, *flags):
        include = Path(__file__).parents[2] / "include"
        library = compile_c("device_in_constructor", "-shared", "-fPIC", "-pthread", f"-I{include}", *flags)
        command = [cli.path, "run", "--device", "opencl", sys.executable, "-c", OPENS_A_LIBRARY, library, state]
        done = pocl.run(*command, timeout=300, PYTHONPATH=build / "python")
        assert done.stderr == ""
        return done.stdout.splitlines()

    return open_library


@pytest.mark.parametrize("state", ["fresh", "used"])
@pytest.mark.parametrize("flags", [[], ["-DON_A_THREAD"]], ids=["itself", "on a thread"])
def test_a_constructor_and_a_destructor_may_multiply(open_library, state, flags):
    assert open_library(state, *flags) == ["22000", "22000", "True"]


def test_a_constructor_that_needs_the_driver_itself_gets_an_error(open_library):
    product, error, *later = open_library("fresh", "-DON_A_THREAD", "-DWITH_A_STREAM")
    assert (product, later) == ("22000", ["True"])
    assert "holds the loader's lock" in error


def test_a_signal_handler_may_jump_out_of_a_call(pocl, cli, compile_c):
    done = pocl.run(cli.path, "run", "--device", "opencl", compile_c("device_jumps", "-lblas"), timeout=300)
    assert (done.stdout, done.stderr) == ("0 wrong\n", "")


PINNED_CALLER = """
import contextlib, os, threading, numpy as np, tilemul
everywhere, before = os.sched_getaffinity(0), set(os.listdir("/proc/self/task"))
def multiply():
    os.sched_setaffinity(0, {min(everywhere)})
    tilemul.matmul(np.ones((2, 2)), np.ones((2, 2)), device="opencl")
    masks = []
    for thread in set(os.listdir("/proc/self/task")) - before - {str(threading.get_native_id())}:
        with contextlib.suppress(ProcessLookupError):
            masks.append(os.sched_getaffinity(int(thread)))
    print(len(os.sched_getaffinity(0)), {mask == everywhere for mask in masks})
threading.Thread(target=multiply).start()
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_the_drivers_threads_do_not_inherit_a_pinned_callers_cpu(pocl, build):
    assert pocl.run(sys.executable, "-c", PINNED_CALLER, PYTHONPATH=build / "python").stdout == "1 {True}\n"
