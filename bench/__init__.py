"""Benchmarks. Run each as a module from the repository root: ``python -m bench.speed``."""

import os

# Some machines pin OpenBLAS to an older kernel, which would slow the peers.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
