"""What a fitted regression lacks: a curve, an interaction, or another spread or shape for its good responses.

Only the rows that are probably good are read, so that errors do not count against the model. A sign must be too large
for chance, given how many were tried, and large enough to matter. Another model is advised only if it scores better.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import scipy  # Its `stats` is slow to import, and most fits never reach it.
from scipy import special

from inlier.inference.judge import rival_families
from inlier.inference.verdict import Remark
from inlier.models.aliases import Array
from inlier.models.wording import setting

MOST_ROWS = 4_000
_FEWEST_ROWS, _MOST_COLUMNS = 15, 300
_MOST_PREDICTORS, _MOST_PAIRED, _WIDEST_TERM = 30, 8, 24
_MOST_SAID = 3
_BY_CHANCE = 0.008
"""For each kind of sign. No family is checked for more than six, so together they stay under one time in twenty."""
# What is large enough to matter.
_SHARE_EXPLAINED, _CHANGE_IN_SPREAD, _SKEW, _KURTOSIS = 0.02, 0.2, 0.5, 1.0
_DISPERSION, _EXCESS_ZEROS, _PILE_SHARE = 1.3, 1.25, 0.05
_CONTINUOUS = ("gaussian", "t", "gamma", "beta")


@dataclass(frozen=True)
class Fitted:
    """A regression at its estimates. Each array has an entry for each row."""

    y: Array
    weight: Array
    """The probability that the response is good."""
    mean: Array
    variance: Array
    """Of a good response. For the family "t", the square of its scale."""
    family: str
    link: str = "identity"
    """Both as `Regression` names them."""
    design: Array | None = None
    """The columns that have coefficients. Without them no other model can be scored, so none is advised."""
    predictors: Mapping[str, Array] = field(default_factory=dict)
    """By the user's name: one column of numbers, or the columns of a factor."""
    trials: Array | None = None
    """For the binomial, whose `y`, `mean` and `variance` are of the successes."""
    dof: float | Array = np.inf
    """For the family "t"."""
    effects_per_row: float = 0.0
    """The parameters beyond the design's, such as effects of groups. They shrink the residuals."""

    def __getitem__(self, rows: Array) -> Self:
        arrays = {name: part[rows] for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        return replace(self, predictors={name: x[rows] for name, x in self.predictors.items()}, **arrays)  # type: ignore[arg-type]

    @property
    def pearson(self) -> Array:
        """Residuals in standard deviations. A t may have none, so its own are made normal."""
        return self.scores() if self.family == "t" else (self.y - self.mean) / np.sqrt(self.variance)

    def scores(self) -> Array:
        """Quantile residuals (Dunn and Smyth, 1996), which are standard normal if the model is right."""
        y, mean, variance = self.y, self.mean, self.variance
        if self.family == "gaussian":
            return self.pearson
        if self.family == "t":
            place = special.stdtr(self.dof, (y - mean) / np.sqrt(variance))
        elif self.family == "gamma":
            place = special.gammainc(mean**2 / variance, y * mean / variance)
        elif self.family == "beta":
            size = mean * (1 - mean) / variance - 1
            place = special.betainc(mean * size, (1 - mean) * size, y)
        else:
            below, through = self.count_cdf(y - 1), self.count_cdf(y)
            place = below + np.random.default_rng(0).random(len(y)) * (through - below)
        return special.ndtri(place.clip(1e-9, 1 - 1e-9))

    def count_cdf(self, count: Array | int) -> Array:
        if self.family == "poisson":
            return scipy.stats.poisson.cdf(count, self.mean)
        if self.family == "negativebinomial":
            size = self.mean**2 / np.maximum(self.variance - self.mean, 1e-9 * self.mean)
            return scipy.stats.nbinom.cdf(count, size, size / (size + self.mean))
        trials = 1 if self.trials is None else self.trials
        return scipy.stats.binom.cdf(count, trials, self.mean / trials)

    def on_link(self) -> tuple[Array, Array]:
        """The linear predictor, and how many standard deviations a unit of it moves the mean."""
        trials = 1 if self.trials is None else self.trials
        link, mean = _LINKS[self.link], self.mean / trials
        eta, slope = link(mean)
        return eta, slope * trials / np.sqrt(self.variance)


_LINKS = {
    "identity": lambda mean: (mean, np.ones_like(mean)),
    "log": lambda mean: (np.log(mean), mean),
    "inverse": lambda mean: (1 / mean, mean**2),
    "logit": lambda mean: (special.logit(mean), mean * (1 - mean)),
    "probit": lambda mean: (special.ndtri(mean), scipy.stats.norm.pdf(special.ndtri(mean))),
    "cloglog": lambda mean: (np.log(-np.log1p(-mean)), -(1 - mean) * np.log1p(-mean)),
}


class _Sign(NamedTuple):
    gain: float
    """Roughly, what mending it would add to the log-likelihood of a row. The signs are ranked by it."""
    sentence: str
    advice: str = ""


def lacks(fitted: Fitted, *, own_flags: int = 0) -> list[Remark]:
    """The worst few things that the model lacks. `own_flags` counts those of a strict fit, which may be its fault."""
    if fitted.effects_per_row > 0.5:  # The residuals are then what the effects left over, and tell nothing.
        return []
    with np.errstate(all="ignore"):
        fitted = fitted[sample_of(len(fitted.y))]
        fitted = fitted[np.isfinite(fitted.pearson) & np.isfinite(fitted.on_link()).all(axis=0)]
        good = fitted[fitted.weight > 0.5]
        # A strict model flags a pile of equal values that it cannot describe, so there all the rows are counted.
        signs = list(_piles(fitted if own_flags else good, good))
        if len(good.y) >= _FEWEST_ROWS and not _is_nearly_constant(good):
            signs += _signs(good)
    worst = sorted(signs, reverse=True)[:_MOST_SAID]
    advice = [sign.advice for sign in worst]
    remarks = [
        Remark("lacks", sign.sentence, "" if sign.advice in advice[place + 1 :] else sign.advice)
        for place, sign in enumerate(worst)
    ]
    if remarks and own_flags:
        which = "the one flag" if own_flags == 1 else f"some of the {own_flags:,} flags"
        remarks.append(Remark("suspect_flags", f"So {which} may be the model's fault."))
    return remarks


def sample_of(rows: int) -> Array:
    """The rows that are read. A caller may take them first, to spare itself the others."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, MOST_ROWS), replace=False))


def _is_nearly_constant(good: Fitted) -> bool:
    """The residuals of such a response mirror the fit's own tilt or rounding, which would pass for a pattern."""
    if good.family not in _CONTINUOUS:
        return False
    differ = ~np.isclose(good.y, np.median(good.y), rtol=1e-12, atol=0)
    return bool(differ.sum() < min(_FEWEST_ROWS, len(good.y) / 4))


def _signs(good: Fitted) -> list[_Sign]:
    rows = len(good.y)
    if good.family == "bernoulli" and np.ptp(good.y) and good.mean[good.y == 0].max() < good.mean[good.y == 1].min():
        return [_Sign(np.inf, "The fit separates the two classes, so the priors set the size of its coefficients.")]
    if good.design is not None and good.design.shape[1] > min(_MOST_COLUMNS, rows / 2):
        good = replace(good, design=None, predictors={})
    eta, sensitivity = good.on_link()
    known = list(good.predictors.values()) if good.design is None else [good.design]
    columns = np.column_stack([eta, *known])
    columns = np.column_stack([np.ones(rows), columns - columns.mean(axis=0)])
    mean = _Mean(_orthonormal(sensitivity[:, None] * columns), sensitivity, good.pearson, good.effects_per_row)
    if mean.basis.shape[1] > rows / 2 or _without(mean.basis, mean.pearson).std() < 1e-6:
        return []
    predictors = _strongest(good.predictors, eta)
    # Curves go first, since a curve in one of two correlated predictors looks like their interaction.
    signs, mean = _missing_terms(mean, _curves(predictors) if predictors else _curve_of_mean(eta, good.effects_per_row))
    interactions, mean = _missing_terms(mean, _interactions(predictors))
    signs += interactions
    free = mean.room > 0.05  # A row that has a coefficient to itself says nothing of the spread.
    scores = (_without(mean.basis, good.scores()) / np.sqrt(mean.room))[free]
    if good.family in _CONTINUOUS:
        along = {"the mean": good.mean[:, None]} | predictors
        signs += _spread_and_shape(good, scores, {name: x[free] for name, x in along.items()})
    elif good.family in ("poisson", "binomial"):
        signs += _overdispersion(good, scores, mean)
    return [sign._replace(advice="") for sign in signs] if good.design is None else signs


# The mean


class _Mean(NamedTuple):
    """The model as weighted least squares near its estimates, where a score test is a projection."""

    basis: Array
    sensitivity: Array
    pearson: Array
    effects_per_row: float

    @property
    def room(self) -> Array:
        """One less each row's leverage."""
        return np.maximum(1 - (self.basis**2).sum(axis=1), 1e-9)

    def beyond(self, columns: Array) -> Array:
        """An orthonormal basis of what these columns would add."""
        return _orthonormal(self.sensitivity[:, None] * columns, self.basis)

    def widened(self, columns: Array) -> "_Mean":
        return self._replace(basis=np.column_stack([self.basis, self.beyond(columns)]))

    def left_out_error(self) -> float:
        return float(np.sum((_without(self.basis, self.pearson) / self.room)[self.room > 1e-6] ** 2))


class _Term(NamedTuple):
    tested: Array
    advised: Array
    sentence: str
    advice: str


def _strongest(predictors: Mapping[str, Array], eta: Array) -> dict[str, Array]:
    """Standardised, with those that move the mean most first."""
    found = {}
    for name, values in predictors.items():
        x = values.reshape(len(eta), -1)
        if 0 < (x := x[:, np.ptp(x, axis=0) > 0]).shape[1] <= _WIDEST_TERM:
            found[name] = (x - x.mean(axis=0)) / x.std(axis=0)
    strongest = sorted(found, key=lambda name: -np.abs(eta @ found[name]).max())
    return {name: found[name] for name in strongest[:_MOST_PREDICTORS]}


def _curve_of_mean(eta: Array, effects_per_row: float) -> Iterator[_Term]:
    """Many effects make each fitted mean follow its own response, which bends the residuals by itself."""
    if len(np.unique(eta)) > 4 and effects_per_row < 0.1:
        bends = _ranks(eta)[:, None] ** [1, 2, 3]
        yield _Term(bends, bends, "The responses follow a curve about the fitted mean.", "")


def _curves(predictors: Mapping[str, Array]) -> Iterator[_Term]:
    """They are tested on the ranks, so that a few far rows can neither make a curve nor hide one."""
    for name, x in predictors.items():
        if x.shape[1] == 1 and (distinct := len(np.unique(x))) > 2:
            spline = np.column_stack([x**2, x**3, np.maximum(x - np.median(x), 0) ** 3])
            term = f"bs({name}, df=4)" if distinct > 5 else f"C({name})"
            advised = spline if distinct > 5 else (x == np.unique(x)).astype(float)
            tested = _ranks(x[:, 0])[:, None] ** [1, 2, 3]
            yield _Term(tested, advised, f"The effect of {name} is curved.", f"A formula with {term} scores better.")


def _interactions(predictors: Mapping[str, Array]) -> Iterator[_Term]:
    for (one, x), (other, z) in combinations(list(predictors.items())[:_MOST_PAIRED], 2):
        if x.shape[1] * z.shape[1] <= min(_WIDEST_TERM, len(x) / 10):
            both = (x[:, :, None] * z[:, None, :]).reshape(len(x), -1)
            yield _Term(both, both, f"{one} and {other} interact.", f"A formula with {one}:{other} scores better.")


def _missing_terms(mean: _Mean, candidates: Iterator[_Term]) -> tuple[list[_Sign], _Mean]:
    """The best term is added before the others are tried again, so that one fault is not named twice."""
    signs, terms = list[_Sign](), list(candidates)
    level, as_fitted = _BY_CHANCE / max(len(terms), 1), mean
    while terms and len(signs) < _MOST_SAID:
        residuals, room = _without(mean.basis, mean.pearson), mean.room * (1 - mean.effects_per_row)
        shares = [_share_explained(mean.beyond(term.tested), residuals, room, level) for term in terms]
        if (share := max(shares)) < _SHARE_EXPLAINED:
            break
        best = terms[shares.index(share)]
        terms = [term for term, own in zip(terms, shares, strict=True) if own > 0 and term is not best]
        is_better = as_fitted.widened(best.advised).left_out_error() < as_fitted.left_out_error()
        signs.append(_Sign(-np.log1p(-min(share, 0.999)) / 2, best.sentence, best.advice if is_better else ""))
        mean = mean.widened(np.column_stack([best.tested, best.advised]))
    return signs, mean


def _share_explained(added: Array, residuals: Array, room: Array, level: float) -> float:
    """Of the residual variance. It is 0 unless both the usual score test and White's, for any spread, pass."""
    if not (width := added.shape[1]) or (total := residuals @ residuals) < 1e-12:
        return 0.0
    score, noise = added.T @ residuals, total / room.sum()
    if special.chdtrc(width, score @ score / noise) > level:
        return 0.0
    by_row = added * (residuals / np.sqrt(room))[:, None]
    if special.chdtrc(width, score @ np.linalg.lstsq(by_row.T @ by_row, score)[0]) > level:
        return 0.0
    return float((score @ score - width * noise) / total)


# The spread and the shape


def _spread_and_shape(good: Fitted, scores: Array, along: Mapping[str, Array]) -> list[_Sign]:
    sign, spread = _changing_spread(scores, along)
    signs = [*filter(None, [sign, _shape(good.family, scores / spread)])]
    if signs and good.design is not None and good.family in ("gaussian", "t"):
        advice = rival_families.for_numbers(good.y, good.mean, good.variance, np.mean(good.dof), good.design)
        # A t has one spread and no skew, so it mends only the tails.
        return [one._replace(advice=advice.for_tails if "tails" in one.sentence else advice.for_sizes) for one in signs]
    return signs


def _changing_spread(scores: Array, along: Mapping[str, Array]) -> tuple[_Sign | None, Array]:
    """Also each row's spread. The test is on the ranks of the residuals' sizes, so it holds for any tails."""
    sizes, rows = np.abs(scores), len(scores)
    ranked, found = _ranks(sizes), []
    for name, x in along.items():
        columns = _ranks(x[:, 0])[:, None] if x.shape[1] == 1 else x
        basis = _orthonormal(columns - columns.mean(axis=0))
        statistic = (rows - 1) * np.sum((basis.T @ ranked) ** 2) / (ranked @ ranked)
        change = basis @ (basis.T @ sizes) / sizes.mean()
        if special.chdtrc(basis.shape[1], statistic) < _BY_CHANCE / len(along) and change.std() > _CHANGE_IN_SPREAD:
            if len(np.unique(x, axis=0)) <= x.shape[1] + 1 and name != "the mean":
                sentence = f"The spread differs between the levels of {name}."
            elif x.shape[1] > 1:
                sentence = f"The spread changes with {name}."
            else:
                sentence = f"The spread {'grows with' if change @ columns[:, 0] > 0 else 'shrinks with'} {name}."
            # The mean is the plainer account, so a predictor must do clearly better.
            found.append((statistic * (1.5 if name == "the mean" else 1), _Sign(change.var(), sentence), change))
    if not found:
        return None, np.ones(rows)
    _, sign, change = max(found, key=lambda one: one[0])
    return sign, np.maximum(1 + change, 0.25)


def clear_skew(values: Array) -> float:
    """The skew, or 0 if it is small or may be chance. Clipping keeps long tails on both sides from passing for it."""
    if not values.std() > 1e-12 * np.abs(values).max():
        return 0.0
    clipped = _standard(_standard(values).clip(-3, 3))
    skew, noise = float(np.mean(clipped**3)), max(np.var(clipped**3 - 3 * clipped), 6)
    return skew if abs(skew) > _SKEW and special.chdtrc(1, len(values) * skew**2 / noise) < _BY_CHANCE else 0.0


def _shape(family: str, scores: Array) -> _Sign | None:
    rows = len(scores)
    if skew := clear_skew(scores):
        beyond = "" if family in ("gaussian", "t") else f", beyond what the {family} family allows"
        return _Sign(skew**2 / 12, f"The residuals are skewed to the {'right' if skew > 0 else 'left'}{beyond}.")
    if family == "gaussian" and rows >= 20:
        # The two farthest rows are left out, since so few are outliers and not a tail.
        inner = scores[np.argsort(np.abs(scores))[:-2]]
        kurtosis = np.mean(_standard(inner) ** 4) - 3
        if kurtosis > _KURTOSIS and special.ndtr(-kurtosis * np.sqrt(rows / 24)) < _BY_CHANCE:
            return _Sign(np.log1p(kurtosis) / 24, "The residuals have longer tails than a normal's.")
    return None


def _overdispersion(good: Fitted, scores: Array, mean: _Mean) -> Iterator[_Sign]:
    dispersion = np.sum(_without(mean.basis, mean.pearson) ** 2) / mean.room.sum()
    if dispersion > _DISPERSION and special.chdtrc(mean.room.sum(), scores.var() * mean.room.sum()) < _BY_CHANCE:
        yield _Sign(
            (dispersion - 1 - np.log(dispersion)) / 2,
            f"The counts have {dispersion:,.1f} times the variance that the {good.family} family allows.",
            rival_families.for_counts(good.y, good.mean) if good.family == "poisson" else "",
        )


def _piles(fitted: Fitted, good: Fitted) -> Iterator[_Sign]:
    """Too many zeros among counts, or a floor or a ceiling to a continuous response."""
    y, rows = fitted.y, len(fitted.y)
    if rows < _FEWEST_ROWS:
        return
    if fitted.family in ("poisson", "negativebinomial"):
        zeros, expected = int((y == 0).sum()), fitted.count_cdf(0).sum()
        # Overdispersion brings zeros of its own, and is the plainer account of those.
        size = rival_families.negative_binomial_size(good.y, good.mean)
        allowed = max(expected, np.sum((size / (size + fitted.mean)) ** size))
        is_large = zeros > max(_EXCESS_ZEROS * allowed, allowed + _PILE_SHARE * rows)
        if is_large and special.bdtrc(zeros - 1, rows, allowed / rows) < _BY_CHANCE:
            sentence = f"{zeros / rows:.0%} of the counts are 0, where the model expects {expected / rows:.0%}."
            advice = (
                f"A formula with {setting(family='zero_inflated_' + fitted.family)} allows for that."
                if good.design is not None
                else ""
            )
            yield _Sign(special.kl_div(zeros, max(expected, 1)) / rows, sentence, advice)
    elif fitted.family in _CONTINUOUS and len((tally := np.unique_counts(y)).values) > 2:
        order = np.argsort(tally.values)
        for end, inward in ("floor", order), ("ceiling", order[::-1]):
            values, counts = tally.values[inward], tally.counts[inward]
            pile, beside = counts[0], counts[1:4].max()
            # A stand-in such as -999 lies clear of the other values, and a floor does not.
            adjoins = abs(values[1] - values[0]) <= abs(
                values[len(values) // 2 + 1 if len(values) > 3 else 2] - values[1]
            )
            is_large = pile >= max(_PILE_SHARE * rows, 2 * beside)
            if adjoins and is_large and special.bdtrc(pile - 1, pile + beside, 0.5) < _BY_CHANCE:
                yield _Sign(pile / rows, f"{pile / rows:.0%} of the responses lie on a {end} at {values[0]:g}.")


def _ranks(values: Array) -> Array:
    """From −1 to 1."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (2 * counts.cumsum() - counts)[level] / len(values) - 1


def _without(basis: Array, values: Array) -> Array:
    return values - basis @ (basis.T @ values)


def _orthonormal(columns: Array, known: Array | None = None) -> Array:
    """A basis of the columns, less what a `known` basis spans."""
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    vectors, sizes, _ = np.linalg.svd(columns if known is None else _without(known, columns), full_matrices=False)
    return vectors[:, sizes > 1e-6]


def _standard(values: Array) -> Array:
    return (values - values.mean()) / values.std()
