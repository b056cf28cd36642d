"""The likelihoods that `Regression` offers: the values that each can produce, its links and its other parameters.

Bambi defines them, and a test holds these tables to it. It takes longer to import than most fits take.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import special

from inlier.models.aliases import Array
from inlier.models.wording import argument

type Values = Literal["real", "positive", "share", "count", "successes", "classes"]


class LinkFunction(NamedTuple):
    name: str
    link: Callable[[Any], Any]
    linkinv: Callable[[Any], Any]


@dataclass
class DefaultPrior:
    """It has the fields of `bambi.Prior`, and serves wherever one does."""

    name: str
    args: dict[str, Any]
    noncentered: bool | None = None
    dist: None = field(default=None, repr=False)


_LINKS = {
    link.name: link
    for link in (
        LinkFunction("identity", np.positive, np.positive),
        LinkFunction("log", np.log, np.exp),
        LinkFunction("inverse", lambda mean: 1 / mean, lambda eta: 1 / eta),
        LinkFunction("logit", special.logit, special.expit),
        LinkFunction("probit", special.ndtri, special.ndtr),
        LinkFunction("cloglog", lambda p: np.log(-np.log1p(-p)), lambda eta: -np.expm1(-np.exp(np.minimum(eta, 700)))),
        LinkFunction("softmax", np.log, special.softmax),
    )
}
_OF_SIZES, _OF_CHANCES = ("identity", "log", "inverse"), ("logit", "probit", "cloglog")
_OF_COUNTS, _OF_SHARES = ("log", "identity", "cloglog"), (*_OF_CHANCES, "identity")
# The values, the links with the default first, and the parameters beside the mean.
FAMILIES: dict[str, tuple[Values, tuple[str, ...], tuple[str, ...]]] = {
    "gaussian": ("real", _OF_SIZES, ("sigma",)),
    "t": ("real", _OF_SIZES, ("sigma", "nu")),
    "bernoulli": ("classes", _OF_SHARES, ()),
    "binomial": ("successes", _OF_SHARES, ()),
    "categorical": ("classes", ("softmax",), ()),
    "cumulative": ("classes", _OF_CHANCES, ()),
    "poisson": ("count", _OF_COUNTS[:2], ()),
    "negativebinomial": ("count", _OF_COUNTS, ("alpha",)),
    "gamma": ("positive", ("inverse", "identity", "log"), ("alpha",)),
    "beta": ("share", _OF_CHANCES, ("kappa",)),
    "lognormal": ("positive", _OF_SIZES, ("sigma",)),
    "weibull": ("positive", ("log", "identity", "inverse"), ("alpha",)),
    "zero_inflated_poisson": ("count", _OF_COUNTS[:2], ("psi",)),
    "zero_inflated_negativebinomial": ("count", _OF_COUNTS, ("psi", "alpha")),
    "zero_inflated_binomial": ("successes", _OF_SHARES, ("psi",)),
    "hurdle_poisson": ("count", _OF_COUNTS[:2], ("psi",)),
    "hurdle_negativebinomial": ("count", _OF_COUNTS, ("psi", "alpha")),
    "hurdle_gamma": ("positive", ("log", "identity", "inverse"), ("psi", "alpha")),
    "hurdle_lognormal": ("positive", _OF_SIZES, ("sigma", "psi")),
}
_PRIORS: dict[str, tuple[str, dict[str, float]]] = {
    "sigma": ("HalfNormal", {"sigma": 1.0}),
    "nu": ("Gamma", {"alpha": 2.0, "beta": 0.1}),
    "alpha": ("HalfCauchy", {"beta": 1.0}),
    "kappa": ("HalfCauchy", {"beta": 1.0}),
    "psi": ("Beta", {"alpha": 2.0, "beta": 2.0}),
    "threshold": ("Normal", {"mu": 0.0, "sigma": 1.0}),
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
        if not isinstance(self.name, str) or self.name not in FAMILIES:
            raise ValueError(f"{argument('family')} must be one of {', '.join(FAMILIES)}; not {self.name!r}.")
        links = FAMILIES[self.name][1]
        if self.link is not None and (not isinstance(self.link, str) or self.link not in links):
            raise ValueError(
                f"{argument('link')} must be one of {', '.join(links)} for the {self.name} family; not {self.link!r}."
            )

    @property
    def values(self) -> Values:
        return FAMILIES[self.name][0]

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

    @staticmethod
    def link_of(parameter: str) -> LinkFunction:
        """For a parameter beside the mean."""
        return _LINKS["logit" if parameter == "psi" else "log"]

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
    def link_function(self) -> LinkFunction:
        return _LINKS[self.link or FAMILIES[self.name][1][0]]

    @property
    def others(self) -> list[str]:
        """The names of its parameters beside the mean."""
        return list(FAMILIES[self.name][2])

    @property
    def parent(self) -> str:
        """Bambi's name for the mean."""
        return "p" if self.values in ("classes", "successes") else "mu"

    @property
    def default_priors(self) -> dict[str, Any]:
        """For its parameters beside the mean."""
        names = ["threshold"] if self.name == "cumulative" else sorted(self.others, key="psi".__eq__)
        return {name: DefaultPrior(_PRIORS[name][0], dict(_PRIORS[name][1])) for name in names}

    @property
    def is_hurdle_count(self) -> bool:
        return self.name in ("hurdle_poisson", "hurdle_negativebinomial")

    def cannot_produce(self, y: Array, trials: Array | None) -> Array:
        if self.values == "real":
            return np.zeros(len(y), dtype=bool)
        if self.values in ("positive", "share"):
            return (y < 0) | ((y == 0) & (not self.has_zeros)) | ((y >= 1) & (self.values == "share"))
        return (y < 0) | (y != np.round(y)) | (y > (2**53 if trials is None else trials))


def is_prior(value: Any) -> bool:
    """A user who has one of Bambi's has imported it."""
    return isinstance(value, DefaultPrior) or ("bambi" in sys.modules and isinstance(value, sys.modules["bambi"].Prior))


def as_bambi(value: Any) -> Any:
    """What is stored holds Bambi's priors, and no class of this package."""
    import bambi

    if not isinstance(value, DefaultPrior):
        return value
    arguments = {name: as_bambi(one) for name, one in value.args.items()}
    return bambi.Prior(value.name, noncentered=value.noncentered, **arguments)
