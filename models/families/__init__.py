"""What good data look like: one file a family."""
