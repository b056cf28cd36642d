"""How a story is to be fitted."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

METHODS = ("map", "laplace", "nuts")


@dataclass(frozen=True)
class Settings:
    method: str = "map"
    draws: int = 1000
    chains: int = 4
    seed: int | None = None
    n_jobs: int | None = None
    sampler_kwargs: dict[str, Any] = field(default_factory=dict)
    log_likelihood: bool | None = None
    predictive: bool | None = None
    """For these two, None means: after sampling, if small."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be 'map', 'laplace' or 'nuts', not {self.method!r}.")
        for name, value in ("draws", self.draws), ("chains", self.chains):
            if not isinstance(value, int | np.integer) or value < 1:
                raise ValueError(f"{name} must be a whole number, 1 or more, not {value!r}.")

    def rng_for_starts(self) -> np.random.Generator:
        """Seeded even without a seed, so that the same table always leads to the same mode."""
        return np.random.default_rng(self.seed or 0)
