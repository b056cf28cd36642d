"""`inlier audit`: its flags, and its steps."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import inlier
from inlier.cli import CHECK_FAILED
from inlier.cli.table_flags import add_table_flags, column_and_kind, given_flags, given_options, whole_number

if TYPE_CHECKING:
    import pandas as pd

FILES = REPORT_FILE, FINDINGS_FILE, SUMMARY_FILE = "report.html", "findings.csv", "summary.json"
RULES_FILE = "rules.txt"


def add_command(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "audit",
        help="find the wrong labels, junk rows and bad cells of a table",
        description="Find the wrong labels, junk rows and bad cells of a table, each with a probability.",
        usage="%(prog)s TABLE [--label COL] [--out DIR] [options]",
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
    parser.add_argument("--rules", metavar="FILE", type=Path, help="rules that must hold, such as age >= 0")
    parser.add_argument("--reference", metavar="FILE", type=Path, help="a trusted table, to judge this one by")
    parser.add_argument(
        "--decisions", metavar="FILE", type=Path, help="earlier findings; what was kept is not raised again"
    )
    parser.add_argument("--show-kept", action="store_true", help="list the findings that earlier decisions keep")
    parser.add_argument("--max-findings", metavar="N", type=whole_number, help="exit with 3 if there are more")
    parser.add_argument(
        "--seed", dest="random_state", type=whole_number, default=0, metavar="N", help="for random choices (default: 0)"
    )
    parser.add_argument(
        "--jobs", dest="n_jobs", metavar="N", type=int, help="threads to use; -1 for one a core (default: 1)"
    )
    parser.add_argument("--out", metavar="DIR", type=Path, help=f"write {', '.join(FILES)} and {RULES_FILE} here")
    add_table_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from inlier.auditing.report.pages import write_page
    from inlier.cli.audit_decisions import EarlierFiles, suggestion_codes
    from inlier.cli.audit_output import finding_count, free_rules_path, print_summary, write_findings, write_summary
    from inlier.cli.writing import require_writable
    from inlier.whole_files import staged

    if arguments.n_jobs == 0:
        raise ValueError("--jobs must not be 0; use -1 for one thread a core")
    source = Path(arguments.table)
    paths = [arguments.out / name for name in FILES] if arguments.out else []
    require_writable(paths, inputs=list(filter(None, [source, arguments.reference, arguments.rules])))
    replaced = (arguments.out and arguments.out / name for name in (FINDINGS_FILE, SUMMARY_FILE))
    earlier = EarlierFiles(arguments.decisions, *replaced)
    table, units, fresh = _audit(arguments)
    audit = earlier.joined_with(fresh, table)

    # The files come first, so that they are kept when the reader of the summary, such as `head`, stops early.
    if paths:
        inputs = [source, arguments.reference, arguments.rules, arguments.decisions]
        paths.append(free_rules_path(arguments.out / RULES_FILE, [one for one in inputs if one]))
        with staged(paths) as (report_path, findings_path, summary_path, rules_path):
            audit.to_rules(rules_path)
            write_page(audit._assessment, report_path, source.name, given_flags(arguments), units)
            write_findings(audit, findings_path)
            write_summary(audit, summary_path, source=source.name, suggested=suggestion_codes(fresh))
            copy = earlier.copy_if_any_is_lost()
    print_summary(audit, arguments.show_kept)
    if paths:
        print("\nWrote " + ", ".join(map(str, paths)))
        if copy:
            print(f"Not all of the earlier {FINDINGS_FILE} is carried forward, so it is kept as {copy}")
    else:
        print(f"\nNo file was written. Add --out DIR for {REPORT_FILE} and {FINDINGS_FILE}.")
    if arguments.max_findings is not None and (count := finding_count(audit)) > arguments.max_findings:
        print(f"inlier: findings: {count:,}, over --max-findings {arguments.max_findings}", file=sys.stderr)
        return CHECK_FAILED
    return 0


def _audit(arguments: argparse.Namespace) -> "tuple[pd.DataFrame, dict[str, str], inlier.Audit]":
    from inlier.auditing.columns.cells import UNITS
    from inlier.auditing.reference.batch import with_the_names_of
    from inlier.auditing.stated.parsing import lines_of, spelt_columns
    from inlier.tables.kinds import known_kind
    from inlier.tables.reading import match_column
    from inlier.tables.reading.table import read_file, read_table

    kinds = {name: known_kind(kind, name) for name, kind in arguments.kinds}
    worded = [name for name, kind in kinds.items() if kind in ("category", "code", "identifier", "text")]
    # An ignored column is not parsed, so that no warning quotes it.
    as_written = list(filter(None, [arguments.label, *arguments.key, *worded, *arguments.ignore]))
    rules = arguments.rules and lines_of(arguments.rules)
    file = read_file(Path(arguments.table), given_options(arguments, keep_codes=True), as_written)
    if rules and (typed := [name for name in spelt_columns(rules, file.table) if file.table[name].dtype.kind != "O"]):
        as_written += typed  # A pattern must see 1.50, and not 1.5.
        file = read_file(Path(arguments.table), given_options(arguments, keep_codes=True), as_written)
    table, units, reference = file.table, file.units, None
    table.attrs[UNITS] = units
    del file  # Its bytes would stay in memory for the whole audit.
    names = list(table.columns)
    if arguments.reference:
        reference = read_table(arguments.reference, given_options(arguments, keep_codes=True), as_written)
        reference = with_the_names_of(table, reference)
        names = list(dict.fromkeys([*names, *reference.columns]))
    label, group, time = (
        name and match_column(name, table.columns) for name in (arguments.label, arguments.group, arguments.time)
    )
    ignored, key = ([match_column(name, names) for name in some] for some in (arguments.ignore, arguments.key))
    kinds = {match_column(name, names): kind for name, kind in kinds.items()}
    if arguments.na == "category":  # The audit would otherwise decide again.
        kinds = {name: "category" for name in table if table[name].eq("NA").any()} | kinds
    roles = {"key": key, "group": group, "time": time, "kinds": kinds, "rules": rules}
    audit = inlier.audit(table, label, ignored, arguments.random_state, arguments.n_jobs, **roles, reference=reference)
    return table, units, audit
