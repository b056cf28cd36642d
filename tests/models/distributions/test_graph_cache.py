"""The cache of rewritten graphs saves time and does nothing else."""

import os

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.ops import wrap_py
from scipy import stats

import inlier
from inlier.models.distributions import graph, graph_cache

VALUES = np.array([0.312345, -1.21875, 0.75, 40.0])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(graph_cache, "_folder", lambda: tmp_path / "graphs")
    return tmp_path / "graphs"


@pytest.fixture
def rewrites(monkeypatch):
    """Grows by one for each graph that the cache did not have."""
    done, write = [], graph_cache._write
    monkeypatch.setattr(graph_cache, "_write", lambda *args: done.append(1) or write(*args))
    return done


def check(values=VALUES, dof=4.0, sign=1, kind=pm.StudentT):
    """Of a log density at two centres."""
    centre, shape = pt.dscalar(), [dof] if kind is pm.StudentT else []
    logp = sign * pm.logp(kind.dist(*shape, centre, sigma=pt.exp(centre)), values)
    centres, seen = np.array([[0.0], [0.5]]), values if isinstance(values, np.ndarray) else values.get_value()
    exact = (stats.t if shape else stats.norm).logpdf(seen, *shape, centres, np.exp(centres))
    np.testing.assert_allclose(graph.batch_function([centre], [logp])(centres[:, 0])[0], sign * exact, rtol=1e-6)


def test_other_data_reuse_the_rewriting_and_get_their_own_answer(folder, rewrites):
    for values in VALUES, VALUES, VALUES + 1:
        check(values)
    [file] = folder.iterdir()
    assert len(rewrites) == 1 and VALUES[:1].tobytes() not in file.read_bytes()
    for values in VALUES, VALUES[:3]:
        check(pytensor.shared(values))
    assert len(rewrites) == 2


def test_graphs_that_differ_in_one_place_share_nothing(folder):
    for change in {}, {"dof": 4.0 + 1e-3}, {"sign": -1}, {"values": np.ones(4)}, {"values": np.full(4, 2.0)}:
        check(**change)
    assert len(list(folder.iterdir())) == 5


def test_a_model_that_skips_its_checks_shares_nothing_with_one_that_makes_them(folder):
    sd, answers = pt.dscalar(), []
    for check_bounds in True, False:
        with pm.Model(check_bounds=check_bounds):
            answers += graph.quick_function([sd], [pm.logp(pm.Normal.dist(0, sd), VALUES).sum()])(-1.0)
    assert answers[0] == -np.inf and np.isnan(answers[1]) and len(list(folder.iterdir())) == 2


@wrap_py(itypes=[pt.dvector], otypes=[pt.dvector])
def own_operation(values):
    return values + 1


def test_a_graph_with_someones_own_code_is_not_kept(folder):
    sd = pt.dscalar()
    logp = pm.logp(pm.Normal.dist(0, sd), own_operation(pt.specify_shape(VALUES, None)))
    np.testing.assert_allclose(graph.quick_function([sd], [logp])(2.0)[0], stats.norm.logpdf(VALUES + 1, 0, 2))
    assert not folder.exists()


def test_a_damaged_file_is_made_anew(folder, rewrites):
    check(dof=5.0)
    [other] = folder.iterdir()
    check()
    [file] = set(folder.iterdir()) - {other}
    whole = file.read_bytes()
    damages = [b"", whole[:-9], whole[:-200] + bytes(8) + whole[-192:], other.read_bytes()]
    for content in damages:
        file.write_bytes(content)
        check()
    check()
    assert len(rewrites) == 2 + len(damages)


def test_a_folder_that_cannot_be_written_costs_only_time(folder, monkeypatch):
    def refuse(*args):
        raise PermissionError

    with monkeypatch.context() as patch:  # Permissions would not bind a test that runs as root.
        patch.setattr(os, "replace", refuse)
        check()
    assert not list(folder.iterdir())
    folder.rmdir()
    folder.write_text("A file is in the way.")
    check()


def test_the_folder_keeps_to_its_size(folder, monkeypatch):
    monkeypatch.setattr(graph_cache, "_MOST_FILES", 4)
    for dof in range(3, 9):
        check(dof=float(dof))
    assert len(list(folder.iterdir())) == 4


@pytest.mark.slow
def test_a_second_fit_rewrites_nothing_and_is_the_same(folder, rewrites):
    def fit():
        with pm.Model() as model:
            pm.Normal("y", pm.Normal("mean", 0, 50), pm.HalfNormal("sd", 5), observed=[9.6, 9.8, 10, 10.2, 10.4, 101])
        return inlier.fit(inlier.tolerant(model), "laplace", draws=50, random_seed=0)

    first, count = fit(), len(rewrites)
    assert fit().equals(first) and len(rewrites) == count > 0
