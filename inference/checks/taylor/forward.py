"""Forward simulation: data sets drawn from the explicit model occur as often as the summed-out likelihood says."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from pytensor.graph.replace import graph_replace
from scipy import stats

from inlier.inference.checks.taylor.cell_scenarios import CellScenario
from inlier.inference.checks.taylor.findings import Findings
from inlier.inference.checks.taylor.scenarios import BOUNDS, LogisticLabels, Sample
from inlier.inference.checks.taylor.subject import ONE_INLIER, Subject
from inlier.models.aliases import Array, Params
from inlier.models.distributions.graph import quick_function

_RATE = 0.3
_DRAWS = 2_000
_CELL_ROWS, _CELL_DRAWS = 200, 100
_BINS, _NODES_A_BIN = 4, 6
_LEAST_P_VALUE = 1e-4
_LEAST_EXPECTED = 10


def check_forward(subject: Subject, process: str, rng: np.random.Generator) -> Findings:
    options: dict[str, Any] = ONE_INLIER if process == "one-inlier" else {"rate": _RATE}
    tally = _tally_cells if isinstance(subject.scenario, CellScenario) else _tally_rows
    counts, probabilities = tally(subject, options, rng)
    expected, findings = probabilities * counts.sum(), Findings()
    findings.curve("forward simulation", process, probabilities, counts / counts.sum())
    note = f"{counts.sum():,} draws of {len(counts)} data sets"
    # The rarest are pooled until the chi-squared approximation holds.
    order = np.argsort(expected)
    rare = max(1, int((expected < _LEAST_EXPECTED).sum()))
    counts, expected = (np.append(a[order[: rare + 1]].sum(), a[order[rare + 1 :]]) for a in (counts, expected))
    p_value = stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), len(counts) - 1)
    findings.claim(f"forward, {process}: p-value", p_value, f"≥ {_LEAST_P_VALUE:g}", p_value >= _LEAST_P_VALUE, note)
    return findings


def _draws(
    subject: Subject, sample: Sample, params: Params, options: dict[str, Any], draws: int, rng: np.random.Generator
) -> Iterator[dict[str, Array]]:
    """The explicit model's observed variables, with the parameters held and the coins or the index drawn anew."""
    model = subject.model(sample, explicit=True, **options)
    held = {model[name]: model[name].type.filter_variable(np.asarray(value)) for name, value in params.items()}
    draw = quick_function([], graph_replace(model.observed_RVs, held), random_seed=int(rng.integers(2**31)))
    names = [rv.name for rv in model.observed_RVs]
    return (dict(zip(names, draw(), strict=True)) for _ in range(draws))


def _tally_rows(subject: Subject, options: dict[str, Any], rng: np.random.Generator) -> tuple[Array, Array]:
    """Every labelling of four rows; or two numbers, each cut into bins over which the likelihood is integrated."""
    scenario = replace(subject.scenario, columns=1)
    if isinstance(scenario, LogisticLabels):
        rows, edges, nodes, weights = 4, np.array([-0.5, 0.5, 1.5]), np.arange(2), np.ones(2)
    else:
        rows, edges = 2, np.linspace(*BOUNDS, _BINS + 1)
        unit_nodes, unit_weights = np.polynomial.legendre.leggauss(_NODES_A_BIN)
        half = (edges[1] - edges[0]) / 2
        nodes, weights = np.add.outer(edges[:-1] + half, half * unit_nodes).ravel(), np.tile(half * unit_weights, _BINS)
    subject, params = subject.within(scenario), scenario.truth(rng)
    sample = scenario.simulate(params, rows, _RATE, rng)
    likelihood = subject.likelihood(sample, **options)
    places = np.array(list(product(range(len(nodes)), repeat=rows)))
    masses = np.exp([likelihood(params, _RATE, nodes[place]).sum() for place in places]) * weights[places].prod(1)
    name = "x" if sample.y is None else "y"
    drawn = [draw[name].ravel() for draw in _draws(subject, sample, params, options, _DRAWS, rng)]
    counts = np.histogramdd(np.array(drawn), [edges] * rows)[0].ravel().astype(int)
    return counts, np.histogramdd(nodes[places], [edges] * rows, weights=masses)[0].ravel()


def _tally_cells(subject: Subject, options: dict[str, Any], rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows are independent here, so a data set is one row: its label and three discrete cells."""
    assert isinstance(subject.scenario, CellScenario)
    scenario = replace(subject.scenario.discrete(), columns=3, levels=2)
    subject, params = subject.within(scenario), scenario.truth(rng)
    sample = scenario.simulate(params, _CELL_ROWS, _RATE, rng)
    shape = (*[scenario.levels] * scenario.columns, scenario.classes)
    outcomes = np.array(list(np.ndindex(shape)))
    padded = np.resize(outcomes, (_CELL_ROWS, len(shape)))
    likelihood = subject.likelihood(sample, **options)
    logps = likelihood(params, _RATE, np.column_stack([scenario.table(padded[:, :-1]), padded[:, -1]]))
    draws = _draws(subject, sample, params, options, _CELL_DRAWS, rng)
    drawn = np.vstack([np.column_stack([draw["x"].reshape(_CELL_ROWS, -1), draw["y"]]) for draw in draws])
    counts = np.bincount(np.ravel_multi_index(tuple(drawn.T.astype(int)), shape), minlength=len(outcomes))
    return counts, np.exp(logps[: len(outcomes)])
