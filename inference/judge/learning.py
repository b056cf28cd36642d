"""Learn a judge: fit a reading with wild values alone, then one for each slip that might help, and weigh them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.special import log_expit, logsumexp, softmax

from inlier.inference.judge.fitting import FittedReading, JudgedTable, fit_reading
from inlier.inference.judge.real_groups import chance_of_misfit, common_values, find_ties, log_odds_of_slips, wild_rows
from inlier.inference.threads import one_thread
from inlier.models.aliases import Array
from inlier.models.judge import priors
from inlier.models.judge.judge import Judge, WeighedReading
from inlier.models.judge.reading import ANY_VALUE, OtherRows, Reading, SlipChances, WildValues
from inlier.models.judge.scale import FAR, LatentScale, Responses, Values
from inlier.models.judge.terms import LINE, SPREAD_BY_COLUMNS, SPREAD_BY_FIT, JudgeDesign, JudgeTerms
from inlier.models.slips import DECIMAL_FACTORS, Slip, SlipKind

Scored = tuple[FittedReading, float]
"""A reading, with its log evidence plus its log prior odds."""

MOST_ROWS = 4_000
"""A longer table without groups is learned from so many of its rows."""
_LOG_PRIOR_ODDS = {SlipKind.OFFSET: 2.5, SlipKind.OTHER_ROW: 0.0, SlipKind.NOISE: 0.0, SlipKind.UNIT: -3.0}
"""Of a reading with that slip, against one without. Each other slip has −1. An offset pays for its free size in the
evidence, and competes with skew."""
_USUAL_OFFSETS = 8
"""An offset is a batch's fault. The odds of one fall in proportion as fewer rows than this share it."""
_LOG_ODDS_OF_LOGS = -2.0
_HOPELESS = 15.0
"""In log evidence, below that of the response's own scale."""
_NOISE_WIDENING = 5.0
_TYPICAL_ROWS = 25
_TAILS = [0.02, 0.05, 0.1, 0.9, 0.95, 0.98]
_MOST_SPREAD_SD = 0.6
_LOG_SIZE_TO_SD = 0.635
"""The log of a normal's sd, less the mean log of its errors' sizes."""
_LEAST_CHANCE = 1e-3
_MOST_LEFT_BY_CHANCE = 30
"""A start that fits some rows closely by chance leaves out fewer than this."""


@one_thread()
def learn_judge(values: Values, rows: Responses) -> Judge:
    """The same rows always give the same judge."""
    if len(rows.y) > MOST_ROWS and not rows.by_group:
        rows = rows.take(np.sort(np.random.default_rng(0).permutation(len(rows.y))[:MOST_ROWS]))
    terms, table, by_scale = fit_readings(values, rows)
    weighed = [one for readings in by_scale for one in _allowing_for_real_groups(readings, table)]
    candidates, scores, scores_of_real = zip(*weighed, strict=True)
    chances, real = softmax(scores), np.exp(np.array(scores_of_real) - logsumexp(scores))
    order = [place for place in np.argsort(-chances, kind="stable") if chances[place] + real[place] > _LEAST_CHANCE]
    fits, chances = [candidates[place] for place in order], chances[order] / chances[order].sum()
    readings = tuple(
        _weighed(fit, chance, real_group, table)
        for fit, chance, real_group in zip(fits, chances, real[order], strict=True)
    )
    informs = 1 - sum(
        chance * fit.proba[1:][[not slip.can_be_undone for slip in fit.reading.slips]].sum(0)
        for fit, chance in zip(fits, chances, strict=True)
    )
    linear = table.design.location[:, : len(terms.whitening)]
    variances, axes = linalg.eigh(linear.T * informs @ linear)
    leverage_root = axes / np.sqrt(np.maximum(variances, 0) + 1e-6)
    kept = chances @ [fit.proba[0] for fit in fits]
    good = table.rows.y[kept >= min(0.5, kept.max())].astype(float)
    median = float(np.median(good))
    norm = float(linalg.norm(good - median))
    return Judge(terms, table.wild, readings, leverage_root, table.ties, common_values(rows.y), median, norm)


