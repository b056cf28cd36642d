"""Simulation-based calibration of NUTS and of the outlier probabilities."""
