"""What the verdict says of a model's coins."""

from collections.abc import Iterator

import pymc as pm
import xarray as xr

from inlier.inference.pymc.probabilities import likeliest_slips
from inlier.inference.verdict import Remark
from inlier.models.tolerance.coins import contaminations_of
from inlier.models.tolerance.graphs import evaluated

_SUSPECT_SHARE = 0.25
_FEWEST_SUSPECT = 4


def remarks_on_coins(model: pm.Model, idata: xr.DataTree) -> Iterator[Remark]:
    for found in contaminations_of(model):
        if (rate := model.named_vars.get(f"{found.name}_rate")) is None or "outliers" not in idata.children:
            continue
        if rate in model.data_vars and rate.ndim == 0:
            yield Remark("model", f"{rate.name} is fixed at {evaluated(rate):g}, and is no finding.")
        proba = idata["outliers"][found.name]
        flagged, judged = int((proba > 0.5).sum()), int(proba.count())
        if flagged and (slips := likeliest_slips(model, found, idata["posterior"].to_dataset())):
            looks = ", and ".join(slip.in_words(count) for slip, count in slips.most_common())
            yield Remark("slips", f"In {found.name}, {looks}.")
        if flagged >= max(_SUSPECT_SHARE * judged, _FEWEST_SUSPECT):
            yield Remark(
                "high_rate",
                f"{flagged:,} of the {judged:,} coins of {found.name} are likelier tails than heads. So many flags are "
                "suspect: the model may not describe its good data.",
            )
