"""`inlier fit`: its flags, and its steps."""

import argparse
import sys
from pathlib import Path
from typing import Any

import inlier
from inlier.cli import CHECK_FAILED
from inlier.cli.table_flags import add_table_flags, read_given_table, whole_number
from inlier.cli.zoo import ZOO
from inlier.models.wording import argument
from inlier.tables.kinds import known_kind

FIT_FILE, PROBABILITIES_FILE, PICTURE_FILE = "fit.nc", "probabilities.csv", "picture.png"
_TABLES = {"crowd": ["labels.csv", "raters.csv"], "series": ["events.csv", "cleaned.csv"]}
_MODELS = {name: entry.description for name, entry in ZOO.items()} | {
    "regression": "a formula, any usual likelihood, and random effects",
    "crowd": "true labels and raters' error rates, from several votes an item",
    "series": "spikes, bursts and level shifts in a time series",
}


def add_command(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "fit",
        help="fit a model to a table, and list what looks wrong in it",
        description="Fit a model to a table, and list what looks wrong in it.",
        usage="%(prog)s MODEL TABLE [--target COL] [--out DIR] [options]",
        epilog="models:\n" + "\n".join(f"  {name:16}{description}" for name, description in _MODELS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    parser.add_argument("model", metavar="MODEL", choices=_MODELS, help="one of the models listed below")
    parser.add_argument("--target", metavar="COL", help="the column to predict")
    parser.add_argument("--ignore", metavar="COL", action="append", default=[], help="leave a column out; repeatable")
    parser.add_argument("--text", metavar="COL", help="bernoulli-nb, multinomial-nb: fit the words of this column")
    parser.add_argument("--out", metavar="DIR", type=Path, help="keep the fit, the probabilities and a picture here")
    parser.add_argument("--require-convergence", action="store_true", help="exit with 3 if the fit did not converge")

    # Flags that are not given stay out of the namespace, so that each model keeps its own defaults.
    add = parser.add_argument_group("what may be wrong", argument_default=argparse.SUPPRESS).add_argument
    add("--outliers", type=_sites, metavar="SITES", help="labels, rows, cells or groups; several with commas; or none")
    add("--process", choices=["coin-flip", "one-inlier"], help="how entries are spoiled (default: coin-flip)")
    add("--rate", type=_rate, help="fix the outlier rate: 0.1, or labels=0.1,cells=0.02")
    add("--label-noise", choices=["uniform", "confusion"], help="where wrong labels come from (default: uniform)")
    add("--background", choices=["uniform", "marginal"], help="where outlying cells come from")

    add = parser.add_argument_group("fitting", argument_default=argparse.SUPPRESS).add_argument
    add("--strict", action="store_true", help="one joint model, with no judge and no allowance for skew, tails or ties")
    add("--prior", choices=["weak", "flat"], help="flat makes MAP maximum likelihood (default: weak)")
    add(
        "--method",
        choices=["map", "laplace", "nuts", "gibbs"],
        help="gibbs is for text and series (default: map; for regression, nuts)",
    )
    add("--draws", type=whole_number, metavar="N", help="posterior draws in each chain")
    add("--chains", type=whole_number, metavar="N", help="number of chains")
    add(
        "--seed",
        dest="random_state",
        type=whole_number,
        default=0,
        metavar="N",
        help="for random starts and draws (default: 0)",
    )

    add = parser.add_argument_group("for some models", argument_default=argparse.SUPPRESS).add_argument
    add("--scale", type=_scale, metavar="S", help="gaussian, linear: the known sd; crowd: nominal, ordinal or numeric")
    add("--max-norm", type=float, metavar="NORM", help="logistic: a bound on the weights' length")
    add("--bandwidth", type=float, metavar="SD", help="mean-shift: the kernel's width")
    add("--alpha", type=float, help="all naive Bayes: smoothing")
    add("--training", choices=["em", "counts"], help="all naive Bayes: EM, or plain counts")
    add(
        "--kind",
        dest="kinds",
        type=_kind,
        action="append",
        default=[],
        metavar="COL=KIND",
        help="naive-bayes, linear, logistic: normal, categorical, binary or count",
    )

    add = parser.add_argument_group("for regression", argument_default=argparse.SUPPRESS).add_argument
    add("--formula", metavar="F", help="such as 'y ~ dose * sex + (1|clinic)'")
    add("--family", type=str.lower, metavar="F", help="such as t, binomial, poisson or gamma (default: gaussian)")
    add("--link", type=str.lower, metavar="L", help="such as log or probit (default: the family's)")
    add("--levels", type=_listed, metavar="A,B,C", help="the response's or the votes' classes, the lowest first")
    add("--groups", metavar="COL", help="the rows that share a value of this column share one coin")
    add("--rate-by", metavar="COL", help="a rate for each value of this column")

    add = parser.add_argument_group("for crowd", argument_default=argparse.SUPPRESS).add_argument
    add("--item", metavar="COL", help="what was voted on (default: item)")
    add("--rater", metavar="COL", help="who voted; without it and --label, each other column is a rater")
    add("--label", metavar="COL", help="the vote")
    add("--gold", metavar="COL", help="known answers, blank where there is none")

    add = parser.add_argument_group("for series", argument_default=argparse.SUPPRESS).add_argument
    add("--time", metavar="COL", help="dates or numbers, in any order")
    add("--value", metavar="COL", help="the numbers to judge")
    add("--group", metavar="COL", help="each value of this column is a series")
    add("--season", type=float, action="append", metavar="N", help="its steps; repeatable (default: by the dates)")
    add("--regressor", action="append", metavar="COL", help="numbers known in advance, such as holidays; repeatable")
    add("--jobs", dest="n_jobs", type=int, metavar="N", help="series or chains to run at once; -1 for one a core")
    add_table_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from inlier.cli.writing import require_writable

    (_require_columns_named if arguments.model in ZOO else _require_own_flags)(arguments)
    tables = _TABLES.get(arguments.model, [PROBABILITIES_FILE])
    paths = [arguments.out / name for name in (FIT_FILE, *tables, PICTURE_FILE)] if arguments.out else []
    require_writable(paths, inputs=[Path(arguments.table)])
    if arguments.model == "crowd":
        from inlier.cli.crowd import fit_crowd

        known = [*inlier.Crowd().get_params(), "gold", "levels"]
        converged = fit_crowd(arguments, _parameters(arguments, known), paths)
    elif arguments.model == "series":
        from inlier.cli.series import fit_series

        known = [*inlier.TimeSeries().get_params(), "time", "value", "group", "regressor"]
        converged = fit_series(arguments, _parameters(arguments, known), paths)
    elif arguments.model == "regression":
        from inlier.cli.regression import fit_regression

        known = [*inlier.Regression(arguments.formula).get_params(), "levels"]
        converged = fit_regression(arguments, _parameters(arguments, known), paths)
    else:
        converged = _fit_from_zoo(arguments, paths)
    if paths:
        print("\nWrote " + ", ".join(map(str, paths)))
    if arguments.require_convergence and not converged:
        print("inlier: the fit did not converge, and --require-convergence was given", file=sys.stderr)
        return CHECK_FAILED
    return 0


def _fit_from_zoo(arguments: argparse.Namespace, paths: list[Path]) -> bool:
    from inlier.cli.fit_report import print_report
    from inlier.cli.training_data import training_data
    from inlier.cli.writing import write_csv
    from inlier.plots.suspicion import Suspicion
    from inlier.tables.reading import match_column
    from inlier.whole_files import staged

    labels = arguments.target if ZOO[arguments.model].target == "class" else None
    categories = [column for column, kind in arguments.kinds if known_kind(kind, column) in ("category", "code")]
    as_written = [labels, arguments.text, *categories, *arguments.ignore]
    table = read_given_table(arguments, as_written=filter(None, as_written))
    data = training_data(table, arguments.model, arguments.target, arguments.text, arguments.ignore)
    estimator = _estimator(arguments, {match_column(column, data.X.columns): kind for column, kind in arguments.kinds})
    estimator.fit(data.X, data.y)
    suspicion = Suspicion.of_fit(estimator, data.X, data.y)

    # The files come first, so that they are kept when the reader of the report, such as `head`, stops early.
    if paths:
        from inlier.plots.overview import save_overview

        with staged(paths) as (fit_path, probabilities_path, picture_path):
            estimator.save(fit_path)
            write_csv(suspicion.table(), probabilities_path)
            save_overview(estimator, data.X, data.y, suspicion, picture_path)
    print_report(arguments.model, estimator, data, suspicion)
    return estimator.converged_


def _require_own_flags(arguments: argparse.Namespace) -> None:
    if arguments.model == "regression" and "formula" not in arguments:
        raise ValueError("regression needs --formula F, such as --formula 'y ~ x + (1|group)'")
    for name in ("target", "text", "kinds") if arguments.model == "crowd" else ("target", "text", "kinds", "ignore"):
        if getattr(arguments, name):
            raise ValueError(f"{argument(name)} does not apply to {arguments.model}")


def _require_columns_named(arguments: argparse.Namespace) -> None:
    model, entry = arguments.model, ZOO[arguments.model]
    if entry.target and not arguments.target:
        raise ValueError(f"{model} needs --target COL, the column to predict")
    if arguments.target and not entry.target:
        raise ValueError(f"{model} has no target; to leave that column out, pass --ignore")
    if arguments.text and entry.columns != "counts or text":
        raise ValueError(f"--text does not apply to {model}; use bernoulli-nb or multinomial-nb")
    if arguments.kinds and entry.columns != "mixed":
        raise ValueError(f"--kind does not apply to {model}; use naive-bayes, linear or logistic")


def _estimator(arguments: argparse.Namespace, kinds: dict[str, str]) -> Any:
    estimator = getattr(inlier, ZOO[arguments.model].class_name)()
    parameters = _parameters(arguments, list(estimator.get_params()))
    return estimator.set_params(**parameters, **{"kinds": kinds} if kinds else {})


def _parameters(arguments: argparse.Namespace, known: list[str]) -> dict[str, Any]:
    """Each flag without a default sets the estimator's parameter of the same name."""
    names = [flag.dest for flag in arguments.parser._actions if flag.default is argparse.SUPPRESS]
    parameters = {name: getattr(arguments, name) for name in names if name in arguments}
    for name in parameters:
        if name not in known:
            raise ValueError(f"{argument(name)} does not apply to {arguments.model}")
    return parameters | {"random_state": arguments.random_state}


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _scale(text: str) -> str | float:
    try:
        return text.lower() if text.lower() in ("nominal", "ordinal", "numeric") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number, or nominal, ordinal or numeric; not {text!r}") from None


def _sites(text: str) -> str | tuple[str, ...] | None:
    sites = tuple(site.strip() for site in text.lower().split(","))
    if sites == ("none",):
        return None
    if not set(sites) <= {"labels", "rows", "cells", "groups"}:
        raise argparse.ArgumentTypeError(f"expected labels, rows, cells or groups, with commas, or none; not {text!r}")
    return sites if len(sites) > 1 else sites[0]


def _rate(text: str) -> float | dict[str, float]:
    try:
        if "=" not in text:
            return float(text)
        return {site.strip(): float(rate) for site, rate in (part.split("=") for part in text.split(","))}
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected 0.1 or labels=0.1,cells=0.02; not {text!r}") from None


def _kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    if not column:
        raise argparse.ArgumentTypeError(f"expected COL=KIND, such as store=category; not {text!r}")
    return column, kind
