"""What `inlier fit` prints."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from inlier.cli.terminal import print_columns, show
from inlier.cli.training_data import TrainingData
from inlier.plots.suspicion import Suspicion
from inlier.printable import printable

_INTERVAL = 0.9
_MOST_LINES = 10
_MOST_COLUMNS = 5
_MOST_PARAMETERS = 24
_WORTH_LISTING = 0.1
_METHODS = {"map": "MAP", "nuts": "NUTS", "laplace": "Laplace", "gibbs": "Gibbs sampling"}
_RATE_NAMES = ("label_rate", "row_rate", "cell_rate")


def print_report(model: str, estimator: Any, data: TrainingData, suspicion: Suspicion) -> None:
    _print_what_was_fitted(model, estimator, data)
    if suspicion.clusters is None:
        summary = estimator.summary(prob=_INTERVAL)
        is_rate = summary.index.str.startswith(_RATE_NAMES)
        _print_parameters(summary[~is_rate])
        _print_rates(summary[is_rate])
    else:
        _print_clusters(estimator, suspicion.clusters)
    _print_verdict(estimator)
    _print_suspects(suspicion, data, one_inlier=estimator.process == "one-inlier")


def print_regression_report(fit: Any, table: pd.DataFrame, suspicion: Suspicion) -> None:
    rows = _count(len(table) - fit.n_dropped_, "row")
    print(f"Fitted {printable(fit.formula)}, of the {fit.family} family, by {_METHODS[fit.method]} to {rows}.")
    if hasattr(fit, "classes_"):
        print("Classes, the reference or the lowest first: " + _abridged([show(label) for label in fit.classes_]))
    summary = fit.summary(prob=_INTERVAL)
    is_rate = summary.index.str.startswith(fit._fitted.rate_name) & ~summary.index.str.endswith("_spread")
    _print_parameters(summary[~is_rate])
    _print_rates(summary[is_rate])
    _print_verdict(fit)
    others = table.drop(columns=fit._fitted.reader.formula.response.columns[0])
    _print_suspects(suspicion, TrainingData(others, suspicion.given, 0, []), one_inlier=False)


def print_crowd_report(crowd: Any, answers: pd.DataFrame) -> None:
    """The first two columns of `answers` are each item's answer and how sure that is."""
    from inlier.plots.raters import least_reliable

    raters = crowd.raters_
    votes, items = _count(int(raters["votes"].sum()), "vote"), _count(len(answers), "item")
    print(f"Fitted crowd by {_METHODS[crowd.method]} to {votes} by {_count(len(raters), 'rater')} on {items}.")
    if crowd.scale_ == "numeric":
        print(f"Values: from {answers['value'].min():.4g} to {answers['value'].max():.4g}")
    else:
        counts = answers["label"].value_counts()
        print("Labels: " + _abridged([f"{show(label)} ({count:,})" for label, count in counts.items()]))
    _print_verdict(crowd)
    if len(worst := least_reliable(crowd, _MOST_LINES)):
        print("\nThe least reliable raters")
        interval = worst["lower"].map(_percent) + " to " + worst["upper"].map(_percent)
        rate = "careless" if crowd.scale_ == "numeric" else "error rate"
        columns = {
            "votes": worst["votes"],
            rate: worst["error_rate"].map(_percent),
            f"{_INTERVAL:.0%} interval": interval,
        }
        columns |= {name: worst[name].map("{:.3g}".format) for name in ("bias", "noise") if name in worst}
        columns |= {"bloc": worst["bloc"].replace(0, "")} if "bloc" in worst else {}
        print_columns(["rater", *columns], zip(worst.index, *columns.values(), strict=True))
    print("\nThe items on which one more vote is worth most")
    chosen = answers.loc[crowd.vote_value_.index[:_MOST_LINES]].iloc[:, :2]
    chosen = chosen.map("{:.4g}".format) if crowd.scale_ == "numeric" else chosen.round(2)
    print_columns(["item", *chosen.columns], chosen.itertuples())


def _print_verdict(estimator: Any) -> None:
    print(f"\nVerdict: {printable(estimator.idata_.attrs['verdict'])}")


def _print_what_was_fitted(model: str, estimator: Any, data: TrainingData) -> None:
    words = getattr(estimator, "vocabulary_", None)
    width = _count(data.X.shape[1], "column") if words is None else _count(len(words), "distinct word")
    method = _METHODS[estimator.idata_.attrs["method"]]
    print(f"Fitted {model} by {method} to {_count(len(data.X), 'row')} and {width}.")
    if data.unlabelled_rows:
        print(f"Left out {_count(data.unlabelled_rows, 'unlabelled row')}, where the target is blank.")
    set_aside = dict.fromkeys(data.empty_columns, "empty") | estimator.set_aside_
    if set_aside:
        print("Columns set aside: " + _abridged([f"{show(name)} ({reason})" for name, reason in set_aside.items()]))
    kinds = getattr(estimator, "kinds_", {})
    for kind in dict.fromkeys(kinds.values()):
        print(f"{kind.capitalize()} columns: " + _abridged([show(name) for name in kinds if kinds[name] == kind]))


