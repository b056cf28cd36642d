"""Which labels are wrong, and how often, from the held-out predictions of any classifier."""
