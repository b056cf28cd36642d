"""All that a fit or a result holds, as plain values and arrays. Files and pickles both store it.

Whatever a heuristic chose is written down and never chosen again, so changing a default changes no saved fit.
Renaming or dropping anything that a record holds needs a new format version, and a step in `inlier.migrations`.
"""

from typing import Any, NamedTuple

FORMAT_VERSION = 3


class Record(NamedTuple):
    """It holds objects of Python, NumPy, pandas, xarray and Bambi, and none of inlier's own."""

    values: dict[str, Any]
    """In a file these are JSON. An estimator's arguments, as they were when it was fitted, are under "params"."""
    arrays: dict[str, Any]
    """The numbers that are too many for JSON."""
    idata: Any = None
    """A DataTree with the groups that the answers rest on."""


def refuse_newer(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{what} has format version {version}, from a newer inlier; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade pymc-inlier."
        )
