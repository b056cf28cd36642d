"""A `FormulaModel` as a PyMC model, which is its definition."""

from collections import defaultdict
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from bambi.backend.utils import get_distribution_from_prior

from inlier.models.aliases import Tensor
from inlier.models.distributions.safe_logp import censored_logp
from inlier.models.judge.judge import Judgement
from inlier.models.regression.basis import standardised
from inlier.models.regression.design import INTERCEPT, Grouping, Term, columns_of, spans
from inlier.models.regression.distributions import draw_hurdle_count, in_pymc, log_hurdle_count, mean_of
from inlier.models.regression.families import is_prior
from inlier.models.regression.group_coins import DOF, RATE_PRIOR, WIDENING
from inlier.models.regression.model import ROWS, FormulaModel, judged_data
from inlier.models.regression.priors import WIDTH
from inlier.models.regression.syntax import term_name
from inlier.models.tolerance.wrapping import Request, with_coins


def to_pymc(
    model: FormulaModel, coin: Request | None = None, judgement: Judgement | None = None
) -> tuple[pm.Model, list[str]]:
    """The model, and what was chosen for its coin. After a `judgement` it has weights in place of a coin."""
    return _FormulaBuilder(*(getattr(model, one.name) for one in fields(model))).build(coin, judgement)


class _FormulaBuilder(FormulaModel):
    def build(self, coin: Request | None, judgement: Judgement | None = None) -> tuple[pm.Model, list[str]]:
        rows, likelihood = self.rows, self.likelihood
        with pm.Model(coords={ROWS: np.arange(len(rows))} | self.coords_and_dims[0]) as model:
            eta, level = self._common()
            if self.design.offsets:
                eta += self._for_each_class(self.design.offset(rows.predictors))
            standard: dict[str, list[Tensor]] = defaultdict(list)
            for grouping in self.design.groupings:
                effects = self._correlated if grouping.terms[0].name in self.on_basis else self._independent
                eta += effects(grouping, standard[term_name(grouping.name)])
            for name in standard if self.has_group_coins else ():
                _flip_coins(name, standard[name])
            if likelihood.name == "cumulative":
                eta = self._thresholds(level) - eta[:, None]
            others = {name: self._other(name) for name in likelihood.others}
            kind, parameters = in_pymc(likelihood, mean_of(likelihood, eta), others, rows.trials, rows.errors)
            if judgement is not None or rows.weights is not None or (likelihood.is_hurdle_count and coin is None):
                self._observe_weighted(kind, parameters, judgement)
            elif rows.censoring is None:
                kind(self.name, **parameters, observed=rows.y, dims=ROWS)
            else:
                pm.Censored(self.name, kind.dist(**parameters), *rows.limits, observed=rows.y, dims=ROWS)
        return (model, []) if coin is None else with_coins(model, {self.name: coin})

    def _other(self, name: str) -> Any:
        """A parameter beside the mean: one number, or by its own formula one for each row."""
        if not (terms := self.design.auxiliary.get(name)):
            return _drawn(name, self.priors[name])
        basis = standardised(columns_of(terms, self.rows.predictors), self.rows.predictors)
        parameters = pm.Normal(f"{name}_standardised", 0, WIDTH, shape=len(basis.constant))
        parameters += self.priors[terms[0].name].args["mu"] * basis.constant
        written = pt.dot(basis.to_written, parameters)
        for term, span in spans(terms):
            pm.Deterministic(term_name(term.name), written[span if term.labels else span.start], dims=self._dims(term))
        eta = pt.dot(basis.columns, parameters)
        return pt.sigmoid(eta) if self.likelihood.link_of(name).name == "logit" else pt.exp(eta)

    def _observe_weighted(self, kind: Any, parameters: dict[str, Any], judgement: Judgement | None) -> None:
        """log-likelihood = weight · (kept · log p(y) + repaired_weight · log p(repaired)). Draws are good values."""
        rows, data = self.rows, judged_data(judgement) if judgement else {}
        judged = [pm.Data(f"{self.name}_{part}", values, dims=ROWS) for part, values in data.items()]

        def good(*values: Tensor, size: Any = None) -> Tensor:
            return kind.dist(**dict(zip(parameters, values, strict=False)), size=size)

        def log_good(y: Tensor, values: tuple[Tensor, ...]) -> Tensor:
            if self.likelihood.is_hurdle_count:
                return log_hurdle_count(y, **dict(zip(parameters, values, strict=False)))
            dist = good(*values)
            y = y.astype(dist.dtype)
            if rows.censoring is None:
                return pm.logp(dist, y)
            lower, upper = pt.where(rows.censoring < 0, y, -np.inf), pt.where(rows.censoring > 0, y, np.inf)
            return censored_logp(dist, lower, upper, y)

        def logp(y: Tensor, *values: Tensor) -> Tensor:
            if judged:
                kept, repaired, *weight = judged
                # A response that is left out may be one that the family cannot produce.
                total = kept * log_good(pt.where(kept > 0, y, repaired), values)
                total = total + weight[0] * log_good(repaired, values) if weight else total
            else:
                total = log_good(y, values)
                total.name = f"{y.name}_logprob"  # By this, a coin tells the weights from the density.
            return total if rows.weights is None else pt.as_tensor(rows.weights) * total

        def drawn(*values: Tensor) -> Tensor:
            if self.likelihood.is_hurdle_count:
                dist = draw_hurdle_count(**dict(zip(parameters, values, strict=False)), size=values[-1])
            else:
                dist = good(*values[:-1], size=values[-1])
            return dist if rows.censoring is None else pt.clip(dist, *rows.limits)

        cores = ",".join("()" if self.likelihood.has_a_mean else "(class)" for _ in parameters)
        options = {"dist": drawn, "logp": logp, "signature": f"{cores}->()"}
        pm.CustomDist(self.name, *parameters.values(), **options, observed=rows.y, dims=ROWS)

    @property
    def _class_shape(self) -> tuple[int, ...]:
        return (len(self.classes) - 1,) if self._by_class else ()

    def _for_each_class(self, values: Any) -> Any:
        return values[..., None] if self._by_class else values

    def _common(self) -> tuple[Tensor, Any]:
        """Their part of the linear predictor, and its value where all their columns are 0."""
        terms, basis, shape = self._ordered_terms, self.basis, self._class_shape
        # A level that is not on the basis has a prior of its own, and is added afterwards.
        first = int(bool(terms) and terms[0].name == INTERCEPT and INTERCEPT not in self.on_basis)
        terms, columns, parts = terms[first:], basis.columns[:, first:], []
        if defaults := [term for term in terms if term.name in self.on_basis]:
            prior, count = self.priors[defaults[0].name].args, sum(term.width for term in defaults)
            in_spreads = pm.Normal("coefficients_standardised", 0, WIDTH, shape=(count, *shape))
            parts.append(
                self._for_each_class(prior["mu"] * basis.constant[first:]) + prior["sigma"] / WIDTH * in_spreads
            )
        for term in terms[len(defaults) :]:
            drawn = _drawn(term_name(term.name), self.priors[term.name], self._dims(term), self._aligned)
            parts.append(drawn.reshape((term.width, *shape)))
        parameters = pt.concatenate(parts) if parts else pt.zeros((0, *shape))
        written = pt.dot(basis.to_written[:, first:], parameters)
        for term, span in spans(defaults, first):
            values = written[span] if term.labels else written[span.start]
            pm.Deterministic(term_name(term.name), values, dims=self._dims(term))
        eta = pt.dot(columns, parameters) if parts else pt.zeros((len(columns), *shape))
        if self.centres_intercept:
            centred = _drawn("Intercept_centred", self.priors[INTERCEPT], self._by_class)
            shift = centred - pt.dot(columns.mean(axis=0), parameters)
            pm.Deterministic(INTERCEPT, written[0] + shift, dims=self._by_class)
            eta += shift
        elif first and self.design.has_intercept:
            eta += _drawn(INTERCEPT, self.priors[INTERCEPT], self._by_class)
        return eta, written[0] if first and parts else 0

    def _thresholds(self, level: Any) -> Tensor:
        """For a linear predictor that is `level` where the columns are 0."""
        pm.modelcontext(None).add_coord("threshold_dim", np.arange(len(self.classes) - 1))
        if "threshold" not in self.on_basis:
            return _drawn("threshold", self.priors["threshold"], ("threshold_dim",)) + level
        centred = _drawn("threshold_centred", self.priors["threshold"], ("threshold_dim",))
        pm.Deterministic("threshold", centred - level, dims="threshold_dim")
        return centred

    def _independent(self, grouping: Grouping, standard: list[Tensor]) -> Any:
        """Each term's effects have a prior of their own. They are added to `standard` in sds of that prior."""
        table, total = self.rows.predictors, 0
        for term in grouping.terms:
            name, prior, dims = term_name(term.name), self.priors[term.name], self._dims(term)
            aligned = self._aligned if term.labels else None
            given = {key: _drawn(f"{name}_{key}", value, dims[1:], aligned) for key, value in prior.args.items()}
            drawn = partial(_effects_of_groups, has_coin=self.has_group_coins, dims=dims)
            if prior.noncentered is not False:
                standard.append(drawn(f"{name}_offset", 0, 1))
                effects = pm.Deterministic(name, standard[-1] * given["sigma"], dims=dims)
            elif self.has_group_coins:
                effects = drawn(name, given.get("mu", 0), given["sigma"])
                standard.append((effects - given.get("mu", 0)) / given["sigma"])
            else:
                effects = get_distribution_from_prior(prior)(name, **given, dims=dims)
            by_row, x = effects[grouping.index(table)], self._for_each_class(term.columns(table))
            total += (by_row * x).sum(axis=1) if term.labels else by_row * x[:, 0]
        return total

    def _correlated(self, grouping: Grouping, standard: list[Tensor]) -> Tensor:
        """On the standardised basis, each term's effects regress on the earlier terms'. Classes are a first axis here.

        effects = standard normals @ loadings, which is how a new group's are drawn.
        """
        table, batch = self.rows.predictors, self._class_shape
        basis = standardised(columns_of(grouping.terms, table), table)
        effects: list[Tensor] = []
        loadings: list[Tensor] = []
        for term, span in spans(grouping.terms):
            name, prior = f"{term_name(term.name)}_standardised", self.priors[term.name]
            sd = pm.HalfNormal(f"{name}_sigma", prior.args["sigma"].args["sigma"], shape=(*batch, 1, term.width))
            mean, loading = 0, sd * np.eye(len(basis.to_written))[:, span]
            if effects:
                slope = pm.Normal(f"{name}_slope", shape=(*batch, span.start, term.width))
                mean = pt.concatenate(effects, axis=-1) @ slope
                loading += pt.concatenate(loadings, axis=-1) @ slope
            shape = (*batch, len(grouping.groups), term.width)
            drawn = partial(_effects_of_groups, has_coin=self.has_group_coins, shape=shape)
            effects.append(mean + sd * drawn(f"{name}_offset", 0, 1) if prior.noncentered else drawn(name, mean, sd))
            standard.append((effects[-1] - mean) / sd)
            loadings.append(loading)
        joint = pt.concatenate(effects, axis=-1)
        written = [whole @ basis.to_written.T for whole in (joint, pt.concatenate(loadings, axis=-1))]
        written = [pt.moveaxis(whole, 0, -1) if batch else whole for whole in written]
        for term, span in spans(grouping.terms):
            name, dims = term_name(term.name), self._dims(term)
            effect, loading = (whole[:, span if term.labels else span.start] for whole in written)
            pm.Deterministic(name, effect, dims=dims)
            pm.Deterministic(f"{name}_sigma", pt.sqrt((loading**2).sum(axis=0)), dims=dims[1:])
            pm.Deterministic(f"{name}_loadings", loading)
        return (joint[..., grouping.index(table), :] * basis.columns).sum(axis=-1).T

    def _aligned(self, value: Any) -> Any:
        """A prior's argument with a number for each column holds for every class."""
        return self._for_each_class(value) if isinstance(value, np.ndarray) and value.ndim == 1 else value

    def _dims(self, term: Term) -> tuple[str, ...]:
        return self.coords_and_dims[1][term_name(term.name)]


