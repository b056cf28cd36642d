"""The arguments that every estimator shares: check them, and turn them into processes."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from inlier.inference.settings import Settings
from inlier.models.priors.hyperparameters import Axes, Hyperparameters
from inlier.models.processes.base import RATE_NAMES, LabelProcess, RowProcess
from inlier.models.processes.coin import Coin
from inlier.models.processes.confusion import Confusion
from inlier.models.processes.index import Index
from inlier.models.processes.uniform_labels import UniformLabels
from inlier.models.wording import argument, model_name, phrase, setting
from inlier.tables.frames import IN_MEMORY
from inlier.tables.schema import shown


@dataclass(frozen=True)
class Supported:
    """The combinations that one estimator takes."""

    coin_sites: tuple[str, ...]
    one_inlier_site: str | None = None
    confusion: bool = False
    marginal: bool = False
    textbook: bool = True

    def __str__(self) -> str:
        offers = [setting(outliers=None)] if self.textbook else []
        if self.coin_sites:
            together = f", alone or {phrase('in a tuple', 'with commas')}" if len(self.coin_sites) > 1 else ""
            offers.append(f"{setting(process='coin-flip')} on {', '.join(map(repr, self.coin_sites))}{together}")
        if self.one_inlier_site:
            offers.append(f"{setting(process='one-inlier')} on {self.one_inlier_site!r} alone")
        if self.confusion:
            offers.append(f"{setting(label_noise='confusion')} with a coin flip on 'labels'")
        if self.marginal:
            offers.append(f"{setting(background='marginal')} for 'cells'")
        return "; ".join(offers)


def positive(name: str, value: Any, shape: tuple[int, ...] = ()) -> Any:
    """A positive argument as an array of `shape`, or None."""
    if value is None:
        return None
    try:
        array = np.broadcast_to(np.asarray(value, float), shape)
    except (TypeError, ValueError):
        array = np.zeros(1)
    if not ((array > 0) & np.isfinite(array)).all():
        each = f", or one for each of the {shape[0]} columns" if shape else ""
        raise ValueError(f"{argument(name)} must be a positive number{each}, not {shown(value)}.")
    return array.copy() if shape else float(array)


def probability(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"{argument(name)} must lie between 0 and 1, not {shown(value)}.")
    return float(value)


def whole_number(name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise ValueError(f"{argument(name)} must be a whole number, 1 or more, not {shown(value)}.")
    return int(value)


def need_site(site: Any, sites: tuple[str, ...], error: type[Exception] = ValueError) -> None:
    if not isinstance(site, str) or site not in sites:
        raise error(f"This fit has no outliers at the site {shown(site)}. Its sites: {', '.join(sites) or 'none'}.")


def given_kinds(kinds: Any) -> dict[Any, str]:
    if not isinstance(kinds, Mapping | None):
        raise ValueError(f"kinds must be a dict from column to kind, not {shown(kinds)}.")
    return dict(kinds or {})


def seed_from(random_state: Any) -> int | None:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None:
        return None
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    raise ValueError(
        f"{argument('random_state')} must be a whole number, 0 or more{phrase(', a NumPy generator or None', '')}; "
        f"not {shown(random_state)}."
    )


def workers(n_jobs: Any) -> int | None:
    if not isinstance(n_jobs, int | np.integer | None) or n_jobs == 0:
        raise ValueError(
            f"{argument('n_jobs')} must be a whole number other than 0{phrase(', or None', '')}; not {shown(n_jobs)}."
        )
    return None if n_jobs is None else int(n_jobs)


def engine_settings(estimator: Any, seed: int | None, tries_again: bool = False) -> Settings:
    n_jobs, extras = workers(estimator.n_jobs), estimator.sampler_kwargs
    if not isinstance(extras, Mapping | None):
        raise ValueError(f"sampler_kwargs must be a dict or None, not {shown(extras)}.")
    method, draws, chains = estimator.method, estimator.draws, estimator.chains
    return Settings(method, draws, chains, seed, n_jobs, dict(extras or {}), tries_again=tries_again)


class Options:
    def __init__(self, estimator: Any, supported: Supported) -> None:
        outliers = estimator.outliers
        named = () if outliers is None else outliers if isinstance(outliers, tuple | list) else (outliers,)
        self.sites: tuple[str, ...] = tuple(dict.fromkeys(map(str, named)))
        self.one_inlier = estimator.process == "one-inlier"
        self.confusion = estimator.label_noise == "confusion"
        self.trains_by_counts = getattr(estimator, "training", None) == "counts"
        self._name = type(estimator).__name__
        self.marginal = estimator.background == "marginal"
        if refused := self._not_offered(estimator, supported):
            raise ValueError(
                f"{model_name(type(estimator).__name__)} does not offer {refused}. It offers: {supported}."
            )
        self._rates = self._fixed_rates(estimator.rate)
        if not isinstance(estimator.prior, str | Mapping):
            raise ValueError(f"prior must be 'weak', 'flat' or a dict, not {shown(estimator.prior)}.")
        self.hyper = Hyperparameters(estimator.prior, tolerant=bool(self.sites))
        if not isinstance(estimator.strict, bool | np.bool_):
            raise ValueError(f"strict must be True or False, not {shown(estimator.strict)}.")
        self.strict_because = "" if estimator.strict else self._implies_strict(estimator)
        self.strict = bool(estimator.strict or self.strict_because)

    def _implies_strict(self, estimator: Any) -> str:
        reasons = {
            setting(outliers=None): not self.sites,
            setting(process="one-inlier"): self.one_inlier,
            setting(prior="flat"): self.hyper.flat,
            "a given scale": getattr(estimator, "scale", None) is not None,
            "a fixed rate": self._rates.keys() == set(self.sites),
        }
        return next((reason for reason, holds in reasons.items() if holds), "")

    def _not_offered(self, estimator: Any, supported: Supported) -> str | None:
        choices = {
            "process": ("coin-flip", "one-inlier"),
            "label_noise": ("uniform", "confusion")[: 1 + supported.confusion],
            "background": ("uniform", "marginal")[: 1 + supported.marginal],
        }
        for name, known in choices.items():
            if getattr(estimator, name) not in known:
                return setting(**{name: getattr(estimator, name)})
        pairing = f"{setting(outliers=estimator.outliers)} with {setting(process=estimator.process)}"
        if self.confusion and (self.one_inlier or "labels" not in self.sites):
            return f"{setting(label_noise='confusion')} for {pairing}"
        if not self.sites:
            return None if supported.textbook else setting(outliers=None)
        offered = (
            self.sites == (supported.one_inlier_site,)
            if self.one_inlier
            else set(self.sites) <= set(supported.coin_sites)
        )
        return None if offered else pairing

    def _fixed_rates(self, rate: Any) -> dict[str, float]:
        with_rate = [] if self.one_inlier else [s for s in self.sites if not (s == "labels" and self.confusion)]
        if rate is None or not self.sites:
            return {}
        if not with_rate:
            raise ValueError(
                f"{argument('rate')} must be {phrase('None', 'left out')} here: a one-inlier index and a confusion "
                "matrix have no rate to fix."
            )
        rates = dict(rate) if isinstance(rate, Mapping) else dict.fromkeys(with_rate, rate)
        for site, value in rates.items():
            if site not in with_rate:
                raise ValueError(
                    f"{argument('rate')} names the site {site!r}, but the sites with a rate are: "
                    f"{', '.join(with_rate)}."
                )
            if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
                raise ValueError(
                    f"{argument('rate')} must be a number from 0 to 1, {phrase('a dict of them', 'one')} by site, or "
                    f"{phrase('None', 'left out')}; not {shown(value)}."
                )
        return {site: float(value) for site, value in rates.items() if value is not None}

    def refuse_unchunkable(self, method: str) -> None:
        if self.one_inlier and set(self.sites) - {"cells"}:
            raise ValueError(
                f"The rows of this one-inlier {self._name} compete with each other, so it cannot take a "
                f"Dask table chunk by chunk. {IN_MEMORY}"
            )
        if method != "map":
            raise ValueError(
                f"{setting(method=method)} needs too many passes for a Dask table, which takes "
                f"{setting(method='map')}. {IN_MEMORY}"
            )

    def coin(self, site: str, axes: Axes | None = None, suffix: str = "", default: float | None = None) -> Coin:
        """Its rate is the user's, else `default`, else learned."""
        if (rate := self._rates.get(site, default)) is not None:
            return Coin(site, rate, suffix)
        return Coin(site, self.hyper.rate(RATE_NAMES[site], axes or {}), suffix)

    def on_rows(self, site: str) -> RowProcess | None:
        """The process at a site that has one entry a row."""
        if site not in self.sites:
            return None
        return Index(site) if self.one_inlier else self.coin(site)

    def on_labels(self, classes: int) -> LabelProcess | None:
        if self.confusion:
            return Confusion(self.hyper.confusion(classes))
        return UniformLabels(process) if (process := self.on_rows("labels")) else None
