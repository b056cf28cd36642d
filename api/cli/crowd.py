"""`inlier fit crowd`, and `inlier predict` on its result."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from inlier.cli.fit_report import print_crowd_report
from inlier.cli.table_flags import read_given_table
from inlier.cli.training_data import warn_of_respellings
from inlier.cli.writing import staged, write_csv
from inlier.estimators.crowd import Crowd
from inlier.plots.overview import save_panels
from inlier.plots.raters import plot_raters
from inlier.printable import as_text
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.names import listed, match_column, matching_columns

_ROLES = ("item", "rater", "label")


def fit_crowd(arguments: argparse.Namespace, parameters: dict[str, Any], paths: list[Path]) -> bool:
    gold_column = parameters.pop("gold", None)
    table = _as_text(arguments)
    names = {role: parameters.get(role, role) for role in _ROLES}
    item = names["item"] = _column_for("item", names["item"], table)
    gold_column = gold_column and match_column(gold_column, table.columns)
    gold = table.dropna(subset=item).set_index(item)[gold_column] if gold_column else None
    if any(role in parameters or matching_columns(role, table.columns) for role in ("rater", "label")):
        votes, names = table, {role: _column_for(role, name, table) for role, name in names.items()}
    else:
        left_out = [*filter(None, [gold_column]), *(match_column(name, table.columns) for name in arguments.ignore)]
        votes = _from_sheet(table.drop(columns=left_out), item)
    crowd = Crowd(**parameters | names).fit(votes, gold)
    warn_of_respellings(votes[names["label"]][votes[names["label"]].isin(crowd.classes_)])

    if paths:
        with staged(paths) as (fit_path, labels_path, raters_path, picture_path):
            crowd.save(fit_path)
            labels = _labelled(crowd.proba_).assign(bits_from_one_more_vote=crowd.vote_value_)
            write_csv(
                labels.reindex(pd.Index(table[item].dropna().unique(), name=item)).reset_index(),
                labels_path,
                numbered=False,
            )
            write_csv(crowd.raters_.reset_index(), raters_path, numbered=False)
            judged = crowd.raters_["error_rate"].notna().any()
            counts = partial(crowd.labels_.value_counts().reset_index(drop=True).plot.bar, ylabel="items of a class")
            save_panels([partial(plot_raters, crowd) if judged else counts], picture_path, names_rows=False)
    print_crowd_report(arguments, crowd)
    return crowd.converged_


def crowd_predictions(arguments: argparse.Namespace, crowd: Crowd) -> pd.DataFrame:
    table, names = _as_text(arguments, "NA" in list(crowd.classes_)), [str(getattr(crowd, role)) for role in _ROLES]
    if any(matching_columns(name, table.columns) for name in names[1:]):
        votes = pd.DataFrame({name: table[match_column(name, table.columns)] for name in names})
    else:
        votes = _from_sheet(table, match_column(names[0], table.columns)).set_axis(names, axis=1)
    # A fit that was made in Python may know its raters and classes as numbers.
    for name, known in zip(names[1:], (crowd.raters_.index, crowd.classes_), strict=True):
        spelled = {str(value): value for value in known}
        votes[name] = votes[name].map(lambda text, spelled=spelled: spelled.get(text, text))
    return _labelled(crowd.predict_proba(votes)).reset_index()


def _column_for(role: str, name: str, table: pd.DataFrame) -> str:
    if name == role and not matching_columns(name, table.columns):
        raise ValueError(f"give --{role} COL to say which column holds the {role}; they are {listed(list(table))}")
    return match_column(name, table.columns)


def _as_text(arguments: argparse.Namespace, has_na: bool = False) -> pd.DataFrame:
    """Every cell as it is written, so that 1 is the same label in every column, and 007 stays 007."""
    first = read_given_table(arguments)
    # In a sheet, one rater's answers may not show that NA is a class where another's do.
    has_na = has_na or (bool(first.eq("NA").any().any()) and arguments.na is None)
    table = read_given_table(arguments, first.columns, na_columns=tuple(first.columns) * has_na)
    return table.apply(lambda column: column.map({value: as_text(value) for value in column.dropna().unique()}))


def _from_sheet(sheet: pd.DataFrame, item: str) -> pd.DataFrame:
    """One row an item and one column a rater."""
    if (repeated := sheet[item].dropna().duplicated()).any():
        raise ValueError(
            f"item {quoted(sheet.at[repeated.idxmax(), item])} comes again in row {repeated.idxmax()}, so this is no "
            "sheet with a column for each rater; for one row a vote, give --rater COL and --label COL"
        )
    for name, column in sheet.drop(columns=item).items():
        if column.count() > 20 and column.nunique() > column.count() / 2:
            raise ValueError(
                f"column {quoted(str(name))} has too many values for a rater's; leave it out with --ignore"
            )
    return sheet.melt(item, var_name="rater", value_name="label", ignore_index=False)


def _labelled(proba: pd.DataFrame) -> pd.DataFrame:
    best = pd.DataFrame({"label": proba.idxmax(axis=1), "probability": proba.max(axis=1)})
    return best.join(proba.rename(columns="probability[{}]".format))
