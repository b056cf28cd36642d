"""`inlier predict`: its flags, and its steps."""

import argparse
import warnings
from pathlib import Path

import inlier
from inlier.cli.fit import FIT_FILE
from inlier.cli.table_flags import add_table_flags, read_given_table


def add_command(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "predict",
        help="apply a saved fit to a table",
        description="Write predictions, class probabilities and outlier probabilities as CSV. Columns are matched "
        "by name, and rows are numbered as a spreadsheet shows them.",
        usage="%(prog)s FIT TABLE [--out FILE] [options]",
    )
    # The advice in an error is about fitting again.
    parser.set_defaults(run=run, parser=commands.choices["fit"])
    parser.add_argument("fit", metavar="FIT", type=Path, help="a saved fit, or the folder that `inlier fit` kept it in")
    parser.add_argument("--out", metavar="FILE", type=Path, help="where to write (default: standard output)")
    add_table_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from inlier.cli.predictions import columns_as_written, columns_with_na, predictions
    from inlier.cli.writing import require_writable, write_csv
    from inlier.whole_files import staged

    fit_path = arguments.fit / FIT_FILE if arguments.fit.is_dir() else arguments.fit
    paths = [arguments.out] if arguments.out else []
    require_writable(paths, inputs=[fit_path, Path(arguments.table)])
    estimator = inlier.load(fit_path)
    if isinstance(estimator, inlier.TimeSeries):
        raise ValueError("a series predicts no table's rows; in Python, inlier.load(FIT).forecast(steps) continues it")
    if not estimator.converged_:
        warnings.warn(f"this fit did not converge. {estimator.idata_.attrs['verdict']}", stacklevel=2)
    if isinstance(estimator, inlier.Regression):
        from inlier.cli.regression import regression_predictions

        table = regression_predictions(arguments, estimator)
    elif isinstance(estimator, inlier.Crowd):
        from inlier.cli.crowd import crowd_predictions

        table = crowd_predictions(arguments, estimator)
    else:
        given = read_given_table(arguments, columns_as_written(estimator), na_columns=columns_with_na(estimator))
        table = predictions(estimator, given)
    numbered = not isinstance(estimator, inlier.Crowd)
    if not paths:
        write_csv(table, None, numbered=numbered)
        return
    with staged(paths) as (draft,):
        write_csv(table, draft, numbered=numbered)
    numbering = f" Its rows are numbered as a spreadsheet shows those of {arguments.table}."
    print(f"Wrote {arguments.out}." + (numbering if numbered else ""))
