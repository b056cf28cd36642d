"""What a fit has to tell its user: whether it converged, and a list of remarks."""

import json
import os
import sys
import warnings
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Literal, Self

from sklearn.exceptions import ConvergenceWarning

if TYPE_CHECKING:
    import xarray as xr

# So that a warning points at the user's line. In a checkout, `inlier.inference` is not inside the folder of `inlier`.
OUR_FOLDERS = tuple(path + os.sep for name in ("inlier", "inlier.inference") for path in sys.modules[name].__path__)

type Code = Literal[
    "converged",
    "no_maximum",
    "r_hat",
    "ess",
    "divergences",
    "unusable_draws",
    "rerun",
    "other_modes",
    "two_readings",
    "boundary",
    "slips",
    "high_rate",
    "suspect_flags",
    "lacks",
    "leverage",
    "unidentified",
    "approximate",
    "incomplete",
    "model",
    "data",
]
"""Users' programs branch on these. docs/inference.md says what each means."""


@dataclass(frozen=True)
class Remark:
    code: Code
    sentence: str
    advice: str = ""

    @property
    def text(self) -> str:
        return f"{self.sentence} {self.advice}" if self.advice else self.sentence


@dataclass(frozen=True)
class Verdict:
    converged: bool
    remarks: tuple[Remark, ...]
    """The first says whether the fit converged."""

    @classmethod
    def success(cls, sentence: str) -> Self:
        return cls(True, (Remark("converged", sentence),))

    @classmethod
    def failure(cls, first: Remark, *others: Remark) -> Self:
        """Each sentence is given as a clause, to follow "Not converged:" or "Also,"."""
        opening = Remark(first.code, f"Not converged: {first.sentence}", first.advice)
        return cls(False, (opening, *(Remark(one.code, f"Also, {one.sentence}", one.advice) for one in others)))

    @classmethod
    def of(cls, idata: "xr.DataTree") -> Self:
        """The one that `record` has left there."""
        return cls(bool(idata.attrs["converged"]), tuple(Remark(**one) for one in json.loads(idata.attrs["remarks"])))

    @property
    def text(self) -> str:
        return " ".join(remark.text for remark in self.remarks)

    def followed_by(self, *remarks: Remark | None) -> Self:
        return type(self)(self.converged, (*self.remarks, *filter(None, remarks)))

    def record(self, idata: "xr.DataTree") -> None:
        """Keep it with the fit, as values that netCDF can hold, and warn if the fit did not converge."""
        remarks = json.dumps([asdict(remark) for remark in self.remarks])
        idata.attrs.update(converged=int(self.converged), verdict=self.text, remarks=remarks)
        if not self.converged:
            warnings.warn(self.text, ConvergenceWarning, stacklevel=2, skip_file_prefixes=OUR_FOLDERS)
