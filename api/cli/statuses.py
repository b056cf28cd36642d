"""The exit status that a pipeline asks for with a flag. An error gives 1, and a mistyped command 2."""

CHECK_FAILED = 3
