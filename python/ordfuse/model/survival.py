"""The times, events and baseline strata of Cox's model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ordfuse import _core
from ordfuse.errors import OrdfuseError, listing
from ordfuse.model.data.columns import (
    Coded,
    Codes,
    Column,
    Floats,
    Level,
    as_coded,
    as_numbers,
    positions,
)
from ordfuse.model.formula.expression import Expression
from ordfuse.model.formula.special_calls import Times
from ordfuse.model.outcome import numbers_of

_YES_OR_NO = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}


@dataclass(frozen=True)
class Survival:
    """What `Surv()` and `strata()` came to."""

    times: Times
    strata: tuple[Expression, ...] = ()
    levels: tuple[tuple[Level, ...], ...] = ()  # of each of those
    cells: tuple[int, ...] = (0,)  # the combinations of levels that had rows: the strata

    @classmethod
    def of(
        cls, times: Times, strata: tuple[Expression, ...], columns: Mapping[str, Column]
    ) -> Survival:
        coded = [as_coded(each.text, each.evaluate(columns)) for each in strata]
        unknown = cls(times, strata, tuple(tuple(column.used_levels()) for column in coded))
        cells = np.unique(unknown._cells_of(columns)).tolist()
        return cls(times, strata, unknown.levels, tuple(cells))

    def stratum_of(self, columns: Mapping[str, Column]) -> Codes:
        """Each row's place in `cells`, or -1. Without strata, one 0 stands for all rows."""
        cells = self._cells_of(columns)
        places = np.searchsorted(self.cells[:-1], cells)
        return np.where(np.take(self.cells, places) == cells, places, -1)

    def _cells_of(self, columns: Mapping[str, Column]) -> Codes:
        cells = np.zeros(1, dtype=np.int64)
        for expression, levels in zip(self.strata, self.levels, strict=True):
            coded = as_coded(expression.text, expression.evaluate(columns))
            codes = positions(coded.levels, list(levels))[coded.codes]
            cells = np.where((codes < 0) | (cells < 0), -1, cells * len(levels) + codes)
        return cells

    def ends(self, columns: Mapping[str, Column]) -> tuple[Floats | None, Floats]:
        """Each row's entry, if that is given, and its exit."""
        entry = self.times.entry
        return None if entry is None else numbers_of(entry, columns), numbers_of(
            self.times.exit, columns
        )

    def for_engine(self, columns: Mapping[str, Column]) -> _core.FollowUp:
        strata = self.stratum_of(columns).astype(np.int64) if self.strata else None
        return _core.FollowUp(*self.ends(columns), strata)


def read_events(
    event: Expression, columns: Mapping[str, Column], whole: Mapping[str, Column]
) -> tuple[Floats, str]:
    """1 for an event and 0 for censoring, and the label of an event.

    As in R's `Surv`, the `whole` column says whether 1 is an event, or censoring beside 2.
    """
    name, column = event.text, event.evaluate(columns)
    every = as_coded(name, whole[name] if event.is_column else column)
    labels = [label for label, count in every.counts().items() if count]
    if all(str(label).lower() in _YES_OR_NO for label in labels):
        codes = [float(_YES_OR_NO[str(label).lower()]) for label in labels]
    elif every.numbers is not None or not any(isinstance(label, str) for label in labels):
        codes = as_numbers(name, _one_of_each(every, labels)).tolist()
    else:
        codes = [np.nan]
    if not (set(codes) <= {0, 1} or set(codes) <= {1, 2}):
        raise OrdfuseError(
            f"The event {name!r} must be 0 or 1, 1 or 2, or yes or no, but it has "
            f"{listing(labels, 5)}. Say which is the event, as in "
            f"Surv(time, {event.written} == {labels[-1]!r}). All other rows are then censored."
        )
    happened = [x for x, code in zip(labels, codes, strict=True) if code == max(1, *codes)]
    coded = as_coded(name, column)
    events = (positions(coded.levels, happened) >= 0)[coded.codes]
    if not events.any():
        raise OrdfuseError(
            f"There are no events: {name!r} says that every row is censored. Check its coding, "
            "and any subset."
        )
    return events.astype(np.float64), str(happened[0])


def _one_of_each(column: Coded, labels: list[Level]) -> Coded:
    return Coded(positions(labels, column.levels), column.levels, column.origin, column.numbers)
