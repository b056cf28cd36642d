"""The checks by simulation, as users call them."""

from typing import Any, Literal

import pandas as pd
from matplotlib.figure import Figure

import inlier
from inlier.estimators.options import seed_from
from inlier.estimators.zoo import ZooEstimator
from inlier.inference.checks.outcome import Outcome
from inlier.models.wording import argument
from inlier.persistence.record import Record
from inlier.pickling import PickledAsRecord


class Check(PickledAsRecord):
    """The result of `check_taylor` or `check_sbc`, which make it. `plot()` shows the evidence.

    Attributes
    ----------
    table : pandas.DataFrame
        One row a claim, with the columns `check`, `figure`, `wanted` and `passed`, and any that explain them.
    passed : bool
        Whether every claim holds.
    verdict : str
        Names the claims that fail, and those that were left out.

    Examples
    --------
    >>> import inlier
    >>> check = inlier.check_taylor(inlier.LDA, seeds=1, random_state=0)
    >>> check.verdict.split(":")[0]
    'Passed'
    """

    _private_state = ("_subject", "_outcome", "_kind")

    def __init__(self, subject: str, outcome: Outcome, kind: Literal["taylor", "sbc"]) -> None:
        self._subject, self._outcome, self._kind = subject, outcome, kind

    def _to_record(self) -> Record:
        return Record({"subject": self._subject, "kind": self._kind, "outcome": self._outcome._asdict()}, {})

    def _restore(self, record: Record) -> None:
        values = record.values
        self._subject, self._outcome, self._kind = values["subject"], Outcome(**values["outcome"]), values["kind"]

    @property
    def table(self) -> pd.DataFrame:
        return self._outcome.table

    @property
    def passed(self) -> bool:
        return bool(self.table["passed"].all())

    @property
    def verdict(self) -> str:
        failed = self.table.loc[~self.table["passed"], "check"]
        count, subject = len(self.table), self._subject
        if self.passed:
            verdict = f"Passed: all {count} claims hold for {subject}."
        else:
            verdict = f"Failed: {len(failed)} of {count} claims do not hold for {subject}: {'; '.join(failed)}."
        return " ".join([verdict, *(f"Left out: {reason.rstrip('.')}." for reason in self._outcome.left_out)])

    def plot(self) -> Figure:
        """A new pyplot figure, which a notebook or `plt.show()` shows."""
        from inlier.plots.sbc import plot_sbc
        from inlier.plots.taylor import plot_taylor

        draw = plot_sbc if self._kind == "sbc" else plot_taylor
        return draw(self._outcome.curves, self.table)

    def __repr__(self) -> str:
        return f"{self.table.to_string(index=False, float_format='{:.3g}'.format)}\n{self.verdict}"


def _kind(model: Any) -> type[ZooEstimator]:
    if isinstance(model, type) and issubclass(model, ZooEstimator):
        return model
    raise TypeError(
        f"model must be a class of the zoo, such as inlier.Gaussian, not {model!r}. A check chooses its own arguments."
    )


def check_taylor(
    model: type, *, seeds: int | None = None, random_state: Any = None, n_jobs: int | None = None
) -> Check:
    """Show, on `seeds` simulated tables, that the summation hack is the limit e → 1 of the model's coin flip.

    Parameters
    ----------
    model : type
        An estimator class, such as `inlier.Gaussian`. The check chooses its arguments.
    seeds : int, optional
        How many tables to simulate for a claim; 10 by default.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable.
    n_jobs : int, optional
        Processes to use; -1 for one a core. The result is the same for any number.

    Returns
    -------
    Check
        The claims, a verdict and a plot.

    Examples
    --------
    >>> import inlier
    >>> inlier.check_taylor(inlier.LDA, seeds=1, random_state=0).passed
    True
    """
    from inlier.inference.checks.taylor import running as taylor

    kind, seeds = _kind(model), taylor.DEFAULT_SEEDS if seeds is None else seeds
    if not isinstance(seeds, int) or seeds < 1:
        raise ValueError(f"{argument('seeds')} must be a whole number, 1 or more, not {seeds!r}.")
    outcome = taylor.check_taylor(kind, inlier.fit, seeds=seeds, seed=seed_from(random_state), n_jobs=n_jobs)
    return Check(kind.__name__, outcome, "taylor")


def check_sbc(
    model: type,
    *,
    replicates: int = 200,
    random_state: Any = None,
    n_jobs: int | None = None,
    method: Literal["nuts", "gibbs"] = "nuts",
) -> Check:
    """Simulation-based calibration of a sampler and of the outlier probabilities, on tables drawn from the prior.

    It tests the one joint model of `strict=True`, and neither stage of a default model. The verdict says so.

    Parameters
    ----------
    model : type
        An estimator class, such as `inlier.Gaussian`. The check chooses its arguments.
    replicates : int, default 200
        How many tables to draw and fit; at least 20.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable.
    n_jobs : int, optional
        Processes to use; -1 for one a core. The result is the same for any number.
    method : {"nuts", "gibbs"}, default "nuts"
        The sampler to calibrate. "gibbs" is for `BernoulliNB` and `MultinomialNB`. `TimeSeries` has only its own.

    Returns
    -------
    Check
        The claims, a verdict and a plot.

    Examples
    --------
    >>> import inlier
    >>> inlier.check_sbc(inlier.Gaussian, replicates=20, random_state=0).passed
    True
    """
    from inlier.inference.checks.sbc import running as sbc

    kind = model if model in (inlier.Crowd, inlier.TimeSeries) else _kind(model)
    outcome = sbc.check_sbc(kind, replicates=replicates, seed=seed_from(random_state), n_jobs=n_jobs, method=method)
    which = {"Crowd": "", "TimeSeries": ", given its transformation and spread"}
    return Check(kind.__name__ + which.get(kind.__name__, " with strict=True, the one joint model"), outcome, "sbc")
