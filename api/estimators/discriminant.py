"""Gaussian discriminant analysis with wrong labels, junk rows and bad cells."""

from dataclasses import dataclass
from typing import Any, ClassVar

from inlier.estimators.classifier import GenerativeClassifier
from inlier.estimators.gaussian import on_cells
from inlier.estimators.options import Options, Supported
from inlier.models.aliases import Array
from inlier.models.families.multivariate_normal import MultivariateNormal
from inlier.models.story import Story
from inlier.tables.bounds import make_box
from inlier.tables.training import Training


@dataclass(kw_only=True, eq=False, repr=False)
class Discriminant(GenerativeClassifier):
    outliers: Any = "labels"

    _supported: ClassVar[Supported] = Supported(("labels", "rows", "cells"), confusion=True)
    _shared: ClassVar[bool]

    def _make_story(self, options: Options, training: Training) -> Story:
        schema, summary = training.schema, training.summary
        box = make_box(self.bounds, schema.names, schema.kept, summary)
        family = MultivariateNormal(summary, box, options.hyper, training.class_sizes, self._shared)
        return self._story_of(options, training, [family], on_cells(options, training, family))

    @property
    def means_(self) -> Array:
        return self._schema.widen(self._estimate("mean"), twins=True, constants=True)

    @property
    def covariance_(self) -> Array:
        return self._schema.widen_matrix(self._estimate("covariance"))


class LDA(Discriminant):
    """Linear discriminant analysis: normal classes with one covariance.

    true class ~ Categorical(class_weights)
    label      = any class at random with probability label_rate, else the true class
    row        ~ uniform on the bounds with probability row_rate, else MvNormal(mean[true class], covariance)
    cell       = a uniform draw on its column's bounds with probability cell_rate[feature], else the normal's
    """

    _shared = True


class QDA(Discriminant):
    """Quadratic discriminant analysis: normal classes, each with its own covariance.

    true class ~ Categorical(class_weights)
    label      = any class at random with probability label_rate, else the true class
    row        ~ uniform on the bounds with probability row_rate, else MvNormal(mean, covariance) of the true class
    cell       = a uniform draw on its column's bounds with probability cell_rate[feature], else the normal's
    """

    _shared = False
