"""The host's side: plans, streams, host matrices, the self-check, and every call into CUDA failing in turn."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from ctypes import byref, c_void_p
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from harness import (
    CODES,
    OUT_OF_MEMORY,
    PORTABLE,
    Gpu,
    Matrix,
    Operand,
    Options,
    RefusedError,
    assert_same_bits,
    attention,
    call,
    library,
    make,
    sized,
)

import tilemul


@pytest.fixture
def launches(emulator):
    """The kernels that a product launches, without running them."""

    def names(device, product):
        with Gpu(device) as gpu:
            gpu.run(make(np.random.default_rng(0), product.a.kind, 1, 1, 1, arithmetic=product.arithmetic))
            emulator.launches()
            emulator["idle"] = 1
            try:
                gpu.run(product)
            finally:
                emulator["idle"] = 0
        return emulator.launches()

    return names


@pytest.mark.parametrize(
    ("device", "arguments", "expected"),
    [
        ("cuda:0", ("float32", 251, 246, 275), ["float32 128 x 128"]),
        ("cuda:0", ("complex64", 125, 123, 275, ("scattered",) * 3), ["float32 128 x 128"]),
        ("cuda:0", ("float32", 190, 128, 200), ["float32 64 x 64"]),
        ("cuda:0", ("float32", 1, 4096, 512), ["float32 16 x 128"]),
        ("cuda:0", ("float32", 7, 10, 1869), ["float32 16 x 128", "fold"]),
        ("cuda:0", ("float32", 16, 128, 140 * 256 + 9), ["float32 16 x 128", "fold"] * 2),
        ("cuda:0", ("float32", 1, 1, 1, ("rows",) * 3, 70_000), ["float32 16 x 128"]),
        ("cuda:0", ("float64", 251, 246, 275), ["float64 tensor-core 128 x 128"]),
        ("cuda:1", ("float64", 251, 246, 275), ["float64 128 x 64"]),
        ("cuda:0", ("bfloat16", 251, 245, 150, ("columns", "rows", "rows")), ["wgmma 256 x 256"]),
        ("cuda:0", ("bfloat16", 125, 310, 640), ["wgmma 128 x 160"]),
        ("cuda:0", ("bfloat16", 1, 512, 512, ("rows", "columns", "rows")), ["wgmma 128 x 32"]),
        ("cuda:0", ("bfloat16", 9, 9, 9, ("odd rows", "rows", "rows")), ["pack", "wgmma 64 x 32"]),
        ("cuda:1", ("float16", 251, 245, 150), ["mma.sync 128 x 256"]),
        ("cuda:1", ("bfloat16", 128, 256, 512), ["mma.sync 128 x 128"]),
        ("cuda:1", ("int8", 9, 9, 9, ("rows", "columns", "rows")), ["mma.sync 64 x 64"]),
    ],
)
def test_the_tile_that_fills_the_multiprocessors_best_is_chosen(launches, random, device, arguments, expected):
    assert launches(device, make(random, *arguments)) == expected


def test_the_heads_of_attention_are_read_in_place(launches, random):
    for layouts in (("rows", "columns"), ("columns", "rows")):
        assert "pack" not in launches("cuda:0", attention(random, layouts))


def test_another_stream_waits_for_an_event(first_gpu, random):
    first = make(random, "float32", 20, 20, 20)
    second = replace(make(random, "float32", 20, 20, 20), a=first.c)
    event = c_void_p()
    with Gpu(first_gpu.name) as other, ExitStack() as cleanup:
        addresses = first_gpu.place(second, cleanup) | first_gpu.place(first, cleanup)
        first_gpu.queue(first, addresses)
        call("event_record", first_gpu.stream, byref(event))
        call("stream_wait", other.stream, event)
        library().tilemul_event_destroy(event)
        other.queue(second, addresses)
        assert_same_bits(other.result(second, addresses), replace(second, a=first.on_cpu()).on_cpu())


def test_each_product_of_a_chain_sees_the_result_of_the_last(first_gpu, random, scale):
    """On Hopper, a kernel starts before the one ahead of it has ended."""
    for kind in ("float32", "bfloat16"):
        side = 40 * scale**2
        there = make(random, kind, side, side, side, flavour="zeros", c_kind=kind)
        there.b.view()[...] = Operand.of(np.roll(np.eye(side), 1, axis=1), kind).view()
        back = replace(there, a=there.c, c=there.a)
        with ExitStack() as cleanup:
            addresses = first_gpu.place(there, cleanup)
            for product in (there, back) * 3:
                first_gpu.queue(product, addresses)
            assert np.array_equal(first_gpu.result(back, addresses).values(), np.roll(there.a.values(), 6, axis=2))


def test_threads_multiply_at_once(first_gpu, random):
    def check(product):
        with Gpu(first_gpu.name) as own:
            assert_same_bits(own.run(product), product.on_cpu())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [make(random, kind, 9, 9, 600) for kind in ("float32", "float64", "int8") * 4]))


def test_the_callers_current_device_and_capture_mode_are_put_back(gpu, emulator, random):
    gpu.run(make(random, "float32", 2, 2, 2))
    assert (emulator["current device"], emulator["capture mode"]) == (-1, 0)


@pytest.mark.parametrize("kind", ["float32", "float64", "float16", "uint8"])
def test_host_matrices_that_exceed_the_budget_are_streamed(first_gpu, random, kind):
    product = make(random, kind, 310, 330, 300, ("odd columns", "scattered", "odd rows"), beta=2, arithmetic=PORTABLE)
    call("set_device_budget", first_gpu.name.encode(), sum(x.view().nbytes for x in product.operands()) * 3 // 4)
    before = tilemul.devices()[0]["tiles"]
    try:
        assert_same_bits(product.from_host(first_gpu.name), product.on_cpu())
        assert tilemul.devices()[0]["tiles"] > before + 1
    finally:
        call("set_device_budget", first_gpu.name.encode(), 0)


def test_two_gpus_share_a_product_with_the_cpu(emulator, random):
    product = make(random, "float32", 800, 20, 40, beta=-1)
    before = [device["tiles"] for device in tilemul.devices()]
    assert_same_bits(product.from_host("cpu,cuda:0,cuda:1"), product.on_cpu())
    assert [device["tiles"] > tiles for device, tiles in zip(tilemul.devices(), before, strict=True)] == [True, True]


def test_a_buffer_goes_from_one_gpu_to_the_other(emulator, random):
    first = make(random, "float32", 37, 37, 37)
    second = replace(first, a=first.on_cpu(), c=replace(first.c, memory=first.c.memory.copy()))
    buffer, kept = c_void_p(), sized(Matrix)
    call("buffer_create", CODES["float32"], 37, 37, byref(buffer))
    call("buffer_view", buffer, kept)
    a, b, c = (x.matrix(x.memory.ctypes.data) for x in (first.a, first.b, second.c))
    one, zero, expected = np.float32(1).tobytes(), bytes(4), second.on_cpu()
    before = tilemul.devices()[1]["peer_bytes"]
    call("buffer_gemm", one, a, b, zero, kept, None, sized(Options, 0, 0, b"cuda:0"))
    call("buffer_gemm", one, kept, b, zero, c, None, sized(Options, 0, 0, b"cuda:1"))
    library().tilemul_buffer_destroy(buffer)
    assert_same_bits(second.c, expected)
    assert tilemul.devices()[1]["peer_bytes"] - before == 37 * 37 * 4


def test_memory_of_another_gpu_is_refused(first_gpu, emulator, random):
    product = make(random, "float32", 4, 4, 4)
    with Gpu("cuda:1") as other, ExitStack() as cleanup, pytest.raises(RefusedError, match="in the memory of cuda:1"):
        first_gpu.queue(product, other.place(product, cleanup))


def test_a_stream_of_another_gpu_is_refused(emulator, random):
    product = make(random, "float32", 4, 4, 4)
    emulator.library.emulator_create_stream.restype = c_void_p
    with (
        Gpu("cuda:1", emulator.library.emulator_create_stream()) as wrong,
        Gpu("cuda:1") as right,
        ExitStack() as cleanup,
    ):
        addresses = right.place(product, cleanup)
        with pytest.raises(RefusedError, match="invalid resource handle"):
            wrong.queue(product, addresses)
        assert_same_bits(right.result(product, addresses), product.c)


def test_an_address_that_is_not_the_gpus_is_refused(first_gpu, random):
    product = make(random, "float32", 4, 4, 4)
    with ExitStack() as cleanup:
        addresses = first_gpu.place(product, cleanup)
        with pytest.raises(RefusedError, match="b is not in a GPU's memory"):
            first_gpu.queue(product, addresses | {id(product.b): product.b.memory.ctypes.data})
        assert_same_bits(first_gpu.result(product, addresses), product.c)


def test_a_type_without_a_kernel_is_refused(first_gpu, random):
    with pytest.raises(RefusedError, match=r"int16|no kernel"):
        first_gpu.run(make(random, "int16", 2, 2, 2))


@pytest.mark.parametrize(
    "arguments",
    [("float32", 5, 5, 900), ("bfloat16", 9, 9, 9, ("odd rows",) * 3), ("uint8", 9, 9, 9, ("odd rows",) * 3)],
)
def test_any_call_may_fail_and_leave_c_untouched_and_nothing_allocated(first_gpu, emulator, random, arguments):
    product = make(random, *arguments, flavour="zeros", beta=2)
    if product.a.kind == "uint8":
        product = replace(product, a=replace(product.a, zero_point=3), b=replace(product.b, zero_point=200))
    first_gpu.run(product)
    statuses = []
    with ExitStack() as cleanup:
        addresses = first_gpu.place(product, cleanup)
        resources = emulator["resources"]
        while True:
            emulator["countdown"] = len(statuses) + 1
            try:
                first_gpu.queue(product, addresses)
                break
            except RefusedError as error:
                statuses.append(error.status)
            finally:
                emulator["countdown"] = 0
            assert first_gpu.result(product, addresses).memory.tobytes() == product.c.memory.tobytes()
            assert emulator["resources"] == resources
        assert_same_bits(first_gpu.result(product, addresses), product.on_cpu())
    assert OUT_OF_MEMORY in statuses


def test_the_command_reaches_the_gpu(emulator, cli, random, tmp_path):
    a = random.standard_normal((70, 70), np.float32)
    np.save(tmp_path / "a.npy", a)
    settings = {"TILEMUL_PLUGIN_DIR": os.environ["TILEMUL_PLUGIN_DIR"]}
    for device in ("cpu", "cuda"):
        cli("multiply", "--device", device, "a.npy", "a.npy", "-o", f"{device}.npy", env=settings, cwd=tmp_path)
    assert (tmp_path / "cuda.npy").read_bytes() == (tmp_path / "cpu.npy").read_bytes()
    settings["TILEMUL_EMULATOR"] = "no driver=1"
    done = cli("multiply", "--device", "cuda", "a.npy", "a.npy", env=settings, cwd=tmp_path, status=None)
    assert done.returncode != 0
    assert "there is no NVIDIA driver" in done.stderr


@pytest.fixture
def fresh_process(emulator, shell, build):
    """Runs a program with the emulator's settings. What happens at first use needs a process of its own."""

    def run(settings, program, **variables):
        prelude = "from harness import *; random = np.random.default_rng(0)\n"
        variables |= {
            "TILEMUL_EMULATOR": settings,
            "OPENBLAS_NUM_THREADS": "1",
            "TILEMUL_BUILD": str(build),
            "PYTHONPATH": str(Path(__file__).parent),
        }
        variables["TILEMUL_PLUGIN_DIR"] = os.environ["TILEMUL_PLUGIN_DIR"]
        return shell(sys.executable, "-c", prelude + program, env=variables)

    return run


