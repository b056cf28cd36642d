"""Whether a column of a batch has changed by more than a stretch of its reference would.

A column is summed up by a few *effects*, each on Cohen's scale, where chance alone gives an sd of 1/√n:

    blanks   the rise in the share of blank cells
    pile     the largest rise in the share of one value
    shares   the angle between the shares of the categories
    level    the mean normal score among the reference's numbers
    spread   half the log of the ratio of the spreads

A sound batch is like a stretch of the reference in some *order*: shuffled, as it is written, by time or by group. The
stretches give each effect a Student-t. A changed column has effects that could be anything. All columns tell the order.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, softmax
from scipy.stats import cauchy, t

from inlier.auditing.core.words import said
from inlier.models.aliases import Array

_CHANGED = 0.2
"""The prior odds of an effect that could be anything, shared out among the columns."""
_TRIFLE = 0.08
"""The sd of a sound batch's effects however large it is, so that none under about 0.35 is a finding."""
_RESORTED = 0.005
"""That a batch follows on from the reference's rows, and yet is not in their order."""
_MOST_STRETCHES, _LEAST_STRETCHES, _MOST_CELLS = 30, 8, 2_000


def _angle(share: Array | float) -> Array:
    """Cohen's, but a few percent where there were none is a trifle."""
    return 2 * np.arcsin(np.sqrt((share + 0.02) / 1.02))


class Effects:
    """Of one column. Its cells in the batch and in the reference are numbers or codes, and NaN if blank."""

    def __init__(self, own: Array, usual: Array, names: Sequence[str], is_calendar: bool) -> None:
        cells, start = np.append(usual, own), len(usual)
        self.names, self.values = ["blanks", *names], np.unique(np.append(cells, np.nan))
        self.codes = np.searchsorted(self.values, cells).astype(np.int32)
        counts = np.bincount(self.codes[:start], minlength=len(self.values))
        self._blanks, self.shares = counts[-1] / start, np.append(counts[:-1] / counts[:-1].sum(), 0)
        self._piles = _angle(self.shares * (not is_calendar))  # Each period has a value of its own.
        self._scores = np.append(ndtri((self.shares.cumsum() - self.shares / 2)[:-1].clip(0.002, 0.998)), 0)
        usual = usual[np.isfinite(usual)]
        self._least_spread = usual.clip(*np.quantile(usual, [0.01, 0.99])).std() / 4 or 1.0
        self._usual_spread = self._spread(np.sort(self.codes[None, :start]))
        of_filled = 1 / np.isfinite(own).sum() + 1 / len(usual)
        # An angle has no sign, so it has half the variance by chance, and a change in it twice the density.
        self.folds = 1 + (np.array(self.names) == "shares")
        self.least_variance = np.array([1 / len(own) + 1 / start, *[of_filled] * len(names)]) / self.folds
        self.seen = self.of(np.arange(start, len(cells))[None])[0]
        steps = np.abs(np.diff(self._scores[self.codes]))
        self.is_shuffled = len(own) > 1 and steps[start:].mean() > 3 * steps[: start - 1].mean() + 0.1
        """Whether neighbouring cells differ far more in the batch than in the reference."""

    @property
    def move(self) -> float:
        """The size of the level, beyond chance."""
        return float(np.sqrt(max(self.seen[self.names.index("level")] ** 2 - self.least_variance[-1], 0)))

    def of(self, rows: Array) -> Array:
        """(stretch, effect), from the rows of each stretch. NaN where a stretch is blank."""
        codes, places = np.sort(self.codes[rows]), np.arange(rows.shape[1])
        filled = codes < len(self.values) - 1
        size = np.where(filled.any(1), filled.sum(1), np.nan)
        # Each cell's share is that of its value so far, which is the whole share at the last of them.
        first = np.maximum.accumulate(np.where(np.diff(codes, prepend=-1), places, 0), axis=1)
        share = filled * (places - first + 1) / size[:, None]
        overlap = np.sqrt(share * self.shares[codes]) * (np.diff(codes, append=-1) != 0)
        effects = {
            "blanks": (_angle(1 - filled.mean(1)) - _angle(self._blanks)).clip(0),
            "pile": (_angle(share) - self._piles[codes]).max(1),
            "shares": 2 * np.arccos(overlap.sum(1).clip(max=1)),
            "level": self._scores[codes].sum(1) / size - self._scores @ self.shares,
            "spread": np.log(self._spread(codes) / self._usual_spread) / 2,
        }
        return np.column_stack([effects[name] for name in self.names])

    def _spread(self, codes: Array) -> Array:
        """The mean distance between opposite quantiles, which a few wild values do not move."""
        last = (codes < len(self.values) - 1).sum(1, keepdims=True) - 1
        inset = (np.linspace(0.1, 0.4, 7) * last).astype(int)
        low, high = (self.values[np.take_along_axis(codes, at, 1)] for at in (inset, last - inset))
        return (high - low).mean(1) + self._least_spread


def _moments(effects: Array) -> tuple[Array, Array]:
    known = np.isfinite(effects)
    mean = np.nansum(effects, 0) / known.sum(0).clip(1)
    return mean, np.nansum((effects - mean) ** 2, 0) / (known.sum(0) - 1).clip(1)


