"""Copy a model, with a `CoinFlip` in the place of some of its variables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.censored import CensoredRV
from pymc.distributions.distribution import PartialObservedRV
from pymc.distributions.simulator import SimulatorRV
from pymc.model.fgraph import ModelFreeRV, clone_model, fgraph_from_model, model_from_fgraph
from pymc.pytensorf import resolve_shapes
from pymc.util import get_transformed_name
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.graph.basic import Variable
from pytensor.xtensor.type import XTensorVariable

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.contaminated import CoinFlip
from inlier.models.distributions.groups import as_index, check_rows, dim_indexed_by, group_dim
from inlier.models.distributions.pitfalls import PER_STEP_FORM, TIME_SERIES
from inlier.models.distributions.support import censoring_of
from inlier.models.distributions.variables import SwitchRV, checked_index, count_groups, with_shape
from inlier.models.distributions.weights import without_weights
from inlier.models.tolerance.allowance import declare_allowance
from inlier.models.tolerance.backgrounds import background
from inlier.models.tolerance.coins import ModelVariable, contaminations_of, variables_of
from inlier.models.tolerance.graphs import can_change, evaluated, in_copy, transformed
from inlier.models.tolerance.latent_backgrounds import latent_background
from inlier.models.tolerance.rates import declare_rate, declare_rates_by_source, default_rate
from inlier.models.tolerance.slips import with_slips
from inlier.models.tolerance.transforms import transform_for
from inlier.models.tolerance.wording import in_words

WAITING = "coin that will take the place of "


@dataclass(frozen=True)
class Request:
    """What `tolerant` was given for one variable."""

    outlier: Any = None
    rate: Any = None
    groups: Any = None
    rate_by: Any = None
    strict: bool = True
    """A coin and a background alone, with no allowance and no slips."""
    width: float = 1.0
    """Multiplies the scale of the default background."""


def with_coins(model: pm.Model, requests: Mapping[str, Request]) -> tuple[pm.Model, list[str]]:
    """The copy, and a sentence for each variable on what was chosen."""
    copy = transformed(model, clone_model)
    variables = {variable.name: variable for variable in variables_of(copy)}
    spoiled, sentences = [found.name for found in contaminations_of(copy)], []
    for name, request in requests.items():
        given = {key: in_copy(one, copy) if isinstance(one, Variable) else one for key, one in vars(request).items()}
        try:
            if name in spoiled:
                raise ValueError("it has one already")
            with copy:
                sentences.append(_Wrapper(copy, variables[name], Request(**given)).declare())
        except ValueError as error:
            raise ValueError(f"Cannot put a coin on {name!r}: {str(error).rstrip('.')}.") from error
    return transformed(copy, swap_in), sentences


class _Wrapper:
    """Declares one variable's coin in the open model, as a deterministic that waits to take the variable's place."""

    def __init__(self, model: pm.Model, variable: ModelVariable, request: Request) -> None:
        self.model, self.variable, self.request, self.name = model, variable, request, variable.name
        self._refuse_unwrappable()
        dist = variable.dist
        in_batches = isinstance(variable.rv.owner.op, MinibatchRandomVariable)
        self.shape = tuple(model.rvs_to_values[variable.rv].shape) if in_batches else resolve_shapes(tuple(dist.shape))
        self.batch_ndim = dist.ndim - dist.owner.op.ndim_supp
        self.inlier = with_shape(dist, self.shape)
        self.inlier.name = None

    def declare(self) -> str:
        outlier, grouped = self._outlier(), self.request.groups is not None
        groups = self._index("groups", group_dim(self.name))[0] if grouped else None
        chosen = self.request.rate
        if chosen is None:
            chosen = default_rate(without_weights(self.inlier), self.model, grouped=grouped)
        rate = self._rate(chosen, groups)
        good, bad, additions = self._sides(outlier)
        coin = CoinFlip.dist(good, bad, rate, groups=groups, shape=self.shape)
        # Resizing a CustomDist brings back the parameters that it was first made with, which are the user's model's.
        pm.Deterministic(WAITING + self.variable.rv.name, in_copy(coin, self.model))
        if isinstance(chosen, Variable):
            rate_words = f"is {chosen.name}" if chosen.name else f"has the prior {in_words(chosen)}"
        elif self.request.rate is None:
            rate_words = f"is fixed at {chosen:g}, since these data cannot tell it"
        else:
            rate_words = f"is fixed at {chosen:g}"
        subject = f"{self.name}_rate" if self.request.rate_by is None else f"{self.name}_rate_typical"
        return " ".join(
            [f"Outliers of {self.name} follow {in_words(outlier)}.", *additions, f"{subject} {rate_words}."]
        )

    def _sides(self, outlier: Tensor) -> tuple[Tensor, Tensor, list[str]]:
        """The distributions on heads and on tails, and a sentence on each thing that was added to them."""
        good, request, sentences = self.inlier, self.request, list[str]()
        if request.strict or self.variable.latent or (isinstance(request.rate, Real) and request.rate == 0):
            return good, outlier, sentences
        values, rate = self._observed(self.model.rvs_to_values[self.variable.rv]), self.model[f"{self.name}_rate"]
        if not np.isfinite(values).any() or isinstance(self.variable.rv.owner.op, MinibatchRandomVariable):
            return good, outlier, sentences
        allowance = declare_allowance(self.name, self.inlier, values[np.isfinite(values)])
        if request.outlier is None and request.groups is None:
            typical = rate if request.rate_by is None else self.model[f"{self.name}_rate_typical"]
            outlier, slips = with_slips(self.name, self.inlier, outlier, values, typical, allowance)
            if slips:
                sentences.append(f"Or they are slips: {', '.join(slips)}.")
        if allowance:
            # At a rate of 0 the model is the user's own.
            good = SwitchRV.rv_op(good, allowance.dist, (rate > 0).any(), size=self.shape)
            sentences.append(f"Good values may have {allowance.words}.")
        return good, outlier, sentences

    def _refuse_unwrappable(self) -> None:
        dist, rv = self.variable.dist, self.variable.rv
        if isinstance(rv, XTensorVariable):
            raise ValueError(
                "it is written with pymc.dims. Write this one variable with pm, on the parameters' .values"
            )
        if isinstance(dist.owner.op, SimulatorRV):
            raise ValueError("a Simulator has no density to weigh against a background")
        if f"{self.name}_rate" in self.model.named_vars:
            raise ValueError(f"the model already has a variable named '{self.name}_rate'")
        if dist.ndim and dist.ndim == dist.owner.op.ndim_supp:
            advice = (
                PER_STEP_FORM
                if isinstance(dist.owner.op, TIME_SERIES)
                else "Observe each entry given a latent vector, as pm.gp.Latent does, and put the coin on those."
            )
            raise ValueError(f"all its entries are one event, so a coin would keep or drop them together. {advice}")
        by_row = self.request.groups is not None or self.request.rate_by is not None
        if by_row and isinstance(rv.owner.op, MinibatchRandomVariable):
            raise ValueError("groups and rate_by do not follow the rows of a minibatch")

    def _outlier(self) -> Tensor:
        given, width, dist = self.request.outlier, self.request.width, self.variable.dist
        if given is None and self.variable.latent:
            return latent_background(dist, width)
        if given is None:
            value = self.model.rvs_to_values[self.variable.rv]
            values, strict = self._observed(value), self.request.strict
            return background(dist, values, self.model, data_can_change=can_change(value), strict=strict, width=width)
        if not isinstance(given, Variable) or given.owner is None or given.name in self.model.named_vars:
            raise ValueError(f"outlier must be a distribution made with .dist(), not {given!r}")
        if isinstance(dist.owner.op, CensoredRV) and not censoring_of(given):
            return pm.Censored.dist(given, *dist.owner.inputs[1:])
        return given

    def _observed(self, value: Tensor) -> Array:
        values, present = evaluated(value).astype(float), self.variable.present
        if present is None or self.variable.is_split:
            return values
        whole = np.full(present.shape, np.nan)
        whole[present] = values
        return whole

    def _rate(self, chosen: Any, groups: Tensor | None) -> Tensor:
        name = f"{self.name}_rate"
        if self.request.rate_by is None:
            rate = declare_rate(name, chosen)
        else:
            source, dim = self._index("rate_by", f"{self.name}_source")
            if groups is None:
                rate = declare_rates_by_source(name, chosen, dim, checked_index(source, self.shape))
                rate = pt.shape_padright(rate, self.batch_ndim - rate.ndim)
            else:
                rate = declare_rates_by_source(name, chosen, dim, _of_each_group(source, groups))
        present = self.variable.present
        if present is None or self.variable.is_split or groups is not None:
            return rate
        # So a missing entry is imputed as a good one.
        return rate * present.any(axis=tuple(range(self.batch_ndim, present.ndim)))

    def _index(self, argument: str, dim: str) -> tuple[Tensor, str]:
        """The index of each entry's group or source, and the dim that it points into."""
        given = getattr(self.request, argument)
        index, levels = as_index(argument, self.model.named_vars.get(given, given) if isinstance(given, str) else given)
        codes, present = evaluated(index), self.variable.present
        if present is not None:
            shape = present.shape
        elif self.variable.latent:
            shape = tuple(int(evaluated(length)) for length in self.shape)
        else:
            shape = evaluated(self.model.rvs_to_values[self.variable.rv]).shape
        event_ndim = self.variable.dist.owner.op.ndim_supp
        check_rows(argument, codes, self.name, shape[: len(shape) - event_ndim])
        if levels is not None:
            self.model.add_coord(dim, levels)
            dims = self.model.named_vars_to_dims.get(self.name)
            index = pm.Data(f"{dim}_index", codes, dims=dims and tuple(dims[: codes.ndim]))
        elif (own := dim_indexed_by(self.model, index)) is not None:
            dim = own
        elif argument == "rate_by":
            self.model.add_coord(dim, range(codes.max() + 1))
        if present is not None and self.variable.is_split:
            rows = present.any(axis=tuple(range(present.ndim - event_ndim, present.ndim)))
            index = index[np.nonzero(rows)[: index.ndim]]
        return index, dim