@pytest.mark.parametrize(
    ("settings", "kind", "aside"),
    [
        ("faulty wgmma=1", "bfloat16", ["wgmma"]),
        ("few registers=1", "int8", ["wgmma"]),
        ("faulty wgmma=1,faulty mma=1", "float16", ["wgmma", "mma.sync"]),
        ("faulty mma_float64=1", "float64", ["float64 tensor-core"]),
    ],
)
def test_a_wrong_kernel_steps_aside_with_one_warning(fresh_process, settings, kind, aside):
    program = f"""
product = make(random, {kind!r}, 30, 30, 30, flavour="zeros")
for _ in range(2):
    assert_same_bits(Gpu("cuda:0").run(product), product.on_cpu())"""
    lines = fresh_process(settings, program).stderr.splitlines()
    assert [line.split("cuda:0: the ")[1].split(" kernel steps aside")[0] for line in lines] == aside


@pytest.mark.parametrize("kind", ["float32", "float64", "bfloat16"])
def test_the_self_check_runs_every_kernel_that_a_plan_chooses(fresh_process, kind):
    program = f"""
for gpu in (Gpu("cuda:0"), Gpu("cuda:1")):
    gpu.run(make(random, {kind!r}, 1, 1, 1))
    checked = set(Emulator().launches())
    Emulator()["idle"] = 1
    for m, n, k in np.exp(random.uniform(0, 6.5, (60, 3))).astype(int).tolist():
        gpu.run(make(random, {kind!r}, m, n, k))
    Emulator()["idle"] = 0
    chosen = set(Emulator().launches())
    assert len(chosen) > 1 and chosen <= checked, chosen - checked"""
    assert fresh_process("", program).stderr == ""