def changed_proba(
    columns: dict[Any, Effects], start: int, rows: int, orders: list[Array]
) -> dict[Any, dict[str, float]]:
    """For each effect of each column. `orders` sort the reference's `start` rows, first as they are written."""
    rng, length = np.random.default_rng(0), max(min(rows, start // _LEAST_STRETCHES), 1)
    count = min(start // length, _MOST_STRETCHES)
    within = np.linspace(0, length - 1, min(length, _MOST_CELLS)).astype(int)
    stretches = np.linspace(0, start - length, count).astype(int)[:, None] + within
    # A sample of this size strays from the reference as far as the batch and the reference stray from each other.
    size = min(rows * start // (rows + start) + 1, _MOST_CELLS)
    sampled, shuffled = (rng.integers(start, size=(_MOST_STRETCHES, cells)) for cells in (size, len(within)))
    log_orders, probas = np.log([len(orders), *[1] * len(orders)]), {}
    log_orders[1] += np.log(_RESORTED) * any(column.is_shuffled for column in columns.values())
    for name, column in columns.items():
        (centre, variance), by_chance = _moments(column.of(sampled)), _moments(column.of(shuffled))
        means, variances = np.stack([by_chance, *(_moments(column.of(order[stretches])) for order in orders)], axis=1)
        # What the order adds to chance. Where it sets all stretches apart, the next may be so by more or by less.
        offset = means - by_chance[0]
        added = (variances - 1.5 * by_chance[1]).clip(0) + (offset / 2) ** 2
        total = np.maximum(variance, column.least_variance) + _TRIFLE**2 + added
        dof = 1 / (1 / _MOST_STRETCHES + (added / total) ** 2 / (count - 1))
        sound = t.pdf(column.seen, dof, centre + offset, np.sqrt(total))
        changed, prior = column.folds * cauchy.pdf(column.seen), _CHANGED / len(columns)
        # One change often shows in several effects, so only the first costs the prior.
        either = prior * (sound + changed).prod(1)
        likelihood = (1 - prior) * sound.prod(1) + either
        log_orders = log_orders + np.log(likelihood)
        probas[name] = (either / likelihood)[:, None] * changed / (sound + changed)
    weights = softmax(log_orders)
    # A column that is like the whole reference has not changed, whatever the order.
    return {
        name: dict(zip(columns[name].names, np.minimum(weights @ proba, proba[0]).tolist(), strict=True))
        for name, proba in probas.items()
    }


class ColumnChange(NamedTuple):
    source: str
    reason: str
    value: Any
    """What a kept finding is known by: the value that has grown common, or how far the numbers have moved."""
    covered: Array
    """The values that the finding speaks for."""


def rounded(number: float) -> float:
    """So that a reason quotes no cell of the reference."""
    return float(f"{number:.4g}") + 0.0


def described(
    x: Array, usual: Array, shown: set[str], are_numbers: bool, written: Callable[[float], Any]
) -> ColumnChange:
    """The kind of change that accounts for the effects `shown`. `x` and `usual` are the filled cells."""
    (values, counts), ordered = np.unique(x, return_counts=True), np.sort(usual)
    below, up_to = (np.searchsorted(ordered, values, side) / len(usual) for side in ("left", "right"))
    at = (_angle(counts / len(x)) - _angle(up_to - below)).argmax()
    share, usual_share, value = counts[at] / len(x), up_to[at] - below[at], written(values[at])
    reason = f"{share:.0%} of the values are {said(value)}, against {usual_share:.0%} in the reference"
    pile, error = x[x == values[at]], np.sqrt(1 / len(x) + 1 / len(usual))
    if "shares" in shown and share < 1:
        return ColumnChange("changed shares", reason, value, x[:0])
    if "pile" in shown and are_numbers and share < 1:
        for end, past, word in (len(values) - 1, 1 - up_to[at], "above"), (0, below[at], "below"):
            # A cap gathers just the values that would have passed it.
            if at == end and abs(_angle(share) - _angle(past + usual_share)) < 3 * error + _TRIFLE:
                return ColumnChange("capped column", f"{reason}; none is {word} it, against {past:.0%}", value, pile)
    # A move takes the commonest value elsewhere, and makes it no commoner.
    is_commoner = _angle(share) - _angle(np.unique(usual, return_counts=True)[1].max() / len(usual)) > 2 * error
    if share == 1 or ("pile" in shown and (is_commoner or "level" not in shown)):
        return ColumnChange("stuck column", reason, value, pile)
    own, theirs = (np.quantile(one, np.arange(1, 50) / 50) for one in (x, usual))
    ends = (said(rounded(quantiles[place])) for quantiles in (own, theirs) for place in (4, -5, 24))
    reason = "most values run from {} to {} (median {}), and the reference's from {} to {} (median {})".format(*ends)
    # Where only a part has moved, as into other units, the rules can tell which cells.
    is_partly = min(own[4], theirs[4]) > 0 and own[-5] / own[4] > 1.5 * theirs[-5] / theirs[4] and "spread" in shown
    source, value = ("moved column", rounded((own - theirs).mean())) if "level" in shown else ("changed column", None)
    return ColumnChange(source, reason, value, x[:0] if is_partly else x)
