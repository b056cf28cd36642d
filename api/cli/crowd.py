"""`inlier fit crowd`, and `inlier predict` on its result."""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inlier.cli.fit_report import print_crowd_report
from inlier.cli.table_flags import read_given_table
from inlier.cli.training_data import warn_of_respellings
from inlier.cli.writing import write_csv
from inlier.estimators.crowd import Crowd
from inlier.inference.crowd.choosing import MOST_RATINGS
from inlier.plots.overview import save_panels
from inlier.plots.raters import plot_raters
from inlier.printable import as_text
from inlier.tables.ballots import class_key, loosely
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.names import listed, match_column, matching_columns
from inlier.tables.reading.numbers import MISSING_MARKERS, cell_numbers
from inlier.whole_files import staged

_ROLES = ("item", "rater", "label")


def fit_crowd(arguments: argparse.Namespace, parameters: dict[str, Any], paths: list[Path]) -> bool:
    gold_column, levels = parameters.pop("gold", None), parameters.pop("levels", None)
    names = {role: parameters.get(role, role) for role in _ROLES}
    table = _as_text(arguments, names["item"], names["rater"])
    item = names["item"] = _column_for("item", names["item"], table)
    gold_column = gold_column and match_column(gold_column, table.columns)
    if any(role in parameters or matching_columns(role, table.columns) for role in ("rater", "label")):
        votes, names = table, {role: _column_for(role, name, table) for role, name in names.items()}
    else:
        left_out = [*filter(None, [gold_column]), *(match_column(name, table.columns) for name in arguments.ignore)]
        votes = _from_sheet(table.drop(columns=left_out), item)
    gold = None
    if gold_column:
        gold = _without_markers(table.dropna(subset=item).set_index(item)[gold_column], votes[names["label"]])
    if levels:
        votes = votes.assign(**{names["label"]: _at_levels(votes[names["label"]], levels)})
        parameters.setdefault("scale", "ordinal")
    crowd = Crowd(**parameters | names).fit(votes, gold)
    if crowd.scale_ == "numeric":
        answers = pd.concat([crowd.values_, crowd.value_sd_], axis=1)
    else:
        answers = _labelled(crowd.proba_, crowd.values_ if crowd.scale_ == "ordinal" else None)
        if markers := [label for label in crowd.classes_ if label in MISSING_MARKERS and not arguments.na]:
            warnings.warn(
                f"{quoted(markers[0])} is read as an answer; if it means no vote, pass --na missing", stacklevel=2
            )
        warn_of_respellings(votes[names["label"]][votes[names["label"]].isin(crowd.classes_)].astype(object))
    warn_of_respellings(votes[item])
    warn_of_respellings(votes[names["rater"]])

    if paths:
        with staged(paths) as (fit_path, labels_path, raters_path, picture_path):
            crowd.save(fit_path)
            labels = answers.assign(bits_from_one_more_vote=crowd.vote_value_)
            write_csv(
                labels.reindex(pd.Index(table[item].dropna().unique(), name=item)).reset_index(),
                labels_path,
                numbered=False,
            )
            write_csv(crowd.raters_.reset_index(), raters_path, numbered=False)
            judged = crowd.raters_["error_rate"].notna().any()
            counts = partial(crowd.labels_.value_counts().reset_index(drop=True).plot.bar, ylabel="items of a class")
            plain = answers["value"].plot.hist if crowd.scale_ == "numeric" else counts
            save_panels([partial(plot_raters, crowd) if judged else plain], picture_path, names_rows=False)
    print_crowd_report(crowd, answers)
    return crowd.converged_


def crowd_predictions(arguments: argparse.Namespace, crowd: Crowd) -> pd.DataFrame:
    names = [str(getattr(crowd, role)) for role in _ROLES]
    table = _as_text(arguments, *names[:2])
    if any(matching_columns(name, table.columns) for name in names[1:]):
        votes = pd.DataFrame({name: table[match_column(name, table.columns)] for name in names})
    else:
        votes = _from_sheet(table, match_column(names[0], table.columns)).set_axis(names, axis=1)
    votes[names[2]] = _without_markers(votes[names[2]], [] if crowd.scale_ == "numeric" else crowd.classes_)
    if crowd.scale_ == "numeric":
        return crowd.predict_values(votes).reset_index()
    values = crowd.predict_values(votes) if crowd.scale_ == "ordinal" else None
    return _labelled(crowd.predict_proba(votes), values).reset_index()


def _column_for(role: str, name: str, table: pd.DataFrame) -> str:
    if name == role and not matching_columns(name, table.columns):
        raise ValueError(f"give --{role} COL to say which column holds the {role}; they are {listed(list(table))}")
    return match_column(name, table.columns)


