"""The remarks of a verdict that say what was fitted."""

from collections.abc import Iterator

import numpy as np

from inlier.estimators.options import Options
from inlier.inference.judge.findings import JUDGED
from inlier.inference.label_noise.folds import LEAST_CLASS_ROWS
from inlier.inference.verdict import Remark
from inlier.models.story import Story
from inlier.tables.schema import shown
from inlier.tables.training import Training

_MOST_NAMED = 4


def describe(options: Options, story: Story, training: Training) -> tuple[Remark | None, ...]:
    if options.strict:
        implied = f", as {options.strict_because} implies" if options.strict_because else ""
        return Remark("model", f"This is the strict model{implied}."), *_on_table(training)
    return (
        JUDGED if training.defaults.judge else _on_allowances(story),
        _on_clusters(training),
        _on_ties(training),
        _on_lone_classes(story, training),
        *_on_table(training),
    )


def _on_allowances(story: Story) -> Remark:
    allowances = {
        "good values have Student-t tails": story.has_heavy_tails,
        "labels are judged by held-out predictions": story.labels is not None,
        "class probabilities are calibrated": story.calibration is not None,
    }
    made = [allowance for allowance, holds in allowances.items() if holds]
    made = made or ["with coins on the cells, good rows stay normal"]
    return Remark("model", f"This is the default model: {_listed(made)}.")


def _on_clusters(training: Training) -> Remark | None:
    if not (kinds := {group.is_junk for group in (training.defaults.clusters or [])[1:]}):
        return None
    junk = "are taken for junk. The table has a second reading, in which they are a population of their own"
    population = "look like a population of their own, and are not flagged, though they may be junk"
    reading = f"{junk}. Others {population}" if len(kinds) == 2 else junk if True in kinds else population
    return Remark(
        "two_readings",
        f"Some rows lie together, apart from the rest, and {reading}.",
        "Look at them, and if they belong, fit them apart.",
    )


def _on_ties(training: Training) -> Remark | None:
    pilot = training.defaults.pilot
    if not (pilot and (share := float(pilot.tied_share))):
        return None
    return Remark(
        "approximate",
        f"{share:.0%} of the responses share one value, which no line describes, so the intervals are only rough.",
    )


def _on_lone_classes(story: Story, training: Training) -> Remark | None:
    lone = np.flatnonzero(training.class_sizes < LEAST_CLASS_ROWS) if story.labels else ()
    names = [shown(training.schema.class_array[code]) for code in lone]
    if not names:
        return None
    return Remark("unidentified", f"Classes with too few rows to judge keep their labels: {_listed(names)}.")


def _on_table(training: Training) -> Iterator[Remark]:
    schema = training.schema
    if training.weights is not None and (training.weights % 1).any():
        count = f"The weights count as {training.rows:,.6g} rows, and the intervals are as for so many."
        yield Remark("data", f"{count} Scale survey weights to sum to the effective number of rows.")
    inputs = schema.inputs or []
    factors = [f"{shown(c.name)} (base {shown(c.levels[0])})" for c in inputs if c.levels and not c.set_aside]
    filled = [
        shown(inputs[term.source].name) for term in schema.columns if term.kind == "gap" and term.source is not None
    ]
    if factors:
        yield Remark("data", f"Categorical columns became dummies: {_listed(factors)}.")
    if filled:
        yield Remark("data", f"Missing cells were filled in from the rest of their row, and marked: {_listed(filled)}.")


def _listed(items: list[str]) -> str:
    if len(items) > _MOST_NAMED:
        items = [*items[: _MOST_NAMED - 1], f"{len(items) - _MOST_NAMED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
