"""Numba kernels, one algorithm a file: arrays in, arrays out, and no validation.

Kernels do not check bounds. Callers pass C-contiguous arrays of the documented shapes.
Numba cannot resolve a lazily imported global, so all that a kernel names is imported eagerly.
"""
