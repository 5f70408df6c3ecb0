"""A whole model as one table: a baseline, and what each group, corner or unit adds to it."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Floats, Level, as_level
from ordfuse.model.levels.variables import Factor, Numeric
from ordfuse.model.terms import INTERCEPT, Term
from ordfuse.presentation import Document
from ordfuse.results.estimates import INTERVAL, picks
from ordfuse.results.fusion import ModelRecord
from ordfuse.results.levels import has_levels
from ordfuse.views import curves, lookup
from ordfuse.views.factors import pair_of
from ordfuse.views.lookup import Part
from ordfuse.views.regression_text import are_changes

Role: TypeAlias = Literal[
    "baseline", "reference", "level", "dropped", "other", "column", "corner", "curve"
]

# A curve over no more whole numbers than this, such as ages, gets a row for each.
_WHOLE_NUMBERS = range(10, 200)
# 20 points halve the odds of the event, and 600 in all are odds of 1 to 50.
_POINTS_PER_LOGIT = -20 / math.log(2)
_POINTS_AT_EVEN_ODDS = 600 + _POINTS_PER_LOGIT * math.log(50)
_FOR_LAYOUT = ["role", "is_change", "codes", "estimate", "weights"]
_LONGEST_LABEL, _LEVELS_PER_CELL = 100, 200


@dataclass(frozen=True, eq=False)
class _Line:
    predictor: str
    role: Role
    weights: Floats  # on the coefficients; NaN where there is no prediction
    group: str | None = None
    low: float = math.nan
    high: float = math.nan
    levels: tuple[Level | None, ...] = ()
    codes: Sequence[int] = ()
    n: int | None = None
    exposure: float | None = None
    per: str | None = None
    is_change: bool = True  # it can be read as a ratio or a percentage
    sides: dict[str, object] = field(default_factory=dict)


def scorecard(fit: ModelRecord, level: float) -> pd.DataFrame:
    return for_users(with_roles(fit, level))


def for_users(card: pd.DataFrame) -> pd.DataFrame:
    return card.drop(columns=_FOR_LAYOUT)


def with_roles(fit: ModelRecord, level: float) -> pd.DataFrame:
    """The scorecard, with the columns from which a paper's table is laid out."""
    lines = _lines(fit)
    matrix = np.array([line.weights for line in lines])
    is_known, matrix = ~np.isnan(matrix).any(axis=1), np.nan_to_num(matrix)
    tested = fit.estimates.effects(matrix, level)
    tested["effect"] = fit.estimates.values(matrix)  # as in `predict`, what is aliased adds 0
    tested.loc[~is_known] = np.nan
    # An interval for the average effect would pass for one of an unseen level's own.
    is_other = np.array([line.role == "other" for line in lines])
    tested.loc[is_other | ~matrix.any(axis=1), [*INTERVAL, "p_value"]] = np.nan
    card = pd.DataFrame([vars(line) for line in lines]).astype({"n": "Int64", "exposure": float})
    card = fit.scale.with_effects_shown(card.join(tested))
    shown = [] if fit.scale.column is None else list(card.columns[-3:])
    if fit.scale.percent_of is not None:
        card.loc[~card["is_change"], shown] = np.nan
    first = ["predictor", "group", "low", "high", "n", "effect", *shown[:1]]
    if fit.scale.ratio_of == "odds":
        start = np.where(card["role"] == "baseline", _POINTS_AT_EVEN_ODDS, 0)
        card["points"] = start + _POINTS_PER_LOGIT * card["effect"]
        first.append("points")
    first += ["levels", *(name for name in ("per", "exposure") if card[name].notna().any())]
    sides = pd.DataFrame([line.sides for line in lines])
    return card[[*first, *INTERVAL, *shown[1:], "p_value", *_FOR_LAYOUT]].join(sides)


