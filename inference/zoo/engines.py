"""Run MAP, Laplace or NUTS on a story of the zoo."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from inlier.inference.optimize.maximise import Peak
from inlier.inference.sampling.diagnostics import Verdict, diagnose, record
from inlier.inference.sampling.laplace import laplace
from inlier.inference.settings import Settings
from inlier.inference.zoo import remarks, responsibilities, results
from inlier.inference.zoo.em import Mode
from inlier.inference.zoo.modes import find_modes, posterior_of
from inlier.inference.zoo.problem import Problem
from inlier.inference.zoo.zoo_nuts import sample_by_nuts, weigh_peaks
from inlier.models.aliases import Params
from inlier.models.story import Story

MAX_SAMPLED_PARAMETERS = 2_000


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
    modes = find_modes(problem, posterior, settings.rng_for_starts(), starts, settings.n_jobs)
    statistics, verdict, remark, shortcut = None, None, "", None
    if settings.method == "map":
        draws = {name: np.asarray(value)[None, None] for name, value in modes[0].params.items()}
        verdict = verdict_on_mode(story, modes[0], f"MAP converged. {modes[0].message}")
        remark = remarks.on_floor(story, modes[0].params)
    elif settings.method == "laplace":
        peaks, shares = weigh_peaks(posterior, modes)
        draws = posterior.params(laplace(posterior, peaks[0], draws=settings.draws, chains=settings.chains, rng=rng))
        verdict = verdict_on_mode(story, peaks[0], "Converged to a mode. The draws are a normal approximation there.")
        remark = remarks.on_rivals(shares[1:].sum(), "the draws leave out")
    else:
        points, statistics, remark, shortcut = sample_by_nuts(posterior, modes, settings, rng)
        draws = posterior.params(points)
    idata = xr.DataTree.from_dict({"posterior": results.posterior_group(problem, draws)} | results.data_groups(problem))
    if statistics is not None:
        idata["sample_stats"] = results.dataset({k: (results.SAMPLE_DIMS, v) for k, v in statistics.items()}, {})
    blame = complete(problem, idata, settings, rng, shortcut)
    verdict = verdict or diagnose(idata, [name for name in map(str, idata["posterior"]) if name not in story.hidden])
    emptied = ""
    if story.labels and problem.y is not None:
        given = np.bincount(problem.y, minlength=story.classes)
        emptied = remarks.on_emptied_class(problem, given, blame["class"].sum(0))
    record(idata, settings.method, with_remarks(verdict, story, idata, remark, emptied))
    return ZooFit(idata, blame)


def with_remarks(verdict: Verdict, story: Story, idata: xr.DataTree, on_engine: str, on_classes: str) -> Verdict:
    cautions = (
        remarks.on_spikes(story, idata),
        on_classes or remarks.on_high_rate(story, idata),
        remarks.on_certain_tails(story),
    )
    sentences = verdict.text.strip(), remarks.on_truncation(story), on_engine, *cautions
    return Verdict(verdict.converged, " ".join(filter(None, sentences)))


def complete(
    problem: Problem, idata: xr.DataTree, settings: Settings, rng: np.random.Generator, shortcut: Any = None
) -> dict[str, Any]:
    """Add to a posterior the groups that follow from it, and return the blame."""
    blame = results.blame(problem, responsibilities.each_draw(problem.story, idata["posterior"]))
    idata["outliers"] = results.outliers_group(problem, blame)

    def wanted(choice: bool | None, size: int) -> bool:
        return settings.method != "map" and size <= results.SMALL if choice is None else choice

    if problem.story.rows_are_dependent and not settings.log_likelihood:
        idata.attrs["log_likelihood"] = results.DEPENDENT_ROWS
    elif wanted(settings.log_likelihood, results.log_likelihood_size(problem, idata)):
        results.add_log_likelihood(problem, idata, shortcut)
    if wanted(settings.predictive, results.predictive_size(problem, idata)):
        results.add_predictive(problem, idata, rng)
    return blame


def verdict_on_mode(story: Story, mode: Mode | Peak, success: str) -> Verdict:
    if mode.converged:
        return Verdict(True, success)
    unbounded_weights = story.class_model and "coef" in story.priors and story.priors["coef"].flat
    advice = " Here, set max_norm or use prior='weak'." if unbounded_weights else ""
    return Verdict(False, f"Not converged: {mode.message.rstrip('.')}.{advice}")
