"""MAP on a table that is never held whole: each pass sums statistics over its chunks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np
import xarray as xr

from inlier.inference.interface import Optimum, Results
from inlier.inference.settings import Settings
from inlier.inference.zoo import averaging, rates, remarks, results
from inlier.inference.zoo.bound_story import BoundStory
from inlier.inference.zoo.modes import find_modes_from_sample, joined, subsample_chances, subsample_of
from inlier.inference.zoo.patterns import on_patterns
from inlier.inference.zoo.posterior import Posterior, add_sums, batch_sums
from inlier.inference.zoo.problem import ZooProblem
from inlier.models.aliases import Array, Params
from inlier.models.batches import batches
from inlier.models.data import Data
from inlier.models.e_step import Sums
from inlier.models.story import Story


class Chunks(ABC):
    """The encoded rows. Each call reads them all anew, a chunk at a time, wherever they are."""

    sizes: Array
    """The rows in each chunk. None is empty."""

    @abstractmethod
    def fold(self, work: Callable[..., Any], join: Callable[[Any, Any], Any], *own: Any) -> Any:
        """Join, in the table's order, each chunk's `work(data, ...)`. Each of `own` has a further argument a chunk."""

    def sample(self, chances: Array, rng: np.random.Generator) -> Data:
        """Each chunk takes its own stretch of the random stream, so these are the rows that a table in memory gives."""
        return self.fold(partial(_sample, chances, rng), Data.followed_by, np.cumsum(self.sizes) - self.sizes)


class ChangedChunks(Chunks):
    """Other chunks, each passed through `change`, which may weight or repair its rows."""

    def __init__(self, chunks: Chunks, change: Callable[[Data], Data]) -> None:
        self._chunks, self._change, self.sizes = chunks, change, chunks.sizes

    def fold(self, work: Callable[..., Any], join: Callable[[Any, Any], Any], *own: Any) -> Any:
        return self._chunks.fold(partial(_on_changed, work, self._change), join, *own)


def _on_changed(work: Callable[..., Any], change: Callable[[Data], Data], data: Data, *own: Any) -> Any:
    return work(change(data), *own)


class ChunkedPosterior(Posterior):
    def __init__(self, story: Story, chunks: Chunks) -> None:
        super().__init__(story, ())
        self._chunks = chunks

    def expect(self, params: Params) -> tuple[float, Sums]:
        return self._chunks.fold(partial(_sums, self.story, params), add_sums)


def _sums(story: Story, params: Params, data: Data) -> tuple[float, Sums]:
    return reduce(add_sums, (batch_sums(story, params, batch) for batch in batches(story, data)))


@dataclass
class ChunkedProblem(ZooProblem):
    """Its `data` has no rows. Of the responsibilities it keeps only the rates of the sites that have no coin."""

    chunks: Chunks = field(kw_only=True)
    class_sizes: Array = field(kw_only=True)

    def optimise(self, settings: Settings, rng: np.random.Generator) -> Optimum:
        story, chunks, rng, rows = self.story, self.chunks, settings.rng_for_starts(), int(self.chunks.sizes.sum())
        data = chunks.sample(subsample_chances(story, rows, self.class_sizes), rng)
        best = joined(
            find_modes_from_sample(ChunkedPosterior(part, chunks), data, _advanced(rng, rows), settings.n_jobs, rows)[0]
            for part in story.parts
        )
        draws = {name: np.asarray(value)[None, None] for name, value in best.params.items()}
        idata = xr.DataTree.from_dict({"posterior": results.posterior_group(self, draws)})
        counts, members = {}, None
        if story.labels or not all(process.coins for process in self.predictive.processes.values()):
            counts, members = chunks.fold(partial(_totals, self.predictive, best.params), add_sums)
        kept = {f"rate_{site}": np.array([share]) for site, share in rates.shares(counts).items()}
        cautions = remarks.cautions(self, idata, (self.class_sizes, members) if story.labels else None)  # type: ignore[arg-type]
        sample = BoundStory(story, self.predictive, data, self.coords)
        cautions += on_patterns(sample, idata, results.responsibilities(sample, idata))
        done = Results(idata, kept, remarks=[*self.description, *cautions, remarks.on_floor(story, best.params)])
        return Optimum(best.converged, best.remark, done)


def _totals(story: Story, params: Params, data: Data) -> tuple[dict[str, Any], Any]:
    """The outliers at the sites without a coin, and the rows of each true class."""
    known = averaging.average(story, [params], data, ["labels", "class"] if story.labels else [])
    return rates.count_outliers(story, [params], known, data), known["class"].sum(0) if known else 0


def _advanced(rng: np.random.Generator, draws: int) -> np.random.Generator:
    stream: Any = deepcopy(rng.bit_generator)
    return np.random.Generator(stream.advance(int(draws)))


def _sample(chances: Array, rng: np.random.Generator, data: Data, start: int) -> Data:
    return subsample_of(data, chances, _advanced(rng, start))
