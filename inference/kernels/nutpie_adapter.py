"""Hand a program to nutpie as a C function, so that its chains never call Python or wait for the interpreter's lock.

This is the only file that uses nutpie's private interface. pyproject.toml holds nutpie to the minor version that it
was written for, and tests/inference/kernels/test_nutpie_adapter.py fails if the interface changes.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from inlier.inference.kernels.blocks import filled, zeros
from inlier.inference.kernels.compiling import loader, native, words
from inlier.inference.kernels.numerics import add_combination, add_multiple, add_projections, fill
from inlier.inference.kernels.tape import Program, follow
from inlier.models.aliases import Array

_NOT_FINITE = 4
"""nutpie counts a positive code as a divergence, and goes on."""
_FLOATS = types.CPointer(types.float64)
LOG_DENSITY = types.int64(types.uint64, _FLOATS, _FLOATS, _FLOATS, types.int64)
EXPAND = types.int64(types.uint64, types.uint64, _FLOATS, _FLOATS, types.int64)
"""In both, the last argument is the address of the user's data."""
_KINDS = [types.int64[:, ::1], types.float64[:, ::1], *[types.float64[::1]] * 4]
_load = loader(_KINDS)


def _log_density(size: int, at: Any, slopes: Any, value: Any, data: int) -> int:
    instructions, axes, origin, point, gradient, z = _load(data)
    count = len(origin)
    for i in range(count):
        z[i], point[i] = at[i], origin[i]
    if len(axes):
        add_combination(z, axes, 0, point, count)
    else:
        add_multiple(1.0, z, point, count)
    value[0] = check = follow(instructions)
    by_z = z
    fill(by_z, 0.0, count)
    if len(axes):
        add_projections(gradient, axes, 0, by_z, count)
    else:
        add_multiple(1.0, gradient, by_z, count)
    for i in range(count):
        slopes[i] = by_z[i]
        check += by_z[i]
    return 0 if np.isfinite(check) else _NOT_FINITE


def _keep_draw(size: int, kept_size: int, at: Any, kept: Any, data: int) -> int:
    for i in range(size):
        kept[i] = at[i]
    return 0


@cache
def _functions() -> tuple[Any, Any]:
    return native(_log_density, LOG_DENSITY), native(_keep_draw, EXPAND)


def nutpie_model(program: Program, origin: Array, root: Array | None) -> Any:
    """For one chain, which starts at z = 0. Its draws are the variable `z`."""
    from nutpie.compile_pymc import CompiledPyMCModel

    size, (log_density, keep_draw) = len(origin), _functions()
    axes = np.empty((0, size)) if root is None else filled(root.T, size, size)
    arrays = program.instructions(), axes, filled(origin, size), program.point, program.gradient, zeros(size)
    return CompiledPyMCModel(
        dims={},
        compiled_logp_func=log_density,
        compiled_expand_func=keep_draw,
        initial_point_func=lambda seed: np.zeros(size),
        shared_data={},
        shared_var_keys={},
        user_data=words(_KINDS, arrays),
        n_expanded=size,
        shape_info=(["z"], [slice(0, size)], [(size,)]),
        logp_func=(program, arrays),  # Never called. It keeps alive the memory that the addresses point to.
        expand_func=None,
        _n_dim=size,
        _shapes={"z": (size,)},
        _coords={},
    )
