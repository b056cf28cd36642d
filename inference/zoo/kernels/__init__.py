"""Log posteriors for NUTS that numba compiles once, for every table, and caches on disk.

Every loop over rows runs along a one-dimensional view, which is what lets the compiler use vector instructions.
The cache watches only a function's own file: after editing `parts.py`, touch the others.
"""
