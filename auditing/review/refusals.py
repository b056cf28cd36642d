"""Errors that name a decision twice: by its line in the findings, and by its place in the table, as the report does."""

from typing import Any

from inlier.auditing.review.locating import as_shown
from inlier.tables.reading.errors import quoted


def cited(value: Any) -> str:
    return quoted(value) if isinstance(value, str) else as_shown(value)


def table_place(row: Any, key: Any, column: Any) -> str:
    """Such as " (table row 11, column 'weight')", or nothing if the findings do not say."""
    row = int(row) if isinstance(row, str) and row.isdecimal() and not row.startswith("0") else row
    named = {"table row": row, "key": key, "column": column}
    parts = [f"{what} {cited(one)}" for what, one in named.items() if one is not None]
    return f" ({', '.join(parts)})" if parts else ""


def _place(finding: Any) -> str:
    return table_place(finding.row, getattr(finding, "key", None), finding.column)


def line_of(finding: Any) -> str:
    return f"row {finding.Index} of the findings{_place(finding)}"


def refused(finding: Any, problem: str) -> ValueError:
    return ValueError(f"{line_of(finding)}: {problem}")


def contradiction(first: Any, second: Any, problem: str) -> ValueError:
    places = " and".join(dict.fromkeys(filter(None, [_place(first), _place(second)])))
    return ValueError(f"rows {first.Index} and {second.Index} of the findings{places} contradict each other: {problem}")
