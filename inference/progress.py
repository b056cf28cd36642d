"""Progress bars for long work, where someone is there to see them."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import cast

from rich.console import Console
from rich.progress import Progress


def progress_bars(wanted: bool) -> Progress:
    """They vanish when the work is done. In a notebook each would leave an empty widget, so there they are hidden."""
    in_terminal = sys.stderr is not None and sys.stderr.isatty()
    return Progress(console=Console(stderr=True), transient=True, disable=not (wanted and in_terminal))


@contextmanager
def stage(description: str, wanted: bool) -> Iterator[None]:
    """For work of unknown length."""
    with progress_bars(wanted) as bars:
        bars.add_task(description, total=None)
        yield


def steps[Step](items: Iterable[Step], description: str, wanted: bool) -> Iterator[Step]:
    with progress_bars(wanted) as bars:
        yield from bars.track(items, total=len(cast(Sized, items)), description=description)
