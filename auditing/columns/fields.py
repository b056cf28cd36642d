"""From a column and its kind to the field that the rules judge."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.columns.readings import suggested_numbers
from inlier.auditing.core.table import MEASURES, Field
from inlier.auditing.core.words import said
from inlier.auditing.rules.readable import WHAT_IT_HOLDS
from inlier.auditing.rules.repeats import first_equal
from inlier.models.aliases import Array
from inlier.tables.schema import plain, shown

_MOST_DECIMALS, _FEW_CATEGORIES = 10, 10
_YEAR_9999 = 2.9e6
"""In days. It is written for "no end"."""


def _step(values: Array) -> float:
    """The last decimal place that nearly all values stop at; 0 if they have all the digits of a float."""
    sample = values[np.isfinite(values)][:2_000]
    for decimals in range(_MOST_DECIMALS if len(sample) else 0):
        if np.isclose(sample, sample.round(decimals), rtol=1e-12, atol=0).mean() > 0.9:
            return 10.0**-decimals
    return 0.0


def _rounding(step: float) -> Callable[[float], float]:
    return lambda x: float(np.round(x, round(-np.log10(step))) + 0.0 if step else f"{x:.12g}")


def field_of(cells: DistinctCells, kind: str) -> Field:
    if kind == "date":
        dates = cells.dates
        column = replace(_with_numbers(cells, kind, dates.numbers, dates.spell, dates.step), readings=dates.swapped)
        endless = np.flatnonzero(column.x > _YEAR_9999)
        return column.repaired(endless, np.full(len(endless), np.nan)) if len(endless) else column
    if kind == "clock":
        return _with_numbers(cells, kind, cells.clock_times.numbers, cells.clock_times.spell, cells.clock_times.step)
    if kind in (*MEASURES, "angle"):
        step = 1.0 if kind == "count" else _step(cells.numbers[cells.sampled])
        within = (cells.numbers >= 0) & (cells.numbers <= 360) | (kind != "angle")
        column = _with_numbers(cells, kind, np.where(within, cells.numbers, np.nan), _rounding(step), step)
        if not cells.is_text.any():
            return column
        readings, sure = suggested_numbers(cells, step)
        return replace(column, readings=readings, sure_readings=sure)
    if kind in ("category", "code") and _are_numbered(cells, kind):
        return _with_numbers(cells, kind, cells.numbers, round, 1.0)  # A sentence puts no comma in an int.
    return Field(cells.name, kind, cells.codes.copy(), cells.distinct.astype(object))


def _are_numbered(cells: DistinctCells, kind: str) -> bool:
    """Codes that are typed as text keep their zeros, and long ones have more digits than a float."""
    is_plain = not cells.is_text.any() or (kind == "category" and len(cells.distinct) <= _FEW_CATEGORIES)
    return is_plain and cells.share(np.isfinite(cells.numbers)) > 0.85 and not (np.abs(cells.numbers) > 2**53).any()


def _with_numbers(cells: DistinctCells, kind: str, numbers: Array, spell: Callable[[float], Any], step: float) -> Field:
    """Cells that mean one number share a code, and each word has its own."""
    read = ~np.isnan(numbers)
    if not read.any():
        name, example = shown(plain(cells.name)), shown(plain(cells.distinct[0]))
        what = WHAT_IT_HOLDS.get(kind, "number")
        raise ValueError(f"The column {name} is to be a {kind}, but holds no {what}, only such as {example}.")
    codes, levels = np.arange(len(numbers)), cells.distinct
    if levels.dtype == object:
        codes[read] = np.flatnonzero(read)[first_equal(numbers[read])]
        codes[cells.unknown | cells.limits] = -1
        if kind in MEASURES:
            levels = np.where(read, numbers, levels)
    by_row = np.append(codes, -1).astype(np.int32)[cells.codes]
    return Field(cells.name, kind, by_row, levels, np.append(numbers, np.nan)[cells.codes], spell, step)


def reading_notes(cells: DistinctCells, kind: str) -> list[str]:
    """On cells that were read as missing, and on dates that could be read in two ways."""
    notes, name = [], shown(plain(cells.name))
    if kind in MEASURES and cells.limits.any():
        marks = " or ".join(said(value) for value in cells.distinct[cells.limits][:3])
        count = cells.counts[cells.limits].sum()
        how_many = f"{count:,} {'cell' if count == 1 else 'cells'}"
        notes.append(f"In {name}, {marks} is a detection limit ({how_many}), not an error.")
    if kind == "date" and cells.dates.order_is_a_guess:
        notes.append(f"The dates in {name} do not show whether the day or the month comes first.")
    if kind == "date" and (endless := cells.counts[cells.dates.numbers > _YEAR_9999].sum()):
        notes.append(f"In {name}, the year 9999 seems to stand for no end ({endless:,} cells).")
    return notes
