"""The public plots draw the fit's own numbers, in the right places."""

import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import inlier
from inlier.plots.style import literal

matplotlib.use("Agg")
SAMPLED = {"method": "laplace", "draws": 150, "chains": 2, "random_state": 0}
BAD_MATHS = r"$\frac{$"


@pytest.fixture(autouse=True)
def closed_figures():
    plt.close("all")  # The manual's code and the docstrings' examples leave figures open.
    yield
    plt.close("all")


def table(rows=80, columns=2):
    values = np.random.default_rng(0).normal(size=(rows, columns))
    return pd.DataFrame(values, [f"r{row}" for row in range(rows)], [f"c{column}" for column in range(columns)])


def iris():
    """Ten setosas are labelled virginica."""
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map(dict(enumerate(["setosa", "versicolor", "virginica"]))).rename("species")
    y.iloc[:10] = "virginica"
    return X, y


@pytest.fixture(scope="module")
def junk():
    X = table()
    X.loc["r7"] = 9, -8
    return X, inlier.Gaussian(**SAMPLED).fit(X)


@pytest.fixture(scope="module")
def confused():
    return inlier.LDA(label_noise="confusion", **SAMPLED).fit(*iris())


@pytest.fixture(scope="module")
def mixed():
    X = table(120, 3).assign(colour=["red", "green", None, "blue"] * 30, constant=1.0)
    y = pd.Series(np.arange(120) % 2, X.index, name="kind")
    X["c0"] += 4 * y
    X.loc["r5", "c2"], X.loc["r9", "c1"], X.loc["r5", "c0"] = 30, -25, np.nan
    return X, inlier.NaiveBayes(outliers=("cells", "labels")).fit(X, y)


@pytest.fixture(scope="module")
def audited():
    X, y = iris()
    X.iloc[70, 1] = 30
    return inlier.audit(X.assign(species=y), label="species", random_state=0)


def by_position(points):
    points = np.asarray(points, float)
    return points[np.lexsort(points.T[::-1])]


def points(ax):
    """As (x, y, probability), sorted."""
    drawn = [part for part in ax.collections if isinstance(part, PathCollection) and part.get_array() is not None]
    return by_position(np.vstack([np.column_stack([part.get_offsets(), part.get_array()]) for part in drawn]))


def texts(artists):
    return [artist.get_text().strip() for artist in artists]


def line(ax, label):
    (found,) = [drawn for drawn in ax.lines if drawn.get_label().startswith(label)]
    return np.array(found.get_xydata())


def cell_map(ax):
    return pd.DataFrame(ax.collections[0].get_array(), texts(ax.get_yticklabels()), texts(ax.get_xticklabels()))


def test_rows_are_coloured_by_their_probability_inside_the_fitted_ellipse(junk):
    X, fit = junk
    ax = inlier.plot_outliers(fit, "c1", "c0")
    np.testing.assert_allclose(points(ax), by_position(X[["c1", "c0"]].assign(p=fit.row_outlier_proba_)))
    assert [(text.get_text(), text.xy) for text in ax.texts] == [("r7", (-8, 9))]
    offsets = line(ax, "tolerant fit")[:, ::-1] - fit.location_
    distances = np.einsum("ij,jk,ik->i", offsets, np.linalg.inv(fit.covariance_), offsets)
    np.testing.assert_allclose(stats.chi2.cdf(distances, 2), 0.95)


def test_one_column_gets_its_density_and_a_plain_fit_can_share_the_axes(junk):
    X, fit = junk
    plain = inlier.Gaussian(outliers=None).fit(X[["c1"]])
    ax = inlier.plot_outliers(fit, "c1", ax=inlier.plot_outliers(plain))
    for label, mean in ("plain fit", plain.location_[0]), ("tolerant fit", fit.location_[1]):
        grid, density = line(ax, label).T
        assert grid[density.argmax()] == pytest.approx(mean, abs=0.03)
        assert np.trapezoid(density, grid) == pytest.approx(1, abs=0.01)
    assert texts(ax.get_legend().texts) == ["plain fit", "tolerant fit"]
    assert len(ax.figure.axes) == 2  # One colour bar.


def test_of_many_columns_it_shows_those_where_the_junk_stands_out():
    X = table(200, 8).to_numpy(copy=True)
    X[:4, [2, 5]] += 12
    ax = inlier.plot_outliers(inlier.Gaussian().fit(X))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("column 2", "column 5")


