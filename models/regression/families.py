"""The likelihoods that `Regression` offers. Bambi defines each; this says what values it can produce."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from inlier.models.aliases import Array, Tensor
from inlier.models.wording import argument

type Values = Literal["real", "positive", "share", "count", "successes", "classes"]

_VALUES: dict[str, Values] = {
    "gaussian": "real",
    "t": "real",
    "bernoulli": "classes",
    "binomial": "successes",
    "categorical": "classes",
    "cumulative": "classes",
    "poisson": "count",
    "negativebinomial": "count",
    "gamma": "positive",
    "beta": "share",
    "lognormal": "positive",
    "weibull": "positive",
    "zero_inflated_poisson": "count",
    "zero_inflated_negativebinomial": "count",
    "zero_inflated_binomial": "successes",
    "hurdle_poisson": "count",
    "hurdle_negativebinomial": "count",
    "hurdle_gamma": "positive",
    "hurdle_lognormal": "positive",
}
_IN_WORDS = {
    "positive": "numbers above 0",
    "share": "numbers between 0 and 1, with neither end",
    "count": "whole numbers from 0",
    "successes": "whole numbers from 0 to the trials",
    "classes": "two classes",
}
STRAY = -1
"""Stands for a response that a discrete family cannot produce."""


@dataclass(frozen=True)
class ResponseFamily:
    name: str
    link: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in _VALUES:
            raise ValueError(f"{argument('family')} must be one of {', '.join(_VALUES)}; not {self.name!r}.")
        family = _of_bambi(self.name)
        links = family.SUPPORTED_LINKS[family.likelihood.parent]
        if self.link is not None and (not isinstance(self.link, str) or self.link not in links):
            raise ValueError(
                f"{argument('link')} must be one of {', '.join(links)} for the {self.name} family; not {self.link!r}."
            )

    @property
    def values(self) -> Values:
        return _VALUES[self.name]

    @property
    def values_in_words(self) -> str:
        return "numbers from 0" if self.values == "positive" and self.has_zeros else _IN_WORDS[self.values]

    @property
    def has_zeros(self) -> bool:
        """Whether zeros have a chance of their own, 1 − psi."""
        return self.name.startswith(("zero_inflated", "hurdle"))

    @property
    def is_of_logs(self) -> bool:
        """Whether the formula gives the mean of the response's log."""
        return self.name.endswith("lognormal")

    def link_of(self, parameter: str) -> Any:
        """Bambi's, for a parameter beside the mean."""
        return _of_bambi(self.name).link[parameter]

    def expected(self, parent: Array, others: dict[str, Array]) -> Array:
        """The mean of a response, from the parameter that the formula gives."""
        mean = np.exp(parent + others["sigma"] ** 2 / 2) if self.is_of_logs else parent
        if self.name == "hurdle_poisson":
            mean = mean / -np.expm1(-mean)
        elif self.name == "hurdle_negativebinomial":
            mean = mean / -np.expm1(-others["alpha"] * np.log1p(mean / others["alpha"]))
        return others["psi"] * mean if self.has_zeros else mean

    @property
    def has_a_mean(self) -> bool:
        """If not, it has a probability for each class."""
        return self.name not in ("categorical", "cumulative")

    @property
    def link_function(self) -> Any:
        """Bambi's, with `name`, `link` and `linkinv`."""
        family = _of_bambi(self.name)
        if self.link is not None:
            family.link = family.link | {family.likelihood.parent: self.link}
        return family.link[family.likelihood.parent]

    @property
    def others(self) -> list[str]:
        """The names of its parameters beside the mean."""
        return list(_of_bambi(self.name).auxiliary_parameters) if self.has_a_mean else []

    @property
    def parent(self) -> str:
        """Bambi's name for the mean."""
        return _of_bambi(self.name).likelihood.parent

    @property
    def default_priors(self) -> dict[str, Any]:
        """Bambi's, for its parameters beside the mean."""
        return dict(_of_bambi(self.name).default_priors)

    def mean_of(self, eta: Tensor) -> Tensor:
        """For classes, the probability of each. The cumulative family's `eta` is taken from each threshold."""
        from bambi.backend import links

        if self.name == "categorical":
            return pt.special.softmax(pt.concatenate([pt.zeros_like(eta[:, :1]), eta], axis=1), axis=1)
        name = self.link_function.name
        mean = ({"log": pt.exp, "inverse": pt.reciprocal}.get(name) or getattr(links, name))(eta)
        if self.name != "cumulative":
            return mean
        return pt.concatenate([mean[:, :1], mean[:, 1:] - mean[:, :-1], 1 - mean[:, -1:]], axis=1)

    def cannot_produce(self, y: Array, trials: Array | None) -> Array:
        if self.values == "real":
            return np.zeros(len(y), dtype=bool)
        if self.values in ("positive", "share"):
            return (y < 0) | ((y == 0) & (not self.has_zeros)) | ((y >= 1) & (self.values == "share"))
        return (y < 0) | (y != np.round(y)) | (y > (2**53 if trials is None else trials))

    def distribution(self, mean: Tensor, others: dict[str, Tensor], trials: Any, errors: Any = None) -> Tensor:
        """Of a good response."""
        kind, parameters = self.in_pymc(mean, others, trials, errors)
        return kind.dist(**parameters)

    @property
    def is_hurdle_count(self) -> bool:
        return self.name in ("hurdle_poisson", "hurdle_negativebinomial")

    def log_hurdle_count(self, y: Tensor, psi: Tensor, **parameters: Tensor) -> Tensor:
        """PyMC's truncates by the cdf, whose gradient takes a minute to compile. The chance of 0 is all it needs."""
        count = (pm.NegativeBinomial if "alpha" in parameters else pm.Poisson).dist(**parameters)
        return pt.where(pt.eq(y, 0), pt.log1p(-psi), pt.log(psi) + pm.logp(count, y) - pt.log1mexp(pm.logp(count, 0)))

    def in_pymc(
        self, mean: Tensor, others: dict[str, Tensor], trials: Any, errors: Any = None
    ) -> tuple[Any, dict[str, Any]]:
        """PyMC's distribution, and its arguments. Beside known `errors`, sigma is the sd of the true values."""
        if errors is not None:
            others = others | {"sigma": pt.sqrt(others["sigma"] ** 2 + errors**2)}
        if not self.has_a_mean:
            return pm.Categorical, {"p": mean}
        if self.name.endswith("gamma"):  # Bambi goes by way of the sd, on which one of PyTensor's rewrites fails aloud.
            return pm.HurdleGamma if self.has_zeros else pm.Gamma, others | {"beta": others["alpha"] / mean}
        family = _of_bambi(self.name)
        parameters = {family.likelihood.parent: mean, **others}
        if trials is not None:
            parameters["n"] = trials
        elif hasattr(family, "transform_backend_kwargs"):
            parameters = family.transform_backend_kwargs(parameters)
        return getattr(pm, family.likelihood.name), parameters


def _of_bambi(name: str) -> Any:
    from bambi.defaults import get_builtin_family

    return get_builtin_family(name)
