"""A regression from a formula: its design matrices, robust priors, and a coin on its response."""
