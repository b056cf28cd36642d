"""Judge each cell, and each whole row, by the rest of its row."""
