"""Predict each label from the rest of its row."""
