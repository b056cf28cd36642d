"""Label noise that is judged by held-out predictions, and not by the family that is being fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.data import weighted
from inlier.models.families.base import choose
from inlier.models.families.calibration import Recalibrated
from inlier.models.priors import Prior
from inlier.models.processes.base import Builder, LabelProcess, Labels, Latents, MixedLabels, Rate

type ByRow = Callable[[Any, Array], Array]
"""Something about each row, from the columns and the given labels."""


class HeldOutRows(NamedTuple):
    logits: Array
    corrected: Labels


@dataclass(frozen=True)
class HeldOutLabels(LabelProcess):
    """Two halves that share no parameter, so that a family which is sure of a wrong class cannot condemn the label.

    The noise:   true class ~ `recalibrated` held-out logits; given label ~ `noise`(true class)
    The family:  is fitted to the `corrected` labels; or, if it models only p(class | row), to the given ones under
                 `fixed_noise`

    The held-out logits, the corrected labels and the fixed noise are data. Cross-fitting makes them.
    """

    noise: LabelProcess
    recalibrated: Recalibrated
    held_out: ByRow
    corrected: ByRow | None = None
    fixed_noise: LabelProcess | None = None

    @property
    def hidden(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.recalibrated.hidden

    @property
    def coins(self) -> Sequence[Rate]:
        return self.noise.coins

    @property
    def priors(self) -> dict[str, Prior]:
        return self.noise.priors | self.recalibrated.priors

    def initial(self) -> Params:
        return super().initial() | self.noise.initial()

    def as_generated(self) -> LabelProcess:
        return self.noise

    def rate_prior(self, class_shares: Array) -> tuple[float, float]:
        return self.noise.rate_prior(class_shares)

    def view_of_noise(self, x: Any, y: Array) -> tuple[Array, Array]:
        return self.held_out(x, y), y

    def view_of_family(self, x: Any, y: Array) -> tuple[Any, Array]:
        return x, self.corrected(x, y) if self.corrected else y

    def prepare(self, x: Any, y: Array) -> Labels:
        corrected = Labels.of(self.view_of_family(x, y)[1])
        return Labels.of(y)._replace(known=HeldOutRows(self.held_out(x, y), corrected))

    def mix(self, params: Params, joint: Array, labels: Labels, heads_only: bool) -> MixedLabels:
        logits, corrected = labels.known
        table, statistics = self.recalibrated.table(params, self.recalibrated.prepare(logits, None).values, slice(None))
        judged = self.noise.mix(params, table, labels, heads_only)
        if self.fixed_noise:
            fitted, membership = self.fixed_noise.mix(params, joint, labels, heads_only)[:2]
        else:
            fitted, membership = joint.take(corrected.positions), corrected.scattered(1.0, len(joint))
        evidence = judged.statistics | self.recalibrated.evidence(
            params, statistics(weighted(judged.membership, labels.weights))
        )
        return MixedLabels(judged.log_likelihood + fitted, membership, evidence, judged.tails, judged.membership)

    def spoil(self, params: Params, true: Array, classes: int, rng: np.random.Generator) -> Array:
        return self.noise.spoil(params, true, classes, rng)

    def draw_latents(
        self, mixed: MixedLabels, labels: Labels, true: Array, generative: bool, rng: np.random.Generator
    ) -> Latents:
        judged = mixed._replace(membership=mixed.true_class)
        return self.noise.draw_latents(judged, labels, choose(mixed.true_class.T, rng), generative, rng)

    def observe(self, builder: Builder, logits: Tensor, labels: Labels, classes: int, generative: bool) -> Tensor:
        import pymc as pm
        import pytensor.tensor as pt

        from inlier.models.distributions.components import softmax_categorical

        held_out, corrected = labels.known
        judged = self.recalibrated.logits(builder.params, pt.as_tensor(held_out), pt)
        self.noise.observe(builder, judged, labels, classes, generative)
        if self.fixed_noise:
            table = pt.special.log_softmax(logits, axis=-1).T
            return pm.Potential("y_given_x", self.fixed_noise.logp({}, table, labels, classes), dims="row")
        return builder.observe("corrected_class", softmax_categorical(logits), corrected.codes, ("row",))

    def logp(self, params: Params, joint: Tensor, labels: Labels, classes: int) -> Tensor:
        import pytensor.tensor as pt

        held_out, corrected = labels.known
        judged = pt.special.log_softmax(self.recalibrated.logits(params, pt.as_tensor(held_out), pt), axis=-1).T
        return self.noise.logp(params, judged, labels, classes) + joint[corrected.codes, np.arange(len(held_out))]
