"""The reviewer's work that `inlier audit` reads: the file that it is given, and the one that it would replace."""

import json
import re
import shutil
from itertools import count
from pathlib import Path

import pandas as pd

from inlier.auditing.earlier import with_reviews
from inlier.auditing.result import Audit
from inlier.auditing.review.carrying import Review, read_review, suggestion_code
from inlier.migrations.findings import has_no_place_for_decisions
from inlier.whole_files import staged


def suggestion_codes(audit: Audit) -> str:
    """For summary.json, from an audit that has not met earlier work yet."""
    findings = audit.findings
    return "".join(map(suggestion_code, findings["fingerprint"], findings["expected"]))


class EarlierFiles:
    """Where the two disagree, the given one counts."""

    def __init__(self, given: Path | None, replaced: Path | None, summary: Path | None) -> None:
        self._replaced, self._content = replaced, _content(replaced)
        self._held, self._is_passed_on = Review([], []), True
        self._reviews = [read_review(given)] if given else []
        if not replaced or not self._content.strip() or has_no_place_for_decisions(self._content):
            return
        if b"decision" not in self._content.replace(b"\0", b"").lower():
            self._is_passed_on = False
            return
        try:
            self._held = read_review(replaced, _suggested(summary))
        except ValueError as error:
            advice = f"{replaced} may hold decisions, so it is not overwritten. Mend it, or choose another --out"
            raise ValueError(f"{error}. {advice}") from None
        if given and given.stat().st_mtime < replaced.stat().st_mtime:
            # A line that was left undecided before the folder's file was saved cannot have cleared a decision in it.
            (review,) = self._reviews
            decided = review._replace(lines=[line for line in review.lines if line.decision])
            self._reviews = [decided, self._held, review]
        else:
            self._reviews.append(self._held)

    def joined_with(self, audit: Audit, table: pd.DataFrame) -> Audit:
        if not self._reviews:
            return audit
        assessment, lost = with_reviews(audit._assessment, table, self._reviews)
        self._is_passed_on &= self._held.is_whole and set(map(id, lost)).isdisjoint(map(id, self._held.lines))
        return Audit(assessment)

    def copy_if_any_is_lost(self) -> Path | None:
        """Also if the reviewer saved the file while the audit ran."""
        content = _content(self._replaced)
        if not (self._replaced and content) or (self._is_passed_on and content == self._content):
            return None
        names = (self._replaced.with_suffix(f".{number}.csv") for number in count(1))
        copy = next(name for name in names if not name.exists())
        with staged([copy], copied_from=self._replaced) as (draft,):
            shutil.copy2(self._replaced, draft)
        return copy


def _content(path: Path | None) -> bytes:
    return path.read_bytes() if path and path.is_file() else b""


def _suggested(summary: Path | None) -> set[str] | None:
    try:
        return set(re.findall(".{8}", json.loads(_content(summary))["suggested"]))
    except (ValueError, LookupError, TypeError):
        return None
