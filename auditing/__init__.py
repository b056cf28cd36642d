"""`inlier.audit`: from the user's table to findings and a report."""
