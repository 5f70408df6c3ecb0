"""What every result can do: be plotted, reported, pickled and saved."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, wraps
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    Protocol,
    TypeVar,
)

import numpy as np
import pandas as pd

from ordfuse.api import saving
from ordfuse.api.subgroups import Subgroups
from ordfuse.api.validation import Validation
from ordfuse.checks import whole_number
from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model import ModelSpec
from ordfuse.presentation import Summarized
from ordfuse.results import schema
from ordfuse.results.comparison import ComparisonRecord
from ordfuse.results.fitted import Fitted
from ordfuse.results.fusion import FusedRecord, ModelRecord, before_merging
from ordfuse.statistics import across_quantiles, averages, prediction, subgroups, validation
from ordfuse.views import curves, effects, scorecard, trends

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Record = TypeVar("_Record", bound=Fitted)
_Model = TypeVar("_Model", bound=ModelRecord)
_P = ParamSpec("_P")


class Recorded(Summarized, Generic[_Record]):
    """A view of one record, or of one per quantile. A pickle holds their document and rows."""

    kind: ClassVar[str]  # in the schema

    def __init__(self, *records: _Record) -> None:
        self.records = records

    @property
    def record(self) -> _Record:
        """The only one, or the lowest quantile's."""
        return self.records[0]

    def __getstate__(self) -> schema.Fields:
        return schema.document(self.kind, self.records) | {"rows": schema.rows_of(self.record)}

    def __setstate__(self, state: schema.Fields) -> None:
        self.records = tuple(schema.with_rows(saving.records(state, "This pickle"), state["rows"]))


class Result(Recorded[_Record]):
    @property
    def spec(self) -> ModelSpec:
        """The model's variables and terms, before any merging."""
        return self.record.spec

    @property
    def nobs(self) -> int:
        """The number of rows with weight, or the sum of frequency weights."""
        return self.spec.nobs

    def plot(
        self,
        kind: str | None = None,
        *,
        predictors: str | Sequence[str] | None = None,
        level: float | None = None,
        tau: float | None = None,
        draws: int | None = None,
        seed: int | None = None,
    ) -> Figure:
        """A matplotlib figure that pyplot does not hold on to.

        Args:
            kind: One of the following; by default the first that suits the result.
                "quantiles": the effects against tau, for a fit at several quantiles.
                "residuals": against the fitted values, normal quantiles, spread and leverage.
                "staircase": each level's effect and interval, under the merged steps. This is the
                    default for `fuse`.
                "survival": for Cox's model, each group's curve, adjusted for the other predictors.
                    This is the default for `cox`.
                "pairs": a heat map of what the corners add, for each pair that has some.
                "curves": each spline or polynomial, with its band.
                "differences": the paired differences of `compare`.
                "density": the response's distribution at each level.
                "path": the penalised steps and the criterion along lambda.
                "stability": the share of bootstrap draws that keep each boundary.
            predictors: Those to show. By default all, as far as they fit on a page.
            level: Of the intervals; 0.95 by default.
            tau: Picks one quantile of a fit at several.
            draws, seed: Of the bootstrap, as for `stability()`.
        """
        from ordfuse.views import plots  # slow to import

        result = self if tau is None else self._at(tau)
        drawn = result.records if isinstance(result, ByQuantile) else result.record
        return plots.draw(drawn, kind, predictors=predictors, level=level, draws=draws, seed=seed)

    def report(
        self, path: str | os.PathLike[str], *, title: str | None = None, draws: int | None = None
    ) -> Path:
        """Write one self-contained HTML file, and return its path.

        Args:
            title: By default, what was fitted.
            draws: Bootstrap draws for the stability of the boundaries, or 0 for none. By default
                100 where they take a few seconds at most, and none otherwise.
        """
        from ordfuse.views import report  # slow to import

        draws = None if draws is None else whole_number("draws", draws)
        fits: Sequence[Any] = self.records
        if isinstance(self.record, ComparisonRecord):
            contents = report.of_comparison(self.record)
        else:
            contents = report.of_models(fits, isinstance(self, ByQuantile), draws)
        return report.write(contents, path, title)

    def _at(self, tau: float) -> Result[_Record]:
        raise OrdfuseError(Mention("tau"), " picks one quantile of a fit at several. Leave it out.")


