"""Many raters' votes: the model in PyMC, and its twin in NumPy."""
