"""How often each value of one column goes with each value of another, and what would explain those counts.

rule:      each group has one true value, and a cell slips to a random value at a small rate
tendency:  cells slip at any rate; or each group has shares of its own, Dirichlet about the column's
"""

import re
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA, LCSseq
from scipy.special import gammaln, logsumexp

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.patterns import EXCEPTION_RATE, LOG_PRIOR_OF_A_RULE, LOG_PRIOR_OF_A_TENDENCY, RATES
from inlier.auditing.rules.spelling import TIMES_COMMONER
from inlier.models.aliases import Array

MOST_TYPOS = 0.2
"""Where more cells look like typos, the column's values are alike by design, as serial numbers are."""
_GROUPS_THAT_FOLLOW = 0.99
_CONCENTRATIONS = np.geomspace(0.02, 50, 12)


class Support(NamedTuple):
    log_rule: float
    log_tendency: float
    """Both are over independence."""
    rate: float


def _is_typo(text: str, usual: str) -> bool:
    """Half the letters are the same. Other digits make another number: serial numbers are all alike."""
    digits = [re.sub(r"\D", "", one) for one in (text, usual)]
    same_number = LCSseq.similarity(*digits) == min(map(len, digits))
    return same_number and OSA.normalized_similarity(text, usual) >= 0.5


class GroupTally:
    """One entry for each pair of a group and a value, in order of group."""

    def __init__(self, groups: Array, values: Array, votes: Array | None = None) -> None:
        width = int(values.max(initial=0)) + 1
        pairs, self.of_row = np.unique(groups.astype(np.int64) * width + values, return_inverse=True)
        names, self.value = np.divmod(pairs, width)
        _, self.firsts, self.group = np.unique(names, return_index=True, return_inverse=True)
        self.count = np.bincount(self.of_row, votes).astype(float)
        self.size = np.bincount(self.group, self.count)
        self.margin = np.bincount(values)[self.value] / len(values)
        self.top = np.lexsort((-self.margin, -self.count, self.group))[self.firsts]
        """For each group, its commonest pair."""
        self.is_exception = self.top[self.group] != np.arange(len(pairs))

    def typos(self, levels: Array) -> Array:
        """The pairs whose value is spelt nearly as their group's, and is the usual one of no group."""
        usual = np.isin(self.value, self.value[self.top[self.count[self.top] > 1]])
        top = self.top[self.group]
        rarer = (self.count < self.count[top]) | (self.margin * TIMES_COMMONER <= self.margin[top])
        typos = self.is_exception & ~usual & rarer & (self.count <= 2 + MOST_TYPOS * self.size[self.group])
        for pair in np.flatnonzero(typos):
            typos[pair] = _is_typo(*(str(levels[self.value[at]]).casefold() for at in (pair, top[pair])))
        return typos

    def _log_true(self, rates: Array) -> Array:
        """For each rate and pair: the likelihood if that value is its group's true one."""
        lift = np.log1p((1 - rates[:, None]) / (rates[:, None] * self.margin))
        return np.log(self.margin) + self.count * lift + self.size[self.group] * np.log(rates[:, None])

    def _log_slips(self, rates: Array) -> Array:
        unseen = np.maximum(1 - np.bincount(self.group, self.margin), 1e-300)
        seen = np.logaddexp.reduceat(self._log_true(rates), self.firsts, axis=1)
        return np.logaddexp(seen, np.log(unseen) + self.size * np.log(rates[:, None]))

    def _log_shares(self, concentrations: Array) -> Array:
        alpha = concentrations[:, None]
        weight = alpha * self.margin
        pairs = gammaln(self.count + weight) - gammaln(weight) - self.count * np.log(self.margin)
        return np.add.reduceat(pairs, self.firsts, axis=1) - gammaln(self.size + alpha) + gammaln(alpha)

    def support(self) -> Support:
        slips, shares = self._log_slips(RATES).sum(1), self._log_shares(_CONCENTRATIONS).sum(1)
        tendencies = logsumexp(slips + LOG_PRIOR_OF_A_TENDENCY), logsumexp(shares) - np.log(len(shares))
        rule = slips + LOG_PRIOR_OF_A_RULE
        return Support(float(logsumexp(rule)), float(logsumexp(tendencies) - np.log(2)), float(RATES[rule.argmax()]))

    def wrong(self, rate: float) -> Array:
        """For each pair, under the rule. Even then a group may have several true values, as "other" would."""
        rates = np.array([max(rate, EXCEPTION_RATE / 3)])
        slips = self._log_slips(rates)[0]
        follows = posterior_proba(_GROUPS_THAT_FOLLOW, slips - self._log_shares(np.ones(1))[0])
        return follows[self.group] * -np.expm1(np.minimum(self._log_true(rates)[0] - slips[self.group], 0))
