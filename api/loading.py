"""`inlier.load`."""

import os
from typing import Any

import inlier
from inlier.estimators.base import Estimator
from inlier.migrations.files import record_in
from inlier.persistence.netcdf import read_fit, reporting_damage


def load(path: str | os.PathLike[str]) -> Any:
    """Read back an estimator that `save` wrote. The file holds data only: nothing in it is run.

    Parameters
    ----------
    path : str or path-like
        A file that this or any earlier release wrote.

    Returns
    -------
    estimator
        Fitted, with the same numbers. A subclass comes back as the estimator that it extends.

    Raises
    ------
    ValueError
        If the file is damaged, is no saved fit, or comes from a newer release.

    Examples
    --------
    >>> import inlier
    >>> inlier.Gaussian().fit([[1.0], [2.0], [3.5], [2.2], [90.0]]).save("fit.nc")
    >>> inlier.load("fit.nc").predict([[2.0], [50.0]])
    array([ 1, -1])
    """
    name = os.fspath(path)
    saved = read_fit(name)
    with reporting_damage(name):
        kind = getattr(inlier, saved.header["estimator"])
        if not (isinstance(kind, type) and issubclass(kind, Estimator)):
            raise ValueError(f"{saved.header['estimator']} is not an estimator")
        record = record_in(saved)
        estimator = kind(**record.values["params"])
        estimator._restore(record)
        estimator._publish(record.idata)
    return estimator
