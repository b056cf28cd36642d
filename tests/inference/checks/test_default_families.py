"""Calibration by simulation of the heavy-tailed families, which `check_sbc` leaves out since it is strict."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import inlier
from inlier.inference.checks.sbc.designs import DESIGNS
from inlier.inference.checks.sbc.fitting import fit_replicate
from inlier.inference.checks.sbc.ranks import judge_ranks
from inlier.inference.checks.sbc.reliability import judge_reliability
from inlier.inference.checks.sbc.simulation import draw_replicates

pytestmark = pytest.mark.slow

REPLICATES = 20


@pytest.mark.parametrize("name", ["LinearRegression", "Gaussian", "NaiveBayes"])
def test_ranks_are_uniform_and_probabilities_reliable(name):
    design = DESIGNS[name]
    options = design.options | {"prior": design.options["prior"] | {"dof": (4, 1)}}
    model = getattr(inlier, name)(**options).build(*design.template(), explicit=True)
    bound = model.origin.bound
    assert bound.story.has_heavy_tails
    bound.story = replace(bound.story, start=None)  # It was found on the template, and says nothing of a replicate.
    replicates = draw_replicates(model, REPLICATES, np.random.default_rng(0))
    fits = [fit_replicate(replicate, seed) for seed, replicate in enumerate(replicates)]
    judged = [tuple(map(np.concatenate, zip(*fit.judged.values(), strict=True))) for fit in fits]
    for outcome in judge_ranks(pd.DataFrame([f.ranks for f in fits]), 0.01), judge_reliability("all", judged, 0.01):
        assert outcome.table["passed"].all(), outcome.table
