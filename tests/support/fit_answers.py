"""Everything that a fitted estimator says, gathered so that two fits can be compared."""

import numpy as np
import pandas as pd
from scipy import sparse

METHODS = ("predict", "predict_proba", "decision_function")


def answers(estimator, X, y):
    names = [name for name in dir(estimator) if name.endswith("_") and name[0] != "_"]
    names = [name for name in names if name not in ("idata_", "model_", "judge_model_") and hasattr(estimator, name)]
    said = {name: getattr(estimator, name) for name in names}
    said |= {name: getattr(estimator, name)(X) for name in METHODS if hasattr(estimator, name)}
    said |= {f"outlier_proba {site}": estimator.outlier_proba(X, y, site) for site in estimator.rates_}
    return said | {"priors": estimator.describe_priors(), "simulated": estimator.simulate(3, random_state=1)}


def assert_same(got, expected, where="", rtol=1e-10, atol=1e-14):
    """The same types and labels, and the same numbers but for the order of summation."""
    assert type(got) is type(expected), where
    if isinstance(expected, dict):
        assert list(got) == list(expected), where
        for key in expected:
            assert_same(got[key], expected[key], f"{where} {key}", rtol, atol)
    elif isinstance(expected, tuple | list):
        for one, other in zip(got, expected, strict=True):
            assert_same(one, other, where, rtol, atol)
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(got, expected, rtol=rtol, atol=atol, check_freq=False, obj=where)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(got, expected, rtol=rtol, atol=atol, check_freq=False, obj=where)
    elif sparse.issparse(expected):
        assert_same(got.toarray(), expected.toarray(), where, rtol, atol)
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(got, expected, rtol=rtol, atol=atol, err_msg=where, strict=True)
    else:
        np.testing.assert_array_equal(got, expected, err_msg=where, strict=True)
