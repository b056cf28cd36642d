"""Lay a story's priors and rows out for the kernel that can sample it, if there is one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import helmert

from inlier.inference.zoo.kernels import held_out, logistic, normal
from inlier.inference.zoo.kernels.parts import ROWS_PER_BLOCK
from inlier.inference.zoo.posterior import Posterior
from inlier.models.aliases import Array, Objective
from inlier.models.families.calibration import Recalibrated
from inlier.models.families.logistic import Logistic
from inlier.models.families.multivariate_normal import MultivariateNormal
from inlier.models.families.normal import NormalColumns
from inlier.models.families.student_columns import StudentColumns
from inlier.models.families.student_rows import StudentRows
from inlier.models.priors import Beta, Normal, Wishart
from inlier.models.processes.cell_coins import CellCoins
from inlier.models.processes.coin import Coin
from inlier.models.processes.confusion import Confusion
from inlier.models.processes.uniform_labels import UniformLabels
from inlier.models.story import Story

# Past these two, a kernel's odds could overflow.
_LEAST_FIXED_RATE = 1e-15
_LEAST_LOG_BACKGROUND = -40.0
_WIDEST_COVARIANCE = 30
"""With more columns, NumPy's matrix products are the quicker."""


class Compiled:
    """`Posterior`'s twin, equal to it up to a constant, for the many calls of NUTS."""

    def __init__(self, kernel: Callable[..., Any], size: int, arrays: tuple[Array, ...]) -> None:
        self._kernel, self._arrays = kernel, arrays
        self._at_point = self.in_coordinates(np.zeros(size), None)

    def __call__(self, point: Array) -> tuple[float, Array]:
        return self._at_point(np.array(point))

    def in_coordinates(self, origin: Array, root: Array | None) -> partial:
        """With no Python frame, which costs the sampler's thread as much as the kernel does."""
        arrays = *self._arrays, origin, np.eye(len(origin)) if root is None else root
        # Fresh copies, since another layout, or a worker's read-only array, would be compiled for anew.
        return partial(self._kernel, *(np.array(array, order="C") for array in arrays))


class CompiledNormal(Compiled):
    def __init__(self, size: int, arrays: tuple[Array, ...], slots: Array, log_units: Array) -> None:
        """`slots` is each row's place among the blocks' rows, and `log_units` the log volume of its unit cell."""
        super().__init__(normal.log_posterior, size, (np.ones((2, len(arrays[-1]), ROWS_PER_BLOCK)), *arrays))
        self._slots, self._log_units = slots, log_units

    def log_likelihood(self, points: Array) -> Array:
        """As (point, row), from what the kernel leaves in its first argument."""
        top, share = self._at_point.args[0].reshape(2, -1)
        values = np.empty((len(points), len(self._slots)))
        for row, point in zip(values, points, strict=True):
            self(point)
            row[:] = top[self._slots] - np.log(share[self._slots]) - self._log_units
        return values


class Product:
    """The posteriors of independent parts, side by side."""

    def __init__(self, parts: list[Posterior]) -> None:
        ends = zip(parts, np.cumsum([part.size for part in parts]), strict=True)
        self._spans = [(quickest_form(part), slice(end - part.size, end)) for part, end in ends]

    def __call__(self, point: Array) -> tuple[float, Array]:
        total, gradient = 0.0, np.empty(len(point))
        for form, span in self._spans:
            value, gradient[span] = form(point[span])
            total += value
        return total, gradient


def quickest_product(parts: list[Posterior]) -> Objective:
    return quickest_form(parts[0]) if len(parts) == 1 else Product(parts)


def quickest_form(posterior: Posterior) -> Objective:
    story = posterior.story
    if not _knows_processes(story) or not all(
        coin.priors or coin.value({}) > _LEAST_FIXED_RATE for coin in story.coins
    ):
        return posterior
    if isinstance(story.class_model, Logistic):
        return _logistic(posterior) if "coef" in story.priors and story.labels else posterior
    if isinstance(story.class_model, Recalibrated):
        return _held_out(posterior)
    return _normal(posterior) or posterior


def _knows_processes(story: Story) -> bool:
    """By exact type, since a subclass may tell another story."""
    on_labels = story.labels.process if type(story.labels) is UniformLabels else story.labels
    if isinstance(on_labels, Confusion) and not on_labels.priors:
        return False
    pairs = (on_labels, (Coin, Confusion)), (story.rows, (Coin,)), (story.cells, (CellCoins,))
    return all(process is None or type(process) in known for process, known in pairs)


def _logistic(general: Posterior) -> Compiled:
    story = general.story
    design, blocks, _ = _blocks_by_label(general, [batch.blocks[0].values for batch in general.batches])
    terms = np.hstack([_term_priors(story.priors[name]) for name in ("coef", "centred_intercept")])
    basis = helmert(story.classes) if story.classes > 2 else np.array([[0.0, 1.0]])
    return Compiled(logistic.log_posterior, general.size, (_noise(story), basis - basis[:, :1], terms, design, blocks))


