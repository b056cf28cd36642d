"""Find the scales of a model's random effects, which the joint mode does not estimate."""

from collections.abc import Mapping

import pymc as pm
from pytensor.compile import ViewOp
from pytensor.graph.traversal import ancestors
from pytensor.scalar import Mul
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import Reshape, SpecifyShape
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor

from inlier.inference.verdict import Remark
from inlier.models.aliases import Tensor
from inlier.models.tolerance.graphs import parameters_of
from inlier.models.wording import setting

_FEWEST_EFFECTS = 3
_REARRANGING = (AdvancedSubtensor, CumOp, DimShuffle, Reshape, SpecifyShape, Subtensor, ViewOp)


def scales_of_effects(model: pm.Model, sizes: Mapping[str, int]) -> list[str]:
    """Those in the prior of a vector of effects, and those that multiply one. `sizes` are of the free variables."""
    effects = {rv for rv in model.free_RVs if sizes[rv.name] >= _FEWEST_EFFECTS}
    scales = {one: [rv for rv in parameters_of(one, model) if model.rvs_to_transforms[rv]] for one in effects}
    found = [rv for own in scales.values() for rv in own]
    # What multiplies an effect that has a scale of its own, as a curve does its height, is no scale.
    unscaled = (rv for rv in effects if not scales[rv])
    unbounded = {rv for rv in unscaled if model.rvs_to_transforms[rv] is None or rv.owner.op.ndim_supp}
    for part in ancestors([*model.basic_RVs, *model.potentials]):
        if _is_product(part) and any(_effect_behind(factor, model) in unbounded for factor in part.owner.inputs):
            others = [factor for factor in part.owner.inputs if _effect_behind(factor, model) not in unbounded]
            found += [rv for factor in others for rv in _free_in(factor, model)]
    return [rv.name for rv in model.free_RVs if rv in found]


def remark_on_scales(names: list[str]) -> Remark:
    return Remark(
        "approximate",
        f"The model has random effects, and the mode is no estimate of their scale ({', '.join(names)}): it can be "
        "several times too large or too small.",
        f"Use {setting(method='nuts')} for that.",
    )


def _is_product(tensor: Tensor) -> bool:
    op = tensor.owner and tensor.owner.op
    if isinstance(op, Elemwise):
        return isinstance(op.scalar_op, Mul)
    return isinstance(op.core_op if isinstance(op, Blockwise) else op, Dot)


def _free_in(tensor: Tensor, model: pm.Model) -> list[Tensor]:
    return [tensor] if tensor in model.free_RVs else parameters_of(tensor, model)


def _effect_behind(tensor: Tensor, model: pm.Model) -> Tensor | None:
    """The free variable of which the tensor is a fixed linear function, such as `z[group]` or `basis @ z`."""
    if tensor in model.free_RVs or tensor.owner is None:
        return tensor if tensor.owner else None
    if isinstance(tensor.owner.op, _REARRANGING):
        return _effect_behind(tensor.owner.inputs[0], model)
    random = [factor for factor in tensor.owner.inputs if _free_in(factor, model)] if _is_product(tensor) else []
    return _effect_behind(random[0], model) if len(random) == 1 else None
