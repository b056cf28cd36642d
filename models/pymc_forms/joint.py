"""The summed-out form where a row's draws share a latent: one distribution for the row and its label together."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Cells, Family
from inlier.models.processes.base import Labels
from inlier.models.simulation import simulate
from inlier.models.story import Story


def observe_rows(story: Story, params: Params, x: Array, present: Array, y: Array) -> None:
    """Add `xy`: the columns, with the target as one more. Its logp has one term a row."""
    names, shapes = list(story.priors), [prior.shape for prior in story.priors.values()]

    labels = story.labels.prepare(np.where(present, x, np.nan), y) if story.labels else None

    def named(values: tuple[Any, ...]) -> Params:
        return {name: value.reshape(shape) for name, value, shape in zip(names, values, shapes, strict=True)}

    def logp(value: Tensor, template: Tensor, *values: Tensor) -> Tensor:
        free = named(values)
        derived = {name: tensor for name, (_, tensor) in story.derived(free, pt).items()}
        return _row_logp(story, free | derived, value[:, :-1], present, value[:, -1], labels)

    def random(template: Array, *values: Array, rng: np.random.Generator, size: Any) -> Array:
        return np.column_stack(simulate(story, named(values), np.where(present, x, np.nan), rng))

    observed = np.column_stack([x, y])
    model = pm.modelcontext(None)
    model.add_coord("column_or_target", np.arange(observed.shape[1]))
    cores = ",".join("(" + ",".join(f"d{length}" for length in shape) + ")" for shape in shapes)
    pm.CustomDist(
        "xy",
        observed,
        *(params[name] for name in names),
        logp=logp,
        random=random,
        signature=f"(k),{cores}->(k)",
        observed=observed,
        dims=("row", "column_or_target"),
    )


def _tables(
    story: Story, family: Family, params: Params, x: Tensor, present: Array, y: Tensor
) -> tuple[Tensor, Tensor, Any]:
    """log p and log q, as (class, row, cell), and how many draws each (row, cell) stands for."""
    rows, labels = np.arange(len(present)), np.arange(story.classes)
    if family.dim is None:
        cells, labels, count = Cells(rows, rows * 0, x, present), labels[:, None], np.ones((len(rows), 1))
    else:
        cells = Cells(rows[:, None], np.arange(len(family.columns)), x, present)
        labels, count = labels[:, None, None], family.multiplicity(x, present)
    logs, value = [], pt.as_tensor(family.read(cells, y))
    good = (
        story.cells.distribution(family, params, labels, cells)
        if story.cells
        else family.distribution(params, labels, cells)
    )
    for dist in good, family.background(cells):
        log = pm.logp(dist, value.astype(dist.dtype), warn_rvs=False)
        log = pt.atleast_Nd(log[..., None] if family.dim is None else log, n=3)
        # A vocabulary is the same for every row, which PyTensor must be told before it will broadcast.
        logs.append(pt.specify_broadcastable(log, 1) if family.dim and value.ndim == 1 else log)
    return logs[0], logs[1], count


def _row_logp(story: Story, params: Params, x: Tensor, present: Array, y: Tensor, labels: Labels | None) -> Tensor:
    log_weights = pt.log(params["class_weights"]) if story.class_model else pt.zeros(1)
    tables = [_tables(story, family, params, x, present, y) for family in story.families]
    log_junk = sum((log_q * count).sum(-1) for _, log_q, count in tables)
    if story.marginal_background:
        log_shares = pt.log(story.classes_of_strays(params))
        tables = [(p, pt.logsumexp(p + log_shares[:, None, None], axis=0, keepdims=True), n) for p, _, n in tables]
    if story.cells:
        log_features = story.cells.logp(params, tables, story.classes)
    else:
        log_features = sum((log_p * count).sum(-1) for log_p, _, count in tables)
    if story.rows:
        log_features = story.rows.logp(params, log_features, log_junk)
    if not story.class_model:
        return log_features[0]
    joint, given = log_features + log_weights[:, None], y.astype("int64")
    if story.labels and labels:
        return story.labels.logp(params, joint, labels._replace(codes=given), story.classes)
    return joint[given, pt.arange(len(present))]
