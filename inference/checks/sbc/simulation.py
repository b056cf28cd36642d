"""Draw parameters, coins and tables from the prior of the explicit PyMC model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from inlier.inference.zoo.problem import ZooProblem
from inlier.models.aliases import Array, Params
from inlier.models.data import Data
from inlier.models.families.categorical import Tokens


class CoinTosses(NamedTuple):
    """How the coins of one site fell, and the index of each into that site's outlier probabilities."""

    tails: Array
    places: Any = slice(None)


class Replicate(NamedTuple):
    problem: ZooProblem
    truth: Params
    coins: dict[str, CoinTosses]


def draw_replicates(explicit: Any, count: int, rng: np.random.Generator) -> list[Replicate]:
    from inlier.models.distributions.graph import quick_function, without_compiler

    variables = explicit.basic_RVs
    names = [variable.name for variable in variables]
    draw = quick_function([], variables, random_seed=int(rng.integers(2**31)))
    with without_compiler():
        draws = [dict(zip(names, draw(), strict=True)) for _ in range(count)]
    return [_as_replicate(explicit.origin.bound, drawn) for drawn in draws]


def _as_replicate(template: ZooProblem, drawn: dict[str, Array]) -> Replicate:
    story = template.story
    x = template.x.toarray() if sparse.issparse(template.x) else template.x.copy()
    y: Any = drawn["y"].copy() if story.generates_target else None
    listed = [family.list_cells(x, np.ones(x.shape, bool)) for family in story.families]
    cell_coins = []
    for family, cells in zip(story.families, listed, strict=True):
        values = drawn[family.observed_name + family.suffix]
        family.write(cells, y, values if family.dim is None else values.ravel())
        if "cells" in story.processes:
            # A token is judged in the column of the word that it turned out to be.
            columns = values if isinstance(family, Tokens) else family.columns[cells.column]
            cell_coins.append(
                (story.processes["cells"].true_outliers(drawn, family.suffix).ravel(), cells.row, columns)
            )
    coins = {}
    for site, process in story.processes.items():
        if site == "cells":
            tails, rows, columns = map(np.concatenate, zip(*cell_coins, strict=True))
            coins[site] = CoinTosses(tails, (rows, columns))
        else:
            coins[site] = CoinTosses(process.true_outliers(drawn))
    return Replicate(replace(template, data=Data(x, y)), {name: drawn[name] for name in story.priors}, coins)
