"""Dates written in digits, as the moments that `parse_dates` would make of them.

Fingerprints hash these, so this grammar is frozen, while that of `inlier.tables.dates` may grow.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inlier.models.aliases import Array

NO_MOMENT = np.iinfo(np.int64).min  # As NumPy stores NaT.

_TIME = (
    r"(?:[T ](?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.(?P<fraction>\d{1,6})\d*)?)?"
    r" ?(?:Z|UTC|(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_YEAR_FIRST = r"^(?P<year>\d{4})[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?" + _TIME
_YEAR_LAST = r"^(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.](?P<year>\d{4})" + _TIME


def moments(texts: pa.Array, other_way: bool = False) -> Array:
    """Microseconds since 1970, in UTC where a zone is given; `NO_MOMENT` for other text.

    01/02/2024 has the order that most of the texts need, or with `other_way` the other.
    """
    found = np.full(len(texts), NO_MOMENT)
    for pattern in (_YEAR_FIRST, _YEAR_LAST):
        parts = pc.extract_regex(texts, pattern)
        at = np.flatnonzero(parts.is_valid().to_numpy(zero_copy_only=False))
        found[at] = _from_parts(parts.take(at), pattern is _YEAR_LAST, other_way)
    return found


def _from_parts(parts: pa.StructArray, either_order: bool, other_way: bool) -> Array:
    def number(name: str, absent: str = "0") -> Array:
        return pc.utf8_lpad(parts.field(name), 1, absent).cast(pa.int64()).to_numpy()

    month, day = number("month"), number("day", absent="1")
    if either_order and ((month > 12).sum() > (day > 12).sum()) != other_way:
        month, day = day, month
    months = ((number("year") - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    exists = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    west = pc.equal(parts.field("sign"), "-").to_numpy(zero_copy_only=False)
    zone = np.where(west, -1, 1) * (60 * number("zone_hour") + number("zone_minute"))
    minutes = days.view(np.int64) * 1440 + 60 * number("hour") + number("minute") - zone
    fraction = pc.utf8_rpad(parts.field("fraction"), 6, "0").cast(pa.int64()).to_numpy()
    return np.where(exists, (60 * minutes + number("second")) * 1_000_000 + fraction, NO_MOMENT)
