"""How a message names an argument: as Python spells it or, under the `inlier` command, as its flag."""

from collections.abc import Iterator
from contextlib import contextmanager


class Spelling:
    """Python's. The command has a subclass."""

    def argument(self, name: str) -> str:
        return name

    def setting(self, name: str, value: object) -> str:
        return f"{name}={value!r}"

    def model(self, class_name: str) -> str:
        return class_name

    def phrase(self, python: str, command: str) -> str:
        return python


_spellings = [Spelling()]  # Not a context variable, which worker threads would not see.


@contextmanager
def spelled(spelling: Spelling) -> Iterator[None]:
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()


def argument(name: str) -> str:
    """`max_norm`, or `--max-norm`."""
    return _spellings[-1].argument(name)


def setting(**one: object) -> str:
    """`method='map'`, or `--method map`."""
    [(name, value)] = one.items()
    return _spellings[-1].setting(name, value)


def model_name(class_name: str) -> str:
    """`NaiveBayes`, or `naive-bayes`."""
    return _spellings[-1].model(class_name)


def phrase(python: str, command: str) -> str:
    """For any other words that differ."""
    return _spellings[-1].phrase(python, command)