class Model(Result[_Model]):
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without the rows of the data, as JSON that `ordfuse.load` reads."""
        saving.save(self.kind, self.records, path)

    def validate(self, new: object) -> Validation:
        """How well it predicts the rows of `new`: its loss, lift and calibration, also by level.

        The rows need the response too, and have the fit's weights and clusters if they have its
        columns for them. Those that cannot be scored are counted in the notes.
        """
        return Validation(validation.validate(self.records, new), isinstance(self, ByQuantile))


class OneModel(Model[_Model]):
    """What a regression and a merged fit share, at one quantile or with another loss."""

    @property
    def tau(self) -> float | None:
        """The quantile; None for the other losses."""
        return self.record.tau

    @property
    def loss(self) -> float:
        """The weighted sum of the check loss or the squared error, or half the deviance."""
        return self.record.estimates.point.loss

    @property
    def cov(self) -> pd.DataFrame:
        """The covariance of `coef`, with the errors of `se`; NaN where there is none."""
        return self.record.estimates.cov

    @property
    def fitted(self) -> pd.Series[float]:
        """On the data's index, for the rows that were used. For Cox's model, expected events."""
        return prediction.fitted(self.record)

    @property
    def residuals(self) -> pd.Series[float]:
        """The response less `fitted`."""
        return self.fitted.rsub(self.record.frame.response).rename("residual")

    def glance(self) -> pd.DataFrame:
        """The figures of the whole fit, in one row."""
        if isinstance(self.record, FusedRecord):
            return effects.glance(self.record)
        figures = self.record.on_all_rows.figures
        return pd.DataFrame([[self.nobs, *figures.values()]], columns=["nobs", *figures])

    def trend_tests(self, level: float = 0.95) -> pd.DataFrame:
        """Per ordinal, the effect of one level up if all its steps were equal, with its test.

        For a merged fit it comes from the model before merging.
        """
        return trends.trend_tests(self.record, level)

    def curves(self, level: float = 0.95) -> pd.DataFrame:
        """Each spline or polynomial over its range, against its reference or its median."""
        return curves.table(self.record, level)

    def averages(
        self, predictor: str, level: float = 0.95, *, time: float | None = None
    ) -> pd.DataFrame:
        """Per group or level, the mean prediction over the sample with every row set to it.

        That is a standardised risk, mean, or rate per unit of exposure. For a quantile it is an
        average of conditional quantiles, and no quantile itself. The columns are `group, n,
        average, conf_low, conf_high`, and against the reference `difference, difference_low,
        difference_high`. The intervals allow for the design and for any merging. Cox's model needs
        a `time`, and gives the risk of an event by then.

        An average is NaN if some rows have no prediction at that level, as beside an empty cell of
        an interaction. A group that a corner cuts is shown in its parts.
        """
        return averages.averages(self.record, predictor, level, time)

    def subgroups(self, column: object, level: float = 0.95) -> Subgroups:
        """The same groups in each subgroup, with effects of their own and tests of interaction.

        That is for the predictors that could merge, or in a plain fit for all with levels or two
        values. Every other term keeps one effect.

        A group with no rows or no events in a subgroup has no effect there; if it is the reference
        group, choose another. A Series is matched by its index. A column that is in a corner is
        refused.

        Args:
            column: The name of a column in the formula, or any column of the data as a Series. A
                merged predictor's subgroups are its groups.
        """
        return Subgroups(subgroups.subgroups(self.record, column, level))

    def predict(
        self,
        new: object = None,
        interval: Literal["mean", "observation"] | None = None,
        level: float = 0.95,
        *,
        unseen: Literal["error", "nan", "nearest"] | None = None,
        scale: Literal["model", "response", "rate"] = "model",
        time: float | None = None,
    ) -> Any:
        """A Series for the rows of `new`, or for the fitted rows. NaN where a predictor is missing.

        Under a link it is on the response's scale. With an `interval`, for the fitted "mean" or
        quantile or for a new "observation", it is a table of `fit`, `lower`, `upper` and
        `extrapolated`. A merged fit has the unmerged model's interval, stretched where needed to
        hold the merged prediction. After a split or shrinking it has its own.

        `extrapolated` marks a row outside a predictor's range, or with more leverage than any
        fitted row. Nearness of levels is by value or by place, and a tie goes to the fuller level.

        Args:
            unseen: For a level that the fit had no rows of: an "error", "nan", or the "nearest"
                level of an ordinal, and otherwise NaN. The default is an error. But a predictive
                fit or an estimator's takes the nearest, and otherwise the average effect.
            scale: "response" undoes a transformed response, such as log(price). "rate" is for one
                unit of exposure, which new rows then need not have.
            time: For Cox's model, gives the risk of an event by then. Without it you get the hazard
                relative to a row that has every factor at its reference and every number at 0.
        """
        options = prediction.Options(interval, level, unseen, scale, time)
        return prediction.predict(self.record, new, options)

    def scorecard(self, level: float = 0.95) -> pd.DataFrame:
        """The whole model, as a baseline and what each group, corner or unit adds to it.

        The columns are `predictor, group, low, high, n, effect`, any ratio, for a yes or no its
        `points`, each group's `levels`, and the intervals. A value belongs to the row whose
        `levels` list it, with None for missing; otherwise to the one with low <= x < high;
        otherwise to "all other levels".

        Ordered levels that are numbers meet halfway, and that point goes to the fuller level. An
        empty bin joins its nearest group. A slope's effect is multiplied by the number in `per`. A
        corner or an interaction has its conditions in `predictor_1, low_1, high_1, levels_1` and so
        on; a level off the scale lies in no range. The baseline has every factor at its reference,
        every curve at its reference or median, and every other number at 0. A curve has a row for
        each of 10 to 200 whole numbers, or else a hundred rows, and is exact at those alone. Points
        are unrounded, so that they add up. In a file `levels` is a JSON list, and a group of over
        200 levels takes further rows.
        """
        return scorecard.scorecard(self.record, level)

    def to_sql(self, dialect: str = "standard") -> str:
        """One SELECT expression that gives the value of `predict` from the raw columns.

        An unseen level gets the effect of the nearest one, or if it has none, the average effect.
        `dialect` is "standard" or one of sqlglot's, such as "duckdb", "sqlite" or "postgres".

        It is NULL where `predict` is NaN, and a logged response stays logged. NULL, NaN, blank text
        and the codes given as `missing` are missing. Labels match in any letter case and with
        spaces around them, but not with tabs, doubled spaces, typographic signs or a final full
        stop. Value labels are needed, not their codes. A 4-byte FLOAT falls in the right bin, but
        gives a slope only seven digits. PostgreSQL needs a boolean in a calculation as 0 and 1. A
        value that `predict` refuses gives what the database makes of it.

        A curve above degree 15 is refused, as is a term from R that Python's formulas lack.
        """
        from ordfuse.views import sql  # which needs the extra

        return sql.to_sql(self.record, dialect, {})


class _HasRecord(Protocol):
    @property
    def record(self) -> Fitted: ...


_One = TypeVar("_One", bound=OneModel[Any])
_Fit = TypeVar("_Fit", bound=_HasRecord)


def stack(by_tau: Mapping[float | None, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(by_tau, names=["tau"]).reset_index("tau").reset_index(drop=True)


def stacked(
    method: Callable[Concatenate[_Fit, _P], pd.DataFrame], doc: str
) -> Callable[Concatenate[Iterable[_Fit], _P], pd.DataFrame]:
    """A method of `ByQuantile` that gives each quantile's table, one below the other."""

    @wraps(method)
    def of_all(fits: Iterable[_Fit], /, *args: _P.args, **kwargs: _P.kwargs) -> pd.DataFrame:
        return stack({fit.record.tau: method(fit, *args, **kwargs) for fit in fits})

    of_all.__doc__ = doc
    return of_all


