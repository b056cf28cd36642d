"""The sum's side of the Taylor check: small worlds, simulated and scored with NumPy and SciPy and none of the zoo."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import optimize, stats
from scipy.special import expit, log_expit, logsumexp, softmax

from inlier.models.aliases import Array, Params

BOUNDS = (-6.0, 6.0)
_LOG_BOX = -np.log(BOUNDS[1] - BOUNDS[0])
_FIXED_POINT_STEPS = 500


class Sample(NamedTuple):
    x: Array
    y: Any = None


@dataclass(frozen=True)
class Scenario(ABC):
    """Parameters go by the names of the PyMC model's free variables."""

    columns: int = 2
    classes: int = 1
    site: ClassVar[str]

    @property
    def options(self) -> dict[str, Any]:
        """The estimator's arguments that describe this world."""
        return {}

    @abstractmethod
    def truth(self, rng: np.random.Generator) -> Params:
        """Random parameter values."""

    @abstractmethod
    def _draw(self, params: Params, rows: int, rate: float, rng: np.random.Generator) -> Sample: ...

    @abstractmethod
    def log_p(self, params: Params, sample: Sample) -> Array:
        """Each entry's log-likelihood as an inlier."""

    @abstractmethod
    def log_q(self, params: Params, sample: Sample) -> Any:
        """Each entry's log-likelihood as an outlier, or the one that they share."""

    def log_trusted(self, params: Params, sample: Sample) -> Array:
        """The log-likelihood of whatever no coin touches."""
        return np.zeros(1)

    def table(self, x: Array) -> Array:
        """The columns as the estimator takes them."""
        return x

    def simulate(self, params: Params, rows: int, rate: float, rng: np.random.Generator) -> Sample:
        """Drawn again until every class occurs, since an estimator learns its classes from the labels."""
        while True:
            sample = self._draw(params, rows, rate, rng)
            if self.classes == 1 or len(np.unique(sample.y)) == self.classes:
                return sample

    def small(self) -> "tuple[Scenario, dict[str, Any], dict[str, Any]]":
        """A world with two parameters, the options that fix their priors, and those priors in SciPy."""
        raise NotImplementedError

    def at(self, first: Any, second: Any) -> Params:
        """All the parameters of the small world, from its two."""
        raise NotImplementedError

    def two_of(self, draws: Params) -> tuple[Array, Array]:
        """The inverse of `at`, for draws of shape (chain, draw, ...)."""
        first, second = (draws[name].reshape(draws[name].shape[:2]) for name in self.small()[2])
        return first, second

    def maximise_sum(self, near: Params, sample: Sample) -> Params:
        raise NotImplementedError


def _spoil(good: Array, bad: Array, rate: float, rng: np.random.Generator, whole_rows: bool = False) -> Array:
    return np.where(rng.random((len(good), 1) if whole_rows else good.shape) < rate, bad, good)


def _mirrored(half: Array) -> Array:
    """Predictors whose centre is 0, so that the model's centred intercept is the intercept."""
    if len(half) > 10_000:  # A long column's median is taken from a sample, which ties keep at 0.
        half = np.where(np.abs(half) < 0.1, 0.0, half)
    return np.vstack([half, -half])


@dataclass(frozen=True)
class Rows(Scenario):
    """A normal's mean. Its scale is 1, unless the parameters hold a precision."""

    site = "rows"
    scale_argument: str = "scale"

    @property
    def options(self) -> dict[str, Any]:
        return {"bounds": BOUNDS, self.scale_argument: 1.0}

    def truth(self, rng: np.random.Generator) -> Params:
        return {"mean": rng.uniform(1, 2, self.columns)}

    def _draw(self, params: Params, rows: int, rate: float, rng: np.random.Generator) -> Sample:
        shape = rows, self.columns
        return Sample(_spoil(rng.normal(params["mean"], size=shape), rng.uniform(*BOUNDS, shape), rate, rng, True))

    def log_p(self, params: Params, sample: Sample) -> Array:
        return stats.norm.logpdf(sample.x, params["mean"], np.ravel(params.get("precision", 1.0)) ** -0.5).sum(1)

    def log_q(self, params: Params, sample: Sample) -> Any:
        return self.columns * _LOG_BOX

    def small(self) -> tuple[Scenario, dict[str, Any], dict[str, Any]]:
        options = {"scale": None, "prior": {"mean": (0, 2), "scale": (2, 1)}}
        return Rows(1), options, {"mean": stats.norm(0, 2), "precision": stats.gamma(2)}

    def at(self, first: Any, second: Any) -> Params:
        return {"mean": np.array([first]), "precision": np.array([[second]])}

    def maximise_sum(self, near: Params, sample: Sample) -> Params:
        """Mean shift (eq. 10)."""
        for _ in range(_FIXED_POINT_STEPS):
            near = {"mean": softmax(self.log_p(near, sample)) @ sample.x}
        return near


@dataclass(frozen=True)
class _Regression(Scenario):
    site = "labels"

    def _line(self, params: Params, x: Array) -> Array:
        return x @ params["coef"] + params["centred_intercept"]

    def small(self) -> tuple[Scenario, dict[str, Any], dict[str, Any]]:
        priors = {"coef": stats.norm(0, 2), "centred_intercept": stats.norm(0, 1)}
        return type(self)(1, self.classes), {"prior": {"coef": (0, 2), "intercept": (0, 1)}}, priors

    def at(self, first: Any, second: Any) -> Params:
        return {"coef": np.array([first]), "centred_intercept": np.array(second)}


