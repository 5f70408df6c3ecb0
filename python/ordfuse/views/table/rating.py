"""A whole model as one table: a baseline, and what each level or unit adds to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ordfuse.model.data.columns import Floats, as_numbers
from ordfuse.model.terms import INTERCEPT, Term
from ordfuse.results.estimates import INTERVAL, picks
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.views import curves
from ordfuse.views.factors import has_levels, levels_of
from ordfuse.views.regression_text import are_changes

Role: TypeAlias = Literal["baseline", "reference", "level", "dropped", "column", "curve"]

# A curve over no more whole numbers than this, such as ages, gets a row for each.
_WHOLE_NUMBERS = range(10, 200)
_FACTORS = ("ordinal", "nominal")


@dataclass(frozen=True, eq=False)
class _Line:
    predictor: str
    role: Role
    weights: Floats  # on the coefficients
    level: str | None = None
    group: str | None = None
    n: int | None = None
    exposure: float | None = None
    is_change: bool = True  # it can be read as a ratio or a percentage


def rating(fit: ModelRecord, level: float) -> pd.DataFrame:
    """A row for each line, with its effect. `role` and `is_change` are for the layout alone."""
    lines = list(_lines(fit))
    matrix = np.reshape([line.weights for line in lines], (len(lines), -1))
    tested = fit.estimates.effects(matrix, level)
    names = ["predictor", "level", "group", "n", "exposure", "role", "is_change"]
    table = pd.DataFrame([vars(line) for line in lines], columns=names, dtype=object)
    table = table.astype({"n": "Int64", "exposure": float, "is_change": bool})
    table = table.drop(columns=[x for x in ("group", "exposure") if table[x].isna().all()])
    table = table.join(tested.rename(columns={"estimate": "effect"}))
    table[INTERVAL] = table[INTERVAL].where(pd.Series(matrix.any(axis=1)), axis=0)
    before = table.columns
    table = fit.scale.with_effects_shown(table)
    if fit.scale.percent_of is not None:
        table.loc[~table["is_change"], table.columns.difference(before)] = np.nan
    return table


def _lines(fit: ModelRecord) -> Iterator[_Line]:
    """The baseline has factors at their reference, curves at their origin and numbers at 0."""
    spec = fit.coef_spec
    baseline, changes, lines = np.zeros(spec.columns), are_changes(spec), list[_Line]()
    drawable = curves.drawable(spec)
    for term in spec.terms:
        if term.kind == "intercept":
            baseline[term.columns] = 1
        elif has_levels(term, spec):
            baseline -= levels_of(term, spec).matrix[0]  # the intercept is at the first level
            lines += _levels(fit, term)
        elif term.name in drawable:
            number = drawable[term.name][1]
            is_whole = number.low % 1 == number.high % 1 == 0
            is_whole &= number.high - number.low in _WHOLE_NUMBERS
            grid = np.arange(number.low, number.high + 1) if is_whole else None
            values, matrix, at_origin = curves.along(term, number, spec, grid)
            baseline += at_origin
            lines += [
                _Line(term.name, "curve", row, f"{value:.6g}")
                for value, row in zip(values, matrix, strict=True)
            ]
        elif not term.width:
            lines.append(_Line(term.name, "dropped", np.zeros(spec.columns)))
        elif term.name not in spec.off_scale_terms:
            columns = range(term.columns.start, term.columns.stop)
            matrix = picks(columns, spec.columns)
            for name, row, change in zip(term.column_names, matrix, changes[columns], strict=True):
                label = name.removeprefix(f"{term.name}[")[:-1] if term.kind in _FACTORS else name
                level = None if label == term.name else label
                lines.append(_Line(term.name, "column", row, level, is_change=change))
    if baseline.any():
        yield _Line(INTERCEPT, "baseline", baseline, is_change=False)
    yield from lines


def _levels(fit: ModelRecord, term: Term) -> Iterator[_Line]:
    """A line for each level, in the declared order, also for an empty one inside a group."""
    levels, factor = levels_of(term, fit.coef_spec), term.factors[0]
    is_dropped = len(levels.labels) == 1 < len(levels.levels)
    counts = dict(zip(levels.levels, levels.counts, strict=True))
    exposures = _exposures(fit, term)
    group_of = {level: group for group, members in enumerate(levels.members) for level in members}
    for level in dict.fromkeys([*factor.declared, *levels.levels]):
        if (group := group_of.get(level)) is None:
            continue
        role: Role = "reference" if group == levels.groups[levels.reference] else "level"
        yield _Line(
            term.name,
            "dropped" if is_dropped else role,
            levels.matrix[levels.groups.index(group)],
            str(level),
            levels.labels[group] if isinstance(fit, FusedRecord) else None,
            counts.get(level, 0),
            exposures.get(level),
        )


def _exposures(fit: ModelRecord, term: Term) -> dict[object, float]:
    """The total exposure of each level, if the rows are at hand."""
    name, factor = fit.spec.exposure, term.factors[0]
    if name is None or fit.rows is None:
        return {}
    frame = fit.rows.first_table
    exposure = as_numbers(name, frame.sources[name])
    if frame.weights is not None:
        exposure = exposure * (frame.weights if frame.frequency else frame.weights > 0)
    totals = np.bincount(factor.joined(frame.values), exposure, len(factor.all_levels))
    return dict(zip(factor.all_levels, totals.tolist(), strict=True))
