"""Log posteriors for NUTS in machine code, assembled from a part for each prior, family and process.

A part is a few *steps*, each of which numba compiles once, for every table, and caches on disk. A kernel is a list of
their addresses and arguments, so a new pairing of parts compiles nothing.
"""
