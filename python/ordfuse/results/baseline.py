"""The baseline hazard as it is saved. The exact one steps up at each row's event, and so would give
those times away. This one has its values at round times, with several events between any two."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ordfuse.model.data.columns import Floats

FEWEST_EVENTS = 5
_MOST_TIMES = 500
# Where a stretch of times is cut, by preference. A cut at an event's own place would show it.
_SHARES = (4 / 8, 3 / 8, 5 / 8, 2 / 8, 6 / 8, 1 / 8, 7 / 8)


@dataclass(frozen=True)
class Baseline:
    """One stratum's cumulative hazard where the linear predictor is 0, as logarithms."""

    times: list[float]
    log_hazards: list[float]

    def __post_init__(self) -> None:
        if len(self.times) != len(self.log_hazards):
            raise ValueError("its baseline does not match its times")

    @classmethod
    def coarsened(cls, times: Floats, log_hazards: Floats, events: Floats) -> Baseline:
        """`events` counts them up to each of the `times`."""
        last = int((~np.isnan(log_hazards)).sum()) - 1
        if last < 1 or events[last] < FEWEST_EVENTS:
            return cls([], [])
        kept = [0, *_cuts(events, 0, last), last]
        return cls(times[kept].tolist(), log_hazards[kept].tolist())

    def at(self, time: float) -> float:
        """The hazard is taken as constant between the saved times."""
        if not self.times or time > self.times[-1]:
            return math.nan
        top = self.log_hazards[-1]
        share = np.interp(time, self.times, np.exp(np.subtract(self.log_hazards, top)))
        return top + math.log(share) if share else -math.inf


def _cuts(events: Floats, start: int, end: int) -> Iterator[int]:
    """Halves a stretch for as long as each part has no events, or enough of them."""
    for cut in (start + round(share * (end - start)) for share in _SHARES):
        parts = events[cut] - events[start], events[end] - events[cut]
        if start < cut < end and any(parts) and all(x == 0 or x >= FEWEST_EVENTS for x in parts):
            yield from (*_cuts(events, start, cut), cut, *_cuts(events, cut, end))
            return


def candidate_times(first: float, last: float, of_events: Floats) -> Floats:
    """Round times over the follow-up. A time that many events share is no single row's, so the
    commonest of those join them, each with a moment before it."""
    span = (last - first) or 1.0
    unit = 10.0 ** math.floor(math.log10(span / _MOST_TIMES))
    step = next(x * unit for x in (1, 2, 5, 10) if span / (x * unit) <= _MOST_TIMES)
    grid = step * np.arange(math.ceil(first / step) - 1, math.floor(last / step) + 1)
    shared, counts = np.unique(of_events, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_TIMES]
    shared = shared[commonest[counts[commonest] >= FEWEST_EVENTS]]
    return np.unique(np.r_[[float(f"{x:.12g}") for x in grid], shared, shared * (1 - 1e-6)])
