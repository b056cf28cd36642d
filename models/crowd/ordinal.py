"""How raters give ordered ratings. Lengths are in steps of the scale, and class c spans c − ½ to c + ½."""

import numpy as np
from scipy.special import expit, ndtr, softmax

from inlier.models.aliases import Array, Params
from inlier.models.crowd.posterior import Effect, Effects
from inlier.models.crowd.votes import Votes, rough_errors

OF_A_COPY = {"noise_effect": -0.7}
PLACES = np.linspace(-0.4, 0.4, 5)
"""Where an item's value may lie, from the centre of its class."""
OFF_CENTRE = (5 * PLACES) ** 2


def effects(votes: Votes) -> Effects:
    bias_sd, noise_sd = rough_errors(votes.item, votes.rater, votes.label.astype(float))
    return {
        "centring": Effect((), 1.0),
        "bias": Effect(("rater",), bias_sd),
        "noise_level": Effect((), 0.7, np.log(max(noise_sd, 0.3))),
        "noise_effect": Effect(("rater",), 0.35),
        "careless_level": Effect((), 1.0, -3.0),
        "careless_effect": Effect(("rater",), 1.5),
        "habit": Effect(("rater", "given"), 1.0),
    }


def noise(params: Params) -> Array:
    return np.exp(params["noise_level"] + params["noise_effect"])


def careless(params: Params) -> Array:
    return expit(params["careless_level"] + params["careless_effect"])


class OrdinalRaters:
    """`chances` is P(label) by rater, label, place and class."""

    def __init__(self, params: Params) -> None:
        self._noise, self._careless, self._habits = noise(params), careless(params), softmax(params["habit"], axis=1)
        self.place_shares = softmax(-params["centring"] * OFF_CENTRE)
        centres = np.arange(self._habits.shape[1])
        thresholds, tails = centres[:-1] + 0.5 - params["bias"][:, None], self._careless[:, None, None, None]
        self._z = (thresholds[..., None, None] - np.add.outer(PLACES, centres)) / self._noise[:, None, None, None]
        careful = np.diff(ndtr(self._z), axis=1, prepend=0, append=1)
        self.chances = (1 - tails) * careful + tails * self._habits[..., None, None]

    def gradient(self, counts: Array, place_counts: Array) -> Params:
        """From the slopes by the logs of `chances` and `place_shares`, which are expected counts."""
        by_chance = counts / self.chances
        careless_votes = np.einsum("rkpc->rk", by_chance) * self._careless[:, None] * self._habits
        by_careless = careless_votes.sum(axis=1) - np.einsum("rkpc->r", counts) * self._careless
        pushes = np.diff(by_chance, axis=1) * np.exp(-(self._z**2) / 2)
        weights = (1 - self._careless) / np.sqrt(2 * np.pi)
        by_noise = weights * np.einsum("rkpc,rkpc->r", pushes, self._z)
        return {
            "centring": (place_counts.sum() * self.place_shares - place_counts) @ OFF_CENTRE,
            "bias": weights / self._noise * np.einsum("rkpc->r", pushes),
            "noise_level": by_noise.sum(),
            "noise_effect": by_noise,
            "careless_level": by_careless.sum(),
            "careless_effect": by_careless,
            "habit": careless_votes - careless_votes.sum(axis=1, keepdims=True) * self._habits,
        }
