"""Models of a good value that are fitted: what the rest of its row says that a cell should be."""
