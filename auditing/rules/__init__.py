"""Models of a good value that can be said in a sentence, such as "a column has no gap before its last value"."""
