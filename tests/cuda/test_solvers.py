"""Triangles, solves and factorisations through the BLAS and LAPACK. tests/device has many more cases."""

import json
import os
import sys
from pathlib import Path

from harness import EMULATED

ORDER = 300 if EMULATED else 3000
JOBS = f"""
import hashlib, json
from harness import *
import tilemul

n = {ORDER}
a, b = np.random.default_rng(0).random((2, n, n))
heavy, pivots = a + n * np.eye(n), np.zeros(n, np.int64)
size, one, info = byref(c_int64(n)), byref(ctypes.c_double(1)), byref(c_int64())
blas, report = ctypes.CDLL(str(BUILD / "lib/libtilemul_lapack.so")), {{}}
for name, x, job in (
    ("syrk", b.copy(), lambda x: blas.dsyrk_64_(b"L", b"T", size, size, one, a.ctypes, size, one, x, size)),
    ("trsm", b.copy(), lambda x: blas.dtrsm_64_(b"L", b"U", b"N", b"N", size, size, one, heavy.ctypes, size, x, size)),
    ("getrf", a.copy(), lambda x: blas.dgetrf_64_(size, size, x, size, pivots.ctypes, info)),
    ("potrf", heavy.copy(), lambda x: blas.dpotrf_64_(b"L", size, x, size, info)),
):
    before = tilemul.devices()[0]
    job(x.ctypes)
    after = tilemul.devices()[0]
    moved = sum(after[key] - before[key] for key in ("uploaded_bytes", "downloaded_bytes"))
    report[name] = hashlib.sha256(x).hexdigest(), moved / a.nbytes, after["failures"]
print(json.dumps(report))
"""


def test_solvers_reach_the_gpu_with_the_cpus_bits_and_few_copies(shell, build):
    def run(device):
        settings = {name: value for name, value in os.environ.items() if name == "TILEMUL_PLUGIN_DIR"}
        paths = f"{Path(__file__).parent}:{build / 'python'}"
        settings |= {"TILEMUL_DEVICE": device, "TILEMUL_BUILD": str(build), "PYTHONPATH": paths}
        done = shell(sys.executable, "-c", JOBS, env=settings)
        assert done.stderr == ""
        return json.loads(done.stdout)

    expected = run("cpu")
    for name, (digest, matrices_moved, failures) in run("cuda:0").items():
        assert (digest, failures) == (expected[name][0], 0), name
        assert 0 < matrices_moved <= 4, name
