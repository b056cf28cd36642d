"""The signs by which the judge tells slips from a real group: their weights, and how it does on other tables.

Each task is a simple formula on a real table, so most leave something out. It is judged untouched, and with one kind of
slip. Half of the spoiled ones first have their residuals shuffled. What is odd in an untouched table counts as real.

Usage: real_groups.py [weights | held_out]
"""

import sys
import warnings
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from r_tables import Task, untouched
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from student_t import least_squares

from inlier.inference.judge import real_groups
from inlier.inference.judge.learning import fit_readings, learn_judge
from inlier.models.judge.scale import Responses

FITTED_ON, HELD_OUT = slice(0, 600), slice(600, 900)
NO_MEASUREMENTS = "id", "year", "date", "code", "time"
SLIPS = {
    "offset of 4 sd": lambda y, sd, rng: y + 4 * sd,
    "offset of 6 sd": lambda y, sd, rng: y + 6 * sd,
    "offset of -5 sd": lambda y, sd, rng: y - 5 * sd,
    "other unit": lambda y, sd, rng: y * rng.choice([2.54, 2.2046, 1 / 2.54, 1.609, 12, 3.28]),
    "decimal point": lambda y, sd, rng: y * rng.choice(rng.choice([10, 0.1], 2), len(y)),
    "extra noise": lambda y, sd, rng: rng.normal(y, 5 * sd),
    "another row's value": lambda y, sd, rng: rng.permutation(y),
    "wild, to one side": lambda y, sd, rng: y + y.std() * rng.uniform(3, 10, len(y)),
    "wild": lambda y, sd, rng: y.mean() + np.ptp(y) * rng.uniform(-2, 2, len(y)),
}


def tasks(tables: slice) -> Iterator[Task]:
    """Two responses from each table, each on the one to three columns that follow it best."""
    rng = np.random.default_rng(0)
    for name, table in islice(untouched("50 <= Rows <= 8000 and 3 <= Cols <= 25", 7), tables.start, tables.stop):
        table = table.select_dtypes("number").replace([np.inf, -np.inf], np.nan)
        table = table.loc[:, table.isna().mean() < 0.2].dropna().astype(float).sample(frac=1, random_state=0).head(400)
        responses = [c for c in table if table[c].nunique() > 15 and not any(w in c.lower() for w in NO_MEASUREMENTS)]
        for response in rng.permutation(responses)[: 2 if len(table) >= 50 else 0]:
            follows = table.corrwith(table[response], method="spearman").abs()
            if columns := list(follows[follows < 0.995].nlargest(rng.integers(1, 4)).index):
                yield Task(f"{name}: {response}", table[columns].to_numpy(), table[response].to_numpy())


def cases(tables: slice) -> Iterator[tuple[str, Responses, np.ndarray]]:
    """The kind of slip, the rows, and which of them have it."""
    for number, (_, x, y) in enumerate(tasks(tables)):
        rng, line, kind = np.random.default_rng(number), least_squares(x, y), list(SLIPS)[number % len(SLIPS)]
        yield "untouched", Responses(x, y), np.zeros(len(y), bool)
        y = line + rng.permutation(y - line) if rng.random() < 0.5 else y
        hit = rng.permutation(len(y)) < max(3, len(y) * rng.choice([0.01, 0.03, 0.06, 0.1, 0.15]))
        spoiled = np.where(hit, SLIPS[kind](y, (y - line).std(), rng), y)
        yield kind, Responses(x, spoiled), spoiled != y


def weights() -> None:
    """A logistic regression on the readings. Each counts by its chance, and by the log of the rows that it flags."""
    found = {"NAMED_WEIGHTS": [], "WILD_WEIGHTS": []}
    for _, rows, hit in cases(FITTED_ON):
        _, table, by_scale = fit_readings("real", rows)
        fits, scores = zip(*(one for readings in by_scale for one in readings), strict=True)
        hit = hit[~np.isin(rows.y, table.ties[:, 0])]
        chances = softmax(scores)
        # A plain reading may inherit the others' evidence, so its wild values always matter.
        is_plain = [fit is readings[0][0] for readings in by_scale for fit, _ in readings]
        of_wild = np.maximum(chances, 0.3 * softmax(np.where(is_plain, scores, -np.inf)))
        for fit, *shares in zip(fits, chances, of_wild, strict=True):
            claims = real_groups.named_rows(fit), real_groups.ordinary_wild_rows(fit, table)
            for examples, claimed, share in zip(found.values(), claims, shares, strict=True):
                weight, wrong = share * np.log1p((claimed > 0.5).sum()), claimed @ hit > claimed @ claimed / 2
                examples.append({**real_groups.signs_of(claimed, fit, table), "weight": weight, "wrong": wrong})
    for name, examples in found.items():
        signs, table = list(getattr(real_groups, name)), pd.DataFrame(examples).query("weight > 0")
        fit = LogisticRegression(C=30, fit_intercept=False, max_iter=3000)
        fit.fit(table[signs], table["wrong"], table["weight"])
        print(name, dict(zip(signs, fit.coef_[0].round(1).tolist(), strict=True)))


def held_out() -> None:
    results = []
    for kind, rows, hit in cases(HELD_OUT):
        wrong = learn_judge("real", rows)(rows).wrong
        good = {"good rows flagged": (wrong[~hit] > 0.5).mean(), "good rows over 0.9": (wrong[~hit] > 0.9).mean()}
        many = {"tables with over three of those": (wrong[~hit] > 0.9).sum() > 3}
        slips = {"found": (wrong[hit] > 0.5).mean(), "slips over 0.9": (wrong[hit] > 0.9).mean()}
        results.append({"slip": kind, **slips, **good, **many})
    table = pd.DataFrame(results)
    for by in table["slip"], table["slip"].where(table["slip"] == "untouched", "spoiled"):
        by_slip = table.drop(columns="slip").groupby(by, sort=False)
        print(by_slip.mean().assign(tasks=by_slip.size()).round(4).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"weights": weights, "held_out": held_out}
    for part in sys.argv[1:] or parts:
        parts[part]()
