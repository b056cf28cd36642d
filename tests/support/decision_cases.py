"""One table of decisions, each valid or not, for the page and `apply` alike."""

import datetime

import numpy as np
import pandas as pd
from audit_pages import amended, planted, planted_labels

from inlier.auditing.assessment import Cause, ColumnFinding

REPLACEMENTS = {
    # Column, or the source of a finding about a whole one: the texts that are valid, and those that are not.
    "weight": (
        ["800", " 800.5 ", "-3", "+3", "1e3", "1,5", "1,234", "1,234.5", "1 234", "$800", ".5"],
        ["800 kg", "", "heavy", "1.2.3", "8OO", "NaN", "inf", "1e999", "=1+1", "50%"],
    ),
    "result": (["neg", "pos", " neg "], ["Neg", "negg", "n", "1"]),
    "grade": (["0", "2", "2.0"], ["7", "two"]),
    "town": (["Bern", "St Gallen", "Genève"], ["bern", "ST  GALLEN", "Gen\ufffdve"]),
    "paid": (["true", "FALSE", "0"], ["maybe"]),
    "day": (
        ["2024-02-29", "2024-03-04", "2024-03-04 10:30", "31/01/2024", "31 Jan 2024", "March 4, 2024"],
        ["2023-02-29", "2024-13-01", "04/03/2024", "soon", "20240"],
    ),
    "unclear day": (["04/03/2024", "2024-03-03"], ["2024-03-04", "31/31/2024"]),
    "start": (["9:30", "23:59:59"], ["25:00", "noon"]),
    "units": (["0.01", "x1000", "/2.54", "×1,000", "*10", "2,5", "1e-3"], ["0", "-1", "", "x", "ten", "x1,234"]),
    "new category": (["Bern", "Chur"], ["", "BERN"]),
}

COMBINATIONS = [
    # Decisions by finding, in the order in which they are taken, and whether the last is valid beside the others.
    ({"units": "replace", "weight": "replace"}, True),
    ({"weight": "replace", "units": "replace"}, True),
    ({"units": "replace", "weight": "keep"}, True),
    ({"units": "replace", "weight": "drop"}, True),
    ({"new category": "replace", "town": "replace"}, True),
    ({"town": "keep", "weight": "drop"}, True),
    ({"town": "drop", "weight": "drop"}, True),
    ({"town": "blank", "weight": "drop"}, False),
    ({"weight": "drop", "result": "replace"}, False),
    ({"junk": "drop", "weight": "blank"}, False),
    ({"junk": "blank"}, False),
    ({"junk": "replace"}, False),
    ({"units": "drop"}, False),
    ({"new category": "blank"}, False),
    ({"empty column": "replace"}, False),
    ({"empty column": "keep"}, True),
]


def cases_table():
    rows = np.arange(24)
    return pd.DataFrame(
        {
            "weight": 700.5 + rows,
            "result": np.where(rows % 2, "pos", "neg"),
            "grade": rows % 3,
            "town": ["Brn", *["Bern", "St Gallen"] * 11, "Bern"],
            "paid": pd.array([*(rows[1:] % 2 == 0), None], "boolean"),
            "day": pd.date_range("2024-01-05", periods=24),
            "unclear day": [f"{1 + row % 12:02}/02/2024" for row in rows],
            "start": [datetime.time(row, 15) for row in rows],
        }
    )


def cases_audit(table, label):
    """A finding on every cell of the first row, on that row, and on three whole columns. Each source is its name."""
    given = table[label]
    labels = planted_labels(given, np.array([given.iloc[1], *given.iloc[1:]], object))
    cells = [(0, name, table[name].iloc[1], 0.9) for name in table if name != label]
    causes = {("label" if name == label else "cell", name, 0): Cause(name, "") for name in table}
    columns = [
        ColumnFinding("weight", None, "×1,000", 0.99, "units", "the reference is in grams"),
        ColumnFinding("town", "Brn", "St Gallen", 0.99, "new category", "the reference lacks it"),
        ColumnFinding("paid", None, None, 0.99, "empty column", "it is emptier"),
    ]
    causes["row", None, 0] = Cause("junk", "")
    return amended(planted(table, cells, [0], labels), causes=causes, columns=columns)
