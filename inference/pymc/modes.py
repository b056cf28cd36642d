"""What to make of the peaks of a PyMC model: which to report, and where to start chains."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from inlier.inference.optimize.curvature import covariance_root, evaluate
from inlier.inference.optimize.maximise import Peak, climb, find_peaks
from inlier.inference.pymc.flat_model import FlatModel
from inlier.inference.sampling.nuts import MAX_WHITENED_SIZE
from inlier.models.aliases import Array, Objective

# A chain started at a mode with less of the mass than this would only spoil R-hat.
_NEGLIGIBLE_MASS = 1e-3


def peaks_of(flat: FlatModel, objective: Objective, starts: list[Array], **options: Any) -> list[Peak]:
    """The highest first. None that lies in a spike counts as converged."""
    peaks = find_peaks(objective, starts, **options)
    _require_finite(flat, peaks[0])
    return [replace(peak, converged=False) if _in_spike(flat, objective, peak) else peak for peak in peaks]


def best_peak(flat: FlatModel, objective: Objective, peaks: list[Peak]) -> Peak:
    """The highest peak, counting one at the edge of a parameter's range, such as a rate of 0.

    Spikes are passed over: with a free scale, shrinking onto a single row makes any mixture infinitely likely.
    """
    spikes = []
    for peak in peaks:
        if peak.converged or not (edge := _at_edge(flat, peak.point)).any():
            return peak
        names = ", ".join(dict.fromkeys(flat.owners[edge]))
        if np.abs(evaluate(objective, peak.point)[1][edge]).max() < 1e-4 and not _in_spike(flat, objective, peak):
            rest = _climb_holding(objective, peak.point, edge)
            if rest.converged:
                return replace(rest, message=f"The optimiser reached a maximum, with {names} at the edge of its range.")
        message = (
            f"There is no finite maximum: the density grows without limit as {names} nears the edge of its range. "
            "Use method='nuts', or a prior that keeps it from there."
        )
        spikes.append(replace(peak, message=message))
    return spikes[0]


def mass_shares(objective: Objective, peaks: list[Peak]) -> Array:
    """Each peak's share of the posterior by Laplace's method, or by height alone where that fails."""
    log_mass = np.array([peak.value for peak in peaks])
    if len(peaks) > 1 and peaks[0].point.size <= MAX_WHITENED_SIZE:
        roots = [covariance_root(objective, peak.point) for peak in peaks]
        volumes = np.array([np.nan if root is None else np.log(np.diag(root)).sum() for root in roots])
        if not np.isnan(volumes).all():
            log_mass += np.nan_to_num(volumes, nan=np.nanmin(volumes))
    return softmax(log_mass)


def chain_starts(
    flat: FlatModel, objective: Objective, starts: list[Array], *, keep_all: bool
) -> tuple[list[Array], Array | None]:
    """Where chains should start, and the point to whiten at if the posterior seems to be a single hill."""
    peaks = peaks_of(flat, objective, starts, max_iter=300, tolerance=1e-7)
    has_mode = peaks[0].converged
    if not has_mode:
        if keep_all:
            return starts, None
        peaks = sorted((_out_of_funnel(flat, objective, peak.point) for peak in peaks), key=lambda peak: -peak.value)
        return [peak.point for peak in peaks if peak.value > peaks[0].value + np.log(_NEGLIGIBLE_MASS)], None

    modes = [peak for peak in peaks if peak.converged]
    if not keep_all:
        shares = mass_shares(objective, modes)
        modes = [modes[i] for i in np.argsort(-shares) if shares[i] > _NEGLIGIBLE_MASS]
    single_hill = len(modes) == 1 and not any(observation.is_one_inlier for observation in flat.observations)
    return [mode.point for mode in modes], modes[0].point if single_hill else None


def _require_finite(flat: FlatModel, highest: Peak) -> None:
    """Refuse a model that is impossible at every start, naming the terms to blame."""
    if np.isfinite(highest.value):
        return
    terms = flat.model.basic_RVs + flat.model.potentials
    logps = flat.function(flat.model.logp(terms, sum=False))(highest.point)
    culprits = [term.name for term, logp in zip(terms, logps, strict=True) if not np.isfinite(logp).all()]
    what = f"log density of {', '.join(culprits)}" if culprits else "gradient of the log density"
    raise ValueError(f"The {what} is not finite at any starting point. Check the data, or pass other initvals.")


def _at_edge(flat: FlatModel, point: Array) -> Array:
    """The coordinates so far out that going further no longer changes their variable."""
    edge = flat.is_bounded & (np.abs(point) > 10)
    if edge.any():
        values = flat.constrain(point)
        for axis in np.flatnonzero(edge):
            further = point.copy()
            further[axis] += np.sign(point[axis])
            pairs = zip(values, flat.constrain(further), strict=True)
            edge[axis] = all(np.allclose(before, after, rtol=1e-6, atol=1e-5) for before, after in pairs)
    return edge


def _in_spike(flat: FlatModel, objective: Objective, peak: Peak) -> bool:
    """A scale can shrink to the rounding error of the values that it describes, and the climb then stops there."""
    if not (edge := _at_edge(flat, peak.point)).any():
        return False
    further = peak.point + np.sign(peak.point) * edge
    rounded = peak.point * (1 + 1e-13 * np.random.default_rng(0).uniform(-1, 1, edge.size))
    return evaluate(objective, further)[0] > peak.value + 0.1 or evaluate(objective, rounded)[0] < peak.value - 1


def _out_of_funnel(flat: FlatModel, objective: Objective, point: Array) -> Peak:
    """A hierarchical model climbs into the neck of its funnel. Reopen the scales, and fit the rest to suit."""
    collapsed = flat.is_bounded & (point < flat.initial_point - 3)
    reopened = _climb_holding(objective, np.where(collapsed, flat.initial_point, point), collapsed)
    if reopened.converged:
        return reopened
    return Peak(flat.initial_point, evaluate(objective, flat.initial_point)[0], False, reopened.message)


def _climb_holding(objective: Objective, point: Array, held: Array) -> Peak:
    """Climb in the coordinates that are not held."""
    if held.all():
        return Peak(point, evaluate(objective, point)[0], True, "")

    def embed(free: Array) -> Array:
        full = point.copy()
        full[~held] = free
        return full

    def restricted(free: Array) -> tuple[float, Array]:
        value, gradient = objective(embed(free))
        return value, gradient[~held]

    peak = climb(restricted, point[~held], max_iter=300)
    return replace(peak, point=embed(peak.point))
