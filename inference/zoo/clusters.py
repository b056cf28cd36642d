"""Mean shift as a problem: the one-inlier Gaussian, started from the modes that are its clusters."""

from dataclasses import replace
from typing import Any

import numpy as np

from inlier.inference import driver
from inlier.inference.interface import Results
from inlier.inference.optimize.mean_shift import extract_clusters
from inlier.inference.settings import Settings
from inlier.inference.verdict import Remark, Verdict
from inlier.inference.zoo.problem import ZooProblem
from inlier.inference.zoo.results import dataset


def fit_clusters(problem: ZooProblem, settings: Settings, max_seeds: int, min_share: float) -> Results:
    """The results have the further group `clusters`."""
    family: Any = problem.story.families[0]
    origin = np.nanmedian(problem.x, axis=0)
    log_background = family.box.log_density + np.log(family.scale)
    standard, rng = (problem.x - origin) / family.scale, settings.rng_for_starts()
    modes, converged = extract_clusters(standard, log_background, max_seeds, min_share, rng)
    centres = origin + family.scale * modes
    starts = [{"mean": centre} for centre in centres[: 1 if settings.method == "map" else settings.chains]]
    results = driver.fit(replace(problem, starts=starts), settings)
    results.idata["clusters"] = dataset({"centre": (("cluster", "feature"), centres)}, problem.coords)
    if not converged:
        Verdict.failure(Remark("no_maximum", "some of the modes were still moving.")).record(results.idata)
    return results
