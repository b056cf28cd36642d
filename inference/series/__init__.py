"""Fitting a series. `fitting.fit_series` is the entry, and takes plain arrays."""