def _as_text(arguments: argparse.Namespace, *names: str) -> pd.DataFrame:
    """Every cell as it is written, so that 1 is the same label in every column, 007 stays 007, and N/A is an answer.

    But outside the columns of `names`, numbers such as 7,5 and 80% are respelled.
    """
    parsed = read_given_table(arguments)
    table = read_given_table(arguments, parsed.columns, only_empty_is_missing=arguments.na != "missing")
    named = [column for name in names for column in matching_columns(name, table.columns)]
    for name in parsed.select_dtypes("number").columns.difference(named):
        numbers, written = parsed[name].reindex(table.index), table[name].dropna().drop_duplicates()
        if (unread := np.isnan(cell_numbers(written))).any():
            respelled = table[name].isin(written[unread]) & numbers.notna()
            table[name] = table[name].astype(object).mask(respelled, numbers)
    return table.apply(lambda column: column.map({value: as_text(value) for value in column.dropna().unique()}))


def _at_levels(labels: pd.Series, levels: list[str]) -> pd.Series:
    by_key = {class_key(level): level for level in levels}
    if strays := [label for label in labels.dropna().unique() if class_key(label) not in by_key]:
        raise ValueError(f"the vote {quoted(strays[0])} is none of --levels, {listed(levels)}")
    spelled = labels.map({label: by_key[class_key(label)] for label in labels.dropna().unique()})
    return spelled.astype(pd.CategoricalDtype(list(by_key.values()), ordered=True))


def _without_markers(labels: pd.Series, classes: Any) -> pd.Series:
    """NA and the like mean "unknown" where they are none of the classes."""
    return labels.mask(labels.isin(MISSING_MARKERS) & ~labels.isin(classes))


def _from_sheet(sheet: pd.DataFrame, item: str) -> pd.DataFrame:
    """One row an item and one column a rater."""
    if (repeated := sheet[item].dropna().duplicated()).any():
        raise ValueError(
            f"item {quoted(sheet.at[repeated.idxmax(), item])} comes again in row {repeated.idxmax()}, so this is no "
            "sheet with a column for each rater; for one row a vote, give --rater COL and --label COL"
        )
    votes = sheet.melt(item, var_name="rater", value_name="label", ignore_index=False)
    raters = _rater_columns(votes.dropna(subset="label"))
    if others := [name for name in sheet.columns if name != item and name not in raters]:
        warnings.warn(
            f"set aside, since they hold other values than the raters' answers: {listed(others)}", stacklevel=2
        )
    return votes[votes["rater"].isin(raters)]


def _rater_columns(votes: pd.DataFrame) -> pd.Index:
    """Raters draw on one set of answers, and a column of remarks or dates does not.

    Start from the column that is most like the others, and add each one that mostly holds values seen so far.
    """
    if votes.empty:
        raise ValueError("the sheet has no votes")
    values = votes["label"].map({label: loosely(label) for label in votes["label"].unique()})
    numbers = pd.Series(cell_numbers(votes["label"]), votes.index)
    if (by_rater := numbers.groupby(votes["rater"].to_numpy())).nunique().median() > MOST_RATINGS:
        # Scores seldom repeat, so all numbers near the usual column's range count as one answer.
        low, high = by_rater.quantile(0.05).median(), by_rater.quantile(0.95).median()
        values = values.mask((np.abs(numbers - (low + high) / 2) <= high - low).to_numpy(), "0")
    pairs = votes.assign(label=values.to_numpy()).value_counts(["rater", "label"], sort=False).reset_index()
    counts, cells = pairs["count"], pairs.groupby("rater")["count"].sum()
    elsewhere = counts.groupby(pairs["label"]).transform("sum") - counts
    likeness = np.sqrt(counts * elsewhere).groupby(pairs["rater"]).sum() / np.sqrt(cells)  # Bhattacharyya's.
    raters = pd.Index([likeness[cells.sort_values(ascending=False).index].idxmax()])
    while True:
        is_answer = pairs["label"].isin(pairs.loc[pairs["rater"].isin(raters), "label"])
        share = counts.where(is_answer, 0).groupby(pairs["rater"]).sum() / cells
        if (share > 0.5).sum() == len(raters):
            return raters
        raters = share.index[share > 0.5]


def _labelled(proba: pd.DataFrame, values: pd.Series | None) -> pd.DataFrame:
    best = pd.DataFrame({"label": proba.idxmax(axis=1), "probability": proba.max(axis=1)})
    return pd.concat([best, values, proba.rename(columns="probability[{}]".format)], axis=1)
