"""Pictures of fits, as matplotlib functions that draw on the axes they are given."""
