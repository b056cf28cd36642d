"""The judge's densities against quadrature, enumeration, its own draws and its PyMC model."""

from dataclasses import replace

import numpy as np
import pytest
from judged_tables import ROWS_OF, table_of
from scipy import integrate, special, stats

from inlier.inference.judge.fitting import JudgedTable, ReadingPosterior
from inlier.inference.judge.learning import learn_judge
from inlier.models.judge.judge import WeighedReading
from inlier.models.judge.noise import ErrorShape, Span
from inlier.models.judge.plain import as_plain, from_plain
from inlier.models.judge.reading import ANY_VALUE, OtherRows, SlipChances
from inlier.models.judge.simulation import simulate
from inlier.models.slips import Slip, SlipKind

SHAPE = ErrorShape(0.3, -0.9, 0.3)
OTHER_ROW, OFFSET = Slip(SlipKind.OTHER_ROW), Slip(SlipKind.OFFSET, 1.5)
OF_NUMBERS = ANY_VALUE, Slip(SlipKind.ANY_VALUE, 6.0), OTHER_ROW, OFFSET
OF_SIZES = *OF_NUMBERS, Slip(SlipKind.NOISE, 5.0), Slip(SlipKind.DECIMAL, 10.0), Slip(SlipKind.UNIT, 0.45)
SLIPS = {
    "real": OF_SIZES,
    "positive": OF_SIZES,
    "share": (ANY_VALUE, OTHER_ROW, Slip(SlipKind.REVERSED)),
    "count": (*OF_NUMBERS, Slip(SlipKind.DIGIT)),
    "successes": (ANY_VALUE, OTHER_ROW, Slip(SlipKind.REVERSED)),
    "classes": (OTHER_ROW,),
}


def with_every_slip(values):
    """A learned judge, whose one reading is given every slip that its kind of response can have."""
    rows = table_of(values, np.random.default_rng(0))
    judge, slips = learn_judge(values, rows), SLIPS[values]
    own_scale = [one.reading for one in judge.readings if one.reading.scale.values == values]
    shape = ErrorShape(0.2, -1.3, 0.05)
    others = OtherRows(np.array([-1.0, 0.2, 1.0]), np.log([0.4, 0.5, 0.7]), shape)
    log_shares = np.log([0.6, *[0.4 / len(slips)] * len(slips)])
    reading = replace(own_scale[0], slips=slips, shape=shape, others=others, log_shares=log_shares)
    return replace(judge, readings=(WeighedReading(reading, 1.0, 100 * np.exp(log_shares), 0.0, 0.0),)), reading, rows


def log_chances(judge, reading, rows):
    design = judge.terms.design(rows)
    location = reading.locate(design)
    log_spread = reading.log_spread(design, reading.extra_variance(location, design, rows))
    return np.array([logs for logs, *_ in SlipChances(reading, rows, judge.wild).at(reading, location, log_spread)])


def one_row_with(rows, responses):
    return rows.take(np.zeros(len(responses), int))._replace(y=np.asarray(responses, float))


@pytest.mark.parametrize("ends", [(-3, -1), (-0.5, 2), (0.1, 0.2), (6, 40), (-1e15, 0.3)])
def test_the_chance_of_a_span_is_the_integral_of_the_density(ends):
    def density(error):
        span = Span(np.array([error - 5e-7]), np.array([error + 5e-7]))
        return np.exp(SHAPE.log_chance(span, np.log(0.8), narrow=True)[0].item()) / 1e-6

    [log_chance] = SHAPE.log_chance(Span(*np.reshape(ends, (2, 1))), np.log(0.8), narrow=False)
    assert np.exp(log_chance) == pytest.approx(integrate.quad(density, max(ends[0], -60), ends[1], points=[0])[0], 1e-5)


def test_with_no_skew_and_no_tail_the_errors_are_normal():
    ends = np.linspace(-6, 6, 13)
    [log_chance] = ErrorShape(0, -12, 0).log_chance(Span(ends[:-1], ends[1:]), np.log(2), narrow=False)
    np.testing.assert_allclose(np.exp(log_chance), np.diff(stats.norm(0, 2).cdf(ends)), rtol=1e-8)


@pytest.mark.parametrize("values", ["real", "positive", "share"])
def test_each_slips_density_integrates_to_one(values):
    judge, reading, rows = with_every_slip(values)
    steps = np.linspace(-1, 1, 60_001)
    grid = {"real": np.sinh(14 * steps), "positive": np.exp(np.sinh(6 * steps)), "share": special.expit(30 * steps)}[
        values
    ]
    grid = grid[grid != 0]
    densities = np.exp(log_chances(judge, reading, one_row_with(rows, grid))) / (2 * reading.scale.half_step(grid))
    # A wild value's logit or log may be past what a float can hold, which is a percent or so.
    np.testing.assert_allclose(np.trapezoid(densities, grid), 1, atol=0.06 if values == "share" else 0.012)


