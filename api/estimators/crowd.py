"""`Crowd`: true labels and rater quality from many people's votes."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, softmax
from sklearn.utils.validation import check_is_fitted

from inlier.estimators.base import Estimator
from inlier.estimators.options import engine_settings, seed_from
from inlier.estimators.parameter_table import LabelledDraws, labels_of, rows_of
from inlier.estimators.shared_help import with_shared_help
from inlier.inference import driver
from inlier.inference.crowd import answers
from inlier.inference.crowd.problem import CrowdProblem
from inlier.inference.verdict import Remark
from inlier.models.aliases import Params
from inlier.models.crowd.story import DIMS, CrowdPosterior, CrowdPriors
from inlier.persistence.record import Record
from inlier.tables.ballots import Ballots, loosely
from inlier.tables.schema import shown

if TYPE_CHECKING:
    import pymc as pm

_MOST_DRAWS = 400
_BALLOT_NAMES, _BALLOT_ARRAYS = ("index", "items", "raters", "classes"), ("codes", "gold", "item_prior")
_UNJUDGED = (
    "No item has a second vote or a known answer, so the raters cannot be judged. Each label is its item's one vote, "
    "and its probability rests on an assumed error rate."
)


@with_shared_help
@dataclass(kw_only=True, eq=False, repr=False)
class Crowd(Estimator):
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

    item: Any = "item"
    rater: Any = "rater"
    label: Any = "label"
    method: Literal["map", "laplace", "nuts"] = "map"

    _private_state = ("_fitted_params", "_fitted_ballots", "_priors", "_discount", "_posterior")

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
        settings = engine_settings(self, seed_from(self.random_state), tries_again=True)
        ballots = Ballots.read(votes, [self.item, self.rater, self.label], gold, prior)
        priors = CrowdPriors.default(ballots.votes)
        idata = driver.fit(
            CrowdProblem(CrowdPosterior(ballots.votes, priors), _coords(ballots)), settings, _remarks(ballots)
        ).idata
        if not ballots.votes.can_judge_raters:
            warnings.warn(_UNJUDGED, stacklevel=2)
        self._fitted_params = {name: getattr(self, name) for name in Crowd._get_param_names()}
        self._fitted_ballots, self._priors, self._discount = ballots, priors, answers.VoteDiscount()
        self._posterior = idata["posterior"].to_dataset().copy(deep=True)
        self._publish(idata)
        return self

    def _publish(self, idata: xr.DataTree) -> None:
        super()._publish(idata)
        if (ballots := self._ballots).votes.can_judge_raters:
            self.proba_ = self._proba(ballots)
        else:
            assumed = answers.unjudged_proba(ballots.votes, expit(self._priors.means["error_level"]))
            self.proba_ = pd.DataFrame(assumed, ballots.items, ballots.classes)

    def _to_record(self) -> Record:
        values = {"params": self._arguments, "priors": asdict(self._priors), "calibration": self._discount._asdict()}
        values |= {name: getattr(self._ballots, name) for name in _BALLOT_NAMES}
        arrays = {name: getattr(self._ballots, name) for name in _BALLOT_ARRAYS}
        return Record(values, arrays, xr.DataTree.from_dict({"posterior": self._posterior}))

    def _restore(self, record: Record) -> None:
        values = record.values
        self._fitted_params, self._posterior = values["params"], record.idata["posterior"].to_dataset().copy(deep=True)
        self._fitted_ballots = Ballots(**{name: values[name] for name in _BALLOT_NAMES}, **record.arrays)
        self._priors, self._discount = CrowdPriors(**values["priors"]), answers.VoteDiscount(**values["calibration"])

    def _proba(self, ballots: Ballots) -> pd.DataFrame:
        proba = answers.item_proba(ballots.votes, self._draws(), self._priors.misleading, self._discount)
        return pd.DataFrame(proba, ballots.items, ballots.classes)

    def _draws(self, most: float = _MOST_DRAWS) -> list[Params]:
        posterior = self._posterior
        total = posterior.sizes["chain"] * posterior.sizes["draw"]
        values = {name: posterior[name].values.reshape(total, *posterior[name].shape[2:]) for name in DIMS}
        chosen = np.linspace(0, total - 1, int(min(total, most))).round().astype(int)
        return [{name: values[name][number] for name in DIMS} for number in chosen]

    @property
    def _ballots(self) -> Ballots:
        check_is_fitted(self)
        return self._fitted_ballots

    @property
    def model_(self) -> "pm.Model":
        return _model(self._ballots, self._priors, explicit=False)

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
        rates = answers.error_rates(CrowdPosterior(votes, self._priors), self._draws(), prob)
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
        columns = [self._arguments[name] for name in ("item", "rater", "label")]
        return self._proba(Ballots.read(votes, columns, None, prior, fitted))

    def _estimates(self, prob: float) -> pd.DataFrame:
        raters, classes = self._raters(prob), self._ballots.classes
        shares = np.array([softmax(params["class_logit"]) for params in self._draws()])
        sampled = len(shares) > 1
        rates = raters.drop(columns="votes").rename(columns={"error_rate": "estimate"}, index="error_rate[{}]".format)
        of_classes = rows_of(labels_of("class_share", [classes]), shares.mean(0), shares if sampled else None, prob, "")
        return pd.concat([of_classes, rates.assign(note="" if sampled else "approximate")])

    def _summarised_draws(self) -> list[LabelledDraws]:
        ballots, logits = self._ballots, self._posterior["class_logit"].values
        drawn = [LabelledDraws(labels_of("class_share", [ballots.classes]), softmax(logits, axis=-1))]
        if ballots.votes.can_judge_raters:
            rates = answers.drawn_error_rates(self._draws(np.inf)).reshape(*logits.shape[:2], -1)
            drawn.append(LabelledDraws(labels_of("error_rate", [ballots.raters]), rates))
        return drawn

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