class ByQuantile(Model[_Model], Generic[_Model, _One]):
    """One fit per quantile, as `fit[0.9]`. Its tables have a `tau` column."""

    _single: Callable[[_Model], _One]
    curves = stacked(OneModel.curves, "One row per quantile and point of a curve.")
    trend_tests = stacked(OneModel.trend_tests, "One row per quantile and ordinal.")
    averages = stacked(OneModel.averages, "Per quantile, averages of the conditional quantiles.")
    scorecard = stacked(OneModel.scorecard, "Each quantile's scorecard.")

    @cached_property
    def fits(self) -> dict[float, _One]:
        """Each quantile's own result."""
        return {record.settings.tau: self._single(record) for record in self.records}

    @property
    def taus(self) -> list[float]:
        """The quantiles, ascending."""
        return list(self.fits)

    def __getitem__(self, tau: float) -> _One:
        for known, fit in self.fits.items():
            if abs(known - tau) < 1e-12:
                return fit
        known_taus = listing(self.taus, 20)
        raise OrdfuseError("There is no fit at ", Mention("tau", tau), f", only at {known_taus}.")

    def __iter__(self) -> Iterator[_One]:
        return iter(self.fits.values())

    def glance(self) -> pd.DataFrame:
        """One row per quantile."""
        return pd.concat([fit.glance() for fit in self], ignore_index=True)

    def test_equal_slopes(self) -> pd.DataFrame:
        """An F test of each term having one effect at all the quantiles, before any merging.

        The columns are `term, statistic, df, p_value`, and the last row tests `all` the terms.
        """
        return across_quantiles.equal_slopes([before_merging(fit) for fit in self.records])

    def predict(
        self,
        new: object = None,
        interval: str | None = None,
        level: float = 0.95,
        *,
        unseen: Literal["error", "nan", "nearest"] | None = None,
        scale: Literal["model", "response", "rate"] = "model",
        time: float | None = None,
    ) -> pd.DataFrame:
        """A column per quantile. Each row is sorted, so that the quantiles never cross."""
        if interval is not None:
            reason = " needs a model of one quantile, and this one has several."
            raise OrdfuseError(
                Mention("interval"), f"{reason} Pick one, as in fit[{self.taus[0]}]."
            )
        table = self._side_by_side(
            lambda fit: fit.predict(new, unseen=unseen, scale=scale, time=time)
        )
        return pd.DataFrame(np.sort(table.to_numpy(), axis=1), table.index, table.columns)

    def to_sql(self, dialect: str = "standard") -> str:
        """Refused, since an expression has one value. Use `fit[0.9].to_sql()`."""
        reason = f"SQL is for one quantile, and this model has {listing(self.taus, 20)}. Pick one"
        raise OrdfuseError(f"{reason}, as in fit[{self.taus[0]}].to_sql().")

    def subgroups(self, column: object, level: float = 0.95) -> Subgroups:
        """Refused, since each quantile has its own. Use `fit[0.9].subgroups()`."""
        reason = f"Subgroups are for one quantile, and this model has {listing(self.taus, 20)}. "
        raise OrdfuseError(reason, "Pick one, or fit with ", Mention("tau", self.taus[0]), ".")

    def _at(self, tau: float) -> Result[_Model]:
        return self[tau]

    def _side_by_side(self, column_of: Callable[[_One], pd.Series[float]]) -> pd.DataFrame:
        columns = [column_of(fit) for fit in self]
        taus = pd.Index(self.taus, name="tau")
        return pd.DataFrame(np.column_stack(columns), columns[0].index, taus)
