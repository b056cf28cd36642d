"""Linear regression with wild responses and junk rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from inlier.estimators.options import Options, Supported, positive, probability
from inlier.estimators.parameter_table import rows_of
from inlier.estimators.predictors import OnPredictors
from inlier.estimators.shared_help import with_shared_help
from inlier.estimators.summaries import least_dof_for
from inlier.inference.judge.findings import slips_table
from inlier.inference.judge.learning import learn_judge
from inlier.inference.zoo.chunks import Chunks
from inlier.inference.zoo.copies import counted
from inlier.inference.zoo.intervals import response_interval
from inlier.inference.zoo.judged_line import RATE, JudgedLine, responses_of, without_errors
from inlier.inference.zoo.pilot_fit import survey_regression
from inlier.inference.zoo.problem import ZooProblem
from inlier.models.aliases import Array
from inlier.models.data import Data
from inlier.models.families.base import Box
from inlier.models.families.linear import Response, widening_of
from inlier.models.families.multivariate_normal import MultivariateNormal
from inlier.models.families.pilot_lines import Pilot
from inlier.models.families.student_response import StudentResponse
from inlier.models.families.student_rows import StudentRows
from inlier.models.judge.judge import Judgement
from inlier.models.priors.column_summary import ColumnSummary, robust_sd, summarise, summarise_column
from inlier.models.priors.gamma import LEAST_DOF
from inlier.models.processes.cell_coins import CellCoins
from inlier.models.story import Story
from inlier.tables import frames, terms
from inlier.tables.bounds import make_box
from inlier.tables.encoder import Encoder
from inlier.tables.encoding import Encoded
from inlier.tables.training import Training

_LEAST_DOF_UNDER_A_ROW_COIN = 15.0
"""A whole row's background is thin, and heavier tails would explain any response better."""


def _marks_a_gap(training: Training) -> Array:
    return np.array([term.kind == "gap" for term in training.schema.kept_columns], bool)


def _with_pilot(training: Training) -> tuple[ColumnSummary, Pilot]:
    defaults = training.defaults
    if defaults.summary is None or defaults.pilot is None:
        assert training.sample.y is not None
        defaults.summary, defaults.pilot = survey_regression(
            training.sample.x, training.sample.y, training.summary, _marks_a_gap(training)
        )
    return defaults.summary, defaults.pilot


class _BeforeJudge(Encoder):
    """The judge will measure the noise, which spares the search for a high-breakdown line."""

    def summarise(self, x: Any, y: Any) -> ColumnSummary:
        return summarise(np.column_stack([x, y]))


def _learn_from_judge(training: Training) -> Judgement | None:
    """Set the defaults of the plain line. Returns the judgement of the table, if the judge learned from all of it.

    The priors are in units of the good responses' sd, which takes in a rare level or a long tail.
    """
    defaults, summary, data = training.defaults, training.summary, training.data
    sample = training.sample_of(counted(data))  # Each row once, so that none vouches for itself.
    defaults.judge = learn_judge("real", responses_of(sample))
    judgement = defaults.judge(responses_of(sample))
    good, chance = without_errors(judgement, sample), judgement.kept + judgement.repaired_weight
    sd = float(np.cov(responses_of(good).y, aweights=good.weights, ddof=0)) ** 0.5
    x, y, *_ = responses_of(good[chance >= min(0.5, chance.max())])
    design = np.column_stack([np.ones(len(x)), (x - summary.centre[:-1]) / summary.scale[:-1]])
    line, _, rank, _ = np.linalg.lstsq(design, y - y.mean())
    residuals = y - y.mean() - design @ line
    noise = robust_sd(residuals) * np.sqrt(len(y) / (len(y) - rank)) if len(y) > 2 * rank else np.inf
    _, scale, noise, resolution, *_ = summarise_column(y, noise=min(noise, robust_sd(y - np.median(y))))
    defaults.summary = replace(
        summary,
        scale=np.append(summary.scale[:-1], max(scale, sd)),
        noise=np.append(summary.noise[:-1], noise),
        resolution=np.append(summary.resolution[:-1], min(summary.resolution[-1], resolution)),
    )
    if (marks_a_gap := _marks_a_gap(training)).any():
        defaults.widening = widening_of(residuals, x, marks_a_gap)
    return judgement if sample is data else None


