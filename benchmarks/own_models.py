"""One line of `tolerant` on ten models with spoiled data, beside the plain model and a Student-t.

A shift is the furthest that a compared parameter's mean lies from the same method's fit to the clean data, in that
fit's posterior sds. "clean" is the tolerant fit's shift from the plain one. Name some models to run only those.
"""

import logging
import sys
import warnings

import pandas as pd
from ten_models import COMPARED, NEED_NUTS, NORMAL

import inlier

LEAN = {"predictive": False, "log_likelihood": False, "log_prior": False, "n_jobs": 1}


def shift(idata, reference, names):
    draws, wanted = idata["posterior"].to_dataset()[names], reference["posterior"].to_dataset()[names]
    over = ("chain", "draw")
    return max(float(gap.max()) for gap in (abs(draws.mean(over) - wanted.mean(over)) / wanted.std(over)).values())


def measure(case, names):
    def sample(model):
        method = "nuts" if case in NEED_NUTS else "laplace"
        return inlier.fit(model, method, draws=500, chains=2, random_seed=0, **LEAN)

    plain, clean, spoiled = map(sample, (case(False), inlier.tolerant(case(False)), inlier.tolerant(case(True))))
    try:
        row = {"plain": shift(sample(case(True)), plain, names)}
    except ValueError:  # A negative time has no density.
        row = {"plain": float("inf")}
    row |= {"tolerant": shift(spoiled, clean, names), "clean": shift(clean, plain, names)}
    fits = {"clean": clean, "spoiled": spoiled}
    if case in NORMAL:
        student = sample(case(False, student=True))
        fits["moderate"] = sample(inlier.tolerant(case(True, moderately=True)))
        row["t"] = shift(sample(case(True, student=True)), student, names)
        row["tolerant, moderate"] = shift(fits["moderate"], clean, names)
        row["t, moderate"] = shift(sample(case(True, moderately=True, student=True)), student, names)
    row |= {f"flags, {data}": int((fit["outliers"]["y"] > 0.5).sum()) for data, fit in fits.items()}
    print(case.__name__, row, *(fit.attrs["verdict"] for fit in fits.values()), sep="\n  ", file=sys.stderr)
    return row


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    cases = [case for case in COMPARED if case.__name__ in sys.argv[1:] or not sys.argv[1:]]
    rows = {case.__name__: measure(case, COMPARED[case]) for case in cases}
    print(pd.DataFrame.from_dict(rows, orient="index").round(2).to_string())
