"""What a fit remembers of each predictor, and how it codes new values the same way."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from ordfuse.errors import OrdfuseError, listing
from ordfuse.model.bins import range_label
from ordfuse.model.columns import (
    Coded,
    Codes,
    Column,
    Floats,
    Level,
    as_coded,
    as_numbers,
    positions,
)
from ordfuse.model.expression import Expression
from ordfuse.model.limits import MAX_LEVELS


@dataclass(frozen=True)
class Numeric:
    """A predictor that enters as a number, with the range that the fit saw."""

    name: str
    expression: Expression
    low: float
    high: float
    kind: Literal["numeric"] = "numeric"


@dataclass(frozen=True)
class Factor:
    """A predictor with levels. Codes count the levels that had rows; the others are empty."""

    name: str
    expression: Expression
    ordered: bool
    declared: tuple[Level, ...]
    observed: tuple[int, ...]  # positions in `declared`
    counts: tuple[int, ...]  # rows with weight, per observed level
    cuts: tuple[float, ...] | None = None
    low: float = -math.inf  # with `high`, the range of the values that were binned
    high: float = math.inf
    reference: int = 0  # the code of the level that the others are compared with
    kind: Literal["factor"] = "factor"

    @property
    def levels(self) -> list[Level]:
        """The levels that had rows, in order."""
        return [self.declared[place] for place in self.observed]

    @property
    def labels(self) -> list[str]:
        """`levels` as text."""
        return [str(level) for level in self.levels]

    @property
    def empty(self) -> list[Level]:
        """The levels that had no rows."""
        observed = set(self.observed)
        return [level for place, level in enumerate(self.declared) if place not in observed]

    def check(self) -> None:
        """Raise ValueError if the fields, as read from a file, contradict each other."""
        places = list(self.observed)
        if not (
            0 < len(places) == len(self.counts)
            and places == sorted(set(places))
            and 0 <= places[0] <= places[-1] < len(self.declared) <= MAX_LEVELS
            and len(set(self.declared)) == len(self.declared)
            and (self.cuts is None or len(set(self.cuts)) + 1 == len(self.declared))
            and (self.cuts is None or list(self.cuts) == sorted(self.cuts))
        ):
            raise ValueError(f"the levels of {self.name!r} are inconsistent")

    def recounted(self, codes: Codes, repeats: Floats | None) -> Factor:
        """The same coding, with the counts of other rows."""
        return replace(self, counts=tuple(count_rows(codes, len(self.observed), repeats)))

    def code_table(self, groups: Sequence[int] | None = None) -> Codes:
        """Each declared level's code, or -1 where nothing is known of it.

        An empty level takes its lower neighbour's code if `groups` merges the two around it.
        """
        table = np.full(len(self.declared), -1, dtype=np.intp)
        table[list(self.observed)] = np.arange(len(self.observed))
        if self.ordered and groups is not None:
            for code in range(len(self.observed) - 1):
                if groups[code] == groups[code + 1]:
                    table[self.observed[code] : self.observed[code + 1]] = code
        return table

    def members(self, groups: Sequence[int]) -> list[list[int]]:
        """Each group's positions in `declared`."""
        members: list[list[int]] = [[] for _ in range(max(groups) + 1)]
        for place, code in enumerate(self.code_table(groups).tolist()):
            if code >= 0:
                members[groups[code]].append(place)
        return members

    def group_labels(self, groups: Sequence[int]) -> list[str]:
        """A distinct name for each group."""
        labels = [self._group_label(places) for places in self.members(groups)]
        if len(set(labels)) < len(labels):
            return [f"{label} (group {number})" for number, label in enumerate(labels, 1)]
        return labels

    def _group_label(self, places: list[int]) -> str:
        labels = [str(self.declared[place]) for place in places]
        if len(places) > 1 and set(self.observed) <= set(places):
            return "all levels"
        if self.cuts is not None and self.ordered and len(places) > 1:
            return range_label(self.cuts, places[0], places[-1])
        if self.ordered and len(places) > 2:
            return f"{labels[0]} to {labels[-1]}"
        return " + ".join(labels)

    def _knows(self, column: Coded) -> bool:
        known = positions(column.levels, list(self.declared)) >= 0
        return self.cuts is None and bool(known.all() or known[column.used()].all())

    def places(self, column: Column) -> Codes:
        """Where complete new values stand in `declared`, or -1."""
        if self.cuts is None:
            coded = as_coded(self.name, column)
            return positions(coded.levels, list(self.declared)).astype(np.int16)[coded.codes]
        numbers = as_numbers(self.name, column)
        self.expression.finite_range(numbers)
        return np.searchsorted(self.cuts, numbers, "right")

    def encode(self, column: Column, groups: Sequence[int] | None = None) -> Codes:
        """The codes of complete new values, matched by label; a group's label will do too."""
        if groups is not None and isinstance(column, Coded) and not self._knows(column):
            found = positions(column.levels, list(self.group_labels(groups)))[column.codes]
            if found.min(initial=0) >= 0:
                return np.unique(groups, return_index=True)[1][found]
        places = self.places(column)
        if places.min(initial=0) < 0:
            unseen = as_coded(self.name, column)[places < 0]
            levels = [unseen.levels[at] for at in np.flatnonzero(unseen.used())]
            raise OrdfuseError(
                f"{self.name!r} has levels that the fit never saw: {listing(levels)}. "
                f"It knows {listing(self.levels, 12)}. Recode those rows or leave them out."
            )
        codes: Codes = self.code_table(groups).astype(np.int16)[places]
        if codes.min(initial=0) < 0:
            empty = [self.declared[place] for place in np.unique(places[codes < 0])]
            raise OrdfuseError(
                f"The fit had no rows with {self.name!r} at {listing(empty)}, so nothing is known "
                "of the effect there. Recode those rows or leave them out."
            )
        return codes


Variable: TypeAlias = Numeric | Factor


def count_rows(codes: Codes, levels: int, repeats: Floats | None) -> list[int]:
    """Rows per level, each counted `repeats` times."""
    return [int(count) for count in np.bincount(codes, repeats, levels).tolist()]
