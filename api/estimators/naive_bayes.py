"""Naive Bayes on a table of mixed columns, and what all naive Bayes models share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np

from inlier.estimators.classifier import Classifier, generative_story
from inlier.estimators.options import Options, Supported, given_kinds
from inlier.estimators.shared_help import with_shared_help
from inlier.estimators.summaries import least_dof_for, summary_for
from inlier.models.aliases import Array
from inlier.models.families.base import Box, Family
from inlier.models.families.bernoulli import BinaryColumns
from inlier.models.families.categorical import CategoricalColumn
from inlier.models.families.normal import NormalColumns
from inlier.models.families.poisson import CountColumns
from inlier.models.families.student_columns import StudentColumns
from inlier.models.priors.hyperparameters import UNIDENTIFIED_RATE
from inlier.models.processes.base import CellProcess
from inlier.models.processes.cell_coins import CellCoins
from inlier.models.processes.one_inlier_cell import OneInlierCell
from inlier.models.story import Story
from inlier.models.wording import argument, phrase, setting
from inlier.tables.bounds import make_box
from inlier.tables.encoder import Encoder
from inlier.tables.labelling import identifiers
from inlier.tables.schema import shown
from inlier.tables.training import Training


@dataclass(kw_only=True, eq=False, repr=False)
class BaseNaiveBayes(Classifier):
    outliers: Any = "cells"
    alpha: float = 1.0
    training: Literal["em", "counts"] = "em"

    _supported: ClassVar[Supported] = Supported(
        ("cells", "labels", "rows"), one_inlier_site="cells", confusion=True, marginal=True
    )

    @property
    def class_prior_(self) -> Array:
        """The probability of each true class."""
        return self._estimate("class_weights")

    def _smoothing(self) -> float:
        if not (isinstance(self.alpha, Real) and 0 <= float(self.alpha) < np.inf):
            raise ValueError(f"{argument('alpha')} must be a number, 0 or more, not {shown(self.alpha)}.")
        if self.alpha == 0 and self.method != "map":
            raise ValueError(
                f"With {setting(alpha=0)} the posterior is improper. Use {setting(method='map')}, or a positive "
                f"{argument('alpha')}."
            )
        return max(float(self.alpha), 1e-10)

    def _naive_story(self, options: Options, training: Training, families: list[Family], by_column: bool) -> Story:
        if self.training not in ("em", "counts") or (self.training == "counts" and set(options.sites) - {"cells"}):
            raise ValueError(
                f"{setting(training=self.training)} is not offered with {setting(outliers=self.outliers)}. Offered: "
                f"{setting(training='em')} with any outliers; {setting(training='counts')} with "
                f"{setting(outliers='cells')} or {phrase('None', 'none')}."
            )
        cells: CellProcess | None = None
        if "cells" in options.sites and options.one_inlier:
            cells = OneInlierCell(options.marginal)
        elif "cells" in options.sites:
            learns = self.training == "em"
            if training.defaults.unidentified_rate is None:
                training.defaults.unidentified_rate = UNIDENTIFIED_RATE
            fixed = training.defaults.unidentified_rate
            coins = (
                options.coin(
                    "cells", {str(f.dim): len(f.columns)}, f.suffix, None if learns and f.identifies_rate else fixed
                )
                for f in families
            )
            cells = CellCoins("cells", tuple(coins), options.marginal, by_column)
        story = generative_story(options, training, families, cells)
        if self.strict or self.training == "counts" or not story.marginal_background:
            return story
        # Strays far outnumber the labels, and would decide the class weights if they were drawn by them.
        sizes = np.maximum(training.class_sizes, 1)
        if training.defaults.stray_shares is None and not training.defaults.strays_follow_class_weights:
            training.defaults.stray_shares = sizes / sizes.sum()
        return replace(story, stray_shares=training.defaults.stray_shares)


def _category_shares(options: Options, training: Training) -> dict[str, Array]:
    """By default a wrong category is drawn as often as its column holds it, so that rarity alone says nothing."""
    defaults = training.defaults
    is_new_fit = defaults.unidentified_rate is None  # A stored fit keeps the background that it was fitted with.
    if is_new_fit and "cells" in options.sites and not (options.strict or options.marginal):
        x, weights, defaults.category_shares = training.sample.x, training.sample.weights, {}
        weights = np.ones(len(x)) if weights is None else weights
        for place, column in enumerate(training.schema.kept_columns):
            if column.kind in ("binary", "categorical"):
                present = ~np.isnan(x[:, place])
                seen = np.bincount(x[present, place].astype(int), weights[present], len(column.levels or (0, 1)))
                # A category that a sample holds once may have no other row in the whole table.
                counts = 1 + np.maximum(seen - 1, 0) * training.rows / weights.sum()
                defaults.category_shares[str(place)] = counts / counts.sum()
    return defaults.category_shares or {}


@with_shared_help
@dataclass(kw_only=True, eq=False, repr=False)
class NaiveBayes(BaseNaiveBayes):
    """Naive Bayes on normal, binary, categorical and count columns, whose cells may be corrupted.

        true class ~ Categorical(class_weights)
        tails      ~ Bernoulli(cell_rate[feature]), for each cell
        cell       ~ the column's background if tails, else the column's distribution in that class    (Minka's eq. 15)

    With `process="one-inlier"` exactly one cell of each row is good (eq. 14). Add `background="marginal"`, and the
    prediction is the average of the columns' own class posteriors (eq. 18-22).

    Parameters
    ----------
    {naive_bayes_parameters}
    kinds : dict, optional
        By column, "normal", "binary", "categorical" or "count", or the audit's word for one. Others are inferred.
    {parameters}

    Attributes
    ----------
    kinds_ : dict
        The kind of each column that the model uses.
    class_prior_ : array of shape (classes,)
        The probability of each true class.
    means_, theta_, var_ : array of shape (classes, columns)
        The normal columns' means, under two names, and their variances. Other columns hold NaN.
    {classifier_attributes}
    {attributes}

    Examples
    --------
    >>> import inlier
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> X.iloc[3, 0] = 9999
    >>> inlier.NaiveBayes().fit(X, y).cell_outlier_proba_.max(axis=1).idxmax()
    3
    """

    kinds: Mapping[Any, str] | None = None

    def _encoder(self) -> Encoder:
        return replace(super()._encoder(), kinds=given_kinds(self.kinds))

    def _make_story(self, options: Options, training: Training) -> Story:
        schema, summary, sizes = (
            training.schema,
            summary_for(options, training, "cells" in options.sites),
            training.class_sizes,
        )
        columns, alpha, classes = schema.kept_columns, self._smoothing(), len(sizes)
        kinds = np.array([column.kind for column in columns])
        discrete = [column.name for column in schema.columns if column.levels is not None]
        box = make_box(self.bounds, schema.names, schema.kept, summary, discrete)
        named: dict[str, Family] = {}
        heavy_tails = not options.strict and self.training == "em" and {"rows", "cells"} & set(options.sites)
        shares = _category_shares(options, training)
        for kind in ("normal", "count", "binary"):
            if not len(places := np.flatnonzero(kinds == kind)):
                continue
            dim = "feature" if len(places) == len(columns) else f"{kind}_feature"
            own = summary[places], Box(box.lower[places], box.upper[places]), options.hyper
            if kind == "normal" and heavy_tails:
                least = least_dof_for(options, training, summary[places], places)
                named[kind] = StudentColumns(places, dim, sizes, *own, least)
            elif kind == "normal":
                named[kind] = NormalColumns(places, dim, sizes, *own)
            elif kind == "count":
                named[kind] = CountColumns(places, dim, classes, *own)
            else:
                of_columns = np.column_stack([shares[str(place)] for place in places]) if shares else None
                named[kind] = BinaryColumns(places, dim, classes, alpha, of_columns)
        for place, (column, name) in enumerate(zip(columns, identifiers(columns), strict=True)):
            if column.kind == "categorical":
                levels = len(column.levels or ())
                named[f"of_{name}"] = CategoricalColumn(place, name, levels, classes, alpha, shares.get(str(place)))
        for name, family in named.items():
            family.suffix = "" if len(named) == 1 or name == "normal" else f"_{name}"
        return self._naive_story(options, training, list(named.values()), by_column=True)

    @property
    def kinds_(self) -> dict[Any, str]:
        """The kind of each column that the model uses."""
        named = zip(self._schema.columns, self._training.names, strict=True)
        return {name: column.kind for column, name in named if not column.set_aside}

    def _of_normal_columns(self, name: str) -> Array:
        normal = np.array([column.kind == "normal" for column in self._schema.kept_columns])
        values = np.full((len(self.classes_), len(normal)), np.nan)
        if normal.any():
            values[:, normal] = self._estimate(name)
        return values

    @property
    def means_(self) -> Array:
        """As (class, column); NaN for a column that is not normal."""
        return self._schema.widen(self._of_normal_columns("mean"), twins=True, constants=True)

    @property
    def theta_(self) -> Array:
        """`means_`, under the name that scikit-learn's `GaussianNB` uses."""
        return self.means_

    @property
    def var_(self) -> Array:
        """The squared scales, laid out as `means_`."""
        return self._schema.widen(self._of_normal_columns("scale") ** 2, twins=True)
