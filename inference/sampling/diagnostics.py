"""Whether a fit can be trusted, in plain words."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtri

from inlier.inference.verdict import Remark, Verdict
from inlier.models.wording import setting

if TYPE_CHECKING:
    import xarray as xr

# The thresholds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), as ArviZ applies them.
MAX_R_HAT = 1.01
MIN_ESS_PER_CHAIN = 100
# Above this, the chains are in different places, and running them for longer seldom helps.
_SEPARATE_R_HAT = 1.1
_APART_R_HAT = 1.3
_MIN_DRAWS = 8
_FOR_TWO_MODES = (
    "The cause is a second mode, which the chains enter and leave too seldom, so a longer run is unlikely to help. "
    "Look at a trace plot, and either choose between the modes with a tighter prior or report both."
)


class _Entry(NamedTuple):
    label: str
    r_hat: float
    bulk_ess: float
    tail_ess: float


def diagnose(idata: "xr.DataTree", var_names: Iterable[str] | None = None, several_modes: bool = False) -> Verdict:
    """Judge Markov chains by rank R-hat, bulk and tail effective sample size (ESS), and divergences."""
    posterior = idata["posterior"].to_dataset()
    chains, draws = posterior.sizes["chain"], posterior.sizes["draw"]
    if draws < _MIN_DRAWS:
        return _unusable(f"{draws} draws a chain are too few to judge.", "Ask for more draws.")
    names = [str(name) for name in (posterior.data_vars if var_names is None else var_names)]
    if broken := [name for name in names if not np.isfinite(posterior[name].values).all()]:
        return _unusable(f"some draws of {broken[0]} are not finite.", "Try a tighter prior.")
    entries = [entry for name in names for entry in _moving_entries(posterior[name])]
    if not entries:
        return _unusable("the chains never moved.", "Check the model and its starting point.")

    worst = max(entries, key=lambda entry: entry.r_hat)
    bulk = min(entries, key=lambda entry: entry.bulk_ess)
    tail = min(entries, key=lambda entry: entry.tail_ess)
    needed, divergences = MIN_ESS_PER_CHAIN * chains, _count_divergences(idata)
    problems, more_draws = [], _FOR_TWO_MODES if several_modes else "Ask for more draws."
    if worst.r_hat > MAX_R_HAT:
        who = "the chains" if chains > 1 else "the two halves of the chain"
        advice = more_draws
        if worst.r_hat > _SEPARATE_R_HAT and not several_modes:
            advice = "The posterior may have several modes: look at a trace plot, and try a tighter prior."
        sentence = f"{who} disagree about {worst.label} (R-hat {worst.r_hat:.3f}, limit {MAX_R_HAT})."
        problems.append(Remark("r_hat", sentence, advice))
    ess, label, part = min((bulk.bulk_ess, bulk.label, "bulk"), (tail.tail_ess, tail.label, "tail"))
    if ess < needed:
        sentence = f"the draws of {label} are worth only {ess:.0f} independent ones ({part} ESS; {needed} are needed)."
        problems.append(Remark("ess", sentence, "" if problems else more_draws))
    if divergences:
        sentence = f"{divergences} of {chains * draws} draws diverged, so part of the posterior may be missed."
        problems.append(
            Remark("divergences", sentence, f"Try {setting(target_accept=0.95)} or higher, or a tighter prior.")
        )
    if problems:
        return Verdict.failure(*problems)
    none_diverged = ", and no draw diverged" if "sample_stats" in idata.children else ""
    alone = " A single chain cannot reveal a second mode." if chains == 1 else ""
    return Verdict.success(
        f"Converged: R-hat is at most {worst.r_hat:.3f}, the effective sample size is at least {bulk.bulk_ess:.0f} in "
        f"the bulk and {tail.tail_ess:.0f} in the tails{none_diverged}.{alone}"
    )


def mixing_of(points: np.ndarray) -> tuple[bool, bool]:
    """Whether draws of shape (chain, draw, size) pass the checks above, and whether the chains lie apart."""
    import xarray as xr

    entries = _moving_entries(xr.DataArray(points, dims=("chain", "draw", "coordinate")))
    r_hat = max((entry.r_hat for entry in entries), default=np.inf)
    ess = min((min(entry.bulk_ess, entry.tail_ess) for entry in entries), default=0)
    return r_hat <= MAX_R_HAT and ess >= MIN_ESS_PER_CHAIN * len(points), r_hat > _APART_R_HAT


def _unusable(sentence: str, advice: str) -> Verdict:
    return Verdict.failure(Remark("unusable_draws", sentence, advice))


def _moving_entries(variable: "xr.DataArray") -> list[_Entry]:
    """The diagnostics of each entry, except those that are constant, as a correlation matrix's diagonal is.

    They equal `az.rhat` and `az.ess`, in under half the time, which is a large part of a small model's fit. ArviZ has
    no R-hat for one chain, so its halves are taken for two.
    """
    from arviz_base import rcParams
    from arviz_stats.base import array_stats

    variable = variable.transpose(..., "chain", "draw")
    *shape, chains, draws = variable.shape
    values = variable.values.reshape(-1, chains, draws).astype(float)
    moving = np.flatnonzero(np.ptp(values, axis=(1, 2)) > 1e-14 * np.abs(values).max(axis=(1, 2)))
    if not moving.size:
        return []
    values = values[moving]
    compared = values if chains > 1 else values[..., : draws - draws % 2].reshape(len(values), 2, -1)
    halves = _halves(compared)
    scores, folded = _normal_scores(halves), _normal_scores(abs(halves - np.median(halves, (1, 2), keepdims=True)))
    with np.errstate(all="ignore"):
        # Folding an evenly split 0/1 variable leaves a constant, whose R-hat is NaN.
        r_hat = np.fmax(*(array_stats.rhat(own, method="identity") for own in (scores, folded)))
        r_hat = np.nan_to_num(r_hat, nan=np.inf, posinf=np.inf)
        bulk_ess = array_stats.ess(scores if chains > 1 else _normal_scores(_halves(values)), method="identity")
        tails = 1 - rcParams["stats.ci_prob"], rcParams["stats.ci_prob"]
        below = (values <= end for end in np.quantile(values, tails, axis=(1, 2), keepdims=True))
        tail_ess = np.minimum(*(array_stats.ess(_halves(own), method="identity") for own in below))

    labels = [variable[dim].values for dim in variable.dims[:-2]]

    def label(flat_index: int) -> str:
        where = ", ".join(str(axis[i]) for axis, i in zip(labels, np.unravel_index(flat_index, shape), strict=True))
        return f"{variable.name}[{where}]" if where else str(variable.name)

    return [_Entry(label(int(i)), *numbers) for i, *numbers in zip(moving, r_hat, bulk_ess, tail_ess, strict=True)]


def _halves(values: np.ndarray) -> np.ndarray:
    half = values.shape[-1] // 2
    return np.concatenate([values[..., :half], values[..., -half:]], axis=1)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """ArviZ's rank normalisation, for all entries at once. It would repeat it for each entry and each diagnostic."""
    flat, count = values.reshape(len(values), -1), values[0].size
    by_doubled_rank = ndtri((np.arange(2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
    scores = np.empty(flat.shape)
    for own, draws in zip(scores, flat, strict=True):
        order = draws.argsort()  # SciPy's ranks need a stable sort, which is slower.
        edges = np.flatnonzero(np.diff(draws[order], prepend=np.nan, append=np.nan))
        own[order] = np.repeat(by_doubled_rank[edges[:-1] + edges[1:] + 1], np.diff(edges))
    return scores.reshape(values.shape)


def _count_divergences(idata: "xr.DataTree") -> int:
    if "sample_stats" not in idata.children or "diverging" not in idata["sample_stats"]:
        return 0
    return int(idata["sample_stats"].to_dataset()["diverging"].sum())
