"""MAP on a table that is never held whole: each pass sums statistics over its chunks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from functools import partial, reduce
from typing import Any

import numpy as np
import xarray as xr

from inlier.inference.sampling.diagnostics import record
from inlier.inference.settings import Settings
from inlier.inference.zoo import remarks, responsibilities, results
from inlier.inference.zoo.engines import ZooFit, verdict_on_mode, with_remarks
from inlier.inference.zoo.modes import find_modes_from_sample, scouting_chances, scouting_rows
from inlier.inference.zoo.posterior import Posterior, add_sums, batch_sums
from inlier.inference.zoo.problem import Problem
from inlier.models.aliases import Array, Params
from inlier.models.batches import batches
from inlier.models.e_step import Sums
from inlier.models.processes.cell_coins import OneInlierCell
from inlier.models.processes.uniform_labels import Confusion
from inlier.models.story import Story


class Chunks(ABC):
    """The encoded rows. Each call reads them all anew, a chunk at a time, wherever they are."""

    sizes: Array
    """The rows in each chunk. None is empty."""

    @abstractmethod
    def fold(self, work: Callable[..., Any], join: Callable[[Any, Any], Any], *own: Any) -> Any:
        """Join, in the table's order, each chunk's `work(x, y, ...)`. Each of `own` has a further argument a chunk."""


class ChunkedPosterior(Posterior):
    def __init__(self, story: Story, chunks: Chunks) -> None:
        super().__init__(story, ())
        self._chunks = chunks

    def expect(self, params: Params) -> tuple[float, Sums]:
        return self._chunks.fold(partial(_sums, self.story, params), add_sums)


def _sums(story: Story, params: Params, x: Array, y: Array | None) -> tuple[float, Sums]:
    return reduce(add_sums, (batch_sums(story, params, batch) for batch in batches(story, x, y)))


def fit_chunks(problem: Problem, chunks: Chunks, class_sizes: Array, settings: Settings) -> ZooFit:
    """`problem` holds no rows. For blame there are only the rates of the sites that have no coin."""
    story, rng, rows = problem.story, settings.rng_for_starts(), int(chunks.sizes.sum())
    # Each chunk takes its own stretch of the random stream, so the sample is the one that a fit in memory draws.
    starts = np.cumsum(chunks.sizes) - chunks.sizes
    x, y = chunks.fold(partial(_sample, scouting_chances(story, rows, class_sizes), rng), _stack, starts)
    mode = find_modes_from_sample(ChunkedPosterior(story, chunks), x, y, _advanced(rng, rows), settings.n_jobs)[0]
    draws = {name: np.asarray(value)[None, None] for name, value in mode.params.items()}
    idata = xr.DataTree.from_dict({"posterior": results.posterior_group(problem, draws)})
    judge, rates, emptied = problem.judge, {}, ""
    if judge.labels:
        totals = chunks.fold(partial(_label_totals, judge, mode.params), add_sums)
        rates = {"labels": totals["wrong"] / rows} if isinstance(judge.labels, Confusion) else {}
        emptied = remarks.on_emptied_class(problem, class_sizes, totals["class"])
    elif isinstance(judge.cells, OneInlierCell):
        inliers, cells = chunks.fold(partial(count_inlier_cells, judge), add_sums)
        rates = {"cells": 1 - inliers / max(cells, 1.0)}
    verdict = verdict_on_mode(story, mode, f"MAP converged. {mode.message}")
    record(idata, "map", with_remarks(verdict, story, idata, remarks.on_floor(story, mode.params), emptied))
    return ZooFit(idata, {f"rate_{site}": np.array([rate]) for site, rate in rates.items()})


def count_inlier_cells(story: Story, x: Any, y: Array | None = None) -> tuple[int, float]:
    """Under one inlier a row: how many inliers there are, and how many cells."""
    present = np.ones((1, x.shape[1]), bool) if not isinstance(x, np.ndarray) else ~np.isnan(x)
    cells = sum(np.asarray(family.multiplicity(x, present).sum(1)) for family in story.families)
    return int(np.count_nonzero(cells)), float(np.sum(cells))


def _advanced(rng: np.random.Generator, draws: int) -> np.random.Generator:
    stream: Any = deepcopy(rng.bit_generator)
    return np.random.Generator(stream.advance(int(draws)))


def _sample(chances: Array, rng: np.random.Generator, x: Array, y: Array | None, start: int) -> tuple[Array, Any]:
    rows = scouting_rows(chances, len(x), y, _advanced(rng, start))
    return x[rows], None if y is None else y[rows]


def _stack(first: tuple[Array, Any], second: tuple[Array, Any]) -> tuple[Array, Any]:
    return np.vstack([first[0], second[0]]), None if first[1] is None else np.concatenate([first[1], second[1]])


def _label_totals(story: Story, params: Params, x: Array, y: Array | None) -> dict[str, Array]:
    return {
        name: proba.sum(0)
        for name, proba in responsibilities.average(story, [params], x, y, ["wrong", "class"]).items()
    }
