"""The ways in which a number goes wrong. Those that can be undone work on arrays and on tensors alike."""

from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array

NINES = (-9, 99, -99, 999, -999, 9999, -9999, 99999, -99999)
STAND_INS = (0, -1, *NINES)
"""What people write for "unknown"."""
DECIMAL_FACTORS = (10.0, 0.1, 100.0, 0.01, 1000.0, 0.001)
_FACTORS_IN_WORDS = {10: "ten", 100: "a hundred", 1000: "a thousand"}


class SlipKind(StrEnum):
    ANY_VALUE = "any value"
    OTHER_ROW = "another row's value"
    NOISE = "extra noise"
    STAND_IN = "stand-in"
    DECIMAL = "decimal point"
    UNIT = "other unit"
    SIGN = "sign"
    OFFSET = "offset"
    DIGIT = "extra digit"
    REVERSED = "successes for failures"


class Slip(NamedTuple):
    """What is written in place of the true value.

    any value               a draw from a distribution far wider than the data
    another row's value     the true value of a row picked at random
    extra noise             the true value, with errors `size` times as wide
    stand-in                `size`, whatever the true value
    decimal point, unit     the true value times `size`
    sign                    the true value times −1, which is its `size`
    offset                  the true value plus `size`
    extra digit             ten times a count, plus a digit that is 0 more often than not
    successes for failures  the trials less the successes, or 1 less a share
    """

    kind: SlipKind
    size: float = 0.0

    @property
    def rescales(self) -> bool:
        return self.kind in (SlipKind.DECIMAL, SlipKind.UNIT, SlipKind.SIGN)

    @property
    def can_be_undone(self) -> bool:
        return self.rescales or self.kind in (SlipKind.OFFSET, SlipKind.DIGIT, SlipKind.REVERSED)

    def undo(self, y: Any, whole: Any = 1) -> Any:
        """The true value. `whole` is the number of trials, or 1 for a share."""
        if self.rescales:
            return y / self.size
        if self.kind == SlipKind.DIGIT:
            return y // 10
        return whole - y if self.kind == SlipKind.REVERSED else y - self.size

    def log_factor(self, y: Any) -> Any:
        """What turns the log density of `undo(y)` as a good value into that of `y` under this slip."""
        if self.kind == SlipKind.DIGIT:
            return np.log(0.05) + np.log(11.0) * (y % 10 < 1)
        return -np.log(abs(self.size)) if self.rescales else 0.0

    def spoil(self, true: Array, rng: np.random.Generator, whole: Any = 1) -> Array:
        """The reverse of `undo`."""
        if self.rescales:
            return true * self.size
        if self.kind == SlipKind.DIGIT:
            return 10 * true + rng.integers(10, size=true.shape) * (rng.random(true.shape) < 0.5)
        return whole - true if self.kind == SlipKind.REVERSED else true + self.size

    def in_words(self, count: int) -> str:
        """Such as "14 values look ten times too large"."""
        subject = "1 value looks" if count == 1 else f"{count:,} values look"
        if self.rescales:
            times = max(self.size, 1 / self.size)
            spelled = _FACTORS_IN_WORDS.get(round(times)) if self.kind == SlipKind.DECIMAL else f"about {times:.3g}"
            return f"{subject} {spelled} times too {'large' if self.size > 1 else 'small'}"
        looks = {
            SlipKind.ANY_VALUE: "unrelated to the rest",
            SlipKind.OTHER_ROW: "like another row's",
            SlipKind.NOISE: "far noisier than the rest",
            SlipKind.STAND_IN: f"like {self.size:g} written for an unknown",
            SlipKind.OFFSET: f"about {abs(self.size):.3g} too {'high' if self.size > 0 else 'low'}",
            SlipKind.DIGIT: "one digit too long",
            SlipKind.REVERSED: "like failures written for successes",
        }
        return f"{subject} {looks[self.kind]}"
