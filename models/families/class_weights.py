"""The class prior of the generative classifiers."""

from types import ModuleType
from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params
from inlier.models.families.base import Block, ClassModel, Statistics, Table
from inlier.models.families.layouts import Whole
from inlier.models.log_space import safe_log
from inlier.models.priors.hyperparameters import Hyperparameters


class ClassWeights(ClassModel):
    """class_weights ~ Dirichlet; true class ~ Categorical(class_weights)."""

    def __init__(self, classes: int, hyper: Hyperparameters) -> None:
        self.priors = {"class_weights": hyper.class_weights(classes)}

    def prepare(self, x: Any, y: Array | None) -> Block:
        return Block(None, Whole(), np.zeros(1))

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        return safe_log(params["class_weights"][classes, None]), lambda weights: (weights.sum(1),)

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        return {"class_weights": statistics[0]}

    def logits(self, params: Params, x: Array, xp: ModuleType) -> Any:
        return xp.log(params["class_weights"]) + np.zeros((len(x), 1))
