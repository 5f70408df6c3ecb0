"""What a fit remembers of each predictor, and how it codes new values the same way."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model.data.columns import (
    Coded,
    Codes,
    Column,
    Floats,
    Level,
    as_coded,
    as_level,
    as_numbers,
    looked_up,
    numeric_value,
    positions,
)
from ordfuse.model.formula.bases import Basis
from ordfuse.model.formula.expression import Expression
from ordfuse.model.levels.bands import range_name
from ordfuse.model.levels.bins import range_label
from ordfuse.model.levels.off_scale import OffScale, off_scale_places, on_scale
from ordfuse.model.limits import MAX_LEVELS, MAX_SHRUNKEN_LEVELS, MOST_NAMED

# Where bins="auto" tries a cut: between every two values, or on a grid with values in between.
Search: TypeAlias = Literal["values", "grid"]
FOR_UNSEEN = ("Recode those rows, or leave them empty with ", Mention("unseen", "nan"), ".")


@dataclass(frozen=True)
class Numeric:
    """A predictor that enters as a number, with the range that the fit saw."""

    name: str
    expression: Expression
    low: float
    high: float
    basis: Basis | None = None
    median: float | None = None  # with a basis; its curve is measured from here,
    reference: float | None = None  # unless this was asked for
    kind: Literal["numeric"] = "numeric"

    @property
    def origin(self) -> float | None:
        """The value at which its curve is 0."""
        return self.median if self.reference is None else self.reference

    @property
    def along(self) -> str:
        """The name of the number itself. R sends it under that of its basis."""
        return ", ".join(self.expression.computed_from) or self.expression.text

    @property
    def width(self) -> int:
        return 1 if self.basis is None else self.basis.width

    @property
    def column_names(self) -> list[str]:
        return [f"{self.name}{k + 1}" for k in range(self.width)] if self.width > 1 else [self.name]

    def for_engine(self, values: Floats) -> Sequence[Floats | float]:
        """A column of `_core.Design`."""
        if self.basis is None:
            return values, self.low, self.high
        with np.errstate(over="ignore", invalid="ignore"):
            columns = self.basis.columns(values)
        if not all(np.isfinite(column).all() for column in columns):
            raise OrdfuseError(f"{self.name} overflows. Rescale its number.")
        if self.width > 1:
            return columns
        return columns[0], *self.basis.columns(np.array([self.low, self.high]))[0]


@dataclass(frozen=True)
class Factor:
    """A predictor with levels. Codes count the levels that had rows; the others are empty.

    The codes of off-scale levels follow on. The engine gets such rows at the reference level,
    and a companion factor that tells them apart.
    """

    name: str
    expression: Expression
    ordered: bool
    declared: tuple[Level, ...]
    observed: tuple[int, ...]  # positions in `declared`; without steps, the reference is first
    counts: tuple[int, ...]  # rows with weight, per observed level
    cuts: tuple[float, ...] | None = None
    low: float = -math.inf  # with `high`, the range of the values that were binned
    high: float = math.inf
    reference: int = 0  # the code of the level that the others are compared with
    states_reference: bool = False  # it was asked for, or is not the first level
    off_scale: tuple[OffScale, ...] = ()
    off_scale_empty: tuple[OffScale, ...] = ()
    companion_of: str | None = None
    names_ranges: bool = False  # a model that was saved without it keeps its groups' names
    search: Search | None = None
    is_crossed: bool = False  # an interaction has a column for each level, so all its terms do
    kind: Literal["factor"] = "factor"

    @cached_property
    def has_steps(self) -> bool:
        """Whether its coefficients are steps, for which its codes must follow its order."""
        return self.ordered and not self.is_crossed and list(self.observed) == sorted(self.observed)

    @cached_property
    def companion(self) -> Factor:
        """The factor that tells the off-scale levels apart, and has the scale as its first."""
        levels = (f"{self.name} on its scale", *(each.level for each in self.off_scale))
        counts = (sum(self.counts), *(each.count for each in self.off_scale))
        name, observed = f"{self.name} (off scale)", tuple(range(len(levels)))
        return Factor(
            name, self.expression, False, levels, observed, counts, companion_of=self.name
        )

    @property
    def variables(self) -> dict[str, Variable]:
        """Itself by name, with its companion if it needs one."""
        return {each.name: each for each in ([self, self.companion] if self.off_scale else [self])}

    def split(self, codes: Codes) -> dict[str, Codes]:
        """The codes of this factor and of its companion, by name, as the engine takes them."""
        if not self.off_scale:
            return {self.name: codes}
        on_it = codes.astype(np.int16)
        beyond = np.maximum(on_it - (len(self.observed) - 1), 0)
        on_it[beyond > 0] = self.reference
        return {self.name: on_it, self.companion.name: beyond}

    def joined(self, values: Mapping[str, Codes]) -> Codes:
        """The codes that `split` was given."""
        if not self.off_scale:
            return values[self.name]
        beyond = values[self.companion.name].astype(np.int16)
        return np.where(beyond > 0, beyond + (len(self.observed) - 1), values[self.name])

    def against(self, code: int, keep_order: bool) -> Factor:
        """With this level for its reference."""
        if keep_order:
            return replace(self, reference=code, states_reference=True)
        order = sorted(range(len(self.observed)), key=lambda each: each != code)
        observed, counts = (tuple(x[at] for at in order) for x in (self.observed, self.counts))
        return replace(self, observed=observed, counts=counts, states_reference=True)

    @property
    def levels(self) -> list[Level]:
        """The levels that had rows, in order."""
        return [self.declared[place] for place in self.observed]

    @property
    def all_levels(self) -> list[Level]:
        """`levels`, then those off the scale."""
        return [*self.levels, *(each.level for each in self.off_scale)]

    @property
    def all_counts(self) -> list[int]:
        return [*self.counts, *(each.count for each in self.off_scale)]

    @property
    def labels(self) -> list[str]:
        """`levels` as text."""
        return [str(level) for level in self.levels]

    @property
    def empty(self) -> list[Level]:
        """The levels that had no rows."""
        observed = set(self.observed)
        empty = [level for place, level in enumerate(self.declared) if place not in observed]
        return empty + [each.level for each in self.off_scale_empty if not each.is_missing]

    def check(self) -> None:
        """Raise ValueError if the fields, as read from a file, contradict each other."""
        places = sorted(self.observed)
        if not (
            0 < len(places) == len(self.counts)
            and places == sorted(set(places))
            and list(self.observed[1:]) == sorted(self.observed[1:])
            and 0 <= self.reference < len(places)
            and 0 <= places[0] <= places[-1] < len(self.declared) <= MAX_SHRUNKEN_LEVELS
            and len(set(self.declared)) == len(self.declared)
            and (self.cuts is None or len(set(self.cuts)) + 1 == len(self.declared))
            and (self.cuts is None or list(self.cuts) == sorted(self.cuts))
        ):
            raise ValueError(f"the levels of {self.name!r} are inconsistent")

    def with_counts(self, all_counts: Sequence[int]) -> Factor:
        """The same coding, with other counts for `all_levels`."""
        counts, others = all_counts[: len(self.observed)], all_counts[len(self.observed) :]
        aside = (replace(x, count=count) for x, count in zip(self.off_scale, others, strict=True))
        return replace(self, counts=tuple(counts), off_scale=tuple(aside))

    def code_table(self, groups: Sequence[int] | None = None) -> Codes:
        """Each declared level's code, or -1 where nothing is known of it.

        An empty level takes its lower neighbour's code if `groups` merges the two around it.
        """
        table = np.full(len(self.declared), -1, dtype=np.intp)
        table[list(self.observed)] = np.arange(len(self.observed))
        if self.has_steps and groups is not None:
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
        members = self.members(groups)
        if len(self.observed) > MAX_LEVELS:  # only the fullest levels are named
            rows = dict(zip(self.observed, self.counts, strict=True))
            members = [sorted(places, key=lambda place: -rows[place]) for places in members]
        labels = [self._group_label(places) for places in members]
        if len(set(labels)) < len(labels):
            return [f"{label} (group {number})" for number, label in enumerate(labels, 1)]
        return labels

    def _group_label(self, places: list[int]) -> str:
        labels = [str(self.declared[place]) for place in places]
        if len(places) > 1 and set(self.observed) <= set(places):
            return "all levels on the scale" if self.off_scale else "all levels"
        if self.cuts is not None and self.ordered and len(places) > 1:
            return range_label(self.cuts, places[0], places[-1])
        may_be_bands = self.ordered and self.names_ranges and len(places) > 1
        if may_be_bands and (name := range_name(labels, list(map(str, self.declared)))):
            return name
        if self.ordered and len(places) > 2:
            return f"{labels[0]} to {labels[-1]}"
        if len(self.observed) > MAX_LEVELS and len(places) > 3:
            return f"{labels[0]}, {labels[1]} and {len(places) - 2:,} more"
        return " + ".join(labels)

    def in_words(self, codes: range) -> str:
        """One side of a cut on the scale, such as "age under 26", or else one of `all_levels`."""
        first, is_lower = self.all_levels[codes[0]], codes[0] == 0
        if codes[0] >= len(self.observed) or not self.has_steps:
            return f"{self.name} is {first}"
        if self.cuts is not None:
            cut = as_level(self.cuts[self.observed[codes.stop if is_lower else codes.start] - 1])
            return f"{self.name} under {cut}" if is_lower else f"{self.name} {cut} or more"
        if len(codes) == 1:
            return f"{self.name} is {first}"
        last = self.levels[codes[-1]]
        return f"{self.name} {last} or below" if is_lower else f"{self.name} {first} or above"

    def _has_levels_of(self, column: Coded) -> bool:
        known = positions(column.levels, list(self.declared)) >= 0
        return self.cuts is None and bool(known.all() or known[column.used()].all())

    def _are_bins(self, column: Coded) -> bool:
        """Whether a number comes as the names of its bins."""
        return column.numbers is None and set(column.used_levels()) <= set(self.declared)

    def places(self, column: Column) -> Codes:
        """Where complete new values stand in `declared`, or -1."""
        if self.cuts is None or (isinstance(column, Coded) and self._are_bins(column)):
            coded = as_coded(self.name, column)
            return looked_up(positions(coded.levels, list(self.declared)), coded.codes)
        numbers = as_numbers(self.name, column)
        self.expression.finite_range(numbers)
        return _core.bin_codes(numbers, self.cuts)

    def on_scale(self, column: Column) -> tuple[Codes, Column]:
        """Each row's place among the off-scale levels, or -1; and the values of the other rows."""
        aside = (*self.off_scale, *self.off_scale_empty)
        places = off_scale_places(column, aside)
        if aside and (isinstance(column, Coded) or places.max(initial=-1) >= 0):
            column = on_scale(column, places < 0, aside, binned=self.cuts is not None)
        return places, column

    def encode(
        self, column: Column, groups: Sequence[int] | None = None, unseen: str = "error"
    ) -> Codes:
        """The codes of new values, matched by label; a group's label will do too.

        Unless `unseen` is "error", a level of which nothing is known gets -1.
        """
        if not (self.off_scale or self.off_scale_empty):
            return self._encode_on_scale(column, groups, unseen)
        places, rest = self.on_scale(column)
        if len(rest) == len(column):
            return self._encode_on_scale(rest, groups, unseen)
        codes = np.where(places < len(self.off_scale), places + len(self.observed), -1)
        if unseen == "error" and (empty := np.unique(places[codes < 0]).tolist()):
            aside = (*self.off_scale, *self.off_scale_empty)
            raise self._no_rows([aside[place].level for place in empty])
        codes[places < 0] = self._encode_on_scale(rest, groups, unseen)
        return codes

    def _encode_on_scale(self, column: Column, groups: Sequence[int] | None, unseen: str) -> Codes:
        if groups is not None and isinstance(column, Coded) and not self._has_levels_of(column):
            found = positions(column.levels, list(self.group_labels(groups)))[column.codes]
            of_groups = np.append(np.unique(groups, return_index=True)[1], -1)[found]
            if found.min(initial=0) >= 0:
                return of_groups
            if unseen != "error" and self.cuts is None:
                return np.where(found < 0, self._encode_levels(column, groups, unseen), of_groups)
        return self._encode_levels(column, groups, unseen)

    def _encode_levels(self, column: Column, groups: Sequence[int] | None, unseen: str) -> Codes:
        places = self.places(column)
        is_complete = self.has_steps and len(self.observed) == len(self.declared)
        codes = places if is_complete else looked_up(np.append(self.code_table(groups), -1), places)
        if codes.min(initial=0) >= 0:
            return codes
        codes = codes.copy()
        if groups is not None and self.has_steps and places.min() < 0:
            codes[places < 0] = self._inside_group(column[places < 0], groups)
        if unseen in ("nearest", "average") and self.ordered and codes.min() < 0:
            codes[codes < 0] = self._nearest(column[codes < 0])
        if unseen != "error" or codes.min() >= 0:
            return codes
        if places[codes < 0].min() >= 0:
            raise self._no_rows([self.declared[at] for at in np.unique(places[codes < 0])])
        levels = as_coded(self.name, column)[codes < 0].used_levels()
        raise OrdfuseError(
            f"{self.name!r} has levels that the fit never saw: {listing(levels, MOST_NAMED)}. "
            f"It knows {listing(self.levels, 12)}. ",
            *FOR_UNSEEN,
        )

    def _no_rows(self, levels: list[Level]) -> OrdfuseError:
        return OrdfuseError(
            f"The fit had no rows with {self.name!r} at {listing(levels)}, so nothing is known "
            "of the effect there. ",
            *FOR_UNSEEN,
        )

    def _coordinates(self, coded: Coded) -> list[tuple[Floats, Floats]]:
        """Where new and fitted levels lie: by value, in the fit's order, and in the column's."""
        values = [np.array(list(map(numeric_value, x)), float) for x in (coded.levels, self.levels)]
        in_fit = _places(coded.levels, list(self.declared)), np.array(self.observed, float)
        in_column = np.arange(len(coded.levels), dtype=float), _places(self.levels, coded.levels)
        return [(values[0], values[1]), in_fit, *([in_column] if coded.origin == "ordered" else [])]

    def _inside_group(self, column: Column, groups: Sequence[int]) -> Codes:
        """For a new level between two that are merged, the lower one's code; otherwise -1."""
        coded = as_coded(self.name, column)
        codes = np.full(len(coded.levels), -1)
        # The first coordinate that has a place for it decides, if that follows the fitted order.
        for new, known in reversed(self._coordinates(coded)):
            if abs(np.sign(np.diff(known)).sum()) == len(known) - 1:
                codes[~np.isnan(new)] = -1
                for code in np.flatnonzero(np.diff(groups) == 0):
                    low, high = sorted(known[code : code + 2])
                    codes[(low < new) & (new < high)] = code
        return codes[coded.codes]

    def _nearest(self, column: Column) -> Codes:
        """The nearest fitted level's code, by the first coordinate that has a place; or -1."""
        if self.cuts is not None:
            return self._closest(np.arange(len(self.declared)), self.observed)[self.places(column)]
        coded = as_coded(self.name, column)
        codes = np.full(len(coded.levels), -1)
        for new, known in self._coordinates(coded):
            codes = np.where(codes < 0, self._closest(new, known), codes)
        return codes[coded.codes]

    def _closest(self, new: ArrayLike, known: ArrayLike) -> Codes:
        """Of two levels that are as near, the fuller. -1 where a distance is not known."""
        by_rows = np.argsort(np.negative(self.counts), kind="stable")
        distances = np.abs(np.array(new, float)[:, None] - np.array(known, float)[by_rows])
        return np.where(np.isnan(distances).any(axis=1), -1, by_rows[distances.argmin(axis=1)])


def _places(levels: list[Level], among: list[Level]) -> Floats:
    found = positions(levels, among)
    return np.where(found < 0, np.nan, found)


Variable: TypeAlias = Numeric | Factor
