"""The paragraphs that the help of several estimators, methods or plots shares."""

import re
from collections.abc import Callable
from inspect import isfunction
from textwrap import dedent, indent

_PARTS = {
    "sampling": """
        draws : int, default 1000
            The draws in each chain, for every method but MAP.
        chains : int, default 4
            How many chains, for every method but MAP.
        sampler_kwargs : dict, optional
            For NUTS: `tune`, `target_accept`, `progressbar` and other settings of `nutpie.sample`. For Gibbs
            sampling: `tune` and `progressbar`.
        random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
            Makes the draws repeatable. MAP is repeatable without it.
        n_jobs : int, optional
            How many restarts or chains run at once; -1 for one a core. It never changes the result.
    """,
    "parameters": """
        process : {"coin-flip", "one-inlier"}
            Whether each entry may be an outlier, or all but one are. The default is the first, except in `MeanShift`.
        rate : float or dict, optional
            The chance that an entry is an outlier: one for all sites, or by site, as in ``{"rows": 0.1}``. By default
            it is learned. The data cannot tell it on discrete cells, and there it is 0.05.
        label_noise : {"uniform", "confusion"}, default "uniform"
            For classifiers: whether an outlying label is any class at random, or comes from a learned confusion matrix.
        background : {"uniform", "marginal"}
            For naive Bayes: whether an outlying cell is uniform, or comes from its column's distribution over all
            classes. The default is the second for words, and otherwise the first. Unless the fit is strict, the first
            draws a category as often as its column holds it.
        prior : {"weak", "flat"} or dict
            "weak", the default except in `MeanShift`, is scaled by each column's robust spread. Under "flat", MAP is
            maximum likelihood. A dict replaces some weak priors, as in ``{"rate": (1, 19)}``; see `describe_priors`.
        bounds : tuple, list or dict, optional
            The box that outlying numbers are drawn from: ``(lower, upper)``, a pair for each column, or a dict of
            pairs. By default it is each column's range, padded, without its wild values.
        method : {"map", "laplace", "nuts", "gibbs"}, default "map"
            The posterior's mode, a normal approximation around it, or Markov chains. "gibbs" is for naive Bayes on
            words or categories, and takes a whole vocabulary.
        {sampling}
        strict : bool, default False
            True fits the textbook family, and takes whatever it cannot describe for an error. False allows for heavy
            tails, ties and a classifier's overconfidence. ``outliers=None``, a one-inlier process, a flat prior, a
            given `scale` and a `rate` that is fixed at every site imply True.
    """,
    "attributes": """
        rates_ : dict
            The outlier rate at each site that was fitted.
        label_error_proba_, row_outlier_proba_, cell_outlier_proba_ : array, Series or DataFrame
            The probability that each training label, row or cell is wrong. Each exists if its site was fitted.
        converged_ : bool
            Whether the fit converged. ``idata_.attrs["verdict"]`` says so in words, with any cautions.
        idata_ : xarray.DataTree
            The posterior and the other groups, for ArviZ.
        model_ : pymc.Model
            The model of the training table, with its coins summed out.
        set_aside_ : dict
            The columns that were left out, each with the reason.
        n_features_in_, feature_names_in_, target_name_ : int, array and str
            The number of columns and, if they had any, the names of the columns and of the target.
    """,
    "classifier_attributes": """
        classes_ : array
            The labels, sorted.
        judge_model_ : pymc.Model
            The model that judges the labels, unless the fit is strict.
        suggested_labels_ : array or Series
            Each training row's most probable true class, if the site "labels" was fitted.
        confusion_ : DataFrame
            P(given label | true class), under ``label_noise="confusion"``.
    """,
    "predictor_parameters": """
        kinds : dict, optional
            By column, "categorical" or "normal", or the audit's word for one. By default only text is categorical.
            A categorical column becomes a dummy for each level but the first. A missing cell is filled in.
    """,
    "predictor_attributes": """
        terms_ : array of shape (terms,)
            The name of each entry of `coef_`: a numeric column's own, or one such as "colour[red]".
    """,
    "naive_bayes_parameters": """
        outliers : {"cells", "labels", "rows"}, tuple of them or None, default "cells"
            What may be wrong. None fits the textbook model.
        alpha : float, default 1.0
            Is added to each count of a discrete column, as in scikit-learn.
        training : {"em", "counts"}, default "em"
            "counts" fits as if no cell were bad, and uses the coins only to predict.
    """,
    "training_rows": """
        Parameters
        ----------
        X : DataFrame or array_like
            One row a sample. The text models also take a sparse matrix, or a list of texts.
        y : array_like, optional
            The label or response of each row, if the model has one.
    """,
    "sample_weight": """
        sample_weight : array_like, optional
            How many rows each counts as, 0 or more. A weight makes a row no more suspect. A row of weight 0 is judged,
            and not learned from.
    """,
    "new_rows": """
        Parameters
        ----------
        X : DataFrame or array_like
            Rows with the columns of the fit.
    """,
    "targets_to_score": """
        y : array_like
            Their labels or responses.
        sample_weight : array_like, optional
            The weight of each row.
    """,
    "ax_and_returns": """
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, on a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
    """,
    "wrong_label_example": """
        Examples
        --------
        >>> import inlier
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> y[7] = 2
        >>> fit = inlier.$name().fit(X, y)
        >>> print(fit.label_error_proba_.idxmax(), fit.suggested_labels_[7])
        7 0
    """,
    "text_sections": """
        Parameters
        ----------
        {naive_bayes_parameters}
        {parameters}

        Attributes
        ----------
        class_prior_, class_log_prior_ : array of shape (classes,)
            The probability of each true class, and its log.
        feature_log_prob_ : array of shape (classes, words)
            The log probability of each word in each class, outliers apart.
        vocabulary_ : list
            The word of each column, after a fit on raw text.
        {classifier_attributes}
        {attributes}

        Examples
        --------
        >>> import inlier
        >>> texts = ["win cash now", "cheap cash offer", "lunch at noon", "see you at lunch"]
        >>> print(inlier.$name().fit(texts, ["spam", "spam", "ham", "ham"]).predict(["cash offer"]))
        ['spam']
    """,
}


def with_shared_help[Public: Callable[..., object]](public: Public) -> Public:
    """Replace each line of the form `{part}` in the docstring of a function, or of a class and its methods."""

    def part(line: re.Match[str]) -> str:
        return indent(filled(dedent(_PARTS[line[2]]).strip().replace("$name", public.__name__)), line[1])

    def filled(text: str) -> str:
        return re.sub(r"^( *)\{(\w+)\}$", part, text, flags=re.MULTILINE)

    for documented in public, *filter(isfunction, vars(public).values()):
        if documented.__doc__:  # Python may have been told to drop docstrings.
            documented.__doc__ = filled(documented.__doc__)
    return public
