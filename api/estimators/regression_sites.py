"""What may be wrong in a `Regression` beside its responses: a group's effects, and a row's predictors."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from inlier.inference.verdict import Remark
from inlier.models.aliases import Array
from inlier.models.regression.design import FormulaDesign
from inlier.models.regression.rows import UsableRows
from inlier.models.regression.syntax import model_name
from inlier.models.wording import setting
from inlier.tables.schema import first_few

_LEAST_VALUES = 5
"""A predictor with fewer is set by design."""


def sites_of(arguments: dict[str, Any]) -> tuple[Any, ...]:
    outliers = arguments["outliers"]
    return () if outliers is None else tuple(outliers) if isinstance(outliers, tuple | list) else (outliers,)


def wants_group_coins(arguments: dict[str, Any], design: FormulaDesign, priors: dict[str, Any]) -> bool:
    """Also where `groups` names a grouping of the formula, whose effects would otherwise absorb a wrong group."""
    sites, by_group = sites_of(arguments), [priors[term.name] for one in design.groupings for term in one.terms]
    is_implied = sites and model_name(arguments["groups"] or "") in [one.name for one in design.groupings]
    needs = {
        "a formula with random effects, such as (1|subject)": bool(design.groupings),
        setting(method="nuts"): arguments["method"] == "nuts",
        "another family than categorical": arguments["family"] != "categorical",
        "normal priors with a sigma on the groups' effects": all(
            prior.name == "Normal" and "sigma" in prior.args for prior in by_group
        ),
    }
    if "groups" in sites and not all(needs.values()):
        raise ValueError(f"{setting(outliers='groups')} needs {min(needs, key=needs.__getitem__)}.")
    return "groups" in sites or bool(is_implied and all(needs.values()))


def wrong_predictors(rows: UsableRows) -> Array:
    """For each row, by a `Gaussian` of the measured predictors, which allows for their skew and tails."""
    from inlier.estimators.gaussian import Gaussian

    numbers = rows.predictors.select_dtypes("number")
    if (numbers := numbers.loc[:, numbers.nunique() >= _LEAST_VALUES]).empty:
        raise ValueError(f"{setting(outliers='rows')} needs a numeric predictor with {_LEAST_VALUES} or more values.")
    return Gaussian(random_state=0).fit(numbers).row_outlier_proba_.to_numpy()


def on_other_sites(of_groups: dict[str, pd.Series], of_rows: Array | None, rows: UsableRows) -> Iterator[Remark]:
    for name, proba in of_groups.items():
        if len(odd := proba.index[proba > 0.5]):
            yield Remark("slips", f"These values of {name} look wrong as a whole: {first_few(odd)}.")
    if of_rows is not None and len(far := rows.predictors.index[of_rows > 0.5]):
        yield Remark("slips", f"Rows whose predictors look wrong were left out ({len(far):,}): {first_few(far)}.")
