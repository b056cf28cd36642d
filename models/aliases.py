"""Type aliases shared by every layer."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type Params = dict[str, Array]
"""Parameter values by name, in the user's units, as the PyMC model names them."""
type Objective = Callable[[Array], tuple[float, Array]]
"""A log density and its gradient at a flat, unconstrained point."""
type Tensor = Any
"""A PyTensor variable. Left untyped, since PyMC is imported only where a graph is built."""
