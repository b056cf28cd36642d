"""A `FormulaModel` as plain arrays over one unconstrained point, which needs no graph to be built or compiled.

The point holds the coefficients, then the groups' effects, and then the *outer* parameters: those beside the mean, and
those of the effects' distribution. Its variables have the names and shapes that they have in the PyMC model.
"""

from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from inlier.models.aliases import Array
from inlier.models.regression.basis import standardised
from inlier.models.regression.design import Grouping, Term, columns_of, spans
from inlier.models.regression.group_coins import RATE_PRIOR, chance_of_tails
from inlier.models.regression.model import FormulaModel
from inlier.models.regression.priors import WIDTH
from inlier.models.regression.syntax import term_name

NORMAL, HALF_NORMAL, HALF_STUDENT, GAMMA, BETA = range(5)
"""The kinds of prior. All but the first are on the log or the logit of their variable."""
_KINDS = {
    "HalfNormal": (HALF_NORMAL, {"sigma": 1}),
    "HalfStudentT": (HALF_STUDENT, {"sigma": 1, "nu": 2}),
    "HalfCauchy": (HALF_STUDENT, {"beta": 1}),
    "Gamma": (GAMMA, {"alpha": 1, "beta": 2}),
    "Beta": (BETA, {"alpha": 1, "beta": 2}),
}
_CAN_BE_CENSORED = ("gaussian", "lognormal", "weibull")


class Predictor(NamedTuple):
    """offset + columns · point[places], by row. One that is the same in all rows has a single row."""

    places: Array
    columns: Array
    offset: Array


class GroupEffects(NamedTuple):
    """A grouping's effects. Those of each column are normal around a multiple of the earlier columns'."""

    places: Array
    """By column and group. They are consecutive."""
    spread: Array
    """The places of each column's log sd, on the diagonal, and above it of those multiples, or else −1."""
    is_noncentred: Array
    """By column, whether the point holds standard normals in place of the effects."""
    rate: int
    """The place of the log odds of the groups' coin, or −1."""
    members: Array
    """Each row's group."""
    columns: Array

    def unfolded(self, outer: Array, own: Array) -> tuple[Array, Array]:
        """The effects and the standard normals, from points and their `own` entries of shape (..., column, group)."""
        effects, standard = np.zeros((2, *np.broadcast_shapes((*outer.shape[:-1], 1, 1), own.shape)))
        matrix = np.where(self.spread < 0, 0, outer[..., self.spread])
        for column, is_noncentred in enumerate(self.is_noncentred):
            mean = (matrix[..., :column, column, None] * effects[..., :column, :]).sum(axis=-2)
            sd, given = np.exp(matrix[..., column, column, None]), own[..., column, :]
            standard[..., column, :] = given if is_noncentred else (given - mean) / sd
            effects[..., column, :] = mean + sd * standard[..., column, :]
        return effects, standard


