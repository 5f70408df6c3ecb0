"""The responses of new rows, coded as the fitted ones were, with their sizes and weights."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordfuse import _core
from ordfuse.errors import OrdfuseError, listing
from ordfuse.model.data.columns import Coded, Column, Flags, Floats, as_coded, numeric_value
from ordfuse.model.data.table import Table
from ordfuse.model.design.roles import read_weights
from ordfuse.model.formula.expression import Expression
from ordfuse.model.formula.parser import Formula, parse_formula
from ordfuse.model.levels.orders import as_response, outside_order, with_orders
from ordfuse.model.levels.tidying import coded_as, compared_labels, complete_rows, reread_columns
from ordfuse.model.outcome import read_offset, read_response, read_trials, rows_at_no_risk
from ordfuse.model.spec import ModelSpec
from ordfuse.options import Columns

_ALIKE = {"True": "1", "False": "0", "1": "True", "0": "False"}


@dataclass(frozen=True)
class Responses:
    """The arrays cover the rows that are `used`."""

    used: Flags
    values: Floats  # of trials, the share that are successes
    log_exposure: Floats | None
    trials: Floats | None
    weights: Floats | None
    gaps: dict[str, int]  # missing values by column
    idle: int  # complete rows with no exposure, no trials or no weight
    notes: list[str]  # on how the table was read

    def engine(self, frequency: bool, clusters: NDArray[np.int64] | None) -> _core.Frame:
        """The rows on an intercept alone, since their predictions are made already."""
        rows, offset = len(self.values), self.log_exposure
        design = _core.Design(rows, [], [{"predictors": []}])
        sampling = _core.Sampling(rows, self.weights, frequency, clusters)
        return _core.Frame(design, self.values, sampling, offset=offset, trials=self.trials)


def without_exposure(spec: ModelSpec) -> ModelSpec:
    """The model for one unit of exposure, or itself if it has none."""
    with suppress(OrdfuseError):
        return spec.per_unit
    return spec


def scored_columns(spec: ModelSpec) -> list[str]:
    """The columns that new rows need for their prediction and their response."""
    outcome = _columns_of(_expressions(spec, _formula(spec)))
    return list(dict.fromkeys([*outcome, *spec.source_columns]))


def read_responses(spec: ModelSpec, table: Table, among: Flags) -> Responses:
    """Those of the rows `among` the table's. They have weights if it has the fit's column."""
    formula, name = _formula(spec), spec.response
    weighted = [spec.weights] if spec.weights is not None and spec.weights in table else []
    reading = [*_expressions(spec, formula), *map(Expression, weighted)]
    known = compared_labels(reading) | spec.spellings()
    columns, remarks = reread_columns(table, _columns_of(reading), known, spec.reading)
    columns = with_orders(columns, {x: spec.orders[x] for each in reading for x in each.ranked})
    notes = table.reading.about(scored_columns(spec)).adding(remarks).notes()
    if (order := spec.orders.get(name)) is not None:
        column = replace(as_coded(name, columns[name]), numbers=None, order=order)
        if strays := outside_order(column):
            notes.append(
                f"{name}: {listing(strays)} counted as missing, with no place in its order."
            )
        columns[name] = as_response(column, order)
    elif spec.event is None and isinstance(labels := columns.get(name), Coded):
        # The fit keeps no order for labels that spell numbers, since they stand for themselves.
        numbers = [x if (number := numeric_value(x)) is None else number for x in labels.levels]
        columns[name] = replace(labels, levels=numbers) if labels.numbers is None else labels
    columns, used, gaps = complete_rows(columns, among, reading)

    if spec.event is None:
        values = read_response(formula.response, columns, spec.outcome)[0]
    else:
        values = _events(spec, formula.response.evaluate(columns))
    columns, formula = columns | {name: values}, replace(formula, response=Expression(name))
    sizes = Columns(exposure=spec.exposure, trials=spec.trials)
    idle = rows_at_no_risk(formula, sizes, columns, spec.outcome)
    counts = np.ones(len(values), dtype=np.bool_) if idle is None else ~idle
    weights, trials = None, None
    if weighted:
        weights = read_weights(weighted[0], columns[weighted[0]], spec.weight_kind == "frequency")
        counts &= weights > 0
    if spec.outcome == "trials":
        trials = read_trials(formula, spec.trials, columns, values)
        values = values / np.maximum(trials, 1)
    log_exposure = read_offset(_exposure_offsets(spec), spec.exposure, columns)
    used[used] = counts
    log_exposure, trials, weights = (
        None if x is None else x[counts] for x in (log_exposure, trials, weights)
    )
    return Responses(
        used, values[counts], log_exposure, trials, weights, gaps, int((~counts).sum()), notes
    )


def sampling_columns(spec: ModelSpec) -> list[str]:
    """Those of the fit's weights and clusters, which new rows may lack."""
    return [*filter(None, [spec.weights]), *_cluster_columns(spec)]


def _cluster_columns(spec: ModelSpec) -> list[str]:
    """Those that name a row's cluster, whose label counts within its stratum."""
    return [] if spec.cluster is None else [spec.cluster, *filter(None, [spec.survey.strata])]


def read_clusters(spec: ModelSpec, table: Table, used: Flags) -> NDArray[np.int64] | None:
    """The clusters of the `used` rows, if the table has the fit's columns for them."""
    names = _cluster_columns(spec)
    if not names or not all(name in table for name in names):
        return None
    labels = pd.DataFrame({name: table.series(name).array[used] for name in names})
    return np.asarray(labels.groupby(list(labels), dropna=False, observed=True).ngroup(), np.int64)


def _formula(spec: ModelSpec) -> Formula:
    return parse_formula(spec.formula, tuple(spec.source_columns))


def _exposure_offsets(spec: ModelSpec) -> tuple[Expression, ...]:
    return () if without_exposure(spec).offsets else spec.offsets


def _expressions(spec: ModelSpec, formula: Formula) -> list[Expression]:
    sizes = map(Expression, filter(None, [spec.exposure, spec.trials]))
    return [formula.response, *filter(None, [formula.failures]), *sizes, *_exposure_offsets(spec)]


def _columns_of(expressions: list[Expression]) -> list[str]:
    return list(dict.fromkeys(name for each in expressions for name in each.columns))


def _events(spec: ModelSpec, column: Column) -> Floats:
    """1 for the fit's event, and 0 for its other outcome. Either may be absent."""
    is_event, is_other = (
        coded_as(column, [] if label is None else [label, _ALIKE.get(label, label)])
        for label in (spec.event, spec.non_event)
    )
    strays = as_coded(spec.response, column[~is_event & ~is_other]).used_levels()
    if len(strays) > (spec.non_event is None):  # older files name the event alone
        other = "one other value" if spec.non_event is None else repr(spec.non_event)
        raise OrdfuseError(
            f"In the fit, {spec.response!r} was {spec.event!r} or {other}, but the new rows have "
            f"{listing(strays)}. Code it as it was in the fit."
        )
    return is_event.astype(np.float64)
