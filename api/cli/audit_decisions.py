"""The files of decisions that `inlier audit` reads: the one that it is given, and the one that it would replace."""

import shutil
from itertools import count
from pathlib import Path

import pandas as pd

from inlier.auditing.result import Audit
from inlier.review.carrying import decided_lines, joined, may_hold_decisions
from inlier.review.decisions import has_other_columns


class EarlierFiles:
    """Where the two disagree, the given one counts."""

    def __init__(self, given: Path | None, replaced: Path | None) -> None:
        parts = [decided_lines(given)] if given else []
        self._replaced, self._held = replaced, pd.DataFrame()
        if replaced and may_hold_decisions(replaced):
            try:
                self._held = decided_lines(replaced)
            except ValueError as error:
                advice = f"{replaced} may hold decisions, so it is not overwritten. Mend it, or choose another --out"
                raise ValueError(f"{error}. {advice}") from None
            parts.append(self._held)
        self.decisions = lines if parts and len(lines := joined(parts)) else None

    def copy_if_any_is_lost(self, audit: Audit) -> Path | None:
        """A decision that was applied or overruled is not carried forward, and nor are the user's own columns."""
        if not (self._replaced and len(self._held) and (earlier := audit._evidence.earlier)):
            return None
        if not (earlier.spent or has_other_columns(self._replaced)):
            return None
        names = (self._replaced.with_suffix(f".{number}.csv") for number in count(1))
        return Path(shutil.copy2(self._replaced, next(name for name in names if not name.exists())))