class FlatFormula:
    """`priors` has a row for each coordinate: its kind, and two numbers. The groups' effects have none there."""

    def __init__(self, model: FormulaModel) -> None:
        self.model, self._table = model, model.rows.predictors
        self.free: dict[str, Array] = {}
        """The places of each free variable, in its shape."""
        self._priors: list[Array] = []
        self._written: list[tuple[list[Term], Array, Array, Array]] = []
        self._bars: list[tuple[Grouping, slice, Array | None]] = []
        self.mean = self._mean()
        by_name: dict[str, list[Grouping]] = {}
        for grouping in model.design.groupings:
            by_name.setdefault(grouping.name, []).append(grouping)
        places = {name: self._effects_of(bars) for name, bars in by_name.items()}
        self.inner_size = sum(map(len, self._priors))
        self.others = {name: self._other(name) for name in model.likelihood.others}
        self.effects = {name: self._spread_of(bars, places[name]) for name, bars in by_name.items()}
        self.priors = np.concatenate([np.empty((0, 3)), *self._priors])
        self.is_bounded = self.priors[:, 0] != NORMAL

    @staticmethod
    def describes(model: FormulaModel) -> bool:
        """Classes beyond two, most censoring, and a user's prior on a coefficient need the PyMC model."""
        design, likelihood, priors = model.design, model.likelihood, model.priors
        by_group = [priors[term.name] for grouping in design.groupings for term in grouping.terms]
        others = {name: priors[name] for name in likelihood.others if name not in design.auxiliary}
        return (
            likelihood.has_a_mean
            and (model.rows.censoring is None or likelihood.name in _CAN_BE_CENSORED)
            and all(term.name in model.on_basis for term in design.common)
            and all(isinstance(prior, Real) or _is_known(prior, name == "psi") for name, prior in others.items())
            and all(prior.name == "Normal" and prior.args.keys() - {"mu"} == {"sigma"} for prior in by_group)
            and all(np.all(prior.args.get("mu", 0) == 0) and _is_known(prior.args["sigma"]) for prior in by_group)
        )

    @property
    def start(self) -> Array:
        """A level fit, with each scale at its prior's."""
        kind, first, second = self.priors.T
        is_scale = np.isin(kind, (HALF_NORMAL, HALF_STUDENT))
        return np.log(np.select([is_scale, self.is_bounded], [first, first / second], 1.0))

    def variables(self, points: Array) -> dict[str, Array]:
        """The free variables, and then the deterministic ones."""
        values = np.where(self.priors[:, 0] == BETA, special.expit(points), points) if points.size else points
        is_log = self.is_bounded & (self.priors[:, 0] != BETA)
        values[..., is_log] = np.exp(points[..., is_log])
        found = {name: values[..., places] for name, places in self.free.items()}
        for terms, places, to_written, at_zero in self._written:
            written = at_zero + points[..., places] @ to_written.T
            found |= {term_name(term.name): written[..., _of(term, span)] for term, span in spans(terms)}
        for name, effects in self.effects.items():
            found |= dict(self._of_grouping(name, effects, points))
        return found

    def _of_grouping(self, name: str, own: GroupEffects, points: Array) -> Iterator[tuple[str, Array]]:
        effects, standard = own.unfolded(points, points[..., own.places])
        identity = np.eye(len(own.places))
        loadings = own._replace(is_noncentred=np.ones(len(identity), bool)).unfolded(points, identity)[0]
        for grouping, columns, to_written in self._bars:
            if grouping.name != name:
                continue
            parts = effects[..., columns, :], loadings[..., columns, columns]
            effect, loading = (np.matrix_transpose(part if to_written is None else to_written @ part) for part in parts)
            for term, span in spans(grouping.terms):
                yield term_name(term.name), effect[..., _of(term, span)]
                if to_written is not None:
                    yield f"{term_name(term.name)}_sigma", np.linalg.norm(loading, axis=-2)[..., _of(term, span)]
                    yield f"{term_name(term.name)}_loadings", loading[..., _of(term, span)]
        if own.rate >= 0:
            yield f"{term_name(name)}_outlier_proba", chance_of_tails(points[..., own.rate, None], standard)

    def _add(self, count: int, prior: Any) -> Array:
        """The places of so many new coordinates. Their `prior` is Bambi's, or its row."""
        start, row = sum(map(len, self._priors)), np.ones((count, 3))
        if isinstance(prior, tuple):
            row[:] = prior
        else:
            row[:, 0], columns = _KINDS[prior.name]
            for key, column in columns.items():
                row[:, column] = prior.args[key]
        self._priors.append(row)
        return np.arange(start, start + count)

    def _on_basis(self, name: str, terms: list[Term], basis: Any, level: float, unit: float) -> Predictor:
        self.free[name] = places = self._add(len(basis.constant), (NORMAL, WIDTH, 1))
        centre = level * basis.constant
        self._written.append((terms, places, unit * basis.to_written, basis.to_written @ centre))
        return Predictor(places, unit * basis.columns, basis.columns @ centre)

    def _mean(self) -> Predictor:
        model, offset = self.model, self.model.design.offset(self._table)
        if not (terms := model.design.common):
            return Predictor(np.arange(0), np.empty((len(offset), 0)), offset)
        prior = model.priors[terms[0].name].args
        mean = self._on_basis("coefficients_standardised", terms, model.basis, prior["mu"], prior["sigma"] / WIDTH)
        return mean._replace(offset=mean.offset + offset)

    def _other(self, name: str) -> Predictor:
        model = self.model
        if terms := model.design.auxiliary.get(name):
            basis = standardised(columns_of(terms, self._table), self._table)
            return self._on_basis(f"{name}_standardised", terms, basis, model.priors[terms[0].name].args["mu"], 1.0)
        if isinstance(prior := model.priors[name], Real):
            with np.errstate(all="ignore"):
                return Predictor(np.arange(0), np.empty((1, 0)), model.likelihood.link_of(name).link(np.array([prior])))
        places = self._add(1, prior)
        self.free[name] = places[0]
        return Predictor(places, np.ones((1, 1)), np.zeros(1))

    def _effects_of(self, bars: list[Grouping]) -> Array:
        width = sum(term.width for bar in bars for term in bar.terms)
        return self._add(width * len(bars[0].groups), (NORMAL, np.inf, 1)).reshape(width, -1)

    def _spread_of(self, bars: list[Grouping], places: Array) -> GroupEffects:
        """Bars with the same groups are laid side by side, since they share a coin."""
        model, spread, is_noncentred, columns = self.model, np.full((len(places),) * 2, -1), list[bool](), []
        for bar in bars:
            first, x = len(is_noncentred), columns_of(bar.terms, self._table)
            basis = standardised(x, self._table) if bar.terms[0].name in model.on_basis else None
            columns.append(x if basis is None else basis.columns)
            self._bars.append((bar, slice(first, first + x.shape[1]), None if basis is None else basis.to_written))
            for term, span in spans(bar.terms, first):
                name, prior = term_name(term.name) + ("_standardised" if basis else ""), model.priors[term.name]
                sds, own = self._add(term.width, prior.args["sigma"]), np.arange(span.start, span.stop)
                spread[own, own], noncentred = sds, prior.noncentered is not False
                is_noncentred += [noncentred] * term.width
                shaped = slice(None) if basis or term.labels else 0
                self.free[f"{name}_sigma"] = sds[None] if basis else sds[shaped]
                if basis and span.start > first:
                    slopes = self._add((span.start - first) * term.width, (NORMAL, 1, 1)).reshape(-1, term.width)
                    self.free[f"{name}_slope"] = spread[first : span.start, span] = slopes
                self.free[f"{name}_offset" if noncentred else name] = places[span].T[:, shaped]
        rate = -1
        if model.has_group_coins:
            self.free[f"{term_name(bars[0].name)}_outlier_rate"] = rate = self._add(1, (BETA, *RATE_PRIOR))[0]
        index = bars[0].index(self._table)
        return GroupEffects(places, spread, np.array(is_noncentred), rate, index, np.hstack(columns))


def _is_known(prior: Any, is_share: bool = False) -> bool:
    return (
        getattr(prior, "name", None) in _KINDS
        and prior.dist is None
        and (prior.name == "Beta") == is_share
        and prior.args.keys() == _KINDS[prior.name][1].keys()
        and all(np.asarray(value).dtype.kind in "if" for value in prior.args.values())
    )


def _of(term: Term, span: slice) -> slice | int:
    return span if term.labels else span.start
