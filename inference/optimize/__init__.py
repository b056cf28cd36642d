"""Maxima and curvature of any objective."""