def _print_parameters(parameters: pd.DataFrame) -> None:
    shown = parameters
    if len(parameters) > _MOST_PARAMETERS:
        # The first few of each variable say more than many of the first.
        variables = parameters.groupby(parameters.index.str.split("[").str[0], sort=False)
        shown = variables.head(max(1, _MOST_PARAMETERS // variables.ngroups))
    print("\nParameters")
    lines = [(line.Index, line.estimate, _interval(line, show)) for line in shown.itertuples()]
    print_columns(["", "estimate", f"{_INTERVAL:.0%} interval" if shown["lower"].notna().any() else ""], lines)
    _print_more(len(parameters) - len(shown))


def _print_rates(rates: pd.DataFrame) -> None:
    learned, fixed = rates[rates["note"] != "fixed"], rates[rates["note"] == "fixed"]
    if len(learned):
        print("\nOutlier rate")
        shown = learned
        if len(learned) > _MOST_LINES:
            shown = learned.iloc[np.lexsort((-learned["estimate"], learned.index.str.startswith("cell")))[:_MOST_LINES]]
        lines = [(line.Index, _percent(line.estimate), _interval(line, _percent)) for line in shown.itertuples()]
        print_columns(["", "estimate", f"{_INTERVAL:.0%} interval"], lines)
        _print_more(len(learned) - len(shown))
    for rate, alike in fixed.groupby("estimate"):
        print(f"\nFixed at {_percent(rate)}, not learned from the data: {_abridged([*map(show, alike.index)])}")


def _interval(line: Any, spell: Callable[[float], str]) -> str:
    if line.note == "fixed" or np.isnan(line.lower):
        return line.note
    return f"{spell(line.lower)} to {spell(line.upper)}" + (f" ({line.note})" if line.note else "")


def _print_clusters(estimator: Any, clusters: pd.Series) -> None:
    centres, names = estimator.cluster_centers_[:, :_MOST_COLUMNS], estimator.feature_names_in_[:_MOST_COLUMNS]
    print("\nBandwidth: " + _abridged([show(width) for width in estimator.bandwidth_]))
    print(f"\nCentres of {_count(len(centres), 'cluster')}")
    lines = [(number, (clusters == number).sum(), *centre) for number, centre in enumerate(centres[:_MOST_LINES])]
    print_columns(["cluster", "rows", *names], lines)
    _print_more(len(centres) - _MOST_LINES)


def _print_suspects(suspicion: Suspicion, data: TrainingData, one_inlier: bool) -> None:
    X, listed = data.X, False

    def site(
        noun: str, probability: pd.Series | pd.DataFrame, header: Sequence[str], describe: Callable[..., Sequence]
    ) -> None:
        nonlocal listed
        listed = True
        values = np.asarray(probability, dtype=float).reshape(len(X), -1)
        if one_inlier:
            # Nearly everything is an outlier by assumption; the finding is which entry is not.
            values = 1 - values
            print(f"\nThe {noun}s most likely to be the one inlier")
        else:
            print(f"\nSuspect {noun}s: {(values > 0.5).sum():,} with an outlier probability over 0.5")
        worst = _highest(values, floor=0 if one_inlier else _WORTH_LISTING)
        if worst:
            lines = [(X.index[i], f"{values[i, j]:.3f}", *describe(i, j)) for i, j in worst]
            print_columns(["row", "probability", *header], lines)

    if suspicion.labels is not None:
        labels = suspicion.table().filter(["label", "suggested_label"])
        header = [str(getattr(data.y, "name", "")), "suggested"][: labels.shape[1]]
        site("label", suspicion.labels, header, lambda i, _: _row_values(labels, i))
    if suspicion.rows is not None:
        first = pd.concat([data.y, X.iloc[:, :_MOST_COLUMNS]], axis=1)
        site("row", suspicion.rows, list(first.columns), lambda i, _: _row_values(first, i))
    if (cells := suspicion.cells) is not None:
        site(
            "cell", cells, ["column", "value"], lambda i, j: [cells.columns[j], _as_given(X[cells.columns[j]].iloc[i])]
        )
    if (words := suspicion.words) is not None:
        # A word is about as suspect wherever it stands, so it is listed once, in its worst row.
        once = words.sort_values("probability", ascending=False, kind="stable").dropna().drop_duplicates("word")
        site("word", once["probability"].reindex(X.index), ["word"], lambda i, _: [words["word"].iloc[i]])
    if listed:
        print("\nRows are numbered as a spreadsheet shows them: under a header in row 1, the first is row 2.")


def _highest(values: np.ndarray, floor: float) -> list[tuple[int, int]]:
    """The positions of the highest values over the floor; ties in the table's order."""
    rows, columns = np.nonzero(values > floor)
    order = np.argsort(-values[rows, columns], kind="stable")[:_MOST_LINES]
    return list(zip(rows[order], columns[order], strict=True))


def _row_values(table: pd.DataFrame, position: int) -> list[str]:
    return [_as_given(column.iloc[position]) for _, column in table.items()]


def _as_given(value: object) -> str:
    """A user's own number, with enough digits to find it in the file."""
    return f"{value:.10g}" if isinstance(value, float) and not np.isnan(value) else show(value)


def _percent(rate: float) -> str:
    return f"{rate:.1%}" if rate >= 0.00995 else f"{rate:.2%}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _abridged(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_LINES:,} more" if len(items) > _MOST_LINES else ""
    return ", ".join(items[:_MOST_LINES]) + more


def _print_more(number: int) -> None:
    if number > 0:
        print(f"  and {number:,} more")
