"""Propose sums and products that hold in a few probe rows. The cost does not grow with the rows."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from inlier.models.aliases import Array

PROBES = 40
_BLOCK = 5
"""Rows that are matched at once. One error spoils a block, so several are tried."""
_MOST_FOR_THREE_TERMS = 25
_LONGEST_RUN = 60
_MOST_PROPOSED = 300
_FACTORS = (1.0, 100.0, 0.01)


class ProposedEquation(NamedTuple):
    """target = whole + the sum of sign × term; or, given a factor, that times the product of the terms."""

    target: int
    terms: tuple[int, ...]
    signs: tuple[int, ...]
    factor: float | None = None
    whole: float = 0.0

    @property
    def columns(self) -> list[int]:
        return [self.target, *self.terms]

    def value(self, x: Array) -> Array:
        terms = x[:, self.terms]
        return self.whole + terms @ np.array(self.signs, float) if self.factor is None else self.factor * terms.prod(1)

    def rounding(self, x: Array, steps: Array) -> Array:
        """How far apart rounding alone can put the two sides."""
        halves = steps[list(self.terms)] / 2
        spread = halves.sum() if self.factor is None else self.factor * np.abs(x[:, self.terms[::-1]]) @ halves
        float32_error = 2e-7 * (np.abs(x[:, self.target]) + self.whole) * (steps[self.target] == 0)
        return steps[self.target] / 2 + spread + float32_error + 1e-12 * np.abs(x[:, self.columns]).sum(1)


def propose(probes: Array, steps: Array) -> list[ProposedEquation]:
    """Simplest first. `probes` are rows with no gaps."""
    width = probes.shape[1]
    pairs = np.column_stack(np.triu_indices(width, 1))
    found = list(_matches(probes, steps, pairs, (1, 1), None))
    for factor in _FACTORS:
        found += _matches(probes, steps, pairs, (1, 1), factor)
    if 4 <= width <= _MOST_FOR_THREE_TERMS:
        triples = np.array(list(combinations(range(width), 3)))
        for signs in (1, 1, 1), (1, 1, -1), (1, -1, 1), (-1, 1, 1):
            found += _matches(probes, steps, triples, signs, None)
    # A total of more parts has them side by side.
    for length in range(3 if width > _MOST_FOR_THREE_TERMS else 4, min(width, _LONGEST_RUN + 1)):
        runs = np.arange(width - length + 1)[:, None] + np.arange(length)
        found += _matches(probes, steps, runs, (1,) * length, None)
    found += _shares(probes, steps)
    # Of the ways to write one rule, that with its result on the right is the likeliest.
    return sorted(found, key=lambda one: (len(one.terms), -sum(one.signs), -one.target))[:_MOST_PROPOSED]


def _matches(
    probes: Array, steps: Array, terms: Array, signs: tuple[int, ...], factor: float | None
) -> Iterator[ProposedEquation]:
    for part in np.array_split(terms, len(terms) * probes.shape[1] // 2_000_000 + 1):
        cells = probes[:, part]
        values = cells @ np.array(signs, float) if factor is None else factor * cells.prod(2)
        # Whole numbers in a product are counts, and so exact.
        halves = np.where((steps >= 1) & (factor is not None), 0, steps)[part] / 2
        spread = halves.sum(1) if factor is None else factor * (np.abs(cells[..., ::-1]) * halves).sum(2)
        targets = np.unique(np.concatenate([_nearest(probes, values, part, block) for block in range(3)]))
        which, target = np.divmod(targets, probes.shape[1])
        allowed = steps[target] / 2 + np.broadcast_to(spread, values.shape)[:, which] + 2e-7 * np.abs(values[:, which])
        obey = (np.abs(values[:, which] - probes[:, target]) <= allowed).mean(0) >= 0.75
        for at in np.flatnonzero(obey)[: 20 * _MOST_PROPOSED]:
            proposal = ProposedEquation(int(target[at]), tuple(map(int, part[which[at]])), signs, factor)
            if _every_term_matters(proposal, probes, allowed[:, at]):
                yield proposal


def _shares(probes: Array, steps: Array) -> Iterator[ProposedEquation]:
    """Columns side by side that add up to 1 or 100. The last is what the others leave."""
    sums, halves = (np.cumsum(np.insert(part, 0, 0, axis=-1), axis=-1) for part in (probes, steps / 2))
    for length in range(2, min(probes.shape[1], _LONGEST_RUN) + 1):
        # Parts that are whole numbers and add up to 1 are exact.
        totals, allowed = sums[:, length:] - sums[:, :-length], halves[length:] - halves[:-length] + 1e-6
        for whole in 1.0, 100.0:
            for first in np.flatnonzero((np.abs(totals - whole) <= np.minimum(allowed, whole / 20)).mean(0) >= 0.75):
                terms = tuple(range(first, first + length - 1))
                proposal = ProposedEquation(int(first) + length - 1, terms, (-1,) * len(terms), None, whole)
                if (probes[:, proposal.columns] != 0).any(0).all():
                    yield proposal


def _nearest(probes: Array, values: Array, terms: Array, block: int) -> Array:
    """For each candidate, its place times the number of columns, plus the other column that it is most like."""
    rows = slice(block * _BLOCK, (block + 1) * _BLOCK)
    columns, candidates = np.arcsinh(probes[rows]), np.arcsinh(values[rows])
    likeness = candidates.T @ columns - (columns**2).sum(0) / 2
    np.put_along_axis(likeness, terms, -np.inf, axis=1)
    return np.arange(len(terms)) * probes.shape[1] + likeness.argmax(1)


def _every_term_matters(proposal: ProposedEquation, probes: Array, allowed: Array) -> bool:
    """Against a term that is within rounding of nothing, and a relation that holds between any two rows."""
    value, cells = proposal.value(probes), probes[:, proposal.terms]
    if (np.abs(np.roll(value, 1) - probes[:, proposal.target]) > allowed).mean() < 0.3:
        return False
    effects = np.abs(cells if proposal.factor is None else value[:, None] - cells * proposal.factor)
    return bool(((effects > 0).mean(0) >= 0.1).all())
