"""Steps are cached on disk where that is possible, anew after any edit, and their exp and log are NumPy's."""

import shutil

import numpy as np
import pytest

import inlier
from inlier.inference.kernels import compiling
from inlier.inference.kernels.compiling import Step, Vector
from inlier.inference.kernels.numerics import exp, log


def first_doubled(values: Vector) -> float:
    return 2 * values[0]


def exp_and_log(values: Vector, exps: Vector, logs: Vector) -> float:
    for i in range(len(values)):
        exps[i], logs[i] = exp(values[i]), log(np.exp(4 * values[i]))
    return 0.0


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))


def test_the_cache_serves_a_step_until_a_shared_part_is_edited(monkeypatch, tmp_path):
    assert [Step(first_doubled).compiled.cache_hits for _ in range(2)] == [0, 1]
    for name, edit, hits in ("same", "", 1), ("edited", "# An edit.\n", 0):
        sources = shutil.copytree(compiling._SOURCES, tmp_path / name)
        with (sources / "families" / "tails.py").open("a") as part:
            part.write(edit)
        monkeypatch.setattr(compiling, "_SOURCES", sources)
        step = Step(first_doubled)
        assert step.compiled.cache_hits == hits and step.run(np.array([2.0])) == 4


def test_a_step_runs_if_no_folder_can_be_written(monkeypatch, tmp_path):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    # File modes would not stop a test that runs as root.
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    assert Step(first_doubled).run(np.array([2.0])) == 4
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 30])
def test_a_file_of_the_cache_that_was_cut_short_is_made_again(tmp_path, pattern, kept):
    assert Step(first_doubled).compiled.cache_hits == 0
    [path] = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:kept])
    assert Step(first_doubled).run(np.array([2.0])) == 4
    assert Step(first_doubled).compiled.cache_hits == 1


@pytest.mark.filterwarnings("ignore:Not converged")
def test_with_numba_switched_off_a_fit_runs_or_says_why_not(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)
    with pytest.raises(ValueError, match="NUMBA_DISABLE_JIT"):
        Step(first_doubled).run(np.array([2.0]))
    x = np.random.default_rng(0).normal(size=(2, 30))
    fit = inlier.LinearRegression(method="nuts", draws=50, chains=1, random_state=0).fit(x[:1].T, 20 * x[0] + x[1])
    assert fit.coef_[0] == pytest.approx(20, abs=1)


@pytest.mark.parametrize("values", [np.ones(4)[::2], np.ones(2, int), np.ones((2, 2))])
def test_an_array_of_another_layout_is_refused_before_it_is_read(values):
    with pytest.raises(TypeError, match="A step needs"):
        Step(first_doubled)(values)


def test_the_exponential_and_the_log_are_numpys():
    values = np.append(np.linspace(-150, 150, 3001), np.linspace(-1, 1, 1000))
    exps, logs = np.empty((2, len(values)))
    Step(exp_and_log).run(values, exps, logs)
    np.testing.assert_allclose(exps, np.exp(values), rtol=1e-12)
    np.testing.assert_allclose(logs, 4 * values, rtol=1e-13, atol=1e-15)
