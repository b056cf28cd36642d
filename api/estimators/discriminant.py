"""Gaussian discriminant analysis with wrong labels, junk rows and bad cells."""

from dataclasses import dataclass
from typing import Any, ClassVar

from inlier.estimators.classifier import Classifier, generative_story
from inlier.estimators.gaussian import has_heavy_tails, on_cells
from inlier.estimators.options import Options, Supported
from inlier.estimators.shared_help import with_shared_help
from inlier.estimators.summaries import least_dof_for, summary_for
from inlier.models.aliases import Array
from inlier.models.families.multivariate_normal import MultivariateNormal
from inlier.models.families.student_rows import StudentRows
from inlier.models.story import Story
from inlier.tables.bounds import make_box
from inlier.tables.training import Training


@dataclass(kw_only=True, eq=False, repr=False)
class Discriminant(Classifier):
    outliers: Any = "labels"

    _supported: ClassVar[Supported] = Supported(("labels", "rows", "cells"), confusion=True)
    _shared: ClassVar[bool]

    def _make_story(self, options: Options, training: Training) -> Story:
        schema, summary = training.schema, summary_for(options, training)
        box = make_box(self.bounds, schema.names, schema.kept, summary)
        shared = summary, box, options.hyper, training.class_sizes, self._shared
        family = MultivariateNormal(*shared)
        if has_heavy_tails(options):
            family = StudentRows(*shared, least_dof=least_dof_for(options, training, summary))
        return generative_story(options, training, [family], on_cells(options, training, family))

    @property
    def class_prior_(self) -> Array:
        """The probability of each true class."""
        return self._estimate("class_weights")

    @property
    def means_(self) -> Array:
        return self._schema.widen(self._estimate("mean"), twins=True, constants=True)

    @property
    def covariance_(self) -> Array:
        return self._schema.widen_matrix(self._estimate("covariance"))


@with_shared_help
class LDA(Discriminant):
    """Linear discriminant analysis: normal classes with one covariance.

    true class ~ Categorical(class_weights)
    label      = any class at random with probability label_rate, else the true class
    row        ~ uniform on the bounds with probability row_rate, else MvNormal(mean[true class], covariance)
    cell       = a uniform draw on its column's bounds with probability cell_rate[feature], else the normal's

    Parameters
    ----------
    outliers : {"labels", "rows", "cells"}, tuple of them or None, default "labels"
        What may be wrong. None fits the textbook model.
    {parameters}

    Attributes
    ----------
    class_prior_ : array of shape (classes,)
        The probability of each true class.
    means_ : array of shape (classes, columns)
        Each class's mean, outliers apart.
    covariance_ : array of shape (columns, columns)
        The covariance of the good rows about their class's mean.
    {classifier_attributes}
    {attributes}

    {wrong_label_example}
    """

    _shared = True


@with_shared_help
class QDA(Discriminant):
    """Quadratic discriminant analysis: normal classes, each with its own covariance.

    true class ~ Categorical(class_weights)
    label      = any class at random with probability label_rate, else the true class
    row        ~ uniform on the bounds with probability row_rate, else MvNormal(mean, covariance) of the true class
    cell       = a uniform draw on its column's bounds with probability cell_rate[feature], else the normal's

    Parameters
    ----------
    outliers : {"labels", "rows", "cells"}, tuple of them or None, default "labels"
        What may be wrong. None fits the textbook model.
    {parameters}

    Attributes
    ----------
    class_prior_ : array of shape (classes,)
        The probability of each true class.
    means_ : array of shape (classes, columns)
        Each class's mean, outliers apart.
    covariance_ : array of shape (classes, columns, columns)
        The covariance of the good rows about their class's mean.
    {classifier_attributes}
    {attributes}

    {wrong_label_example}
    """

    _shared = False
