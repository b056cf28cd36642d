"""The sampler's inner loops, which numba compiles once for all series and caches on disk."""
