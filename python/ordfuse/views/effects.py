"""The tables of effects, in the user's own labels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.checks import whole_number
from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Floats
from ordfuse.presentation import progress
from ordfuse.results import wording
from ordfuse.results.fusion import FusedRecord
from ordfuse.views import after_selection, inference, shapes
from ordfuse.views.factors import INTERVAL, Levels, contrasts, estimates, levels_of
from ordfuse.views.inference import picks

UNDECIDED, DIFFERS = "too few rows to tell", "differs"
_DRAWS_PER_TICK = 40


def group_effects(fit: FusedRecord, level: float = 0.95) -> pd.DataFrame:
    rows: list[tuple[str, str, int]] = []
    matrices = [np.empty((0, fit.merged_spec.columns))]
    for _, merged in fit.merging_terms:
        own = levels_of(merged, fit.merged_spec)
        counts = np.bincount(own.groups, own.counts).astype(np.int64).tolist()
        rows += [(merged.name, *pair) for pair in zip(own.labels, counts, strict=True)]
        matrices.append(own.matrix[np.unique(own.groups, return_index=True)[1]])
    columns = {
        name: [row[at] for row in rows] for at, name in enumerate(("predictor", "group", "n"))
    }
    tested = after_selection.contrasts(fit, np.vstack(matrices), level)
    table = pd.DataFrame(columns | {"effect": tested.pop("estimate"), **tested})
    return fit.scale.with_effects_shown(table)


def effects(fit: FusedRecord, level: float = 0.95) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    before, after = [np.empty((0, fit.spec.columns))], [np.empty((0, fit.merged_spec.columns))]
    for term, merged in fit.merging_terms:
        own = levels_of(merged, fit.merged_spec)
        cells = zip(own.levels, own.groups, own.counts, strict=True)
        rows += [(term.name, name, own.labels[group], count) for name, group, count in cells]
        before.append(_against_reference_group(fit, levels_of(term, fit.spec).matrix, own))
        after.append(own.matrix)
    table = pd.DataFrame(rows, columns=["predictor", "level", "group", "n"])
    table["level"] = pd.Series([row[1] for row in rows], dtype=object)  # whole numbers stay whole
    table["effect"] = estimates(fit.refit, np.vstack(after))
    unmerged = contrasts(lambda: fit.unmerged, np.vstack(before), level)
    table["unmerged"] = unmerged["estimate"]
    holding = contrasts(lambda: fit.refit, np.vstack(after), level) if fit.is_split else unmerged
    table[INTERVAL] = holding[INTERVAL]
    endings = {"effect": "", "unmerged": "_unmerged", "conf_low": "_low", "conf_high": "_high"}
    return fit.scale.with_shown(table, endings)


def _against_reference_group(fit: FusedRecord, unmerged: Floats, merged: Levels) -> Floats:
    """The baseline is the mean of that group's levels by their rows, less any too thin to count."""
    rows = np.where(np.equal(merged.groups, merged.groups[merged.reference]), merged.counts, 0)
    if np.count_nonzero(rows) > 1:
        against_fullest = contrasts(lambda: fit.unmerged, unmerged - unmerged[rows.argmax()], 0.95)
        if (has_interval := against_fullest["conf_low"].notna().to_numpy()).sum() > 1:
            rows = rows * has_interval
    result: Floats = unmerged - rows @ unmerged / max(rows.sum(), 1)
    return result


def boundaries(fit: FusedRecord, level: float = 0.95) -> pd.DataFrame:
    table, columns = _neighbours(fit)
    unmerged = contrasts(lambda: fit.unmerged, picks(columns, fit.spec.columns), level)
    table[["unmerged", *INTERVAL]] = unmerged[["estimate", *INTERVAL]]
    low, high = unmerged[INTERVAL].to_numpy().T
    small = (-fit.margin <= low) & (high <= fit.margin)
    cases = {
        "kept": table["kept"],
        "equal": small & (low <= 0) & (high >= 0),
        "small difference": small,
        DIFFERS: (low > 0) | (high < 0),
    }
    table["verdict"] = np.select(list(cases.values()), list(cases), UNDECIDED)
    return table.join(_ranges(fit))


def _ranges(fit: FusedRecord) -> pd.DataFrame:
    """Where each kept boundary could as well lie: as labels, and for bins as numbers."""
    labels, numbers = [], []
    for term, merged in (pair for pair in fit.merging_terms if pair[0].kind == "ordinal"):
        factor, levels = term.factors[0], term.factors[0].levels
        kept = {cut.at: (cut.earliest, cut.latest) for cut in shapes.cuts(fit, merged)}
        for code in range(1, len(levels)):
            ends = kept.get(code, (None, None))
            labels.append([None if end is None else levels[end] for end in ends])
            numbers.append([shapes.lower_end(factor, each) for each in (code, *ends)])
    table = pd.DataFrame(labels, columns=["earliest", "latest"], dtype=object)
    return table.join(pd.DataFrame(numbers, columns=["cut", "cut_low", "cut_high"], dtype=float))


def stability(fit: FusedRecord, draws: int, seed: int) -> pd.DataFrame:
    draws, seed = whole_number("draws", draws, least=1), whole_number("seed", seed)
    table, columns = _neighbours(fit)
    if not columns:
        raise OrdfuseError("Stability is for boundaries between ordered levels; this fit has none.")
    if (draws, seed) not in fit.kept_in_draws:
        kept = np.zeros(fit.spec.columns, dtype=np.int64)
        with progress("Bootstrap draws", draws) as advance, wording.explained(fit.spec):
            for first in range(0, draws, _DRAWS_PER_TICK):
                batch = min(_DRAWS_PER_TICK, draws - first)
                kept += fit.engine.stability(first, batch, seed)
                advance(batch)
        fit.kept_in_draws[draws, seed] = kept
    return table.drop(columns="step").assign(share=fit.kept_in_draws[draws, seed][columns] / draws)


def glance(fit: FusedRecord) -> pd.DataFrame:
    settings, estimate = fit.settings, fit.refit.estimate
    row = {
        "nobs": fit.spec.nobs,
        "tau": math.nan if fit.tau is None else fit.tau,
        "penalty": settings.penalty,
        "select": settings.select if settings.lam is None else "given",
        "lam": math.nan if fit.selection.lam is None else fit.selection.lam,
        "score": math.nan if fit.is_revised or fit.selection.score is None else fit.selection.score,
        "steps": sum(term.width for term, _ in fit.merging_terms),
        "steps_kept": sum(merged.width for _, merged in fit.merging_terms),
        "parameters": estimate.aliased.count(False),
        "loss": estimate.loss,
        "lack_of_fit": fit.p_value_of_fit,
    }
    return pd.DataFrame([row])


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
