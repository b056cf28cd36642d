"""A model of the zoo as a problem: its log posterior in NumPy, its modes and its results."""
