"""From modes to draws to a verdict, for any problem and any method."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from inlier.inference.interface import Problem, Results, Target
from inlier.inference.optimize.curvature import covariance_root
from inlier.inference.optimize.maximise import Mode
from inlier.inference.sampling.diagnostics import diagnose, mixing_of
from inlier.inference.sampling.laplace import laplace
from inlier.inference.sampling.nuts import ORDINARY_TUNE, nuts
from inlier.inference.settings import Settings
from inlier.inference.verdict import Remark, Verdict
from inlier.models.aliases import Array
from inlier.models.wording import setting

SHARE_THAT_COUNTS = 0.1
"""Other modes with this much of the mass get chains of their own, and leave a Laplace fit not converged."""
SHARE_WORTH_A_WORD = 0.01
_NEGLIGIBLE_LOG_HEIGHT = 20.0
_MOST_WEIGHED = 2_000
"""With more parameters, modes are weighed by their heights alone."""
_FOR_RANDOM_EFFECTS = {"adaptation": "low_rank", "target_accept": 0.9}
_FURTHER_RUNS = ((2, 0.97), (4, 0.995))
"""How many times as long, and the target acceptance if the run before diverged."""
_FEWEST_TO_TRY_AGAIN = 500


class Chains(NamedTuple):
    points: Array
    statistics: dict[str, Array]
    unvisited: float
    """The share of the mass around modes that no chain started in."""
    elsewhere: float
    """The share around all modes but the heaviest."""


def fit(problem: Problem, settings: Settings, remarks: Iterable[Remark] = ()) -> Results:
    """Run `settings.method`, and record the verdict, with any further `remarks`, in the result's `idata`."""
    rng = np.random.default_rng(settings.seed)
    engine = {"map": _by_map, "laplace": _by_laplace, "nuts": _by_nuts, "gibbs": _by_gibbs}[settings.method]
    results, verdict = engine(problem, settings, rng)
    if results.dependent:
        results.idata.attrs["log_likelihood_note"] = results.dependent
    results.idata.attrs["method"] = settings.method
    verdict.followed_by(*results.remarks, *remarks).record(results.idata)
    return results


def _by_map(problem: Problem, settings: Settings, rng: np.random.Generator) -> tuple[Results, Verdict]:
    converged, remark, results = problem.optimise(settings, rng)
    return results, _on_optimiser(problem, converged, remark, "MAP converged.")


def _by_laplace(problem: Problem, settings: Settings, rng: np.random.Generator) -> tuple[Results, Verdict]:
    target = problem.target(settings, rng)
    [mode, *_], shares = weigh_modes(target)
    points = laplace(target.density, mode.point, draws=settings.draws, chains=settings.chains, rng=rng)
    success = "Converged to a mode. The draws are a normal approximation there."
    verdict, left_out = _on_optimiser(problem, mode.converged, mode.remark, success), shares[1:].sum()
    if verdict.converged and left_out >= SHARE_THAT_COUNTS:
        sentence = (
            "the posterior has several modes, and the Laplace approximation covers only one, which holds about "
            f"{shares[0]:.0%} of the mass found."
        )
        verdict = Verdict.failure(Remark("other_modes", sentence, f"Use {setting(method='nuts')}."))
    else:
        verdict = verdict.followed_by(_on_other_modes(left_out, "the draws leave out"))
    return problem.results(target, points, {}, settings, rng), verdict.followed_by(target.remark)


def _by_nuts(problem: Problem, settings: Settings, rng: np.random.Generator) -> tuple[Results, Verdict]:
    target = problem.target(settings, rng)
    chains, rerun = _run_until_sound(target, settings, rng)
    results = problem.results(target, chains.points, chains.statistics, settings, rng)
    verdict = diagnose(results.idata, results.diagnosed, chains.elsewhere >= SHARE_WORTH_A_WORD)
    unvisited = _on_other_modes(chains.unvisited, "no chain started in")
    return results, verdict.followed_by(rerun, unvisited, target.remark)


def _by_gibbs(problem: Problem, settings: Settings, rng: np.random.Generator) -> tuple[Results, Verdict]:
    results, traces = problem.by_gibbs(settings, rng)
    return results, diagnose(traces)


