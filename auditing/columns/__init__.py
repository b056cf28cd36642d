"""What each column of the user's table is, and what its cells mean."""
