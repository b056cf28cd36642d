"""Fit and predict on Dask collections. Only this package imports Dask, and only a Dask object leads here."""