def _after_judge(options: Options, training: Training) -> Story:
    summary = training.defaults.summary
    assert summary
    box = Box(summary.lower[-1], summary.upper[-1])
    response = Response(summary, box, options.hyper, training.rows, None, widening=training.defaults.widening)
    start = {"centred_intercept": summary.centre[-1], "noise_precision": summary.scale[-1] ** -2}
    return Story((response,), start=start)


@with_shared_help
@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegression(RegressorMixin, OnPredictors):
    """Least squares, as it would have come out had the errors not been there.

        true ~ Normal(intercept + x · coef, scale)
        y    = true, or with probability label_rate a slip: a moved decimal point, an offset, a stand-in, any value

    A judge, which allows for curves, interactions, skew and a changing spread, decides which responses are slips. The
    line is then fitted without them, or to their repaired values. The strict model is one joint model, in which every
    slip is uniform on the bounds.

    With `outliers="rows"` the predictors are modelled too, as x ~ MvNormal, and an outlier's whole row is drawn from
    the bounds. That is a joint model too, with Student-t errors unless it is strict. With `process="one-inlier"`
    exactly one response is good.

    Parameters
    ----------
    outliers : {"labels", "rows"}, tuple of them or None, default "labels"
        What may be wrong: responses, or whole rows. None fits least squares.
    scale : float, optional
        Fixes the errors' standard deviation. The one-inlier model needs that, and by default takes a robust estimate.
    {predictor_parameters}
    {parameters}

    Attributes
    ----------
    coef_ : array of shape (terms,)
        The slopes.
    intercept_ : float
        The good response where every column is 0.
    scale_ : float
        The standard deviation of the good responses about the line.
    slips_ : DataFrame
        For each flagged row, its `value`, the `probability` that it is wrong, the `kind` of slip, and the `repaired`
        value where that slip can be undone.
    judge_model_ : pymc.Model
        The judge's likeliest reading of the table.
    {predictor_attributes}
    {attributes}

    Examples
    --------
    >>> import inlier
    >>> X, y = [[1], [2], [3], [4], [5], [6], [7], [8]], [2.1, 3.9, 6.2, 7.8, 10.1, 99.0, 14.2, 15.9]
    >>> fit = inlier.LinearRegression().fit(X, y)
    >>> print(fit.coef_.round(1), fit.label_error_proba_.argmax())
    [2.] 5
    """

    outliers: Any = "labels"
    scale: float | None = None

    _supported: ClassVar[Supported] = Supported(("labels", "rows"), one_inlier_site="labels")

    def _encoder(self) -> Encoder:
        encoder = replace(super()._encoder(), target="number")
        return _BeforeJudge(**vars(encoder)) if self._is_judged() else encoder

    def _is_judged(self, training: Training | None = None) -> bool:
        """Bounds, and priors on the rate or the tails, belong to a joint model. So does a pilot fit."""
        options = Options(self, self._supported)
        of_joint_model = isinstance(self.prior, Mapping) and self.prior.keys() & {"rate", "label_rate", "dof"}
        is_joint = options.strict or self.bounds is not None or of_joint_model or (training and training.defaults.pilot)
        return options.sites == ("labels",) and not is_joint

    def _make_problem(self, training: Training) -> ZooProblem:
        judgement = _learn_from_judge(training) if self._is_judged(training) and not training.defaults.judge else None
        problem, judge = super()._make_problem(training), training.defaults.judge
        if judge is None:
            return problem
        given = training.data
        judgement = judgement or (judge(responses_of(given)) if len(given) else None)
        data = without_errors(judgement, given) if judgement else given
        return JudgedLine(**vars(replace(problem, data=data)), judge=judge, given=given, judgement=judgement)

    def _on_chunks(self, problem: ZooProblem, chunks: Chunks, training: Training) -> ZooProblem:
        if isinstance(problem, JudgedLine):
            return problem.on_chunks(chunks)
        return super()._on_chunks(problem, chunks, training)

    def _make_story(self, options: Options, training: Training) -> Story:
        if self._is_judged(training):
            return _after_judge(options, training)
        schema, summary, rows = training.schema, training.summary, training.rows
        pilot = None
        if not options.strict:
            summary, pilot = _with_pilot(training)
        response_name = "y" if schema.target_name is None else schema.target_name
        if "rows" in options.sites:
            if isinstance(self.bounds, Mapping) and response_name in self.bounds and response_name in schema.names:
                raise ValueError(
                    f"bounds names {response_name!r}, which is both a column and the response. Rename one."
                )
            used = np.append(schema.kept, len(schema.columns))
            box = make_box(self.bounds, [*schema.names, response_name], used, summary)
        else:
            box = make_box(self.bounds, [response_name], np.arange(1), summary[-1:])
        scale = positive("scale", self.scale)
        if scale is None and options.one_inlier and options.sites:
            if training.defaults.scale is None:
                training.defaults.scale = float(summary.noise[-1])
            scale = training.defaults.scale
        shared = summary, Box(box.lower[-1], box.upper[-1]), options.hyper, rows
        least = LEAST_DOF if "labels" in options.sites else _LEAST_DOF_UNDER_A_ROW_COIN
        response = StudentResponse(*shared, pilot, least) if pilot else Response(*shared, scale)
        if "rows" not in options.sites:
            return Story((response,), rows=options.on_rows("labels"))
        of_predictors = summary[:-1], Box(box.lower[:-1], box.upper[:-1]), options.hyper, np.array([rows])
        predictors = MultivariateNormal(*of_predictors)
        if pilot:
            predictors = StudentRows(*of_predictors, least_dof=least_dof_for(options, training, summary[:-1]))
        on_response = CellCoins("labels", (None, options.coin("labels"))) if "labels" in options.sites else None
        return Story((predictors, response), rows=options.on_rows("rows"), cells=on_response)

    def _judged(self, data: Data, site: str) -> Any:
        judge = self._training.defaults.judge
        return judge(responses_of(data)).wrong if judge else super()._judged(data, site)

    def _estimates(self, prob: float) -> pd.DataFrame:
        estimates = super()._estimates(prob)
        if not (judge := self._training.defaults.judge):
            return estimates
        rate = estimates.loc[[RATE]]
        if self._arguments["method"] == "map":
            rate = rows_of([RATE], judge.rate, judge.rates(4_000, np.random.default_rng(0)), prob, "approximate")
        return pd.concat([rate, estimates.drop(RATE)])

    @property
    def rates_(self) -> dict[str, Any]:
        """The outlier rate by site."""
        check_is_fitted(self)
        return {"labels": float(self._estimate(RATE))} if self._training.defaults.judge else super().rates_

    @property
    def slips_(self) -> pd.DataFrame:
        proba, judgement = pd.Series(self.label_error_proba_), getattr(self._problem, "judgement", None)
        return slips_table(self._training.y, proba.to_numpy(), proba.index, judgement)

    @property
    def coef_(self) -> Array:
        return self._of_terms(self._estimate("coef"))

    @property
    def intercept_(self) -> float:
        return float(self._estimate("intercept"))

    @property
    def scale_(self) -> float:
        """The standard deviation of the good responses about the line."""
        response: Any = self._story.families[-1]
        return float(response.scale or self._estimate("scale"))

    def predict(self, X: Any) -> Array:
        """The expected good response.

        {new_rows}

        Returns
        -------
        array of shape (rows,)
            In the units of the response.
        """
        if frames.is_dask(X):
            return self._lazily("predict", X)
        return self._encode(X).x @ self._estimate("coef") + self.intercept_

    def predict_interval(self, X: Any, prob: float = 0.9) -> Array:
        """A central interval for a new good response. It allows for the noise, and for doubt about the line.

        {new_rows}
        prob : float, default 0.9
            The probability within the interval.

        Returns
        -------
        array of shape (rows, 2)
            The lower and the upper end.
        """
        prob = probability("prob", prob)
        if frames.is_dask(X):
            return self._lazily("predict_interval", X, prob=prob)
        x = self._encode(X).x
        of_gaps = terms.unmarked_variance(frames.as_frame(X)[0], self._schema, self._estimate("coef"))
        return response_interval(self._problem, self._draws(), x, of_gaps, prob)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², over all the rows: outliers in `y` count against it.

        {new_rows}
        {targets_to_score}

        Returns
        -------
        float
            At most 1.
        """
        if frames.is_dask(X):
            return self._score_partitions(X, y, sample_weight)
        predicted = self.predict(X)
        response = self._fitted_encoder.encode_target(self._schema, y, Encoded(predicted, frames.index_of(X)))
        return float(r2_score(response, predicted, sample_weight=sample_weight))
