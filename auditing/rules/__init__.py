"""Models of a good value that can be said in a sentence. Each file has a rule, and a function that learns it."""