def fit_readings(values: Values, rows: Responses) -> tuple[JudgeTerms, JudgedTable, list[list[Scored]]]:
    """On each latent scale that could win, the readings that are worth weighing. The plain one comes first."""
    ties = find_ties(rows, LatentScale.of(values, rows))
    rows = rows.take(~np.isin(rows.y, ties[:, 0]) | (rows.censoring is not None and rows.censoring != 0))
    scale, terms = LatentScale.of(values, rows), JudgeTerms.linear(rows)
    linear = terms.design(rows)
    starts = [_robust_line(own, rows, linear) for own in (scale, *_logarithms(scale, rows))]
    terms = terms.made_flexible(rows, starts[0][1], for_classes=values == "classes")
    table = JudgedTable(rows, terms.design(rows), terms.blocks, _wild_values(scale, rows), ties)
    searches = [_Search(_as_reading(*start, table), table, start[0].values != values) for start in starts]
    hopeless = searches[0].plain_score - _HOPELESS
    return terms, table, [list(search.readings()) for search in searches if search.plain_score > hopeless]


def _allowing_for_real_groups(readings: list[Scored], table: JudgedTable) -> Iterator[tuple[*Scored, float]]:
    """Where a reading's odd rows may be a real group, the plain one gets that share of its evidence.

    That cannot clear rows which the plain one takes for wild, and it leans to slips. So each reading also comes with
    the score of a real group by the signs alone, which is at most half of its own.
    """
    (plain, plain_score), *others = readings
    for fit, score in others:
        log_odds, leaning = (np.inf, 0) if fit.reading.slips == plain.reading.slips else log_odds_of_slips(fit, table)
        plain_score = np.logaddexp(plain_score, score + log_expit(-log_odds - leaning))
        yield fit, score + log_expit(log_odds + leaning), score - np.logaddexp(np.log(2), log_odds)
    yield plain, plain_score, -np.inf


def _weighed(fit: FittedReading, chance: float, real_group: float, table: JudgedTable) -> WeighedReading:
    wild = wild_rows(fit)
    remote_share = wild[table.design.beyond > 0].sum() / (wild.sum() + 1e-9)
    return WeighedReading(fit.reading, chance, fit.proba.sum(1), remote_share, chance_of_misfit(fit, table), real_group)


def _logarithms(scale: LatentScale, rows: Responses) -> Iterator[LatentScale]:
    """Real values that are nearly all positive, and vary much, may be sizes whose effects multiply."""
    y = rows.y
    if rows.errors is not None:  # They are on the scale of the values.
        return
    if scale.values == "real" and (y > 0).mean() > 0.9 and np.quantile(y, 0.9) > 1.5 * np.quantile(y, 0.1):
        yield LatentScale.of("positive", rows, 0.0 if (y > 0).all() else float(np.quantile(y[y > 0], 0.05)))


def _wild_values(scale: LatentScale, rows: Responses) -> WildValues:
    scale = LatentScale.of("count", rows, shift=1.0) if scale.values == "count" else scale
    width = 2 * max(float(np.ptp(np.quantile(scale.middle(rows), [0.1, 0.9]))), 1.0)
    # A slip in a size is a factor of ten or so, however steady the others are.
    return WildValues(scale, max(width, 2 / scale.unit) if scale.is_logarithmic else width)


def _robust_line(scale: LatentScale, rows: Responses, design: JudgeDesign) -> tuple[LatentScale, Array]:
    """Least absolute deviations on the central rows, and then a few steps that leave the far ones out.

    The scale comes back with the size of the errors.
    """
    x, latent = design.location, scale.middle(rows)
    central, ridge = (1 - design.remoteness + 1e-6) * (abs(latent) < FAR), 1e-8 * np.eye(x.shape[1])
    latent = np.where(abs(latent) < FAR, latent, 0)
    if scale.values == "classes":
        return scale, np.linalg.solve(x.T * central @ x + ridge, x.T @ (central * latent))
    errors, least = latent, float(np.sqrt(np.median(scale.least_variance(latent, rows))))
    for step in range(20):
        sizes = abs(errors) / max(1.4826 * np.median(abs(errors)), least)
        weights = 1 / np.maximum(sizes, 0.1) if step < 14 else (1 + (sizes / 2.4) ** 2) ** -2 + 1e-4 / (1 + sizes)
        weighted = x.T * (central * weights)
        line = np.linalg.solve(weighted @ x + ridge, weighted @ latent)
        errors = latent - x @ line
    noise = 1.4826 * np.quantile(abs(errors), min(0.5 + 0.5 * x.shape[1] / len(x), 0.75), method="lower")
    return replace(scale, noise=max(float(noise), least)), line