def _held_out(general: Posterior) -> Compiled:
    story = general.story
    model: Any = story.class_model
    table, blocks, _ = _blocks_by_label(general, [batch.blocks[0].values for batch in general.batches])
    precisions = np.array([prior.sd**-2.0 for prior in model.priors.values()])
    arrays = _noise(story), model.base, helmert(story.classes), precisions, table, blocks
    return Compiled(held_out.log_posterior, general.size, arrays)


def _normal(general: Posterior) -> Compiled | None:
    story = general.story
    family: Any = story.families[0]
    if len(story.families) > 1 or "precision" not in story.priors:
        return None
    own = [batch.blocks[0] for batch in general.batches]
    if full := type(family) in (MultivariateNormal, StudentRows):
        if story.cells or family.width > _WIDEST_COVARIANCE or any(block.values[1] for block in own):
            return None
        values = [block.values[0] for block in own]
    elif type(family) in (NormalColumns, StudentColumns):
        values = [block.values for block in own]
    else:
        return None
    mean: Any = story.priors["mean"]
    log_q = family.box.log_density + np.log(mean.unit)
    if story.marginal_background or log_q.min() < _LEAST_LOG_BACKGROUND:
        return None

    masks = (getattr(block.layout, "present", None) for block in own)
    pairs = [
        np.stack([part / mean.unit[:, None], np.ones(part.shape) if mask is None else mask])
        for part, mask in zip(values, masks, strict=True)
    ]
    if getattr(family, "clusters", ()):
        extras = (block.log_background - family.box.log_density.sum() for block in own)
        pairs = [np.stack([*pair, extra * pair[1]]) for pair, extra in zip(pairs, extras, strict=True)]
    table, blocks, slots = _blocks_by_label(general, pairs)
    on_cells = [*story.cells.coins] * family.width if story.cells else []
    coins = np.array([_coin(coin) for coin in (story.rows, *on_cells)])
    by_class = story.classes, family.width
    locations = _stacked(by_class, (mean.mean - family.centre) / mean.unit, (mean.unit / mean.sd) ** 2)
    weights: Any = story.priors.get("class_weights")
    concentration = _stacked(by_class[:1], weights.concentration if weights else 1)[0]
    shape = np.array([sum(prior.size for prior in story.labels.priors.values()) if story.labels else 0, full], np.int64)
    arrays = _noise(story), coins, locations, _spreads(story), _tails(story), concentration, log_q, shape, table, blocks
    return CompiledNormal(general.size, arrays, slots, (np.log(mean.unit) @ table[:, 1]).ravel()[slots])


def _stacked(shape: tuple[int, ...], *parts: Any) -> Array:
    return np.array([np.broadcast_to(part, shape) for part in parts], float)


def _coin(coin: Any) -> tuple[float, float]:
    rate = coin.chance if coin else 0.0
    return (rate.a, rate.b) if isinstance(rate, Beta) else (0.0, rate)


def _noise(story: Story) -> Array:
    if isinstance(story.labels, Confusion):
        return story.labels.prior.concentration
    a, b = _coin(story.labels and story.labels.coins[0])
    return np.array([[a, b] if a else [b]], dtype=float)


def _tails(story: Story) -> Array:
    prior: Any = story.priors.get("excess_dof")
    return _stacked((prior.size,), prior.unit, prior.a, prior.rate, prior.least).T if prior else np.empty((0, 4))


def _spreads(story: Story) -> Array:
    prior: Any = story.priors["precision"]
    side = prior.shape[-1]
    if isinstance(prior, Wishart):
        return _stacked(prior.shape[:-1], prior.dof - np.arange(side), prior.scatter / prior.unit**2).reshape(
            2, -1, side
        )
    return _stacked(prior.shape, 2 * prior.a, 2 * prior.rate * prior.unit)


def _term_priors(prior: object) -> Array:
    """Rows of mean, unit and precision, with a column for each term."""
    assert isinstance(prior, Normal)
    spread = _stacked(prior.shape, prior.mean, prior.unit, (prior.unit / prior.sd) ** 2)
    return (spread[..., 0] if prior.zero_sum else spread).reshape(3, -1)


def _blocks_by_label(general: Posterior, by_batch: list[Array]) -> tuple[Array, Array, Array]:
    """The rows, which are on the last axis, in blocks of one label; each block's label and size; each row's place."""
    values = np.concatenate(by_batch, axis=-1)
    given = [batch.labels.codes for batch in general.batches if batch.labels]
    labels = np.concatenate(given) if given else np.zeros(values.shape[-1], int)
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    members = [
        group[start : start + ROWS_PER_BLOCK] for group in groups for start in range(0, len(group), ROWS_PER_BLOCK)
    ]
    packed = np.zeros((len(members), *values.shape[:-1], ROWS_PER_BLOCK))
    slots, numbers = np.empty(len(labels), int), np.arange(len(labels))
    in_table = np.concatenate([numbers[batch.rows] for batch in general.batches])
    for block, rows in enumerate(members):
        packed[block, ..., : len(rows)] = values[..., rows]
        slots[in_table[rows]] = block * ROWS_PER_BLOCK + numbers[: len(rows)]
    return packed, np.array([(labels[rows[0]], len(rows)) for rows in members], dtype=np.int64), slots