def for_files(card: pd.DataFrame) -> pd.DataFrame:
    """With lists as JSON. A group with more levels than a cell holds goes on in further rows."""
    card = card.reset_index(drop=True)
    card["levels"] = [
        [levels[at : at + _LEVELS_PER_CELL] for at in range(0, len(levels) or 1, _LEVELS_PER_CELL)]
        for levels in card["levels"]
    ]
    card = card.explode("levels")
    card.loc[card.index.duplicated(), card.columns.intersection(["n", "exposure"])] = np.nan
    card["group"] = card["group"].map(shortened, na_action="ignore")
    for name in card.filter(regex="^levels"):
        card[name] = [
            json.dumps(x, ensure_ascii=False) if isinstance(x, tuple) and x else None
            for x in card[name]
        ]
    return card.reset_index(drop=True)


def summary(fit: ModelRecord, card: pd.DataFrame) -> Document:
    """The main columns, for a terminal."""
    shown = card.loc[:, :"levels"].drop(columns="levels")
    shown["group"] = shown["group"].map(shortened)
    ends = dict.fromkeys(["low", "high"], "{:.15g}".format)
    page = Document(f"Scorecard for {fit.subject}").table(shown, formats=ends, missing="")
    how_to_add, _, *others = how_to_read(fit)  # the second is about columns that are not shown
    return page.paragraphs([how_to_add, *others])


def shortened(label: str, most: int = _LONGEST_LABEL) -> str:
    return label if len(label) <= most else f"{label[:most]}…"


def how_to_read(fit: ModelRecord) -> list[str]:
    """How the rows combine, in the terms of this model."""
    spec, scale = fit.coef_spec, fit.scale
    sizes = [spec.exposure, *(f"exp({offset.text})" for offset in spec.offsets)]
    result = f"The sum is the prediction of {spec.response}."
    if scale.ratio_of is not None:
        times = " and ".join(filter(None, sizes))
        result = f"The sum is the logarithm of {fit.subject}, so the {scale.effect}s multiply."
        result += f" Multiply by {times} as well." * bool(times)
    elif spec.offsets:
        result += f" Add {' and '.join(offset.text for offset in spec.offsets)} to it."
    notes = [
        f"Add the effects of the {INTERCEPT} and of one row for each predictor. {result}",
        "A value belongs to the row whose levels list it, where null is a missing value; otherwise "
        "to the row with low <= value < high; otherwise to all other levels. An empty effect means "
        "that the model has no prediction. An effect with a per is multiplied by that number.",
    ]
    if scale.ratio_of == "odds":
        notes.append(
            "Points add up too: 600 in all is 50 to 1 against, and 20 more halve the odds."
        )
    if any(term.kind in ("corner", "interaction") for term in spec.terms):
        notes.append("Also add each corner or row of an interaction whose conditions all hold.")
    if curves.drawable(spec):
        notes.append("A curve is exact at the values that are listed. Interpolate between them.")
    return notes


def _lines(fit: ModelRecord) -> list[_Line]:
    """The baseline has factors at their reference, curves at their origin and numbers at 0."""
    spec = fit.coef_spec
    baseline, changes, lines = np.zeros(spec.columns), are_changes(spec), list[_Line]()
    drawable, companions = curves.drawable(spec), spec.off_scale_terms
    for term in (term for term in spec.terms if term.name not in companions):
        table = lookup.by_cell(term, spec, partial(picks, width=spec.columns))
        is_change = bool(changes[term.columns].all())
        if term.kind == "intercept":
            baseline += table
        elif term.kind in ("ordinal", "nominal"):
            origin = table[term.factors[0].reference] * has_levels(term, spec)
            baseline += origin
            lines += _groups(fit, term, table - origin, is_change)
        elif term.kind == "corner":
            lines += _corner(spec, term, table) if term.width else ()
        elif term.name in drawable:
            number = drawable[term.name][1]
            is_whole = number.low % 1 == number.high % 1 == 0
            is_whole &= number.high - number.low in _WHOLE_NUMBERS
            grid = np.arange(number.low, number.high + 1) if is_whole else None
            values, matrix, at_origin = curves.along(term, number, spec, grid)
            baseline += at_origin
            lines += [
                _Line(term.name, "curve", row, f"at {value:.6g}", levels=(as_level(value),))
                for value, row in zip(values, matrix, strict=True)
            ]
        elif not term.width:
            zeros = np.zeros(spec.columns)
            lines.append(_Line(term.name, "dropped", zeros, "per unit", per=term.name))
        else:
            lines += _cells(fit, term, table, is_change)
    first = _Line(INTERCEPT, "baseline", baseline, "baseline", n=spec.nobs, is_change=False)
    return [first, *lines]


