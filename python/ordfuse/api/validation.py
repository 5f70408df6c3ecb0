"""The result of `validate`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ordfuse.presentation import Document, Summarized
from ordfuse.results.validation import ValidationRecord
from ordfuse.views import validation

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Validation(Summarized):
    """A model's predictions for new rows, against their responses.

    For a fit at several quantiles, each figure is a dict by quantile, and tables have a `tau`.
    """

    __module__ = "ordfuse"

    def __init__(self, record: ValidationRecord, as_list: bool) -> None:
        self.record, self._as_list = record, as_list

    @property
    def figures(self) -> dict[str, float] | dict[str, dict[float, float]]:
        """`n`, the mean `loss`, `constant_loss`, the share `explained` and `actual_over_expected`.

        A mean also has `observed` and `predicted`, and `auc` or `gini` where they apply. A quantile
        has `share_below` and `share_equal`, and its `actual_over_expected` counts the rows below
        it. `std_error` is as in `by_level`.
        """
        table = self.record.figures.set_index("tau")
        if self._as_list:
            return {str(name): dict(zip(table.index, x, strict=True)) for name, x in table.items()}
        return {str(name): column.item() for name, column in table.items()}

    @property
    def lift(self) -> pd.DataFrame:
        """Lift and calibration, in up to ten bins of about equal size from the lowest prediction.

        The columns are `bin`, and from `n` on those of `by_level`.
        """
        return self._table(self.record.lift)

    @property
    def by_level(self) -> pd.DataFrame:
        """One row per group of a factor, and per corner, that has new rows.

        The columns are `predictor, group, n`, any `exposure`, `trials` or `weight`, and `observed`
        and `predicted` per unit of that. Then come the totals `actual` and `expected` with
        `actual_over_expected`, or a quantile's `share_below` and `share_equal`; the `std_error` of
        `observed`, or of that share; and `z`, the gap in such errors.
        """
        return self._table(self.record.by_level)

    @property
    def notes(self) -> list[str]:
        """Which rows were left out, and how the others were read and weighted."""
        return list(self.record.notes)

    def plot(
        self, kind: str | None = None, *, predictors: str | Sequence[str] | None = None
    ) -> Figure:
        """A matplotlib figure that pyplot does not hold on to.

        Args:
            kind: "lift", the default, with calibration; or "levels", for `by_level`.
            predictors: Those to show in "levels". By default all, as far as they fit on a page.
        """
        from ordfuse.views import plots  # slow to import

        return plots.draw(self.record, kind, predictors=predictors)

    def report(self, path: str | os.PathLike[str], *, title: str | None = None) -> Path:
        """Write one self-contained HTML file, and return its path."""
        from ordfuse.views import report  # slow to import

        return report.write(report.of_validation(self.record), path, title)

    def summary(self) -> Document:
        """The figures, the lift, and the groups that are predicted worst."""
        return validation.summary(self.record)

    def _table(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.copy() if self._as_list else table.drop(columns="tau")
