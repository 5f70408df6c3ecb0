"""Columns that describe the rows and are no terms: weights, clusters, strata, time and subset."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.columns import (
    EXACT_BELOW,
    Codes,
    Column,
    Flags,
    Floats,
    as_numbers,
    renumbered,
)
from ordfuse.model.data.imputations import TABLE_NUMBERS, refuse_unpooled, require_same
from ordfuse.model.data.labels import is_blank
from ordfuse.model.data.table import Table
from ordfuse.model.design import survey as designs
from ordfuse.model.design.drawing import Drawn
from ordfuse.model.design.subset import Subset, subset_condition
from ordfuse.model.formula.expression import Expression
from ordfuse.model.levels.orders import Orders
from ordfuse.model.levels.tidying import complete_rows
from ordfuse.options import Columns, Survey, row_roles
from ordfuse.presentation.formats import counted


class Roles:
    """Those columns of a whole table. Models and table one get their rows from this."""

    def __init__(self, table: Table, options: Columns, survey: Survey, orders: Orders) -> None:
        self.table, self.options = table, options
        self.survey = designs.resolved(survey, table, options)
        labelled = options.cluster, options.time, survey.strata
        named = options.weights, *labelled, survey.fpc, survey.imputation
        self.names = [name for name in (*named, *(self.survey.replicates or ())) if name]
        refuse_unpooled(table, [*self.names, *describing_rows({"subset": survey.subset})])
        for name in labelled:
            table.reading.refuse_merged_codes(name or "")
        readers = {options.cluster: _cluster_codes, options.time: _time_ranks}
        self._labels = {x: read(x, table.series(x)) for x, read in readers.items() if x is not None}
        self.subset = None if survey.subset is None else Subset(survey.subset, table, orders)

    def complete_rows(
        self, columns: dict[str, Column], reading: Collection[Expression], kept: Collection[str]
    ) -> tuple[dict[str, Column], Flags, dict[str, int]]:
        """As the function of that name, within the subset and with the gaps of the roles."""
        required = self.options.cluster if self.survey.has_design else None  # its gap is an error
        gaps = {name: codes < 0 for name, codes in self._labels.items() if name != required}
        if self.subset is None:
            return complete_rows(columns, len(self.table.index), reading, kept, gaps)
        return complete_rows(columns, self.subset.possible, reading, kept, self.subset.gaps | gaps)

    def drawn(self, columns: Mapping[str, Column], rows: Flags, as_survey: bool) -> Drawn:
        """`columns` are cut to `rows`. `as_survey` makes a survey of clusters alone."""
        table, survey, options = self.table, self.survey, self.options
        frequency = options.weight_kind == "frequency"
        require_same(rows, table.imputations, "the rows that missing values leave out")
        weights, clusters, design = None, None, None
        if options.weights is not None:
            weights = read_weights(options.weights, columns[options.weights], frequency)
            require_same(weights > 0, table.imputations, "the rows that have weight")
        if options.cluster is not None:
            clusters = self._labels[options.cluster]
            require_same(clusters, table.imputations, f"their clusters, {options.cluster!r}")
            designs.require_present(options.cluster, "cluster", clusters[rows] < 0)
        if survey.replicates is not None and weights is not None:
            design = designs.replicated(survey, table, rows, weights)
        elif survey.has_design or (as_survey and clusters is not None and not frequency):
            used, strata = rows.copy(), self._strata(rows)
            used[rows] = True if weights is None else weights > 0
            clusters = None if clusters is None else designs.nested(clusters, strata)
            design, sampled = designs.stratified(survey, table, rows, used, strata, clusters)
            if weights is None and survey.fpc is not None:
                weights = _implied_weights(sampled[strata[rows]])
        inside = None if self.subset is None else self.subset.by_table(rows, weights)
        if inside is not None:
            # Frequency weights of 0 and 1 act exactly as leaving rows out. A survey takes none.
            frequency |= weights is None and design is None
            weights = np.where(inside, 1.0 if weights is None else weights, 0.0)
            if design is not None and "replicates" in design:
                design["replicates"] = [inside * column for column in design["replicates"]]
        return Drawn(
            rows=int(rows.sum()),
            imputations=table.imputations,
            frequency=frequency,
            weights=weights,
            clusters=None if clusters is None else renumbered(clusters[rows]),
            time=None if options.time is None else renumbered(self._labels[options.time][rows]),
            survey=design,
            inside=inside,
        )

    def _strata(self, rows: Flags) -> Codes:
        if (name := self.survey.strata) is None:
            return np.zeros(len(rows), np.int64)
        strata = _cluster_codes(name, self.table.series(name))
        designs.require_present(name, "stratum", strata[rows] < 0)
        require_same(strata, self.table.imputations, f"their strata, {name!r}")
        return strata


def describing_rows(options: Mapping[str, Any], among: Iterable[str] = ()) -> list[str]:
    """The columns that describe the rows. A prefix, or a table's number, is sought `among` some."""
    names = [options[role] for role in row_roles() if options.get(role) is not None]
    if options.get("subset") is not None:
        names += subset_condition(options["subset"]).columns
    if len(replicates := list(options.get("replicates") or ())) == 1:
        replicates = [name for name in among if designs.has_prefix(name, replicates[0])]
    return [*names, *replicates, *(name for name in among if name in TABLE_NUMBERS)]


