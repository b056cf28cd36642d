"""The transform of a latent variable that has been given a coin."""

from typing import Any

from pymc.distributions.transforms import _default_transform
from pymc.logprob.transforms import Transform

from inlier.models.aliases import Tensor
from inlier.models.distributions.densities import sum_by_group
from inlier.models.distributions.variables import GroupedCoinRV


def transform_for(coin: Tensor, rv: Tensor, own: Any) -> Any:
    """A constraint that the user wrote holds for outliers too. An interval that PyMC chose grows to cover them."""
    default, grouped = _default_transform(rv.owner.op, rv), isinstance(coin.owner.op, GroupedCoinRV)
    # PyMC makes a new function of the bounds each time, from the same code.
    covering = _code_of_bounds(own) is not None and _code_of_bounds(own) is _code_of_bounds(default)
    chosen = _default_transform(coin.owner.op, coin) if covering else own
    for_inlier = not covering and own is not default
    return _OnCoin(chosen, for_inlier, grouped) if chosen is not None and (for_inlier or grouped) else chosen


def transform_without_coin(good: Tensor, coin: Tensor, own: Any) -> Any:
    """Undoes `transform_for`."""
    if isinstance(own, _OnCoin) and own.for_inlier:
        return own.own
    own, default = own.own if isinstance(own, _OnCoin) else own, _default_transform(coin.owner.op, coin)
    is_default = own is default or (_code_of_bounds(own) and _code_of_bounds(own) is _code_of_bounds(default))
    return _default_transform(good.owner.op, good) if is_default else own


def _code_of_bounds(transform: Any) -> Any:
    return getattr(getattr(transform, "args_fn", None), "__code__", None)


class _OnCoin(Transform):
    """Hands a transform the inputs that it was written for, and sums its Jacobian as the density is summed."""

    def __init__(self, own: Any, for_inlier: bool, grouped: bool) -> None:
        self.own, self.for_inlier, self.grouped = own, for_inlier, grouped
        self.name, self.ndim_supp = own.name, own.ndim_supp

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return self.own.forward(value, *self._own_inputs(*inputs))

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return self.own.backward(value, *self._own_inputs(*inputs))

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        terms = self.own.log_jac_det(value, *self._own_inputs(*inputs))
        if not self.grouped:
            return terms
        *_, rate, groups = inputs
        return sum_by_group(terms, value, rate, groups) if terms.ndim >= groups.ndim else terms.sum()

    def _own_inputs(self, rng: Tensor, inlier: Tensor, *others: Tensor) -> list[Tensor]:
        return inlier.owner.inputs if self.for_inlier else [rng, inlier, *others]
