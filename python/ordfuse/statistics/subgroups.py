"""The whole sample's groups, with effects that differ by subgroup, and tests of interaction.

The model is fitted again with a main effect of the subgroup, and with each predictor's groups
nested in it. So a coefficient is one group against the reference in one subgroup.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.checks import confidence_level
from ordfuse.errors import OrdfuseError, listing
from ordfuse.model import ModelFrame
from ordfuse.model.data.columns import Coded, Codes, Floats, count_rows, looked_up
from ordfuse.model.formula.expression import Expression
from ordfuse.model.frame import shared_codes
from ordfuse.model.levels.variables import Factor
from ordfuse.model.subgroups import subgroups_from
from ordfuse.model.terms import Coding
from ordfuse.presentation.formats import counted
from ordfuse.results import wording
from ordfuse.results.estimates import Estimates, lengths, picks
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.groups import Groups, as_factor, level_codes
from ordfuse.results.levels import against_reference, has_levels, level_contrasts
from ordfuse.results.regression import RegressionRecord
from ordfuse.results.steering import for_engine
from ordfuse.results.subgroups import SubgroupsRecord


@dataclass(frozen=True, eq=False)
class _Predictor:
    name: str
    groups: Groups
    codes: Codes  # each row's group, with the reference moved to the front
    counts: Codes  # by subgroup, and by group in their own order
    overall: Floats  # per group, the combination that is its effect in the whole sample

    @property
    def others(self) -> list[int]:
        return [x for x in range(len(self.groups.labels)) if x != self.groups.reference]


def subgroups(fit: ModelRecord, column: object, level: float) -> SubgroupsRecord:
    level, whole = confidence_level(level), fit.refit if isinstance(fit, FusedRecord) else fit
    if whole.estimate.shrunken or whole.estimate.ridge is not None:
        raise OrdfuseError(
            "This fit's effects are shrunk, so no test of interaction holds for them. For "
            "subgroups, fit again with the default selection and penalty."
        )
    if fit.estimates.selection == "ignored":
        raise OrdfuseError("The same rows chose this refit's groups. Ask the merged fit itself.")
    name, by, has_main_effect = _subgroups(whole, column)
    frame, places = whole.frame, whole.frame.rows_by_table()
    if by.codes.min() < 0:
        rows = places[:, (by.codes[places] >= 0).all(axis=0)].ravel()
        frame, by = frame.take(rows), by[rows]
    predictors = list(_predictors(fit, whole, frame, by))
    if not predictors:
        raise OrdfuseError(
            f"No predictor has effects to compare by {name}. That takes one with levels or two "
            "values, which varies within a subgroup and is in no interaction."
        )
    tested = [each for each in predictors if each.others]
    refit = _fitted(whole, _nested(frame, name, by, has_main_effect, tested))
    nested, labels = _columns(refit, tested), list(map(str, by.levels))
    estimates = _estimates(fit, refit, nested)
    effects = [_by_subgroup(x, estimates, nested.get(x), labels, level) for x in predictors]
    overall = [_effects(x, fit.estimates, x.overall, level) for x in predictors]
    notes = [f"Standard errors: {wording.remark(refit.covariance.method, refit.spec)}."]
    if lost := whole.spec.nobs - frame.nobs:
        notes.append(f"{counted(lost, 'row')} left out for a missing {name}.")
    tests = [(x.name, *_test(x, estimates, nested[x], notes)) for x in tested]
    return SubgroupsRecord(
        spec=fit.coef_spec,
        settings=fit.settings,
        column=name,
        sizes=dict(zip(labels, _counts(frame, by.codes, len(labels)), strict=True)),
        level=level,
        effects=fit.scale.with_effects_shown(pd.concat(effects, ignore_index=True)),
        overall=pd.concat(overall, ignore_index=True),
        tests=pd.DataFrame(tests, columns=["predictor", "statistic", "df", "p_value"]),
        references={x.name: x.groups.labels[x.groups.reference] for x in tested},
        notes=notes,
    )


def _subgroups(fit: RegressionRecord, column: object) -> tuple[str, Coded, bool]:
    """The column's name, each row's subgroup, and whether the model has their main effect."""
    spec, frame = fit.spec, fit.frame
    if isinstance(column, str) and column in spec.variables and (factor := as_factor(fit, column)):
        corners = [x.name for x in spec.terms if x.sides and x.width and column in x.predictors]
        if corners:
            raise OrdfuseError(
                f"Effects already differ by {column} in this model, at {listing(corners)}. The "
                "data chose that, so a test would not hold. For subgroups, fit without the pair."
            )
        merged = spec.groups_of(column)
        has_dropped_out = merged is not None and not any(merged)
        groups = Groups.of(factor, None if has_dropped_out else merged)
        codes = looked_up(np.array(groups.of_level), level_codes(frame, column))
        name, by = subgroups_from(frame, column, Coded(codes, [*groups.labels], "categories"))
        return name, by, not has_dropped_out and any(x.name == column for x in spec.terms)
    return *subgroups_from(frame, column), False


def _predictors(
    fit: ModelRecord, whole: RegressionRecord, frame: ModelFrame, by: Coded
) -> Iterator[_Predictor]:
    """Those whose levels could merge, or in a plain fit, all with levels and no interaction."""
    spec = fit.coef_spec
    for term in [x for _, x in fit.merging_terms] if isinstance(fit, FusedRecord) else spec.terms:
        is_number = term.kind == "numeric" and term.name not in spec.overlapping
        if not (is_number or has_levels(term, spec)) or not (factor := as_factor(whole, term.name)):
            continue
        groups = Groups.of(factor, term.coding.groups)
        size, levels = len(groups.labels), level_codes(frame, term.name)
        cells = size * by.codes.astype(np.intp) + looked_up(np.array(groups.of_level), levels)
        counts = np.reshape(_counts(frame, cells, size * len(by.levels)), (-1, size))
        if size == 1 or np.count_nonzero(counts, axis=1).max() > 1:
            moved = np.argsort(np.argsort(np.arange(size) != groups.reference, kind="stable"))
            own = (
                against_reference(term, spec)
                if term.factors
                else level_contrasts(term, spec.columns)
            )
            codes = looked_up(moved[groups.of_level], levels)
            yield _Predictor(term.name, groups, codes, counts, own[groups.first_levels])


def _counts(frame: ModelFrame, codes: Codes, levels: int) -> list[int]:
    return frame.level_counts(count_rows(codes, levels, frame.repeats))


def _nested(
    frame: ModelFrame, column: str, by: Coded, has_main_effect: bool, tested: list[_Predictor]
) -> ModelFrame:
    """The tested predictors' own terms lose their columns, and the nested terms come last."""
    variables, values = dict(frame.spec.variables), dict(frame.values)

    def add(name: str, labels: list[str], codes: Codes) -> str:
        places, counts = tuple(range(len(labels))), tuple(_counts(frame, codes, len(labels)))
        variables[name] = Factor(name, Expression(name), False, tuple(labels), places, counts)
        values[name] = shared_codes(codes)
        return name

    subgroup = add(f"{column} (subgroup)", list(map(str, by.levels)), by.codes)
    replaced = [[each.name] for each in tested]
    codings = [
        replace(x.coding, groups=(0,) * len(x.groups)) if x.predictors in replaced else x.coding
        for x in frame.spec.terms
    ]
    codings += [] if has_main_effect else [Coding((subgroup,))]
    for each in tested:
        labels = [each.groups.labels[x] for x in (each.groups.reference, *each.others)]
        group = add(f"{each.name} (group)", labels, each.codes)
        codings.append(Coding((group, subgroup), full=(subgroup,)))
    spec = replace(frame.spec, variables=variables, codings=tuple(codings))
    return replace(frame, spec=spec, values=values)