def _as_reading(scale: LatentScale, line: Array, table: JudgedTable) -> Reading:
    design = table.design
    location, spread = np.zeros(design.location.shape[1]), np.zeros(design.spread.shape[1])
    location[: len(line)], spread[0] = line, np.log(scale.noise)
    effects = tuple(np.zeros((index.max() + 1, columns.shape[1])) for index, columns in design.by_group)
    slips = () if scale.values == "classes" else (ANY_VALUE,)
    reading = Reading(
        scale, slips, location, effects, spread, priors.USUAL_SHAPE, _log_shares([0.03] * len(slips)), spread
    )
    sds = priors.usual_sds(reading, priors.blocks_of_parameters(reading, table.blocks), scale.noise)
    if table.rows.spread_x is not None:
        # A line and a spread in turns, both robust. Started level, the spread would widen to cover a spike.
        own, x = table.blocks[len(location) :] == SPREAD_BY_COLUMNS, design.location[:, : len(line)]
        latent = scale.middle(table.rows).clip(-1e6, 1e6)
        for _ in range(25):
            sizes = abs(latent - x @ location[: len(line)]).clip(0.01 * scale.noise, 100 * scale.noise)
            spread[own] = design.spread[:, own].T @ np.log(sizes) / len(sizes)
            spread[0] = np.log(sizes).mean() + _LOG_SIZE_TO_SD
            widths = np.exp(design.spread @ spread)
            roots = 1 / np.hypot(widths, sizes / 2)
            location[: len(line)] = np.linalg.lstsq(x * roots[:, None], latent * roots, rcond=1e-8)[0]
        sds[SPREAD_BY_COLUMNS] = max(sds[SPREAD_BY_COLUMNS], np.sqrt((spread[own] ** 2).mean()))
    return replace(reading, prior_sds=sds)


def _log_shares(odds: list[float]) -> Array:
    return np.log([1.0, *odds]) - np.log1p(sum(odds))


def _is_plausible(fit: FittedReading) -> bool:
    """Any one or two values fit a size that is learned from them. A factor near ten is a decimal point or a digit."""
    slip = fit.reading.as_written(fit.reading.slips[-1])
    if slip.kind not in (SlipKind.OFFSET, SlipKind.UNIT, SlipKind.ANY_VALUE):
        return True
    factors = (10.0,) if fit.reading.scale.is_discrete else DECIMAL_FACTORS
    is_decimal = slip.rescales and any(0.8 < slip.size / factor < 1.25 for factor in factors)
    return fit.proba[-1].sum() > 2.5 and not is_decimal


