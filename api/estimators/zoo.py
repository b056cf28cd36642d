"""The arguments that every model of the zoo takes, and the way from a table to a fit. A subclass makes its story."""

from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import xarray as xr

from inlier.estimators.description import describe
from inlier.estimators.fitted import Fitted
from inlier.estimators.options import Options, Supported, engine_settings, seed_from
from inlier.inference import driver
from inlier.inference.interface import Results
from inlier.inference.settings import Settings
from inlier.inference.zoo import averaging
from inlier.inference.zoo.chunks import ChunkedProblem
from inlier.inference.zoo.problem import ZooProblem
from inlier.models.story import Story
from inlier.persistence.record import Record
from inlier.persistence.zoo_record import responsibilities_of, restore_hyperparameters, training_of, zoo_record
from inlier.tables import frames
from inlier.tables.encoder import Encoder
from inlier.tables.labelling import coordinates
from inlier.tables.training import Training

if TYPE_CHECKING:
    import pymc as pm


@dataclass(kw_only=True, eq=False, repr=False)
class ZooEstimator(Fitted):
    outliers: Any = None
    process: Literal["coin-flip", "one-inlier"] = "coin-flip"
    rate: Any = None
    label_noise: Literal["uniform", "confusion"] = "uniform"
    background: Literal["uniform", "marginal"] = "uniform"
    prior: Literal["weak", "flat"] | Mapping[str, Any] = "weak"
    bounds: Any = None
    strict: bool = False

    _supported: ClassVar[Supported]
    _private_state = tuple(Fitted.__annotations__)

    def _encoder(self) -> Encoder:
        """What this estimator wants of its table."""
        return Encoder(type(self).__name__)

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
        return ZooProblem(
            trained, story, training.x, training.y, coords, strict=options.strict, description=description
        )

    def _calibrated(self, trained: Story, predictive: Story, training: Training) -> tuple[Story, Story]:
        """What a default fit adds to its stories once they are made."""
        return trained, predictive

    def build(self, X: Any, y: Any = None, explicit: bool = False) -> "pm.Model":
        """The PyMC model for this table: summed out, or with its coins or index as named variables.

        Parameters
        ----------
        X : DataFrame or array_like
            One row a sample. The text models also take a sparse matrix, or a list of texts.
        y : array_like, optional
            The label or response of each row, if the model has one.
        explicit : bool, default False
            Whether the coins, the index and the true classes are named variables.

        Returns
        -------
        pymc.Model
            For `inlier.fit` or `pm.sample`. The estimator is not changed.
        """
        frames.refuse_dask(X, f"A PyMC model holds its rows, so build takes no Dask table. {frames.IN_MEMORY}")
        return self._make_problem(self._encoder().learn(X, y)).build(explicit)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit by `method`. If it fails, an earlier fit is left as it was.

        Parameters
        ----------
        X : DataFrame or array_like
            One row a sample. The text models also take a sparse matrix, or a list of texts.
        y : array_like, optional
            The label or response of each row, if the model has one.

        Returns
        -------
        estimator
            Itself, fitted.
        """
        options = Options(self, self._supported)  # A wrong argument is refused before a large table is read.
        settings, encoder = engine_settings(self, seed_from(self.random_state)), self._encoder()
        if frames.is_dask(X):
            from inlier.tables.chunked.learning import learn_partitions

            options.refuse_unchunkable(settings.method)
            training, chunks = learn_partitions(encoder, X, y)
            problem = self._make_problem(replace(training, chunks=chunks))
            results = driver.fit(
                ChunkedProblem(**vars(problem), chunks=chunks, class_sizes=training.class_sizes), settings
            )
        else:
            training = encoder.learn(X, y)
            problem = self._make_problem(training)
            results = self._run(problem, settings)
        posterior = results.idata["posterior"].to_dataset()
        self._refuse_if_useless(training, problem, posterior)
        self._keep(self, training, problem, posterior, results.responsibilities)
        self._publish(results.idata)
        return self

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
        self._posterior, self._responsibilities = posterior.copy(deep=True), deepcopy(responsibilities)
        numbers: list[Any] = list(range(posterior.sizes["chain"] * posterior.sizes["draw"]))
        self._averaged_draws = training.default("judging_draws", lambda: averaging.thinned(numbers, problem.x))

    def _publish(self, idata: xr.DataTree) -> None:
        super()._publish(idata)
        training = self._training
        self.n_features_in_ = 1 if training.schema.from_text else len(training.schema.inputs or training.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if (names := frames.feature_names(training.columns)) is not None:
            self.feature_names_in_ = names

    def _to_record(self) -> Record:
        values, arrays, _ = zoo_record(self._training, self._story.priors, self._responsibilities)
        return Record(
            {"params": self._arguments} | values, arrays, xr.DataTree.from_dict({"posterior": self._posterior})
        )

    def _restore(self, record: Record) -> None:
        """Become the fit that was recorded, whatever the present parameters are."""
        fitted = object.__new__(type(self))
        fitted.__dict__.update(vars(self) | record.values["params"])
        training, posterior = training_of(record), record.idata["posterior"].to_dataset()
        problem = fitted._make_problem(training)
        restore_hyperparameters(problem.predictive.priors, record)
        for name, prior in problem.story.priors.items():
            if posterior[name].shape[2:] != prior.shape:
                raise ValueError(f"the draws of {name} have the wrong shape")
        self._keep(fitted, training, problem, posterior, responsibilities_of(record))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