def _fitted(whole: RegressionRecord, frame: ModelFrame) -> RegressionRecord:
    """Free of signs, and interpolated if the whole sample's quantile is."""
    if frame.spec.columns > min(frame.nobs, _core.MAX_COLUMNS):
        size = f"{counted(frame.spec.columns, 'coefficient')} for {counted(frame.nobs, 'row')}"
        raise OrdfuseError(f"By subgroup, the model has {size}, which is too many. Join subgroups.")
    settings = replace(whole.settings, keep=None, penalty_weights=None, min_rows=0, monotone=None)
    settings = replace(settings, ties="spread" if whole.estimate.interpolated else "exact")
    with wording.explained(frame.spec):
        engine = _core.fit_unmerged(frame.engine, for_engine(frame.spec, settings))
    return RegressionRecord.of(engine, frame, settings, "unmerged")


def _columns(refit: RegressionRecord, tested: list[_Predictor]) -> dict[_Predictor, Codes]:
    """Each nested term's columns, by subgroup and group."""
    places, terms = np.arange(refit.spec.columns), reversed(refit.spec.terms)
    pairs = zip(reversed(tested), terms, strict=False)
    return {each: places[term.columns].reshape(-1, len(each.others)) for each, term in pairs}


def _estimates(
    fit: ModelRecord, refit: RegressionRecord, nested: Mapping[_Predictor, Codes]
) -> Estimates:
    """What the choice of groups adds to a group's variance, it adds in all subgroups at once.

    That cancels in their differences, so the tests have no allowance.
    """
    aliased, added = np.array(refit.estimate.aliased), []
    for each, columns in nested.items():
        # Where the reference has no rows, the last group would silently take its place.
        aliased[columns[(aliased[columns] & (each.counts[:, each.others] > 0)).any(axis=1)]] = True
        if isinstance(fit, FusedRecord):
            both = fit.covariance, fit.refit.covariance.about_the_estimate()
            allowed, usual = (lengths(x.root, each.overall[each.others]) ** 2 for x in both)
            errors = np.sqrt(np.maximum(allowed - usual, 0))
            for group, error in zip(columns.T, errors, strict=True):
                added.append(error * picks(group, len(aliased)).sum(axis=0))
    covariance = refit.covariance
    covariance = replace(covariance, within=np.column_stack([*added, covariance.within]))
    point = replace(refit.estimate, aliased=aliased.tolist())
    return Estimates(refit.spec, point, lambda: covariance, fit.estimates.selection)


