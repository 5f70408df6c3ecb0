"""A model as look-up tables: which raw values of a factor go together, and what a term adds there.

The scorecard and the SQL are two ways to write these down.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Coded, Codes, Floats, Level, numeric_value
from ordfuse.model.levels.variables import Factor, Variable
from ordfuse.model.terms import Term
from ordfuse.results.levels import has_levels

# The keys of values that have no code: those that get the factor's average effect, and the missing
# values of a factor that has no level for them, which get no prediction.
OTHER, NOTHING = -1, -2


@dataclass
class Part:
    """The values with one key: its `levels`, in which None is missing, and low <= x < high.

    A value that one part lists is in no other part's range.
    """

    key: int
    low: float = math.nan
    high: float = math.nan
    levels: list[Level | None] = field(default_factory=list)
    codes: list[int] = field(default_factory=list)  # of its levels that had rows

    @property
    def has_range(self) -> bool:
        return not math.isnan(self.low)

    def spans(self, level: Level | None) -> bool:
        number = None if level is None else numeric_value(level)
        return number is not None and self.low <= number < self.high


def parts_of(factor: Factor, spec: ModelSpec, keys: Sequence[int]) -> list[Part]:
    """The factor's values, sorted by `keys`, which has one for each of `all_levels`.

    A level that had no rows goes where `predict` puts it: to its nearest, or else to `OTHER`.
    """
    scale, key_of = replace(factor, off_scale=(), off_scale_empty=()), np.array([*keys, OTHER])
    groups = None if spec.cuts_a_group(factor.name) else spec.groups_of(factor.name)

    def keys_at(values: Coded | Floats) -> Codes:
        return key_of[scale.encode(values, groups, "nearest")]

    places = np.arange(len(factor.declared))
    declared = keys_at(Coded(places, list(factor.declared), "categories")).tolist()
    if factor.cuts is not None:
        parts = _runs(declared, factor.cuts)
    elif factor.ordered and (numbers := _numbers(factor)) is not None:
        along, halfway = keys_at(numbers), (numbers[:-1] + numbers[1:]) / 2
        cuts = np.where(keys_at(halfway) == along[1:], halfway, np.nextafter(halfway, math.inf))
        parts = _runs(along.tolist(), cuts.tolist())
    else:
        parts = [Part(key) for key in dict.fromkeys(declared) if key != OTHER]
    by_key: dict[int, list[Part]] = {OTHER: [other := Part(OTHER)]}
    for part in parts:
        by_key.setdefault(part.key, []).append(part)
    code_at, starts = factor.code_table().tolist(), [-math.inf, *(factor.cuts or ())]
    for place, (level, key) in enumerate(zip(factor.declared, declared, strict=True)):
        if factor.cuts is not None:
            part = next(x for x in by_key[key] if x.low <= starts[place] < x.high)
        else:
            part = next((x for x in by_key[key] if x.spans(level)), by_key[key][0])
            part.levels.append(level)
        part.codes += [code_at[place]] * (code_at[place] >= 0)
    for code, aside in enumerate(factor.off_scale, len(factor.observed)):
        if keys[code] not in by_key:
            parts.append(Part(keys[code]))
            by_key[keys[code]] = parts[-1:]
        by_key[keys[code]][0].levels.append(aside.as_given)
        by_key[keys[code]][0].codes.append(code)
    other.levels += [x.level for x in factor.off_scale_empty if not x.is_missing]
    if not any(x.is_missing for x in factor.off_scale):
        has_level = any(x.is_missing for x in factor.off_scale_empty)
        parts.append(Part(OTHER if has_level else NOTHING, levels=[None]))
    return parts + [other] * (factor.cuts is None or bool(other.levels))


def _numbers(factor: Factor) -> Floats | None:
    """The fitted levels in ascending order, if they are numbers."""
    numbers = {None if isinstance(x, bool) else numeric_value(x) for x in factor.levels} - {None}
    return np.sort(np.array(list(numbers), float)) if len(numbers) == len(factor.levels) else None


def _runs(keys: Sequence[int], cuts: Sequence[float]) -> list[Part]:
    """A part for each run of equal keys. There is a cut between each two keys."""
    ends, parts, first = [-math.inf, *cuts, math.inf], [], 0
    for key, run in groupby(keys):
        last = first + len(list(run))
        parts.append(Part(key, ends[first], ends[last]))
        first = last
    return parts


def groups_by_code(factor: Factor, spec: ModelSpec) -> list[int]:
    """The group of each of `all_levels`. A level off the scale is a group of its own."""
    groups = spec.groups_of(factor.name) or range(len(factor.observed))
    return [*groups, *range(max(groups) + 1, max(groups) + 1 + len(factor.off_scale))]


def axes_of(term: Term) -> list[Variable]:
    """The term's variables with the factors first, the order in which its columns change."""
    return sorted(term.variables, key=lambda each: each.kind != "factor")


def by_cell(term: Term, spec: ModelSpec, pick: Callable[[slice], Floats]) -> Floats:
    """What a term adds, along `axes_of`: at each level of a factor, and per column of a number.

    `pick` gives the coefficients of some columns, or rows of weights on the coefficients. It is
    NaN for a combination of levels that had no rows.
    """
    table = np.insert(pick(term.columns), 0, 0, axis=0)[list(term.groups[1:])]
    if term.steps:
        table[np.diff(term.groups) == 0] = 0
    axes = axes_of(term)
    table = table.reshape([*map(term.width_of, axes), *table.shape[1:]], order="F")
    for axis, factor in enumerate(term.factors):
        if factor.name not in term.coding.full:
            table = np.insert(table, 0, 0, axis=axis)
        if term.steps:
            table = table.cumsum(axis)
    if term.coding.cells is not None:
        shape = table.shape[: len(term.factors)]
        table[~np.isin(np.arange(math.prod(shape)), term.coding.cells).reshape(shape)] = np.nan
    if len(axes) == len(term.factors) == 1 and (factor := term.factors[0]).off_scale:
        companion = next(x for x in spec.terms if x.name == factor.companion.name)
        beyond = table[factor.reference] + by_cell(companion, spec, pick)[1:]
        table = np.concatenate([table, beyond])
    return table


def with_keyless(term: Term, spec: ModelSpec, by_code: Floats) -> Floats:
    """A main effect by code, followed by what `NOTHING` and `OTHER` get, which so index it.

    As in `predict`, only a factor that `has_levels` has an average effect.
    """
    average = np.average(by_code, axis=0, weights=term.factors[0].all_counts)
    nothing = np.full_like(average, np.nan)
    return np.concatenate([by_code, [nothing, average if has_levels(term, spec) else nothing]])


def inside(factor: Factor, codes: range) -> list[int]:
    """Keys that part a factor into one side of a corner, which is 1, and the rest."""
    return [int(code in codes) for code in range(len(factor.all_levels))]


def first_codes(factor: Factor, spec: ModelSpec) -> list[int]:
    """Keys that part a factor by its groups: for each of `all_levels`, its group's first code."""
    groups = groups_by_code(factor, spec)
    return list(np.unique(groups, return_index=True)[1][groups].tolist())
