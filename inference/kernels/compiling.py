"""Compile a function of arrays into a step, which machine code can call by its address.

Steps allocate nothing and check no bounds. Each loop over rows runs along a one-dimensional view, which is what lets
the compiler use vector instructions.
"""

import hashlib
import pickle
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, NamedTuple, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

from inlier.models.aliases import Array
from inlier.models.wording import setting

Vector = Annotated[Array, types.float64[::1]]
Matrix = Annotated[Array, types.float64[:, ::1]]
Cube = Annotated[Array, types.float64[:, :, ::1]]
Indices = Annotated[Array, types.int64[::1]]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "_nrt": False}
_SOURCES = Path(__file__).parent
_WORD = ir.IntType(64)


class RowBlock(NamedTuple):
    """Some rows that share a given label. A step whose first argument is a block gets each in turn."""

    number: int
    rows: int
    label: int
    first_class: int
    end_class: int


_BLOCK = types.NamedUniTuple(types.int64, len(RowBlock._fields), RowBlock)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """For what steps share. It stays a Python function too."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


@cache
def _digest(*sources: Path) -> str:
    files = (path for source in sources for path in (sorted(source.rglob("*.py")) if source.is_dir() else [source]))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


def cached_on_disk(compiler: Callable[..., Any], function: Any, name: str, *sources: Path, **names: Any) -> Any:
    """`compiler(cache=...)` is a decorator of numba's that compiles at once. `names` join the globals of `function`.

    numba watches only a function's own file, so the cached name holds a digest of the files or folders `sources`.
    """
    twin = FunctionType(function.__code__, function.__globals__ | names)
    twin.__qualname__ = f"{name}_{_digest(*sources)}"
    try:
        return compiler(cache=True)(twin)
    except (EOFError, pickle.UnpicklingError):  # A crash or a full disk cut a file of the cache short.
        FunctionCache(twin).flush()
        return compiler(cache=True)(twin)
    except (RuntimeError, OSError):  # No folder can be written, or the disk is full, so each process compiles anew.
        return compiler(cache=False)(twin)


def native(function: Any, signature: Any, name: str = "", **names: Any) -> Any:
    """A C function, cached on disk."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise ValueError(
            "NUTS needs numba for this model, but NUMBA_DISABLE_JIT is set. Unset it, or use "
            f"{setting(method='laplace')}."
        )
    compiler = partial(numba.cfunc, signature, **_OPTIONS)
    return cached_on_disk(compiler, function, name or function.__name__, _SOURCES, **names)


def loader(kinds: list[Any]) -> Any:
    """A compiled function from the address of some `words` to the tuple of values that they describe."""
    result = types.Tuple(kinds)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.inttoptr(arguments[0], _WORD.as_pointer())
        read = (builder.load(builder.gep(start, [_WORD(place)])) for place in range(2**16))

        def value(kind: Any) -> Any:
            if kind == _BLOCK:
                return context.make_tuple(builder, kind, [next(read) for _ in RowBlock._fields])
            if not isinstance(kind, types.Array):
                return next(read)
            array = context.make_array(kind)(context, builder)
            data, shape = builder.inttoptr(next(read), array.data.type), [next(read) for _ in range(kind.ndim)]
            strides = [_WORD(8)]
            for length in shape[:0:-1]:
                strides.insert(0, builder.mul(strides[0], length))
            context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=_WORD(8), meminfo=None)
            return array._getvalue()

        return context.make_tuple(builder, result, [value(kind) for kind in kinds])

    return intrinsic(lambda typing, address: (result(types.int64), generate))


def words(kinds: list[Any], values: tuple[Any, ...]) -> Array:
    """An array is described by its address and shape, and a whole number by itself. The caller keeps the arrays."""
    described: list[int] = []
    for kind, value in zip(kinds, values, strict=True):
        if isinstance(kind, types.Array):
            if (value.ndim, value.dtype.name, value.flags.c_contiguous) != (kind.ndim, kind.dtype.name, True):
                raise TypeError(f"A step needs {kind}, not {value.dtype} of shape {value.shape}, or in another order.")
            described += value.ctypes.data, *value.shape
        else:
            described.append(value)
    return np.array(described, np.int64)


@intrinsic
def call(typing: Any, function: Any, arguments: Any, block: Any) -> Any:
    """Run the step at the address `function`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = ir.FunctionType(ir.DoubleType(), [_WORD, _WORD]).as_pointer()
        return builder.call(builder.inttoptr(values[0], pointer), values[1:])

    return types.float64(types.int64, types.int64, types.int64), generate


# `native` gives each step's own values to these three.
_body: Any = None
_load_block: Any = None
_load: Any = None


def _on_block(arguments: int, block: int) -> float:
    return _body(_load_block(block)[0], *_load(arguments))


def _alone(arguments: int, block: int) -> float:
    return _body(*_load(arguments))


class Call(NamedTuple):
    """A step with its arguments."""

    address: int
    words: Array
    arguments: tuple[Any, ...]


class Step:
    """Decorates a function that returns its term of the log posterior. Calling it only binds the arguments."""

    def __init__(self, function: Callable[..., float]) -> None:
        hints = get_type_hints(function, include_extras=True)
        del hints["return"]
        self._function, self._takes_block = function, hints.pop("block", None) is RowBlock
        self._kinds = [types.int64 if hint is int else hint.__metadata__[0] for hint in hints.values()]

    @cached_property
    def compiled(self) -> Any:
        function = self._function
        name = f"{function.__module__.rpartition('.')[2]}_{function.__name__}"
        parts = {"_body": inlined(function), "_load": loader(self._kinds), "_load_block": loader([_BLOCK])}
        return native(_on_block if self._takes_block else _alone, "float64(int64, int64)", name, **parts)

    def __call__(self, *arguments: Any) -> Call:
        return Call(self.compiled.address, words(self._kinds, arguments), arguments)

    def run(self, *arguments: Any) -> float:
        """At once, for a step that takes no block."""
        bound = self(*arguments)
        return self.compiled.ctypes(bound.words.ctypes.data, 0)
