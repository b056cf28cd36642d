"""The PyMC models, which define the zoo. Importing anything here imports PyMC."""
