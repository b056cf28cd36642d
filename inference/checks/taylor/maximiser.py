"""Maximiser: the flat-prior MAP approaches the sum's maximiser as 1−e, and naive Bayes ranks classes as the sum."""

from dataclasses import replace
from typing import Any

import numpy as np

from inlier.inference.checks.taylor.cell_scenarios import CellScenario
from inlier.inference.checks.taylor.findings import Findings, log_log_slope
from inlier.inference.checks.taylor.scenarios import LogisticLabels, Sample
from inlier.inference.checks.taylor.subject import ONE_INLIER, Subject, point_estimate
from inlier.models.aliases import Params
from inlier.models.objectives import log_sum

_ROWS = 200
_HEADS = np.array([0.5, 1e-2, 1e-4, 1e-5, 1e-6, 1e-8])
# Above these the second order shows, and below them the optimisers' tolerance of 1e-9.
_LINEAR = (_HEADS <= 1e-4) & (_HEADS >= 1e-6)
_ARRIVED = 1e-6
_SEEDS_THROUGH_PYMC = 3
_RANKING_HEADS = np.append(0.5, np.logspace(-1, -8, 8))
# Sums closer than this are a tie even at the end of the sweep, where the second order is about 1e-6 of the first.
_TIE = 1e-5


class _Target:
    """A simulated table, and the sum's maximiser on it."""

    def __init__(self, subject: Subject, rng: np.random.Generator) -> None:
        self.subject, scenario = subject, subject.scenario
        truth = scenario.truth(rng)
        self.sample: Sample = scenario.simulate(truth, _ROWS, 0.3, rng)
        self.answer = scenario.maximise_sum(truth, self.sample)
        self.options: dict[str, Any] = {"prior": "flat"}
        self.start = {name: value - 0.7 for name, value in self.answer.items()}
        if isinstance(scenario, LogisticLabels):
            self.options["max_norm"] = scenario.max_norm
            self.start["free_coef"] = self.start.pop("coef") * [1, -1]

    def distance(self, params: Params) -> float:
        return float(np.sqrt(sum(np.sum((params[name] - value) ** 2) for name, value in self.answer.items())))

    def by_estimator(self, **options: Any) -> float:
        return self.distance(point_estimate(self.subject.fitted(self.sample, **self.options, **options).idata_))

    def by_pymc(self, rate: float) -> float:
        model = self.subject.model(self.sample, rate=rate, **self.options)
        return self.distance(point_estimate(self.subject.fit(model, "map", initvals=self.start)))


def check_maximiser(subject: Subject, seeds: int, rng: np.random.Generator) -> Findings:
    findings, targets = Findings(), [_Target(subject, rng) for _ in range(seeds)]
    by_pymc = np.array([[target.by_pymc(1 - h) for h in _HEADS] for target in targets[:_SEEDS_THROUGH_PYMC]])
    by_estimator = np.array([[target.by_estimator(rate=1 - h) for h in _HEADS] for target in targets])
    for route, distances in ("inlier.fit", by_pymc), ("the estimator", by_estimator):
        slopes = [log_log_slope(_HEADS[_LINEAR], row[_LINEAR]) for row in distances]
        findings.slope(f"maximiser: slope through {route}", slopes, 1, 0.05, f"{len(distances)} seeds")
        findings.at_most(f"maximiser: distance at 1−e = 1e-8 through {route}", distances[:, -1], _ARRIVED)
        for seed, row in enumerate(distances):
            findings.curve("maximiser", route, _HEADS, row, seed)
    shares = by_estimator[:, _HEADS == 1e-4].ravel() / [target.by_estimator(outliers=None) for target in targets]
    findings.at_most("maximiser: the estimator at rate=0.9999", shares, 0.01, "as a share of the product's distance")
    return findings


def check_one_inlier_maximiser(subject: Subject, seeds: int, rng: np.random.Generator) -> Findings:
    findings = Findings()
    distances = [_Target(subject, rng).by_estimator(**ONE_INLIER) for _ in range(seeds)]
    findings.at_most("maximiser: distance of the one-inlier estimator", distances, _ARRIVED)
    return findings


def check_ranking(subject: Subject, seeds: int, rng: np.random.Generator) -> Findings:
    assert isinstance(subject.scenario, CellScenario)
    findings, scenario = Findings(), replace(subject.scenario, columns=6)
    disagreements, slopes = [], []
    for seed in range(seeds):
        params = scenario.truth(rng)
        sample = scenario.simulate(params, _ROWS, 0.3, rng)
        sums = np.exp(log_sum(scenario.log_p_by_class(params, sample.x), scenario.log_q(params, sample)))
        untied = np.diff(np.sort(np.log(sums), axis=0), axis=0).min(0) > _TIE
        likelihood = subject.within(scenario).likelihood(sample)
        differing, errors = [], []
        for heads in _RANKING_HEADS:
            given_class = likelihood.by_class(params, 1 - heads) - np.log(params["class_weights"])[:, None]
            differing.append((given_class.argsort(0) != sums.argsort(0)).any(0)[untied].mean())
            scaled = (given_class - given_class.mean(0)) * (1 - heads) / heads
            errors.append(np.abs(scaled - (sums - sums.mean(0))).max())
        disagreements.append(differing)
        linear = (_RANKING_HEADS < 2e-3) & (_RANKING_HEADS > 5e-7)
        slopes.append(log_log_slope(_RANKING_HEADS[linear], np.array(errors)[linear]))
        findings.curve("ranking", "scaled log p(x|c) against the sum", _RANKING_HEADS, errors, seed)
    first, *_, last = np.mean(disagreements, axis=0)
    findings.slope("ranking: slope of the classes' scores towards the sum", slopes, 1, 0.05)
    findings.claim("ranking: rows ranked unlike the sum at 1−e = 0.5", first, "> 0", first > 0, "the control")
    findings.claim("ranking: rows ranked unlike the sum at 1−e = 1e-8", last, "0", last == 0)
    return findings
