"""JSON Lines: from bytes to columns. Python's parser reads them, since Arrow's refuses a word among numbers."""

import io
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inlier.tables.reading.delimited import decode
from inlier.tables.reading.errors import TableError, quoted
from inlier.tables.reading.grid import as_texts
from inlier.tables.reading.limits import require_within_limits
from inlier.tables.reading.names import distinct_names, matching_columns
from inlier.tables.reading.options import ReadOptions


class Records(NamedTuple):
    cells: dict[str, list[Any]]
    """By key, with None where a record lacks it."""
    keys: dict[str, str]
    """By the name of its column."""
    lines: np.ndarray
    """Each record's line, counted from 1."""


def lines_of(content: bytes, encoding: str) -> io.StringIO:
    return io.StringIO(decode(content, encoding), newline="")


def read_records(content: bytes, encoding: str) -> Records:
    cells, lines = dict[str, list[Any]](), list[int]()
    for number, line in enumerate(lines_of(content, encoding), 1):
        if not line.strip():
            continue
        for key, value in _record(line, number).items():
            column = cells.setdefault(key, [])
            column += [None] * (len(lines) - len(column)) + [value]
        lines.append(number)
        require_within_limits(rows=len(lines), columns=len(cells), cells=len(lines) * len(cells))
    for column in cells.values():
        column += [None] * (len(lines) - len(column))
    names = distinct_names(dict(enumerate(as_texts(cells).to_pylist())))
    return Records(cells, dict(zip(names.values(), cells, strict=True)), np.array(lines, int))


def _record(line: str, number: int) -> dict[str, Any]:
    try:
        record = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        problem = f"{error.msg.lower().removesuffix(' at')} at character {error.pos + 1}"
        raise TableError(f"line {number} is not JSON ({problem}); each line must hold one whole record") from None
    except TableError as error:
        raise TableError(f"line {number} {error}") from None
    except (ValueError, RecursionError):
        raise TableError(f"line {number} has a number that is too long, or is nested too deeply") from None
    if not isinstance(record, dict):
        raise TableError(f'line {number} is {quoted(line.strip())}, and not a record such as {{"name": 1}}')
    return record


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        repeated = next(key for (key, _), first in zip(pairs, [*record, None], strict=False) if key != first)
        raise TableError(f"has the key {quoted(repeated)} twice; delete one")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def columns_of_records(records: Records, options: ReadOptions, as_written: Iterable[str]) -> dict[str, pa.Array]:
    """As from Parquet: numbers as floats, and all else as text. So are whole numbers that a float cannot hold."""
    verbatim = {match for name in as_written for match in matching_columns(name, records.keys)}
    return {name: _plain(records.cells[key], name in verbatim, options) for name, key in records.keys.items()}


def _plain(cells: list[Any], as_written: bool, options: ReadOptions) -> pa.Array:
    if all(cell is None or type(cell) is float or (type(cell) is int and abs(cell) < 2**53) for cell in cells):
        return pa.array(cells, pa.float64())
    mark = "." if as_written else options.decimal or "."
    texts = as_texts(repr(cell).replace(".", mark) if type(cell) is float else as_json_text(cell) for cell in cells)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def as_json_text(cell: Any) -> str:
    """A list or an object is one cell."""
    return cell if isinstance(cell, str) else "" if cell is None else json.dumps(cell, ensure_ascii=False)
