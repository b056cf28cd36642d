"""Audits with known findings, and a reader of the pages that they make."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd

from inlier.auditing.result import Audit, Evidence, LabelEvidence


class Page(HTMLParser):
    """The tags, the text and the table rows of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.marked, self._parts, self._rows, self._open = set(), [], [], [], [], None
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
        if self._open != "style":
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
    return Audit(Evidence(table, proba, expected, row_proba, labels, set_aside, list(notes)))


def planted_labels(given, suggested):
    classes = sorted({*given, *suggested})
    confusion = pd.crosstab(suggested, given.to_numpy(), normalize="index").reindex(index=classes, columns=classes)
    proba = 0.9 * (given.to_numpy() != suggested)
    return LabelEvidence(given.name, given.to_numpy(), suggested, proba, confusion.fillna(0), (0, len(given)))


def noise(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).normal(50, 5, (rows, columns)).round(1)).add_prefix("x")
