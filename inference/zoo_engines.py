"""Run MAP, Laplace or NUTS on a story of the zoo."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import softmax

from inlier.inference import judging, remarks, results
from inlier.inference.diagnostics import Verdict, diagnose, record
from inlier.inference.em import Mode
from inlier.inference.laplace import laplace
from inlier.inference.modes import find_modes, posterior_of
from inlier.inference.nuts import nuts
from inlier.inference.optimize import Peak, find_peaks, hessian
from inlier.inference.posterior import Posterior
from inlier.inference.problem import Problem
from inlier.models.aliases import Array, Params
from inlier.models.story import Story

METHODS = ("map", "laplace", "nuts")
MAX_SAMPLED_PARAMETERS = 2_000
_RIVAL_LOG_HEIGHT = 20.0
_SHARE_WORTH_A_CHAIN = 0.1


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


class ZooFit(NamedTuple):
    idata: xr.DataTree
    blame: dict[str, Any]


def refuse_unsampleable(story: Story, method: str) -> None:
    if story.correlated_cells:
        story.correlated_cells.refuse_if_approximate(f"method={method!r}")
    # The one-inlier Gaussian is the exception: under a flat prior its posterior is the kernel density estimate.
    kernel_density = story.rows_are_dependent and list(story.priors) == ["mean"]
    if story.processes and any(prior.flat for prior in story.priors.values()) and not kernel_density:
        raise ValueError(
            f"Under prior='flat' this posterior is improper, since the likelihood never falls to 0, so "
            f"method={method!r} has nothing to approximate. Use method='map' or prior='weak'."
        )
    if (size := sum(prior.size for prior in story.priors.values())) > MAX_SAMPLED_PARAMETERS:
        raise ValueError(
            f"This model has {size:,} parameters, too large for method={method!r}, whose limit is "
            f"{MAX_SAMPLED_PARAMETERS:,}. Use method='map', or fewer columns."
        )


def fit_problem(problem: Problem, settings: Settings, starts: list[Params] | None = None) -> ZooFit:
    story, rng = problem.story, np.random.default_rng(settings.seed)
    if settings.method != "map":
        refuse_unsampleable(story, settings.method)
    posterior = posterior_of(story, problem.x, problem.y)
    modes = find_modes(problem, posterior, settings.rng_for_starts(), starts)
    statistics, verdict, remark = None, None, ""
    if settings.method == "map":
        draws = {name: np.asarray(value)[None, None] for name, value in modes[0].params.items()}
        verdict = _verdict_on_mode(story, modes[0], f"MAP converged. {modes[0].message}")
        remark = remarks.on_floor(story, modes[0].params)
    elif settings.method == "laplace":
        peaks, shares = weigh_peaks(posterior, modes)
        draws = posterior.params(laplace(posterior, peaks[0], draws=settings.draws, chains=settings.chains, rng=rng))
        verdict = _verdict_on_mode(story, peaks[0], "Converged to a mode. The draws are a normal approximation there.")
        remark = remarks.on_rivals(shares[1:].sum(), "the draws leave out")
    else:
        points, statistics, remark = sample_by_nuts(posterior, modes, settings, rng)
        draws = posterior.params(points)
    idata = xr.DataTree.from_dict({"posterior": results.posterior_group(problem, draws)} | results.data_groups(problem))
    if statistics is not None:
        idata["sample_stats"] = results.dataset({k: (results.SAMPLE_DIMS, v) for k, v in statistics.items()}, {})
    blame = complete(problem, idata, settings, rng)
    verdict = verdict or diagnose(idata, [name for name in map(str, idata["posterior"]) if name not in story.hidden])
    cautions = remarks.on_spikes(idata), remarks.on_emptied_class(problem, blame), remarks.on_certain_tails(story)
    sentences = verdict.text.strip(), remarks.on_truncation(story), remark, *cautions
    record(idata, settings.method, Verdict(verdict.converged, " ".join(filter(None, sentences))))
    return ZooFit(idata, blame)


def complete(problem: Problem, idata: xr.DataTree, settings: Settings, rng: np.random.Generator) -> dict[str, Any]:
    """Add to a posterior the groups that follow from it, and return the blame."""
    blame = results.blame(problem, judging.each_draw(problem.story, idata["posterior"]))
    idata["outliers"] = results.outliers_group(problem, blame)

    def wanted(choice: bool | None, size: int) -> bool:
        return settings.method != "map" and size <= results.SMALL if choice is None else choice

    if problem.story.rows_are_dependent and not settings.log_likelihood:
        idata.attrs["log_likelihood"] = results.DEPENDENT_ROWS
    elif wanted(settings.log_likelihood, results.log_likelihood_size(problem, idata)):
        results.add_log_likelihood(problem, idata)
    if wanted(settings.predictive, results.predictive_size(problem, idata)):
        results.add_predictive(problem, idata, rng)
    return blame


def sample_by_nuts(
    posterior: Posterior, modes: list[Mode], settings: Settings, rng: np.random.Generator
) -> tuple[Array, dict[str, Array], str]:
    """Chains start at every mode that matters, so that R-hat tells if they cannot move between them."""
    if posterior.story.rows_are_dependent:
        # About one row's worth of evidence: wide, often with many modes, and no single curvature to go by.
        starts, whiten_at, remark = [posterior.point(mode.params) for mode in modes], None, ""
    else:
        peaks, shares = weigh_peaks(posterior, modes)
        visited = min(settings.chains, max(1, int((shares >= _SHARE_WORTH_A_CHAIN).sum())))
        starts, whiten_at = [peak.point for peak in peaks[:visited]], peaks[0].point
        remark = remarks.on_rivals(shares[visited:].sum(), "no chain started in")
    options: dict[str, Any] = {"draws": settings.draws, "chains": settings.chains, "n_jobs": settings.n_jobs}
    return *nuts(posterior, starts, whiten_at=whiten_at, rng=rng, **options, **settings.sampler_kwargs), remark


def weigh_peaks(posterior: Posterior, modes: list[Mode]) -> tuple[list[Peak], Array]:
    """The peaks, Jacobian included, heaviest first, with their shares of the posterior by Laplace's estimate."""
    peaks = find_peaks(posterior, [posterior.point(mode.params) for mode in modes])
    peaks = [peak for peak in peaks if peak.value >= peaks[0].value - _RIVAL_LOG_HEIGHT]
    if len(peaks) == 1:
        return peaks, np.ones(1)
    shares = softmax([peak.value - np.linalg.slogdet(hessian(posterior, peak.point))[1] / 2 for peak in peaks])
    order = np.argsort(-shares)
    return [peaks[place] for place in order], shares[order]


def _verdict_on_mode(story: Story, mode: Mode | Peak, success: str) -> Verdict:
    if mode.converged:
        return Verdict(True, success)
    unbounded_weights = story.class_model and "coef" in story.priors and story.priors["coef"].flat
    advice = " Here, set max_norm or use prior='weak'." if unbounded_weights else ""
    return Verdict(False, f"Not converged: {mode.message.rstrip('.')}.{advice}")
