"""A regression from a formula: Bambi's model, with robust priors and a coin on its response."""
