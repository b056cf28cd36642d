"""What users of 0.2.0 and later pickled or wrote. Never write these fixtures again: a failure needs a migration."""

import pickle

import pandas as pd
import pytest
from fit_answers import assert_same
from places import DATA, SAVED
from stored_pickles import unpickled

import inlier

RELEASES = [SAVED / "release_0.2.0", SAVED / "release_0.3.0"]
PICKLES = [path for release in RELEASES for path in sorted(release.glob("*.pkl.gz"))]


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}-{path.name}")
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")  # Of the user's own classifier.
def test_a_pickle_answers_as_it_did(path, tmp_path):
    then = unpickled(path)
    copies = [then["object"], pickle.loads(pickle.dumps(then["object"]))]
    if isinstance(then["object"], inlier.Audit):
        then["object"].to_html(tmp_path / "report.html")
    elif not isinstance(then["object"], inlier.TolerantClassifier):
        then["object"].save(tmp_path / "fit.nc")
        copies.append(inlier.load(tmp_path / "fit.nc"))
    for copy in copies:
        for name, expected in then["attributes"].items():
            got = getattr(copy, name)
            assert_same(got[expected.columns] if name in ("findings", "carried") else got, expected, name, rtol=1e-8)
        for name, (arguments, expected) in then["calls"].items():
            got = getattr(copy, name)(*arguments)
            assert_same(got[expected.columns] if name == "summary" else got, expected, name, rtol=1e-8)


def test_the_source_tells_whether_an_old_suggestion_was_exact():
    found = unpickled(RELEASES[0] / "Audit.pkl.gz")["object"].findings
    assert dict(zip(found["source"], found["exact"], strict=True)) == {"label": False, "arithmetic": True}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_decided_findings_still_find_their_rows(release):
    cars = pd.read_csv(DATA / "topgear.csv")
    clean, log = inlier.apply(cars, release / "topgear_findings.csv", return_log=True)
    assert clean.loc[198, "Weight"] == 800 and clean["Acceleration"].min() > 0 and len(log) == 6
