"""What a fit chooses or learns before its story is made. A saved fit keeps it, so later releases answer the same."""

from dataclasses import asdict, dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np

from inlier.inference.zoo.held_out import Round
from inlier.models.aliases import Array
from inlier.models.families.junk_clusters import Cluster
from inlier.models.families.pilot_lines import Pilot
from inlier.models.judge.judge import Judge
from inlier.models.judge.plain import as_plain, from_plain
from inlier.models.priors.column_summary import ColumnSummary


@dataclass
class Defaults:
    """Each is None until an estimator needs it, and is then set once."""

    # The judge's stage, which a strict fit skips.
    summary: ColumnSummary | None = None
    """The columns' summary, allowing for ties and skew."""
    least_dof: Array | None = None
    category_shares: dict[str, Array] | None = None
    """By a discrete column's place, the chance of each category in an outlying cell. None for equal chances."""
    clusters: list[Cluster] | None = None
    judge: Judge | None = None
    widening: Array | None = None
    """Of a judged line's errors, in rows with a filled-in predictor."""
    pilot: Pilot | None = None
    held_out: Round | None = None
    """The round of cross-fitting that judges the labels."""
    held_out_before: Round | None = None
    """The round that advised that one's fit, if there was one."""

    # Values that the user left open.
    scale: Array | float | None = None
    bandwidth: Array | None = None
    exact_columns: int | None = None
    unidentified_rate: float | None = None
    stray_shares: Array | None = None
    strays_follow_class_weights: bool = False
    """In place of `stray_shares`."""

    # What the fit's answers need, and cannot always work out again.
    rows: int | None = None
    class_sizes: Array | None = None
    judging_draws: list[int] | None = None
    centres: Array | None = None

    def to_plain(self) -> dict[str, Any]:
        """Numbers and arrays, and dicts of them."""
        plain = {name: value for name, value in vars(self).items() if value is not None}
        if plain.pop("strays_follow_class_weights"):
            plain["stray_shares"] = None
        if self.summary is not None:
            plain["summary"] = asdict(self.summary)
        if self.judge:
            plain["judge"] = [as_plain(self.judge)]  # A dict here is taken to hold arrays alone.
        if self.pilot:
            plain["pilot"] = self.pilot._asdict()
        if self.clusters is not None:
            plain["clusters"] = {
                f"{name}s": np.array([getattr(one, name) for one in self.clusters]) for name in Cluster._fields
            }
        if self.held_out:
            plain["held_out"] = self.held_out.arrays()
            plain["held_out_before"] = self.held_out_before.arrays() if self.held_out_before else {}
        return plain

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        readers: dict[str, Any] = {
            "summary": lambda own: ColumnSummary(**own),
            "judge": lambda own: from_plain(own[0]),
            "pilot": lambda own: Pilot(**own),
            "clusters": lambda own: list(map(Cluster, own["means"], own["covariances"], own.get("chances", repeat(1)))),
            "held_out": Round.from_arrays,
            "held_out_before": lambda own: Round.from_arrays(own) if own else None,
        }
        typed = plain | {name: read(plain[name]) for name, read in readers.items() if name in plain}
        return cls(**typed, strays_follow_class_weights="stray_shares" in plain and plain["stray_shares"] is None)
