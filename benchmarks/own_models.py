"""One line of `tolerant` on ten models with spoiled data, beside the plain model on the same data.

Each figure is the furthest that a compared parameter's mean lies from the plain fit's on the clean data, in that
fit's posterior sds. Name some models to run only those.
"""

import logging
import sys
import warnings

import pandas as pd
from ten_models import COMPARED

import inlier


def shift(idata, reference, names):
    draws, wanted = idata["posterior"].to_dataset()[names], reference["posterior"].to_dataset()[names]
    over = ("chain", "draw")
    return max(float(gap.max()) for gap in (abs(draws.mean(over) - wanted.mean(over)) / wanted.std(over)).values())


def sample(model):
    return inlier.fit(model, "nuts", random_seed=0, predictive=False, log_likelihood=False, log_prior=False)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    rows = {}
    for case, names in COMPARED.items():
        if sys.argv[1:] and case.__name__ not in sys.argv[1:]:
            continue
        reference, clean, spoiled = map(
            sample, (case(False), inlier.tolerant(case(False)), inlier.tolerant(case(True)))
        )
        try:
            plain = shift(sample(case(True)), reference, names)
        except ValueError:  # A negative time has no density.
            plain = float("inf")
        rows[case.__name__] = {
            "plain, spoiled": plain,
            "tolerant, spoiled": shift(spoiled, reference, names),
            "tolerant, clean": shift(clean, reference, names),
            "flags, spoiled": int((spoiled["outliers"]["y"] > 0.5).sum()),
            "flags, clean": int((clean["outliers"]["y"] > 0.5).sum()),
            "rows": spoiled["outliers"]["y"].size,
            "converged": sum(fit.attrs["converged"] for fit in (clean, spoiled)),
        }
        print(case.__name__, rows[case.__name__], clean.attrs["verdict"], spoiled.attrs["verdict"], file=sys.stderr)
    print(pd.DataFrame.from_dict(rows, orient="index").round(2).to_string())
