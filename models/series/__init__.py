"""A series with spikes, bursts and level shifts: its story, its PyMC form, and what is fixed before sampling."""
