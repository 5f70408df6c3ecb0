"""A factor's levels and groups, in the user's own labels, and their effects in a regression."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.checks import choose
from ordfuse.errors import Causes, OrdfuseError, raise_together
from ordfuse.model import ModelSpec
from ordfuse.model.applying import complete_columns
from ordfuse.model.data.columns import Floats, Level
from ordfuse.model.data.table import Table
from ordfuse.model.levels.variables import Factor
from ordfuse.model.terms import Term
from ordfuse.results.estimates import INTERVAL, picks
from ordfuse.results.fitted import interacting
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.levels import against_reference, has_levels, level_contrasts
from ordfuse.results.regression import RegressionRecord
from ordfuse.statistics.prediction import UNSEEN

_SHORT = 40  # characters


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
    def group_counts(self) -> list[int]:
        return [int(count) for count in np.bincount(self.groups, self.counts)]

    @property
    def group_matrix(self) -> Floats:
        return self.matrix[np.unique(self.groups, return_index=True)[1]]

    @property
    def short_labels(self) -> list[str]:
        """The labels for print: a long list of a group's levels keeps only the fullest two."""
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
    return _levels(term.factors[0], list(term.groups), against_reference(term, spec))


def _levels(factor: Factor, groups: list[int], matrix: Floats) -> Levels:
    members = [[factor.declared[at] for at in each] for each in factor.members(groups)]
    aside = [each.level for each in factor.off_scale]
    return Levels(
        factor.all_levels,
        factor.all_counts,
        [*groups, *range(len(members), len(members) + len(aside))],
        factor.group_labels(groups) + list(map(str, aside)),
        members + [[level] for level in aside],
        factor.reference,
        matrix,
    )


def common_groups(fits: Sequence[FusedRecord], name: str) -> Levels:
    """A factor's levels, in the largest groups that none of these quantiles parts.

    The `matrix` is on the coefficients of all the fits, one fit after the other.
    """
    terms = [next(x for x in fit.merged_spec.terms if x.name == name) for fit in fits]
    codes: dict[tuple[int, ...], int] = {}
    keys = zip(*(term.groups for term in terms), strict=True)
    matrices = map(against_reference, terms, (fit.merged_spec for fit in fits))
    groups = [codes.setdefault(key, len(codes)) for key in keys]
    return _levels(terms[0].factors[0], groups, np.hstack(list(matrices)))


def grouped(fit: FusedRecord) -> list[Term]:
    """The factors that merged. A predictive fit adds those it only shrank, and ranks them all."""
    if not fit.is_shrunken:
        return [merged for _, merged in fit.merging_terms]
    return by_importance(fit, (x for x in fit.merged_spec.terms if has_levels(x, fit.merged_spec)))


def by_importance(fit: FusedRecord, terms: Iterable[Term]) -> list[Term]:
    """Factors or corners, in falling order of their effect's variance over the rows."""
    spec, coef = fit.merged_spec, fit.refit.estimate.coef

    def variance(term: Term) -> float:
        if (corner := term.coding.corner) is not None:
            effects, rows = np.r_[0, coef[term.columns]], [spec.nobs - corner.rows, corner.rows]
        else:
            effects, rows = against_reference(term, spec) @ coef, term.factors[0].all_counts
        return float(np.cov(effects, aweights=rows, ddof=0))

    return sorted(terms, key=variance, reverse=True)


def pair_of(corner: Term) -> str:
    return " × ".join(corner.predictors)


def is_only_shrunken(fit: FusedRecord) -> bool:
    """Whether this is a predictive fit that has no unmerged model to set beside it."""
    try:
        return fit.is_shrunken and not fit.unmerged
    except OrdfuseError:
        return True


def effects(fit: RegressionRecord, level: float) -> pd.DataFrame:
    """Each level against its reference, for the factors that are in no interaction."""
    spec = fit.spec
    rows, matrices = [], [np.empty((0, spec.columns))]
    for term in (term for term in spec.terms if has_levels(term, spec)):
        levels = levels_of(term, spec)
        rows += [(term.name, *pair) for pair in zip(levels.levels, levels.counts, strict=True)]
        matrices.append(levels.matrix)
    table = pd.DataFrame(rows, columns=["predictor", "level", "n"], dtype=object)
    table = table.astype({"predictor": str, "n": np.int64})  # whole levels stay whole
    tested = fit.estimates.effects(np.vstack(matrices), level)
    table[["effect", *INTERVAL]] = tested[["estimate", *INTERVAL]]
    return fit.scale.with_effects_shown(table)


