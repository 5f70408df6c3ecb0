"""What every result can do: be plotted, reported, pickled and saved."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np
import pandas as pd

from ordfuse.api import saving
from ordfuse.checks import whole_number
from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model import ModelSpec
from ordfuse.presentation import Summarized
from ordfuse.results import schema
from ordfuse.results.fitted import Fitted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Record = TypeVar("_Record", bound=Fitted)


class Recorded(Summarized, Generic[_Record]):
    """A view of one record, or of one per quantile. A pickle holds their document and rows."""

    kind: ClassVar[str]  # in the schema

    def __init__(self, *records: _Record) -> None:
        self.records = records

    @property
    def record(self) -> _Record:
        """The only one, or the lowest quantile's."""
        return self.records[0]

    def __getstate__(self) -> dict[str, Any]:
        return schema.document(self.kind, self.records) | {"rows": schema.rows_of(self.record)}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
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
        from ordfuse.views import plots

        offered = (self if tau is None else self._at(tau))._plots(plots)
        return plots.draw(offered, kind, predictors=predictors, level=level, draws=draws, seed=seed)

    def report(
        self, path: str | os.PathLike[str], *, title: str | None = None, draws: int | None = None
    ) -> Path:
        """Write one self-contained HTML file, and return its path.

        Args:
            title: By default, what was fitted.
            draws: Bootstrap draws for the stability of the boundaries, or 0 for none. By default
                200 where they take a few seconds at most, and none otherwise.
        """
        from ordfuse.views import report

        draws = None if draws is None else whole_number("draws", draws)
        return report.write(self._contents(report, draws), path, title)

    # These two are handed their module, which is slow to import.

    def _plots(self, plots: Any) -> Any:
        raise NotImplementedError

    def _contents(self, report: Any, draws: int | None) -> Any:
        raise NotImplementedError

    def _at(self, tau: float) -> Result[_Record]:
        raise OrdfuseError(Mention("tau"), " picks one quantile of a fit at several. Leave it out.")


class Model(Result[_Record]):
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without the rows of the data, as JSON that `ordfuse.load` reads."""
        saving.save(self.kind, self.records, path)


class _Single(Protocol):
    def tidy(self, level: float = ...) -> pd.DataFrame: ...
    def glance(self) -> pd.DataFrame: ...
    def curves(self, level: float = ...) -> pd.DataFrame: ...
    def trend_tests(self, level: float = ...) -> pd.DataFrame: ...
    def predict(self, new: Any = ..., *, unseen: Any = ..., scale: Any = ...) -> Any: ...


_One = TypeVar("_One", bound=_Single)


class ByQuantile(Model[_Record], Generic[_Record, _One]):
    """One fit per quantile, as `fit[0.9]`. Its tables have a `tau` column."""

    _single: Callable[[_Record], _One]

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

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """One row per quantile and coefficient."""
        return self._stacked(lambda fit: fit.tidy(level))

    def glance(self) -> pd.DataFrame:
        """One row per quantile."""
        return pd.concat([fit.glance() for fit in self], ignore_index=True)

    def curves(self, level: float = 0.95) -> pd.DataFrame:
        """One row per quantile and point of a curve."""
        return self._stacked(lambda fit: fit.curves(level))

    def trend_tests(self, level: float = 0.95) -> pd.DataFrame:
        """One row per quantile and ordinal."""
        return self._stacked(lambda fit: fit.trend_tests(level))

    def predict(
        self,
        new: Any = None,
        interval: str | None = None,
        level: float = 0.95,
        *,
        unseen: str = "error",
        scale: str = "model",
    ) -> pd.DataFrame:
        """A column per quantile. Each row is sorted, so that the quantiles never cross."""
        if interval is not None:
            reason = " needs a model of one quantile, and this one has several."
            raise OrdfuseError(
                Mention("interval"), f"{reason} Pick one, as in fit[{self.taus[0]}]."
            )
        table = self._side_by_side(lambda fit: fit.predict(new, unseen=unseen, scale=scale))
        return pd.DataFrame(np.sort(table.to_numpy(), axis=1), table.index, table.columns)

    def _at(self, tau: float) -> Any:
        return self[tau]

    def _stacked(self, table_of: Callable[[_One], pd.DataFrame]) -> pd.DataFrame:
        stacked = pd.concat({tau: table_of(fit) for tau, fit in self.fits.items()}, names=["tau"])
        return stacked.reset_index("tau").reset_index(drop=True)

    def _side_by_side(self, column_of: Callable[[_One], pd.Series[float]]) -> pd.DataFrame:
        columns = [column_of(fit) for fit in self]
        taus = pd.Index(self.taus, name="tau")
        return pd.DataFrame(np.column_stack(columns), columns[0].index, taus)
