"""Judge a table's labels by pooling the held-out predictions of several classifiers."""

import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from inlier.auditing.labels.class_gaps import class_gaps
from inlier.auditing.labels.label_features import Features, Predictors
from inlier.auditing.labels.label_models import MODELS, TEXT_MODELS, groups_to_hold_out, mean_proba
from inlier.auditing.labels_in import lone_label_proba
from inlier.inference.label_noise.posterior import (
    AlikeClasses,
    LabelClasses,
    LabelPosterior,
    posterior_from_scores,
    posterior_without_models,
)
from inlier.inference.label_noise.rates import any_scale, fit_noise
from inlier.models.aliases import Array


def label_posterior(
    table: Predictors, labels: Array, classes: int, rng: np.random.Generator, step: Callable[[str], None]
) -> LabelPosterior:
    """−1 marks a blank in `labels`."""
    # The base models' warnings are about fits that the user never sees, and the pool discounts a poor one.
    with warnings.catch_warnings(action="ignore"):
        return _pooled(table, LabelClasses.of(labels, classes, lone_label_proba), rng, step)


def _pooled(
    table: Predictors, known: LabelClasses, rng: np.random.Generator, step: Callable[[str], None]
) -> LabelPosterior:
    if len(known.learned) < 2:
        return posterior_without_models(known, rng, "Too few classes have enough rows to compare.")
    sample = known.sample(rng)
    features = Features(table.take(sample))
    wanted = (MODELS if features.has_columns else {}) | (TEXT_MODELS if features.has_words else {})
    if not wanted:
        return posterior_without_models(known, rng, "No column varies, so nothing predicts the labels.")
    views, labels = features.views(table.take(sample)), known.codes[sample]
    if views.group is not None:
        views = views._replace(group=groups_to_hold_out(labels, views.group))
    models = {}
    for name, fit in wanted.items():
        step(f"fitting {name}")
        # Odd columns can break one model's arithmetic, and the others can still judge. Any other error is a bug.
        with suppress(np.linalg.LinAlgError, FloatingPointError):
            model = fit(views, labels, int(rng.integers(2**31)))
            if np.isfinite(model.inside).all():
                models[name] = model
    if not models:
        return posterior_without_models(known, rng, "No model could be fitted to these columns.")
    step("pooling the predictions")
    gaps = class_gaps(views, labels) if features.has_columns else None
    pooled = [*models.values(), gaps] if gaps else [*models.values()]
    inside = np.concatenate([model.inside for model in pooled])
    of_models = sum(len(model.inside) for model in models.values())
    alike = AlikeClasses(mean_proba(inside[:of_models]))
    places = np.full(len(known.given), -1)
    places[sample] = np.arange(len(sample))

    def scores(rows: Array) -> Array:
        found, unseen = inside[:, :, places[rows]], places[rows] < 0
        if unseen.any():
            views = features.views(table.take(rows[unseen]))
            found[:, :, unseen] = np.concatenate([model.outside(views) for model in pooled])
        return np.concatenate([[alike(mean_proba(found[:of_models]))], found])

    *others, last = models
    names = f"{', '.join(others)} and {last}" if others else last
    left_out = "".join(f" Could not fit {name}." for name in wanted if name not in models)
    posterior = fit_noise(scores(sample), labels, any_scale(len(inside) + 1, trusted=int(gaps is not None)))
    summary = f"Pooled the held-out predictions of {names}.{left_out}"
    return posterior_from_scores(known, scores, posterior, rng, summary)
