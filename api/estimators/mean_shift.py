"""Mean shift: clustering by the modes of the one-inlier Gaussian."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin

from inlier.estimators.gaussian import gaussian_story
from inlier.estimators.options import Options, Supported, positive, whole_number
from inlier.estimators.shared_help import with_shared_help
from inlier.estimators.zoo import ZooEstimator
from inlier.inference.interface import Results
from inlier.inference.optimize.mean_shift import nearest
from inlier.inference.settings import Settings
from inlier.inference.zoo.clusters import fit_clusters
from inlier.inference.zoo.problem import ZooProblem
from inlier.models.aliases import Array
from inlier.models.story import Story
from inlier.tables import frames
from inlier.tables.encoder import Encoder
from inlier.tables.training import Training

_ROWS_FOR_BANDWIDTH = 500
_NEIGHBOUR_SHARE = 0.2


def default_bandwidth(training: Training) -> Array:
    """In each column's robust scale, half the typical distance that takes in a fifth of the rows."""
    summary = training.summary
    sample = np.nan_to_num((training.x - summary.centre) / summary.scale)[
        :: max(1, len(training.x) // _ROWS_FOR_BANDWIDTH)
    ]
    neighbour = min(len(sample) - 1, max(3, round(_NEIGHBOUR_SHARE * len(sample))))
    reach = np.median(np.partition(cdist(sample, sample), neighbour, axis=1)[:, neighbour])
    # In few dimensions that reach is short, and sampling noise would make modes of its own.
    against_noise = 0.8 * len(training.x) ** (-1 / (sample.shape[1] + 6))
    return np.maximum(max(reach / 2, against_noise) * summary.scale, summary.resolution)


@with_shared_help
@dataclass(kw_only=True, eq=False, repr=False)
class MeanShift(ClusterMixin, ZooEstimator):
    """Clusters as the modes of a Gaussian that has exactly one inlier.

        inlier ~ any one row
        row    ~ MvNormal(mean, bandwidth²) for the inlier, uniform on the bounds for the others    (Minka's eq. 9)

    The likelihood of `mean` is the kernel density estimate, and EM on it is mean shift (eq. 10).

    Parameters
    ----------
    outliers : {"rows"}, default "rows"
        The only site that it offers.
    bandwidth : float or array_like, optional
        One standard deviation, or one a column. By default it follows the distances between rows.
    max_seeds : int, default 200
        The most rows that start a search.
    min_share : float, default 0.01
        A mode that is the nearest one for a smaller share of the rows is not a cluster.
    {parameters}

    Attributes
    ----------
    cluster_centers_ : array of shape (clusters, columns)
        The modes, highest first.
    labels_ : array of shape (rows,)
        The cluster of each training row.
    bandwidth_ : array of shape (columns,)
        The bandwidth that was used.
    judge_model_ : pymc.Model
        Not available here: only a model with labels or responses has a judge.
    {attributes}

    Examples
    --------
    >>> import inlier
    >>> inlier.MeanShift(bandwidth=1).fit([[0.1], [0.3], [0.2], [9.0], [9.2]]).labels_
    array([0, 0, 0, 1, 1])
    """

    outliers: Any = "rows"
    process: Literal["coin-flip", "one-inlier"] = "one-inlier"
    prior: Any = "flat"
    bandwidth: Any = None
    max_seeds: int = 200
    min_share: float = 0.01

    _supported: ClassVar[Supported] = Supported((), one_inlier_site="rows", textbook=False)

    def _encoder(self) -> Encoder:
        return Encoder(type(self).__name__, keeps_redundant=self.bandwidth is not None)

    def _make_story(self, options: Options, training: Training) -> Story:
        whole_number("max_seeds", self.max_seeds)
        if not (isinstance(self.min_share, Real) and 0 <= float(self.min_share) <= 1):
            raise ValueError(f"min_share must be a number from 0 to 1, not {self.min_share!r}.")
        given = positive("bandwidth", self.bandwidth, (len(training.schema.columns),))
        if given is None:
            if training.defaults.bandwidth is None:
                training.defaults.bandwidth = default_bandwidth(training)
            bandwidth = training.defaults.bandwidth
        else:
            bandwidth = given[training.schema.kept]
        return gaussian_story(options, training, self.bounds, bandwidth)

    def fit(self, X: Any, y: Any = None, **refused: Any) -> Self:  # type: ignore[override]
        """Find the modes. If that fails, an earlier fit is left as it was.

        {training_rows}
        **refused : dict
            The rows compete to be the inlier, so `sample_weight` is an error.

        Returns
        -------
        estimator
            Itself, fitted.
        """
        return super().fit(X, y, **refused)

    def _run(self, problem: ZooProblem, settings: Settings) -> Results:
        return fit_clusters(problem, settings, self.max_seeds, self.min_share)

    def _publish(self, idata: xr.DataTree) -> None:
        if self._training.defaults.centres is None:
            self._training.defaults.centres = np.array(idata["clusters/centre"])
        self.labels_ = self._nearest(self._training.x)
        super()._publish(idata)

    @property
    def _centres(self) -> Array:
        assert self._training.defaults.centres is not None
        return self._training.defaults.centres

    @property
    def _bandwidth(self) -> Array:
        family: Any = self._story.families[0]
        return family.scale

    def _nearest(self, x: Array) -> Array:
        return nearest(x / self._bandwidth, self._centres / self._bandwidth)

    @property
    def cluster_centers_(self) -> Array:
        """The modes, highest first."""
        return self._schema.widen(self._centres.copy(), twins=True, constants=True)

    @property
    def bandwidth_(self) -> Array:
        """One for each column."""
        return self._schema.widen(self._bandwidth.copy(), twins=True)

    def predict(self, X: Any) -> Array:
        """The number of each row's nearest mode, measured in bandwidths.

        {new_rows}

        Returns
        -------
        array of shape (rows,)
            Positions in `cluster_centers_`.
        """
        if frames.is_dask(X):
            return self._lazily("predict", X)
        return self._nearest(self._encode(X).x)
