"""One sweep of Gibbs sampling, for naive Bayes on discrete cells. Given the latents, every prior is conjugate.

Cells of one class and value are exchangeable, so their coins are drawn as one binomial count, and a sweep costs as
much as the parameters, however many tokens there are.
"""

from typing import Any

import numpy as np

from inlier.inference.zoo.weights_step import HeldValues, step_weights
from inlier.models.aliases import Array, Params
from inlier.models.batches import single_batch
from inlier.models.data import Data
from inlier.models.e_step import EStep
from inlier.models.families.base import Block
from inlier.models.processes.base import Latents
from inlier.models.simulation import draw_row_latents
from inlier.models.story import Story


class Sweep:
    """Draws each row's class and coins, then the cells' coins and each stray's source class, then the parameters."""

    def __init__(self, story: Story, data: Data) -> None:
        self._story, self._batch = story, single_batch(story, data)
        assert self._batch.labels
        self._given = self._batch.labels.codes
        self._counts_as_given = self._counts(self._batch.labels.scattered(1.0, story.classes))

    def start(self, rng: np.random.Generator) -> Params:
        """A draw from the posterior that takes every label and cell to be good."""
        params = {name: value for part in self._story.processes.values() for name, value in part.initial().items()}
        sizes = np.bincount(self._given, minlength=self._story.classes)
        return params | self._draw(self._evidence_on_classes(self._counts_as_given, sizes), rng)

    def __call__(self, params: Params, rng: np.random.Generator, settling: bool = False) -> Params:
        """`settling` hurries a chain towards the posterior by a step that does not keep to it."""
        story, true, counts, evidence = self._story, self._given, self._counts_as_given, {}
        if story.labels or story.rows:
            with np.errstate(divide="ignore", under="ignore"):
                true, sound, latents = draw_row_latents(EStep(story, params, self._batch), rng)
            counts, evidence = self._counts(sound), self._evidence_on_rows(true, latents)
        sizes = np.bincount(true, minlength=story.classes)
        if story.cells:
            held, weights = [self._held(number, own, params) for number, own in enumerate(counts)], story.stray_shares
            strays_follow_weights = story.marginal_background and weights is None
            if strays_follow_weights:
                prior: Any = story.priors["class_weights"]
                weights = step_weights(params["class_weights"], sizes + prior.concentration - 1, held, settling, rng)
            made = [
                self._by_maker(one, weights, block.log_background, rng)
                for one, block in zip(held, self._batch.blocks, strict=False)
            ]
            counts = [own for own, _ in made]
            if strays_follow_weights:
                sizes = sizes + sum(strays for _, strays in made)
        return self._draw(evidence | self._evidence_on_classes(counts, sizes), rng)

    def _counts(self, sound: Array) -> list[Array]:
        """For each family, how many cells of each class hold each value."""
        blocks: list[Block] = self._batch.blocks[: len(self._story.families)]
        return [np.ascontiguousarray(block.layout.spread(sound)) for block in blocks]

    def _held(self, number: int, counts: Array, params: Params) -> HeldValues:
        story: Any = self._story
        rate, table = story.cells.by_family[number].value(params), story.families[number].probabilities(params)
        table, places = table.reshape(len(table), -1), np.flatnonzero(counts)
        return HeldValues(
            table, rate, places, places % table.shape[1], counts.take(places), (1 - rate) * table.take(places)
        )

    def _by_maker(
        self, held: HeldValues, weights: Array | None, log_background: Array, rng: np.random.Generator
    ) -> tuple[Array, Any]:
        """The counts by the class that made each cell, and how many strays each class made.

        Strays come from a class drawn by the `weights`. With none, they come from the family's own background.
        """
        table, made = held.probabilities, np.zeros(held.probabilities.shape)
        shape = len(table), *log_background.shape[1:]
        bad = held.rate * (np.exp(log_background.ravel()) if weights is None else weights @ table)[held.values]
        tails = rng.binomial(np.rint(held.counts).astype(np.int64), bad / (bad + held.good))
        made.reshape(-1)[held.places] = held.counts - tails
        if weights is None:
            return made.reshape(shape), 0
        strays = np.bincount(held.values, tails, table.shape[1])
        some = np.flatnonzero(strays)
        sources = table[:, some].T * weights
        by_class = rng.multinomial(strays[some].astype(np.int64), sources / sources.sum(1, keepdims=True))
        made[:, some] += by_class.T
        return made.reshape(shape), by_class.sum(0)

    def _evidence_on_rows(self, true: Array, latents: Latents) -> dict[str, Any]:
        story, evidence = self._story, dict[str, Any]()
        coins: list[Any] = [coin for coin in story.coins if coin.priors]
        for coin in coins:
            tails = latents[coin.tails_name].sum(dtype=int)
            evidence[coin.name] = tails, len(true) - tails
        if "confusion" in story.priors:
            pairs = np.bincount(true * story.classes + self._given, minlength=story.classes**2)
            evidence["confusion"] = pairs.reshape(story.classes, -1)
        return evidence

    def _evidence_on_classes(self, counts: list[Array], sizes: Array) -> dict[str, Any]:
        families: Any = self._story.families
        evidence = {"class_weights": sizes}
        for family, own in zip(families, counts, strict=True):
            evidence |= family.evidence({}, family.statistics(own))
        return evidence

    def _draw(self, evidence: dict[str, Any], rng: np.random.Generator) -> Params:
        return {name: self._story.priors[name].draw(own, rng) for name, own in evidence.items()}
