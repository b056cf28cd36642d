"""Rough lines that tell a regression what its table is like before the fit. They are in standard units."""

from typing import NamedTuple

import numpy as np

from inlier.models.aliases import Array
from inlier.models.families.linear import standard_lines, widening_of
from inlier.models.priors.column_summary import ColumnSummary, robust_sd
from inlier.models.priors.ties import find_spike

_PRIOR_ROWS_PER_TIE = 3.0
_STARTS = 3
_ROWS_FOR_LINES = 3_000
_WILD_SDS = 3.5


class Pilot(NamedTuple):
    lines: Array
    """The starts, best first. Each row has the slopes, the intercept and the errors' sd."""
    prior_rows_per_row: float
    """The weight of the prior that holds the scale near that sd, over the data's. It is 0 unless many responses tie."""
    tied_share: float
    stretch: float
    """How much wider that makes the model's errors than the responses' own."""
    widening: Array
    """For each column that marks a filled-in cell, what it adds to the errors' variance, as a share of it."""


def learn_pilot(x: Array, y: Array, summary: ColumnSummary, marks_a_gap: Array) -> Pilot:
    design, response = _standard(x, y, summary)
    stretch = 1.0
    if (spike := find_spike(y, summary.resolution[-1])) and len(y) > 2 * design.shape[1]:
        # The best half of the rows would be the tied ones, and their line flat.
        line, of_untied, of_all = _through_ties(design, response, y != spike.value)
        lines, prior_rows = [(line, of_untied)], _PRIOR_ROWS_PER_TIE * spike.share
        stretch = max(1.0, np.sqrt((prior_rows * (of_untied / of_all) ** 2 + 1) / (prior_rows + 1))) if of_all else 1.0
    else:
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(x))[: max(_ROWS_FOR_LINES, 10 * x.shape[1])]
        lines, prior_rows = (
            _restoring_levels(x, y, summary, standard_lines(x[rows], y[rows], summary, rng)[:_STARTS]),
            0.0,
        )
    widening = widening_of(response - design @ lines[0][0], x, marks_a_gap)
    return Pilot(
        np.array([np.append(*line) for line in lines]), prior_rows, spike.share if spike else 0.0, stretch, widening
    )


def _standard(x: Array, y: Array, summary: ColumnSummary) -> tuple[Array, Array]:
    standard = (np.column_stack([x, y]) - summary.centre) / summary.scale
    return np.column_stack([standard[:, :-1], np.ones(len(x))]), standard[:, -1]


def _through_ties(design: Array, y: Array, untied: Array) -> tuple[Array, float, float]:
    """Least squares without the wild rows, where only the untied ones say what is wild.

    Also returns the spread of the untied rows about that line, and of all.
    """
    centre = np.median(y[untied])
    kept = ~untied | (np.abs(y - centre) <= _WILD_SDS * robust_sd(y[untied] - centre))
    for _ in range(3):
        line = np.linalg.lstsq(design[kept], y[kept])[0]
        residuals = y - design @ line
        spread = robust_sd(residuals[untied])
        kept = ~untied | (np.abs(residuals) <= _WILD_SDS * spread)
    return line, spread, float(residuals[kept].std())


def _restoring_levels(
    x: Array, y: Array, summary: ColumnSummary, lines: list[tuple[Array, float]]
) -> list[tuple[Array, float]]:
    """A fit to half of the rows can miss a whole level of a factor. Move each level to the median of its own rows."""
    design, response = _standard(x, y, summary)
    ordered = np.sort(x, axis=0)
    two_valued = (np.diff(ordered, axis=0) != 0).sum(0) == 1
    of_levels = np.append(two_valued | ((x == summary.centre[:-1]).mean(0) > 0.5), True)
    if of_levels.sum() == 1:
        return lines
    levels, restored = design[:, of_levels], []
    for line, sd in lines:
        line = line.copy()
        for _ in range(12):  # Least absolute deviations, which no dummy has the leverage to break.
            residuals = response - design @ line
            weighted = levels.T / np.maximum(np.abs(residuals), 0.1 * sd + 1e-9)
            normal = weighted @ levels
            line[of_levels] += np.linalg.solve(normal + 1e-9 * np.diag(normal.diagonal() + 1e-9), weighted @ residuals)
        restored.append((line, sd))
    return restored
