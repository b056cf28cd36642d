"""The words for a column's kind, which `kinds=` and `--kind` take in the audit and the estimators alike."""

import re
from collections.abc import Container, Mapping
from typing import Any

from inlier.models.wording import argument

KINDS = ("quantity", "count", "levels", "category", "code", "clock", "angle", "date", "identifier", "text")
_SYNONYMS = {
    "normal": "quantity",
    "number": "quantity",
    "categorical": "category",
    "binary": "category",
    "set levels": "levels",
    "clock time": "clock",
    "time": "clock",
    "id": "identifier",
    "free text": "text",
}
_MODELS_WORDS = "normal, binary, categorical, count"
# How a model takes each kind that it can use.
AS_FEATURES = {"quantity": "normal", "category": "categorical", "code": "categorical", "count": "count"}
AS_TERMS = AS_FEATURES | {"count": "normal"}


def _word(kind: Any) -> str:
    return re.sub(r"[\s_-]+", " ", str(kind)).strip().lower()


def known_kind(kind: Any, column: Any) -> str:
    """The one of `KINDS` that the user's word means."""
    if (name := _SYNONYMS.get(_word(kind), _word(kind))) not in KINDS:
        raise ValueError(
            f"The kind {kind!r} for {column!r} is none of {', '.join(KINDS)}. A model takes {_MODELS_WORDS}."
        )
    return name


def modelled_kinds(kinds: Mapping[Any, str], columns: Container[Any], usable: Mapping[str, str]) -> dict[Any, str]:
    """How a model takes each column that `kinds` names: as normal, binary, categorical or count."""
    modelled = {}
    for column, word in kinds.items():
        if column not in columns:
            raise ValueError(f"{argument('kinds')} names the column {column!r}, which the table does not have.")
        if (kind := known_kind(word, column)) not in usable:
            raise ValueError(
                f"This model cannot use the kind {word!r}, given for column {column!r}. It takes {_MODELS_WORDS}. "
                "Give one of those, or leave the column out."
            )
        modelled[column] = "binary" if _word(word) == "binary" else usable[kind]
    return modelled
