"""Any PyMC model as a problem. Importing anything here imports PyMC."""
