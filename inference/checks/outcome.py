"""What a check hands back."""

from typing import NamedTuple

import pandas as pd


class Outcome(NamedTuple):
    table: pd.DataFrame
    """One row a claim, with the columns `check`, `figure`, `wanted` and `passed`, and any that explain them."""
    curves: pd.DataFrame
    """The measurements behind the claims, in long form, for the plot."""
    left_out: tuple[str, ...] = ()
    """The claims that do not apply to this model, each with the reason."""
