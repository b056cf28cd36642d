"""`inlier fit series`."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from inlier.cli.table_flags import read_given_table
from inlier.cli.terminal import print_columns
from inlier.cli.training_data import warn_of_respellings
from inlier.cli.writing import write_csv
from inlier.estimators.series import TimeSeries
from inlier.inference.series.answers import PLACE_COLUMNS
from inlier.plots.overview import save_figure
from inlier.plots.series import by_events, plot_series
from inlier.printable import printable
from inlier.tables.reading.names import listed, match_column
from inlier.tables.series import written
from inlier.whole_files import staged

_MOST_DRAWN, _MOST_LINES = 6, 20


def fit_series(arguments: argparse.Namespace, parameters: dict[str, Any], paths: list[Path]) -> bool:
    named = {role: parameters.pop(role) for role in ("time", "value", "group") if role in parameters}
    table = read_given_table(arguments, as_written=[named["group"]] if "group" in named else [])
    if "value" not in named:
        raise ValueError(f"series needs --value COL; the columns are {listed(list(table))}")
    if "time" not in named:
        warnings.warn("with no --time, the rows are taken to be in order and evenly spaced", stacklevel=2)
    columns = {role: match_column(name, table.columns) for role, name in named.items()}
    regressors = [match_column(name, table.columns) for name in parameters.pop("regressor", [])]
    table = table[list(dict.fromkeys([*columns.values(), *regressors]))]
    if "group" in columns:
        warn_of_respellings(table[columns["group"]])
    fit = TimeSeries(**parameters).fit(table, regressors, **columns)
    events = fit.events_
    events[PLACE_COLUMNS] = events[PLACE_COLUMNS].map(written)

    if paths:
        with staged(paths) as (fit_path, events_path, cleaned_path, picture_path):
            fit.save(fit_path)
            write_csv(events, events_path, numbered=False)
            answers = {"cleaned": fit.cleaned_, "outlier_probability": fit.row_outlier_proba_}
            answers["shift_probability"] = fit.shift_proba_
            given = table[list(columns.values())].rename(
                columns=lambda name: f"given {name}" if name in answers else name
            )
            write_csv(given.assign(**answers), cleaned_path)
            _save_picture(fit, picture_path)
    _print_report(fit, events)
    return fit.converged_


def _save_picture(fit: TimeSeries, path: Path) -> None:
    """Of many series, those with the most events."""
    names = [one.member.name for one in by_events(fit)[:_MOST_DRAWN]]
    figure = Figure(figsize=(10, 0.6 + 3.2 * len(names)), layout="constrained")
    for name, ax in zip(names, figure.subplots(len(names), squeeze=False).flat, strict=True):
        plot_series(fit, name, ax)
    save_figure(figure, path)


def _print_report(fit: TimeSeries, events: pd.DataFrame) -> None:
    print(f"Fitted {len(fit._fitted):,} series by Gibbs sampling to {fit.row_outlier_proba_.count():,} values.")
    print(f"\nVerdict: {printable(fit.idata_.attrs['verdict'])}")
    if events.empty:
        print("\nNo spike, burst or shift is more likely than not.")
        return
    print("\nEvents: " + ", ".join(f"{kind} ({count:,})" for kind, count in events["kind"].value_counts().items()))
    shown = events.nlargest(_MOST_LINES, "probability").sort_index().drop(columns=["earliest", "latest"])
    shown = shown.assign(
        end=shown["end"].where(shown["kind"] == "burst", ""), probability=shown["probability"].round(2)
    )
    print_columns(list(shown.columns), shown.itertuples(index=False))
    if len(events) > len(shown):
        print(f"  and {len(events) - len(shown):,} more, which are no likelier")
