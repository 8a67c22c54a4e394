"""Devices and verification as programs meet them: through the BLAS, Python and the command, on the fake plug-in."""

import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

# NumPy's product goes through the BLAS. It prints whether the bits are right, and the tiles of each device.
NUMPY = """
import json, numpy as np, tilemul
a = np.random.default_rng(0).random((300, 200), np.float32)
b = a.T.copy()
same = all(np.array_equal(a @ b, tilemul.matmul(a, b, device="cpu", verify=False)) for _ in range(2))
print(json.dumps([same, [device["tiles"] for device in tilemul.devices()], tilemul.verify_counts()["products"]]))
"""


@pytest.fixture
def env(build):
    return {"TILEMUL_PLUGIN_DIR": str(build / "tests" / "device" / "plugins"), "PYTHONPATH": str(build / "python")}


def test_a_blas_program_reaches_the_devices_and_is_verified(cli, env):
    done = cli("run", "--device", "fake:1,fake:0", "--verify", "--", sys.executable, "-c", NUMPY, env=env)
    same, tiles, verified = json.loads(done.stdout)
    assert (same, [count > 0 for count in tiles], done.stderr) == (True, [True, True, False, False], "")
    assert verified >= 2


@pytest.mark.parametrize(
    ("choice", "names"), [("cpu", []), ("auto", []), ("fake:1", ["fake:1"]), ("fake:1,fake:0", ["fake:0", "fake:1"])]
)
def test_the_report_says_what_each_device_was_given_by_all_processes(cli, env, tmp_path, choice, names):
    program = "import os, sys, numpy as np; a = np.ones((300, 200), 'F'); os.system(sys.argv[1]); a @ a.T.copy()"
    child = shlex.join([sys.executable, "-c", program, ""])
    options = ["--device", choice, "--report", "--report-json", tmp_path / "report.json"]
    table = cli("run", *options, "--", sys.executable, "-c", program, child, env=env).stderr
    devices = json.loads((tmp_path / "report.json").read_text())["devices"]
    assert [device["name"] for device in devices] == names
    assert re.findall(r"^(\S+) \(.+\) was given [\d.]+ GFLOP", table, re.MULTILINE) == names
    assert sum(device["flops"] for device in devices) == (2 * 8 * 300 * 300 * 200 if names else 0)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"TILEMUL_DEVICE": "fake", "FAKE_HAS_NO_DRIVER": "1"}, "no device 'fake' (no driver), only: cpu;"),
        ({"TILEMUL_DEVICE": "tpu"}, "no device 'tpu', only: cpu fake:0"),
        ({"TILEMUL_DEVICE": "fake:3"}, "does not multiply float32, only: float64"),
        ({"TILEMUL_DEVICE": "fake", "TILEMUL_DEVICE_MEMORY": "1K"}, "budget leaves 1024"),
        ({"TILEMUL_DEVICE_MEMORY": "lots"}, "must be a size"),
    ],
)
def test_a_blas_program_falls_back_to_the_cpu_with_one_warning(cli, env, settings, reason):
    done = cli("run", "--", sys.executable, "-c", NUMPY, env=env | settings)
    same, tiles, _ = json.loads(done.stdout)
    (warning,) = done.stderr.splitlines()
    assert (same, sum(tiles)) == (True, 0)
    assert reason in warning


def test_solvers_are_verified_or_fall_back_with_the_same_bits(cli, env):
    def run(*options, **settings):
        program = Path(__file__).parents[1] / "programs" / "solvers.py"
        done = cli("run", *options, "--", sys.executable, program, env=env | settings)
        jobs = json.loads(done.stdout)
        return [job["digest"] for job in jobs.values()], [name for name, job in jobs.items() if job["up"]], done.stderr

    digests, reached, warning = run(TILEMUL_DEVICE="fake:3")
    assert (reached, warning.count("\n")) == ([], 1)
    assert "does not give the CPU's bits" in warning
    # A triangle has no checksums, so it stays on the CPU.
    assert run("--device", "fake", "--verify") == (
        digests,
        ["trsm", "lu", "solve", "inverse", "cholesky", "getrs", "potrs"],
        "",
    )


