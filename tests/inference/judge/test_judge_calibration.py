"""On tables drawn from the judge's own story, its probabilities mean what they say."""

from dataclasses import replace

import numpy as np
import pytest
from judged_tables import table_of

from inlier.inference.judge.learning import learn_judge
from inlier.models.judge import priors
from inlier.models.judge.noise import ErrorShape
from inlier.models.judge.reading import ANY_VALUE, OtherRows, prior_counts
from inlier.models.judge.simulation import simulate
from inlier.models.slips import Slip, SlipKind


def drawn_table(values, rng):
    """The errors' shape, the curves, the changes of spread and the slips' shares are drawn from their priors."""
    rows = table_of(values, rng, 200)
    judge = learn_judge(values, rows)
    reading = next(one.reading for one in judge.readings if one.reading.scale.values == values)
    sd, terms = np.exp(reading.spread[0]), len(reading.location)
    usual = priors.usual_sds(reading, priors.blocks_of_parameters(reading, judge.terms.blocks), sd)[judge.terms.blocks]
    coefficients = np.where(judge.terms.blocks == 0, np.append(reading.location, reading.spread), rng.normal(0, usual))
    shape = ErrorShape(*np.clip(rng.normal(priors.USUAL_SHAPE, priors.SHAPE_SDS), *priors.shape_limits(reading, False)))
    location = np.sort(reading.locate(judge.terms.design(rows)))[4::8]
    others = OtherRows(location, np.full(len(location), np.log(sd)), shape)
    offset = Slip(SlipKind.OFFSET, abs(rng.normal(0, 8 * sd)))
    tenfold = Slip(SlipKind.DIGIT) if values == "count" else Slip(SlipKind.DECIMAL, 10.0)
    slips = (ANY_VALUE, *[(), (offset,), (tenfold,), (Slip(SlipKind.OTHER_ROW),)][rng.integers(4)])
    parts = {"location": coefficients[:terms], "spread": coefficients[terms:], "shape": shape, "others": others}
    truth = replace(reading, slips=slips, log_shares=np.log(rng.dirichlet(prior_counts(slips))), **parts)
    y, chosen = simulate(truth, judge, rows, rng)
    return rows._replace(
        y=np.clip(y, -1e12 if values == "real" else 0 if values == "count" else 1e-12, 1e12)
    ), chosen > 0


@pytest.mark.slow
@pytest.mark.parametrize("values", ["real", "positive", "count"])
def test_the_probabilities_are_calibrated(values, seed=0):
    rng, bins, tables = np.random.default_rng(seed), [0.02, 0.5, 0.95], []
    for _ in range(40):
        rows, is_slip = drawn_table(values, rng)
        judge = learn_judge(values, rows)
        # The story has no real groups. These are the probabilities that the fit uses.
        wrong = replace(judge, readings=tuple(one._replace(real_group=0.0) for one in judge.readings))(rows).wrong
        tables.append([np.bincount(np.digitize(wrong, bins), own, 4) for own in (np.ones(len(wrong)), wrong, is_slip)])
    rows, expected, found = np.moveaxis(tables, 1, 0)
    # Rows of one table are dependent, so the error of each bin comes from the spread between tables.
    error = np.sqrt(((found - expected) ** 2).sum(0) + 1)
    excess = (found - expected).sum(0) / error
    assert rows.sum(0).min() > 20 and expected.sum(0)[3] > 100
    # It allows that odd rows may be a real group, which these never are. So it may doubt too much, but not too little.
    assert excess.min() > -3.5 and excess[2:].max() < 3.5
