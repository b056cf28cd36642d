"""NUTS on a user's model goes through PyTensor's own numba cache, which a crash can leave with empty files."""

import os
import subprocess
import sys

import pytest

FIT = """
import pymc as pm, inlier
with pm.Model():
    pm.Normal("y", pm.Normal("mean"), observed=[1.0, 2.0])
    print(inlier.fit(method="nuts", draws=20, chains=1, random_seed=0)["posterior"]["mean"].mean().item())
"""


@pytest.mark.slow
def test_a_fit_needs_neither_a_sound_cache_nor_numba(tmp_path):
    def mean(**settings):
        environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"} | settings
        return float(subprocess.check_output([sys.executable, "-W", "ignore", "-c", FIT], env=environment))

    usual, indexes = mean(), list(tmp_path.rglob("*.nbi"))
    for index in indexes:
        index.write_bytes(b"")
    assert indexes and mean() == pytest.approx(usual)
    assert mean(NUMBA_DISABLE_JIT="1") == pytest.approx(1, abs=0.7)
