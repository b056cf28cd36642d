"""What every estimator of the zoo does. A subclass says what it offers and tells its story."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from inlier import encoding
from inlier.encoding import Encoded
from inlier.estimators.options import Offer, Options
from inlier.inference import judging, results
from inlier.inference.problem import Problem
from inlier.inference.zoo_engines import Settings, fit_problem
from inlier.labelling import coordinates, labelled
from inlier.models.aliases import Array, Params
from inlier.models.column_summary import ColumnSummary, summarise
from inlier.models.simulation import simulate
from inlier.models.story import Story
from inlier.parameter_table import parameter_table, site_rates
from inlier.schema import Schema, plain

if TYPE_CHECKING:
    import pymc as pm

_SIMULATED_CELLS_AT_ONCE = 2_000_000


class Training(NamedTuple):
    """All that a story is told from, and so all that a saved fit needs beside its draws."""

    schema: Schema
    summary: ColumnSummary
    x: Any
    y: Array | None
    index: pd.Index | None  # type: ignore[assignment]


def seed_from(random_state: Any) -> int | None:
    if random_state is None or isinstance(random_state, int | np.integer):
        return random_state
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator, ABC):
    """The shared arguments are described in docs/estimators.md."""

    outliers: Any = None
    process: str = "coin-flip"
    rate: Any = None
    label_noise: str = "uniform"
    background: str = "uniform"
    prior: Any = "weak"
    bounds: Any = None
    method: str = "map"
    draws: int = 1000
    chains: int = 4
    sampler_kwargs: dict[str, Any] | None = None
    random_state: Any = None
    n_jobs: int | None = None

    _offer: ClassVar[Offer]
    _missing_ok: ClassVar[bool] = True

    @abstractmethod
    def _tell(self, options: Options, training: Training) -> Story:
        """Put families and processes together."""

    def _learn_schema(self, X: Any) -> tuple[Schema, Encoded]:
        frame, index = encoding.as_frame(X, type(self).__name__, mixed=self._kinds() is not None)
        _refuse_too_few(len(frame))
        columns = encoding.learn_columns(frame, self._kinds())
        x, _ = encoding.encode(frame, columns, self._missing_ok)
        x = encoding.set_aside_uninformative(x, columns, self._keeps_redundant_columns())
        return Schema(columns), Encoded(x, index)

    def _kinds(self) -> dict[Any, str] | None:
        return None

    def _keeps_redundant_columns(self) -> bool:
        return False

    def _learn_target(self, schema: Schema, y: Any, table: Encoded) -> Schema:
        return schema

    def _encode_target(self, schema: Schema, y: Any, table: Encoded) -> Array | None:
        return None

    def _summarise(self, schema: Schema, x: Any, y: Array | None) -> ColumnSummary:
        return summarise(x, y)

    def _trained_story(self, story: Story) -> Story:
        return story

    def _learn(self, X: Any, y: Any) -> Training:
        schema, table = self._learn_schema(X)
        _refuse_too_few(table.x.shape[0])
        schema = self._learn_target(schema, y, table)
        if (name := getattr(y, "name", None)) is not None and self.__sklearn_tags__().target_tags.required:
            schema = replace(schema, target_name=plain(name))
        codes = self._encode_target(schema, y, table)
        return Training(schema, self._summarise(schema, table.x, codes), table.x, codes, table.index)

    def _pose(self, training: Training) -> Problem:
        options = Options(self, self._offer)
        story = self._tell(options, training)
        options.hyper.refuse_unused()
        coords = coordinates(story, training.schema, training.index, training.x.shape[0])
        return Problem(self._trained_story(story), story, training.x, training.y, coords)

    def build(self, X: Any, y: Any = None, explicit: bool = False) -> "pm.Model":
        """The PyMC model for this table: summed out, or with its coins or index as named variables."""
        return self._pose(self._learn(X, y)).build(explicit)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit by `method`. If it fails, an earlier fit is left as it was."""
        Options(self, self._offer)
        seed = seed_from(self.random_state)
        settings = Settings(self.method, self.draws, self.chains, seed, self.n_jobs, dict(self.sampler_kwargs or {}))
        training = self._learn(X, y)
        problem = self._pose(training)
        idata, blame = self._run(problem, settings)
        validate_data(self, X.to_frame() if isinstance(X, pd.Series) else X, skip_check_array=True)
        return self._adopt(training, problem, idata, blame)

    def _run(self, problem: Problem, settings: Settings) -> tuple[xr.DataTree, dict[str, Any]]:
        return fit_problem(problem, settings)

    def _adopt(self, training: Training, problem: Problem, idata: xr.DataTree, blame: dict[str, Any]) -> Self:
        self._training, self._problem, self._blame = training, problem, blame
        self._fitted_params = self.get_params(deep=False)
        self._sites = Options(self, self._offer).sites
        # A copy of its own, so that thinning or editing `idata_` cannot change the predictions.
        self._posterior = idata["posterior"].to_dataset().copy(deep=idata.attrs["method"] != "map")
        self.idata_ = idata
        self.converged_ = bool(idata.attrs["converged"])
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_problem")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._missing_ok
        return tags

    @property
    def _schema(self) -> Schema:
        check_is_fitted(self)
        return self._training.schema

    def _estimate(self, name: str) -> Any:
        """A parameter's posterior mean, which after MAP is its value."""
        check_is_fitted(self)
        return self._posterior[name].values.mean((0, 1))

    def _draws(self) -> list[Params]:
        """Thinned as for the training table, so that a row's result does not depend on its company."""
        return judging.thinned(judging.each_draw(self._problem.story, self._posterior), self._problem.x)

    def _encode(self, X: Any) -> Encoded:
        schema = self._schema
        frame, index = encoding.as_frame(X, type(self).__name__, mixed=self._kinds() is not None)
        validate_data(self, frame if index is not None else frame.to_numpy(), reset=False, skip_check_array=True)
        x, unseen = encoding.encode(frame, schema.columns, self._missing_ok)
        return Encoded(x, index, unseen)

    @property
    def model_(self) -> "pm.Model":
        """The summed-out PyMC model of the training table."""
        check_is_fitted(self)
        return self._problem.model

    @property
    def set_aside_(self) -> dict[Any, str]:
        """The columns that the model leaves out, each with the reason."""
        return {column.name: column.set_aside for column in self._schema.columns if column.set_aside}

    @property
    def target_name_(self) -> Any:
        return self._schema.target_name

    @property
    def rates_(self) -> dict[str, Any]:
        """The outlier rate by site. For the cells of a `NaiveBayes` it is one a column."""
        check_is_fitted(self)
        rates = site_rates(self._problem, self._posterior, self._blame)
        if np.ndim(rates.get("cells")):
            rates["cells"] = self._by_column(self._schema.widen(rates["cells"]))
        return {site: rates[site] for site in self._sites}

    def _by_column(self, values: Array) -> Any:
        return values if self._training.index is None else pd.Series(values, self._schema.names)

    def _need_site(self, site: str, error: type[Exception] = AttributeError) -> None:
        check_is_fitted(self)
        if site not in self._sites:
            raise error(
                f"This fit has no outliers at the site {site!r}. Its sites: {', '.join(self._sites) or 'none'}."
            )

    def _question(self, site: str) -> str:
        return "wrong" if site == "labels" and self._problem.judge.labels else site

    def _judged(self, site: str) -> Any:
        self._need_site(site)
        problem, question = self._problem, self._question(site)
        known = self._blame
        if question not in known:
            known = judging.average(problem.judge, self._draws(), problem.x, problem.y, [question])
        return labelled(known[question].copy(), self._training.index, self._schema)

    @property
    def label_error_proba_(self) -> Any:
        """For each training row, the probability that its label or response is wrong."""
        return self._judged("labels")

    @property
    def row_outlier_proba_(self) -> Any:
        """For each training row, the probability that it is junk."""
        return self._judged("rows")

    @property
    def cell_outlier_proba_(self) -> Any:
        """For each training cell, the probability that it is an outlier; 0 if it is missing or set aside."""
        return self._judged("cells")

    def outlier_proba(self, X: Any, y: Any = None, site: str | None = None) -> Any:
        """Judge any rows as the `*_proba_` attributes judge the training rows. `site` defaults to the first fitted."""
        check_is_fitted(self)
        if site is None and not self._sites:
            raise ValueError("This is a textbook fit (outliers=None), which has no outliers.")
        site = site or self._sites[0]
        self._need_site(site, ValueError)
        story, table = self._problem.judge, self._encode(X)
        if y is None and (site == "labels" or (story.generates_target and not story.class_model)):
            raise ValueError(f"Judging the site {site!r} needs y.")
        target = None if y is None else self._encode_target(self._schema, y, table)
        question = self._question(site)
        proba = judging.average(story, self._draws(), table.x, target, [question])[question]
        if site == "cells" and table.unseen is not None:
            proba[table.unseen] = 1.0
        return labelled(proba, table.index, self._schema)

    def compute_log_likelihood(self) -> xr.DataTree:
        """Add the group `log_likelihood`, one value a row, to `idata_`, and return that."""
        check_is_fitted(self)
        results.add_log_likelihood(self._problem, self.idata_)
        return self.idata_

    def sample_posterior_predictive(self, random_state: Any = None) -> xr.DataTree:
        """Add the group `posterior_predictive`, outliers included, to `idata_`, and return that."""
        check_is_fitted(self)
        results.add_predictive(self._problem, self.idata_, self._rng(random_state))
        return self.idata_

    def _rng(self, random_state: Any) -> np.random.Generator:
        return np.random.default_rng(seed_from(self.random_state if random_state is None else random_state))

    def simulate(self, n_samples: int | None = None, random_state: Any = None) -> Any:
        """A new table from one posterior draw, outliers included: X, or (X, y) for a model with a target.

        What the model takes as given, such as predictors and the lengths of texts, comes from the training rows:
        all of them in order, or `n_samples` picked at random.
        """
        check_is_fitted(self)
        rng, story, trained = self._rng(random_state), self._problem.judge, self._problem.x
        draws = self._draws()
        params = draws[rng.integers(len(draws))]
        rows = np.arange(trained.shape[0]) if n_samples is None else rng.integers(trained.shape[0], size=n_samples)
        if sparse.issparse(trained):
            chunks = np.array_split(rows, 1 + len(rows) * trained.shape[1] // _SIMULATED_CELLS_AT_ONCE)
            drawn = (simulate(story, params, np.nan_to_num(trained[chunk].toarray()), rng) for chunk in chunks)
            parts = [(sparse.csr_array(x), y) for x, y in drawn]
            X, y = sparse.vstack([x for x, _ in parts], format="csr"), np.concatenate([y for _, y in parts])
        else:
            x, y = simulate(story, params, np.nan_to_num(trained[rows]), rng)
            X = encoding.decode(x, self._schema)
            X = X if self._training.index is not None else X.to_numpy()
        if not story.generates_target:
            return X
        return X, self._schema.class_array[y] if story.class_model else y

    def describe_priors(self) -> str:
        """The fitted model's priors and fixed rates, one a line, in the table's units."""
        check_is_fitted(self)
        story = self._problem.judge
        lines = [f"{name}{list(p.dims) if p.dims else ''} ~ {p}".replace("'", "") for name, p in story.priors.items()]
        fixed = {f"{coin.name} = {coin.rate:g} (fixed)": None for coin in story.coins if not coin.priors}
        return "\n".join([*lines, *fixed])

    def summary(self, prob: float = 0.9) -> pd.DataFrame:
        """The rates and parameters, with central intervals. After MAP only the rates have one, and it is approximate."""
        check_is_fitted(self)
        if not 0 < prob < 1:
            raise ValueError(f"prob must lie between 0 and 1, not {prob!r}.")
        return parameter_table(self._problem, self._posterior, self._blame, prob)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit, with its training data, to one netCDF file that `inlier.load` and ArviZ open."""
        from inlier.saving import save

        check_is_fitted(self)
        save(self, path)


def _refuse_too_few(rows: int) -> None:
    if rows < 2:
        raise ValueError(f"Too few rows: the table has {rows} sample{'s' * (rows != 1)}, and a fit needs at least 2.")