def test_a_gpu_without_memory_pools_has_scratch_memory_too(fresh_process):
    program = """
gpu = Gpu("cuda:1")
for arguments in (("float32", 5, 5, 900), ("bfloat16", 9, 9, 9, ("odd rows",) * 3)):
    product = make(random, *arguments, flavour="zeros")
    gpu.run(product)
    resources = Emulator()["resources"]
    assert np.array_equal(gpu.run(product).values(), product.on_cpu().values())
    assert Emulator()["resources"] == resources"""
    assert fresh_process("no pools=1", program).stderr == ""


def test_a_waiting_thread_sleeps(first_gpu, emulator, random):
    product = make(random, "float32", 40, 40, 40)
    emulator["spinning waits"] = 0
    assert_same_bits(first_gpu.run(product), product.from_host(first_gpu.name))
    assert emulator["spinning waits"] == 0


REFUSED = """
product = make(random, "float32", 40, 40, 40, beta=1)
addresses = {id(x): x.memory.ctypes.data for x in product.operands()}
before = product.c.memory.copy()
try:
    call("buffer_gemm", *product.arguments(addresses, 0, b"cuda"))
except RefusedError as error:
    print(error)
assert product.c.memory.tobytes() == before.tobytes()
"""

BLAS = """
a, c = np.arange(90 * 90, dtype="f4").reshape(90, 90) % 5, np.zeros((90, 90), "f4")
one, zero = ctypes.c_float(1), ctypes.c_float(0)
library().cblas_sgemm(101, 111, 111, 90, 90, 90, one, a.ctypes, 90, a.ctypes, 90, zero, c.ctypes, 90)
assert np.array_equal(c, a @ a)
"""


