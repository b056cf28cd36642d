"""How raters vote among classes that have no order."""

import numpy as np
from scipy.special import expit

from inlier.models.aliases import Array, Params
from inlier.models.crowd.posterior import Effect

EFFECTS = {
    # One wrong vote in five. This prior is also what tells the classes from a permutation of them.
    "error_level": Effect((), 0.6, -1.4),
    "rater_effect": Effect(("rater",), 1.0),
    "class_effect": Effect(("class",), 0.4),
    "rater_class_effect": Effect(("rater", "class"), 1.2),
    "mix_up": Effect(("class", "given"), 0.8),
    "habit": Effect(("rater", "given"), 0.7),
}
OF_A_COPY = {"rater_effect": -1.5}
"""The prior means of a bloc's members, who follow their source more closely than raters follow the truth."""
OF_A_STUCK_RATER = {"rater_class_effect": (-3.0, 5.5), "habit": (5.0, 0.0)}
"""The prior means of a rater who gives one label to any item: for that class, and for the others."""


class NominalRaters:
    """`chances` is P(label) by rater, label, place and class. Such a class has just one place."""

    place_shares = np.ones(1)

    def __init__(self, params: Params) -> None:
        self._differs = 1 - np.eye(len(params["class_effect"]))
        by_rater = params["rater_effect"][:, None] + params["rater_class_effect"]
        log_odds = params["error_level"] + params["class_effect"] + by_rater
        pulls, habits = np.exp(params["mix_up"]).T * self._differs, np.exp(params["habit"])
        self.rates, self._wrong = expit(log_odds), habits[..., None] * pulls / (habits @ pulls)[:, None, :]
        confusion = self.rates[:, None] * self._wrong
        np.einsum("rcc->rc", confusion)[:] = expit(-log_odds)
        self.chances = confusion[:, :, None]

    def gradient(self, counts: Array, place_counts: Array) -> Params:
        """From the slopes by the logs of `chances` and `place_shares`, which are expected counts."""
        right, wrong = np.einsum("rcc->rc", counts[:, :, 0]), counts[:, :, 0] * self._differs
        n_wrong = np.einsum("rkc->rc", wrong)
        by_odds, by_pull = n_wrong - (n_wrong + right) * self.rates, wrong - n_wrong[:, None, :] * self._wrong
        return {
            "error_level": by_odds.sum(),
            "rater_effect": by_odds.sum(axis=1),
            "class_effect": by_odds.sum(axis=0),
            "rater_class_effect": by_odds,
            "mix_up": by_pull.sum(axis=0).T,
            "habit": np.einsum("rkc->rk", by_pull),
        }
