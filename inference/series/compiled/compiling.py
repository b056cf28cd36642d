"""How the sampler's functions are compiled. Unlike the kernels' steps, they allocate arrays and draw random numbers."""

import threading
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

from inlier.inference.kernels.compiling import cached_on_disk
from inlier.models.series import story

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
_SOURCES = Path(__file__).parent, Path(story.__file__)


def helper[F: Callable[..., Any]](function: F) -> F:
    """For what only compiled code calls. It may not allocate, which spares it the counting of references."""
    return register_jitable(_nrt=False, **_OPTIONS)(function)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A helper for inner loops."""
    return register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function)


def allocating[F: Callable[..., Any]](function: F) -> F:
    return register_jitable(**_OPTIONS)(function)


def entry(function: Callable[..., Any]) -> Callable[..., Any]:
    """For what Python calls. It is compiled for the types of its first call, and lets go of the interpreter's lock."""
    compiled: list[Any] = []
    lock = threading.Lock()

    @wraps(function)
    def call(*arguments: Any) -> Any:
        with lock:
            if not compiled:
                compiler = partial(numba.njit, [tuple(map(numba.typeof, arguments))], nogil=True, **_OPTIONS)
                compiled.append(cached_on_disk(compiler, function, function.__name__, *_SOURCES))
        return compiled[0](*arguments)

    return call
