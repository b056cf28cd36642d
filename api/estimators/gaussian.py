"""A Gaussian with junk rows and bad cells."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import OutlierMixin

from inlier.estimators.options import Options, Supported, positive
from inlier.estimators.shared_help import with_shared_help
from inlier.estimators.summaries import least_dof_for, summary_for
from inlier.estimators.zoo import ZooEstimator
from inlier.inference.zoo import averaging
from inlier.models.aliases import Array
from inlier.models.families.base import Box
from inlier.models.families.junk_clusters import find_clusters
from inlier.models.families.multivariate_normal import MultivariateNormal, refuse_too_wide
from inlier.models.families.student_rows import StudentRows
from inlier.models.log_space import safe_log
from inlier.models.processes.correlated_cells import MAX_EXACT_COLUMNS, CorrelatedCellCoins
from inlier.models.story import Story
from inlier.tables import frames
from inlier.tables.bounds import make_box
from inlier.tables.encoder import Encoder
from inlier.tables.training import Training


def on_cells(options: Options, training: Training, family: MultivariateNormal) -> CorrelatedCellCoins | None:
    if "cells" not in options.sites:
        return None
    if training.defaults.exact_columns is None:
        training.defaults.exact_columns = MAX_EXACT_COLUMNS
    exact_columns = training.defaults.exact_columns
    return CorrelatedCellCoins.of(family, options.coin("cells", {"feature": family.width}), exact_columns)


def has_heavy_tails(options: Options) -> bool:
    """Only a coin on the rows needs them, and the sum over a row's cell coins needs a normal."""
    return not options.strict and "rows" in options.sites and "cells" not in options.sites


def gaussian_story(options: Options, training: Training, bounds: Any, scale: Array | None) -> Story:
    schema, summary = training.schema, summary_for(options, training)
    box = make_box(bounds, schema.names, schema.kept, summary)
    if has_heavy_tails(options):
        refuse_too_wide(len(schema.kept))
        if training.defaults.clusters is None:
            training.defaults.clusters = list(find_clusters(training.sample.x, summary, np.random.default_rng(0)))
        found = training.defaults.clusters
        rows = StudentRows(
            summary,
            box,
            options.hyper,
            np.array([training.rows]),
            least_dof=least_dof_for(options, training, summary),
            groups=tuple(found[1:]),
        )
        story = Story((rows,), rows=options.on_rows("rows"))
        if not found:
            return story
        start = {"mean": found[0].mean, "precision": np.linalg.inv(found[0].covariance)}
        return replace(story, start=start, chance_of_junk=rows.chance_of_junk)
    family = MultivariateNormal(summary, box, options.hyper, np.array([training.rows]), scale=scale)
    return Story((family,), rows=options.on_rows("rows"), cells=on_cells(options, training, family))


