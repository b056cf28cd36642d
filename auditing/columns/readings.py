"""The number that an unreadable cell's own characters suggest, such as 82 for "82 patientx"."""

import re

import numpy as np

from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.core.unit_names import unit_named
from inlier.models.aliases import Array
from inlier.tables.reading.grid import as_texts
from inlier.tables.reading.numbers import parse_numbers

_AMONG_WORDS = re.compile(
    r"(?i)(?:about|approx\w*|around|roughly|circa|ca?|est\w*)?[.:]?[\s~≈=*'\"]*(?P<sign>[-+−]?)(?P<before>[$€£¥]?) ?"
    r"(?P<digits>[-+−]?[.,]?\d(?:[\d.,]*\d)?)(?P<after>[^\d\ufffd]*)"
)
_LOOKS_LIKE_DIGITS = re.compile(r"(?=.*\d)[-+]?[\d.,OoIl]*[\dOo]")
_TIMES = {"%": 0.01, "k": 1e3, "thousand": 1e3, "M": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9, "dozen": 12.0}
_MARGIN = 1.5
"""A true value can lie this factor beyond the others."""


def suggested_numbers(cells: DistinctCells, step: float) -> tuple[Array, Array]:
    """By distinct cell: the number, if one suits the column, and whether it is the only thing the cell can mean."""
    numbers, sure = np.full(len(cells.distinct), np.nan), np.zeros(len(cells.distinct), bool)
    stray, known = np.flatnonzero(cells.is_text & np.isnan(cells.numbers)), np.isfinite(cells.numbers)
    if not len(stray):
        return numbers, sure
    low, high = np.quantile(np.repeat(cells.numbers[known], cells.counts[known]), [0.005, 0.995], method="nearest")
    low, high = min(low * _MARGIN, low / _MARGIN), max(high * _MARGIN, high / _MARGIN)
    own_units = {unit_named(word) for word in [cells.unit, *re.findall(r"[^\W\d_]+|[%$€£¥]", str(cells.name))]}
    digits, times, is_plain = zip(
        *(_parts(text[:60], own_units, bool(cells.unit)) for text in cells.distinct[stray]), strict=True
    )
    written = np.column_stack([parse_numbers(as_texts(digits), mark) for mark in ".,"])
    for at, options, is_clear in zip(
        stray, np.hstack([written, written * np.array(times)[:, None]]), is_plain, strict=True
    ):
        suiting = {float(f"{x:.12g}") for x in options if low <= x <= high}
        on_step = {x for x in suiting if not step or abs(x / step - round(x / step)) < 1e-6}
        if len(meant := on_step or suiting) == 1:
            numbers[at], sure[at] = min(meant), is_clear and bool(on_step)
    return numbers, sure


def _parts(text: str, own_units: set[str | None], has_unit: bool) -> tuple[str, float, bool]:
    """The digits, a factor that they may have, and whether the rest leaves their meaning alone."""
    if _LOOKS_LIKE_DIGITS.fullmatch(text):
        return text.translate(str.maketrans("OoIl", "0011")), 1.0, True
    if not (found := _AMONG_WORDS.fullmatch(text)):
        return "", 1.0, False
    word = "".join(re.findall(r"%|[^\s.,;*'\"()?!]+", found["after"])[:1])
    times = _TIMES.get(word) or _TIMES.get(word.lower())
    unit = None if times else unit_named(word)
    if not (times or unit) and 0 < len(word) < 3 and found["after"].startswith(word):  # As in 8x, it hides a digit.
        return "", 1.0, False
    is_foreign = {unit, unit_named(found["before"])} - own_units - {None}
    # 12 lb among ounces is not 12, and accounts write a negative number as 12- or 12 CR.
    if (is_foreign and has_unit) or word in ("-", "CR", "DR"):
        return "", 1.0, False
    return found["sign"] + found["digits"], times or 1.0, not (is_foreign or "?" in found["after"])