@pytest.mark.parametrize("values", ["count", "successes", "classes"])
def test_each_slips_chances_sum_to_one(values):
    judge, reading, rows = with_every_slip(values)
    most = {"count": 200_000, "successes": 0 if rows.trials is None else rows.trials[0], "classes": 2}[values]
    totals = np.exp(log_chances(judge, reading, one_row_with(rows, np.arange(most + 1)))).sum(1)
    is_wild = [values == "count" and slip.kind == SlipKind.ANY_VALUE for slip in (OTHER_ROW, *reading.slips)]
    np.testing.assert_allclose(totals[~np.array(is_wild)], 1, atol=2e-3)
    np.testing.assert_allclose(totals[is_wild], 1, atol=0.1)  # The rest lies past the last count.


@pytest.mark.parametrize("values", ROWS_OF)
def test_draws_follow_the_chances(values):
    judge, reading, rows = with_every_slip(values)
    drawn, chosen = simulate(reading, judge, one_row_with(rows, np.zeros(40_000)), np.random.default_rng(1))
    for number in range(len(reading.slips) + 1):
        own = drawn[chosen == number]
        low, high = np.quantile(own, [0.3, 0.6], method="nearest")
        grid = np.arange(low, high + 1) if reading.scale.is_discrete else np.linspace(low, high, 4_000)
        chances = np.exp(log_chances(judge, reading, one_row_with(rows, grid))[number])
        chance = (
            chances.sum()
            if reading.scale.is_discrete
            else np.trapezoid(chances / (2 * reading.scale.half_step(grid)), grid)
        )
        assert ((low <= own) & (own <= high)).mean() == pytest.approx(chance, abs=4.5 * 0.5 / np.sqrt(len(own)))


def posterior_of(judge, reading, rows):
    posterior = ReadingPosterior(
        reading, JudgedTable(rows, judge.terms.design(rows), judge.terms.blocks, judge.wild, judge.ties)
    )
    posterior.begin_round(reading)
    return posterior


@pytest.mark.parametrize("values", ROWS_OF)
def test_the_gradient_is_that_of_the_value(values):
    judge, reading, rows = with_every_slip(values)
    posterior, rng = posterior_of(judge, reading, rows), np.random.default_rng(2)
    point = posterior.point(reading)
    for direction in rng.normal(0, 1e-6, (4, len(point))):
        change = (posterior(point + direction)[0] - posterior(point - direction)[0]) / 2
        assert posterior(point)[1] @ direction == pytest.approx(change, rel=1e-3, abs=1e-9)


def test_summing_out_the_slips_equals_enumerating_them():
    judge, reading, rows = with_every_slip("count")
    rows = rows.take(np.arange(4))
    posterior = posterior_of(judge, reading, rows)
    posterior.log_density(posterior.point(reading))
    logs = log_chances(judge, reading, rows) + reading.log_priors(judge.terms.design(rows).remoteness)
    states = np.indices([len(logs)] * 4).reshape(4, -1)
    joint = special.softmax(logs[states, np.arange(4)[:, None]].sum(0))
    np.testing.assert_allclose(posterior.proba.T, [np.bincount(own, joint) for own in states], atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("values", ["real", "count", "classes"])
def test_the_pymc_model_has_the_fitted_density(values):
    from inlier.models.distributions.graph import quick_function
    from inlier.models.judge.pymc_form import judge_model

    judge, reading, rows = with_every_slip(values)
    model, posterior, rng = judge_model(judge, rows, "y"), posterior_of(judge, reading, rows), np.random.default_rng(3)
    logp = model.replace_rvs_by_values([model.logp(jacobian=False)])[0]
    function, gaps = quick_function(model.value_vars, logp), []
    for _ in range(3):
        point = posterior.point(reading) + rng.normal(0, 0.01, len(posterior.point(reading)))
        at = posterior.reading(point)
        named = {
            "location": at.location,
            "log_spread": at.spread,
            "shape": np.array(at.shape),
            "shares": np.exp(at.log_shares),
        }
        named |= {f"effects_{number}": own.ravel() for number, own in enumerate(at.effects)}
        named["offset"] = np.array([slip.size for slip in at.slips if slip.kind == SlipKind.OFFSET])
        transforms = [(model.rvs_to_transforms[rv], rv) for rv in model.free_RVs]
        free = [
            named[rv.name] if by is None else by.forward(named[rv.name], *rv.owner.inputs).eval(mode="FAST_COMPILE")
            for by, rv in transforms
        ]
        gaps.append(posterior.log_density(point)[0] - at.log_shares.sum() - function(*free))
    # They differ by the priors' constants, and by taking a density for the chance of a narrow span.
    np.testing.assert_allclose(gaps, gaps[0], atol=1e-4)


@pytest.mark.parametrize("values", ROWS_OF)
def test_a_judge_survives_as_plain_values_and_judges_each_row_alone(values):
    judge, _, rows = with_every_slip(values)
    alone = from_plain(as_plain(judge))(rows.take([5, 3]))
    for got, expected in zip(alone[:-1], judge(rows)[:-1], strict=True):
        np.testing.assert_allclose(got, expected[[5, 3]], rtol=1e-9)
