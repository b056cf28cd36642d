"""Audits with known findings, and a reader of the pages that they make."""

from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment, Cause, ColumnFinding, DuplicateAssessment, Earlier, LabelAssessment
from inlier.auditing.result import Audit


class Page(HTMLParser):
    """The tags, the text and the table rows of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.marked, self._parts, self._rows, self._open = set(), [], [], [], [], None
        self.raw = {"style": [], "script": [], "template": []}
        self.feed(html)
        self.text = " ".join(" ".join(self._parts).split())
        self.rows = [" ".join(" ".join(self._parts[start:end]).split()) for start, end in self._rows]

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs
        self._open = tag
        if tag == "tr":
            self._row_start = len(self._parts)

    def handle_endtag(self, tag):
        self._open = None
        if tag == "tr":
            self._rows.append((self._row_start, len(self._parts)))

    def handle_data(self, data):
        if self._open == "mark":
            self.marked.append(data)
        if self._open in self.raw:
            self.raw[self._open].append(data)
        else:
            self._parts.append(data)


def planted(table, cells=(), junk=(), labels=None, set_aside=None, notes=()):
    """An audit with known findings: `cells` are (positions, column, expected, probability)."""
    set_aside = set_aside or {}
    expected = table.drop(columns=[*set_aside, *([labels.name] if labels else [])])
    proba = pd.DataFrame(0.0, table.index, expected.columns)
    for positions, column, instead, probability in cells:
        proba.iloc[positions, proba.columns.get_loc(column)] = probability
        expected.iloc[positions, proba.columns.get_loc(column)] = instead
    row_proba = 0.9 * np.isin(np.arange(len(table)), junk)
    return Audit(Assessment(table, proba, expected, row_proba, labels, set_aside, list(notes)))


def amended(audit, **fields):
    return Audit(replace(audit._assessment, **fields))


def every_kind():
    """Three stand-ins of 0 and one of −9 in x0, a second bad cell and a junk row among them, and all else once."""
    table = noise(30, 3).assign(id=[f"Zoë {row}" for row in range(30)], pet=["cat", "dog"] * 15)
    table.loc[1:3, "x0"], table.loc[4, "x0"], table.loc[2, "x1"] = 0, -9, 700
    table.loc[20] = table.loc[10].mask(table.columns == "x2", 61.5)
    labels = planted_labels(table["pet"], table["pet"].mask(table.index == 6, "dog").to_numpy(object))
    cells = [(row, "x0", 50 + row, 1 - row / 100) for row in range(1, 5)] + [(2, "x1", 70, 0.65)]
    causes = {("cell", "x0", row): Cause("stand-in", "it stands for unknown") for row in range(1, 5)}
    causes["duplicate", None, 20] = Cause("key", "row 10 has the same id")
    columns = [
        ColumnFinding("x2", None, "×1,000", 0.995, "units", "the reference is in grams"),
        ColumnFinding("pet", "dog", None, 0.994, "new category", "the reference has no dog"),
        ColumnFinding("gone", None, None, 0.993, "missing", "the reference has this column"),
    ]
    carried = pd.DataFrame({"kind": "cell", "row": [28, 29], "column": "x1", "decision": "keep"})
    return amended(
        planted(table, cells, [3], labels, {"id": "an ID"}),
        duplicates=DuplicateAssessment(0.8 * (table.index == 20), np.where(table.index == 20, 10, table.index)),
        causes=causes,
        kinds={"x0": "quantity", "x1": "quantity", "x2": "count", "id": "identifier"},
        key=["id"],
        columns=columns,
        reference_rows=1200,
        earlier=Earlier({("cell", "x0", 4): ("replace", 44.5)}, carried.assign(fingerprint="fp-1-1-0-1")),
    )


def planted_labels(given, suggested):
    classes = sorted({*given, *suggested})
    confusion = pd.crosstab(suggested, given.to_numpy(), normalize="index").reindex(index=classes, columns=classes)
    proba = 0.9 * (given.to_numpy() != suggested)
    return LabelAssessment(given.name, given.to_numpy(), suggested, proba, confusion.fillna(0), (0, len(given)))


def noise(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).normal(50, 5, (rows, columns)).round(1)).add_prefix("x")
