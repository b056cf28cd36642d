"""The statistics of the audit: `rules` and `predictors` model a good value, and `coins` gives the probabilities."""
