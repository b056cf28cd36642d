"""The `inlier` command. Nothing heavy is imported until a command runs, so that `--help` answers at once."""
