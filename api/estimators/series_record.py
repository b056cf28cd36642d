"""The fits of a panel's series as a few flat arrays, however many series there are."""

from collections.abc import Iterator
from typing import Any, get_type_hints

import numpy as np

from inlier.inference.series.fitting import SeriesFit
from inlier.models.aliases import Array


def as_arrays(fits: list[SeriesFit]) -> dict[str, Array]:
    """Each field is stored under its path, such as `setting_seasons_waves`, with its shapes beside it."""
    fields, arrays = [dict(_fields(fit, "")) for fit in fits], {}
    for name in fields[0]:
        arrays[name] = np.concatenate([np.ravel(own[name]) for own in fields])
        arrays[f"{name}_shapes"] = np.array([(np.size(own[name]), *np.shape(own[name])) for own in fields])
    return arrays


def from_arrays(arrays: dict[str, Array]) -> list[SeriesFit]:
    return _rebuilt(SeriesFit, "", arrays)


def _fields(whole: Any, path: str) -> Iterator[tuple[str, Any]]:
    for name, value in whole._asdict().items():
        yield from _fields(value, f"{path}{name}_") if isinstance(value, tuple) else [(path + name, value)]


def _rebuilt(kind: Any, path: str, arrays: dict[str, Array]) -> list[Any]:
    columns = []
    for name, hint in get_type_hints(kind).items():
        if hasattr(hint, "_fields"):
            columns.append(_rebuilt(hint, f"{path}{name}_", arrays))
            continue
        shapes = arrays[f"{path}{name}_shapes"]
        parts = zip(np.split(arrays[path + name], shapes[:-1, 0].cumsum()), shapes[:, 1:], strict=True)
        columns.append([part.reshape(shape).copy() if len(shape) else hint(part.item()) for part, shape in parts])
    return [kind(*fields) for fields in zip(*columns, strict=True)]
