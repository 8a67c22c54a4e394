"""Prints, for each job, a digest of its result and the elements that went to the first device and back, as JSON."""

import ctypes
import hashlib
import json

import numpy as np
import tilemul

N = 600
a, b = np.random.default_rng(0).random((2, N, N))
heavy = a + N * np.eye(N)


def dtrsm():
    x, order, one = b.copy(), ctypes.byref(ctypes.c_int64(N)), ctypes.byref(ctypes.c_double(1))
    ctypes.CDLL(None).dtrsm_64_(b"L", b"U", b"N", b"N", order, order, one, heavy.ctypes, order, x.ctypes, order)
    return x


JOBS = {
    "syrk": lambda: a @ a.T,
    "trsm": dtrsm,
    "lu": lambda: np.linalg.solve(a, b[0]),
    "inverse": lambda: np.linalg.inv(a),
    "cholesky": lambda: np.linalg.cholesky(heavy),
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
