"""New rows, read and coded as the fitted ones were."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import Causes, Mention, OrdfuseError, listing, raise_together
from ordfuse.model.data.columns import Coded, Column, Flags, Floats, Values, as_numbers
from ordfuse.model.data.provenance import warn_of
from ordfuse.model.data.table import Table
from ordfuse.model.formula.expression import Expression
from ordfuse.model.levels.orders import outside_order, with_orders
from ordfuse.model.levels.tidying import coded_as, complete_rows, reread_columns
from ordfuse.model.levels.variables import FOR_UNSEEN, Factor, Variable
from ordfuse.model.outcome import read_offset
from ordfuse.model.spec import ModelSpec
from ordfuse.model.terms import Term


@dataclass(frozen=True)
class NewRows:
    """A table coded for prediction. `design` and `outside` cover its complete rows."""

    design: _core.Design
    complete: Flags
    index: pd.Index
    outside: Flags  # beyond the range of some predictor
    # Per factor or interaction, those of all rows that have a level of which nothing is known.
    unseen: dict[str, Flags] = field(default_factory=dict)
    offset: Floats | None = None  # with the logarithm of the exposure
    values: dict[str, Values] = field(default_factory=dict)  # each predictor's numbers or codes
    gaps: dict[str, int] = field(default_factory=dict)  # missing values by column

    def expand(self, values: Values, fill: object = np.nan) -> Values:
        """Values for the complete rows, spread over all rows."""
        return _expanded(values, self.complete, fill)


def apply(spec: ModelSpec, new: object, unseen: str = "error") -> NewRows:
    """Code a table as the fitted one was coded. `unseen` is as for `predict`.

    Or it is "average": as "nearest", and where there is no nearest the row stays, at the reference
    level, for the prediction to put the factor's average effect in its place.
    """
    table = new if isinstance(new, Table) else Table(new, lambda _: spec.source_columns)
    with spec.naming_rates(table.names):
        table.require(*spec.source_columns)
    columns, complete, unplaced, gaps = complete_columns(spec, table, spec.expressions, unseen)
    values, outside = encoded(spec, columns, int(complete.sum()), unseen)
    lost = {}
    for name, factor in spec.factors.items():
        if values[name].min(initial=0) < 0:
            lost[name] = values[name] < 0
            values[name] = np.where(lost[name], factor.reference, values[name])
    for term in (term for term in spec.terms if term.coding.cells is not None):
        if (rows := _unseen_cells(term, values, refuse=unseen == "error")).any():
            lost[term.name] = rows
    offset = read_offset(spec.offsets, spec.exposure, columns)
    unknown = {name: _expanded(rows, complete, False) for name, rows in lost.items()} | unplaced
    if lost and unseen != "average":
        known = ~np.any(list(lost.values()), axis=0)
        complete, outside = _expanded(known, complete, False), outside[known]
        values = {name: column[known] for name, column in values.items()}
        offset = None if offset is None else offset[known]
    design = spec.build_design(values, len(outside))
    return NewRows(design, complete, table.index, outside, unknown, offset, values, gaps)


def complete_columns(
    spec: ModelSpec, table: Table, reading: Collection[Expression], unseen: str
) -> tuple[dict[str, Column], Flags, dict[str, Flags], dict[str, int]]:
    """The columns that these expressions read, at the complete rows; and which rows those are.

    Also, by column, the rows that are lost to a level with no place in its order, and the gaps.
    """
    names = dict.fromkeys(name for each in reading for name in each.columns)
    table.require(*names)
    columns, remarks = reread_columns(table, names, spec.spellings(), spec.reading)
    warn_of((each for each in remarks if each not in spec.reading.remarks), stacklevel=4)
    columns = with_orders(columns, {x: spec.orders[x] for e in reading for x in e.ranked})
    strays = {x: levels for x in names if (levels := outside_order(columns[x]))}
    if strays and unseen == "error":
        found = "; ".join(f"{name!r} has {listing(x)}" for name, x in strays.items())
        fault = f"Some levels have no place in the order of the fit: {found}. "
        raise OrdfuseError(fault, *FOR_UNSEEN)
    kept = spec.kept_gaps(even_empty=unseen == "average")
    cut, complete, gaps = complete_rows(columns, len(table.index), reading, kept)
    lost = {x: ~complete & coded_as(columns[x], list(map(str, y))) for x, y in strays.items()}
    return cut, complete, {name: rows for name, rows in lost.items() if rows.any()}, gaps


def encoded(
    spec: ModelSpec, columns: Mapping[str, Column], rows: int, unseen: str
) -> tuple[dict[str, Values], Flags]:
    """Each predictor's numbers or codes, and the rows that lie beyond what the fit saw."""
    values: dict[str, Values] = {}
    outside, causes = np.zeros(rows, dtype=np.bool_), Causes()
    for name, variable in spec.variables.items():
        if not isinstance(variable, Factor):
            values[name] = as_numbers(name, variable.expression.evaluate(columns))
            outside |= _beyond_range(variable, values[name])
        elif variable.companion_of is None:
            column, groups = variable.expression.evaluate(columns), spec.whole_groups[name]
            codes = variable.encode(column, groups, "nan")
            if codes.min(initial=0) < 0:
                outside |= codes < 0
                if unseen != "nan":
                    with causes:
                        codes = variable.encode(column, groups, unseen)
            values |= variable.split(codes)
            if variable.cuts is not None:
                on_scale = codes < len(variable.observed)
                if isinstance(column, Coded):  # a word among numbers has made text of them all
                    places, column = variable.on_scale(column)
                    on_scale = places < 0
                    column = column if isinstance(column, Coded) else _expanded(column, on_scale, 0)
                if not isinstance(column, Coded):
                    outside |= on_scale & ((column < variable.low) | (column > variable.high))
    raise_together(causes)
    return values, outside


def _beyond_range(variable: Variable, numbers: Floats) -> Flags:
    variable.expression.finite_range(numbers)
    return (numbers < variable.low) | (numbers > variable.high)


def _expanded(values: Values, rows: Flags, fill: object) -> Values:
    if len(values) == len(rows):
        return values
    expanded = np.full((len(rows), *values.shape[1:]), fill, dtype=values.dtype)
    expanded[rows] = values
    return expanded


def _unseen_cells(term: Term, values: Mapping[str, Values], refuse: bool) -> Flags:
    unseen = ~np.isin(term.cell_codes(values), term.coding.cells or ())
    if refuse and unseen.any():
        codes = np.unique(np.column_stack([values[x.name][unseen] for x in term.factors]), axis=0)
        pairs = (zip(term.factors, cell, strict=True) for cell in codes[:8])
        cells = [" and ".join(f"{x.name} = {x.levels[at]!r}" for x, at in pair) for pair in pairs]
        cell = "; ".join(cells) + (f"; or {len(codes) - 8:,} more" if len(codes) > 8 else "")
        raise OrdfuseError(
            f"The fit had no rows with {cell}, so nothing is known of {term.name} there. "
            "Fit the model without this interaction, or leave those rows empty with ",
            Mention("unseen", "nan"),
            ".",
        )
    return unseen
