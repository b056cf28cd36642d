"""The predictors of a label. They are here, above the other predictors, because they use the zoo's estimators."""
