"""From a column and its kind to the field that the rules judge, with the faults that show in a cell by itself."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import betaln

from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.ledger import MEASURES, Field, Ledger, put_numbers, said
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.rules.repeats import first_equal
from inlier.models.aliases import Array
from inlier.printable import as_text
from inlier.tables.schema import plain, shown

_WHAT = {"date": "date", "clock": "time of day", "angle": "angle from 0 to 360"}
_MOST_DECIMALS = 10
_END = r"(\d{4}-\d\d-\d\d|\d[\d.,/:]*)"
_SEVERAL = re.compile(rf"{_END}(( ?([-–&]|to|and|or) ?|[,;] ){_END})+")
_BROKEN = re.compile(r"(?i)err|invalid|fail|unknown|undefined|^#|\?")
_LEAST_RANGES, _LEAST_WORDS, _LEAST_WORD_SHARE = 3, 5, 0.05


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
    if kind in ("date", "clock"):
        times = cells.dates if kind == "date" else cells.clock_times
        return _with_numbers(cells, kind, times.numbers, times.spell, times.step)
    if kind in (*MEASURES, "angle"):
        step = 1.0 if kind == "count" else _step(cells.numbers[cells.sampled])
        within = (cells.numbers >= 0) & (cells.numbers <= 360) | (kind != "angle")
        return _with_numbers(cells, kind, np.where(within, cells.numbers, np.nan), _rounding(step), step)
    if kind in ("category", "code") and _are_numbers(cells) and not cells.is_text.any():
        return _with_numbers(cells, kind, cells.numbers, _rounding(1.0), 1.0)
    return Field(cells.name, kind, cells.codes.copy(), cells.distinct.astype(object))


def _are_numbers(cells: DistinctCells) -> bool:
    return cells.share(np.isfinite(cells.numbers)) > 0.85


def _with_numbers(cells: DistinctCells, kind: str, numbers: Array, spell: Callable[[float], Any], step: float) -> Field:
    """Cells that mean one number share a code, and each word has its own."""
    read = ~np.isnan(numbers)
    if kind not in ("category", "code") and not read.any():
        name, example, what = shown(plain(cells.name)), shown(plain(cells.distinct[0])), _WHAT.get(kind, "number")
        raise ValueError(f"The column {name} is to be a {kind}, but holds no {what}, only such as {example}.")
    codes, levels = np.arange(len(numbers)), cells.distinct
    if levels.dtype == object:
        codes[read] = np.flatnonzero(read)[first_equal(numbers[read])]
        codes[cells.unknown | cells.limits] = -1
        if kind in MEASURES:
            levels = np.where(read, numbers, levels)
    by_row = np.append(codes, -1).astype(np.int32)[cells.codes]
    return Field(cells.name, kind, by_row, levels, np.append(numbers, np.nan)[cells.codes], spell, step)


def enter_plain_faults(ledger: Ledger, column: Field, cells: DistinctCells) -> None:
    """Cells that cannot be read as the column's kind. They keep their codes, so that a rule may yet mend them."""
    if column.numbers is None:
        if column.kind == "category" and _are_numbers(cells) and len(cells.distinct) <= 10:
            _blame_words(ledger, column, np.append(cells.numbers, 0)[cells.codes], cells)
        return
    if column.kind in MEASURES and cells.limits.any():
        marks = " or ".join(said(value) for value in cells.distinct[cells.limits][:3])
        count = cells.counts[cells.limits].sum()
        how_many = f"{count:,} {'cell' if count == 1 else 'cells'}"
        ledger.notes.append(f"In {shown(plain(column.name))}, {marks} is a detection limit ({how_many}), not an error.")
    if column.kind == "date":
        _enter_dates(ledger, column, cells)
    _blame_words(ledger, column, column.x, cells)


def _are_notation(cells: DistinctCells, among: Array) -> Array:
    """A slip is made once. Recurring ranges and lists, and a word that many cells share, are the column's habit."""
    found, codes = np.zeros(len(cells.distinct), bool), np.unique(cells.codes[among])
    texts, counts = [as_text(value)[:60] for value in cells.distinct[codes]], cells.counts[codes]
    several = np.array([bool(_SEVERAL.fullmatch(text)) for text in texts], bool)
    broken = np.array([bool(_BROKEN.search(text)) for text in texts], bool)
    common = counts >= max(_LEAST_WORDS, _LEAST_WORD_SHARE * cells.counts.sum())
    found[codes] = (several & (counts[several].sum() >= _LEAST_RANGES)) | (common & ~broken)
    return found


def word_proba(is_word: Array, numbers: Array) -> Array:
    """For the cells of one column. `numbers` are NaN at a word, as where a cell is missing."""
    words = int(is_word.sum())
    (a, b), others = SETTINGS.word_share_prior, int((~np.isnan(numbers)).sum())
    # If the words are errors, their share is Beta(a, b), so mostly small. If the column admits words, it is uniform.
    log_ratio = betaln(a + words, b + others) - betaln(a, b) - betaln(1 + words, 1 + others)
    return is_word * posterior_proba(SETTINGS.numbers_only_prior, log_ratio)


def _blame_words(ledger: Ledger, column: Field, numbers: Array, cells: DistinctCells) -> None:
    stray = np.isnan(numbers) & (column.codes >= 0) & ~np.append(cells.unknown, False)[cells.codes]
    if (meant := stray & _are_notation(cells, stray)[cells.codes]).any():
        stray, pattern = stray & ~meant, re.sub(r"\d", "9", said(cells.distinct[cells.codes[meant.argmax()]]))
        pattern += " (9 for a digit)" if "9" in pattern else ""
        name = shown(plain(column.name))
        ledger.notes.append(f"In {name}, {meant.sum():,} cells like {pattern} seem to be meant, and are not judged.")
    rows, what = np.flatnonzero(stray), _WHAT.get(column.kind, "number")

    def explain(at: int) -> tuple[None, str]:
        return None, f"{said(as_text(cells.distinct[cells.codes[rows[at]]]))} is no {what}, unlike the rest of {column}"

    ledger.blame(column, rows, word_proba(stray, numbers)[rows], "unreadable", explain)


def _enter_dates(ledger: Ledger, column: Field, cells: DistinctCells) -> None:
    dates, name = cells.dates, shown(plain(column.name))
    if dates.order_is_a_guess:
        ledger.notes.append(f"The dates in {name} do not show whether the day or the month comes first.")
    if (endless := column.x > 2.9e6).any():  # The year 9999.
        put_numbers(column, np.flatnonzero(endless), np.nan)
        ledger.notes.append(f"In {name}, the year 9999 seems to stand for no end ({endless.sum():,} cells).")
    if dates.swapped is not None:
        mended = np.append(dates.swapped, np.nan)[cells.codes]
        rows = np.flatnonzero(np.isnan(column.x) & ~np.isnan(mended) & ~endless)
        reason = "it is a date only with day and month the other way round from the rest of the column"
        ledger.blame(
            column, rows, SETTINGS.groups_that_follow, "date", lambda at: (column.spell(mended[rows[at]]), reason)
        )
        put_numbers(column, rows, mended[rows])
