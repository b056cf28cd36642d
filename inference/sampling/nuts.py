"""NUTS on a plain objective, through nutpie."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from inlier.inference.optimize.curvature import covariance_root, evaluate
from inlier.inference.sampling.chains import Link, side_by_side
from inlier.inference.threads import one_thread
from inlier.models.aliases import Array, Objective

# Beyond this, the two matrix products in every gradient cost more than whitening saves.
MAX_WHITENED_SIZE = 1000
WHITENED_TUNE = 150
ORDINARY_TUNE = 400
_FEW_PARAMETERS = 20
"""With so few, the usual step is so long that many trajectories end after three, and give less for their cost."""
_SECONDS_TO_NOTICE_A_STOP = 0.05

_ONE_RAW_CHAIN: dict[str, Any] = {
    "chains": 1,
    "cores": 1,
    "progress_bar": False,
    "return_raw_trace": True,
    "blocking": False,
}
_ARVIZ_NAMES = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "step_size": "step_size",
    "n_steps": "n_steps",
    "mean_tree_accept": "acceptance_rate",
    "maxdepth_reached": "reached_max_treedepth",
}


def nuts(
    objective: Objective,
    starts: Sequence[Array] | Array,
    *,
    whiten_at: Array | None,
    draws: int,
    chains: int,
    rng: np.random.Generator,
    n_jobs: int | None = None,
    **sampler_kwargs: Any,
) -> tuple[Array, dict[str, Array]]:
    """Draw points of shape (chain, draw, size), and the sampler's statistics of shape (chain, draw).

    Chain i starts a random distance from starts[i % len(starts)]. Given `whiten_at`, the chains move in coordinates
    where the curvature at that point is the identity, which leaves little to tune. The map is linear, so it changes
    the speed and not the distribution. `sampler_kwargs` are `tune`, `progressbar` and those of `nutpie.sample`.
    """
    root = None
    if whiten_at is not None and len(whiten_at) <= MAX_WHITENED_SIZE:
        root = covariance_root(objective, whiten_at)
    settings = {"tune": ORDINARY_TUNE if root is None else WHITENED_TUNE, "draws": draws, **sampler_kwargs}
    compiled = hasattr(objective, "for_nutpie")
    if compiled and len(starts[0]) <= _FEW_PARAMETERS and "sampler" not in settings:
        settings.setdefault("target_accept", 0.9)
    wanted = settings.pop("progressbar", True) & settings.pop("progress_bar", True)
    origins = [_jitter(objective, np.asarray(starts[i % len(starts)], dtype=float), root, rng) for i in range(chains)]
    seeds = rng.integers(1, 2**31, size=chains).tolist()

    runs: list[Any] = [
        partial(_run_chain, objective, origin, root, seed, settings)
        for origin, seed in zip(origins, seeds, strict=True)
    ]
    results = side_by_side(runs, settings["tune"] + draws, n_jobs, compiled, wanted)
    points, statistics = zip(*results, strict=True)
    return np.stack(points), {name: np.stack([chain[name] for chain in statistics]) for name in statistics[0]}


def _jitter(objective: Objective, start: Array, root: Array | None, rng: np.random.Generator) -> Array:
    """A point further from the start than a posterior draw would be, but not out on the plateau of all outliers."""
    value = evaluate(objective, start)[0]
    offset = rng.uniform(-1, 1, start.size) if root is None else root @ rng.normal(0, 1.5, start.size)
    for _ in range(60):
        if evaluate(objective, start + offset)[0] > value - 10 - 2 * start.size:
            return start + offset
        offset /= 2
    raise ValueError("NUTS cannot start: the log density or its gradient is not finite around a starting point.")


def _run_chain(
    objective: Objective, origin: Array, root: Array | None, seed: int, settings: dict[str, Any], link: Link
) -> tuple[Array, dict[str, Array]]:
    import nutpie
    import pyarrow

    size, model = origin.size, _nutpie_model(objective, origin, root)
    if report := link.report:
        settings = {"progress_callback": lambda chains: report(chains[0].finished_draws), **settings}
    with one_thread():
        try:
            sampler = nutpie.sample(model, seed=seed, **_ONE_RAW_CHAIN, **settings)
        except (AttributeError, TypeError) as error:
            raise ValueError(f"The sampler does not take these settings: {error}.") from error
        try:
            [trace], [statistics] = _finished(sampler, link).get_arrow_trace()
        except KeyboardInterrupt:  # Left to itself, nutpie would return a short chain and the next would begin.
            sampler.cancel()
            raise
        kept = slice(-settings["draws"], None)
        z = pyarrow.array(trace.column("z")).flatten().to_numpy().reshape(-1, size)[kept]
        points = origin + (z if root is None else z @ root.T)
    recorded = (name for name in _ARVIZ_NAMES if name in statistics.column_names)  # MCLMC builds no trees.
    return points, {_ARVIZ_NAMES[name]: statistics.column(name).to_numpy()[kept] for name in recorded}


def _finished(sampler: Any, link: Link) -> Any:
    while True:
        link.stop_if_asked()
        with suppress(TimeoutError):
            return sampler.wait(timeout=_SECONDS_TO_NOTICE_A_STOP)


def _nutpie_model(objective: Objective, origin: Array, root: Array | None) -> Any:
    from nutpie.compiled_pyfunc import from_pyfunc

    if hasattr(objective, "for_nutpie"):
        return objective.for_nutpie(origin, root)
    return from_pyfunc(
        origin.size,
        lambda: _in_chain_coordinates(objective, origin, root),
        lambda *seeds: lambda z: {"z": z},
        [np.dtype("float64")],
        [origin.shape],
        ["z"],
        make_initial_point_fn=lambda seed: np.zeros(origin.size),
    )


def _in_chain_coordinates(objective: Objective, origin: Array, root: Array | None) -> Callable[[Array], Any]:
    if hasattr(objective, "in_coordinates"):
        return objective.in_coordinates(origin, root)

    @np.errstate(all="ignore")
    def log_density(z: Array) -> tuple[float, Array]:
        try:
            value, gradient = objective(origin + (z if root is None else root @ z))
        except np.linalg.LinAlgError:
            return -np.inf, np.zeros_like(z)
        return float(value), np.ascontiguousarray(gradient, dtype=float) if root is None else gradient @ root

    return log_density
