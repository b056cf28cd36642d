"""What the models of the zoo share: their arguments, the way from a table to a fit, and what a fit answers."""

from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import clone, is_regressor
from sklearn.utils.validation import check_is_fitted, validate_data

from inlier.estimators.base import Estimator
from inlier.estimators.description import describe
from inlier.estimators.options import Options, Supported, engine_settings, need_site, seed_from
from inlier.estimators.parameter_table import LabelledDraws, parameter_draws, parameter_table
from inlier.estimators.shared_help import with_shared_help
from inlier.estimators.simulating import simulated_table
from inlier.estimators.weights import learn_weighted
from inlier.inference import driver
from inlier.inference.interface import Results
from inlier.inference.settings import Settings
from inlier.inference.zoo import averaging, optional_groups
from inlier.inference.zoo.chunks import ChunkedProblem, Chunks
from inlier.inference.zoo.problem import ZooProblem
from inlier.inference.zoo.rates import site_rates
from inlier.models.aliases import Params
from inlier.models.data import Data
from inlier.models.story import Story
from inlier.persistence.record import Record
from inlier.persistence.zoo_record import responsibilities_of, restore_hyperparameters, training_of, zoo_record
from inlier.tables import frames
from inlier.tables.encoder import Encoder
from inlier.tables.encoding import Encoded
from inlier.tables.labelling import coordinates, labelled
from inlier.tables.schema import Schema
from inlier.tables.training import Training

if TYPE_CHECKING:
    import pymc as pm

ONE_STAGE = "Only a default fit with outliers on its labels has a judge; this is one joint model."
_FIT_A_SAMPLE = "Fit a sample of the rows in memory."


