"""A compiled log posterior, as the optimisers and the sampler use it."""

import threading
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from inlier.inference.kernels.nutpie_adapter import nutpie_model
from inlier.inference.kernels.tape import Program, Runner
from inlier.models.aliases import Array


class Compiled(ABC):
    """An `Objective`. Each thread and each chain gets a program of its own, which holds its scratch."""

    def __init__(self) -> None:
        self._local = threading.local()

    @abstractmethod
    def assemble(self) -> Program: ...

    def __call__(self, point: Array) -> tuple[float, Array]:
        runner = self.runner()
        value, gradient = runner(point), runner.program.gradient.copy()
        return (value, gradient) if np.isfinite(value + gradient.sum()) else (-np.inf, np.zeros_like(gradient))

    def runner(self) -> Runner:
        if not hasattr(self._local, "runner"):
            self._local.runner = Runner(self.assemble())
        return self._local.runner

    def for_nutpie(self, origin: Array, root: Array | None) -> Any:
        """A model in the coordinates z of origin + root · z."""
        return nutpie_model(self.assemble(), origin, root)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_local"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _local=threading.local())