def _run_until_sound(target: Target, settings: Settings, rng: np.random.Generator) -> tuple[Chains, Remark | None]:
    """Later runs are longer and then thinned, so that there are as many draws as were asked for."""
    chains, rerun = run_chains(target, settings, rng), None
    own_choice = settings.sampler_kwargs.keys() & {"target_accept", "sampler"} or settings.draws < _FEWEST_TO_TRY_AGAIN
    for stride, accept in _FURTHER_RUNS if settings.tries_again and not own_choice else ():
        diverged = bool(chains.statistics["diverging"].any())
        mixed, separate = mixing_of(chains.points)
        if separate or (mixed and not diverged):
            break
        steps = {"target_accept": accept, "tune": 2 * ORDINARY_TUNE} if diverged else {}
        settings = replace(settings, sampler_kwargs=settings.sampler_kwargs | steps)
        longer = run_chains(target, replace(settings, draws=stride * settings.draws), rng)
        statistics = {name: values[:, ::stride] for name, values in longer.statistics.items()}
        # A divergence counts even where its draw is not kept.
        statistics["diverging"] = longer.statistics["diverging"].reshape(settings.chains, -1, stride).any(axis=-1)
        chains = longer._replace(points=longer.points[:, ::stride], statistics=statistics)
        rerun = Remark(
            "rerun", f"A first run fell short, so the chains were run again, {stride} times as long, and thinned."
        )
    return chains, rerun


def run_chains(target: Target, settings: Settings, rng: np.random.Generator) -> Chains:
    """Chains start at every mode that counts, so that R-hat tells if they cannot move between them."""
    modes, whiten_at, unvisited, elsewhere = target.modes, None, 0.0, 0.0
    if target.regular:
        modes, shares = weigh_modes(target)
        counted = len(modes) if target.start_at_all else max(1, int((shares >= SHARE_THAT_COUNTS).sum()))
        elsewhere = shares[1:].sum()
        visited = min(settings.chains, counted)
        modes, whiten_at, unvisited = modes[:visited], modes[0].point, shares[visited:].sum()
    elif not target.start_at_all:
        modes = _high_enough(modes)
    defaults = _FOR_RANDOM_EFFECTS if target.random_effects and "sampler" not in settings.sampler_kwargs else {}
    if target.target_accept:
        defaults = defaults | {"target_accept": target.target_accept}
    points, statistics = nuts(
        target.density,
        [mode.point for mode in modes],
        whiten_at=None if target.random_effects else whiten_at,
        draws=settings.draws,
        chains=settings.chains,
        rng=rng,
        n_jobs=settings.n_jobs,
        **(defaults | settings.sampler_kwargs),
    )
    return Chains(points, statistics, unvisited, elsewhere)


def weigh_modes(target: Target) -> tuple[list[Mode], Array]:
    """The modes, heaviest first, with their shares of the posterior by Laplace's estimate."""
    modes = target.modes if target.start_at_all else _high_enough(target.modes)
    log_mass = np.array([mode.value for mode in modes])
    if len(modes) > 1 and modes[0].point.size <= _MOST_WEIGHED:
        roots = [covariance_root(target.density, mode.point) for mode in modes]
        volumes = np.array([np.nan if root is None else np.log(np.diag(root)).sum() for root in roots])
        if not np.isnan(volumes).all():  # A mode without a curvature is taken to be as narrow as any.
            log_mass += np.nan_to_num(volumes, nan=np.nanmin(volumes))
    order = np.argsort(-log_mass, kind="stable")
    return [modes[place] for place in order], softmax(log_mass[order])


def _high_enough(modes: list[Mode]) -> list[Mode]:
    highest = max(mode.value for mode in modes)
    return [mode for mode in modes if mode.value >= highest - _NEGLIGIBLE_LOG_HEIGHT]


def _on_optimiser(problem: Problem, converged: bool, remark: Remark | None, success: str) -> Verdict:
    if converged:
        return Verdict.success(success).followed_by(remark)
    remark = remark or Remark("no_maximum", "The optimiser found no maximum.")
    return Verdict.failure(replace(remark, advice=f"{remark.advice} {problem.advice()}".strip()))


def _on_other_modes(share: float, neglect: str) -> Remark | None:
    if share < SHARE_WORTH_A_WORD:
        return None
    return Remark("other_modes", f"About {share:.0%} of the posterior lies around other modes, which {neglect}.")
