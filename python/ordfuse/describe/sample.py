"""The counts, percents, means and quartiles of one variable in one group of rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.model.data.columns import Codes, Floats
from ordfuse.model.design.drawing import Drawn

STATISTICS = ["mean", "sd", "median", "min", "max", "q1", "q3"]


class Sample(Drawn):
    @cached_property
    def _copies(self) -> Floats | None:
        return self.repeats

    def size_of(self, rows: Codes) -> int:
        return self.per_table(len(rows) if self._copies is None else self._copies[rows].sum())

    def describe(self, values: pd.Series, group: Codes) -> list[Mapping[str, object]]:
        """The table's lines for one variable in one group, which has the places of its rows."""
        has_value = values.notna().to_numpy()[group]
        rows = group if has_value.all() else group[has_value]
        tally = {"n": self.size_of(rows), "missing": self.size_of(group[~has_value])}
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        if isinstance(values.dtype, pd.CategoricalDtype):
            codes, labels = values.cat.codes.to_numpy()[rows], values.cat.categories
            copies = None if self._copies is None else self._copies[rows]
            counts = map(self.per_table, np.bincount(codes, copies, len(labels)))
            percents = 100 * np.bincount(codes, weights, len(labels)) / (weights.sum() or np.nan)
            errors = self._errors(rows, weights, (100.0 * (codes == x) for x in range(len(labels))))
            return [
                {**tally, "level": str(label), "n": n, "percent": percent, **next(errors, {})}
                for label, n, percent in zip(labels, counts, percents, strict=True)
            ] or [tally]
        if values.dtype.kind != "f" or not weights.any():
            return [tally]
        numbers = values.to_numpy()[rows]
        counted = slice(None) if weights.all() else weights > 0
        with np.errstate(invalid="ignore", divide="ignore"):  # an infinite value has no SD
            statistics = self._statistics(numbers[counted], weights[counted], tally["n"])
        described = dict(zip(STATISTICS, statistics, strict=True))
        return [tally | described | next(self._errors(rows, weights, [numbers]), {})]

    def _statistics(self, values: Floats, weights: Floats, count: int) -> list[float]:
        mean = np.average(values, weights=weights)
        variance = np.average((values - mean) ** 2, weights=weights) * np.divide(count, count - 1)
        if self.is_unweighted:
            q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
        else:
            q1, median, q3 = _core.quantiles(values, weights, [0.25, 0.5, 0.75])
        return [mean, np.sqrt(variance), median, values.min(), values.max(), q1, q3]

    @cached_property
    def _units(self) -> tuple[Codes, Drawn]:
        """Each row's unit, and how the units were drawn. A cluster counts only by its totals."""
        if self.clusters is None or self.frequency:
            return np.arange(self.rows), self
        by_table = self.clusters[self.rows_by_table()]
        units = (by_table + np.arange(len(by_table))[:, None] * (by_table.max() + 1)).ravel()
        members = np.empty(units.max() + 1, np.int64)
        members[units] = np.arange(self.rows)
        return units, self.at(members)

    def _errors(
        self, rows: Codes, weights: Floats, columns: Iterable[Floats]
    ) -> Iterator[dict[str, float]]:
        """Each column's standard error of the mean, from a regression on a constant.

        So it is pooled, replicated and refused as a model's is. The other rows have no weight.
        """
        if (self.clusters is None and self.survey is None) or not weights.any():
            return
        unit_of_row, drawn = self._units
        units = unit_of_row[rows]
        totals = np.bincount(units, weights, drawn.rows).astype(np.float64)
        sampling = replace(drawn, weights=totals).sampling()
        constant = _core.Design(drawn.rows, [], [{"predictors": []}])
        for values in columns:
            with np.errstate(invalid="ignore"):
                means = np.bincount(units, weights * values, drawn.rows) / np.where(
                    totals, totals, 1
                )
            try:
                frame = _core.Frame(constant, means, sampling, imputations=self.imputations)
                found = _core.fit(frame, [{"family": {"loss": "squared"}}])[0].covariance()
            except (_core.Refusal, ValueError):  # one cluster, an infinite value or an empty table
                yield {}
            else:
                root = np.frombuffer(found["within"]["bytes"] + found["between"]["bytes"])
                yield {"std_error": float(np.linalg.norm(root))}