def _of_each_group(source: Tensor, groups: Tensor) -> Tensor:
    if source.ndim != groups.ndim:
        raise ValueError("groups and rate_by must have the same shape")
    by_group = pt.zeros((count_groups(groups, pt.constant(0)),), dtype="int64")[groups].set(source)
    if (evaluated(by_group)[evaluated(groups)] != evaluated(source)).any():
        raise ValueError("a group has one coin and so one rate, but rate_by differs within a group")
    return by_group


def swap_in(model: pm.Model, choose_transform: Callable[[Tensor, Tensor, Any], Any] = transform_for) -> pm.Model:
    """Each distribution that is waiting takes the place of its variable."""
    fgraph, _ = fgraph_from_model(model)
    for waiting in [name for name in model.named_vars if name.startswith(WAITING)]:
        by_name = {getattr(output.owner.op, "name", None): output for output in fgraph.outputs}
        [coin], old = by_name[waiting].owner.inputs, by_name[waiting.removeprefix(WAITING)]
        (rv, value), op = old.owner.inputs, old.owner.op
        if isinstance(rv.owner.op, PartialObservedRV | MinibatchRandomVariable):
            fgraph.change_node_input(rv.owner, 0, coin, import_missing=True, check=False)
        else:
            if isinstance(op, ModelFreeRV):
                op = ModelFreeRV(op.name, op.dims, choose_transform(coin, rv, op.transform))
                value.name = op.name if op.transform is None else get_transformed_name(op.name, op.transform)
            fgraph.replace(old, op(coin, value), import_missing=True)
        fgraph.remove_output(fgraph.outputs.index(by_name[waiting]))
    return model_from_fgraph(fgraph, mutate_fgraph=True)