def test_a_regression_shows_its_response_and_its_line():
    X = table().assign(constant=1.0)[["constant", "c0", "c1"]] + 3
    y = (2 * X.c0 - X.c1 + np.random.default_rng(1).normal(0, 0.1, len(X))).rename("height")
    y["r3"] += 20
    fit = inlier.LinearRegression().fit(X, y)
    ax = inlier.plot_outliers(fit)
    np.testing.assert_allclose(points(ax), by_position(np.column_stack([fit.predict(X), y, fit.label_error_proba_])))
    ax = inlier.plot_outliers(fit, "c1")
    ends, heights = line(ax, "tolerant fit, other predictors at their medians").T
    np.testing.assert_allclose(heights, 2 * X.c0.median() - ends, atol=0.1)
    ax = inlier.plot_outliers(inlier.LinearRegression().fit(X[["c0"]], y))
    assert (ax.get_xlabel(), ax.get_ylabel(), texts(ax.texts)) == ("c0", "height", ["r3"])


def test_a_classifier_shows_the_columns_that_part_its_classes(confused):
    X, _ = iris()
    ax = inlier.plot_outliers(confused)
    assert texts(ax.get_legend().texts) == list(confused.classes_)
    petals = X[["petal length (cm)", "petal width (cm)"]]
    np.testing.assert_allclose(points(ax), by_position(petals.assign(p=confused.label_error_proba_)))
    assert [len(part.get_offsets()) for part in ax.collections[:2]] == [40, 0]  # The setosas, none of them suspect.


def test_the_site_chooses_the_probability_and_only_the_cells_shown_count(mixed):
    X, fit = mixed
    cells, labels = fit.cell_outlier_proba_[["c0", "c2"]].max(axis=1), fit.label_error_proba_
    for site, expected in ("cells", cells), ("labels", labels), (None, np.maximum(cells, labels)):
        ax = inlier.plot_outliers(fit, "c0", "c2", site=site)
        np.testing.assert_allclose(points(ax), by_position(X[["c0", "c2"]].assign(p=expected).dropna()))
        assert ax.get_title("right") == "not shown: 1 with a missing value"
    ax = inlier.plot_outliers(fit)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("c1", "c2")


def test_categories_and_the_target_can_be_axes(mixed):
    ax = inlier.plot_outliers(mixed[1], "colour")
    assert (texts(ax.get_xticklabels()), ax.get_ylabel()) == (["blue", "green", "red"], "kind")
    spots, counts = np.unique(points(ax)[:, :2].round(), axis=0, return_counts=True)
    assert (spots.tolist(), counts.tolist()) == ([[0, 1], [1, 1], [2, 0]], [30, 30, 30])


def test_mean_shift_shows_its_clusters():
    X = table(100, 4)
    X.iloc[:40, [1, 3]] += 10
    fit = inlier.MeanShift(bandwidth=2).fit(X)
    ax = inlier.plot_outliers(fit)
    assert [len(part.get_offsets()) for part in ax.collections] == [60, 40]
    np.testing.assert_allclose([text.xy for text in ax.texts], fit.cluster_centers_[:, [1, 3]])


def test_the_cell_map_holds_the_most_suspect_rows_and_marks_missing_cells(mixed):
    fit = mixed[1]
    ax = inlier.plot_cells(fit, max_rows=2)
    pd.testing.assert_frame_equal(cell_map(ax), fit.cell_outlier_proba_.loc[["r5", "r9"]].drop(columns="constant"))
    assert ax.collections[1].get_offsets().tolist() == [[0.5, 0.5]]
    assert ax.get_ylabel() == "row (2 most suspect of 120)"


def test_texts_are_drawn_by_row_and_by_word():
    documents = ["cat purr cat", "dog bark dog"] * 10 + ["cat purr cat cat bark"]
    fit = inlier.MultinomialNB().fit(documents, [0, 1] * 10 + [0])
    proba = pd.DataFrame(fit.cell_outlier_proba_.toarray(), columns=fit.vocabulary_).rename(index=str)
    pd.testing.assert_frame_equal(cell_map(inlier.plot_cells(fit, max_rows=1)), proba.tail(1))
    np.testing.assert_allclose(inlier.plot_outliers(fit).collections[0].get_offsets()[:, 1], proba.max(axis=1))
    with pytest.raises(ValueError, match="x must be None here"):
        inlier.plot_outliers(fit, "cat")


