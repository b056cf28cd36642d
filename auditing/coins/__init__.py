"""From what the predictors expect, and a prior, to the probability that each entry is wrong."""
