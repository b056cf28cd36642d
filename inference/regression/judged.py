"""Judge, then fit, for a formula: the judge's view of its rows, and what it says of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from inlier.inference.judge.doubt import IMPUTATIONS
from inlier.inference.judge.learning import learn_judge
from inlier.inference.judge.many_groups import LONG, learn_from_some_groups
from inlier.models.aliases import Array
from inlier.models.judge.judge import Judge, Judgement
from inlier.models.judge.reading import ANY_VALUE
from inlier.models.judge.scale import Responses
from inlier.models.regression.design import columns_of
from inlier.models.regression.model import FormulaModel
from inlier.models.regression.rows import UsableRows

_MOST_EFFECTS_A_ROW = 0.7


@dataclass(frozen=True)
class FormulaJudge:
    """Unordered classes have a judge each, of "this class or another". A row is judged by that of its own class."""

    model: FormulaModel
    judges: tuple[Judge, ...]

    @classmethod
    def learn(cls, model: FormulaModel) -> Self:
        unlearned = cls(model, ())
        views = unlearned.views(unlearned.training_rows)
        learn = learn_from_some_groups if views[0].by_group and len(views[0].y) > LONG else learn_judge
        return cls(model, tuple(learn(model.likelihood.values, rows) for rows in views))

    @property
    def training_rows(self) -> UsableRows:
        """Each counts once, so that a weight does not make a row more or less suspect."""
        rows = self.model.rows
        return rows[self._is_judged(rows) & (rows.weights is None or rows.weights > 0)]

    def _is_judged(self, rows: UsableRows) -> Array:
        """A stray is wrong for certain. A zero is right where the family gives zeros a chance of their own."""
        return ~rows.stray & ~((rows.y == 0) & self.model.likelihood.has_zeros)

    def views(self, rows: UsableRows) -> list[Responses]:
        """What each judge sees. An offset is one more column, since the judge's scale may not be the link's."""
        design, matrices = self.model.design, self.model.design.matrices(rows.predictors)
        x = matrices.common[:, int(design.has_intercept) :]
        x = np.column_stack([x, matrices.offset]) if design.offsets else x
        ys = [rows.y]
        if self.model.likelihood.name == "categorical":
            ys = [rows.y == code for code in range(len(self.model.classes))]
        spreads = [own for name, own in design.auxiliary.items() if name in ("sigma", "alpha", "kappa")]
        # The first column is the constant, or one of the dummies that add up to it.
        spread_x = columns_of(spreads[0], rows.predictors)[:, 1:] if spreads else x[:, :0]
        by_group = tuple(matrices.by_group[place] for place in self._groupings)
        others = rows.trials, rows.censoring, rows.errors, spread_x if spread_x.shape[1] else None
        return [Responses(x, y.astype(float), by_group, *others) for y in ys]

    @cached_property
    def _groupings(self) -> list[int]:
        """Those that the judge fits. Effects that are nearly as many as the rows are a part of its noise."""
        sizes = [len(one.groups) * sum(term.width for term in one.terms) for one in self.model.design.groupings]
        order = np.argsort(sizes, kind="stable")
        return sorted(order[np.cumsum(np.sort(sizes)) <= _MOST_EFFECTS_A_ROW * len(self.model.rows)])

    def __call__(self, rows: UsableRows) -> Judgement:
        """A response that the family cannot produce is wrong for certain."""
        count, fitted = len(rows), self.model.rows
        # A stray has no weight. In its place goes a value that has a density, whatever the row's trials.
        possible = np.where(rows.stray, fitted.y[~fitted.stray].min() if rows.trials is None else 0, rows.y)
        whole = Judgement(
            wrong=rows.stray.astype(float),
            kept=1.0 - rows.stray,
            repaired=possible.astype(float),
            repaired_weight=np.zeros(count),
            log_slip_density=np.where(rows.stray, -np.log(len(fitted)), -np.inf),
            slip=np.fromiter([ANY_VALUE] * count, object),
        )
        for judge, places, view in self._shares(rows):
            for name, part in judge(view)._asdict().items():
                if name != "repaired" or len(self.judges) == 1:
                    getattr(whole, name)[places] = part
        return whole

    def imputations(self, judgement: Judgement, rng: np.random.Generator) -> Iterator[tuple[Array, Array, Array]]:
        """Draws of the training rows' `kept`, `repaired` and `repaired_weight`, with each weight 0 or 1.

        A row that stands for many varies as little as their mean would.
        """
        weights = self.model.rows.weights
        reach = 1 if weights is None else np.maximum(weights, 1) ** -0.5
        shares = list(self._shares(self.model.rows))
        by_judge = (
            judge.imputations(view, IMPUTATIONS, rng, Judgement(*(part[places] for part in judgement)))
            for judge, places, view in shares
        )
        for drawn in zip(*by_judge, strict=True):
            kept, repaired, weight = (
                judgement.kept.copy(),
                judgement.repaired.copy(),
                np.zeros(len(judgement.kept)),
            )
            for (_, places, view), (present, values) in zip(shares, drawn, strict=True):
                is_changed = values != view.y
                kept[places], weight[places] = present * ~is_changed, present * is_changed
                repaired[places[is_changed]] = values[is_changed]
            kept, weight = (
                mean + reach * (own * (mean > 0) - mean)
                for own, mean in ((kept, judgement.kept), (weight, judgement.repaired_weight))
            )
            yield kept, repaired, weight

    def rates(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """Draws of the share of slips, or for one draw its mean."""
        count, strays = int(np.prod(shape)), self.model.rows.stray.mean()
        rates = np.mean([judge.rates(count, rng) if count > 1 else [judge.rate] for judge in self.judges], axis=0)
        return strays + self._is_judged(self.model.rows).mean() * rates.reshape(shape)

    def _shares(self, rows: UsableRows) -> Iterator[tuple[Judge, Array, Responses]]:
        """Each judge, with the places of the rows that it judges, and its view of them."""
        usable = np.flatnonzero(self._is_judged(rows))
        for judge, view in zip(self.judges, self.views(rows[usable]), strict=True) if len(usable) else ():
            own = np.flatnonzero(view.y) if self.judges[1:] else np.arange(len(usable))
            if len(own):
                yield judge, usable[own], view.take(own)
