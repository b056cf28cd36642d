"""Spare Python work that building graphs would set off for nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import pytensor

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextmanager
def few_overheads() -> Iterator[None]:
    """Graphs are many small objects. Each would record its call stack, and hasten a walk over all that is imported."""
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, _OBJECTS_BETWEEN_COLLECTIONS), *older)
    try:
        with pytensor.config.change_flags(traceback__limit=0):
            yield
    finally:
        gc.set_threshold(young, *older)
