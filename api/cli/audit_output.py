"""What `inlier audit` prints, and the files that it writes."""

import json
from itertools import chain, count
from pathlib import Path

import pandas as pd

from inlier import __version__
from inlier.auditing.assessment import FINDING_COLUMNS
from inlier.auditing.core.ledger import STATED
from inlier.auditing.findings import findings_as_text
from inlier.auditing.report.excerpts import varied_findings
from inlier.auditing.report.wording import counts, earlier_decisions, exactness, percent, scope, written
from inlier.auditing.result import Audit
from inlier.auditing.stated.writing import is_unedited
from inlier.cli.terminal import print_columns

_MOST_LISTED = 10


def print_summary(audit: Audit, show_kept: bool = False) -> None:
    assessment = audit._assessment
    print(scope(assessment) + "\n")
    print_columns(
        ["", "flagged", "estimated in all", "90% interval"],
        [(one.what, f"{one.flagged:,}", one.estimate, one.interval) for one in counts(assessment)],
    )
    if earlier := earlier_decisions(assessment):
        print("\n" + earlier)
    if len(kept := audit.kept) and show_kept:
        _print_findings(kept)
    elif len(kept):
        print("Add --show-kept to list what was kept.")
    for heading, are_stated in ("Rules stated", True), ("Rules learned", False):
        rules = [rule for rule in assessment.rules if (rule.source == STATED) == are_stated]
        _print_list(heading, [f"{rule.text} ({rule.obeying:,} of {rule.rows:,} rows)" for rule in rules])
    _print_list("Notes", audit.notes)
    _print_list("Set aside", [f"{written(name)} ({reason})" for name, reason in audit.set_aside.items()])
    _print_list(
        "Changed columns",
        [f"{written(one.column)} ({percent(one.probability)}): {one.reason}" for one in assessment.columns],
    )

    top, flagged = varied_findings(assessment, _MOST_LISTED), len(assessment.findings)
    if not flagged:
        print("\nNothing else is flagged." if assessment.columns else "\nNothing is flagged.")
        return
    heading = "Findings" if flagged == len(top) else f"{len(top)} of the {flagged:,} findings"
    print(f"\n{heading} (rows are numbered as a spreadsheet shows them):")
    _print_findings(top)


def _print_findings(findings: pd.DataFrame) -> None:
    shown = findings.assign(probability=findings["probability"].map(percent))[[*FINDING_COLUMNS, "reason"]]
    words = list(map(exactness, findings["expected"], findings["exact"]))
    shown.insert(FINDING_COLUMNS.index("expected") + 1, "", words)
    lines = [[*(written(cell, 30) for cell in one[:-1]), one[-1]] for one in shown.to_numpy()]
    print_columns(list(shown.columns), lines, width=100)


def finding_count(audit: Audit) -> int:
    return len(audit._assessment.findings) + len(audit._assessment.columns)


def _print_list(heading: str, lines: list[str]) -> None:
    if lines:
        print(f"\n{heading}:")
        for line in lines[:_MOST_LISTED]:
            print("  " + written(line, None))
        if rest := lines[_MOST_LISTED:]:
            print(f"  and {len(rest):,} more, which the report lists")


def write_summary(audit: Audit, path: Path, source: str, suggested: str) -> None:
    assessment = audit._assessment
    summary = {
        "inlier": __version__,
        "table": source,
        "rows": len(assessment.table),
        "reference_rows": assessment.reference_rows,
        "judged_share": round(assessment.judged_share, 4),
        "findings": finding_count(audit),
        "kept": len(audit.kept),
        "carried": len(assessment.earlier.carried) if assessment.earlier else 0,
        "counts": audit.counts.round(2).to_dict("index"),
        "notes": audit.notes,
        "rules": audit.rules.to_dict("records"),
        "kinds": audit.kinds,
        "set_aside": audit.set_aside,
        "suggested": suggested,
    }
    path.write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def free_rules_path(path: Path, inputs: list[Path]) -> Path:
    """A file that was edited, or that this run has read, is the user's. The rules then go beside it."""

    def is_free(one: Path) -> bool:
        return not one.exists() or (
            one.is_file() and is_unedited(one.read_bytes()) and not any(map(one.samefile, inputs))
        )

    return next(filter(is_free, chain([path], (path.with_suffix(f".{number}.txt") for number in count(1)))))


def write_findings(audit: Audit, path: Path) -> None:
    """Always with a byte-order mark, so that Excel also saves what the user types as UTF-8."""
    findings_as_text(audit._assessment).to_csv(path, index=False, lineterminator="\n", encoding="utf-8-sig")
