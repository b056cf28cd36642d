"""The sentences of a verdict that say what was fitted."""

import numpy as np

from inlier.estimators.options import Options
from inlier.inference.zoo.held_out import LEAST_ROWS_TO_HOLD_OUT
from inlier.models.story import Story
from inlier.tables.schema import Schema, shown
from inlier.tables.training import Training

_MOST_NAMED = 4


def describe(options: Options, story: Story, training: Training) -> tuple[str, ...]:
    if options.strict:
        implied = f", as {options.strict_because} implies" if options.strict_because else ""
        return f"This is the strict model{implied}.", _on_predictors(training.schema)
    return (
        _on_allowances(story),
        _on_clusters(training),
        _on_ties(training),
        _on_lone_classes(story, training),
        _on_predictors(training.schema),
    )


def _on_allowances(story: Story) -> str:
    allowances = {
        "good values have Student-t tails": story.has_heavy_tails,
        "labels are judged by held-out predictions": story.labels is not None,
        "class probabilities are calibrated": story.calibration is not None,
    }
    made = [allowance for allowance, holds in allowances.items() if holds]
    return f"This is the default model: {_listed(made or ['with coins on the cells, good rows stay normal'])}."


def _on_clusters(training: Training) -> str:
    if len(training.defaults.get("clusters", {}).get("means", ())) < 2:
        return ""
    return (
        "Some rows lie together, apart from the rest, and are taken for junk. The table has a second reading, in which "
        "they are a population of their own: look at them, and if they belong, fit them apart."
    )


def _on_ties(training: Training) -> str:
    if not (share := float(training.defaults.get("pilot", {}).get("tied_share", 0))):
        return ""
    return f"{share:.0%} of the responses share one value, which no line describes, so the intervals are only rough."


def _on_lone_classes(story: Story, training: Training) -> str:
    lone = np.flatnonzero(training.class_sizes < LEAST_ROWS_TO_HOLD_OUT) if story.labels else ()
    names = [shown(training.schema.class_array[code]) for code in lone]
    return f"Classes with too few rows to judge keep their labels: {_listed(names)}." if names else ""


def _on_predictors(schema: Schema) -> str:
    inputs = schema.inputs or []
    factors = [f"{shown(c.name)} (base {shown(c.levels[0])})" for c in inputs if c.levels and not c.set_aside]
    filled = [
        shown(inputs[term.source].name) for term in schema.columns if term.kind == "gap" and term.source is not None
    ]
    sentences = [f"Categorical columns became dummies: {_listed(factors)}."] * bool(factors)
    sentences += [f"Missing cells were filled in from the rest of their row, and marked: {_listed(filled)}."] * bool(
        filled
    )
    return " ".join(sentences)


def _listed(items: list[str]) -> str:
    if len(items) > _MOST_NAMED:
        items = [*items[: _MOST_NAMED - 1], f"{len(items) - _MOST_NAMED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
