"""`Regression`: a formula, any usual likelihood, random effects, and a coin on the response."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.utils.validation import check_is_fitted

from inlier.estimators.base import Estimator
from inlier.estimators.options import engine_settings, probability, seed_from
from inlier.estimators.parameter_table import LabelledDraws
from inlier.estimators.regression_tables import (
    coefficient_changes,
    described_priors,
    regression_summary,
    reported_draws,
)
from inlier.estimators.shared_help import with_shared_help
from inlier.inference.judge.findings import slips_table
from inlier.models.aliases import Array
from inlier.persistence.record import Record
from inlier.tables.columnar import as_pandas

if TYPE_CHECKING:
    import pymc as pm

    from inlier.estimators.formula_fit import FormulaFit


@with_shared_help
@dataclass(eq=False, repr=False)
class Regression(Estimator):
    """A generalised linear model from a formula, in which some responses are wrong.

        mean_i = link⁻¹(the formula's terms in row i)
        true_i ~ family(mean_i)
        y_i = true_i, or with a small chance a slip: a moved decimal point, another row's value, a stand-in, any value

    A judge, which allows for the curves, interactions, skew and changing spread that the formula may lack, decides
    which responses are slips. The formula is then fitted without them, or to their repaired values. The families and
    priors are Bambi's. The default priors do not depend on the predictors' origins or units.

    Parameters
    ----------
    formula : str
        As in R and lme4, such as "y ~ dose * sex + (1|clinic)". The response may be `p(successes, trials)`,
        `censored(y, status)`, `weighted(y, w)` or `se(y, s)`. "y ~ x; sigma ~ x" also models the spread.
        Put a name with spaces or signs in backquotes.
    family : str, default "gaussian"
        Or "t", "bernoulli", "binomial", "categorical", "cumulative", "poisson", "negativebinomial", "gamma", "beta",
        "lognormal", "weibull", or one of Bambi's that begin with `zero_inflated_` or `hurdle_`.
    link : str, optional
        By default Bambi's for the family.
    outliers : {"labels", "rows", "groups"}, a tuple of them, or None, default "labels"
        What may be wrong: the responses; those and the predictors; a group's random effects. None gives the plain fit.
    groups : str, optional
        A column. The rows that share its value share one coin, and the log-likelihood is by group.
    rate_by : str, optional
        A column. Each of its values gets a rate of its own.
    priors : dict, optional
        A `bambi.Prior` by the name of a term or parameter, as Bambi takes them.
    rate : float, optional
        Fixes the outlier rate. By default it is learned.
    strict : bool, default False
        True fits one joint model, with no judge, in which every slip is a draw from a wide background. It takes what
        the formula cannot describe for an error. `groups`, `rate_by` and `rate` imply it.
    method : {"nuts", "laplace", "map"}, default "nuts"
        Markov chains, a normal approximation, or the posterior's mode.
    {sampling}

    Attributes
    ----------
    label_error_proba_ : Series
        For each row of the table, the probability that its response is wrong. NaN for a row that was left out.
    slips_ : DataFrame
        For each flagged row, its `value`, the `probability` that it is wrong, the `kind` of slip, and the `repaired`
        value where that slip can be undone.
    row_outlier_proba_ : Series
        With `outliers="rows"`, the probability that each row's predictors are wrong.
    group_outlier_proba_ : dict
        With `outliers="groups"`, a Series for each grouping: the probability that each group is wrong as a whole.
    rates_ : dict
        The outlier rate, under "labels". With `rate_by` it is a Series by source.
    converged_ : bool
        `idata_.attrs["verdict"]` gives the reason, and any doubts about the family.
    idata_ : xarray.DataTree
        The draws, for ArviZ.
    model_ : pymc.Model
        The model that was fitted. After a judge, its data hold each row's weight and repaired value.
    judge_model_ : pymc.Model
        The judge's likeliest reading of the table.
    plain_ : Regression
        The same model without the coin. It is fitted when first read.
    classes_ : array
        The classes of a bernoulli, categorical or cumulative response. A bernoulli's effects are on the second.
    n_dropped_ : int
        How many rows were left out for their missing values.

    Examples
    --------
    >>> import pandas as pd
    >>> import inlier
    >>> table = pd.DataFrame({"dose": range(10), "gain": [0.2, 2.1, 3.7, 6.4, 8.1, 99.0, 11.8, 14.3, 15.9, 18.1]})
    >>> fit = inlier.Regression("gain ~ dose", method="map").fit(table)
    >>> int(fit.label_error_proba_.idxmax()), round(float(fit.summary().loc["dose", "estimate"]), 1)
    (5, 2.0)
    """

    formula: str
    _: KW_ONLY
    family: str = "gaussian"
    link: str | None = None
    outliers: str | tuple[str, ...] | None = "labels"
    groups: str | None = None
    rate_by: str | None = None
    priors: dict[str, Any] | None = None
    rate: float | None = None
    strict: bool = False
    method: Literal["nuts", "laplace", "map"] = "nuts"

    _private_state = ("_fit",)

    def fit(self, table: pd.DataFrame, y: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        table : DataFrame
            It holds the response too, unless `y` does. Rows with a missing value in a column that is used are left out.
        y : array-like, optional
            The response's column, row for row, as a scikit-learn `Pipeline` passes it.

        Returns
        -------
        Regression
            Itself.
        """
        from inlier.estimators.formula_fit import FormulaFit

        seed = seed_from(self.random_state)
        settings = engine_settings(self, seed, tries_again=True)
        given = {name: getattr(self, name) for name in Regression._get_param_names()} | {"random_state": seed}
        if isinstance(table := as_pandas(table), pd.DataFrame) and y is not None:
            table = _with_response(table, as_pandas(y), self.formula)
        return self._keep(FormulaFit.prepare(given, table).fitted(settings))

    def _keep(self, fit: "FormulaFit") -> Self:
        self._fit = fit
        self.__dict__.pop("_plain", None)
        self._publish(fit.idata)
        return self

    def _to_record(self) -> Record:
        return self._fit.to_record()

    def _restore(self, record: Record) -> None:
        from inlier.estimators.formula_fit import FormulaFit

        self._fit = FormulaFit.from_record(record)

    @property
    def _fitted(self) -> "FormulaFit":
        check_is_fitted(self)
        return self._fit

    @property
    def _arguments(self) -> dict[str, Any]:
        return self._fit.arguments

    @property
    def model_(self) -> "pm.Model":
        return self._fitted.model_and_choices[0]

    @property
    def judge_model_(self) -> "pm.Model":
        from inlier.models.judge.pymc_form import judge_model

        if len((fit := self._fitted).judges) != 1:
            raise AttributeError("Only a default fit has a judge, and unordered classes have one each.")
        return judge_model(fit.judges[0], fit.judge.views(fit.judge.training_rows)[0], fit.model.name)

    @property
    def slips_(self) -> pd.DataFrame:
        fit = self._tolerant(AttributeError)
        table, name = fit.table.iloc[fit.rows.positions], fit.reader.formula.response_text
        return slips_table(table.get(name, fit.rows.y), fit.proba, table.index, fit.judgement)

    @property
    def n_dropped_(self) -> int:
        return len(self._fitted.table) - len(self._fitted.rows)

    @property
    def classes_(self) -> Array:
        if not (classes := self._fitted.reader.classes):
            raise AttributeError(f"A response of the {self._fitted.arguments['family']} family has no classes.")
        return np.asarray(pd.Index(classes))

    @property
    def label_error_proba_(self) -> pd.Series:
        fit = self._tolerant(AttributeError)
        return _on_table(fit.proba, fit.rows.positions, fit.table)

    @property
    def row_outlier_proba_(self) -> pd.Series:
        if (fit := self._fitted).predictor_proba is None:
            raise AttributeError("Only a fit with outliers='rows' judges the predictors.")
        return _on_table(fit.predictor_proba, fit.rows.positions, fit.table)

    @property
    def group_outlier_proba_(self) -> dict[str, pd.Series]:
        if not self._fitted.has_group_coins:
            raise AttributeError("Only a fit with outliers='groups' judges the groups' effects.")
        return self._fitted.group_proba

    @property
    def rates_(self) -> dict[str, Any]:
        if not (fit := self._fitted).is_tolerant:
            return {}
        if fit.rate_name in fit.fixed:
            return {"labels": fit.fixed[fit.rate_name]}
        rate = fit.posterior[fit.rate_name].mean(("chain", "draw"))
        return {"labels": rate.to_series().rename_axis(fit.arguments["rate_by"]) if rate.ndim else rate.item()}

    @property
    def plain_(self) -> "Regression":
        if not ((fit := self._fitted).is_tolerant or fit.has_group_coins):
            return self
        if vars(self).get("_plain") is None:
            plain = Regression(**fit.arguments).set_params(outliers=None)
            settings = engine_settings(plain, seed_from(plain.random_state), tries_again=True)
            self._plain = plain._keep(fit.without_coin().fitted(settings))
        return self._plain

    def _tolerant(self, error: type[Exception]) -> "FormulaFit":
        if not self._fitted.is_tolerant:
            raise error(
                "This fit judges only its groups. Add 'labels' to outliers to judge the responses too."
                if self._fitted.has_group_coins
                else "This is a plain fit (outliers=None), which has no outliers."
            )
        return self._fitted

    def _estimates(self, prob: float) -> pd.DataFrame:
        return regression_summary(self._fit, prob)

    def _summarised_draws(self) -> list[LabelledDraws]:
        return reported_draws(self._fit)

    def changes(self, prob: float = 0.9) -> pd.DataFrame:
        """What the outliers changed: each coefficient and scale of the plain fit beside this one's.

        Parameters
        ----------
        prob : float, default 0.9
            The probability within each interval.

        Returns
        -------
        DataFrame
            `plain` and `tolerant`, each with its `_lower` and `_upper` end, and `shift`: how far the outliers moved
            the plain estimate, in posterior sds of the tolerant one.
        """
        fit = self._fitted if self._fitted.has_group_coins else self._tolerant(ValueError)
        return coefficient_changes(self.plain_._fitted, fit, probability("prob", prob))

    def describe_priors(self) -> str:
        """The fitted model's priors, one a line, and for a strict model the background of its outliers."""
        return described_priors(self._fitted)

    def predict(self, table: pd.DataFrame) -> pd.Series:
        """The mean of a good response: a share for a binomial, and for classes the likeliest.

        Parameters
        ----------
        table : DataFrame
            Rows with the predictors. A group that was not fitted gets the average over groups.

        Returns
        -------
        Series
            On the table's index. NaN where a predictor is missing.
        """
        if not self._fitted.reader.classes:
            means = self._by_row(table, lambda draws, rows: draws.means(rows).mean(axis=0))
            if self._fitted.reader.likelihood.values != "real" and (means < 0).any():
                cause = "the link gives a negative mean there, and link='log' or 'logit' cannot"
                warnings.warn(f"Row {means.idxmin()!r} and any like it are predicted as NaN: {cause}.", stacklevel=2)
                return means.mask(means < 0)
            return means
        proba = self.predict_proba(table := as_pandas(table))
        known = proba.notna().all(axis=1).to_numpy()
        return _on_table(self.classes_[proba.to_numpy()[known].argmax(axis=1)], np.flatnonzero(known), table)

    def predict_proba(self, table: pd.DataFrame) -> pd.DataFrame:
        """The probability of each class, for a good response.

        Parameters
        ----------
        table : DataFrame
            Rows with the predictors.

        Returns
        -------
        DataFrame
            On the table's index, with a column for each of `classes_`.
        """
        if not (classes := self._fitted.reader.classes):
            raise ValueError(
                f"A response of the {self._fitted.arguments['family']} family has no classes. Use predict."
            )

        def chances(draws: Any, rows: Any) -> Array:
            mean = draws.means(rows).mean(axis=0)
            return mean if mean.ndim == 2 else np.column_stack([1 - mean, mean])

        return self._by_row(table, chances, classes)

    def predict_interval(
        self, table: pd.DataFrame, prob: float = 0.9, *, of: Literal["response", "mean"] = "response"
    ) -> pd.DataFrame:
        """A central interval for a new good response, or for its mean. A new group's own effect widens both.

        Parameters
        ----------
        table : DataFrame
            Rows with the predictors, and for a binomial response the trials.
        prob : float, default 0.9
            The probability within the interval.
        of : {"response", "mean"}, default "response"
            Whether to allow for the noise, or only for doubt about the mean. A binomial's is of the share.

        Returns
        -------
        DataFrame
            `lower` and `upper`, on the table's index.
        """
        fit, tail = self._fitted, (1 - probability("prob", prob)) / 2
        if of not in ("response", "mean"):
            raise ValueError(f"of must be 'response' or 'mean', not {of!r}.")
        if not fit.reader.likelihood.has_a_mean or (fit.reader.classes and of == "response"):
            raise ValueError("Classes have probabilities in place of an interval. Use predict_proba.")
        if of == "mean" and fit.arguments["method"] == "map":
            raise ValueError("A MAP fit has no doubt about the mean. Fit with method='laplace' or 'nuts'.")
        rng = np.random.default_rng(0)

        def ends(draws: Any, rows: Any) -> Array:
            values = draws.means(rows) if of == "mean" else draws.responses(rows, rng)
            return np.quantile(values, [tail, 1 - tail], axis=0, method="nearest").T

        return self._by_row(table, ends, ["lower", "upper"], trials=of == "response")

    def _by_row(self, table: pd.DataFrame, answer: Any, columns: Any = None, trials: bool = False) -> Any:
        table = as_pandas(table)
        draws, rows = self._fitted.draws, self._fitted.reader.read(table, response=False, trials=trials)
        empty = np.zeros((0, *np.shape(columns)))
        values = np.concatenate([empty, *(answer(draws, block) for block in draws.blocks(rows))])
        return _on_table(values, rows.positions, table, columns)

    def outlier_proba(self, table: pd.DataFrame) -> pd.Series:
        """Judge any rows as `label_error_proba_` judges the training rows.

        Parameters
        ----------
        table : DataFrame
            Rows with the columns of the fit, the response among them.

        Returns
        -------
        Series
            On the table's index. NaN where a value is missing.
        """
        fit = self._tolerant(ValueError)
        rows = fit.reader.read(table := as_pandas(table), response=True)
        return _on_table(fit.error_proba(rows), rows.positions, table)

    def compute_log_likelihood(self) -> xr.DataTree:
        """Add the group `log_likelihood` to `idata_`, which a large fit leaves out, and return that.

        Returns
        -------
        xarray.DataTree
            `idata_` itself.
        """
        fit = self._fitted
        tree = xr.DataTree.from_dict({"log_likelihood": fit.log_likelihood(fit.posterior)})
        self.idata_["log_likelihood"] = fit.labelled(tree)["log_likelihood"]
        return self.idata_


def _with_response(table: pd.DataFrame, y: Any, formula: str) -> pd.DataFrame:
    from inlier.models.regression.formula import Formula

    column = y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y
    column = np.asarray(column)[:, 0] if np.shape(column)[1:] == (1,) else column
    if np.shape(column) != (len(table),):
        raise ValueError(f"y must have one value for each of the {len(table):,} rows, and has the shape {np.shape(y)}.")
    name = Formula.parse(formula).response.columns[0]
    return table.rename(columns=str).assign(**{name: pd.Series(column).array})


def _on_table(values: Array, positions: Array, table: pd.DataFrame, columns: Any = None) -> Any:
    known = pd.Series(values, positions) if columns is None else pd.DataFrame(values, positions, columns)
    return known.reindex(range(len(table))).set_axis(table.index)
