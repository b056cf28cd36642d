"""The `inlier` command. Nothing heavy is imported until a command runs, so that `--help` answers at once."""

CHECK_FAILED = 3
"""The exit status that a pipeline asks for with a flag. An error gives 1, and a mistyped command 2."""
