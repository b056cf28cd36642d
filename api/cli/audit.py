"""`inlier audit`: its flags, and its steps."""

import argparse
from pathlib import Path

import inlier
from inlier.cli.table_flags import add_table_flags, column_and_kind, read_given_table, whole_number

REPORT_FILE, FINDINGS_FILE = "report.html", "findings.csv"


def add_command(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "audit",
        help="find the wrong labels, junk rows and bad cells of a table",
        description="Find the wrong labels, junk rows and bad cells of a table, each with a probability.",
        usage="%(prog)s TABLE [--label COL] [--out DIR] [options]",
        allow_abbrev=False,
    )
    parser.set_defaults(run=run)
    parser.add_argument("--label", metavar="COL", help="the column of class labels, if there is one")
    parser.add_argument("--ignore", metavar="COL", action="append", default=[], help="leave a column out; repeatable")
    parser.add_argument("--key", metavar="COL", action="append", default=[], help="what names a row; repeatable")
    parser.add_argument("--group", metavar="COL", help="whose row it is, such as a patient or a firm")
    parser.add_argument("--time", metavar="COL", help="the dates or numbers that order the rows of a group")
    parser.add_argument(
        "--kind",
        dest="kinds",
        type=column_and_kind,
        action="append",
        default=[],
        metavar="COL=KIND",
        help="quantity, count, levels, category, code, clock, angle, date, identifier or text; repeatable",
    )
    parser.add_argument(
        "--seed", dest="random_state", type=whole_number, default=0, metavar="N", help="for random choices (default: 0)"
    )
    parser.add_argument(
        "--jobs", dest="n_jobs", metavar="N", type=int, help="threads to use; -1 for one a core (default: 1)"
    )
    parser.add_argument("--out", metavar="DIR", type=Path, help=f"write {REPORT_FILE} and {FINDINGS_FILE} here")
    add_table_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from inlier.auditing.columns.kinds import known_kind
    from inlier.cli.audit_output import print_summary, write_findings, write_report
    from inlier.cli.writing import require_writable, staged
    from inlier.tables.reading import match_column
    from inlier.tables.reading.errors import quoted

    if arguments.n_jobs == 0:
        raise ValueError("--jobs must not be 0; use -1 for one thread a core")
    source = Path(arguments.table)
    paths = [arguments.out / name for name in (REPORT_FILE, FINDINGS_FILE)] if arguments.out else []
    require_writable(paths, inputs=[source])

    kinds = {name: known_kind(kind, name) for name, kind in arguments.kinds}
    worded = [name for name, kind in kinds.items() if kind in ("category", "code", "identifier", "text")]
    as_written = list(filter(None, [arguments.label, *arguments.key, *worded]))
    table = read_given_table(arguments, as_written, keep_codes=True)
    label, group, time = (
        name and match_column(name, table.columns) for name in (arguments.label, arguments.group, arguments.time)
    )
    ignored, key = (
        [match_column(name, table.columns) for name in names] for names in (arguments.ignore, arguments.key)
    )
    kinds = {match_column(name, table.columns): kind for name, kind in kinds.items()}
    if arguments.na == "category":  # The audit would otherwise decide again.
        kinds = {name: "category" for name in table if table[name].eq("NA").any()} | kinds
    if label is not None and label in ignored:
        raise ValueError(f"column {quoted(label)} cannot be the label and also ignored")
    audit = inlier.audit(
        table,
        label,
        ignored,
        random_state=arguments.random_state,
        n_jobs=arguments.n_jobs,
        key=key,
        group=group,
        time=time,
        kinds=kinds,
    )

    # The files come first, so that they are kept when the reader of the summary, such as `head`, stops early.
    if paths:
        with staged(paths) as (report_path, findings_path):
            write_report(audit, report_path, source=source.name)
            write_findings(audit, findings_path)
    print_summary(audit)
    if paths:
        print("\nWrote " + ", ".join(map(str, paths)))
    else:
        print(f"\nNo file was written. Add --out DIR for {REPORT_FILE} and {FINDINGS_FILE}.")
