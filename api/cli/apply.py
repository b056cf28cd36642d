"""`inlier apply`: its flags, and its steps."""

import argparse
from pathlib import Path

from inlier.cli.table_flags import add_table_flags, given_options


def add_command(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "apply",
        help="carry out the decisions on an audit's findings",
        description="Write a corrected copy of a table, and a log of the changes. In the findings, a decision is keep, "
        "blank, replace (with the value under 'expected') or drop (the row). Nothing else changes.",
        usage="%(prog)s TABLE FINDINGS --out FILE [options]",
    )
    parser.set_defaults(run=run)
    add_table_flags(parser)
    parser.add_argument("findings", metavar="FINDINGS", type=Path, help="the audit's findings, with your decisions")
    parser.add_argument(
        "--out",
        metavar="FILE",
        type=Path,
        required=True,
        help="NAME.csv, .tsv, .xlsx, .parquet, or .jsonl from JSON Lines; the log goes beside it, as NAME.changes.csv",
    )


def run(arguments: argparse.Namespace) -> None:
    from inlier.auditing.report.wording import counted
    from inlier.auditing.review.decisions import read_findings
    from inlier.auditing.review.files import log_path, require_known_ending, write_corrected
    from inlier.cli.writing import require_writable
    from inlier.whole_files import staged

    source, out = Path(arguments.table), arguments.out
    require_known_ending(source, out)
    paths = [out, log_path(out)]
    require_writable(paths, inputs=[source, arguments.findings])
    findings = read_findings(arguments.findings)
    with staged(paths, copied_from=source) as (table_path, changes_path):
        changes = write_corrected(source, given_options(arguments), findings, table_path, changes_path)

    cells = [change for changed in changes.cells.values() for change in changed.values()]
    blanked = sum(change.new is None for change in cells)
    kept, undecided = (int((findings["decision"] == word).sum()) for word in ("keep", ""))
    print(
        f"Replaced {counted(len(cells) - blanked, 'cell')}, blanked {blanked:,} and dropped "
        f"{counted(len(changes.dropped), 'row')}. Of {counted(len(findings), 'finding')}: {kept:,} kept, "
        f"{undecided:,} without a decision."
    )
    print("Wrote " + ", ".join(map(str, paths)))
