"""How probabilities, counts and kinds are written, in the report and at the terminal alike."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from inlier.auditing.assessment import Assessment
from inlier.auditing.counts import count_table
from inlier.auditing.display import written

DOWNLOAD_NAME = "decisions.csv"
KIND_NAMES = {
    "label": "wrong label",
    "row": "junk row",
    "cell": "bad cell",
    "duplicate": "duplicate",
    "column": "changed column",
}
_COLUMN_KINDS = {
    "quantity": "a measured number",
    "count": "a whole number of things",
    "levels": "one of a few set numbers",
    "category": "one of a set of names",
    "code": "a name with a fixed format",
    "clock": "a time of day",
    "angle": "a direction",
    "date": "a day or a moment",
    "identifier": "what names a row or a group",
    "text": "free text",
}


class WrittenCount(NamedTuple):
    what: str
    flagged: int
    estimate: str
    interval: str


def percent(probability: float) -> str:
    """Never 100%: no finding is certain."""
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def exactness(expected: Any, exact: bool) -> str:
    """Whether an expected value is a correction or a guess. Nothing if there is none."""
    return ("exact" if exact else "estimate") if written(expected) else ""


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def counts(assessment: Assessment) -> list[WrittenCount]:
    return [
        WrittenCount(f"{KIND_NAMES[kind]}s", flagged, f"{estimate:,.0f}", f"{lower:,} to {upper:,}")
        for kind, flagged, estimate, lower, upper in count_table(assessment).itertuples()
    ]


def columns_by_kind(assessment: Assessment) -> list[tuple[str, str, list[str]]]:
    """Each kind in the words that `kinds=` takes, with its meaning and the columns that were taken for it."""
    names: dict[str, list[str]] = {kind: [] for kind in _COLUMN_KINDS}
    for name, kind in (assessment.kinds or {}).items():
        names.setdefault(kind, []).append(written(name))
    return [(kind, _COLUMN_KINDS.get(kind, ""), some) for kind, some in names.items() if some]


def scope(assessment: Assessment) -> str:
    """What was audited, as a sentence."""
    rows = counted(len(assessment.table), "row")
    if assessment.row_proba is None:
        return f"The labels of {rows}, judged from a classifier's probabilities."
    label = f"; labels in '{written(assessment.labels.name)}'" if assessment.labels else ""
    aside = f", {len(assessment.set_aside):,} set aside" if assessment.set_aside else ""
    share = f" ({1 - assessment.judged_share:.0%} of the filled cells)" if assessment.judged_share < 0.995 else ""
    trusted = assessment.reference_rows
    against = f" against a reference of {counted(trusted, 'row')}" if trusted else ""
    return f"{rows}; {counted(assessment.cell_proba.shape[1], 'column')} judged{against}{aside}{share}{label}."


def earlier_decisions(assessment: Assessment) -> str:
    """What earlier runs leave to this one, in a sentence or two; nothing if they leave nothing."""
    if not assessment.earlier:
        return ""
    carried, waiting = assessment.earlier.carried, len(assessment.earlier.decided)
    kept = len(assessment.earlier.kept_findings)
    sentences = {
        f"Kept earlier, and not raised again: {counted(kept, 'finding')}.": kept,
        f"Also carried forward: {counted(len(carried) - kept, 'other decision')}.": len(carried) - kept,
        f"Decided earlier, but not yet applied: {counted(waiting, 'finding')}.": waiting,
    }
    return " ".join(sentence for sentence, number in sentences.items() if number)


def apply_command(source: str | None, flags: Sequence[tuple[str, str]] = ()) -> str:
    """The command for this table. None is given if some shell would run a part of a name in it."""
    if not source:
        return ""
    path = PurePath(f"./{source}".removesuffix(".gz"))
    table = f"./{source}" if source.startswith("-") else source
    suffix = path.suffix if path.suffix.lower() in (".xlsx", ".parquet", ".jsonl", ".ndjson") else ".csv"
    out = f"{path.stem.lstrip('-')}-corrected{suffix}"
    words = [table, DOWNLOAD_NAME, "--out", out]
    for flag, value in flags:
        words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    quoted = [_shell_word(word) for word in words]
    return " ".join(["inlier apply", *quoted]) if all(quoted) else ""


def _shell_word(word: str) -> str:
    """Quoted for a POSIX shell, PowerShell and cmd alike; nothing if it cannot be."""
    if re.fullmatch(r"[\w./=-]+", word):
        return word
    return f'"{word}"' if word.isprintable() and not re.search(r'[`"“”„\\!]|\$(?! |$)|%.*%', word) else ""
