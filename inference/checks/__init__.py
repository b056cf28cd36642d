"""Checks by simulation: that the sum is the limit of the coin flip, and that the posteriors are calibrated."""
