"""A model as plain data for design.R: raw columns, and the user's description of them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ordfuse.model import ModelFrame
from ordfuse.model.data.columns import Coded, Column, Floats, numeric_value, positions
from ordfuse.model.formula.conditions import BY_ORDER, COMPARISONS
from ordfuse.model.formula.expression import Call, Expression, Name, Step
from ordfuse.model.formula.parser import parse_formula
from ordfuse.model.levels.off_scale import off_scale_places
from ordfuse.model.levels.variables import Factor, Variable


def doubles(values: ArrayLike) -> bytes:
    """The values as the bytes that become a numeric vector in R."""
    return np.asarray(values, dtype=np.float64).tobytes()


def describe_model(frame: ModelFrame, orders: Mapping[str, Sequence[int]]) -> dict[str, object]:
    """The model for `build_rows`. `orders` has the nominal terms that are steps along an order."""
    spec, sources = frame.spec, frame.sources
    names = list(spec.variables)
    with_baseline = {coding.baseline_of for coding in spec.codings}
    formula = parse_formula(spec.formula, tuple(sources))
    response = formula.response

    event: str | float | None = spec.event
    if spec.event is not None and _labels_of(response, sources) is None:
        event = 1.0 if spec.event == "True" else float(spec.event)
    return {
        "columns": [_column(column) for column in sources.values()],
        "response": _steps(response, sources),
        "failures": _steps(formula.failures, sources),
        "trials": _steps(spec.trials, sources),
        "exposure": _steps(spec.exposure, sources),
        "offsets": [_steps(offset, sources) for offset in spec.offsets],
        "has_link": spec.outcome != "number",
        "event": event,
        "response_order": [str(level) for level in spec.orders.get(spec.response, ())],
        "weights": None if frame.weights is None else doubles(frame.weights),
        "intercept": spec.has_intercept,
        "variables": [
            _variable(x, sources) | _off_scale(x, frame) for x in spec.variables.values()
        ],
        "terms": [
            {
                "variables": doubles([names.index(name) + 1 for name in term.coding.variables]),
                "baseline": term.name in with_baseline,
                "steps": term.steps,
                "groups": None if term.coding.groups is None else doubles(term.coding.groups),
                "order": doubles(orders[term.name]) if term.name in orders else None,
            }
            for term in spec.terms
            if term.variables
        ],
        "corners": [
            [_side(factor, codes, names) for factor, codes in term.sides]
            for term in spec.terms
            if term.sides and term.width
        ],
    }


def _side(factor: Factor, codes: range, names: Sequence[str]) -> dict[str, object]:
    """Some codes of a factor, from 1. Those past its scale stand for its companion's levels."""
    return {
        "variables": doubles([names.index(name) + 1 for name in factor.variables]),
        "on_scale": len(factor.observed),
        "codes": doubles(np.add(codes, 1)),
    }


def describe_design(frame: ModelFrame) -> dict[str, object]:
    """The design for svydesign or svrepdesign, over the rows that have weight."""
    survey, rows = frame.survey or {}, frame.case_weights > 0
    if "replicates" in survey:
        return {
            "replicates": [doubles(column[rows]) for column in survey["replicates"]],
            "scales": doubles(survey["scales"]),
            "mse": survey["about_estimate"],
        }
    clusters = np.arange(frame.rows) if frame.clusters is None else frame.clusters
    return {
        "clusters": doubles(clusters[rows]),
        "strata": doubles(survey.get("strata", np.zeros(frame.rows))[rows] + 1),
        "units": doubles(survey.get("units", [len(np.unique(clusters[rows]))])),
        "unsampled": doubles(survey.get("unsampled", [1])),
    }


def _column(column: Column) -> dict[str, object]:
    if not isinstance(column, Coded):
        return {"numbers": doubles(column)}
    numbers = column.numbers or map(numeric_value, column.levels)
    return {
        "codes": doubles(_raw(column)),
        "labels": [str(level) for level in column.levels],
        "numbers": doubles([math.nan if number is None else number for number in numbers]),
    }


def _raw(column: Column) -> Floats:
    """The column's numbers, or its codes from 1."""
    if not isinstance(column, Coded):
        return column
    return np.where(column.codes < 0, math.nan, column.codes + 1.0)


def _off_scale(variable: Variable, frame: ModelFrame) -> dict[str, object]:
    """The raw values that are off the scale, and the code from 1 that each gets in `variable`."""
    factor = frame.spec.factors.get(getattr(variable, "companion_of", None) or variable.name)
    if factor is None or not factor.off_scale:
        return {}
    column = frame.sources[factor.expression.text]
    values, rows = np.unique(_raw(column), return_index=True)
    places = off_scale_places(column[rows], factor.off_scale)
    codes = np.full_like(places, factor.reference) if variable is factor else places + 1
    return {"off_scale": doubles(values[places >= 0]), "off_codes": doubles(codes[places >= 0] + 1)}


def _labels_of(expression: Expression, sources: Mapping[str, Column]) -> Coded | None:
    """The column of labels that the expression is, if it is one."""
    column = sources[expression.text] if expression.is_column else None
    return column if isinstance(column, Coded) else None


def _variable(variable: Variable, sources: Mapping[str, Column]) -> dict[str, object]:
    described = {"expression": _steps(variable.expression, sources)}
    if not isinstance(variable, Factor):
        if variable.basis is None:
            return {**described, "basis": None}
        fields = vars(variable.basis).items()
        basis = {name: doubles(x) if isinstance(x, tuple) else x for name, x in fields}
        return {**described, "basis": basis}
    levels: Sequence[str | float | None]
    if variable.companion_of is not None:
        return {**described, "levels": list(variable.observed), "companion": True, "ordered": False}
    if variable.cuts is not None:
        levels = list(variable.observed)
    elif (column := _labels_of(variable.expression, sources)) is not None:
        # As the column spells them: an order may give 2 for the text "2".
        levels = [str(column.levels[at]) for at in positions(variable.levels, column.levels)]
    else:
        levels = [numeric_value(level) for level in variable.levels]
    cuts = None if variable.cuts is None else doubles(variable.cuts)
    return {**described, "levels": levels, "cuts": cuts, "ordered": variable.has_steps}


def _steps(expression: Expression | str | None, sources: Mapping[str, Column]) -> object:
    """An expression or a column's name, in the postfix order that `evaluate` takes."""
    if isinstance(expression, str):
        expression = Expression(expression)
    return None if expression is None else [_step(step, sources) for step in expression.steps]


def _step(step: Step, sources: Mapping[str, Column]) -> dict[str, object]:
    if isinstance(step, Call):
        return {"call": step.function.__name__, "operands": step.operands}
    if not isinstance(step, Name):
        return {"constant": step}
    column, label = sources[step.name], step.label
    if label is not None and isinstance(column, Coded):
        # As the column spells it: the formula may give "TRUE" for True, or "2.0" for 2.
        position = positions([label], column.levels)[0]
        label = label if position < 0 else str(column.levels[position])
    described: dict[str, object] = {"column": list(sources).index(step.name) + 1, "label": label}
    if step.sign in BY_ORDER and isinstance(column, Coded):
        rank = positions([str(step.label)], list(column.order or ()))[0] + 1.0
        described |= {"ranks": doubles(column.ranks()), "rank": float(rank)}
    return described | {"comparison": COMPARISONS[step.sign].__name__}
