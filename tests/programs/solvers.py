"""Prints, for each job, a digest of its result and the elements that went to the first device and back, as JSON."""

import ctypes
import hashlib
import json

import numpy as np

import tilemul

N = 600
a, b = np.random.default_rng(0).random((2, N, N))
heavy = a + N * np.eye(N)
n, one, info = (ctypes.byref(value) for value in (ctypes.c_int64(N), ctypes.c_double(1), ctypes.c_int64()))
library, t, pivots = ctypes.CDLL(None), heavy.ctypes, np.arange(1, N + 1).ctypes


def in_place(solve):
    x = b.copy()
    solve(x.ctypes)
    return x


JOBS = {
    "syrk": lambda: a @ a.T,
    "trsm": lambda: in_place(lambda x: library.dtrsm_64_(b"L", b"U", b"N", b"N", n, n, one, t, n, x, n)),
    "lu": lambda: np.linalg.slogdet(a)[1],
    "solve": lambda: np.linalg.solve(a, b[0]),
    "inverse": lambda: np.linalg.inv(a),
    "cholesky": lambda: np.linalg.cholesky(heavy),
    "getrs": lambda: in_place(lambda x: library.dgetrs_64_(b"T", n, n, t, n, pivots, x, n, info)),
    "potrs": lambda: in_place(lambda x: library.dpotrs_64_(b"L", n, n, t, n, x, n, info)),
}


def moved():
    device = tilemul.devices()[0]
    return np.array([device["uploaded_bytes"], device["downloaded_bytes"]])


report = {}
for name, job in JOBS.items():
    before = moved()
    digest = hashlib.sha256(job().tobytes()).hexdigest()
    up, down = ((moved() - before) // a.itemsize).tolist()
    report[name] = {"digest": digest, "up": up, "down": down}
print(json.dumps(report))