def test_a_blas_call_reaches_the_gpu(fresh_process):
    """With kernels that do nothing, it goes wrong."""
    program = BLAS + "Emulator()['idle'] = 1" + BLAS.replace("% 5", "% 3").replace("assert", "assert not")
    assert fresh_process("", program, TILEMUL_DEVICE="cuda").stderr == ""


@pytest.mark.parametrize(
    ("setting", "message"), [("launches until a fault", "an injected fault"), ("unloading", "driver shutting down")]
)
def test_a_gpu_that_is_lost_in_mid_run_leaves_the_blas_right(fresh_process, setting, message):
    """A fault of any kernel ends the context for good. At exit, CUDA's runtime may go before the last product."""
    program = BLAS + f"Emulator()[{setting!r}] = 1" + BLAS.replace("% 5", "% 3") + REFUSED + BLAS
    assert message in fresh_process("", program, TILEMUL_DEVICE="cuda").stdout


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("no driver=1", "there is no NVIDIA driver"),
        ("no device=1", "no CUDA-capable device"),
        ("turing=1", "the kernels need compute capability 8.0"),
        ("failing cudaMalloc=1", "out of memory"),
        ("failing cudaHostAlloc=1", "out of memory"),
        ("failing cudaMallocFromPoolAsync=1", "out of memory"),
        ("failing cudaStreamCreateWithFlags=1", "out of memory"),
        ("failing cudaEventCreateWithFlags=1", "out of memory"),
        ("failing cudaLaunchKernelExC=1", "no kernel for these types has passed its self-check"),
    ],
)
def test_without_a_working_gpu_the_api_refuses_and_the_blas_falls_back(fresh_process, settings, message):
    assert message in fresh_process(settings, REFUSED + BLAS, TILEMUL_DEVICE="cuda").stdout
