"""A column that nearly always holds one value, such as a fee, and so has no spread to measure its exceptions by."""

import numpy as np
from scipy.stats import norm

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.ledger import MEASURES, Field, Ledger, Rule, put_numbers
from inlier.auditing.core.scales import set_levels

_WRONG_EXCEPTIONS = 0.2
_HONEST_SPREAD, _WRONG_SPREAD = 1.0, 4.0
"""Of the log of an exception's ratio to the usual value. An honest one is mostly of the same order of size."""


def check_usual_values(ledger: Ledger) -> None:
    for column in ledger.of_kind(*MEASURES):
        levels = set_levels(column.x[ledger.learned])
        # Where the usual value is 0, nothing says how large the others should be.
        if len(levels) == 1 and levels[0] != 0 and column not in ledger.moved:
            _check(ledger, column, levels[0])


def _check(ledger: Ledger, column: Field, usual: float) -> None:
    rows = np.flatnonzero((column.x / usual > 0) & (column.x != usual))
    size = np.log(column.x[rows] / usual)
    ordered = np.sort(size)
    of_like_size = np.searchsorted(ordered, size + _HONEST_SPREAD) - np.searchsorted(ordered, size - _HONEST_SPREAD)
    log_ratio = norm.logpdf(size, scale=_WRONG_SPREAD) - norm.logpdf(size, scale=_HONEST_SPREAD)
    # Several exceptions of one size are likelier to be another tariff than as many slips.
    proba = posterior_proba(_WRONG_EXCEPTIONS, log_ratio) * 0.99 / of_like_size
    filled, obeying = int((~np.isnan(column.x)).sum()), int((column.x == usual).sum())
    reason = f"{obeying:,} of {filled:,} rows have {column} of {column.number(usual)}, and this is far from it"
    new = ledger.blame(column, rows, proba, "usual value", lambda _: (column.spell(usual), reason))
    if new.any():
        ledger.rules.append(Rule("usual value", f"{column} is {column.number(usual)}", filled, obeying))
        put_numbers(column, rows[new], usual)
