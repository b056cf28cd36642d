"""What an audit found."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from inlier.auditing.assessment import Assessment
from inlier.auditing.counts import count_table
from inlier.auditing.findings import public_findings
from inlier.auditing.report.pages import notebook_summary, write_page
from inlier.auditing.report.wording import counted
from inlier.auditing.review.carrying import with_carried
from inlier.auditing.stated.writing import rules_file
from inlier.models.aliases import Array
from inlier.persistence.record import Record
from inlier.pickling import PickledAsRecord
from inlier.whole_files import staged


class Audit(PickledAsRecord):
    """The result of `inlier.audit` or `inlier.audit_labels`. An entry is flagged if its probability is over 0.5.

    Attributes
    ----------
    findings : DataFrame
        The flagged labels, rows, cells and duplicates, most probable first, after any about whole columns.
    kept : DataFrame
        The findings that are not raised, since an earlier decision kept them.
    carried : DataFrame
        The decisions of earlier audits that the next one needs too. `findings` takes them along, but not into a file.
    counts : DataFrame
        For each of those kinds, how many are flagged, and an estimate of how many are wrong.
    label_error_proba, row_outlier_proba : Series
        The probability that each row's label is wrong, and that the row is junk.
    cell_outlier_proba : DataFrame
        The probability that each cell is wrong.
    confusion : DataFrame or None
        P(given label | true class), if there are labels.
    rules : DataFrame
        The rules that were stated or learned, with how many rows obey each.
    kinds : dict
        What each column was taken for.
    set_aside : dict
        The columns that were not judged, each with the reason.
    notes : list of str
        What else a reader should know.

    Examples
    --------
    >>> import inlier
    >>> held_out = [[0.99, 0.01]] * 30 + [[0.01, 0.99]] * 30
    >>> inlier.audit_labels([1] + [0] * 29 + [1] * 30, held_out)
    <Audit of 60 rows. Flagged: 1 label>
    """

    _private_state = ("_assessment",)

    def __init__(self, assessment: Assessment) -> None:
        self._assessment = assessment

    def _to_record(self) -> Record:
        return Record(self._assessment.to_plain(), {})

    def _restore(self, record: Record) -> None:
        self._assessment = Assessment.from_plain(record.values)

    def _by_row(self, values: Array | None, name: str) -> pd.Series:
        return pd.Series(0.0 if values is None else values, self._assessment.table.index, name=name, copy=True)

    @property
    def label_error_proba(self) -> pd.Series:
        """The probability that each row's label is wrong; 0 for a row without one."""
        labels = self._assessment.labels
        return self._by_row(labels.proba if labels else None, "label_error_proba")

    @property
    def row_outlier_proba(self) -> pd.Series:
        """The probability that each row is junk as a whole."""
        return self._by_row(self._assessment.row_proba, "row_outlier_proba")

    @property
    def cell_outlier_proba(self) -> pd.DataFrame:
        """For each judged column, the probability that the cell is wrong in a row that is not junk; 0 if missing."""
        return self._assessment.cell_proba.copy()

    @property
    def confusion(self) -> pd.DataFrame | None:
        """The probability of each given label (columns) for each true class (rows), if there are labels."""
        return self._assessment.labels.confusion.copy() if self._assessment.labels else None

    @property
    def rules(self) -> pd.DataFrame:
        """The stated and learned rules: `source`, `rule`, the `rows` to which it applies, and those `obeying` it."""
        listed = [rule[:4] for rule in self._assessment.rules]
        return pd.DataFrame(listed, columns=["source", "rule", "rows", "obeying"])

    @property
    def kinds(self) -> dict[Any, str]:
        """What each column was taken for. `kinds=` takes the same words."""
        return dict(self._assessment.kinds or {})

    @property
    def set_aside(self) -> dict[Any, str]:
        """The columns that were not judged, each with the reason."""
        return dict(self._assessment.set_aside)

    @property
    def notes(self) -> list[str]:
        """What else a reader should know, such as how many rows have no label."""
        return list(self._assessment.notes)

    @property
    def counts(self) -> pd.DataFrame:
        """For each kind, how many entries are flagged, and how many are wrong: an estimate with a 90% interval."""
        return count_table(self._assessment)

    @property
    def findings(self) -> pd.DataFrame:
        """What is flagged and why, most probable first. `row` is the table's own index."""
        findings, earlier = public_findings(self._assessment), self._assessment.earlier
        return with_carried(findings, earlier.carried) if earlier else findings

    @property
    def kept(self) -> pd.DataFrame:
        """The findings that this audit would have raised, had they not been kept before, in the same columns."""
        earlier = self._assessment.earlier
        return earlier.kept_findings.copy() if earlier else self.findings.iloc[:0]

    @property
    def carried(self) -> pd.DataFrame:
        """The earlier decisions that are not among the findings, such as all that were kept, in the same columns."""
        earlier = self._assessment.earlier
        return earlier.carried.copy() if earlier else self.findings.iloc[:0]

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report: one page that needs no other file.

        Parameters
        ----------
        path : str or path-like
            Where to write it.
        """
        write_page(self._assessment, path)

    def to_rules(self, path: str | os.PathLike[str] | None = None) -> str:
        """The stated and the learned rules, in the form that `rules=` takes. Some can only be comments.

        Parameters
        ----------
        path : str or path-like, optional
            Where to write them too.

        Returns
        -------
        str
            One rule to a line.
        """
        text = rules_file(self._assessment)
        if path is not None:
            with staged([Path(path)]) as (draft,):
                draft.write_bytes(text.encode())
        return text

    def _repr_html_(self) -> str:
        return notebook_summary(self._assessment)

    def __repr__(self) -> str:
        flagged = ", ".join(counted(count, kind) for kind, count in self.counts["flagged"].items())
        return f"<Audit of {len(self._assessment.table):,} rows. Flagged: {flagged}>"