@dataclass(frozen=True)
class ResponseScenario(_Regression):
    """A line with errors of scale 1."""

    @property
    def options(self) -> dict[str, Any]:
        return {"bounds": BOUNDS, "scale": 1.0}

    def truth(self, rng: np.random.Generator) -> Params:
        return {"coef": rng.uniform(0.5, 1, self.columns), "centred_intercept": np.array(rng.uniform(1, 1.5))}

    def _draw(self, params: Params, rows: int, rate: float, rng: np.random.Generator) -> Sample:
        x = _mirrored(rng.uniform(-1, 1, (rows // 2, self.columns)))
        return Sample(x, _spoil(rng.normal(self._line(params, x)), rng.uniform(*BOUNDS, rows), rate, rng))

    def log_p(self, params: Params, sample: Sample) -> Array:
        return stats.norm.logpdf(sample.y, self._line(params, sample.x))

    def log_q(self, params: Params, sample: Sample) -> Any:
        return _LOG_BOX

    def maximise_sum(self, near: Params, sample: Sample) -> Params:
        """Least squares, reweighted by each row's density: eq. 10 for a line."""
        design = np.column_stack([sample.x, np.ones(len(sample.x))])
        for _ in range(_FIXED_POINT_STEPS):
            weighted = design.T * softmax(self.log_p(near, sample))
            line = np.linalg.solve(weighted @ design, weighted @ sample.y)
            near = {"coef": line[:-1], "centred_intercept": line[-1]}
        return near


@dataclass(frozen=True)
class LogisticLabels(_Regression):
    """Logistic regression with two classes."""

    classes: int = 2
    max_norm: ClassVar[float] = 2.0

    def truth(self, rng: np.random.Generator) -> Params:
        return {"coef": rng.uniform(2, 3, self.columns), "centred_intercept": np.array(rng.uniform(-0.5, 0.5))}

    def _draw(self, params: Params, rows: int, rate: float, rng: np.random.Generator) -> Sample:
        x = _mirrored(rng.normal(size=(rows // 2, self.columns)))
        return Sample(x, _spoil(rng.binomial(1, expit(self._line(params, x))), rng.integers(2, size=rows), rate, rng))

    def log_p(self, params: Params, sample: Sample) -> Array:
        return log_expit((2 * sample.y - 1) * self._line(params, sample.x))

    def log_q(self, params: Params, sample: Sample) -> Any:
        return -np.log(2)

    def maximise_sum(self, near: Params, sample: Sample) -> Params:
        """The minimum-classification-error fit (eq. 2), which lies on the circle of radius `max_norm`."""

        def on_circle(point: Array) -> Params:
            coef = self.max_norm * np.array([np.cos(point[0]), np.sin(point[0])])
            return {"coef": coef, "centred_intercept": point[1]}

        def error(point: Array) -> tuple[float, Array]:
            params = on_circle(point)
            right, (across, up) = np.exp(self.log_p(params, sample)), params["coef"]
            pull = (2 * sample.y - 1) * right * (1 - right)
            return -right.sum(), -np.array([pull @ sample.x @ [-up, across], pull.sum()])

        rough = optimize.minimize(error, [np.arctan2(*near["coef"][::-1]), near["centred_intercept"]], jac=True)
        # Values place a maximum only to the root of rounding error. The gradient's zero places it in full.
        return on_circle(optimize.root(lambda point: error(point)[1], rough.x, tol=1e-14).x)


@dataclass(frozen=True)
class DiscriminantLabels(Scenario):
    """Normal classes. An entry is a row with its label, and an outlier keeps the row."""

    site = "labels"
    classes: int = 2
    shared: bool = True

    def truth(self, rng: np.random.Generator) -> Params:
        precision = np.eye(self.columns) * rng.uniform(0.5, 2, (self.classes, 1, self.columns))
        return {
            "class_weights": rng.dirichlet(np.full(self.classes, 20)),
            "mean": rng.normal(size=(self.classes, self.columns)),
            "precision": precision[0] if self.shared else precision,
        }

    def _scales(self, params: Params) -> Array:
        return np.broadcast_to(params["precision"].diagonal(axis1=-2, axis2=-1) ** -0.5, params["mean"].shape)

    def _draw(self, params: Params, rows: int, rate: float, rng: np.random.Generator) -> Sample:
        true = rng.choice(self.classes, rows, p=params["class_weights"])
        x = rng.normal(params["mean"][true], self._scales(params)[true])
        return Sample(x, _spoil(true, rng.integers(self.classes, size=rows), rate, rng))

    def _joint(self, params: Params, x: Array) -> Array:
        by_class = stats.norm.logpdf(x[:, None], params["mean"], self._scales(params)).sum(-1)
        return by_class + np.log(params["class_weights"])

    def log_p(self, params: Params, sample: Sample) -> Array:
        return self._joint(params, sample.x)[np.arange(len(sample.y)), sample.y]

    def log_q(self, params: Params, sample: Sample) -> Any:
        return logsumexp(self._joint(params, sample.x), axis=1) - np.log(self.classes)
