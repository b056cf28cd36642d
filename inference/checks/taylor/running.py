"""Check by simulation that the sum is the coin flip's limit as e → 1. docs/taylor.md describes each claim."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from inlier.inference.checks.outcome import Outcome
from inlier.inference.checks.taylor.cell_scenarios import BinaryCells, CellScenario, NormalCells, TokenCells
from inlier.inference.checks.taylor.exactness import check_exactness, check_posterior_average
from inlier.inference.checks.taylor.findings import Findings
from inlier.inference.checks.taylor.forward import check_forward
from inlier.inference.checks.taylor.maximiser import check_maximiser, check_one_inlier_maximiser, check_ranking
from inlier.inference.checks.taylor.posteriors import check_mixture, check_nuts
from inlier.inference.checks.taylor.scenarios import (
    DiscriminantLabels,
    LogisticLabels,
    ResponseScenario,
    Rows,
    Scenario,
)
from inlier.inference.checks.taylor.subject import Subject
from inlier.inference.checks.taylor.value import check_value

DEFAULT_SEEDS = 10

SCENARIOS: dict[str, Scenario] = {
    "LogisticRegression": LogisticLabels(),
    "LinearRegression": ResponseScenario(),
    "Gaussian": Rows(),
    "MeanShift": Rows(scale_argument="bandwidth"),
    "NaiveBayes": NormalCells(),
    "BernoulliNB": BinaryCells(),
    "MultinomialNB": TokenCells(),
    "LDA": DiscriminantLabels(),
    "QDA": DiscriminantLabels(shared=False),
}
_NO_COIN = "value, the maximiser's limit and posteriors, since MeanShift has no coin flip; Gaussian has them"
_NO_SUM = (
    "all but value. An outlier keeps its row, so q depends on the parameters, the limit is not the sum, and there is "
    "no one-inlier model"
)
_TOO_SLOW = "n = 100,000, in favour of 10,000, since the logp has a covariance for each row and is slow"


def check_taylor(
    kind: type, fit: Callable[..., Any], *, seeds: int = DEFAULT_SEEDS, seed: int | None = None, n_jobs: Any = None
) -> Outcome:
    """Run the claims that apply to an estimator class. The outcome names the others, and says why."""
    name = next((base.__name__ for base in kind.__mro__ if base.__name__ in SCENARIOS), None)
    if name is None:
        raise ValueError(f"The Taylor check does not know {kind.__name__}. It knows {', '.join(SCENARIOS)}.")
    subject = Subject(kind, fit, SCENARIOS[name])
    parts, left_out = _plan(name, seeds)
    rngs = np.random.default_rng(seed).spawn(len(parts))
    found = Parallel(n_jobs=n_jobs)(delayed(part)(subject, rng=rng) for part, rng in zip(parts, rngs, strict=True))
    table = pd.DataFrame([claim for findings in found for claim in findings.claims])
    return Outcome(table, pd.DataFrame([point for findings in found for point in findings.points]), left_out)


def _plan(name: str, seeds: int) -> tuple[list[Callable[..., Findings]], tuple[str, ...]]:
    def seeded(*parts: Callable[..., Findings]) -> list[Callable[..., Findings]]:
        return [partial(part, seeds=seeds) for part in parts]

    coin_flip, one_inlier = (partial(check_forward, process=process) for process in ("coin-flip", "one-inlier"))
    if name == "QDA":
        return seeded(partial(check_value, sizes=(10, 10_000))), (_NO_SUM, _TOO_SLOW)
    if name == "LDA":
        return seeded(check_value), (_NO_SUM,)
    if name == "MeanShift":
        return [*seeded(check_one_inlier_maximiser, check_exactness), one_inlier], (_NO_COIN,)
    if isinstance(SCENARIOS[name], CellScenario):
        limits = seeded(check_value, check_ranking, check_exactness, check_posterior_average)
    else:
        limits = seeded(check_value, check_maximiser, check_one_inlier_maximiser, check_exactness)
    return [*limits, coin_flip, one_inlier, *seeded(check_mixture), check_nuts], ()
