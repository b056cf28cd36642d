"""What to make of the modes of a PyMC model: which to report, and where to start chains."""

from dataclasses import replace
from typing import Any

import numpy as np

from inlier.inference.optimize.curvature import evaluate
from inlier.inference.optimize.maximise import Mode, find_maxima, maximise
from inlier.inference.pymc.edges import at_edge, in_spike
from inlier.inference.pymc.flat_model import FlatModel
from inlier.inference.pymc.starts import Starts
from inlier.inference.verdict import Remark
from inlier.models.aliases import Array, Objective
from inlier.models.wording import setting

# A chain started at a mode with less of the mass than this would only spoil R-hat.
_NEGLIGIBLE_MASS = 1e-3


def modes_of(flat: FlatModel, objective: Objective, starts: Starts, **options: Any) -> list[Mode]:
    """The highest first. None that lies in a spike counts as converged."""
    modes = find_maxima(objective, starts.points, basis=starts.basis, **options)
    _require_finite(flat, modes[0])
    return [replace(mode, converged=False) if in_spike(flat, objective, mode) else mode for mode in modes]


def best_mode(flat: FlatModel, objective: Objective, modes: list[Mode]) -> Mode:
    """The highest mode, counting one at the edge of a parameter's range, such as a rate of 0.

    Spikes are passed over: with a free scale, shrinking onto a single row makes any mixture infinitely likely.
    """
    spikes = []
    for mode in modes:
        if mode.converged or not (edge := at_edge(flat, mode.point)).any():
            return mode
        names = ", ".join(dict.fromkeys(flat.owners[edge]))
        if np.abs(evaluate(objective, mode.point)[1][edge]).max() < 1e-4 and not in_spike(flat, objective, mode):
            rest = _maximise_holding(objective, mode.point, edge)
            if rest.converged:
                sentence = f"The optimiser reached a maximum, with {names} at the edge of its range."
                return replace(rest, remark=Remark("boundary", sentence))
        remark = Remark(
            "no_maximum",
            f"There is no finite maximum: the density grows without limit as {names} nears the edge of its range.",
            f"Use {setting(method='nuts')}, or a prior that keeps it from there.",
        )
        spikes.append(replace(mode, remark=remark))
    return spikes[0]


def funnel_mouths(flat: FlatModel, objective: Objective, endings: list[Mode], given: list[Array]) -> list[Mode]:
    """Where chains should start if the optimiser found no mode: at the user's own starts, if there are any."""
    if given:
        return [Mode(point, evaluate(objective, point)[0], False) for point in given]
    mouths = sorted((_out_of_funnel(flat, objective, ending.point) for ending in endings), key=lambda mode: -mode.value)
    return [mouth for mouth in mouths if mouth.value > mouths[0].value + np.log(_NEGLIGIBLE_MASS)]


def _require_finite(flat: FlatModel, highest: Mode) -> None:
    """Refuse a model that is impossible at every start, naming the terms to blame."""
    if np.isfinite(highest.value):
        return
    terms = flat.model.basic_RVs + flat.model.potentials
    logps = flat.function(flat.model.logp(terms, sum=False))(highest.point)
    culprits = [term.name for term, logp in zip(terms, logps, strict=True) if not np.isfinite(logp).all()]
    what = f"log density of {', '.join(culprits)}" if culprits else "gradient of the log density"
    raise ValueError(f"The {what} is not finite at any starting point. Check the data, or pass other initvals.")


def _out_of_funnel(flat: FlatModel, objective: Objective, point: Array) -> Mode:
    """A hierarchical model's optimum lies in the neck of its funnel. Reopen the scales, and fit the rest to suit."""
    collapsed = flat.is_bounded & (point < flat.initial_point - 3)
    reopened = _maximise_holding(objective, np.where(collapsed, flat.initial_point, point), collapsed)
    if reopened.converged:
        return reopened
    return Mode(flat.initial_point, evaluate(objective, flat.initial_point)[0], False, reopened.remark)


def _maximise_holding(objective: Objective, point: Array, held: Array) -> Mode:
    """Maximise in the coordinates that are not held."""
    if held.all():
        return Mode(point, evaluate(objective, point)[0], True)

    def embed(free: Array) -> Array:
        full = point.copy()
        full[~held] = free
        return full

    def restricted(free: Array) -> tuple[float, Array]:
        value, gradient = objective(embed(free))
        return value, gradient[~held]

    mode = maximise(restricted, point[~held], max_iter=300)
    return replace(mode, point=embed(mode.point))
