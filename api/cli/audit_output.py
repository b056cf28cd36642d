"""What `inlier audit` prints, and the files that it writes."""

from pathlib import Path

from inlier.auditing.evidence import FINDING_COLUMNS
from inlier.auditing.findings import findings_as_text
from inlier.auditing.report.excerpts import varied_findings
from inlier.auditing.report.pages import write_page
from inlier.auditing.report.wording import counts, percent, scope, written
from inlier.auditing.result import Audit
from inlier.cli.terminal import print_columns

_MOST_LISTED = 10


def print_summary(audit: Audit) -> None:
    evidence = audit._evidence
    print(scope(evidence) + "\n")
    print_columns(
        ["", "flagged", "estimated in all", "90% interval"],
        [(count.what, f"{count.flagged:,}", count.estimate, count.interval) for count in counts(evidence)],
    )
    _print_list("Notes", audit.notes)
    _print_list("Set aside", [f"{written(name)} ({reason})" for name, reason in audit.set_aside.items()])

    top, flagged = varied_findings(evidence, _MOST_LISTED), len(evidence.findings)
    if not flagged:
        print("\nNothing is flagged.")
        return
    heading = "Findings" if flagged == len(top) else f"{len(top)} of the {flagged:,} findings"
    print(f"\n{heading} (rows are numbered as a spreadsheet shows them):")
    top = top.assign(probability=top["probability"].map(percent))[FINDING_COLUMNS]
    print_columns(FINDING_COLUMNS, [list(map(written, finding)) for finding in top.to_numpy()], width=30)


def _print_list(heading: str, lines: list[str]) -> None:
    if lines:
        print(f"\n{heading}:")
        for line in lines[:_MOST_LISTED]:
            print("  " + written(line, None))
        if rest := lines[_MOST_LISTED:]:
            print(f"  and {len(rest):,} more, which the report lists")


def write_report(audit: Audit, path: Path, source: str) -> None:
    write_page(audit._evidence, path, source)


def write_findings(audit: Audit, path: Path) -> None:
    findings_as_text(audit._evidence).to_csv(path, index=False, lineterminator="\n")
