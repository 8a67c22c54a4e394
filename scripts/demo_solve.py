"""The program of scripts/demo: plain NumPy, which solves one linear system on the given number of threads."""

import hashlib
import sys

import numpy as np
from threadpoolctl import threadpool_limits

threads = int(sys.argv[1])
random = np.random.default_rng(0)
a, b = random.standard_normal((1000, 1000)), random.standard_normal(1000)
with threadpool_limits(threads):  # unlike OPENBLAS_NUM_THREADS, this may exceed the number of cores
    x = np.linalg.solve(a, b)
print(f"threads {threads}   x[0] = {x[0]:.17f}   digest of x {hashlib.sha256(x.tobytes()).hexdigest()[:16]}")
