"""Labels that are replaced by any class at random."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.data import weighted
from inlier.models.log_space import normalise
from inlier.models.priors import Prior
from inlier.models.processes.base import Builder, LabelProcess, Labels, Latents, MixedLabels, Rate, RowProcess
from inlier.models.processes.coin import Coin


@dataclass(frozen=True)
class UniformLabels(LabelProcess):
    """An outlying label is drawn uniformly, so one time in C it is the true one all the same (eq. 3, 5-7)."""

    process: RowProcess
    """Picks the outlying labels."""

    @property
    def couples_rows(self) -> bool:  # type: ignore[override]
        return self.process.couples_rows

    @property
    def coins(self) -> Sequence[Rate]:
        return self.process.coins

    @property
    def priors(self) -> dict[str, Prior]:
        return self.process.priors

    def count_outliers(
        self, cells: Callable[[], Array], outlier_proba: Callable[[], Array], weights: Array
    ) -> tuple[float, float]:
        return self.process.count_outliers(cells, outlier_proba, weights)

    def fixed_at(self, params: Params) -> LabelProcess:
        return UniformLabels(Coin(self.site, float(self.coins[0].value(params))))

    def mix(self, params: Params, joint: Array, labels: Labels, heads_only: bool) -> MixedLabels:
        classes = len(joint)
        # p(c|x) sums to 1 whatever its parameters, and so learns nothing from tails.
        log_total, posterior = (0.0, None) if heads_only else normalise(joint)
        log_q = log_total - np.log(classes)
        mixed = self.process.mix(params, joint.take(labels.positions), log_q)
        membership = labels.scattered(mixed.heads, classes)
        rows = len(mixed.heads) if labels.weights is None else labels.weights.sum()
        statistics = self.process.statistics(np.array([[rows]]), weighted(mixed.heads, labels.weights)[None])
        if posterior is None:
            return MixedLabels(mixed.log_likelihood, membership, statistics)
        tails = self.process.tails(params, log_q, mixed)
        return MixedLabels(mixed.log_likelihood, membership + tails * posterior, statistics, tails)

    def spoil(self, params: Params, true: Array, classes: int, rng: np.random.Generator) -> Array:
        return np.where(self.process.flip(params, len(true), rng), rng.integers(classes, size=len(true)), true)

    def draw_latents(
        self, mixed: MixedLabels, labels: Labels, true: Array, generative: bool, rng: np.random.Generator
    ) -> Latents:
        assert mixed.tails is not None
        if not generative:
            return self.process.draw_latents(mixed.tails, rng)
        wrong = labels.wrong(mixed.membership)
        tails = np.where(true == labels.codes, (mixed.tails - wrong) / np.maximum(1 - wrong, 1e-300), 1)
        return {"true_class": true} | self.process.draw_latents(tails, rng)

    def observe(self, builder: Builder, logits: Tensor, labels: Labels, classes: int, generative: bool) -> Tensor:
        import pymc as pm

        from inlier.models.distributions.components import softmax_categorical

        y, true_class, good = labels.codes, None, softmax_categorical(logits)
        if builder.explicit and generative:
            true_class = pm.Categorical("true_class", logit_p=logits, dims="row", initval=y)
            good = pm.DiracDelta.dist(true_class)
        given = self.process.wrap(builder, good, pm.DiscreteUniform.dist(0, classes - 1), np.arange(len(y)))
        builder.observe("y", given, y, ("row",))
        return true_class

    def logp(self, params: Params, joint: Tensor, labels: Labels, classes: int) -> Tensor:
        import pytensor.tensor as pt

        any_label = pt.logsumexp(joint, axis=0) - np.log(classes)
        return self.process.logp(params, joint[labels.codes, np.arange(len(labels.positions))], any_label)
