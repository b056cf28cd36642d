"""Naive Bayes for words: present or absent, or counted. Sparse input is never made dense."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
import xarray as xr

from inlier.estimators.naive_bayes import BaseNaiveBayes
from inlier.estimators.options import Options
from inlier.estimators.shared_help import with_shared_help
from inlier.inference.zoo import averaging
from inlier.inference.zoo.problem import ZooProblem
from inlier.models.aliases import Array
from inlier.models.families.bernoulli import BinaryColumns
from inlier.models.families.categorical import Tokens
from inlier.models.log_space import safe_log
from inlier.models.story import Story
from inlier.models.wording import argument, model_name, setting
from inlier.tables.encoder import Encoder
from inlier.tables.encoding import Encoded
from inlier.tables.training import Training
from inlier.tables.word_counts import count_words, read_counts

_LEAST_RECALL = 0.1
_SMALL_ALPHA = 0.01


@dataclass(kw_only=True, eq=False, repr=False)
class TextNaiveBayes(BaseNaiveBayes):
    background: Literal["uniform", "marginal"] = "marginal"

    _presence: ClassVar[bool]

    def _encoder(self) -> Encoder:
        return replace(super()._encoder(), words="presence" if self._presence else "counts")

    def _encode(self, X: Any) -> Encoded:
        schema = self._schema
        if schema.from_text:
            return self._fitted_encoder.as_modelled(count_words(X, schema))
        if isinstance(X, pd.DataFrame):  # A wrong column is a clearer complaint than any about its cells.
            self._check_columns(X.columns, X.shape[1])
        table = read_counts(X)
        if not isinstance(X, pd.DataFrame):
            self._check_columns(table.columns, table.x.shape[1])
        return self._fitted_encoder.as_modelled(table)

    def _make_story(self, options: Options, training: Training) -> Story:
        if self.bounds is not None:
            raise ValueError(f"{type(self).__name__} takes no bounds: its outliers are drawn from the vocabulary.")
        words, classes, alpha = training.x.shape[1], len(training.class_sizes), self._smoothing()
        if self._presence:
            return self._naive_story(
                options, training, [BinaryColumns(np.arange(words), "feature", classes, alpha)], False
            )
        if words < 2:
            raise ValueError(f"{model_name('MultinomialNB')} needs at least two words, and X has 1 feature(s).")
        return self._naive_story(options, training, [Tokens(words, classes, alpha)], False)

    def _refuse_if_useless(self, training: Training, problem: ZooProblem, posterior: xr.Dataset) -> None:
        """One word says little, and an absent one next to nothing, so the classes' shares may decide every text."""
        if self.process != "one-inlier" or self.outliers is None:
            return
        x, y = training.sample.x, training.sample.y
        mean = {name: posterior[name].values.mean((0, 1)) for name in problem.story.priors}
        recall = pd.Series(averaging.class_logs(problem.predictive, mean, x).argmax(1) == y).groupby(y).mean()
        missed = int((recall < _LEAST_RECALL).sum())
        if 2 * missed < len(recall):
            return
        message = (
            f"A one-inlier {model_name(type(self).__name__)} would hardly ever predict {missed} of these "
            f"{len(recall)} classes, since one word says too little to outweigh their shares. Use "
            f"{', or '.join(self._remedies())}."
        )
        if self._presence:
            raise ValueError(message)
        warnings.warn(message, stacklevel=3)

    def _remedies(self) -> list[str]:
        """For a one-inlier fit that misses classes. None of them is set already."""
        unset = [setting(training="counts")] if self.training != "counts" else []
        unset += [f"a small {argument('alpha')}"] if self.alpha > _SMALL_ALPHA else []
        other = " and ".join(unset)
        if self._presence:
            other = model_name("MultinomialNB") + (f" with {other}" if other else "")
        return [setting(process="coin-flip"), *([other] if other else [])]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = not self._presence
        tags.classifier_tags.poor_score = True
        return tags

    @property
    def vocabulary_(self) -> list[Any]:
        """The word of each column, after a fit on raw text."""
        if not self._schema.from_text:
            raise AttributeError("vocabulary_ needs a fit on raw text.")
        return self._schema.names

    @property
    def feature_log_prob_(self) -> Array:
        """The log probability of each word in each class, outliers apart."""
        return safe_log(self._estimate("presence" if self._presence else "token_probs"))

    @property
    def class_log_prior_(self) -> Array:
        return safe_log(self.class_prior_)


@with_shared_help
class BernoulliNB(TextNaiveBayes):
    """Naive Bayes on which words a text holds. Any positive value counts as present.

    true class ~ Categorical(class_weights)
    tails      ~ Bernoulli(rate), for each word of the vocabulary
    present    ~ Bernoulli(the word's share over all classes if tails, else presence[true class, word])

    {text_sections}
    """

    _presence = True


@with_shared_help
class MultinomialNB(TextNaiveBayes):
    """Naive Bayes on word counts, where some tokens are strays.

    true class ~ Categorical(class_weights)
    tails      ~ Bernoulli(rate), for each token
    token      ~ Categorical(the mixture of all classes if tails, else token_probs[true class])

    {text_sections}
    """

    _presence = False
