"""The groups of rows that a model tells apart by one predictor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordfuse.model import ModelFrame
from ordfuse.model.data.columns import Codes, as_level, count_rows
from ordfuse.model.levels.variables import Factor
from ordfuse.results.fitted import Fitted


@dataclass(frozen=True)
class Groups:
    """Of a factor's levels. Those off its scale come last, each as its own group."""

    labels: list[str]
    counts: list[int]
    of_level: list[int]  # each level's place in `labels`
    reference: int  # a place in `labels`

    @classmethod
    def of(cls, factor: Factor, merged: Sequence[int] | None) -> Groups:
        merged = merged or range(len(factor.observed))
        labels = factor.group_labels(merged)
        of_level = [*merged, *range(len(labels), len(labels) + len(factor.off_scale))]
        labels += [str(each.level) for each in factor.off_scale]
        counts = [int(count) for count in np.bincount(of_level, factor.all_counts)]
        return cls(labels, counts, of_level, of_level[factor.reference])

    @property
    def first_levels(self) -> list[int]:
        return [self.of_level.index(group) for group in range(len(self.labels))]


def groups_of(fit: Fitted, name: str) -> Groups | None:
    """Those whose levels have the same predictions, so a corner parts the group that it cuts."""
    if (factor := as_factor(fit, name)) is None:
        return None
    spec = fit.coef_spec
    sides = [x for term in spec.terms if term.width for of, x in term.sides if of.name == name]
    merged = spec.groups_of(name)
    if merged and sides:
        keys = [(group, *(code in side for side in sides)) for code, group in enumerate(merged)]
        merged = tuple(map(list(dict.fromkeys(keys)).index, keys))
    return Groups.of(factor, merged)


def as_factor(fit: Fitted, name: str) -> Factor | None:
    """A number with just two values, such as 0 and 1, counts as a factor. None for any other."""
    if isinstance(variable := fit.spec.variables[name], Factor):
        return variable
    frame, low, high = fit.frame, variable.low, variable.high
    if variable.basis or not np.all((frame.values[name] == low) != (frame.values[name] == high)):
        return None
    counts = tuple(frame.level_counts(count_rows(level_codes(frame, name), 2, frame.repeats)))
    return Factor(name, variable.expression, False, (as_level(low), as_level(high)), (0, 1), counts)


def level_codes(frame: ModelFrame, name: str) -> Codes:
    """Each row's level, for a predictor that counts as a factor."""
    variable = frame.spec.variables[name]
    if isinstance(variable, Factor):
        return frame.codes(name)
    return np.asarray(frame.values[name] == variable.high).view(np.int8)
