"""Priors, one file each, and the robust summaries of columns that scale their defaults."""

from inlier.models.priors.base import Prior
from inlier.models.priors.beta import Beta
from inlier.models.priors.dirichlet import Dirichlet
from inlier.models.priors.gamma import Gamma
from inlier.models.priors.normal import Normal
from inlier.models.priors.wishart import Wishart

__all__ = ["Beta", "Dirichlet", "Gamma", "Normal", "Prior", "Wishart"]
