"""Ctrl-C stops every chain. Each run here would take hours, so a chain that went on would outlast the patience."""

import signal
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")]

SCRIPT = """
import signal, sys, threading, time
import numpy as np
import inlier

signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
X, y = rng.poisson(3, (20_000, 4)), rng.integers(2, size=20_000)
model = inlier.{kind}(method="{method}", strict=True, n_jobs={n_jobs}, draws=10, sampler_kwargs={{"tune": 10}})
model.fit(X[:50], y[:50])
model.sampler_kwargs = {{"tune": 10_000_000}}
threading.Timer(2, print, ["sampling"], {{"flush": True}}).start()
try:
    model.fit(X, y)
except KeyboardInterrupt:
    used = -1.0
    while time.process_time() - used > 0.01:  # Until no thread is at work.
        used = time.process_time()
        time.sleep(0.2)
    sys.exit(130)
"""


@pytest.mark.parametrize(
    ("kind", "method", "n_jobs"), [("NaiveBayes", "nuts", 1), ("NaiveBayes", "nuts", 2), ("MultinomialNB", "gibbs", 2)]
)
def test_ctrl_c_ends_a_long_run_and_all_its_threads(kind, method, n_jobs):
    command = [sys.executable, "-W", "ignore", "-c", SCRIPT.format(kind=kind, method=method, n_jobs=n_jobs)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        try:
            assert run.stdout.readline() == "sampling\n"
            run.send_signal(signal.SIGINT)
            assert run.wait(timeout=60) == 130
        finally:
            run.kill()