def groups(fit: FusedRecord) -> dict[str, list[list[Level]]]:
    names = {*(term.name for term, _ in fit.merging_terms), *interacting(fit.spec, fit.settings)}
    by_name = {}
    for name, factor in fit.spec.factors.items():
        if name in names:
            codes = fit.merged_spec.groups_of(name) or range(len(factor.observed))
            members = sorted(factor.members(codes)) if factor.ordered else factor.members(codes)
            by_name[name] = [[factor.declared[at] for at in x] for x in members]
            by_name[name] += [[each.level] for each in factor.off_scale]
    return by_name


def transform(
    fit: FusedRecord, data: object, unseen: str = "error", named: Mapping[str, Level] | None = None
) -> Any:
    """`named` has other labels for the reference groups of some factors."""
    choose("unseen", unseen, UNSEEN)
    table, merged_columns = Table(fit.frame.raw_table() if data is None else data), {}
    factors = (merged.factors[0] for _, merged in fit.merging_terms)
    table.require(*(name for factor in factors for name in factor.expression.columns))
    causes = Causes()
    for _, merged in fit.merging_terms:
        factor, levels = merged.factors[0], levels_of(merged, fit.merged_spec)
        columns, complete, *_ = complete_columns(fit.spec, table, [factor.expression], unseen)
        places = np.full(len(complete), -1)
        with causes:
            codes = factor.encode(factor.expression.evaluate(columns), merged.groups, unseen)
            places[complete] = np.array([*levels.groups, -1])[codes]
        labels: list[Level] = [*levels.labels]
        if named and factor.name in named:
            labels[levels.groups[levels.reference]] = named[factor.name]
        categories: pd.Index = pd.Index(labels)
        merged_columns[factor.name] = pd.Categorical.from_codes(places, categories, merged.steps)
    raise_together(causes)
    return table.with_columns(merged_columns)


def on_all_columns(fit: FusedRecord) -> Floats:
    """The merged coefficients in the places of the unmerged ones, with 0 for what was merged."""
    parts = []
    for term in fit.merged_spec.terms:
        by_code = level_contrasts(term, fit.merged_spec.columns) @ fit.refit.estimate.coef
        parts.append(np.diff(by_code) if term.steps else by_code[1:])
    return np.concatenate(parts)


def term_effects(fit: ModelRecord, level: float) -> dict[str, pd.DataFrame]:
    """Per term: `label`, `estimate`, `conf_low` and `conf_high`, NaN where none would hold."""
    return {
        name: fit.estimates.effects(matrix, level).assign(label=labels)
        for name, (matrix, labels) in term_contrasts(fit.coef_spec).items()
    }


def term_contrasts(spec: ModelSpec) -> dict[str, tuple[Floats, list[str]]]:
    """Per term, combinations and their labels: one for each level of a factor, or each column."""
    by_name = {}
    for term in (x for x in spec.terms if x.kind != "intercept" and not x.has_curve):
        if has_levels(term, spec) and (term.unmerged_width or term.factors[0].off_scale):
            levels = levels_of(term, spec)
            by_name[term.name] = levels.matrix, list(map(str, levels.levels))
        elif term.unmerged_width and term.name not in spec.off_scale_terms:
            labels = Term(replace(term.coding, groups=None), spec.variables, 0).column_names
            dropped_or_kept = np.vstack([np.zeros(spec.columns), picks(term.columns, spec.columns)])
            by_name[term.name] = dropped_or_kept[list(term.groups[1:])], labels
    return by_name


def clearest(tested: pd.DataFrame) -> pd.Index[int]:
    """The rows in falling order of |estimate| over the width of its interval."""
    sizes, widths = tested["estimate"].abs(), tested["conf_high"] - tested["conf_low"]
    keys = pd.DataFrame({"widths": sizes / widths, "size": sizes})
    return keys.sort_values(["widths", "size"], ascending=False, kind="stable").index
