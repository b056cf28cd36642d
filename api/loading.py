"""`inlier.load`."""

import os
from typing import Any

import inlier
from inlier.estimators.base import Estimator
from inlier.persistence.crowd_record import CrowdRecord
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
        if saved.header["estimator"] == "Regression":
            from inlier.persistence.formula_record import read_regression

            return inlier.Regression._from_fields(read_regression(saved))
        if saved.header["estimator"] == "Crowd":
            votes = CrowdRecord.read(saved)
            return inlier.Crowd(**votes.arguments)._keep(votes)
        record = saved.record()
        kind = getattr(inlier, record.estimator)
        if not (isinstance(kind, type) and issubclass(kind, Estimator)):
            raise ValueError(f"{record.estimator} is not an estimator")
        estimator = kind(**record.arguments)
        estimator._restore(record, saved.idata)
    return estimator
