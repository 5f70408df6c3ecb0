"""A factor's levels and groups, in the user's own labels, and their effects in a regression."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.checks import choose, confidence_level
from ordfuse.errors import Causes, OrdfuseError, raise_together
from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Floats, Level
from ordfuse.model.data.table import Table
from ordfuse.model.terms import Term
from ordfuse.results.fitted import interacting
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import inference

INTERVAL = ["conf_low", "conf_high"]
_TESTED = [*INTERVAL, "p_value"]
_SHORT = 40  # characters
UNSEEN = ("error", "nan", "nearest")


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels that had rows, in order. Those off the scale come last, each its own group."""

    levels: list[Level]
    counts: list[int]
    groups: list[int]  # each level's place in `labels`
    labels: list[str]  # of the groups
    members: list[list[Level]]  # of the groups, with the empty levels inside them
    reference: int  # a place in `levels`
    matrix: Floats  # per level, the weights on the coefficients that compare it with the reference

    @property
    def short_labels(self) -> list[str]:
        """For print. A group that is named by a long list of its levels keeps its fullest two."""
        rows = dict(zip(self.levels, self.counts, strict=True))
        labels = []
        for label, members in zip(self.labels, self.members, strict=True):
            if len(members) > 3 and label.count(" + ") >= len(members) - 1 and len(label) > _SHORT:
                first, second, *rest = sorted(members, key=lambda level: -rows.get(level, 0))
                label = f"{first}, {second} and {len(rest):,} more"
            labels.append(label)
        return labels


def levels_of(term: Term, spec: ModelSpec) -> Levels:
    """`term` is one of `spec` that `has_levels`, merged or not."""
    factor, groups = term.factors[0], list(term.groups)
    matrix = _level_contrasts(term, spec.columns)
    matrix -= matrix[factor.reference]
    members = [[factor.declared[at] for at in each] for each in factor.members(groups)]
    aside = [each.level for each in factor.off_scale]
    if aside:
        companion = next(x for x in spec.terms if x.name == factor.companion.name)
        matrix = np.vstack([matrix, _level_contrasts(companion, spec.columns)[1:]])
    return Levels(
        factor.all_levels,
        factor.all_counts,
        [*groups, *range(len(members), len(members) + len(aside))],
        factor.group_labels(groups) + list(map(str, aside)),
        members + [[level] for level in aside],
        factor.reference,
        matrix,
    )


