"""What follows an audit: the decisions on its findings, and the table that they correct."""
