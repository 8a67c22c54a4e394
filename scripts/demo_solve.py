"""The program of scripts/demo: plain NumPy, which solves one linear system on several thread counts."""

import hashlib

import numpy as np
from threadpoolctl import threadpool_limits

random = np.random.default_rng(0)
a, b = random.standard_normal((1000, 1000)), random.standard_normal(1000)
digests = set()
for threads in (1, 2, 3, 4):
    with threadpool_limits(threads):
        x = np.linalg.solve(a, b)
    digest = hashlib.sha256(x.tobytes()).hexdigest()[:16]
    digests.add(digest)
    print(f"threads {threads}   x[0] = {x[0]:.17f}   digest of x {digest}")
print("One solution, bit for bit." if len(digests) == 1 else f"{len(digests)} different solutions.")
