"""The error that the reader raises, and how its messages quote a cell."""


class TableError(ValueError):
    """A file that cannot be read without guessing. The message is one line: where, what, and the fix."""


def quoted(text: str, width: int = 40) -> str:
    return repr(text if len(text) <= width else text[: width - 3] + "...")
