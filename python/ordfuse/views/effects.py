"""The tables of effects, in the user's own labels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from ordfuse.checks import whole_number
from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Floats, Level
from ordfuse.model.terms import Term
from ordfuse.presentation import progress
from ordfuse.results import wording
from ordfuse.results.estimates import INTERVAL, picks
from ordfuse.results.fusion import FusedRecord
from ordfuse.views import shapes
from ordfuse.views.factors import Levels, is_only_shrunken, levels_of, pair_of

UNDECIDED, DIFFERS = "too few rows to tell", "differs"
_DRAWS_PER_TICK = 40


def group_effects(fit: FusedRecord, level: float = 0.95) -> pd.DataFrame:
    predictors, labels, counts, matrices = [], [], [], [np.empty((0, fit.merged_spec.columns))]
    for _, merged in fit.merging_terms:
        levels = levels_of(merged, fit.merged_spec)
        predictors += [merged.name] * len(levels.labels)
        labels += levels.labels
        counts += levels.group_counts
        matrices.append(levels.group_matrix)
    for term in fit.corners:
        assert term.coding.corner is not None
        predictors.append(pair_of(term))
        labels.append(term.name)
        counts.append(term.coding.corner.rows)
        matrices.append(picks(term.columns, fit.merged_spec.columns))
    table = pd.DataFrame({"predictor": predictors, "group": labels, "n": counts})
    tested = fit.estimates.effects(np.vstack(matrices), level).rename(
        columns={"estimate": "effect"}
    )
    return fit.scale.with_effects_shown(table.join(tested))


def effects(
    fit: FusedRecord, level: float = 0.95, terms: Sequence[Term] | None = None
) -> pd.DataFrame:
    """`terms` are merged ones; by default, all whose levels could merge."""
    rows: list[tuple[str, Level, str, int]] = []
    before, after = [np.empty((0, fit.spec.columns))], [np.empty((0, fit.merged_spec.columns))]
    originals, has_unmerged = {x.name: x for x in fit.spec.terms}, not is_only_shrunken(fit)
    for merged in [x for _, x in fit.merging_terms] if terms is None else terms:
        term, levels = originals[merged.name], levels_of(merged, fit.merged_spec)
        cells = zip(levels.levels, levels.groups, levels.counts, strict=True)
        rows += [(term.name, name, levels.labels[group], count) for name, group, count in cells]
        if has_unmerged:
            before.append(_against_reference_group(fit, levels_of(term, fit.spec).matrix, levels))
        after.append(levels.matrix)
    table = pd.DataFrame(rows, columns=["predictor", "level", "group", "n"])
    table["level"] = pd.Series([row[1] for row in rows], dtype=object)  # whole numbers stay whole
    refit = fit.refit.estimates.effects(np.vstack(after), level)
    unmerged = fit.unmerged_estimates.effects(np.vstack(before), level)
    table["effect"], table["unmerged"] = refit["estimate"], unmerged["estimate"]
    table[INTERVAL] = (refit if fit.is_split else unmerged)[INTERVAL]
    endings = {"effect": "", "unmerged": "_unmerged", "conf_low": "_low", "conf_high": "_high"}
    return fit.scale.with_shown(table, endings)


def _against_reference_group(fit: FusedRecord, unmerged: Floats, merged: Levels) -> Floats:
    """Each level against the reference group's mean by rows, without its levels that are thin."""
    rows = np.where(np.equal(merged.groups, merged.groups[merged.reference]), merged.counts, 0)
    if np.count_nonzero(rows) > 1:
        to_fullest = fit.unmerged_estimates.effects(unmerged - unmerged[rows.argmax()], 0.95)
        if (has_interval := to_fullest["conf_low"].notna().to_numpy()).sum() > 1:
            rows = rows * has_interval
    return np.asarray(unmerged - rows @ unmerged / max(rows.sum(), 1))


def boundaries(fit: FusedRecord, level: float = 0.95) -> pd.DataFrame:
    table, columns = _neighbours(fit)
    steps = fit.unmerged_estimates.effects(picks(columns, fit.spec.columns), level)
    table[["unmerged", *INTERVAL]] = steps[["estimate", *INTERVAL]]
    table["verdict"] = np.where(table["kept"], "kept", np.array(_verdicts(fit, steps), dtype=str))
    return table.join(_ranges(fit))


def merge_verdicts(fit: FusedRecord) -> list[str]:
    """The verdict of `boundaries` on each pair of neighbouring levels that merged.

    The bins between candidate cuts are left out, as they are made too thin to tell one by one.
    """
    table, columns = _neighbours(fit)
    searched = [name for name, factor in fit.spec.factors.items() if factor.search]
    columns = list(compress(columns, ~table["kept"] & ~table["predictor"].isin(searched)))
    return _verdicts(fit, fit.unmerged_estimates.effects(picks(columns, fit.spec.columns), 0.95))


def _verdicts(fit: FusedRecord, steps: pd.DataFrame) -> list[str]:
    low, high = (steps[end].to_numpy() for end in INTERVAL)
    small, differs = (-fit.margin <= low) & (high <= fit.margin), (low > 0) | (high < 0)
    cases = {"equal": small & ~differs, "small difference": small, DIFFERS: differs}
    return list(np.select(list(cases.values()), list(cases), UNDECIDED))


def _ranges(fit: FusedRecord) -> pd.DataFrame:
    """Where each kept boundary could as well lie: as labels, and for bins as numbers."""
    labels, numbers = [], []
    for term, merged in fit.merging_ordinals:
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
        kept = np.zeros(fit.spec.columns)
        with progress("Bootstrap draws", draws) as advance, wording.explained(fit.spec):
            for first in range(0, draws, _DRAWS_PER_TICK):
                batch = min(_DRAWS_PER_TICK, draws - first)
                kept += fit.engine.stability(first, batch, seed)
                advance(batch)
        fit.kept_in_draws[draws, seed] = kept
    return table.drop(columns="step").assign(share=fit.kept_in_draws[draws, seed][columns] / draws)


def glance(fit: FusedRecord) -> pd.DataFrame:
    settings = fit.settings
    row = {
        "nobs": fit.spec.nobs,
        "tau": math.nan if fit.tau is None else fit.tau,
        "penalty": settings.penalty,
        "select": settings.select if settings.lam is None else "given",
        "lam": math.nan if fit.selection.lam is None else fit.selection.lam,
        "score": math.nan if fit.is_revised or fit.selection.score is None else fit.selection.score,
        "steps": sum(term.width for term, _ in fit.merging_terms),
        "steps_kept": sum(merged.width for _, merged in fit.merging_terms),
        "parameters": fit.refit.rank,
        "loss": fit.refit.estimate.loss,
        "lack_of_fit": fit.p_value_of_fit,
    }
    return pd.DataFrame([row])


def _neighbours(fit: FusedRecord) -> tuple[pd.DataFrame, list[int]]:
    """The ordinals' boundaries, and their columns in the unmerged design."""
    rows, columns, coef = [], [], fit.estimates.coef.to_numpy()
    for term, merged in fit.merging_ordinals:
        levels, codes = term.factors[0].levels, merged.groups
        for at in range(term.width):
            kept = codes[at] != codes[at + 1]
            step = coef[merged.columns.start + codes[at]] if kept else 0.0
            rows.append((term.name, levels[at], levels[at + 1], kept, step))
            columns.append(term.columns.start + at)
    names = ["predictor", "lower", "upper", "kept", "step"]
    table = pd.DataFrame(rows, columns=names, dtype=object)
    return table.astype({"predictor": str, "kept": bool, "step": float}), columns
