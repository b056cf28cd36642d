"""What every rule shares: the table that it reads, the form of its answer, and the loop that blames and repairs."""
