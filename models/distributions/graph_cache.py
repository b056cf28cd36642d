"""Keep rewritten graphs on disk, since rewriting takes longer than fitting a small model.

The key is the whole graph that is to be rewritten, so two models share an entry only if they ask for the same
computation. Tables and `pm.Data` are taken out before and put back after, so they are neither stored nor reused.
"""

import hashlib
import inspect
import io
import os
import pickle
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
from pytensor.compile.builders import SymbolicOp
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.op import HasInnerGraph, Op
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.scalar.basic import ScalarOp
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.variable import TensorConstant

from inlier.models.aliases import Tensor

type Graph = tuple[list[Tensor], list[Tensor]]
"""Inputs and outputs."""

_FEWEST_NODES = 20
_MOST_FILES, _MOST_BYTES = 1_000, 300_000
_SHORTEST_INDEX = 8
"""Fewer whole numbers may be a shape, which the rewrites have to see."""
_VERSIONED = ("builtins", "numpy", "pymc", "pytensor")
_SETTINGS = ("floatX", "cast_policy", "optimizer_excluding", "optimizer_including", "optimizer_requiring")


class _Listing(NamedTuple):
    """A graph in which each variable goes by its place: the inputs, the constants, then each node's outputs."""

    inputs: list[Any]
    constants: list[tuple[Any, Any]]
    nodes: list[tuple[Op, list[int], list[Any]]]
    outputs: list[int]

    @classmethod
    def of(cls, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> "_Listing":
        given, nodes = set(inputs), list(toposort(outputs, blockers=inputs))
        constants: list[Any] = [part for part in graph_inputs(outputs, inputs) if part not in given]
        results = (part for node in nodes for part in node.outputs)
        places = {part: place for place, part in enumerate([*inputs, *constants, *results])}
        return cls(
            [part.type for part in inputs],
            [(part.type, part.data) for part in constants],
            [(node.op, [places[part] for part in node.inputs], [part.type for part in node.outputs]) for node in nodes],
            [places[part] for part in outputs],
        )

    def graph(self, last_inputs: Sequence[Tensor] = ()) -> Graph:
        """With new inputs, but for the last, which are given and are not returned."""
        inputs = [kind() for kind in self.inputs[: len(self.inputs) - len(last_inputs)]]
        parts = [*inputs, *last_inputs, *(kind.make_constant(data) for kind, data in self.constants)]
        for op, places, kinds in self.nodes:
            parts += Apply(op, [parts[place] for place in places], [kind() for kind in kinds]).outputs
        return inputs, [parts[place] for place in self.outputs]


def rewritten(
    rewrite: Callable[..., Graph], inputs: Sequence[Tensor], outputs: Sequence[Tensor], *options: Any
) -> Graph | None:
    """`rewrite(inputs, outputs, *options)`, or None for a graph that is random, tiny, or not fully described by a key.

    `rewrite` gets the tables as further inputs. It must depend on its arguments alone, and keep the inputs' order.
    """
    given = set(inputs)
    tables = [part for part in graph_inputs(outputs, inputs) if part not in given and _is_table(part)]
    asked = _Listing.of([*inputs, *tables], outputs)
    if len(asked.nodes) < _FEWEST_NODES or any(isinstance(kind, RandomType) for kind in asked.inputs):
        return None
    try:
        key = _key(rewrite, asked, options)
    except Exception:  # It has a loop, or someone's own operation, whose code could change unseen.
        return None
    path = _folder() / key
    with suppress(Exception):  # Whatever is wrong with the file, it is made anew.
        return _read(path).graph(tables)
    answer = _Listing.of(*rewrite(*asked.graph(), *options))
    with suppress(Exception):
        _write(path, answer)
    return answer.graph(tables)


def _folder() -> Path:
    return Path(pytensor.config.base_compiledir, "inlier")


def _is_table(part: Variable) -> bool:
    if not isinstance(part, TensorConstant):
        return not isinstance(part, Constant)
    return part.data.size >= (2 if part.data.dtype.kind == "f" else _SHORTEST_INDEX) and part.unique_value is None


class _KeyWriter(pickle.Pickler):
    """Writes an operation as what PyTensor compares it by, and refuses code that the versions do not fix."""

    def reducer_override(self, thing: Any) -> Any:
        has_own_graph = isinstance(thing, HasInnerGraph) and not isinstance(thing, SymbolicOp)
        is_foreign = isinstance(thing, type | FunctionType) and thing.__module__.partition(".")[0] not in _VERSIONED
        if has_own_graph or is_foreign or isinstance(thing, Variable):
            raise pickle.PicklingError
        if isinstance(thing, Op) and not isinstance(thing, ScalarOp):
            return type(thing), tuple(getattr(thing, name) for name in thing.__props__)  # type: ignore[attr-defined]
        return NotImplemented


def _described(thing: Any) -> bytes:
    writer = _KeyWriter(text := io.BytesIO())
    writer.fast = True  # Else it would matter whether equal things are one object.
    writer.dump(thing)
    return hashlib.sha256(text.getbuffer()).digest()


def _key(rewrite: Callable[..., Graph], graph: _Listing, options: tuple[Any, ...]) -> str:
    name = cache(_described)  # A few operations and types recur.
    return _described(
        [
            [rewrite.__name__, _digest_of_code(inspect.getfile(rewrite)), options],
            [getattr(pytensor.config, setting) for setting in _SETTINGS],
            [name(kind) for kind in graph.inputs],
            [(name(kind), _in_bytes(data)) for kind, data in graph.constants],
            [(name(op), places, [name(kind) for kind in kinds]) for op, places, kinds in graph.nodes],
            graph.outputs,
        ]
    ).hex()


def _in_bytes(data: Any) -> Any:
    return (data.dtype.str, data.shape, data.tobytes()) if type(data) is np.ndarray else data


@cache
def _digest_of_code(file: str) -> bytes:
    versions = " ".join(package.__version__ for package in (np, pm, pytensor)).encode()
    sources = [Path(file), *sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(versions + b"".join(source.read_bytes() for source in sources)).digest()


def _seal(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).hexdigest().encode()


def _read(path: Path) -> _Listing:
    seal, _, content = path.read_bytes().partition(b"\n")
    if seal != _seal(path, content):
        raise ValueError("The file is damaged.")
    return _Listing(*pickle.loads(content))


def _write(path: Path, listing: _Listing) -> None:
    if len(content := pickle.dumps(tuple(listing))) > _MOST_BYTES:
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete_on_close=False) as draft:
        draft.write(_seal(path, content) + b"\n" + content)
        draft.close()
        os.replace(draft.name, path)
    if len(files := list(path.parent.iterdir())) > _MOST_FILES:
        for old in sorted(files, key=os.path.getmtime)[: _MOST_FILES // 4]:
            old.unlink()
