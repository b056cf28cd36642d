"""Chains of Gibbs sweeps, with a bounded store: few whole draws of a large model, and whole traces of few entries."""

from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse

from inlier.inference.sampling.chains import Link, side_by_side
from inlier.inference.sampling.nuts import nuts
from inlier.inference.settings import Settings
from inlier.inference.threads import one_thread
from inlier.inference.verdict import Remark
from inlier.inference.zoo.bound_story import BoundStory
from inlier.inference.zoo.modes import find_modes, posterior_of
from inlier.inference.zoo.results import SAMPLE_DIMS, dataset
from inlier.inference.zoo.sweep import Sweep
from inlier.models.aliases import Array, Params
from inlier.models.data import Data
from inlier.models.families.bernoulli import BinaryColumns
from inlier.models.families.categorical import CategoricalColumn, Tokens
from inlier.models.processes.cell_coins import CellCoins
from inlier.models.story import Story
from inlier.models.wording import setting

TUNE = 200
MOST_STORED = 30_000_000
"""Values in all the kept draws together, unless one draw a chain is more."""
MOST_TRACED = 400
"""Entries of one variable."""


class GibbsDraws(NamedTuple):
    kept: Params
    """Evenly spaced draws of every parameter, which begin (chain, draw)."""
    traces: xr.DataTree
    """Every draw of the entries that are diagnosed."""
    abridgement: Remark | None
    """What either of those leaves out, if anything."""


def is_discrete(story: Story) -> bool:
    discrete = all(type(family) in (Tokens, BinaryColumns, CategoricalColumn) for family in story.families)
    return bool(story.families) and discrete and type(story.cells) in (CellCoins, type(None))


def sample_by_gibbs(bound: BoundStory, settings: Settings, rng: np.random.Generator) -> GibbsDraws:
    """A default classifier judges its labels in a small part of its own. That is not conjugate, so NUTS samples it."""
    *of_noise, story = bound.story.parts
    _refuse_fractions(bound)
    size = sum(prod(prior.shape) for prior in story.priors.values())
    stride = -(-settings.draws // max(MOST_STORED // (size * settings.chains), 1))
    sweep, tune = Sweep(story, story.seen(_repeated(bound.data))), settings.sampler_kwargs.get("tune", TUNE)
    traced = {name: _entries_to_trace(value, rng) for name, value in sweep.start(rng).items()}
    runs: list[Any] = [
        partial(_run_chain, sweep, traced, tune, settings.draws, stride, own) for own in rng.spawn(settings.chains)
    ]
    chains = side_by_side(runs, tune + settings.draws, settings.n_jobs, True, settings.shows_progress)
    kept, traces = ({name: np.stack([chain[k].pop(name) for chain in chains]) for name in traced} for k in (0, 1))
    variables = {name: _trace(bound, name, traced[name], values) for name, values in traces.items()}
    groups = {}
    for part in of_noise:
        draws, statistics = _by_nuts(bound, part, settings, rng)
        kept |= {name: values[:, (settings.draws - 1) % stride :: stride] for name, values in draws.items()}
        variables |= {name: _trace(bound, name, None, values) for name, values in draws.items()}
        groups["sample_stats"] = dataset({"diverging": (SAMPLE_DIMS, statistics["diverging"])}, {})
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset(variables), **groups})
    return GibbsDraws(kept, tree, _on_abridgement(stride, [name for name, own in traced.items() if own is not None]))


def _repeated(data: Data) -> Data:
    if (weights := data.weights) is None:
        return data
    if (weights % 1).any() or weights.sum() * data.x.size / len(data) > MOST_STORED:
        raise ValueError(
            f"{setting(method='gibbs')} draws each copy of a row, so sample_weight must be whole numbers, and the "
            f"copies hold at most {MOST_STORED:,} values. Use {setting(method='map')}."
        )
    return Data(data.x, data.y)[np.repeat(np.arange(len(data)), weights.astype(int))]


def _refuse_fractions(bound: BoundStory) -> None:
    values = bound.x.data if sparse.issparse(bound.x) else bound.x
    if bound.story.cells and (fractions := np.nan_to_num(values) % 1 > 0).any():
        raise ValueError(
            f"{setting(method='gibbs')} flips a coin for each token, so counts must be whole numbers, and X holds "
            f"{values[fractions][0]:g}. Use raw counts in place of tf-idf weights, or {setting(method='map')}."
        )


def _entries_to_trace(value: Array, rng: np.random.Generator) -> Array | None:
    """None for all. Otherwise half are the largest, since the commonest words mix slowest, and half are random."""
    if value.size <= MOST_TRACED:
        return None
    largest = np.argpartition(-value.ravel(), MOST_TRACED // 2)[: MOST_TRACED // 2]
    return np.union1d(largest, rng.choice(value.size, MOST_TRACED // 2, replace=False))


def _run_chain(
    sweep: Sweep,
    traced: dict[str, Array | None],
    tune: int,
    draws: int,
    stride: int,
    rng: np.random.Generator,
    link: Link,
) -> tuple[Params, Params]:
    params = sweep.start(rng)
    kept = {name: np.empty((-(-draws // stride), *np.shape(value))) for name, value in params.items()}
    traces: dict[str, list[Array]] = {name: [] for name in params}
    with one_thread():
        for number in range(-tune, draws):
            link.stop_if_asked()
            params = sweep(params, rng, settling=number < -tune / 2)
            for name, value in params.items() if number >= 0 else ():
                traces[name].append(value if (entries := traced[name]) is None else value.take(entries))
                if (draws - 1 - number) % stride == 0:
                    kept[name][number // stride] = value
            if link.report:
                link.report(tune + number)
    return kept, {name: np.array(values) for name, values in traces.items()}


def _by_nuts(bound: BoundStory, part: Story, settings: Settings, rng: np.random.Generator) -> tuple[Params, Params]:
    from inlier.inference.kernels import story_kernel

    posterior = posterior_of(part, bound.data)
    own = BoundStory(part, part, bound.data, bound.coords)
    mode = posterior.point(find_modes(own, posterior, settings.rng_for_starts())[0].params)
    density = story_kernel.kernel_of(part, bound.data) or posterior
    sizes: Any = {"draws": settings.draws, "chains": settings.chains, "n_jobs": settings.n_jobs}
    points, statistics = nuts(density, [mode], whiten_at=mode, rng=rng, progressbar=False, **sizes)
    return posterior.params(points), statistics


def _trace(bound: BoundStory, name: str, entries: Array | None, values: Array) -> xr.DataArray:
    prior = bound.story.priors[name]
    if entries is None:
        return dataset({name: ((*SAMPLE_DIMS, *prior.dims), values)}, bound.coords)[name]
    places = zip(prior.dims, np.unravel_index(entries, prior.shape), strict=True)
    labels = [
        ", ".join(map(str, one)) for one in zip(*(np.asarray(bound.coords[d])[p] for d, p in places), strict=True)
    ]
    return dataset({name: ((*SAMPLE_DIMS, f"{name}_entry"), values)}, {f"{name}_entry": labels})[name]


def _on_abridgement(stride: int, sampled: list[str]) -> Remark | None:
    cuts = []
    if stride > 1:
        cuts.append(f"To bound memory, the posterior keeps one draw in {stride}.")
    if sampled:
        cuts.append(f"Of {' and '.join(sampled)}, only the largest entries and a random few were diagnosed.")
    if not cuts:
        return None
    return Remark("incomplete", " ".join(cuts), "The group 'traces' has every draw of what was diagnosed.")