def _implied_weights(sampled: Floats) -> Floats:
    if not sampled.all():
        reason = " implies no weights where nothing of the population was sampled."
        raise OrdfuseError(Mention("fpc"), f"{reason} Give ", Mention("weights"), ".")
    return 1 / sampled


def read_weights(name: str, column: Column, frequency: bool) -> Floats:
    weights = as_numbers(name, column)
    low, high = Expression(name).finite_range(weights)
    if low < 0:
        rows = counted(int((weights < 0).sum()), "row")
        raise OrdfuseError(
            f"The weights in {name!r} are negative in {rows}. They must be 0 or more."
        )
    if high == 0:
        raise OrdfuseError(f"The weights in {name!r} are 0 in every complete row.")
    if frequency and (high > EXACT_BELOW or (weights != np.floor(weights)).any()):
        raise OrdfuseError(
            f"Frequency weights count rows, but {name!r} holds values that are no whole counts. "
            "For survey weights, use ",
            Mention("weight_kind", "sampling"),
            ".",
        )
    return weights


def _sorted_codes(name: str, series: pd.Series) -> Codes:
    """Codes in the labels' order, so that a seeded bootstrap ignores the order of the rows."""
    try:
        codes, distinct = pd.factorize(series, sort=True)
    except (TypeError, NotImplementedError) as error:
        raise OrdfuseError(f"Column {name!r} must hold numbers or labels, of one type.") from error
    if distinct.dtype.kind == "O":
        blank = [at for at, label in enumerate(distinct.tolist()) if is_blank(label)]
        codes[np.isin(codes, blank)] = -1
    return codes.astype(np.int64, copy=False)


def _cluster_codes(name: str, series: pd.Series) -> Codes:
    if series.dtype.kind == "f" and (series.abs() >= EXACT_BELOW).any():
        raise OrdfuseError(
            f"{name!r} holds floats too long to be told apart, so clusters may have merged. "
            "Give it as whole numbers or as text."
        )
    return _sorted_codes(name, series)


def _time_ranks(name: str, series: pd.Series) -> Codes:
    """Each row's rank in time. Text must be ISO dates: the alphabet is no calendar."""
    if isinstance(series.dtype, pd.CategoricalDtype) and not series.dtype.ordered:
        series = series.astype(object)
    if pd.api.types.infer_dtype(series, skipna=True) in ("string", "mixed", "mixed-integer"):
        if series.dropna().astype(str).str.isdecimal().all():  # numbered with leading zeros
            return _sorted_codes(name, pd.to_numeric(series))
        try:
            series = pd.to_datetime(series, format="ISO8601", utc=True)
        except (TypeError, ValueError) as error:
            raise OrdfuseError(
                f"The time column {name!r} must hold numbers, dates or text such as '2024-01-31'."
            ) from error
    return _sorted_codes(name, series)