def test_an_audit_is_drawn_like_a_fit(audited):
    assert cell_map(inlier.plot_cells(audited, max_rows=1)).stack().idxmax() == ("70", "sepal width (cm)")
    np.testing.assert_allclose(inlier.plot_confusion(audited).images[0].get_array(), audited.confusion)
    ax = inlier.plot_outliers(audited, "petal length (cm)", "sepal width (cm)", site="cells")
    assert [(text.get_text(), text.xy) for text in ax.texts] == [("70", (4.8, 30))]


def test_the_rate_has_its_prior_and_its_draws(junk):
    fit = junk[1]
    ax, draws = inlier.plot_rate(fit), fit.idata_["posterior"]["row_rate"].values
    grid, density = line(ax, "prior").T
    np.testing.assert_allclose(density, stats.beta.pdf(grid, 1.5, 8.5))
    heights, edges, _ = ax.patches[0].get_data()
    assert heights * np.diff(edges) @ (edges[1:] + edges[:-1]) / 2 == pytest.approx(draws.mean(), rel=0.03)
    np.testing.assert_allclose(ax.collections[0].get_segments()[0][:, 0], np.quantile(draws, [0.05, 0.95]))


def test_after_map_the_rate_claims_no_posterior(junk):
    fit = inlier.Gaussian(prior={"rate": (2, 5)}).fit(junk[0])
    ax = inlier.plot_rate(fit)
    assert texts(ax.get_legend().texts) == ["prior", "MAP estimate, approximate 90% interval"]
    assert line(ax, "MAP")[0, 0] == pytest.approx(fit.rates_["rows"])
    grid, density = line(ax, "prior").T
    np.testing.assert_allclose(density, stats.beta.pdf(grid, 2, 5))


def test_only_the_learned_rates_of_the_columns_are_drawn(mixed):
    fit = mixed[1]
    ax = inlier.plot_rate(fit)
    assert texts(ax.get_yticklabels()) == ["c0", "c1", "c2"]
    np.testing.assert_allclose(line(ax, "MAP")[:, 0], fit.rates_["cells"][["c0", "c1", "c2"]])
    assert line(inlier.plot_rate(fit, site="labels"), "MAP")[0, 0] == pytest.approx(fit.rates_["labels"])


def test_under_a_confusion_matrix_the_rate_is_the_share_of_wrong_labels(confused):
    ax = inlier.plot_rate(confused)
    assert line(ax, "posterior mean")[0, 0] == pytest.approx(confused.label_error_proba_.mean())
    errors = 1 - np.random.default_rng(0).dirichlet([9.5, 1.25, 1.25], (20_000, 3))[..., 0]
    shares = errors @ np.array([40, 50, 60]) / 150
    grid, density = line(ax, "prior").T
    np.testing.assert_allclose(density.cumsum() * grid[0], stats.ecdf(shares).cdf.evaluate(grid), atol=0.025)


def test_the_confusion_matrix_has_true_classes_down_and_labels_across(confused):
    ax = inlier.plot_confusion(confused)
    np.testing.assert_allclose(ax.images[0].get_array(), confused.confusion_)
    assert (ax.get_ylabel(), texts(ax.get_xticklabels())) == ("true class", list(confused.classes_))
    draws = confused.idata_["posterior"]["confusion"].values[..., 0, 2]
    (written,) = [text.get_text() for text in ax.texts if text.get_position() == (2, 0)]
    assert written == "{:.2f}\n{:.2f}–{:.2f}".format(draws.mean(), *np.quantile(draws, [0.05, 0.95]))
    assert draws.mean() == pytest.approx(0.2, abs=0.05)


def test_uniform_noise_implies_a_confusion_matrix():
    ax = inlier.plot_confusion(inlier.LDA(rate=0.3).fit(*iris()))
    np.testing.assert_allclose(ax.images[0].get_array(), 0.1 + 0.7 * np.eye(3))
    assert ax.get_title() == "uniform noise: fixed rate"


PLOTS = [inlier.plot_outliers, inlier.plot_cells, inlier.plot_rate, inlier.plot_confusion]


@pytest.mark.parametrize("plot", PLOTS)
def test_a_new_figure_is_pyplots_and_given_axes_are_used(plot, mixed):
    ax = Figure().add_subplot()
    assert plot(mixed[1], ax=ax) is ax
    assert plt.get_fignums() == []
    assert plot(mixed[1]).figure is plt.gcf()
    with pytest.raises(TypeError, match="ax must be one matplotlib Axes"):
        plot(mixed[1], ax=Figure().subplots(2))


