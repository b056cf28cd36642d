"""Fitting the model of many raters, and what it then says of items and raters."""