def _groups(fit: ModelRecord, term: Term, table: Floats, is_change: bool) -> Iterator[_Line]:
    spec, factor = fit.coef_spec, term.factors[0]
    groups, counts = lookup.groups_by_code(factor, spec), np.array(factor.all_counts)
    labels = factor.group_labels(groups[: len(factor.observed)])
    labels += [str(each.level) for each in factor.off_scale]
    table, exposures = lookup.with_keyless(term, spec, table), _exposures(fit, factor)
    for part in lookup.parts_of(factor, spec, lookup.first_codes(factor, spec)):
        role: Role = "other"
        label = "missing" if part.levels == [None] else "all other levels"
        if part.key >= 0:
            role, label = "level", labels[groups[part.key]]
            if groups[part.key] == groups[factor.reference] and not term.coding.full:
                role = "dropped" if len(labels) == 1 < len(counts) else "reference"
        yield _Line(
            *(term.name, role, table[part.key], label, part.low, part.high, tuple(part.levels)),
            codes=part.codes,
            n=int(counts[part.codes].sum()),
            exposure=None if exposures is None else exposures[part.codes].sum(),
            is_change=is_change,
        )


def _cells(fit: ModelRecord, term: Term, table: Floats, is_change: bool) -> Iterator[_Line]:
    """A slope, or each combination of an interaction's levels and numbers that adds something."""
    axes = lookup.axes_of(term)
    names = [
        x.column_names if isinstance(x, Numeric) else [f"{x.name}[{y}]" for y in x.labels]
        for x in axes
    ]
    parts = [lookup.parts_of(x, fit.coef_spec, range(len(x.observed))) for x in term.factors]
    for reverse in np.ndindex(table.shape[-2::-1]):
        if not table[cell := reverse[::-1]].any():
            continue
        named = {x.name: each[at] for x, each, at in zip(axes, names, cell, strict=True)}
        label = ":".join(named[x.name] for x in term.variables)
        per = " * ".join(named[x.name] for x in axes[len(parts) :]) or None
        chosen = [[x for x in each if x.key == at] for each, at in zip(parts, cell, strict=False)]
        group = "per unit" if term.kind == "numeric" else label
        for sides in _sides(term.factors, chosen):
            yield _Line(
                term.name, "column", table[cell], group, per=per, is_change=is_change, sides=sides
            )


def _corner(spec: ModelSpec, term: Term, weights: Floats) -> Iterator[_Line]:
    """One line, unless a side has levels that are numbers and lie apart."""
    assert term.coding.corner is not None
    name, n = pair_of(term), term.coding.corner.rows
    parts = [
        [x for x in lookup.parts_of(factor, spec, lookup.inside(factor, codes)) if x.key == 1]
        for factor, codes in term.sides
    ]
    for at, sides in enumerate(_sides([factor for factor, _ in term.sides], parts)):
        yield _Line(name, "corner", weights, term.name, n=None if at else n, sides=sides)


def _sides(factors: Sequence[Factor], parts: Sequence[list[Part]]) -> Iterator[dict[str, object]]:
    """For each way to take one part of every factor, the columns that say where a row applies."""
    for chosen in product(*parts):
        sides: dict[str, object] = {}
        for number, (factor, part) in enumerate(zip(factors, chosen, strict=True), 1):
            values = factor.name, part.low, part.high, tuple(part.levels)
            names = (f"{name}_{number}" for name in ("predictor", "low", "high", "levels"))
            sides |= zip(names, values, strict=True)
        yield sides


def _exposures(fit: ModelRecord, factor: Factor) -> Floats | None:
    """The total exposure of each level, unless the model was saved without."""
    return fit.totals[factor.name][:, 1] if fit.spec.exposure and fit.totals else None