def test_a_loaded_fit_draws_the_same_and_users_text_is_not_mathematics(tmp_path):
    X = table(60).set_axis([BAD_MATHS, "b"], axis=1).set_axis([BAD_MATHS] * 60)
    X.iloc[0, 0] = 40
    y = pd.Series([BAD_MATHS, "_b"] * 30, X.index, name=BAD_MATHS + "y")
    fit = inlier.NaiveBayes(outliers=("cells", "labels")).fit(X, y)
    fit.save(tmp_path / "fit.nc")
    pictures = []
    for drawn in fit, inlier.load(tmp_path / "fit.nc"):
        figure, picture = Figure(figsize=(8, 8), dpi=40), io.BytesIO()
        axes = [plot(drawn, ax=ax) for plot, ax in zip(PLOTS, figure.subplots(2, 2).flat, strict=True)]
        assert texts(axes[0].get_legend().texts) == [literal(BAD_MATHS), "_b"]
        figure.savefig(picture, format="rgba")  # Mathematics would fail to parse here.
        pictures.append(picture.getvalue())
    assert pictures[0] == pictures[1]


@pytest.mark.slow
def test_a_large_table_keeps_every_point_and_a_wide_one_its_worst_columns():
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    ax = inlier.plot_outliers(inlier.Gaussian().fit(X))
    assert len(points(ax)) == len(X) and all(part.get_rasterized() for part in ax.collections)
    X = table(200, 100).clip(-2, 2)  # So that no good cell is far out by chance.
    X.iloc[:8, 97] = 20 + np.arange(8)
    fit = inlier.NaiveBayes().fit(X, np.arange(200) % 2)
    shown = cell_map(inlier.plot_cells(fit))
    assert shown.shape == (30, 25) and set(shown.index[shown["c97"] > 0.5]) == set(X.index[:8])
    names = texts(inlier.plot_rate(fit).get_yticklabels())
    assert len(names) == 30 and "c97" in names


def test_wrong_input_is_named_and_leaves_no_figure(junk, mixed):
    X, fit = junk
    one_inlier = inlier.LogisticRegression(process="one-inlier").fit(*iris())
    for call, error, message in [
        (lambda: inlier.plot_outliers(inlier.Gaussian()), NotFittedError, "not fitted"),
        (lambda: inlier.plot_outliers(X), TypeError, "not an object of type DataFrame"),
        (lambda: inlier.plot_rate(make_pipeline(fit)), TypeError, "Pass its last step"),
        (lambda: inlier.plot_outliers(fit, "c9"), ValueError, "'c9', which the table lacks. It has 'c0', 'c1'"),
        (lambda: inlier.plot_outliers(fit, y=X.c0), ValueError, "y must be the name of a column, not a Series"),
        (lambda: inlier.plot_outliers(mixed[1], "constant"), ValueError, "set aside: constant"),
        (lambda: inlier.plot_outliers(fit, site="labels"), ValueError, "Its sites: rows"),
        (lambda: inlier.plot_cells(fit), ValueError, "no outliers at the site 'cells'"),
        (lambda: inlier.plot_cells(mixed[1], max_rows=0), ValueError, "max_rows must be a whole number"),
        (lambda: inlier.plot_rate(inlier.Gaussian(rate=0.1).fit(X)), ValueError, "fixed at 0.1"),
        (lambda: inlier.plot_rate(inlier.Gaussian(outliers=None).fit(X)), ValueError, "textbook"),
        (lambda: inlier.plot_rate(one_inlier), ValueError, "one-inlier fit has no rate"),
        (lambda: inlier.plot_confusion(one_inlier), ValueError, "one-inlier fit has no confusion"),
        (lambda: inlier.plot_confusion(fit), ValueError, "Gaussian is not a classifier"),
        (lambda: inlier.plot_confusion(inlier.audit(X)), ValueError, "no labels"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert plt.get_fignums() == []


def test_a_column_with_a_stated_rule_is_still_drawn_as_numbers():
    table = pd.DataFrame(np.random.default_rng(0).normal(50, 5, (60, 2)), columns=["a", "b"])
    ax = inlier.plot_outliers(inlier.audit(table, rules=["b >= 0"], random_state=0), "a", "b")
    low, high = ax.get_ylim()
    assert 30 < low < table["b"].min() and table["b"].max() < high < 70
