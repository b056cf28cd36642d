"""A story and its table, as a problem for the driver."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from inlier.inference.interface import Optimum, Problem, Results, Target
from inlier.inference.optimize.curvature import evaluate
from inlier.inference.optimize.maximise import Mode, find_maxima
from inlier.inference.settings import SMALL, Settings
from inlier.inference.verdict import Remark
from inlier.inference.zoo import optional_groups, remarks, results
from inlier.inference.zoo.bound_story import BoundStory
from inlier.inference.zoo.gibbs import is_discrete, sample_by_gibbs
from inlier.inference.zoo.modes import find_modes, joined, posterior_of
from inlier.inference.zoo.patterns import on_patterns
from inlier.inference.zoo.posterior import Posterior
from inlier.inference.zoo.results import Shortcut
from inlier.inference.zoo.rival_modes import on_higher_mode
from inlier.models.aliases import Array, Params
from inlier.models.data import Data, weighted
from inlier.models.wording import argument, setting

if TYPE_CHECKING:
    from inlier.inference.zoo.built_model import ZooModel

MAX_SAMPLED_PARAMETERS = 2_000
MAX_GIBBS_PARAMETERS = 10_000_000


@dataclass
class ZooProblem(BoundStory, Problem):
    starts: list[Params] | None = field(default=None, kw_only=True)
    """In place of the robust starts."""
    strict: bool = field(default=True, kw_only=True)
    """If not, sampling keeps to the high-breakdown modes, as MAP does."""
    description: tuple[Remark | None, ...] = field(default=(), kw_only=True)
    """Remarks on what is fitted, for the verdict."""

    def build(self, explicit: bool) -> "ZooModel":
        from inlier.inference.zoo.built_model import ZooModel

        return ZooModel.of(self, explicit)

    @cached_property
    def model(self) -> "ZooModel":
        """The summed-out form, built once and on first use, since it needs PyMC."""
        return self.build(explicit=False)

    @cached_property
    def stages(self) -> dict[str, Any]:
        """The user's model as "fit" and, if another judges the labels first, that one as "judge".

        They share no parameter, so this problem's posterior is the product of theirs.
        """
        if len(self.story.parts) == 1:
            return {"fit": self}
        judge, fit = (
            replace(
                self, story=replace(part, view=None), predictive=replace(twin, view=None), data=part.seen(self.data)
            )
            for part, twin in zip(self.story.parts, self.predictive.parts, strict=True)
        )
        # The judge's columns are the held-out logits, one for each class.
        return {"judge": replace(judge, coords=self.coords | {"feature": self.coords["class"]}), "fit": fit}

    def without_rows(self, data: Data) -> "ZooProblem":
        """`data` is empty."""
        return replace(self, data=data, coords={})

    def add_log_likelihood(self, idata: xr.DataTree, shortcut: Shortcut | None = None) -> None:
        optional_groups.add_log_likelihood(self, idata, shortcut)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("model", "stages")}

    def optimise(self, settings: Settings, rng: np.random.Generator) -> Optimum:
        stages = [self] if self.starts or len(self.story.parts) == 1 else self.stages.values()
        best = joined(
            find_modes(own, posterior_of(own.story, own.data), settings.rng_for_starts(), own.starts, settings.n_jobs)[
                0
            ]
            for own in stages
        )
        draws = {name: np.asarray(value)[None, None] for name, value in best.params.items()}
        done = self.complete(self._labelled(draws), settings, rng)
        floor = remarks.on_floor(self.story, best.params)
        return Optimum(best.converged, best.remark, done._replace(remarks=(*done.remarks, floor)))

    def target(self, settings: Settings, rng: np.random.Generator) -> Target:
        self.refuse_unsampleable(settings.method)
        posterior = posterior_of(self.story, self.data)
        estimates = find_modes(self, posterior, settings.rng_for_starts(), self.starts, settings.n_jobs)
        remark = estimates[0].remark if estimates[0].converged else None
        if not self.strict:
            estimates = [estimate for estimate in estimates if not estimate.passed_over]
        elif remark and any(estimate.passed_over for estimate in estimates):
            remark = on_higher_mode(sampled=True)
        points = [posterior.point(estimate.params) for estimate in estimates]
        if settings.method == "laplace":
            return Target(posterior, find_maxima(posterior, points), remark=remark)
        if self.story.rows_are_dependent:
            # About one row's worth of evidence: wide, often with many modes, and no single curvature to go by.
            modes = [Mode(point, evaluate(posterior, point)[0], True) for point in points]
            return Target(posterior, modes, regular=False)
        from inlier.inference.kernels import story_kernel  # Here, so that only NUTS imports numba.

        density = story_kernel.kernel_of(self.story, self.data) or posterior
        return Target(density, find_maxima(density, points), remark=remark)

    def results(
        self, target: Target, points: Array, statistics: dict[str, Array], settings: Settings, rng: np.random.Generator
    ) -> Results:
        idata = self._labelled(Posterior(self.story, ()).params(points))
        if statistics:
            idata["sample_stats"] = results.dataset({k: (results.SAMPLE_DIMS, v) for k, v in statistics.items()}, {})
        shortcut = None if isinstance(target.density, Posterior) else Shortcut(target.density, points, settings.n_jobs)
        return self.complete(idata, settings, rng, shortcut)

    def by_gibbs(self, settings: Settings, rng: np.random.Generator) -> tuple[Results, xr.DataTree]:
        if not is_discrete(self.story):
            return super().by_gibbs(settings, rng)
        self.refuse_unsampleable(settings.method)
        drawn = sample_by_gibbs(self, settings, rng)
        done = self.complete(self._labelled(drawn.kept), settings, rng)
        if drawn.abridgement:
            done.idata["traces"] = drawn.traces["posterior"].to_dataset()
        return done._replace(remarks=(drawn.abridgement, *done.remarks)), drawn.traces

    def advice(self) -> str:
        unbounded_weights = self.story.class_model and "coef" in self.story.priors and self.story.priors["coef"].flat
        return f"Here, set {argument('max_norm')} or use {setting(prior='weak')}." if unbounded_weights else ""

    def refuse_unsampleable(self, method: str) -> None:
        story = self.story
        story.refuse_if_approximate(setting(method=method))
        # The one-inlier Gaussian is the exception: under a flat prior its posterior is the kernel density estimate.
        kernel_density = story.rows_are_dependent and list(story.priors) == ["mean"]
        if story.processes and any(prior.flat for prior in story.priors.values()) and not kernel_density:
            raise ValueError(
                f"Under {setting(prior='flat')} this posterior is improper, since the likelihood never falls to 0, so "
                f"{setting(method=method)} has nothing to approximate. Use {setting(method='map')} or "
                f"{setting(prior='weak')}."
            )
        size = sum(prior.size for prior in story.priors.values())
        if size > (limit := MAX_GIBBS_PARAMETERS if method == "gibbs" else MAX_SAMPLED_PARAMETERS):
            gibbs_fits = is_discrete(story) and size <= MAX_GIBBS_PARAMETERS
            instead = f"{setting(method='gibbs')} or 'map'" if gibbs_fits else setting(method="map")
            raise ValueError(
                f"This model has {size:,} parameters, too large for {setting(method=method)}, whose limit is "
                f"{limit:,}. Use {instead}, or fewer columns."
            )

    def _labelled(self, draws: Params) -> xr.DataTree:
        return xr.DataTree.from_dict({"posterior": results.posterior_group(self, draws)} | results.data_groups(self))

    def complete(
        self, idata: xr.DataTree, settings: Settings, rng: np.random.Generator, shortcut: Shortcut | None = None
    ) -> Results:
        """Add to a posterior the groups that follow from it."""
        story = self.story
        # The judge's stage has the held-out logits at hand, and needs no pass over the columns.
        is_judged_alone = len(story.parts) > 1 and list(self.predictive.processes) == ["labels"] and not shortcut
        responsibilities = results.responsibilities(self.stages["judge"] if is_judged_alone else self, idata, shortcut)
        idata["outliers"] = results.outliers_group(self, responsibilities)
        dependent = optional_groups.DEPENDENT_ROWS if story.rows_are_dependent else ""
        small = not dependent and optional_groups.log_likelihood_size(self, idata) <= SMALL
        if settings.wants(settings.log_likelihood, small):
            self.add_log_likelihood(idata, shortcut)
        if settings.wants(settings.predictive, optional_groups.predictive_size(self, idata) <= SMALL):
            optional_groups.add_predictive(self, idata, rng.spawn(1)[0], settings.n_jobs)
        class_totals = None
        if story.labels and self.y is not None:
            class_totals = (
                np.bincount(self.y, self.data.weights, story.classes),
                weighted(responsibilities["class"].T, self.data.weights).sum(1),
            )
        diagnosed = [name for name in map(str, idata["posterior"]) if name not in story.hidden]
        cautions = *remarks.cautions(self, idata, class_totals), *on_patterns(self, idata, responsibilities)
        return Results(idata, responsibilities, diagnosed, (*self.description, *cautions), dependent)