def test_python_chooses_per_call_and_auto_loads_nothing_for_small_products(shell, env):
    program = """
import numpy as np, pytest, tilemul
a = np.random.default_rng(0).random((3, 100, 100))
expected = tilemul.matmul(a, a, device="auto")
assert "device_fake" not in open("/proc/self/maps").read()
assert np.array_equal(tilemul.matmul(a, a, device="fake:1", verify=True), expected)
assert [device["downloaded_bytes"] for device in tilemul.devices()] == [0, expected.nbytes, 0, 0]
assert tilemul.verify_counts() == {"products": 3, "recomputed_tiles": 0, "repaired_elements": 0, "failed_tiles": 0}
tilemul.set_device_budget("fake:1", 10)
for device, error in [("tpu", ValueError), ("fake:1", MemoryError), ("fake:3", RuntimeError)]:
    pytest.raises(error, tilemul.matmul, a, a, device=device)
"""
    shell(sys.executable, "-c", program, env=env)


def test_info_lists_the_devices(cli, env):
    devices = cli.json("info", env=env)["devices"]
    assert [device["name"] for device in devices] == ["fake:0", "fake:1", "fake:2", "fake:3"]
    assert "fake:2           Fake device, 1024 MiB, on this CPU: float32\n" in cli("info", env=env).stdout


def test_a_damaged_plug_in_is_an_error_with_its_reason(cli, tmp_path):
    (tmp_path / "libtilemul_device_broken.so").write_text("not a library")
    env = {"TILEMUL_PLUGIN_DIR": str(tmp_path)}
    assert "devices          none" in cli("info", env=env).stdout
    assert re.search(r"no device 'broken' \(.+\)", cli("run", "--device", "broken", "true", env=env, status=2).stderr)


def test_explain_shows_the_split_and_auto_leaves_out_the_same_cpu(cli, env):
    split = cli.json("explain", 520, 640, 520, "--type", "s", "--device", "auto", env=env)["split"]
    assert [share["device"] for share in split] == ["cpu", "fake:0", "fake:1"]
    assert sum(end - begin for begin, end in (share["columns"] for share in split)) == 640
    assert "\nfake:1     8 x 8 at (0, 0) in " in cli("explain", 8, 8, 8, "--device", "fake:1", env=env).stdout


def test_multiply_uses_the_device(cli, env, tmp_path):
    a, c = tmp_path / "a.npy", tmp_path / "c.npy"
    np.save(a, np.full((9, 9), 2.0))
    assert "CPU's bits" in cli("multiply", a, a, "-o", c, "--device", "fake:3", env=env, status=2).stderr
    assert not c.exists()
    cli("multiply", a, a, "-o", c, "--device", "fake", "--verify", env=env)
    assert np.array_equal(np.load(c), np.full((9, 9), 36.0))


def test_a_plug_in_cannot_take_signals_from_the_program_or_its_other_threads(cli, compile_c, env):
    program = compile_c("signals", "-lblas", "-pthread")
    env |= {"FAKE_TAKES_SIGNALS": "1"}
    done = cli("run", "--device", "fake", "--", program, "with a thread", env=env, timeout=120)
    assert (done.stdout, done.stderr) == ("9 4\n", "")


def test_a_stream_leaves_the_callers_handlers_and_alternate_stack(shell, libtilemul, env):
    program = f"""
import ctypes, faulthandler
def state(libc=ctypes.CDLL(None)):
    stack, action = ctypes.create_string_buffer(256), ctypes.create_string_buffer(256)
    assert libc.sigaltstack(None, stack) == libc.sigaction(11, None, action) == 0
    return stack.raw[:8], action.raw[:8]
faulthandler.enable()
before = state()
assert ctypes.CDLL("{libtilemul}").tilemul_stream_create(b"fake", ctypes.byref(ctypes.c_void_p())) == 0
assert state() == before
"""
    shell(sys.executable, "-c", program, env=env | {"FAKE_TAKES_SIGNALS": "1"})


@pytest.mark.parametrize("options", [["--device", "fake"], ["--device", "cpu,fake:0,fake:1", "--verify"], ["--verify"]])
def test_a_signal_handler_may_jump_out_of_a_call(cli, compile_c, env, options):
    done = cli("run", *options, "--", compile_c("device_jumps", "-lblas"), env=env, timeout=120)
    assert (done.stdout, done.stderr) == ("0 wrong\n", "")


def test_a_signal_handler_may_jump_out_of_a_solve(cli, compile_c, env):
    done = cli("run", "--device", "fake", "--", compile_c("device_jumps", "-lblas", "-DSOLVE"), env=env, timeout=120)
    assert (done.stdout, done.stderr) == ("0 wrong\n", "")
