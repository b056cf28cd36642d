"""The confusion matrix of the labels: which true classes get which labels."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from sklearn.utils.validation import check_is_fitted

from inlier.auditing.result import Audit
from inlier.estimators.options import need_site
from inlier.estimators.shared_help import with_shared_help
from inlier.estimators.tolerant_classifier import TolerantClassifier
from inlier.models.aliases import Array
from inlier.plots.style import PROBABILITY_COLOURS, SLANTED, axes_or_new, literal
from inlier.plots.subject import fitted

_MOST_WITH_INTERVALS, _MOST_WITH_NUMBERS, _MOST_TICKS = 5, 12, 40


@with_shared_help
def plot_confusion(fit: Any, *, ax: Axes | None = None) -> Axes:
    """P(given label | true class), for a classifier with `outliers="labels"` or an `Audit` with labels.

    Under `label_noise="uniform"` it is the matrix that the rate implies. Up to five classes get 90% intervals, if
    the fit has draws.

    Parameters
    ----------
    fit : estimator or Audit
        A fitted classifier with a coin flip on its labels, a `TolerantClassifier`, or an audit with labels.
    {ax_and_returns}

    Examples
    --------
    >>> import inlier
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> ax = inlier.plot_confusion(inlier.LDA(outliers="labels").fit(X, y))
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('given label', 'true class')
    """
    classes, draws, title = _matrices(fit)
    count, mean = len(classes), draws.mean(0)
    side = float(np.clip(2.4 + 0.5 * count, 4.2, 7.5))
    ax = axes_or_new(ax, side + 1.2, side)
    # On a linear scale the diagonal would leave every error the same white.
    image = ax.imshow(mean, cmap=PROBABILITY_COLOURS, norm=PowerNorm(0.5, 0, 1), interpolation="nearest", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="P(given label | true class)", ticks=[0, 0.02, 0.1, 0.25, 0.5, 1])
    if count <= _MOST_WITH_NUMBERS:
        with_intervals = len(draws) > 1 and count <= _MOST_WITH_INTERVALS
        _write_numbers(ax, mean, np.quantile(draws, [0.05, 0.95], axis=0) if with_intervals else None)
        title += ", 90% interval" if with_intervals else ""
    ticks = range(0, count, 1 + (count - 1) // _MOST_TICKS)
    names = [literal(classes[tick], 20) for tick in ticks]
    crowded = len(names) * max(map(len, names)) > 36
    slant = SLANTED if crowded else {}
    ax.set_xticks(ticks, names, fontsize=9, **slant)
    ax.set_yticks(ticks, names, fontsize=9)
    ax.set(xlabel="given label", ylabel="true class")
    ax.set_title(title, fontsize=10)
    return ax


def _matrices(fit: Any) -> tuple[list[Any], Array, str]:
    """The classes, the matrix at each draw, and what those draws are."""
    if isinstance(fit, TolerantClassifier):
        check_is_fitted(fit)
        return list(fit.classes_), fit.confusion_.to_numpy()[None], "estimated from held-out predictions"
    if not isinstance(fit, Audit):
        return _of_classifier(fitted(fit))
    if (confusion := fit.confusion) is None:
        raise ValueError("This audit has no labels, and so no confusion matrix. Name their column with label=.")
    return list(confusion.index), confusion.to_numpy(float)[None], "the audit's estimate"


def _of_classifier(fit: Any) -> tuple[list[Any], Array, str]:
    if not fit._story.class_model:
        raise ValueError(f"{type(fit).__name__} is not a classifier, and so has no confusion matrix.")
    need_site("labels", fit._sites)
    if fit._story.rows_are_dependent:
        raise ValueError("A one-inlier fit has no confusion matrix: all its labels but one are random.")
    classes, posterior = list(fit.classes_), fit._posterior
    count = len(classes)
    kind = "posterior mean" if posterior.sizes["chain"] * posterior.sizes["draw"] > 1 else "MAP estimate"
    if "confusion" in posterior:
        return classes, posterior["confusion"].values.reshape(-1, count, count), kind
    rates = np.array([fit.rates_["labels"]])
    if "label_rate" not in posterior:
        kind = "fixed rate"
    elif count <= _MOST_WITH_INTERVALS:
        rates = posterior["label_rate"].values
    rates = rates.reshape(-1, 1, 1)
    return classes, (1 - rates) * np.eye(count) + rates / count, f"uniform noise: {kind}"


def _write_numbers(ax: Axes, mean: Array, intervals: Array | None) -> None:
    for (true, given), value in np.ndenumerate(mean):
        text = f"{value:.2f}"
        if intervals is not None:
            text += "\n{:.2f}–{:.2f}".format(*intervals[:, true, given])
        ax.text(given, true, text, ha="center", va="center", fontsize=8, color="white" if value > 0.4 else "black")