class _Search:
    """The readings on one latent scale.

    The plain reading has wild values alone. It is fitted to the central rows first, and then to all. A reading with a
    named slip starts from the central fit (`_curved`) or from the robust line (`_straight`), whichever suits that slip.
    """

    def __init__(self, line: Reading, table: JudgedTable, is_transformed: bool) -> None:
        self._table, self._is_transformed, design = table, is_transformed, table.design
        self._most_sds = np.full(len(line.prior_sds), np.inf)
        self._most_sds[[SPREAD_BY_FIT, SPREAD_BY_COLUMNS]] = _MOST_SPREAD_SD
        loose = replace(line, prior_sds=3 * line.prior_sds)
        central = fit_reading(loose, table, 4 if design.by_group else 2, central=True, most_sds=self._most_sds).reading
        if design.remoteness.max() > 0.1:
            # A few remote rows could buy any curve or spread, so the central ones say how much there is.
            is_curve = table.blocks[: len(central.location)] != LINE
            curve = design.location[:, is_curve] @ central.location[is_curve]
            central = replace(central, bend=2 * float(np.sqrt(np.average(curve**2, weights=1 - design.remoteness))))
            self._most_sds[SPREAD_BY_FIT : SPREAD_BY_COLUMNS + 1] = (
                1.2 * central.prior_sds[SPREAD_BY_FIT : SPREAD_BY_COLUMNS + 1]
            )
        self._plain = fit_reading(central, table, 1, most_sds=self._most_sds)
        if central.slips and (central.shape.log_tail > -1 or abs(central.shape.skew) > 0.3):
            # The tail may have taken wild values that the coin explains better.
            again = replace(central, shape=priors.USUAL_SHAPE, spread=line.spread, log_shares=_log_shares([0.1]))
            fits = self._plain, fit_reading(again, table, 2, most_sds=self._most_sds)
            self._plain = max(fits, key=lambda fit: fit.log_evidence)
        self.plain_score = self._score(self._plain)
        # Tails and spread that have grown to cover slips would hide them.
        spread = np.append(central.spread[0], central.spread[1:] / (2 if table.rows.spread_x is None else 1))
        others = self._other_rows()
        self._curved = replace(central, shape=priors.USUAL_SHAPE, spread=spread, others=others)
        self._straight = replace(line, bend=central.bend, others=others)

    def readings(self) -> Iterator[Scored]:
        yield self._plain, self.plain_score
        yield from ((fit, self._score(fit)) for fit in self._with_slips())
        if (
            0.5 < self._plain.proba[1:].sum() < _MOST_LEFT_BY_CHANCE
            and (fit := self._with_every_row()).proba[1:].sum() < 0.5
        ):
            yield fit, self._score(fit)

    def _with_every_row(self) -> FittedReading:
        """From least squares. In a small table a robust start can fit some rows closely by chance, and miss this."""
        start, location = self._straight, self._table.design.location
        is_linear = self._table.blocks[: location.shape[1]] == LINE
        latent = start.scale.middle(self._table.rows).clip(-1e6, 1e6)
        line = np.linalg.lstsq(location * is_linear, latent, rcond=1e-6)[0]
        noise = max(float((latent - location @ line).std()), start.scale.noise)
        reading = _as_reading(replace(start.scale, noise=noise), line, self._table)
        return fit_reading(replace(reading, log_shares=_log_shares([1e-3])), self._table, 1, most_sds=self._most_sds)

    def _with_slips(self) -> Iterator[FittedReading]:
        best: dict[object, tuple[float, Slip, Reading]] = {}
        # The curves were fitted to these rows, so the line is let off a little.
        for start, handicap in (self._curved, 3.0), (self._straight, 0.0):
            for slip, log_likelihood in self._promising(start):
                key = slip if slip.kind == SlipKind.DECIMAL else slip.kind
                if log_likelihood - handicap > best.get(key, (-np.inf,))[0]:
                    best[key] = log_likelihood - handicap, slip, start
        ranked = sorted(best.values(), key=lambda found: -found[0])
        for _, slip, start in ranked:
            if slip.kind != SlipKind.DECIMAL and _is_plausible(fit := self._fit(start, [slip], 2)):
                yield fit
        if decimals := [(slip, start) for _, slip, start in ranked if slip.kind == SlipKind.DECIMAL]:
            slips, start = [slip for slip, _ in decimals], decimals[0][1]
            counts = self._fit(start, slips, 1).proba[2:].sum(1) if slips[1:] else [1.0]
            if seen := [slip for slip, count in zip(slips, counts, strict=True) if count > 0.5]:
                yield self._fit(start, seen, 2)

    def _promising(self, start: Reading) -> Iterator[tuple[Slip, float]]:
        """The slips that would raise the likelihood at this start, or nearly, each with that likelihood."""
        rows, design = self._table.rows, self._table.design
        location = start.locate(design)
        log_spread = start.log_spread(design, start.extra_variance(location, design, rows))
        candidates = list(self._candidates(start.scale, location, float(np.exp(np.median(log_spread)))))
        trial = replace(start, slips=(*start.slips, *candidates))
        good, *chances = (
            logs for logs, *_ in SlipChances(trial, rows, self._table.wild).at(trial, location, log_spread)
        )
        without = np.logaddexp(good, chances.pop(0) + np.log(0.02)) if start.slips else good
        for slip, logs in zip(candidates, chances, strict=True):
            excess = np.expm1(np.minimum(logs - without, 50))
            gain = max(np.log1p(share * excess).sum() for share in (0.02, 0.1))
            if gain > (1 if slip.kind not in _LOG_PRIOR_ODDS or slip.kind == SlipKind.UNIT else -0.5):
                yield slip, gain + without.sum()

    def _candidates(self, scale: LatentScale, location: Array, spread: float) -> Iterator[Slip]:
        rows = self._table.rows
        yield Slip(SlipKind.OTHER_ROW)
        if scale.values in ("successes", "share"):
            yield Slip(SlipKind.REVERSED)
        if scale.values in ("classes", "successes", "share"):
            return
        errors = np.quantile(scale.middle(rows) - location, _TAILS)
        shared = [Slip(SlipKind.OFFSET, float(size)) for size in errors if 2 * spread < abs(size) < FAR / 2]
        extremes = np.quantile(self._table.wild.scale.middle(rows), _TAILS)
        shared += [Slip(SlipKind.ANY_VALUE, float(centre)) for centre in extremes if abs(centre) > 3]
        if scale.values == "count":  # More zeros than expected are nearly always real.
            yield from (Slip(SlipKind.DIGIT), *(slip for slip in shared if slip.size > 0))
            return
        yield Slip(SlipKind.NOISE, _NOISE_WIDENING)
        # Where values cross zero or run down to a floor, one that is too small looks like any other.
        tied, _, stands_in = self._table.ties.T
        has_floor = ((tied < rows.y.min()) & (stands_in < 0.5)).any()
        yield from (slip for slip in shared if slip.size > 0 or not (has_floor and scale.is_logarithmic))
        avoids_zero = abs(np.sign(rows.y).mean()) > 0.8 and not has_floor
        yield from (Slip(SlipKind.DECIMAL, factor) for factor in DECIMAL_FACTORS if factor > 1 or avoids_zero)
        if avoids_zero and scale.values == "real":
            with np.errstate(all="ignore"):
                ratios = rows.y / scale.response(location)
            for ratio in np.nanquantile(ratios, _TAILS, method="nearest"):
                if 0 < ratio < np.inf and abs(np.log(ratio)) > np.log(1.5):
                    yield Slip(SlipKind.UNIT, float(np.median(ratios[abs(ratios / ratio - 1) < 0.25])))

    def _fit(self, start: Reading, slips: list[Slip], rounds: int) -> FittedReading:
        log_shares = _log_shares([0.005] * len(start.slips) + [0.05] * len(slips))
        others = start.others if slips[0].kind == SlipKind.OTHER_ROW else None
        reading = replace(start, slips=(*start.slips, *slips), log_shares=log_shares, others=others)
        return fit_reading(reading, self._table, rounds, most_sds=self._most_sds)

    def _score(self, fit: FittedReading) -> float:
        kinds = [slip.kind for slip in fit.reading.slips if slip != ANY_VALUE]
        of_scale = _LOG_ODDS_OF_LOGS if self._is_transformed else 0.0
        of_few = min(0.0, np.log(fit.proba[-1].sum() / _USUAL_OFFSETS + 1e-9)) if SlipKind.OFFSET in kinds else 0.0
        return fit.log_evidence + of_scale + of_few + sum(_LOG_PRIOR_ODDS.get(kind, -1.0) for kind in kinds)

    def _other_rows(self) -> OtherRows:
        """Each is widened by the gap to its neighbours, so that the mixture has no holes."""
        plain, count = self._plain, len(self._plain.location)
        typical = np.argsort(plain.location)[np.linspace(0, count - 1, _TYPICAL_ROWS).round().astype(int)]
        locations = plain.location[typical]
        log_spreads = np.log(np.hypot(np.exp(plain.log_spread[typical]), np.gradient(locations)))
        return OtherRows(locations, log_spreads, plain.reading.shape)
