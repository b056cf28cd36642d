"""`Crowd`: true labels and rater quality from many people's votes."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from inlier.estimators.options import engine_settings, probability, seed_from
from inlier.estimators.shared_help import with_shared_help
from inlier.inference import driver
from inlier.inference.crowd import answers
from inlier.inference.crowd.problem import CrowdProblem
from inlier.inference.verdict import Remark
from inlier.models.aliases import Params
from inlier.models.crowd.story import DIMS, CrowdPosterior, CrowdPriors
from inlier.persistence.crowd_record import CrowdRecord
from inlier.tables.ballots import Ballots, loosely
from inlier.tables.schema import shown

if TYPE_CHECKING:
    import pymc as pm

_MOST_DRAWS = 400
_UNJUDGED = (
    "No item has a second vote or a known answer, so the raters cannot be judged. Each label is its item's one vote, "
    "and its probability rests on an assumed error rate."
)


@with_shared_help
class Crowd(BaseEstimator):
    """Several raters vote on each item, and each has an error rate of their own.

        true_class_i ~ the classes' shares
        apparent_class_i = true_class_i, or for 3% of items a class drawn at random
        tails_ij ~ Bernoulli(rater j's error rate on that apparent class)
        vote_ij = the apparent class, or on tails another, by the classes' mix-ups and the rater's habits

    A misleading item fools every rater at once, so no number of agreeing votes makes a label certain. Raters with few
    votes are pooled towards the rest. `proba_` also discounts votes for the errors that real raters share, and is
    averaged with the plain vote shares.

    Parameters
    ----------
    item, rater, label : str
        The columns of the votes. They may hold any strings or numbers.
    method : {"map", "laplace", "nuts"}, default "map"
        The posterior's mode, a normal approximation around it, or Markov chains.
    {sampling}

    Attributes
    ----------
    proba_ : DataFrame
        For each item, the probability of each class.
    labels_ : Series
        Each item's likeliest class.
    label_error_proba_ : Series
        For each row of the votes, the probability that its label is wrong. NaN for a blank one.
    raters_ : DataFrame
        Each rater's `votes` and `error_rate`, with the `lower` and `upper` end of its 90% interval.
    confusion_ : DataFrame
        For each rater and true class, the probability of each label. `confusion_.loc[rater]` is one matrix.
    vote_value_ : Series
        What one more vote is expected to tell of each item, in bits, the most first.
    classes_ : array
        The classes, as they were spelled.
    converged_ : bool
        `idata_.attrs["verdict"]` gives the reason.
    idata_ : xarray.DataTree
        The parameters, for ArviZ.
    model_ : pymc.Model
        The summed-out model of the fitted votes.

    Examples
    --------
    >>> import pandas as pd
    >>> import inlier
    >>> votes = pd.DataFrame({"item": [1, 1, 1, 2, 2, 2], "rater": list("abcabc"), "label": list("xxyyyy")})
    >>> inlier.Crowd().fit(votes).labels_.to_dict()
    {1: 'x', 2: 'y'}
    """

    _record: CrowdRecord

    def __init__(
        self,
        *,
        item: Any = "item",
        rater: Any = "rater",
        label: Any = "label",
        method: Literal["map", "laplace", "nuts"] = "map",
        draws: int = 1000,
        chains: int = 4,
        sampler_kwargs: dict[str, Any] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.item, self.rater, self.label = item, rater, label
        self.method, self.draws, self.chains, self.sampler_kwargs = method, draws, chains, sampler_kwargs
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, votes: pd.DataFrame, gold: Any = None, *, prior: pd.DataFrame | None = None) -> Self:
        """Fit the model. A blank vote is left out, and of a rater's repeated votes on an item the last counts.

        Parameters
        ----------
        votes : DataFrame
            One row a vote.
        gold : Series or dict, optional
            Known answers, by item.
        prior : DataFrame, optional
            A classifier's held-out probabilities, by item and class, for some items or all.

        Returns
        -------
        Crowd
            Itself.
        """
        settings = replace(engine_settings(self, seed_from(self.random_state)), tries_again=True)
        ballots = Ballots.read(votes, [self.item, self.rater, self.label], gold, prior)
        priors = CrowdPriors.default(ballots.votes)
        idata = driver.fit(
            CrowdProblem(CrowdPosterior(ballots.votes, priors), _coords(ballots)), settings, _remarks(ballots)
        ).idata
        if not ballots.votes.can_judge_raters:
            warnings.warn(_UNJUDGED, stacklevel=2)
        arguments = {name: getattr(self, name) for name in Crowd._get_param_names()}
        return self._keep(CrowdRecord(arguments, ballots, priors, answers.VoteDiscount(), idata))

    def __sklearn_is_fitted__(self) -> bool:
        return "_record" in vars(self)

    def _keep(self, record: CrowdRecord) -> Self:
        self._record, ballots = record, record.ballots
        self.idata_, self.converged_ = record.idata, bool(record.idata.attrs["converged"])
        if ballots.votes.can_judge_raters:
            self.proba_ = self._proba(ballots)
        else:
            assumed = answers.unjudged_proba(ballots.votes, expit(record.priors.means["error_level"]))
            self.proba_ = pd.DataFrame(assumed, ballots.items, ballots.classes)
        return self

    def _proba(self, ballots: Ballots) -> pd.DataFrame:
        record = self._record
        proba = answers.item_proba(ballots.votes, self._draws(), record.priors.misleading, record.calibration)
        return pd.DataFrame(proba, ballots.items, ballots.classes)

    def _draws(self) -> list[Params]:
        posterior = self.idata_["posterior"].to_dataset()
        total = posterior.sizes["chain"] * posterior.sizes["draw"]
        values = {name: posterior[name].values.reshape(total, *posterior[name].shape[2:]) for name in DIMS}
        chosen = np.linspace(0, total - 1, min(total, _MOST_DRAWS)).round().astype(int)
        return [{name: values[name][number] for name in DIMS} for number in chosen]

    @property
    def _ballots(self) -> Ballots:
        check_is_fitted(self)
        return self._record.ballots

    @property
    def model_(self) -> "pm.Model":
        return _model(self._ballots, self._record.priors, explicit=False)

    @property
    def classes_(self) -> Any:
        return np.asarray(self._ballots.classes)

    @property
    def labels_(self) -> pd.Series:
        classes = self._ballots.classes
        return pd.Series(classes[self.proba_.to_numpy().argmax(axis=1)], self.proba_.index, name=classes.name)

    @property
    def label_error_proba_(self) -> pd.Series:
        ballots = self._ballots
        right = self.proba_.to_numpy()[ballots.codes[:, 0], ballots.codes[:, 2]]
        return pd.Series(np.where(ballots.complete, (1 - right).clip(0, 1), np.nan), ballots.index)

    @property
    def raters_(self) -> pd.DataFrame:
        return self._raters(0.9)

    def _raters(self, prob: float) -> pd.DataFrame:
        votes = self._ballots.votes
        rates = answers.error_rates(CrowdPosterior(votes, self._record.priors), self._draws(), prob)
        table = pd.DataFrame(
            rates if votes.can_judge_raters else np.nan * rates, columns=["error_rate", "lower", "upper"]
        )
        table.insert(0, "votes", np.bincount(votes.rater, minlength=votes.n_raters))
        return table.set_axis(self._ballots.raters)

    @property
    def confusion_(self) -> pd.DataFrame:
        ballots = self._ballots
        rows = pd.MultiIndex.from_product([ballots.raters, ballots.classes.rename("true_class")])
        return pd.DataFrame(answers.confusions(self._draws()).reshape(len(rows), -1), rows, ballots.classes)

    @property
    def vote_value_(self) -> pd.Series:
        votes = self._ballots.votes
        usual = np.average(answers.confusions(self._draws()), 0, np.bincount(votes.rater, minlength=votes.n_raters))
        value = pd.Series(answers.value_of_a_vote(self.proba_.to_numpy(), usual), self.proba_.index, name="bits")
        return value.sort_values(ascending=False, kind="stable")

    def predict_proba(self, votes: pd.DataFrame, *, prior: pd.DataFrame | None = None) -> pd.DataFrame:
        """The probability of each class for new items, from these votes alone. A new rater is taken to be average.

        Parameters
        ----------
        votes : DataFrame
            One row a vote, with the columns of the fit.
        prior : DataFrame, optional
            A classifier's probabilities, by item and class.

        Returns
        -------
        DataFrame
            Items by classes, as `proba_` is.
        """
        fitted = self._ballots
        columns = [self._record.arguments[name] for name in ("item", "rater", "label")]
        return self._proba(Ballots.read(votes, columns, None, prior, fitted))

    def summary(self, prob: float = 0.9) -> pd.DataFrame:
        """The classes' shares and the raters' error rates, with central intervals.

        Parameters
        ----------
        prob : float, default 0.9
            The probability within each interval. After MAP only the rates have one, an approximate one.

        Returns
        -------
        DataFrame
            One row a number, with the columns `estimate`, `lower`, `upper` and `note`.
        """
        from inlier.estimators.parameter_table import labels_of, rows_of

        raters, classes = self._raters(probability("prob", prob)), self._ballots.classes
        shares = np.array([softmax(params["class_logit"]) for params in self._draws()])
        sampled = len(shares) > 1
        rates = raters.drop(columns="votes").rename(columns={"error_rate": "estimate"}, index="error_rate[{}]".format)
        of_classes = rows_of(labels_of("class_share", [classes]), shares.mean(0), shares if sampled else None, prob, "")
        return pd.concat([of_classes, rates.assign(note="" if sampled else "approximate")])

    def build(
        self, votes: pd.DataFrame, gold: Any = None, *, prior: pd.DataFrame | None = None, explicit: bool = False
    ) -> "pm.Model":
        """The PyMC model of these votes, unfitted.

        Parameters
        ----------
        votes, gold, prior : DataFrame, Series and DataFrame
            As for `fit`.
        explicit : bool, default False
            Whether `true_class`, `apparent_class` and `vote_tails` are variables, or are summed out.

        Returns
        -------
        pymc.Model
            Classes are codes in it, in the order of the dim `class`.
        """
        ballots = Ballots.read(votes, [self.item, self.rater, self.label], gold, prior)
        return _model(ballots, CrowdPriors.default(ballots.votes), explicit=explicit)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit, with its votes, to one netCDF file that `inlier.load` and ArviZ open.

        Parameters
        ----------
        path : str or path-like
            Where to write it. If that fails, an older file there stays as it was.
        """
        check_is_fitted(self)
        self._record.write(path)


def _model(ballots: Ballots, priors: CrowdPriors, *, explicit: bool) -> "pm.Model":
    from inlier.models.crowd.pymc_form import crowd_model

    return crowd_model(ballots.votes, priors, _coords(ballots) | {"vote": ballots.counted}, explicit=explicit)


def _coords(ballots: Ballots) -> dict[str, Any]:
    """netCDF holds labels that are all numbers or all text."""
    named = {"item": ballots.items, "rater": ballots.raters, "class": ballots.classes, "given": ballots.classes}
    return {
        dim: names.to_numpy() if names.dtype.kind in "iuf" else names.map(str).to_numpy(object)
        for dim, names in named.items()
    }


def _remarks(ballots: Ballots) -> Iterator[Remark]:
    complete = int(ballots.complete.sum())
    if blank := len(ballots.index) - complete:
        yield Remark("data", f"Votes left out for a blank item, rater or label: {blank:,}.")
    if repeated := complete - len(ballots.counted):
        yield Remark("data", f"Votes replaced by the same rater's later one: {repeated:,}.")
    if alike := list(ballots.classes[ballots.classes.map(loosely).duplicated(keep=False)]):
        yield Remark("data", f"These labels look alike, but count as different classes: {shown(alike)}.")
    if unvoted := list(ballots.classes[~ballots.votes.tally.any(axis=0)]):
        yield Remark("data", f"Nobody voted for these classes: {shown(unvoted)}.")
    if not ballots.votes.can_judge_raters:
        yield Remark("unidentified", _UNJUDGED)
