"""From what the rules and predictors expect, and a prior, to the probability that each entry is wrong."""
