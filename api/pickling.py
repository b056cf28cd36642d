"""Pickles that name no class of inlier's but the public one, so that they outlast any change to its internals."""

from collections.abc import Collection
from typing import Any, ClassVar

from inlier.migrations.pickles import take_old_record
from inlier.persistence.record import FORMAT_VERSION, Record, refuse_newer

_KEY = "inlier_stored"


class PickledAsRecord:
    """The pickle has the record in place of the private state, and every other attribute as it is."""

    _private_state: ClassVar[Collection[str]]
    """The attributes that `_restore` sets."""

    def _to_record(self) -> Record:
        raise NotImplementedError

    def _restore(self, record: Record) -> None:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in self._private_state}
        has_private_state = len(state) < len(vars(self))
        return state | {_KEY: (FORMAT_VERSION, *self._to_record())} if has_private_state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if _KEY in state:
            version, *parts = state.pop(_KEY)
            refuse_newer(version, "This pickle")
            record: Record | None = Record(*parts)
        else:
            record = take_old_record(state)
        vars(self).update(state)
        if record:
            self._restore(record)
