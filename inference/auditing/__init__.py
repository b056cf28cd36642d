"""The statistics of the audit: which cells, rows and labels of a table are wrong."""
