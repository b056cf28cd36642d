"""`TimeSeries`: spikes, bursts and level shifts, each with a probability."""

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from joblib import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from inlier.estimators import series_record
from inlier.estimators.base import Estimator
from inlier.estimators.options import engine_settings, probability, seed_from, whole_number
from inlier.estimators.parameter_table import LabelledDraws, rows_of
from inlier.estimators.series_members import (
    FittedMember,
    fit_member,
    member_arrays,
    panel_remarks,
    panel_verdict,
    season_lengths,
)
from inlier.inference.series import answers
from inlier.inference.series.chains import FULL, Effort
from inlier.inference.series.fitting import UnfitSeries, choose_setting
from inlier.inference.verdict import OUR_FOLDERS, Remark
from inlier.models.aliases import Array
from inlier.models.wording import argument
from inlier.persistence.record import Record
from inlier.tables.schema import shown
from inlier.tables.series import Member, Panel
from inlier.tables.series_times import Clock

if TYPE_CHECKING:
    import pymc as pm

MOST_STEPS = 10_000
_MOST_NAMED = 5


@dataclass(eq=False, repr=False)
class TimeSeries(Estimator):
    """A series with a level, a slope, seasons and short-run dependence, and three coins at each value.

        good_t = level_t + season_t + cycle_t + regressors + noise_t
        a spike adds an error to one value
        a burst adds one error to a run of values, which goes on for as long as a further coin says
        a shift moves the level for good, and is no error

    Each part of a good value shrinks to nothing where the data lack it. Its forecast errs by a Student-t, whose spread
    may change with the level, the season, and calm or wild spells. So a value that only continues a tail is left in.

    Parameters
    ----------
    season : float or tuple of float, optional
        The length of a season in usual steps, such as 12, or of up to three, such as `(24, 168)`. By default there is
        none, unless the times are dates: then the day, week and year that come round twice. 1 means none.
    method : {"gibbs"}, default "gibbs"
        The coins do not sum out, so there is one engine.
    draws : int, default 500
        The draws in each chain. With 500 or more, chains that have not mixed are run on, and thinned.
    chains : int, default 4
        How many chains.
    sampler_kwargs : dict, optional
        `tune`, the sweeps of warm-up.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the draws repeatable.
    n_jobs : int, optional
        How many series or chains run at once; -1 for one a core. It never changes the result.

    Attributes
    ----------
    events_ : DataFrame
        Each event that is more likely than not: its `kind`, `start`, `end` and `probability`, its `size` with the
        `lower` and `upper` end of a 90% interval, and the `earliest` and `latest` start in one. With several series,
        `series` names it.
    row_outlier_proba_ : Series or DataFrame
        For each value, the probability that it is in a spike or a burst. NaN for a missing one.
    shift_proba_ : Series or DataFrame
        For each value, the probability that it is the first of a new level.
    cleaned_ : Series or DataFrame
        The values, with spikes and bursts replaced. Shifts and gaps stay.
    converged_ : bool
        `idata_.attrs["verdict"]` gives the reason, and says which seasons and transformation were used.
    idata_ : xarray.DataTree
        The parameters, for ArviZ.
    model_ : pymc.Model
        The explicit model of a single fitted series.

    Examples
    --------
    >>> import numpy as np
    >>> import inlier
    >>> values = np.random.default_rng(0).normal(size=80)
    >>> values[20] += 9
    >>> values[50:] += 6
    >>> inlier.TimeSeries(random_state=0).fit(values).events_[["kind", "start"]].to_numpy().tolist()
    [['spike', 20], ['shift', 50]]
    """

    season: float | tuple[float, ...] | None = None
    method: Literal["gibbs"] = field(default="gibbs", kw_only=True)
    draws: int = field(default=FULL.draws, kw_only=True)

    _private_state = ("_fitted_params", "_panel", "_each")

    def fit(
        self, series: Any, regressors: Any = None, *, time: Any = None, value: Any = None, group: Any = None
    ) -> Self:
        """Fit the model. Several series are fitted apart, and those too short or constant are set aside, by name.

        Parameters
        ----------
        series : Series, array or DataFrame
            The values, with NaN for a gap. An index of dates or rising numbers gives the times, which may be uneven.
            Each column of a DataFrame is a series, unless it is named below.
        regressors : DataFrame, array or list of column names, optional
            Up to 20 columns of numbers that are known in advance, such as holidays.
        time, value, group : column name, optional
            For a DataFrame: the times, in any order; the values; and which series each row is of.

        Returns
        -------
        TimeSeries
            Itself.
        """
        if self.method != "gibbs":
            raise ValueError(f"A series has one {argument('method')}, 'gibbs'; not {shown(self.method)}.")
        settings = engine_settings(self, seed_from(self.random_state))
        effort = Effort(settings.draws, settings.chains, settings.sampler_kwargs.get("tune", FULL.tune))
        panel = Panel.read(series, time, value, group, regressors)
        members, lengths = panel.members(), season_lengths(self.season)
        n_jobs = (settings.n_jobs, None) if len(members) > 1 else (None, settings.n_jobs)
        results = Parallel(n_jobs[0], prefer="threads")(
            delayed(fit_member)(panel, member, lengths, effort, settings.seed, n_jobs[1]) for member in members
        )
        unfit = [result for result in results if isinstance(result, str)]
        if not (each := [result for result in results if isinstance(result, FittedMember)]):
            raise ValueError(unfit[0])
        self._fitted_params = {name: getattr(self, name) for name in TimeSeries._get_param_names()}
        self._panel, self._each = panel, each

        idata = self._draws()
        idata.attrs["method"] = "gibbs"
        aside = f"Set aside: {len(unfit):,} of {len(members):,} series. {' '.join(unfit[:_MOST_NAMED])}"
        if unfit:
            warnings.warn(aside, stacklevel=2, skip_file_prefixes=OUR_FOLDERS)
        remarks = panel_remarks(panel, each, from_dates=lengths is None)
        panel_verdict(panel, each).followed_by(*remarks, Remark("data", aside) if unfit else None).record(idata)
        self._publish(idata)
        return self

    def _draws(self) -> xr.DataTree:
        posteriors = [one.fit.posterior for one in self._each]
        if not self._panel.is_several:
            return xr.DataTree.from_dict({"posterior": posteriors[0]})
        lacking = xr.full_like(posteriors[0]["scale"], np.nan)
        names = dict.fromkeys(name for own in posteriors for name in own)
        stacked = {
            name: (("chain", "draw", "series"), np.dstack([own.get(name, lacking) for own in posteriors]))
            for name in names
        }
        coords = dict(lacking.coords) | {"series": [str(one.member.name) for one in self._each]}
        return xr.DataTree.from_dict({"posterior": xr.Dataset(stacked, coords)})

    def _to_record(self) -> Record:
        panel, each = self._panel, self._each
        values = {"params": self._arguments, "index": panel.values.index, "columns": panel.values.columns}
        values |= {"times": panel.times, "groups": panel.groups, "is_table": panel.is_table}
        values |= {
            "regressors": panel.regressors.columns,
            "names": pd.Index([one.member.name for one in each], tupleize_cols=False),
        }
        values["each"] = [(one.member.column, len(one.member.rows), tuple(one.clock), one.seasons) for one in each]
        arrays = {"table": panel.values.to_numpy(), "known": panel.regressors.to_numpy()}
        arrays["rows"] = np.concatenate([one.member.rows for one in each])
        return Record(values, arrays | series_record.as_arrays([one.fit for one in each]), xr.DataTree())

    def _restore(self, record: Record) -> None:
        values, arrays = record.values, record.arrays
        table, known = (
            pd.DataFrame(arrays[cells], values["index"], values[names])
            for cells, names in (("table", "columns"), ("known", "regressors"))
        )
        self._fitted_params = values["params"]
        self._panel = Panel(table, values["times"], values["groups"], known, values["is_table"])
        columns, counts, clocks, seasons = zip(*values["each"], strict=True)
        members = map(Member, values["names"], columns, np.split(arrays["rows"], np.cumsum(counts)[:-1]))
        self._each = list(
            map(FittedMember, members, map(Clock._make, clocks), seasons, series_record.from_arrays(arrays))
        )

    @property
    def _fitted(self) -> list[FittedMember]:
        check_is_fitted(self)
        return self._each

    def _on_rows(self, answers: list[Array], elsewhere: Any = np.nan) -> Any:
        return self._panel.on_rows([one.member for one in self._each], answers, elsewhere)

    @property
    def row_outlier_proba_(self) -> Any:
        return self._on_rows([one.fit.outlier_proba for one in self._fitted])

    @property
    def shift_proba_(self) -> Any:
        return self._on_rows([one.fit.shift_proba for one in self._fitted])

    @property
    def cleaned_(self) -> Any:
        return self._on_rows([answers.cleaned(one.fit) for one in self._fitted], self._panel.values.to_numpy())

    @property
    def events_(self) -> pd.DataFrame:
        tables = []
        for member, _, _, fit in self._fitted:
            table = answers.events(fit)
            table[answers.PLACE_COLUMNS] = member.rows[table[answers.PLACE_COLUMNS].to_numpy()]
            if self._panel.is_several:
                table.insert(0, "series", pd.Series([member.name] * len(table), dtype=object))
            tables.append(table)
        found = pd.concat(tables, ignore_index=True)
        return found.assign(**{name: self._panel.times[found[name]] for name in answers.PLACE_COLUMNS})

    def forecast(self, steps: int, regressors: Any = None, *, prob: float = 0.9) -> pd.DataFrame:
        """The good values after the last row. It carries the doubt whether the last few are errors or a new level.

        Parameters
        ----------
        steps : int
            How many usual steps ahead; at most 10,000.
        regressors : DataFrame, optional
            If the fit has any, a row of them for each step. With the column of the groups, so many for each group.
            Rows with dates in their index, or with the column of the times, are matched by time.
        prob : float, default 0.9
            The probability within each interval. It leaves out events that are yet to come.

        Returns
        -------
        DataFrame
            `forecast`, which is the median, `lower` and `upper`, by time; with several series, by series and time.
        """
        each, prob = self._fitted, probability("prob", prob)
        if whole_number("steps", steps) > MOST_STEPS:
            raise ValueError(f"{argument('steps')} must be at most {MOST_STEPS:,}, not {steps:,}.")
        tables = []
        for member, clock, _, fit in each:
            index = clock.after(self._panel.times[member.rows], steps)
            times, known = fit.times[-1] + np.arange(1.0, steps + 1), self._panel.later(member, regressors, index)
            tables.append(
                pd.DataFrame(answers.forecast(fit, times, known, prob), index, ["forecast", "lower", "upper"])
            )
        if not self._panel.is_several:
            return tables[0]
        return pd.concat(tables, keys=pd.Index([one.member.name for one in each], tupleize_cols=False, name="series"))

    def _summarised_draws(self) -> list[LabelledDraws]:
        return [
            LabelledDraws(
                [f"{name}[{one.member.name}]" if self._panel.is_several else str(name)], draws.values[..., None]
            )
            for one in self._fitted
            for name, draws in one.fit.posterior.items()
        ]

    def _estimates(self, prob: float) -> pd.DataFrame:
        tables = [draws.rows(prob) for draws in self._summarised_draws()]
        for member, _, _, fit in self._each if self._panel.regressors.shape[1] else []:
            prefix, draws = f"{member.name}, " if self._panel.is_several else "", answers.effects(fit)
            labels = [f"effect[{prefix}{name}]" for name in self._panel.regressors]
            note = f"approximate; on asinh(value / {fit.setting.knee:.3g})" if fit.setting.knee else "approximate"
            tables.append(rows_of(labels, draws.mean(axis=0), draws, prob, note))
        return pd.concat(tables)

    @property
    def model_(self) -> "pm.Model":
        from inlier.models.series.pymc_form import series_model

        return series_model(_only(self._fitted).fit.setting.observed())

    def build(self, series: Any, regressors: Any = None, *, time: Any = None, value: Any = None) -> "pm.Model":
        """The explicit PyMC model of one series of up to 2,000 values, unfitted. Short chains choose its units.

        Parameters
        ----------
        series, regressors, time, value : Series, DataFrame and column names
            As for `fit`.

        Returns
        -------
        pymc.Model
            It observes `values`, transformed and in units of a forecast's usual error, without gaps or stuck values.
        """
        from inlier.models.series.pymc_form import require_short, series_model

        panel, rng = (
            Panel.read(series, time, value, None, regressors),
            np.random.default_rng(seed_from(self.random_state)),
        )
        member = _only(panel.members())
        _, arrays, seasons = member_arrays(panel, member, season_lengths(self.season))
        require_short(np.isfinite(arrays[0]).sum())
        try:
            return series_model(choose_setting(*arrays, seasons, FULL.pilot, rng)[1].observed())
        except UnfitSeries as error:
            raise ValueError(f"{panel.title(member)} {error}.") from None


def _only[Item](items: list[Item]) -> Item:
    if len(items) > 1:
        raise ValueError(f"The PyMC model is of one series, and here are {len(items):,}. Pass one to `build`.")
    return items[0]