@with_shared_help
@dataclass(kw_only=True, eq=False, repr=False)
class Gaussian(OutlierMixin, ZooEstimator):
    """A normal distribution, in any dimension, some of whose rows are junk, or some of whose cells are bad.

        tails ~ Bernoulli(row_rate)
        row   ~ uniform on the bounds if tails, else MvNormal(mean, covariance)        (Minka's eq. 11)

    With `outliers="cells"` each cell of a normal row has a coin too:

        tails ~ Bernoulli(cell_rate[feature])
        cell  ~ uniform on the column's bounds if tails, else as the normal drew it

    With `process="one-inlier"` exactly one row is good (eq. 9).

    Parameters
    ----------
    outliers : {"rows", "cells"}, tuple of them or None, default "rows"
        What may be wrong. None fits the textbook model.
    scale : float or array_like, optional
        One standard deviation, or one a column, which fixes the covariance. The one-inlier model needs that, and by
        default takes each column's robust scale.
    {parameters}

    Attributes
    ----------
    location_ : array of shape (columns,)
        The mean of the good rows.
    covariance_ : array of shape (columns, columns)
        Their covariance.
    offset_ : float
        The value of `score_samples` at which a row is as likely junk as good.
    judge_model_ : pymc.Model
        Not available here: only a model with labels or responses has a judge.
    {attributes}

    Examples
    --------
    >>> import inlier
    >>> fit = inlier.Gaussian().fit([[2.1], [3.4], [2.8], [3.9], [2.2], [3.1], [60.0]])
    >>> fit.row_outlier_proba_.round()
    array([0., 0., 0., 0., 0., 0., 1.])
    """

    outliers: Any = "rows"
    scale: Any = None

    _supported: ClassVar[Supported] = Supported(("rows", "cells"), one_inlier_site="rows")

    def _encoder(self) -> Encoder:
        return Encoder(type(self).__name__, keeps_redundant=self.scale is not None)

    def _make_story(self, options: Options, training: Training) -> Story:
        scale = positive("scale", self.scale, (len(training.schema.columns),))
        if scale is not None:
            scale = scale[training.schema.kept]
        elif options.one_inlier and options.sites:
            if training.defaults.scale is None:
                training.defaults.scale = training.summary.scale
            scale = training.defaults.scale
        return gaussian_story(options, training, self.bounds, scale)

    @property
    def _family(self) -> Any:
        return self._story.families[0]

    @property
    def location_(self) -> Array:
        return self._schema.widen(self._estimate("mean"), twins=True, constants=True)

    @property
    def covariance_(self) -> Array:
        schema, scale = self._schema, self._family.scale
        return schema.widen_matrix(self._estimate("covariance") if scale is None else np.diag(scale**2))

    @property
    def offset_(self) -> float:
        """The score at which a row is as likely junk as good. Without a rate, the two are taken as equally common."""
        if self._story.cells:
            return 0.0
        rate = self.rates_["rows"] if self._story.coins else 0.5
        with np.errstate(divide="ignore"):
            return float(self._family.box.log_density.sum() + np.log(rate) - np.log1p(-rate))

    def score_samples(self, X: Any) -> Array:
        """The log density of each row as a good one. A missing cell scores as it would under the background.

        Within a group that lies apart, the score is moved so that, less `offset_`, it is still the log odds of good.

        With coins on the cells it is the log odds that the row holds no outlier at all, and `offset_` is 0.

        {new_rows}

        Returns
        -------
        array of shape (rows,)
            Higher for a more ordinary row.
        """
        if frames.is_dask(X):
            return self._lazily("score_samples", X)
        x = self._encode(X).x
        if self._story.cells:
            return averaging.log_odds_of_no_outlier(self._story, self._draws(), x)
        box: Box = self._family.box
        log_density = averaging.log_predictive_density(self._problem.story.textbook(), self._draws(), x)
        score = log_density + box.log_density.sum() - self._family.prepare(x, None).log_background[0]
        if not self._story.chance_of_junk:
            return score
        junk = self._story.chance_of_junk(x)
        return np.logaddexp(score, self.offset_ + safe_log(1 - junk)) - safe_log(junk)

    def decision_function(self, X: Any) -> Array:
        """The log odds that each row is good.

        {new_rows}

        Returns
        -------
        array of shape (rows,)
            Higher for a more ordinary row.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """1 for a good row, −1 for one that is junk or holds a bad cell.

        {new_rows}

        Returns
        -------
        array of shape (rows,)
            The sign of `decision_function`.
        """
        if frames.is_dask(X):
            return self._lazily("predict", X)
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows, outliers allowed for.

        {new_rows}
        y : None
            Not used.

        Returns
        -------
        float
            Higher for a model that suits the rows better.
        """
        if frames.is_dask(X):
            self._refuse_dependent_rows()
            return self._score_partitions(X)
        x = self._encode(X).x
        return float(averaging.log_predictive_density(self._problem.story, self._draws(), x).mean())
