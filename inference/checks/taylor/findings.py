"""What one part of the Taylor check reports, and the arithmetic that the parts share."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from inlier.models.aliases import Array


@dataclass
class Findings:
    claims: list[dict[str, Any]] = field(default_factory=list)
    points: list[dict[str, Any]] = field(default_factory=list)

    def claim(self, check: str, figure: Any, wanted: str, passed: Any, note: str = "") -> None:
        row = {"check": check, "figure": float(figure), "wanted": wanted, "passed": bool(passed), "note": note}
        self.claims.append(row)

    def at_most(self, check: str, figures: Any, limit: float, note: str = "") -> None:
        """Judged by the worst. NaN fails."""
        worst = np.max(figures)
        self.claim(check, worst, f"≤ {limit:g}", worst <= limit, note)

    def slope(self, check: str, slopes: Any, wanted: int, tolerance: float, note: str = "") -> None:
        """Judged by the seed furthest from the wanted slope. NaN fails."""
        worst = slopes[np.argmax(np.abs(np.subtract(slopes, wanted)))]
        self.claim(check, worst, f"{wanted} ± {tolerance:g}", abs(worst - wanted) <= tolerance, note)

    def curve(self, panel: str, series: str, x: Any, y: Any, seed: int = 0) -> None:
        self.points += [
            {"panel": panel, "series": series, "seed": seed, "x": float(across), "y": float(up)}
            for across, up in zip(x, y, strict=True)
        ]


def log_log_slope(x: Array, y: Array) -> float:
    """NaN unless there are three or more points, all positive."""
    if len(x) < 3 or not (np.isfinite(y) & (y > 0)).all():
        return np.nan
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def rounding_error(log_likelihood: Any, entries: int) -> Any:
    """A bound on the error of a sum of logs. It grows as n and not √n, since every entry rounds e alike."""
    return 2 * np.finfo(float).eps * (np.abs(log_likelihood) + entries)
