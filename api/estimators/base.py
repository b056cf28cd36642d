"""What every estimator shares: the sampling arguments, the summary, saving and pickling."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
import xarray as xr
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from inlier.estimators.options import probability
from inlier.estimators.parameter_table import LabelledDraws, with_diagnostics
from inlier.persistence.record import Record
from inlier.pickling import PickledAsRecord


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(PickledAsRecord, BaseEstimator, ABC):
    """A subclass's `fit` sets its private state, which `_to_record` and `_restore` store, and then calls `_publish`."""

    method: Literal["map", "laplace", "nuts", "gibbs"] = "map"
    draws: int = 1000
    chains: int = 4
    sampler_kwargs: dict[str, Any] | None = None
    random_state: Any = None
    n_jobs: int | None = None

    @abstractmethod
    def _estimates(self, prob: float) -> pd.DataFrame:
        """The columns of `summary` that every method has."""

    @abstractmethod
    def _summarised_draws(self) -> list[LabelledDraws]:
        """Under the labels that they have in `_estimates`."""

    @property
    def _arguments(self) -> dict[str, Any]:
        """As they were when it was fitted."""
        return self._fitted_params

    def __sklearn_is_fitted__(self) -> bool:
        return any(name in vars(self) for name in self._private_state)

    def _publish(self, idata: xr.DataTree) -> None:
        """Set the public attributes."""
        self.idata_ = idata

    @property
    def idata_(self) -> xr.DataTree:
        check_is_fitted(self)
        return self._idata

    @idata_.setter
    def idata_(self, idata: xr.DataTree) -> None:
        self._idata = idata

    @property
    def converged_(self) -> bool:
        return bool(self.idata_.attrs["converged"])

    def summary(self, prob: float = 0.9) -> pd.DataFrame:
        """The rates and parameters, with central intervals and, if there are draws, their diagnostics.

        Parameters
        ----------
        prob : float, default 0.9
            The probability within each interval. After MAP at most the rates have one, an approximate one.

        Returns
        -------
        DataFrame
            One row a number, with the columns `estimate`, `lower`, `upper` and `note`. Any method but MAP adds `sd`,
            and ArviZ's `r_hat`, `ess_bulk` and `ess_tail`, which are NaN unless the draws are Markov chains.
        """
        check_is_fitted(self)
        estimates, method = self._estimates(probability("prob", prob)), self._arguments["method"]
        if method == "map":
            return estimates
        return with_diagnostics(estimates, self._summarised_draws(), are_chains=method != "laplace")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit, with its training data, to one netCDF file that `inlier.load` and ArviZ open.

        Parameters
        ----------
        path : str or path-like
            Where to write it. If that fails, an older file there stays as it was.
        """
        from inlier.persistence.netcdf import write_fit

        check_is_fitted(self)
        # A user's subclass is saved as the estimator that it extends.
        kind: Any = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("inlier."))
        record, idata, names = self._to_record(), self.idata_.copy(), kind._get_param_names()
        for name, group in record.idata.children.items():
            idata[name] = group.to_dataset()
        arguments = {name: value for name, value in self._arguments.items() if name in names}
        write_fit(kind.__name__, Record(record.values | {"params": arguments}, record.arrays, idata), path)

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(idata := vars(self).get("_idata"), xr.DataTree):
            idata.load()  # Plain arrays outlast releases of xarray, as its lazy wrappers may not.
        return super().__getstate__()
