"""Run a reading of the judge forwards."""

import numpy as np

from inlier.models.aliases import Array
from inlier.models.families.base import choose
from inlier.models.judge.judge import Judge
from inlier.models.judge.reading import Reading
from inlier.models.judge.scale import Responses
from inlier.models.slips import SlipKind


def simulate(
    reading: Reading, judge: Judge, rows: Responses, rng: np.random.Generator, extra_variance: Array | None = None
) -> tuple[Array, Array]:
    """New responses for these rows, uncensored, and how each came about: 0 if it is good, else its slip's number."""
    design, scale = judge.terms.design(rows), reading.scale
    location = reading.locate(design)
    extra = reading.extra_variance(location, design, rows) if extra_variance is None else extra_variance
    errors = reading.shape.draw(reading.log_spread(design, extra), rng)
    good = scale.response(location + errors, rows.whole)
    outcomes = [good]
    for slip in reading.slips:
        if slip.kind == SlipKind.ANY_VALUE:
            outcomes.append(judge.wild.draw(rows, slip.size, rng))
        elif slip.kind == SlipKind.OTHER_ROW and reading.others:
            outcomes.append(scale.response(reading.others.draw(len(good), rng), rows.whole))
        elif slip.kind == SlipKind.NOISE:
            outcomes.append(scale.response(location + slip.size * errors, rows.whole))
        elif slip.kind == SlipKind.OFFSET:
            outcomes.append(scale.response(location + slip.size + errors, rows.whole))
        else:
            outcomes.append(slip.spoil(good, rng, rows.whole))
    chosen = choose(np.exp(reading.log_priors(design.remoteness)).T, rng)
    return np.choose(chosen, outcomes), chosen
