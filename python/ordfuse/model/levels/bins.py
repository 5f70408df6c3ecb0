"""Cut points for a numeric column. Bins are closed on the left and open at both ends."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.columns import Floats, as_level, numeric_value
from ordfuse.model.limits import MAX_LEVELS
from ordfuse.options import AUTO


@dataclass(frozen=True)
class Candidates:
    """What the rule "auto" comes to: cuts among which the merging is to choose."""

    bins: int
    is_fine: bool  # the tails and the values that many rows share get bins of their own
    least_rows: float = 0  # a bin with fewer joins its neighbour


BinRule: TypeAlias = str | Sequence[float] | Floats | Mapping[str, float]

_TAILS = np.array([1 / 2, 1 / 4, 1 / 8])  # of a bin
_LEAST_TAIL = 5  # rows
NEEDS_MERGING = (
    " leaves the cuts to the merging, so it goes with fuse. Give cut points or a rule such as "
    "'quantiles:4'."
)
_WHO_CUTS = (18.5, 25.0, 30.0, 35.0, 40.0)
_WHO_CLASSES = ("underweight", "normal", "overweight", "obese I", "obese II", "obese III")


def make_bins(
    name: str, rule: BinRule, values: Floats, weights: Floats | None = None
) -> tuple[tuple[float, ...], list[str]]:
    """The cut points that a rule gives on finite values, and a label for each bin."""
    if isinstance(rule, str) and rule.casefold() == "who":
        return _WHO_CUTS, list(WHO_LABELS)
    if isinstance(rule, str) and rule == AUTO:
        raise OrdfuseError(Mention("bins", {name: AUTO}), NEEDS_MERGING)
    if isinstance(rule, str):
        kind, _, text = rule.partition(":")
        rule = {kind: numeric_value(text) or math.nan}
    match rule:
        case {"width": size, **rest} if not rest:
            cuts = _by_width(name, _positive(name, size), values)
        case {"quantiles": size, **rest} if not rest:
            cuts = _by_quantiles(name, _positive(name, size), values, weights)
        case _:
            cuts = _given(name, rule)
    if not cuts:
        raise OrdfuseError(f"These bins put every value of {name!r} in one bin. Give cut points.")
    return cuts, bin_labels(cuts)


def candidate_cuts(
    values: Floats, repeats: Floats | None, rule: Candidates
) -> tuple[tuple[float, ...], bool]:
    """Round cuts with about as many rows between each two, and whether they part all the values."""
    if repeats is None:
        distinct, counts = np.unique(values, return_counts=True)
    else:
        distinct, places = np.unique(values, return_inverse=True)
        counts = np.bincount(places, repeats)
    if len(distinct) <= rule.bins:
        cuts = [_round_cut(*pair, pair[1]) for pair in pairwise(distinct.tolist())]
    else:
        cuts = _even_cuts(distinct, counts.astype(float), rule)
    below, rows = np.cumsum(counts)[np.searchsorted(distinct, cuts) - 1], counts.sum()
    least, kept, passed = min(rule.least_rows, rows / rule.bins / 2), [], 0
    for cut, before in zip(cuts, below.tolist(), strict=True):
        if least <= min(before - passed, rows - before):
            kept.append(cut)
            passed = before
    # A rare yes or no must not become a constant.
    kept = kept or cuts
    return tuple(kept), len(kept) == len(distinct) - 1


def _even_cuts(distinct: Floats, counts: Floats, rule: Candidates) -> list[float]:
    # A value that many rows share counts as one bin, so that it does not use up the cuts.
    size = counts.sum() / rule.bins
    while (less := np.minimum(counts, size).sum() / rule.bins) < 0.999 * size:
        size = less
    below = np.cumsum(np.minimum(counts, size))[:-1]  # by place between two values
    targets, slack = size * np.arange(1, rule.bins), np.full(rule.bins - 1, size / 2)
    if rule.is_fine:
        tails = size * _TAILS[size * _TAILS >= _LEAST_TAIL]
        ends = below[np.flatnonzero(np.maximum(counts[1:], counts[:-1]) > 4 * size)]
        targets = np.r_[targets, tails, size * rule.bins - tails, ends]
        slack = np.r_[slack, tails / 4, tails / 4, 0 * ends]
    first, middle = np.searchsorted(below, [targets - slack, targets]).clip(0, len(below) - 1)
    last = np.maximum(np.searchsorted(below, targets + slack, "right") - 1, first)
    windows = distinct[np.c_[first, last + 1, middle + 1]].tolist()
    return sorted({_round_cut(*window) for window in windows})


def _round_cut(below: float, value: float, near: float) -> float:
    """The roundest number above `below` and up to `value`; of several, the one nearest `near`."""
    low, high, near = Decimal(repr(below)), Decimal(repr(value)), min(near, value)
    largest = max(abs(low), abs(high)).adjusted() + 1
    for unit in (Decimal(x).scaleb(largest - digits) for digits in range(18) for x in (1, 0.5)):
        if (first := math.floor(low / unit) + 1) <= (last := math.floor(high / unit)):
            return float(unit * min(max(round(Decimal(near) / unit), first), last))
    return value


def range_label(cuts: Sequence[float], first: int, last: int) -> str:
    """The values that the bins from `first` to `last` cover."""
    if not cuts:
        return "any value"
    if first == 0:
        return f"<{as_level(cuts[last])}"
    low = as_level(cuts[first - 1])
    return f"{low}+" if last == len(cuts) else f"{low} to <{as_level(cuts[last])}"


def bin_labels(cuts: Sequence[float]) -> list[str]:
    return [range_label(cuts, place, place) for place in range(len(cuts) + 1)]


WHO_LABELS = tuple(f"{a} ({b})" for a, b in zip(_WHO_CLASSES, bin_labels(_WHO_CUTS), strict=True))


def _positive(name: str, size: object) -> float:
    number = numeric_value(as_level(size))
    if number is None or number <= 0:
        raise OrdfuseError(f"The width or number of bins for {name!r} must be a positive number.")
    return number


def _check_count(name: str, count: float) -> None:
    if not count <= MAX_LEVELS:
        raise OrdfuseError(f"{name!r} would get more than {MAX_LEVELS:,} bins. Use wider ones.")


def _given(name: str, rule: BinRule) -> tuple[float, ...]:
    try:
        cuts = np.asarray(rule, dtype=np.float64)
    except (TypeError, ValueError):
        cuts = np.array(np.nan)
    if cuts.ndim != 1 or np.isnan(cuts).any():
        raise OrdfuseError(
            f"The bins for {name!r} must be a list of cut points, 'who', {{'width': 10}} or "
            "{'quantiles': 4}; as text, 'width:10' or 'quantiles:4'."
        )
    if (cuts[1:] <= cuts[:-1]).any():
        raise OrdfuseError(f"The cut points for {name!r} must increase: {cuts.tolist()}.")
    _check_count(name, len(cuts) + 1)
    return tuple(cuts[np.isfinite(cuts)].tolist())  # the outer bins are open anyway


def _by_width(name: str, width: float, values: Floats) -> tuple[float, ...]:
    low, high = float(values.min()), float(values.max())
    _check_count(name, (high - low) / width + 1)
    if low == high:
        return ()
    # Decimal multiples, so that a width of 0.1 cuts at 0.3 and not at 0.30000000000000004.
    multiples = range(math.floor(low / width), math.floor(high / width) + 2)
    cuts = {float(Decimal(repr(width)) * multiple) for multiple in multiples}
    return tuple(sorted(cut for cut in cuts if low < cut <= high))


def _by_quantiles(
    name: str, count: float, values: Floats, weights: Floats | None
) -> tuple[float, ...]:
    _check_count(name, count)
    if not count.is_integer():
        raise OrdfuseError(f"The number of quantile bins for {name!r} must be a whole number.")
    # The first value past each share: one that completes a share exactly belongs to its bin.
    shares = np.arange(1, count) / count * (1 + 1e-9)
    distinct = np.unique(values)
    places = np.searchsorted(distinct, _core.quantiles(values, weights, shares.tolist()))
    # A tie cannot be split: one that holds a quantile at the very bottom gets a bin of its own.
    places = np.unique(np.maximum(places, 1))
    places = places[places < len(distinct)]
    return tuple(_roundest(float(distinct[at - 1]), float(distinct[at])) for at in places)


def _roundest(below: float, value: float) -> float:
    """The number with the fewest digits that cuts between two neighbouring values."""
    exact = Decimal(repr(value))
    for digits in range(17):
        unit = Decimal(1).scaleb(exact.adjusted() - digits)
        if (cut := float(exact.quantize(unit, "ROUND_FLOOR"))) > below:
            return cut
    return value
