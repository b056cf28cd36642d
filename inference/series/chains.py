"""Run the chains of one series, and run them on if they have not mixed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sklearn.mixture import GaussianMixture

from inlier.inference.series.compiled.sweeps import TRACED, Proposal, State, Totals, sweep
from inlier.inference.threads import in_threads
from inlier.models.aliases import Array
from inlier.models.series.story import LOG_NORMALS, Observed

_SNAPSHOTS = 100
"""How many times a chain's events are kept. Its probabilities count every sweep."""
_ROUNDS, _MOST_PARTS, _POINTS_A_PART, _MOST_POINTS = 6, 6, 200, 2000
_LONG, _STRIDES, _MOST_STRIDED_VALUES = 1000, (2, 3, 4, 6, 8, 12), 20_000


class Effort(NamedTuple):
    draws: int = 500
    chains: int = 4
    tune: int = 480
    pilot: int = 100
    """The sweeps of each short chain that chooses the transformation and the spread."""


FULL = Effort()
QUICK = Effort(draws=150, chains=1, tune=30, pilot=30)
"""For many short series. The probabilities are then good to about 0.1, and there is no verdict."""


class SeriesDraws(NamedTuple):
    trace: Array
    """By chain, draw and `TRACED`."""
    stride: int
    """The sweeps to a draw."""
    means: Array
    """`Totals` over the number of sweeps."""
    kept: Array
    """The rows of the trace whose events were kept."""
    events: Array
    """For each event, its row of `kept`, its start and its length."""
    sizes: Array


@dataclass
class Chain:
    series: Observed
    point: Array
    rng: np.random.Generator
    rows: list[Array] = field(default_factory=list)
    snapshots: list[tuple[Array, ...]] = field(default_factory=list)

    def __post_init__(self) -> None:
        n = len(self.series.values)
        self.state = State(self.point, np.zeros(len(TRACED)), np.zeros(n, np.int64), np.zeros(n))
        self.totals = np.zeros((len(Totals._fields), n))

    def run(self, sweeps: int, proposal: Proposal, snapshots: int = 1) -> None:
        self.rows.append(np.empty((sweeps, len(TRACED) + len(self.point))))
        for part in np.array_split(self.rows[-1], min(snapshots, sweeps)):
            # Ctrl-C is heard only between calls.
            for piece in np.array_split(part, min(len(part), 1 + len(part) * len(self.series.values) // 500_000)):
                sweep(self.series, self.state, proposal, Totals(*self.totals), piece, self.rng)
            starts = np.flatnonzero(self.state.lengths)
            self.snapshots.append(
                (part[-1, : len(TRACED)], starts, self.state.lengths[starts], self.state.sizes[starts])
            )

    def forget(self) -> None:
        self.rows, self.snapshots, self.totals[:] = [], [], 0.0


def pilot(series: Observed, sweeps: int, point: Array | None, rng: np.random.Generator) -> tuple[SeriesDraws, Array]:
    """The second half of one short chain, and where it ended."""
    chain = Chain(series, _first_point(series) if point is None else point.copy(), rng)
    chain.run(sweeps // 2, _prior(series))
    chain.forget()
    chain.run(sweeps // 2, _prior(series))
    return _gathered([chain], 1), chain.point


def sample(
    series: Observed,
    effort: Effort,
    start: Array,
    rng: np.random.Generator,
    has_mixed: Callable[[Array], bool] = lambda trace: True,
    n_jobs: int | None = None,
) -> SeriesDraws:
    """Chains start apart, around `start`. They share proposals, fitted to their draws so far."""
    chains = [Chain(series, start + own.normal(0, 0.5, len(start)), own) for own in rng.spawn(effort.chains)]

    def run(sweeps: int, proposal: Proposal, snapshots: int = 1) -> None:
        in_threads(lambda chain: chain.run(sweeps, proposal, snapshots), n_jobs, chains)

    proposal = _prior(series)
    for _ in range(_ROUNDS):
        run(max(effort.tune // _ROUNDS, 1), proposal)
        proposal = _fitted(chains) or proposal
    for chain in chains:
        chain.forget()
    run(effort.draws, proposal, _SNAPSHOTS)
    draws = _gathered(chains, 1)
    for stride in _STRIDES:
        if stride * len(series.values) > _MOST_STRIDED_VALUES or has_mixed(draws.trace):
            break
        more = stride - draws.stride
        run(more * effort.draws, _fitted(chains) or proposal, more * _SNAPSHOTS)
        draws = _gathered(chains, stride)
    return draws


def _first_point(series: Observed) -> Array:
    """The priors' medians, but with room for any slope or season, or a new chain would take those for events."""
    point, size = np.zeros(1 + len(series.shapes)), np.log1p(np.median(np.abs(np.diff(series.values))) * 3)
    for place, name in enumerate(series.shapes, 1):
        if name.endswith("_size"):
            point[place] = (size - LOG_NORMALS[name][0]) / LOG_NORMALS[name][1]
    return point


def _prior(series: Observed) -> Proposal:
    size = len(series.shapes)
    return Proposal(np.zeros((1, size)), np.eye(size)[None].copy(), np.eye(size)[None].copy(), fresh=1, steps=4)


def _fitted(chains: list[Chain]) -> Proposal | None:
    """From the later two thirds of the chains, if there is enough of them."""
    rows = [np.concatenate(chain.rows) for chain in chains]
    points = np.concatenate([own[len(own) // 3 :, len(TRACED) + 1 :] for own in rows])
    if not (parts := min(_MOST_PARTS, len(points) // _POINTS_A_PART)):
        return None
    mixture = GaussianMixture(parts, reg_covar=1e-4, tol=0.02, init_params="random_from_data", random_state=0)
    mixture.fit(points[:: 1 + len(points) // _MOST_POINTS])
    fresh = 7 if len(chains[0].series.values) < _LONG else 3  # A short series leaves the shapes vague, and slow to mix.
    roots = np.linalg.cholesky(0.8 * mixture.covariances_ + 0.2 * np.cov(points.T))
    return Proposal(mixture.means_.copy(), roots.copy(), np.linalg.inv(roots).copy(), fresh, steps=2)


def _gathered(chains: list[Chain], stride: int) -> SeriesDraws:
    trace = np.array([np.concatenate(chain.rows)[stride - 1 :: stride, : len(TRACED)] for chain in chains])
    kept, starts, lengths, sizes = zip(*(one for chain in chains for one in chain.snapshots[::stride]), strict=True)
    rows = np.repeat(np.arange(len(kept)), list(map(len, starts)))
    events = np.array([rows, np.concatenate(starts), np.concatenate(lengths)], np.int32).T
    means = np.mean([chain.totals for chain in chains], axis=0) / (stride * trace.shape[1])
    return SeriesDraws(trace, stride, means, np.array(kept), events, np.concatenate(sizes))
