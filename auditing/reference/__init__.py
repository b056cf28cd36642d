"""Judge a batch by a trusted table."""
