"""Find rows that lie together, with a gap between them and the rest.

A uniform background is very thin in many columns, so one wide Gaussian over both groups would be the likelier
reading. Given the group as a part of the background, the coin prefers the true one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtri, entr

from inlier.models.aliases import Array
from inlier.models.families.populations import chance_of_junk
from inlier.models.families.robust_starts import core_fits
from inlier.models.families.student_rows import Cluster
from inlier.models.priors.column_summary import ColumnSummary

_MOST_CLUSTERS = 3
_LEAST_ROWS = 2
_LEAST_ROWS_A_COLUMN = 3
_MOST_SHARE = 0.47
_LEAST_SEPARATION = 2.2
"""The distance between two groups over the sum of their sds. Cutting a normal, uniform or skewed column gives 1.8."""
_LEAST_DISTANCE = 4.5
_LEAST_GAIN = 5.0
_SHOULDER, _MOST_ON_SHOULDER = 3.0, 0.01
_LEAST_EXPLAINED = 0.75
_MOST_SPREAD = 1.3
_MOST_LEVELS = 5
_MOST_SEEDS = 100
_ROWS_SEARCHED = 1_500


class Split(NamedTuple):
    gain: float
    """In log-likelihood, over one normal, less the cost of the second mean."""
    junk: Array
    core: Array
    """Masks. A row in neither is far from both."""


def find_clusters(x: Array, summary: ColumnSummary, rng: np.random.Generator) -> tuple[Cluster, ...]:
    """The good rows first, populations included, and then each group that lies apart from the core; or nothing."""
    x = x[rng.permutation(len(x))[: max(_ROWS_SEARCHED, 10 * x.shape[1])]]
    standard = np.clip((x - summary.centre) / summary.scale, -1e4, 1e4)
    # A gap between the values of a dummy, or beside a spike, says nothing of junk.
    counts = [np.unique(column[~np.isnan(column)], return_counts=True)[1] for column in x.T]
    smooth = np.array([len(own) > _MOST_LEVELS and own.max() < 0.4 * own.sum() for own in counts])
    standard = np.nan_to_num(standard)
    if not smooth.any() or len(x) < _LEAST_ROWS_A_COLUMN * (smooth.sum() + 1):
        return ()
    left, groups, core = np.arange(len(x)), list[Array](), np.arange(0)
    while len(groups) < _MOST_CLUSTERS and (split := _best_split(standard[left][:, smooth], rng)):
        if (~split.junk).sum() < (1 - _MOST_SHARE) * len(x):
            return ()  # No group is the majority, so these are populations.
        if not _is_a_level(standard[left][:, ~smooth], split.junk):
            groups.append(left[split.junk])
        core, left = left[~split.junk if not groups else split.core], left[~split.junk]
    if not groups:
        return ()
    floor = np.diag((summary.resolution / summary.scale) ** 2 / 12 + 1e-9)
    usual = _scatter(standard[core]) / len(core) + floor
    # A few rows cannot show a covariance, so each group's leans on the core's.
    covariances = [
        (_scatter(standard[rows]) + (x.shape[1] + 2) * usual) / (len(rows) + x.shape[1] + 1) for rows in groups
    ]
    measured, grouped = standard[:, smooth], sum(map(len, groups))

    def in_units(rows: Array, covariance: Array, chance: float) -> Cluster:
        mean = summary.centre + summary.scale * standard[rows].mean(0)
        return Cluster(mean, covariance * np.outer(summary.scale, summary.scale), chance)

    found = [
        in_units(rows, covariance, chance_of_junk(measured[rows], measured[core], grouped - len(rows)))
        for rows, covariance in zip(groups, covariances, strict=True)
    ]
    good = np.concatenate([core, *(rows for rows, group in zip(groups, found, strict=True) if not group.is_junk)])
    return in_units(good, _scatter(standard[good]) / len(good) + floor, 0.0), *found


def _scatter(x: Array) -> Array:
    centred = x - x.mean(0)
    return centred.T @ centred


def _whitened(x: Array, mean: Array, covariance: Array) -> Array:
    values, vectors = np.linalg.eigh(covariance)
    return (x - mean) @ (vectors / np.sqrt(np.maximum(values, 1e-12 * values[-1] + 1e-300)))


def _is_a_level(discrete: Array, group: Array) -> bool:
    """Whether a dummy or a factor names the group, which is then no junk."""
    same = discrete == np.median(discrete[group], axis=0)
    shared = same[group].sum(0)
    return bool(((shared >= 0.9 * group.sum()) & (shared >= 0.8 * same.sum(0))).any())


def _best_split(x: Array, rng: np.random.Generator) -> Split | None:
    splits = [split for junk, core in _first_guesses(x, rng) if (split := _refined(x, junk, core))]
    return max(splits, key=lambda split: split.gain, default=None)


def _first_guesses(x: Array, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    far = chdtri(x.shape[1], 0.01)
    for mean, covariance in core_fits(x, rng):
        white = _whitened(x, mean, covariance)
        squares = (white**2).sum(1)
        suspect = squares > max(far, np.median(squares))
        if suspect.any():
            seeds = white[suspect][:: 1 + suspect.sum() // _MOST_SEEDS]
            nearer = (cdist(seeds, white, "sqeuclidean") < squares / 2) & suspect
            yield nearer[nearer.sum(1).argmax()], ~suspect
    # A large group makes a flat projection, and a small one a peaked one, whatever the columns' correlations.
    white = _whitened(x, x.mean(0), _scatter(x) / len(x))
    by_kurtosis = np.linalg.eigh(white.T * (white**2).sum(1) @ white)[1]
    for projection in white @ by_kurtosis[:, 0], white @ by_kurtosis[:, -1], white[:, -1]:
        junk = _smaller_side(projection)
        yield junk, ~junk


def _smaller_side(values: Array) -> Array:
    """Of the cut that leaves the least variance within the two sides."""
    ordered, below = np.sort(values - values.mean()), np.arange(1, len(values))
    cut = (ordered.cumsum()[:-1] ** 2 / (below * (len(values) - below))).argmax()
    low = values - values.mean() <= ordered[cut]
    return low if 2 * low.sum() < len(values) else ~low


def _refined(x: Array, junk: Array, core: Array) -> Split | None:
    """Each row goes to the nearer mean, or to neither, until that settles."""
    side = x.shape[1]
    for step in range(6):
        if core.sum() < junk.sum():
            junk, core = core, junk
        if junk.sum() < _LEAST_ROWS or core.sum() <= side + 1:
            return None
        white = _whitened(x, x[core].mean(0), _scatter(x[core]) / core.sum())
        shift = white[junk].mean(0)
        if step and np.linalg.norm(shift) < _LEAST_DISTANCE * 0.75:
            return None
        to_core, to_junk = (white**2).sum(1), ((white - shift) ** 2).sum(1)
        # A row that a covariance was not made from lies further out, the more so the fewer rows made it.
        far = chdtri(side, 1e-4) * (core.sum() + side) / (core.sum() - side)
        is_nearer = to_junk < to_core
        before = junk, core
        junk, core = is_nearer & (to_junk < max(far, 4 * np.median(to_junk[junk]))), ~is_nearer & (to_core < far)
        if (before[0] == junk).all() and (before[1] == core).all():
            break
    return _judged(x, junk, core)


def _judged(x: Array, junk: Array, core: Array) -> Split | None:
    """Junk that a uniform background misses is compact, and a gap parts it from a core that holds most other rows."""
    side, rows = x.shape[1], junk.sum() + core.sum()
    if junk.sum() < _LEAST_ROWS or core.sum() < max(junk.sum(), side + 2) or rows < _LEAST_EXPLAINED * len(x):
        return None
    of_core, of_junk = _scatter(x[core]), _scatter(x[junk])
    white = _whitened(x, x[core].mean(0), (of_core + of_junk) / (rows - side - 2))
    shift = white[junk].mean(0)
    if not (distance := np.linalg.norm(shift)):
        return None
    along, share = white @ shift / distance, junk.sum() / rows
    spreads = [np.median(((white[own] - white[own].mean(0)) ** 2).sum(1)) for own in (junk, core)]
    # The rows of neither group count here, or leaving them out would make a gap in any long tail.
    nearer = along > distance / 2
    between = along[~nearer & (along > -distance / 2)].std(), along[nearer & (along < 2 * distance)].std()
    separation = distance / (between[0] + max(between[1], 0.7 * between[0]))
    gain = rows * (np.log1p(share * (1 - share) * distance**2) / 2 - entr([share, 1 - share]).sum())
    gain -= (side + 1) * np.log(rows) / 2
    # In a long tail many rows lie just outside the core. Scattered junk lies far outside it.
    outside = (white[~junk & ~core & ~nearer] ** 2).sum(1)
    has_edge = (outside < _SHOULDER * chdtri(side, 1e-4)).sum() <= 2 + _MOST_ON_SHOULDER * rows
    is_apart = separation > _LEAST_SEPARATION and distance > _LEAST_DISTANCE
    is_compact = spreads[0] < spreads[1] * (_MOST_SPREAD + 4 / np.sqrt(side * junk.sum()))
    return Split(gain, junk, core) if is_compact and has_edge and is_apart and gain > _LEAST_GAIN else None
