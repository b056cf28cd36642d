"""The arguments that every estimator takes, and the way from a table to a fit. A subclass tells its story."""

import os
from abc import abstractmethod
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.utils.validation import check_is_fitted, validate_data

from inlier.estimators.fitted import Fitted
from inlier.estimators.options import Offer, Options, engine_settings, seed_from
from inlier.inference.settings import Settings
from inlier.inference.zoo import responsibilities
from inlier.inference.zoo.engines import fit_problem
from inlier.inference.zoo.problem import Problem
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import ColumnSummary, summarise
from inlier.models.story import Story
from inlier.tables import encoding, frames, targets
from inlier.tables.encoding import Encoded
from inlier.tables.labelling import coordinates
from inlier.tables.schema import Schema
from inlier.tables.training import Training

if TYPE_CHECKING:
    import pymc as pm


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(Fitted):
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
        frame, named = frames.as_frame(X)
        refuse_too_few(len(frame))
        columns = encoding.learn_columns(frame, self._kinds())
        x, _ = encoding.encode(frame, columns, self._missing_ok)
        x = encoding.set_aside_uninformative(x, columns, self._keeps_redundant_columns())
        return Schema(columns), Encoded(x, frame.index, frame.columns) if named else Encoded(x)

    def _encode(self, X: Any) -> Encoded:
        schema = self._schema
        frame, named = frames.as_frame(X)
        self._check_columns(frame.columns if named else None, frame.shape[1])
        x, unseen = encoding.encode(frame, schema.columns, self._missing_ok)
        return Encoded(x, frame.index if named else None, unseen=unseen)

    def _check_columns(self, columns: pd.Index | None, width: int) -> None:
        if columns is not None and self._training.columns is not None:
            frames.refuse_other_columns(columns, self._training.columns)
        else:
            header = pd.DataFrame(np.empty((0, width)), columns=frames.feature_names(columns))
            validate_data(self, header, reset=False, skip_check_array=True)

    def _kinds(self) -> dict[Any, str] | None:
        return None

    def _keeps_redundant_columns(self) -> bool:
        return False

    def _learn_target(self, schema: Schema, y: Any, table: Encoded) -> Schema:
        return schema

    def _summarise(self, schema: Schema, x: Any, y: Array | None) -> ColumnSummary:
        return summarise(x, y)

    def _trained_story(self, story: Story) -> Story:
        return story

    def _learn(self, X: Any, y: Any) -> Training:
        schema, table = self._learn_schema(X)
        refuse_too_few(table.x.shape[0])
        schema = self._learn_target(schema, y, table)
        codes = self._encode_target(schema, y, table)
        if codes is not None:
            schema = replace(schema, target_name=targets.name_of(y))
        return Training(schema, self._summarise(schema, table.x, codes), table.x, codes, table.index, table.columns)

    def _pose(self, training: Training) -> Problem:
        options = Options(self, self._offer)
        story = self._tell(options, training)
        options.hyper.refuse_unused()
        coords = coordinates(story, training.schema, training.index, training.x.shape[0])
        return Problem(self._trained_story(story), story, training.x, training.y, coords)

    def build(self, X: Any, y: Any = None, explicit: bool = False) -> "pm.Model":
        """The PyMC model for this table: summed out, or with its coins or index as named variables."""
        frames.refuse_dask(X, f"A PyMC model holds its rows, so build takes no Dask table. {frames.IN_MEMORY}")
        return self._pose(self._learn(X, y)).build(explicit)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit by `method`. If it fails, an earlier fit is left as it was."""
        Options(self, self._offer)  # A wrong argument is refused before a large table is read.
        settings = engine_settings(self, seed_from(self.random_state))
        if frames.is_dask(X):
            from inlier.tables.chunked.fitting import fit_partitions

            fit_partitions(self, X, y, settings)
            return self
        training = self._learn(X, y)
        problem = self._pose(training)
        return self._adopt(training, problem, *self._run(problem, settings))

    def _run(self, problem: Problem, settings: Settings) -> tuple[xr.DataTree, dict[str, Any]]:
        return fit_problem(problem, settings)

    def _adopt(self, training: Training, problem: Problem, idata: xr.DataTree, blame: dict[str, Any]) -> Self:
        self._training, self._problem = training, problem
        self._fitted_params = deepcopy(self.get_params(deep=False))
        self._sites = Options(self, self._offer).sites
        # A copy of its own, so that thinning or editing `idata_` cannot change the predictions.
        self._posterior, self._blame = idata["posterior"].to_dataset().copy(deep=True), deepcopy(blame)
        numbers: list[Any] = list(range(self._posterior.sizes["chain"] * self._posterior.sizes["draw"]))
        self._judging_draws = training.default("judging_draws", lambda: responsibilities.thinned(numbers, problem.x))
        self.idata_ = idata
        self.converged_ = bool(idata.attrs["converged"])
        self.n_features_in_ = 1 if training.schema.from_text else len(training.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if (names := frames.feature_names(training.columns)) is not None:
            self.feature_names_in_ = names
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit, with its training data, to one netCDF file that `inlier.load` and ArviZ open."""
        from inlier.persistence.netcdf import save

        check_is_fitted(self)
        save(self, path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._missing_ok
        return tags


def refuse_too_few(rows: int) -> None:
    if rows < 2:
        raise ValueError(f"Too few rows: the table has {rows} sample{'s' * (rows != 1)}, and a fit needs at least 2.")
