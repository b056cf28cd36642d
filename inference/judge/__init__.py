"""Learn the judge from a table, and carry its doubt into the fit that follows."""