def effects(fit: RegressionRecord, level: float) -> pd.DataFrame:
    """Each level against its reference, for the factors that are in no interaction."""
    spec = fit.spec
    found = {term.name: levels_of(term, spec) for term in spec.terms if has_levels(term, spec)}
    rows = [
        (name, *x) for name, own in found.items() for x in zip(own.levels, own.counts, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["predictor", "level", "n"], dtype=object)
    table = table.astype({"predictor": str, "n": np.int64})  # whole levels stay whole
    matrix = np.vstack([np.empty((0, spec.columns)), *(own.matrix for own in found.values())])
    tested = contrasts(lambda: fit, matrix, level, not fit.is_conditional)
    table[["effect", *INTERVAL]] = tested[["estimate", *INTERVAL]]
    return fit.scale.with_effects_shown(table)


def groups(fit: FusedRecord) -> dict[str, list[list[Level]]]:
    names = {*(term.name for term, _ in fit.merging_terms), *interacting(fit.spec, fit.settings)}
    found = {}
    for name, factor in fit.spec.factors.items():
        if name in names:
            codes = fit.merged_spec.groups_of(name) or range(len(factor.observed))
            members = sorted(factor.members(codes)) if factor.ordered else factor.members(codes)
            found[name] = [[factor.declared[at] for at in x] for x in members]
            found[name] += [[each.level] for each in factor.off_scale]
    return found


def transform(fit: FusedRecord, data: Any, unseen: str = "error") -> Any:
    choose("unseen", unseen, UNSEEN)
    table, merged_columns = Table(fit.frame.raw_table() if data is None else data), {}
    factors = (merged.factors[0] for _, merged in fit.merging_terms)
    table.require(*(name for factor in factors for name in factor.expression.columns))
    causes = Causes()
    for _, merged in fit.merging_terms:
        factor, own = merged.factors[0], levels_of(merged, fit.merged_spec)
        columns, complete, _ = fit.spec.complete_columns(table, [factor.expression], unseen)
        places = np.full(len(complete), -1)
        with causes:
            codes = factor.encode(factor.expression.evaluate(columns), merged.groups, unseen)
            places[complete] = np.array([*own.groups, -1])[codes]
        labels = pd.Index(own.labels)
        merged_columns[factor.name] = pd.Categorical.from_codes(places, labels, merged.steps)
    raise_together(causes)
    return table.with_columns(merged_columns)


def on_all_columns(fit: FusedRecord) -> Floats:
    """The merged coefficients in the places of the unmerged ones, with 0 for what was merged."""
    parts = []
    for term in fit.merged_spec.terms:
        by_code = _level_contrasts(term, fit.merged_spec.columns) @ fit.refit.estimate.coef
        parts.append(np.diff(by_code) if term.steps else by_code[1:])
    return np.concatenate(parts)


def has_levels(term: Term, spec: ModelSpec) -> bool:
    """Whether this is a factor with a reference level, whose effects no other term changes."""
    uses = sum(term.name in coding.variables for coding in spec.codings)
    is_factor = term.kind in ("ordinal", "nominal") and term.factors[0].companion_of is None
    return is_factor and not term.coding.full and uses == 1


def term_effects(fit: RegressionRecord, level: float) -> dict[str, pd.DataFrame]:
    """Per term: `label`, `estimate`, `conf_low` and `conf_high`, NaN where none would hold."""
    return {
        name: contrasts(lambda: fit, matrix, level, not fit.is_conditional).assign(label=labels)
        for name, (matrix, labels) in term_contrasts(fit.spec).items()
    }


def term_contrasts(spec: ModelSpec) -> dict[str, tuple[Floats, list[str]]]:
    """A factor has a row for each level, the reference at 0. Other terms have one per column."""
    found = {}
    for term in (x for x in spec.terms if x.kind != "intercept" and not x.has_curve):
        if has_levels(term, spec) and (term.unmerged_width or term.factors[0].off_scale):
            own = levels_of(term, spec)
            found[term.name] = own.matrix, list(map(str, own.levels))
        elif term.unmerged_width and term.name not in spec.off_scale_terms:
            labels = Term(replace(term.coding, groups=None), spec.variables, 0).column_names
            found[term.name] = _level_contrasts(term, spec.columns, as_levels=False), labels
    return found


def contrasts(
    model: Callable[[], RegressionRecord], matrix: Floats, level: float, intervals: bool = True
) -> pd.DataFrame:
    """Estimates, intervals and tests, NaN where there are none. The summary gives the reason."""
    confidence_level(level)
    table = pd.DataFrame(math.nan, range(len(matrix)), ["estimate", *_TESTED])
    with suppress(OrdfuseError):
        fit = model()
        table["estimate"] = estimates(fit, matrix)
        if intervals:
            tested = inference.contrasts(fit, matrix, level)[_TESTED]
            table[_TESTED] = tested.where(table["estimate"].notna(), axis=0)
    table.iloc[np.flatnonzero(~matrix.any(axis=1)), : 3 if intervals else 1] = 0.0
    return table


def clearest(tested: pd.DataFrame) -> pd.Index[Any]:
    """The rows by how many of its interval's widths each `estimate` lies from 0, the most first."""
    sizes, widths = tested["estimate"].abs(), tested["conf_high"] - tested["conf_low"]
    keys = pd.DataFrame({"widths": sizes / widths, "size": sizes})
    return keys.sort_values(["widths", "size"], ascending=False, kind="stable").index


def estimates(fit: RegressionRecord, matrix: Floats) -> Floats:
    """NaN in the rows that use a coefficient that has no estimate."""
    return np.where(matrix[:, fit.aliased].any(axis=1), math.nan, inference.combined(fit, matrix))


def _level_contrasts(term: Term, columns: int, as_levels: bool = True) -> Floats:
    """Weights on the coefficients for each unmerged level against the first, or column."""
    matrix = np.zeros((term.width + 1, columns))
    matrix[1:, term.columns] = (np.tri if term.steps and as_levels else np.eye)(term.width)
    return matrix[list(term.groups[not as_levels :])]
