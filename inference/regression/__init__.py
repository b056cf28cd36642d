"""What a fitted regression from a formula says: predictions, outliers, and doubts about its family."""
