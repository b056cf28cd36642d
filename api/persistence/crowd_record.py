"""All that a fitted `Crowd` holds, and its form in a file. Its priors and its calibration are written down."""

import os
from dataclasses import asdict, dataclass
from typing import Any, Self

import xarray as xr

from inlier.inference.crowd.answers import VoteDiscount
from inlier.models.crowd.story import CrowdPriors
from inlier.persistence.json_forms import pack, unpack
from inlier.persistence.netcdf import SavedFit, write_tree
from inlier.tables.ballots import Ballots

_NAMES, _ARRAYS = ("index", "items", "raters", "classes"), ("codes", "gold", "item_prior")


@dataclass(frozen=True)
class CrowdRecord:
    arguments: dict[str, Any]
    ballots: Ballots
    priors: CrowdPriors
    calibration: VoteDiscount
    idata: xr.DataTree

    def write(self, path: str | os.PathLike[str]) -> None:
        parts = {"params": self.arguments, "priors": asdict(self.priors), "calibration": self.calibration._asdict()}
        parts |= {name: getattr(self.ballots, name) for name in _NAMES}
        header = {"estimator": "Crowd"} | {name: pack(part) for name, part in parts.items()}
        write_tree(self.idata, header, {name: getattr(self.ballots, name) for name in _ARRAYS}, path)

    @classmethod
    def read(cls, saved: SavedFit) -> Self:
        parts = {name: unpack(part) for name, part in saved.header.items()}
        ballots = Ballots(**{name: parts[name] for name in _NAMES}, **{name: saved.arrays[name] for name in _ARRAYS})
        priors, calibration = CrowdPriors(**parts["priors"]), VoteDiscount(**parts["calibration"])
        return cls(parts["params"], ballots, priors, calibration, saved.idata)
