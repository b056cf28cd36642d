"""Families, outlier processes and the PyMC models that they make."""
