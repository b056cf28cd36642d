"""The largest table that is read."""

from inlier.tables.reading.errors import TableError

LIMITS = {"bytes": 1_000_000_000, "rows": 10_000_000, "columns": 20_000, "cells": 100_000_000}


def require_within_limits(**sizes: int) -> None:
    for unit, size in sizes.items():
        if size > LIMITS[unit]:
            raise TableError(f"the table has more than {LIMITS[unit]:,} {unit}, which is the limit; use a part of it")
