"""`Crowd`: true labels and rater quality from many people's votes."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.utils.validation import check_is_fitted

from inlier.estimators.base import Estimator
from inlier.estimators.crowd_answers import CrowdAnswers, spaced_draws
from inlier.estimators.crowd_remarks import UNJUDGED, remarks_on
from inlier.estimators.options import engine_settings, seed_from
from inlier.estimators.parameter_table import LabelledDraws
from inlier.estimators.shared_help import with_shared_help
from inlier.inference import driver
from inlier.inference.crowd import answers, error_rates
from inlier.inference.crowd.choosing import MOST_RATINGS, are_ratings, choose_story, order_by_mix_ups
from inlier.inference.crowd.discount import learn_discount
from inlier.inference.crowd.problem import CrowdProblem
from inlier.migrations.crowds import rates_by_appearance, story_from_priors
from inlier.models.crowd.posterior import Effect
from inlier.models.crowd.scores import ScorePosterior, ScoreStory
from inlier.models.crowd.story import CrowdPosterior, CrowdStory
from inlier.models.wording import argument, setting
from inlier.persistence.record import Record
from inlier.tables.ballots import Ballots, as_numbers, is_ordered
from inlier.tables.columnar import as_pandas
from inlier.tables.named_columns import columns_of

if TYPE_CHECKING:
    import pymc as pm

_BALLOT_NAMES, _BALLOT_ARRAYS = ("index", "items", "raters", "classes"), ("codes", "gold", "item_prior")


@with_shared_help
@dataclass(kw_only=True, eq=False, repr=False)
class Crowd(Estimator):
    """Several raters vote on each item, and each errs in a way of their own.

        true_class_i ~ the classes' shares
        apparent_class_i = true_class_i, or for a few items another class
        tails_ij ~ Bernoulli(rater j's rate)
        nominal:  vote_ij = the apparent class, or on tails another, by the classes' mix-ups and the rater's habits
        ordinal:  vote_ij = round(a value within that class + bias_j + noise), or on tails a careless rating
        numeric:  vote_ij = value_i + bias_j + noise, or on tails a careless score

    A misleading item fools every rater at once, so no number of agreeing votes makes a label certain. A *bloc* is a
    group of raters who see a shared source's label in place of the item, and so err together. Raters with few votes are
    pooled towards the rest. `proba_` discounts votes for the errors that raters share beyond all this.

    Parameters
    ----------
    item, rater, label : str
        The columns of the votes. They may hold any strings or numbers.
    scale : {"nominal", "ordinal", "numeric"}, optional
        Whether the votes are classes, ordered ratings or scores. By default the way that raters disagree decides.
        It orders words too, but cannot tell which end is up. With "ordinal", give numbers or an ordered Categorical.
    method : {"map", "laplace", "nuts"}, default "map"
        The posterior's mode, a normal approximation around it, or Markov chains.
    {sampling}

    Attributes
    ----------
    scale_ : str
        The scale, as given or inferred.
    proba_ : DataFrame
        For each item, the probability of each class. Scores have none.
    labels_ : Series
        Each item's likeliest class, or for scores its value.
    values_ : Series
        For ratings and scores, each item's expected value. Ratings that are words count from 1.
    value_sd_ : Series
        For scores, the posterior sd of each value.
    label_error_proba_ : Series
        For each row of the votes, the probability that its label is wrong, or its score careless. NaN for a blank one.
    raters_ : DataFrame
        Each rater's `votes` and `error_rate` against the truth, with the `lower` and `upper` end of its 90% interval.
        Ratings and scores add `bias`, `noise` and the chance of a `careless` vote. If there are blocs, `bloc` has their
        numbers, and 0 for a lone rater.
    blocs_ : DataFrame
        For each bloc, its `raters`, and the `error_rate` of the source that they follow.
    confusion_ : DataFrame
        For each rater and true class, the probability of each label. `confusion_.loc[rater]` is one matrix.
    vote_value_ : Series
        What one more vote is expected to tell of each item, in bits, the most first.
    classes_ : array
        The classes, as they were spelled.
    converged_ : bool
        `idata_.attrs["verdict"]` gives the reason, and says what was inferred.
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
    scale: Literal["nominal", "ordinal", "numeric"] | None = None
    method: Literal["map", "laplace", "nuts"] = "map"

    _private_state = ("_fitted_params", "_fitted_ballots", "_story", "_discount", "_rates", "_by_truth", "_posterior")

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
        ballots, story = self._read(votes, gold, prior)
        problem, discount = CrowdProblem(ballots.votes, story, _coords(ballots, story)), answers.NO_DISCOUNT
        idata = driver.fit(problem, settings, remarks_on(ballots, story, inferred=self.scale is None)).idata
        posterior, rng = idata["posterior"].to_dataset().copy(deep=True), np.random.default_rng(settings.seed)
        model, draws = problem.posterior, spaced_draws(posterior)
        if isinstance(model, CrowdPosterior):
            discount = learn_discount(model, problem.mode.point)
            rates = error_rates.against_the_truth(model, draws, discount, rng)
        elif isinstance(model, ScorePosterior):
            careless = (answers.score_values(model, [params])[2] for params in draws)
            rates = error_rates.from_wrong_votes(careless, model.scores.rater, model.scores.n_raters, rng)
        if not ballots.votes.can_judge_raters:
            warnings.warn(UNJUDGED, stacklevel=2)
        self._fitted_params = {name: getattr(self, name) for name in Crowd._get_param_names()}
        self._fitted_ballots, self._story, self._posterior = ballots, story, posterior
        self._discount, self._rates, self._by_truth = discount, rates, True
        self._publish(idata)
        return self

    def _read(self, votes: pd.DataFrame, gold: Any, prior: Any) -> tuple[Ballots, Any]:
        """The votes, and the story that they call for."""
        if self.scale not in (None, "nominal", "ordinal", "numeric"):
            raise ValueError(f"{argument('scale')} must be 'nominal', 'ordinal' or 'numeric', not {self.scale!r}.")
        ballots = Ballots.read(
            votes := as_pandas(votes), [self.item, self.rater, self.label], gold, prior, scale=self.scale
        )
        if ballots.numeric:
            return ballots, ScoreStory.default(ballots.votes)
        classes, column = ballots.classes, columns_of(votes, [str(self.label)]).iloc[:, 0]
        if self.scale is None and len(classes) <= MOST_RATINGS:
            ranked = ballots if is_ordered(classes, column) else None
            if ranked is None and np.isnan(as_numbers(classes)).all():  # Such as "poor", "fair" and "good".
                ranked = ballots.with_classes_in(order_by_mix_ups(ballots.votes))
            if ranked and are_ratings(ranked.votes):
                return ranked, choose_story(ranked.votes, "ordinal")
        return ballots, choose_story(ballots.votes, self.scale or "nominal")

    def _publish(self, idata: xr.DataTree) -> None:
        super()._publish(idata)
        if self._ballots.numeric:
            self.__dict__.pop("proba_", None)
        else:
            self.proba_ = self._answers.fitted_proba()

    def _to_record(self) -> Record:
        story = vars(self._story) | {"effects": {name: tuple(one) for name, one in self._story.effects.items()}}
        values = {"params": self._arguments, "story": story, "calibration": self._discount._asdict()}
        values |= {name: getattr(self._ballots, name) for name in _BALLOT_NAMES} | {"by_truth": self._by_truth}
        arrays = {name: getattr(self._ballots, name) for name in _BALLOT_ARRAYS}
        arrays |= {"error_rates": self._rates.draws, "error_sds": self._rates.sds}
        return Record(values, arrays, xr.DataTree.from_dict({"posterior": self._posterior}))

    def _restore(self, record: Record) -> None:
        values, arrays = record.values, record.arrays
        self._fitted_params, self._posterior = values["params"], record.idata["posterior"].to_dataset().copy(deep=True)
        self._fitted_ballots = ballots = Ballots(
            **{name: values[name] for name in _BALLOT_NAMES}, **{name: arrays[name] for name in _BALLOT_ARRAYS}
        )
        if "story" in values:
            effects = {name: Effect(*one) for name, one in values["story"]["effects"].items()}
            self._story = (ScoreStory if ballots.numeric else CrowdStory)(**values["story"] | {"effects": effects})
            self._rates = error_rates.ErrorRates(arrays["error_rates"], arrays["error_sds"])
            self._discount, self._by_truth = answers.VoteDiscount(**values["calibration"]), values["by_truth"]
        else:
            self._story = story_from_priors(values["priors"])
            self._rates = rates_by_appearance(ballots.votes, self._story, spaced_draws(self._posterior))
            self._discount, self._by_truth = answers.VoteDiscount(**values["calibration"], keeps_order=False), False

    @property
    def _ballots(self) -> Ballots:
        check_is_fitted(self)
        return self._fitted_ballots

    def _needs(self, name: str, *scales: str) -> None:
        if self.scale_ not in scales:
            raise AttributeError(
                f"{name} is not for votes on the {self.scale_} scale. If they are {scales[0]}, fit with "
                f"{setting(scale=scales[0])}."
            )

    @property
    def _answers(self) -> CrowdAnswers:
        return CrowdAnswers(self._ballots, self._story, self._posterior, self._discount, self._rates, self._by_truth)

    @property
    def scale_(self) -> str:
        return self._answers.scale

    @property
    def model_(self) -> "pm.Model":
        return _model(self._ballots, self._story, explicit=False)

    @property
    def classes_(self) -> Any:
        self._needs("classes_", "nominal", "ordinal")
        return np.asarray(self._ballots.classes)

    @property
    def proba_(self) -> pd.DataFrame:
        self._needs("proba_", "nominal", "ordinal")
        return self.__dict__["proba_"]  # Where pickles have it.

    @proba_.setter
    def proba_(self, proba: pd.DataFrame) -> None:
        self.__dict__["proba_"] = proba

    @property
    def labels_(self) -> pd.Series:
        classes = self._ballots.classes
        if self._ballots.numeric:
            return self.values_.rename(classes.name)
        return pd.Series(classes[self.proba_.to_numpy().argmax(axis=1)], self.proba_.index, name=classes.name)

    @property
    def values_(self) -> pd.Series:
        self._needs("values_", "numeric", "ordinal")
        return self._answers.values(self._ballots)

    @property
    def value_sd_(self) -> pd.Series:
        self._needs("value_sd_", "numeric")
        return self._answers.value_sds()

    @property
    def label_error_proba_(self) -> pd.Series:
        return self._answers.careless_scores() if self._ballots.numeric else self._answers.wrong_labels(self.proba_)

    @property
    def raters_(self) -> pd.DataFrame:
        return self._answers.raters(0.9)

    @property
    def blocs_(self) -> pd.DataFrame:
        return self._answers.blocs()

    @property
    def confusion_(self) -> pd.DataFrame:
        self._needs("confusion_", "nominal", "ordinal")
        return self._answers.confusion()

    @property
    def vote_value_(self) -> pd.Series:
        return self._answers.vote_value(None if self._ballots.numeric else self.proba_)

    def _new_ballots(self, votes: pd.DataFrame, prior: Any = None) -> Ballots:
        fitted = self._ballots
        names = [self._arguments[name] for name in ("item", "rater", "label")]
        return Ballots.read(as_pandas(votes), names, None, prior, fitted)

    def predict_values(self, votes: pd.DataFrame) -> pd.Series:
        """The expected value of new items, from these ratings or scores alone. A new rater is taken to be average.

        Parameters
        ----------
        votes : DataFrame
            One row a vote, with the columns of the fit.

        Returns
        -------
        Series
            By item, as `values_` is.
        """
        self._needs("predict_values", "numeric", "ordinal")
        return self._answers.values(self._new_ballots(votes))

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
        self._needs("predict_proba", "nominal", "ordinal")
        return self._answers.proba(self._new_ballots(votes, prior))

    def _estimates(self, prob: float) -> pd.DataFrame:
        return self._answers.estimates(prob)

    def _summarised_draws(self) -> list[LabelledDraws]:
        return self._answers.summarised_draws()

    def build(
        self, votes: pd.DataFrame, gold: Any = None, *, prior: pd.DataFrame | None = None, explicit: bool = False
    ) -> "pm.Model":
        """The PyMC model of these votes, unfitted, with the scale and the blocs that `fit` would choose.

        Parameters
        ----------
        votes, gold, prior : DataFrame, Series and DataFrame
            As for `fit`.
        explicit : bool, default False
            Whether `true_class`, `vote_tails` and all else that is discrete are variables, or are summed out.

        Returns
        -------
        pymc.Model
            Classes are codes in it, in the order of the dim `class`. Scores are standardised.
        """
        return _model(*self._read(votes, gold, prior), explicit=explicit)


def _model(ballots: Ballots, story: Any, *, explicit: bool) -> "pm.Model":
    from inlier.models.crowd.pymc_form import crowd_model, score_model

    coords = _coords(ballots, story) | {"vote": ballots.counted}
    if ballots.numeric:
        return score_model(ballots.votes, story, coords, explicit=explicit)
    return crowd_model(CrowdPosterior(ballots.votes, story), coords, explicit=explicit)


def _coords(ballots: Ballots, story: Any) -> dict[str, Any]:
    """netCDF holds labels that are all numbers or all text."""
    named = {"item": ballots.items, "rater": ballots.raters}
    if not ballots.numeric:
        named |= {"class": ballots.classes, "given": ballots.classes}
        extra = {"bloc": pd.RangeIndex(1, len(story.blocs) + 1), "selective": ballots.raters[story.selective]}
        named |= {dim: names for dim, names in extra.items() if len(names)}
    return {
        dim: names.to_numpy() if names.dtype.kind in "iuf" else names.map(str).to_numpy(object)
        for dim, names in named.items()
    }