@with_shared_help
@dataclass(kw_only=True, eq=False, repr=False)
class ZooEstimator(Estimator):
    """A subclass makes its story. A fit's answers read no argument, so `set_params` cannot change them."""

    outliers: Any = None
    process: Literal["coin-flip", "one-inlier"] = "coin-flip"
    rate: Any = None
    label_noise: Literal["uniform", "confusion"] = "uniform"
    background: Literal["uniform", "marginal"] = "uniform"
    prior: Literal["weak", "flat"] | Mapping[str, Any] = "weak"
    bounds: Any = None
    strict: bool = False

    _supported: ClassVar[Supported]
    _private_state = (
        "_training",
        "_problem",
        "_fitted_encoder",
        "_posterior",
        "_averaged_draws",
        "_responsibilities",
        "_sites",
        "_fitted_params",
    )

    def _encoder(self) -> Encoder:
        """What this estimator wants of its table."""
        return Encoder(type(self).__name__)

    def _learn(self, X: Any, y: Any, sample_weight: Any) -> Training:
        options = Options(self, self._supported)
        if sample_weight is not None and options.one_inlier and set(options.sites) - {"cells"}:
            raise ValueError(
                f"The rows of this {type(self).__name__} compete to be the inlier: it takes no sample_weight."
            )
        return learn_weighted(self._encoder(), X, y, sample_weight)

    @abstractmethod
    def _make_story(self, options: Options, training: Training) -> Story:
        """Put families and processes together."""

    def _make_problem(self, training: Training) -> ZooProblem:
        options = Options(self, self._supported)
        story = self._make_story(options, training)
        options.hyper.refuse_unused()
        coords = coordinates(story, training.schema, training.index, training.x.shape[0])
        trained = replace(story, cells=None) if options.trains_by_counts else story
        if not options.strict:
            trained, story = self._calibrated(trained, story, training)
        description = describe(options, story, training)
        return ZooProblem(trained, story, training.data, coords, strict=options.strict, description=description)

    def _calibrated(self, trained: Story, predictive: Story, training: Training) -> tuple[Story, Story]:
        """What a default fit adds to its stories once they are made."""
        return trained, predictive

    def build(
        self,
        X: Any,
        y: Any = None,
        explicit: bool = False,
        stage: Literal["fit", "judge"] = "fit",
        sample_weight: Any = None,
    ) -> "pm.Model":
        """The PyMC model for this table: summed out, or with its coins or index as named variables.

        {training_rows}
        explicit : bool, default False
            Whether the coins, the index and the true classes are named variables. A regression's judge has its slips
            summed out, so the explicit form of a default regression is its strict model.
        stage : {"fit", "judge"}, default "fit"
            A default classifier or regression judges its labels with one model, and is then fitted as another.
        {sample_weight}

        Returns
        -------
        pymc.Model
            For `inlier.fit` or `pm.sample`. The estimator is not changed.
        """
        frames.refuse_dask(X, f"A PyMC model holds its rows, so build takes no Dask table. {frames.IN_MEMORY}")
        if stage not in ("fit", "judge"):
            raise ValueError(f"stage must be 'fit' or 'judge', not {stage!r}.")
        stages = self._make_problem(self._learn(X, y, sample_weight)).stages
        if explicit and is_regressor(self) and "judge" in stages and stage == "fit":
            return clone(self).set_params(strict=True).build(X, y, explicit=True, sample_weight=sample_weight)
        if stage not in stages:
            raise ValueError(f"There is no stage {stage!r}. {ONE_STAGE}")
        return stages[stage].build(explicit)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit by `method`. If it fails, an earlier fit is left as it was.

        {training_rows}
        {sample_weight}

        Returns
        -------
        estimator
            Itself, fitted.
        """
        options = Options(self, self._supported)  # A wrong argument is refused before a large table is read.
        settings = engine_settings(self, seed_from(self.random_state))
        if frames.is_dask(X):
            from inlier.tables.chunked.learning import learn_partitions

            if sample_weight is not None:
                raise ValueError(f"fit takes no sample_weight with a Dask table. {frames.IN_MEMORY}")
            options.refuse_unchunkable(settings.method)
            training, chunks = learn_partitions(self._encoder(), X, y)
            problem = self._make_problem(replace(training, chunks=chunks))
            results = driver.fit(self._on_chunks(problem, chunks, training), settings)
        else:
            training = self._learn(X, y, sample_weight)
            problem = self._make_problem(training)
            results = self._run(problem, settings)
        posterior = results.idata["posterior"].to_dataset()
        self._refuse_if_useless(training, problem, posterior)
        self._keep(self, training, problem, posterior, results.responsibilities)
        self._publish(results.idata)
        return self

    def _on_chunks(self, problem: ZooProblem, chunks: Chunks, training: Training) -> ZooProblem:
        return ChunkedProblem(**vars(problem), chunks=chunks, class_sizes=training.class_sizes)

    def _run(self, problem: ZooProblem, settings: Settings) -> Results:
        return driver.fit(problem, settings)

    def _refuse_if_useless(self, training: Training, problem: ZooProblem, posterior: xr.Dataset) -> None:
        """Raise if the fit is known to answer wrongly."""

    def _keep(
        self, fitted: Self, training: Training, problem: ZooProblem, posterior: xr.Dataset, responsibilities: Any
    ) -> None:
        """Set the private state. `fitted` has the arguments of the fit."""
        self._training, self._problem, self._fitted_encoder = training, problem, fitted._encoder()
        self._fitted_params = deepcopy({field.name: getattr(fitted, field.name) for field in fields(fitted)})
        self._sites = Options(fitted, self._supported).sites
        # A copy of its own, so that thinning or editing `idata_` cannot change the predictions.
        self._posterior: xr.Dataset = posterior.copy(deep=True)
        self._responsibilities: dict[str, Any] = deepcopy(responsibilities)
        numbers: list[Any] = list(range(posterior.sizes["chain"] * posterior.sizes["draw"]))
        # Thinned as for the training table, so that a row's result does not depend on the rows that come with it.
        if training.defaults.judging_draws is None:
            training.defaults.judging_draws = averaging.thinned(numbers, problem.x)
        self._averaged_draws = training.defaults.judging_draws

    def _publish(self, idata: xr.DataTree) -> None:
        super()._publish(idata)
        training = self._training
        self.n_features_in_ = 1 if training.schema.from_text else len(training.schema.inputs or training.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if (names := frames.feature_names(training.columns)) is not None:
            self.feature_names_in_ = names

    def _to_record(self) -> Record:
        values, arrays, _ = zoo_record(self._training, self._story.priors, self._responsibilities)
        arrays |= {} if self._training.weights is None else {"weights": self._training.weights}
        return Record(
            {"params": self._arguments} | values, arrays, xr.DataTree.from_dict({"posterior": self._posterior})
        )

    def _restore(self, record: Record) -> None:
        """Become the fit that was recorded, whatever the present parameters are."""
        fitted = object.__new__(type(self))
        fitted.__dict__.update(vars(self) | record.values["params"])
        training = replace(training_of(record), weights=record.arrays.get("weights"))
        posterior = record.idata["posterior"].to_dataset()
        problem = fitted._make_problem(training)
        restore_hyperparameters(problem.predictive.priors, record)
        for name, prior in problem.story.priors.items():
            if posterior[name].shape[2:] != prior.shape:
                raise ValueError(f"the draws of {name} have the wrong shape")
        self._keep(fitted, training, problem, posterior, responsibilities_of(record))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = hasattr(self, "kinds")
        return tags

    def _encode(self, X: Any) -> Encoded:
        """New rows, in the form of the training rows."""
        schema = self._schema
        frame, named = frames.as_frame(X)
        self._check_columns(frame.columns if named else None, frame.shape[1])
        return self._fitted_encoder.encode(frame, schema, named)

    def _check_columns(self, columns: pd.Index | None, width: int) -> None:
        if columns is not None and self._training.columns is not None:
            frames.refuse_other_columns(columns, self._training.columns)
        else:
            header = pd.DataFrame(np.empty((0, width)), columns=frames.feature_names(columns))
            validate_data(self, header, reset=False, skip_check_array=True)

    @property
    def _story(self) -> Story:
        check_is_fitted(self)
        return self._problem.predictive

    @property
    def _schema(self) -> Schema:
        check_is_fitted(self)
        return self._training.schema

    def _estimate(self, name: str) -> Any:
        """A parameter's posterior mean, which after MAP is its value."""
        check_is_fitted(self)
        return self._posterior[name].values.mean((0, 1))

    def _draws(self) -> list[Params]:
        draws = averaging.each_draw(self._problem.story, self._posterior)
        return [draws[number] for number in self._averaged_draws]

    @property
    def model_(self) -> "pm.Model":
        """The summed-out PyMC model of the training table."""
        self._need_rows("model_", "Call build on a sample of the rows.", AttributeError)
        return self._problem.stages["fit"].model

    @property
    def judge_model_(self) -> "pm.Model":
        """The summed-out PyMC model that judges the labels or responses."""
        self._need_rows("judge_model_", "Call build on a sample of the rows.", AttributeError)
        if "judge" not in self._problem.stages:
            raise AttributeError(f"There is no judge_model_. {ONE_STAGE}")
        return self._problem.stages["judge"].model

    @property
    def set_aside_(self) -> dict[Any, str]:
        """The columns that the model leaves out, each with the reason."""
        named = zip(self._schema.columns, self._training.names, strict=True)
        return {name: column.set_aside for column, name in named if column.set_aside}

    @property
    def target_name_(self) -> Any:
        """The name of the training target, if it had one."""
        return self._schema.target_name

    @property
    def rates_(self) -> dict[str, Any]:
        """The outlier rate by site. For cells it is one a column, except in the text models."""
        check_is_fitted(self)
        rates = site_rates(self._problem, self._posterior, self._responsibilities)
        if np.ndim(rates.get("cells", 0)):
            by_column, training = self._schema.widen(rates["cells"]), self._training
            rates["cells"] = by_column if training.index is None else pd.Series(by_column, training.names)
        return {site: rates[site] for site in self._sites}

    def _need_site(self, site: str) -> None:
        check_is_fitted(self)
        need_site(site, self._sites, AttributeError)

    def _need_rows(self, what: str, advice: str, error: type[Exception] = ValueError) -> None:
        check_is_fitted(self)
        if not self._training.x.shape[0]:
            raise error(f"A fit on a Dask table keeps no rows, and {what} needs them. {advice}")

    def _lazily(self, method: str, X: Any, y: Any = None, **options: Any) -> Any:
        from inlier.tables.chunked.answers import lazily

        return lazily(self, method, X, y, **options)

    def _score_partitions(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        from inlier.tables.chunked.answers import score

        if sample_weight is not None:
            raise ValueError("score takes no sample_weight with a Dask table.")
        return score(self, X, y)

    def _refuse_dependent_rows(self) -> None:
        if self._story.rows_are_dependent:
            raise ValueError(f"Here the rows given compete to be the inlier, so chunks will not do. {frames.IN_MEMORY}")

    def _question(self, site: str) -> str:
        return "wrong" if site == "labels" and self._problem.predictive.labels else site

    def _training_proba(self, site: str) -> Any:
        self._need_site(site)
        self._need_rows("this attribute", f"Call outlier_proba(X, y, site={site!r}), which is lazy.", AttributeError)
        known = self._responsibilities.get(self._question(site))
        proba = self._judged(self._training.data, site) if known is None else known.copy()
        return self._labelled(proba, self._training.index)

    def _judged(self, data: Data, site: str) -> Any:
        question, story = self._question(site), self._problem.predictive
        return averaging.allowing_for_populations(
            story, averaging.average(story, self._draws(), data, [question]), data.x
        )[question]

    def _labelled(self, values: Any, index: pd.Index | None) -> Any:
        return labelled(values, index, self._schema, self._training.names)

    @property
    def label_error_proba_(self) -> Any:
        """For each training row, the probability that its label or response is wrong."""
        return self._training_proba("labels")

    @property
    def row_outlier_proba_(self) -> Any:
        """For each training row, the probability that it is junk."""
        return self._training_proba("rows")

    @property
    def cell_outlier_proba_(self) -> Any:
        """For each training cell, the probability that it is an outlier; 0 if it is missing or set aside."""
        return self._training_proba("cells")

    def outlier_proba(self, X: Any, y: Any = None, site: Literal["labels", "rows", "cells"] | None = None) -> Any:
        """Judge any rows as the `*_proba_` attributes judge the training rows.

        {new_rows}
        y : array_like, optional
            Their labels or responses, which the site "labels" needs.
        site : {"labels", "rows", "cells"}, optional
            By default, the first in `outliers`.

        Returns
        -------
        array, Series or DataFrame
            A probability for each row, or for each cell.
        """
        check_is_fitted(self)
        if site is None and not self._sites:
            raise ValueError("This is a textbook fit (outliers=None), which has no outliers.")
        chosen = site or self._sites[0]
        need_site(chosen, self._sites)
        if frames.is_dask(X):
            self._refuse_dependent_rows()
            return self._lazily("outlier_proba", X, y if self._story.generates_target else None, site=chosen)
        story, table = self._problem.predictive, self._encode(X)
        if y is None and (chosen == "labels" or (story.generates_target and not story.class_model)):
            raise ValueError(f"Judging the site {chosen!r} needs y.")
        target = None if y is None else self._fitted_encoder.encode_target(self._schema, y, table)
        proba = self._judged(Data(table.x, target), chosen)
        if chosen == "cells" and table.unseen is not None:
            proba[table.unseen] = 1.0
        return self._labelled(proba, table.index)

    def compute_log_likelihood(self) -> xr.DataTree:
        """Add the group `log_likelihood`, one value a row, to `idata_`, and return that.

        Returns
        -------
        xarray.DataTree
            `idata_` itself.
        """
        self._need_rows("compute_log_likelihood", _FIT_A_SAMPLE)
        self._problem.add_log_likelihood(self.idata_)
        self.idata_["log_likelihood"].load()
        return self.idata_

    def sample_posterior_predictive(self, random_state: Any = None) -> xr.DataTree:
        """Add the group `posterior_predictive`, outliers included, to `idata_`, and return that.

        Parameters
        ----------
        random_state : int or numpy.random.Generator, optional
            By default, the estimator's own.

        Returns
        -------
        xarray.DataTree
            `idata_` itself.
        """
        self._need_rows("sample_posterior_predictive", _FIT_A_SAMPLE)
        optional_groups.add_predictive(self._problem, self.idata_, self._rng(random_state))
        self.idata_["posterior_predictive"].load()
        return self.idata_

    def loo_pit(self) -> xr.Dataset:
        """Where each value lies in the predictions made without its row: uniform on (0, 1) if the model suits.

        This is `az.loo_pit`, which by itself takes only models with one observed value a row.

        Returns
        -------
        xarray.Dataset
            `x` by row and feature if the model generates the columns, and `y` by row if it has a target.
        """
        self._need_rows("loo_pit", _FIT_A_SAMPLE)
        if self._fitted_params["method"] == "map":
            raise ValueError("loo_pit needs posterior draws. Fit with method='laplace' or 'nuts'.")
        if "log_likelihood" not in self.idata_.children:
            self.compute_log_likelihood()
        if "posterior_predictive" not in self.idata_.children:
            self.sample_posterior_predictive()
        return optional_groups.loo_pit(self.idata_)

    def _rng(self, random_state: Any) -> np.random.Generator:
        chosen = self._fitted_params["random_state"] if random_state is None else random_state
        return np.random.default_rng(seed_from(chosen))

    def simulate(self, n_samples: int | None = None, random_state: Any = None) -> Any:
        """A new table from one posterior draw, outliers included: X, or (X, y) for a model with a target.

        What the model takes as given, such as predictors and the lengths of texts, comes from the training rows:
        all of them in order, or `n_samples` picked at random, in proportion to their weights.

        Parameters
        ----------
        n_samples : int, optional
            How many rows. By default, as many as were fitted.
        random_state : int or numpy.random.Generator, optional
            By default, the estimator's own.

        Returns
        -------
        table, or tuple of table and array
            In the form that the training table had.
        """
        self._need_rows("simulate", _FIT_A_SAMPLE)
        rng, draws = self._rng(random_state), self._draws()
        return simulated_table(self._problem, self._training, draws[rng.integers(len(draws))], n_samples, rng)

    def describe_priors(self) -> str:
        """The fitted model's priors and fixed rates, one a line, in the table's units."""
        story = self._story
        lines = [f"{name}{list(p.dims) if p.dims else ''} ~ {p}".replace("'", "") for name, p in story.priors.items()]
        fixed = {f"{coin.name} = {coin.value({}):g} (fixed)": None for coin in story.coins if not coin.priors}
        return "\n".join([*lines, *fixed])

    def _estimates(self, prob: float) -> pd.DataFrame:
        return parameter_table(self._problem, self._posterior, self._responsibilities, prob)

    def _summarised_draws(self) -> list[LabelledDraws]:
        return parameter_draws(self._problem, self._posterior)
