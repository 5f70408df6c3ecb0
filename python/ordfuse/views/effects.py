"""The tables of effects, in the user's own labels."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.checks import confidence_level, whole_number
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelSpec
from ordfuse.model.columns import Floats, Level
from ordfuse.model.table import Table
from ordfuse.model.terms import Term
from ordfuse.presentation import progress
from ordfuse.results import wording
from ordfuse.results.fitted import interacting
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import inference
from ordfuse.views.inference import picks

UNDECIDED = "too few rows to tell"
INTERVAL = ["conf_low", "conf_high"]
_DRAWS_PER_TICK = 8


def groups(fit: FusedRecord) -> dict[str, list[list[Level]]]:
    names = {*(term.name for term, _ in fit.merging_terms), *interacting(fit.spec, fit.settings)}
    found = {}
    for name, factor in fit.spec.factors.items():
        if name in names:
            codes = fit.merged_spec.groups_of(name) or range(len(factor.observed))
            found[name] = [[factor.declared[at] for at in x] for x in factor.members(codes)]
    return found


def effects(fit: FusedRecord, level: float = 0.95) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    before, after = [np.empty((0, fit.spec.columns))], [np.empty((0, fit.merged_spec.columns))]
    for term, merged in fit.merging_terms:
        factor, codes = term.factors[0], merged.groups
        labels = factor.group_labels(codes)
        cells = zip(factor.levels, codes, factor.counts, strict=True)
        rows += [(term.name, name, labels[group], count) for name, group, count in cells]
        before.append(_level_contrasts(term, fit.spec.columns))
        after.append(_level_contrasts(merged, fit.merged_spec.columns))
    table = pd.DataFrame(rows, columns=["predictor", "level", "group", "n"])
    table["level"] = pd.Series([row[1] for row in rows], dtype=object)  # whole numbers stay whole
    table["effect"] = _estimates(fit.refit, np.vstack(after))
    unmerged = contrasts(lambda: fit.unmerged, np.vstack(before), level)
    table["unmerged"] = unmerged["estimate"]
    holding = contrasts(lambda: fit.refit, np.vstack(after), level) if fit.is_split else unmerged
    table[INTERVAL] = holding[INTERVAL]
    if fit.scale.ratio_of is not None:
        names = [f"{fit.scale.ratio_of}_ratio{end}" for end in ("", "_unmerged", "_low", "_high")]
        table[names] = fit.scale.shown(table[["effect", "unmerged", *INTERVAL]])
    return table


def boundaries(fit: FusedRecord, level: float = 0.95) -> pd.DataFrame:
    table, columns = _neighbours(fit)
    unmerged = contrasts(lambda: fit.unmerged, picks(columns, fit.spec.columns), level)
    table[["unmerged", *INTERVAL]] = unmerged[["estimate", *INTERVAL]]
    low, high = unmerged[INTERVAL].to_numpy().T
    small = (-fit.margin <= low) & (high <= fit.margin)
    cases = [table["kept"], small & (low <= 0) & (high >= 0), small]
    table["verdict"] = np.select(cases, ["kept", "equal", "small difference"], UNDECIDED)
    return table


def stability(fit: FusedRecord, draws: int, seed: int) -> pd.DataFrame:
    draws, seed = whole_number("draws", draws, least=1), whole_number("seed", seed)
    table, columns = _neighbours(fit)
    if not columns:
        raise OrdfuseError("Stability is for boundaries between ordered levels; this fit has none.")
    kept = np.zeros(fit.spec.columns, dtype=np.int64)
    with progress("Bootstrap draws", draws) as advance, wording.explained(fit.spec):
        for first in range(0, draws, _DRAWS_PER_TICK):
            batch = min(_DRAWS_PER_TICK, draws - first)
            kept += fit.search.stability(first, batch, seed)
            advance(batch)
    return table.drop(columns="step").assign(share=kept[columns] / draws)


def tidy(fit: FusedRecord, level: float) -> pd.DataFrame:
    if fit.is_split:
        return inference.tidy(fit.refit, level)
    table = inference.untested(fit.refit, level)
    if fit.scale.ratio_of is not None:
        table[f"{fit.scale.ratio_of}_ratio"] = fit.scale.shown(table["estimate"])
    return table


def glance(fit: FusedRecord) -> pd.DataFrame:
    settings, estimate = fit.settings, fit.refit.estimate
    row = {
        "nobs": fit.spec.nobs,
        "tau": math.nan if fit.tau is None else fit.tau,
        "penalty": settings.penalty,
        "select": settings.select if settings.lam is None else "given",
        "lam": fit.selection.lam,
        "score": fit.selection.score,
        "steps": sum(term.width for term, _ in fit.merging_terms),
        "steps_kept": sum(merged.width for _, merged in fit.merging_terms),
        "parameters": estimate.aliased.count(False),
        "loss": estimate.loss,
    }
    return pd.DataFrame([row])


def transform(fit: FusedRecord, data: Any) -> Any:
    table, merged_columns = Table(fit.frame.raw_table() if data is None else data), {}
    for _, merged in fit.merging_terms:
        factor, codes = merged.factors[0], merged.groups
        columns, complete = fit.spec.complete_columns(table, factor.expression.columns)
        places = np.full(len(complete), -1)
        places[complete] = np.array(codes)[
            factor.encode(factor.expression.evaluate(columns), codes)
        ]
        labels = pd.Index(factor.group_labels(codes))
        merged_columns[factor.name] = pd.Categorical.from_codes(places, labels, merged.steps)
    return table.with_columns(merged_columns)


def has_levels(term: Term, spec: ModelSpec) -> bool:
    """Whether this is a factor with a reference level, whose effects no other term changes."""
    uses = sum(term.name in coding.variables for coding in spec.codings)
    return term.kind in ("ordinal", "nominal") and not term.coding.full and uses == 1


def term_effects(fit: RegressionRecord, level: float) -> dict[str, pd.DataFrame]:
    """Per term: `label`, `estimate`, `conf_low` and `conf_high`, NaN where none would hold.

    A factor has a row for each level, the first at 0. Other terms have one for each column.
    """
    spec, tables = fit.spec, {}
    for term in spec.terms:
        if term.kind == "intercept" or not term.unmerged_width:
            continue
        matrix = _level_contrasts(term, spec.columns, as_levels := has_levels(term, spec))
        if as_levels:
            labels = term.factors[0].labels
        else:
            labels = Term(replace(term.coding, groups=None), spec.variables, 0).column_names
        table = contrasts(lambda: fit, matrix, level, not fit.is_conditional)
        tables[term.name] = table.assign(label=labels)
    return tables


def contrasts(
    model: Callable[[], RegressionRecord], matrix: Floats, level: float, intervals: bool = True
) -> pd.DataFrame:
    """Estimates and intervals, NaN where there are none. The summary gives the reason."""
    confidence_level(level)
    table = pd.DataFrame(math.nan, range(len(matrix)), ["estimate", *INTERVAL])
    with suppress(OrdfuseError):
        fit = model()
        table["estimate"] = _estimates(fit, matrix)
        if intervals:
            bounds = inference.contrasts(fit, matrix, level)[INTERVAL]
            table[INTERVAL] = bounds.where(table["estimate"].notna(), axis=0)
    table.iloc[np.flatnonzero(~matrix.any(axis=1)), : 3 if intervals else 1] = 0.0
    return table


def _estimates(fit: RegressionRecord, matrix: Floats) -> Floats:
    """NaN in the rows that use a coefficient that has no estimate."""
    return np.where(matrix[:, fit.aliased].any(axis=1), math.nan, inference.combined(fit, matrix))


def _level_contrasts(term: Term, columns: int, as_levels: bool = True) -> Floats:
    """Weights on the coefficients for each unmerged level against the first, or column."""
    matrix = np.zeros((term.width + 1, columns))
    matrix[1:, term.columns] = (np.tri if term.steps and as_levels else np.eye)(term.width)
    return matrix[list(term.groups[not as_levels :])]


def _neighbours(fit: FusedRecord) -> tuple[pd.DataFrame, list[int]]:
    """The ordinals' boundaries, and their columns in the unmerged design."""
    rows, columns, coef = [], [], inference.coef(fit.refit).to_numpy()
    for term, merged in fit.merging_terms:
        if term.kind != "ordinal":
            continue  # its neighbours were chosen by the data, which no interval here allows for
        levels, codes = term.factors[0].levels, merged.groups
        for at in range(term.width):
            kept = codes[at] != codes[at + 1]
            step = coef[merged.columns.start + codes[at]] if kept else 0.0
            rows.append((term.name, levels[at], levels[at + 1], kept, step))
            columns.append(term.columns.start + at)
    names = ["predictor", "lower", "upper", "kept", "step"]
    table = pd.DataFrame(rows, columns=names, dtype=object)
    return table.astype({"predictor": str, "kept": bool, "step": float}), columns