def _drawn(name: str, prior: Any, dims: tuple[str, ...] = (), aligned: Any = None) -> Any:
    """The variable that has this prior. Anything but a prior stands for itself."""
    if not is_prior(prior):
        return aligned(prior) if aligned else prior
    given = {key: _drawn(f"{name}_{key}", value, dims, aligned) for key, value in prior.args.items()}
    return get_distribution_from_prior(prior)(name, **given, dims=dims or None)


def _effects_of_groups(name: str, mean: Any, sd: Any, *, has_coin: bool, **shape: Any) -> Tensor:
    """With a coin they are declared as its Student-t, which `_flip_coins` turns into the mixture."""
    if has_coin:
        return pm.StudentT(name, DOF, mu=mean, sigma=WIDENING * sd, **shape)
    return pm.Normal(name, mean, sd, **shape)


def _flip_coins(grouping: str, standard: list[Tensor]) -> None:
    """`standard` are the effects in sds of their distribution, with the groups on the first axis."""
    z = pt.concatenate([part.reshape((part.shape[0], -1)) for part in standard], axis=1)
    log_ratio = (pm.logp(pm.Normal.dist(), z) - pm.logp(pm.StudentT.dist(DOF, sigma=WIDENING), z)).sum(axis=1)
    rate = pm.Beta(f"{grouping}_outlier_rate", *RATE_PRIOR)
    heads, tails = pt.log1p(-rate) + log_ratio, pt.log(rate)
    pm.Potential(f"{grouping}_coins", pt.logaddexp(heads, tails).sum())
    pm.Deterministic(f"{grouping}_outlier_proba", pt.sigmoid(tails - heads), dims=f"{grouping}__factor_dim")