def _by_subgroup(
    each: _Predictor, estimates: Estimates, columns: Codes | None, labels: list[str], level: float
) -> pd.DataFrame:
    tables = {}
    for at, (label, counts) in enumerate(zip(labels, each.counts, strict=True)):
        matrix = np.zeros((len(counts), estimates.spec.columns))
        if columns is not None:
            matrix[each.others, columns[at]] = 1
        tables[label] = _effects(each, estimates, matrix, level).assign(n=counts)
    return pd.concat(tables, names=["subgroup"]).reset_index("subgroup")


def _effects(each: _Predictor, estimates: Estimates, matrix: Floats, level: float) -> pd.DataFrame:
    groups = {"predictor": each.name, "group": each.groups.labels, "n": each.groups.counts}
    tested = estimates.effects(matrix, level).rename(columns={"estimate": "effect"})
    return pd.DataFrame(groups).join(tested)


def _test(
    each: _Predictor, estimates: Estimates, columns: Codes, notes: list[str]
) -> tuple[float, int, float]:
    """Wald's test that each group has one effect in all the subgroups that give it an error."""
    gaps = []
    for group in (picks(x, estimates.spec.columns) for x in columns.T):
        is_known = (estimates.errors(group) > 0) & ~np.isnan(estimates.values(group))
        known = group[is_known & ~estimates.uses_aliased(group)]
        gaps.append(known[1:] - known[:1])
    matrix = np.vstack(gaps)
    if len(matrix):
        try:
            test = estimates.joint_test(matrix, f"the interaction of {each.name}")
            return test.statistic, test.df, test.p_value
        except OrdfuseError as error:  # too few clusters for one predictor leave the others' tests
            notes.append(str(error))
    return math.nan, len(matrix), math.nan
