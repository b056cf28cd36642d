"""The zoo, as scikit-learn estimators: each puts a family and a process together."""
