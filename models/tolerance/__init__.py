"""A coin in someone else's PyMC model: putting one in, and finding it again. Importing any of it imports PyMC."""
