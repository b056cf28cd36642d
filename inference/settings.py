"""How a story is to be fitted."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from inlier.models.wording import argument, setting

METHODS = ("map", "laplace", "nuts", "gibbs")
SMALL = 5_000_000
"""The most values that a group of the results may hold and still be there unasked."""
_NOT_THE_SAMPLERS = {"draws", "chains", "n_jobs", "cores", "seed", "rng", "random_seed", "blocking", "return_raw_trace"}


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
    log_prior: bool | None = None
    """For these three, None means: after sampling, if small."""
    tries_again: bool = False
    """Whether chains that fail their checks are run again, longer and with shorter steps."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be 'map', 'laplace' or 'nuts', or 'gibbs' for words; not {self.method!r}.")
        if taken := _NOT_THE_SAMPLERS & set(self.sampler_kwargs):
            raise ValueError(
                f"sampler_kwargs cannot hold {min(taken)!r}. The draws, chains, n_jobs and seed have arguments "
                "of their own."
            )
        if self.method == "gibbs" and (unknown := set(self.sampler_kwargs) - {"tune", "progressbar", "progress_bar"}):
            raise ValueError(
                f"{setting(method='gibbs')} has no setting {min(unknown)!r}. It takes tune and progressbar."
            )
        if self.sampler_kwargs.get("zarr_store") is not None:
            raise ValueError("zarr_store would get the sampler's own coordinates. Call to_zarr on the result instead.")
        if self.sampler_kwargs.get("adaptation") == "flow":
            raise ValueError("adaptation='flow' needs a model compiled to JAX. Use 'low_rank', or pm.sample.")
        sizes = {"draws": self.draws, "chains": self.chains}
        for name, value in (sizes | {name: self.sampler_kwargs.get(name, 1) for name in ("tune", "maxdepth")}).items():
            if not isinstance(value, int | np.integer) or value < 1:
                raise ValueError(f"{argument(name)} must be a whole number, 1 or more, not {value!r}.")
        if not (isinstance(accept := self.sampler_kwargs.get("target_accept", 0.8), Real) and 0 < float(accept) < 1):
            raise ValueError(f"target_accept must be a number between 0 and 1, not {accept!r}.")

    def wants(self, choice: bool | None, small: bool) -> bool:
        """Whether to add the group for which `choice` is the setting."""
        return self.method != "map" and small if choice is None else choice

    @property
    def shows_progress(self) -> bool:
        return all(self.sampler_kwargs.get(name, True) for name in ("progressbar", "progress_bar"))

    def rng_for_starts(self) -> np.random.Generator:
        """Seeded even without a seed, so that the same table always leads to the same mode."""
        return np.random.default_rng(self.seed or 0)
