"""A judge as plain values, for a saved fit. Renaming a class or a field that is written here changes the format."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from inlier.models.judge.judge import Judge, WeighedReading
from inlier.models.judge.noise import ErrorShape
from inlier.models.judge.reading import OtherRows, Reading, WildValues
from inlier.models.judge.scale import LatentScale
from inlier.models.judge.terms import JudgeTerms
from inlier.models.slips import Slip, SlipKind

_PARTS: dict[str, Any] = {
    part.__name__: part
    for part in (Judge, JudgeTerms, WildValues, WeighedReading, Reading, LatentScale, Slip, ErrorShape, OtherRows)
}


def as_plain(part: Any) -> Any:
    if type(part) in _PARTS.values():
        names = [field.name for field in fields(part)] if is_dataclass(part) else part._fields
        return {"part": type(part).__name__} | {name: as_plain(getattr(part, name)) for name in names}
    if isinstance(part, tuple | list):
        return [as_plain(item) for item in part]
    if isinstance(part, np.ndarray):
        return {"shape": list(part.shape), "numbers": part.ravel()}
    return part.value if isinstance(part, SlipKind) else part.item() if isinstance(part, np.generic) else part


def from_plain(form: Any) -> Any:
    match form:
        case {"part": "Slip", "kind": kind, "size": size}:
            return Slip(SlipKind(kind), size)
        case {"part": name, **values}:
            return _PARTS[name](**{str(field): from_plain(value) for field, value in values.items()})
        case {"shape": shape, "numbers": numbers}:
            return np.reshape(numbers, shape)
        case list():
            return tuple(map(from_plain, form))
    return form
