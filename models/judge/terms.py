"""The judge's terms: the user's columns, and the curves, interactions and changes of spread that they may lack."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from inlier.models.aliases import Array
from inlier.models.judge.scale import Responses

LINE, CURVE_IN_FIT, CURVES, INTERACTIONS, SPREAD_BY_FIT, SPREAD_BY_COLUMNS = range(6)
"""Blocks of coefficients. Each but the first has a prior sd that is learned, as has each term of a grouping."""
_CENTRAL, _REMOTE = 2.5, 3.45
"""In sds of a column's own side. Curves end at the first, and rows past the second do not shape them."""
_MOST_PAIRS = 70
_ROWS_A_TERM = 4
_LEAST_VARIANCE = 1e-10
_RANKS = np.linspace(-1, 1, 41)


class JudgeDesign(NamedTuple):
    """The terms of some rows."""

    location: Array
    spread: Array
    by_group: tuple[tuple[Array, Array], ...]
    remoteness: Array
    """From 0 to 1."""
    beyond: Array
    """How far each row lies outside the range in which curves are learned."""


@dataclass(frozen=True)
class JudgeTerms:
    """All that turns a row's columns into its terms. Blocks that the table has too few rows for are empty."""

    centre: Array
    unit: Array
    sides: Array
    """Each column's sd below and above its centre, in units. It is infinite for dummies, which are never remote."""
    whitening: Array
    first_fit: Array
    """The coefficients of a robust line on the whitened columns, which gives a standardised fitted value."""
    quantiles: Array
    """Of that fitted value, and of each column that has more than two values."""
    curved: Array
    blocks: Array
    """The block of each term of the location, and then of the spread."""
    group_centres: list[Array]
    group_units: list[Array]
    pairs: bool = False
    mixing: Array | None = None
    """From the central columns and the raw curves and products to flexible terms that are free of any line."""
    spread_mixing: Array | None = None
    """From a constant and the user's columns for the spread to uncorrelated terms. They replace the judge's own."""

    @classmethod
    def linear(cls, rows: Responses) -> Self:
        """With the user's columns alone."""
        x = rows.x
        curved = np.flatnonzero((np.diff(np.sort(x, axis=0), axis=0) != 0).sum(0) > 1)
        centre, unit = x.mean(0), np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0) / 2, 1.0)
        centre[curved], unit[curved] = np.median(x[:, curved], axis=0), spread_of(x[:, curved])
        z, sides = (x - centre) / unit, np.full((2, x.shape[1]), np.inf)
        measured = curved[(z[:, curved] == 0).mean(0) <= 0.3]
        sides[:, measured] = np.clip(abs(np.quantile(z[:, measured], [0.2, 0.8], axis=0)) / 0.84, 0.8, 2.5)
        # Where many columns are skewed, most rows would be remote in one of them.
        sides *= max(1.0, float(np.quantile(_distance(z, sides), 0.6)) / _CENTRAL)
        columns = np.column_stack([np.ones(len(x)), z])
        moments = columns.T * (1 - _remoteness(_distance(z, sides))) @ columns / len(x)
        variances, axes = linalg.eigh(moments)
        whitening = axes / np.sqrt(np.maximum(variances, 0) + _LEAST_VARIANCE)
        centres, units = [], []
        for _, own in rows.by_group:
            varies = np.ptp(own, axis=0) > 0  # A slope is centred only where the groups have intercepts too.
            centres.append(np.where(varies & ~varies.all(), own.mean(0), 0.0))
            units.append(np.sqrt(((own - centres[-1]) ** 2).mean(0)) + 1e-300)
        blocks = np.full(len(whitening) + 1, LINE)
        return cls(centre, unit, sides, whitening, np.zeros(0), np.zeros(0), curved, blocks, centres, units)

    def made_flexible(self, rows: Responses, line: Array, *, for_classes: bool) -> Self:
        """`line` is a robust fit to the terms that it has so far.

        For classes, a change of spread or a curve in the fit is a change of link, which would hide wrong labels.
        """
        count, width = rows.x.shape
        z = (rows.x - self.centre) / self.unit
        central, weights = self._central(z), 1 - _remoteness(_distance(z, self.sides))
        fitted, constant = central @ line, np.linalg.solve(self.whitening, np.eye(width + 1)[0])
        first_fit = (line - np.median(fitted) * constant) / max(float(spread_of(fitted[:, None])[0]), 1e-6)
        quantiles = np.quantile(np.column_stack([central @ first_fit, z[:, self.curved]]), (_RANKS + 1) / 2, axis=0)
        pairs = width * (width - 1) / 2 <= min(count / 8, _MOST_PAIRS)
        terms = replace(self, first_fit=first_fit, quantiles=quantiles, pairs=pairs)

        room, parts, blocks = (count - width - 1) / _ROWS_A_TERM, [], [LINE] * (width + 1)
        weighted = central * weights[:, None]
        inverse = linalg.pinvh(weighted.T @ central, rtol=1e-9)
        for block, raw in zip((CURVE_IN_FIT, CURVES, INTERACTIONS), terms._raw(z, central), strict=True):
            lines = inverse @ (weighted.T @ raw)
            left = raw - central @ lines
            sizes = np.sqrt(weights @ left**2 / weights.sum())
            changes_link = for_classes and (block == CURVE_IN_FIT or width == 1)
            scaling = (sizes > 0.02) / np.maximum(sizes, 0.3) * (raw.shape[1] <= room and not changes_link)
            # Uncorrelated terms let the fit treat its curvature as diagonal. A rotation leaves their prior as it is.
            variances, axes = np.linalg.eigh((left * scaling).T * weights @ (left * scaling) / weights.sum())
            rotation = scaling[:, None] * axes[:, variances > 1e-4]
            parts.append((-lines @ rotation, rotation))
            room, blocks = room - rotation.shape[1], blocks + [block] * rotation.shape[1]
        mixing = np.vstack([np.hstack([lines for lines, _ in parts]), linalg.block_diag(*(own for _, own in parts))])
        blocks.append(LINE)
        if rows.spread_x is not None:
            variances, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(rows.spread_x.T)))
            rotation = (axes / np.sqrt(variances.clip(1e-12)))[:, variances > 1e-8] / rows.spread_x.std(0)[:, None]
            terms = replace(terms, spread_mixing=np.vstack([-rows.spread_x.mean(0) @ rotation, rotation]))
            blocks += [SPREAD_BY_FIT] * 2 + [SPREAD_BY_COLUMNS] * rotation.shape[1]
        elif width and not for_classes:
            blocks += [SPREAD_BY_FIT] * 2 + [SPREAD_BY_COLUMNS] * (width if width > 1 else 0)
        return replace(terms, mixing=mixing, blocks=np.array(blocks))

    def design(self, rows: Responses) -> JudgeDesign:
        # Column by column in memory, which suits both the building and the products with coefficients.
        z, ones = np.asfortranarray(rows.x - self.centre) / self.unit, np.ones((len(rows.y), 1))
        location, spread, distance = self._whitened(z), ones, _distance(z, self.sides)
        if self.mixing is not None:
            central = self._central(z)
            raw = np.vstack([part.T for part in (central, *self._raw(z, central))])
            location = np.vstack([location.T, self.mixing.T @ raw]).T
            fitted = central @ self.first_fit
            own = _soft(z) if rows.spread_x is None else np.hstack([ones, rows.spread_x]) @ self.spread_mixing
            spread = np.column_stack([ones, np.arcsinh(fitted), np.hypot(1, _soft(fitted)) - 1.3, own])
            spread = spread[:, : len(self.blocks) - location.shape[1]]
        groupings = zip(rows.by_group, self.group_centres, self.group_units, strict=True)
        by_group = tuple((index, (columns - centre) / unit) for (index, columns), centre, unit in groupings)
        return JudgeDesign(location, spread, by_group, _remoteness(distance), np.maximum(distance - 2, 0))

    def is_unseen(self, design: JudgeDesign) -> Array:
        """Whether a row differs from the training rows in a way in which they were all alike."""
        was_constant = np.flatnonzero(linalg.norm(self.whitening, axis=0) > 0.5 / np.sqrt(_LEAST_VARIANCE))
        return (abs(design.location[:, was_constant]) > 1e-3 / np.sqrt(_LEAST_VARIANCE)).any(axis=1)

    def _central(self, z: Array) -> Array:
        """Whitened, with each remote value moved in to the edge of its column."""
        return self._whitened(np.clip(z, -_CENTRAL * self.sides[0], _CENTRAL * self.sides[1]))

    def _whitened(self, z: Array) -> Array:
        return (self.whitening[1:].T @ z.T).T + self.whitening[0]

    def _raw(self, z: Array, central: Array) -> tuple[Array, Array, Array]:
        """Cubics in ranks, which suit a skewed column and cannot bend to reach a few far rows; and products."""
        fitted, soft = central @ self.first_fit, _soft(z).T
        curves = []
        for column, quantiles in zip([fitted, *z.T[self.curved]], self.quantiles.T, strict=True):
            rank = np.interp(column, quantiles, _RANKS)
            if not np.diff(quantiles).all():  # From both ends, so that tied values get their middle rank.
                rank = (rank - np.interp(-column, -quantiles[::-1], _RANKS)) / 2
            curves += [rank, 1.5 * rank**2, (2 * rank**2 - 1.2) * rank]
        first, second = np.triu_indices(z.shape[1] if self.pairs else 0, 1)
        products = soft[first] * soft[second] if self.pairs else soft * _soft(fitted)
        cubics = np.array(curves).T
        return cubics[:, : 3 if z.shape[1] > 1 else 0], cubics[:, 3:], products.T


def spread_of(columns: Array) -> Array:
    """By column, the sd that the deciles imply, kept near the one that the median deviation does."""
    low, middle, high = np.quantile(columns, [0.1, 0.5, 0.9], axis=0)
    by_deciles, by_median = (high - low) / 2.563, 1.4826 * np.median(abs(columns - middle), axis=0)
    candidates = [np.clip(by_deciles, by_median, 2 * by_median), by_deciles, columns.std(0)]
    return np.select([candidate > 0 for candidate in candidates], candidates, 1.0)


def _soft(z: Array) -> Array:
    """Like z near 0, and never beyond ±2."""
    return z / np.sqrt(1 + z * z / 4)


def _distance(z: Array, sides: Array) -> Array:
    return (abs(z) / np.where(z < 0, *sides)).max(1, initial=0)


def _remoteness(distance: Array) -> Array:
    return 1 - 1 / (1 + np.minimum(distance / _REMOTE, 3) ** 12)
