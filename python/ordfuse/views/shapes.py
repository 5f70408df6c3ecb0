"""Whether an ordinal's effect comes in steps or gradually: as a table, and in words."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import as_level
from ordfuse.model.levels.variables import Factor
from ordfuse.model.terms import Term
from ordfuse.presentation import formats
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.views import trends

_MOST_CUTS_NAMED = 4
_LONGEST_NOUN = 24


@dataclass(frozen=True)
class Cut:
    """A kept boundary and its range, each as the code of the level above it."""

    at: int
    earliest: int | None = None
    latest: int | None = None


def shapes(fit: FusedRecord) -> pd.DataFrame:
    widths = {merged.name: merged.width for _, merged in fit.merging_terms}
    of_trends = trend_p_values(fit, all_terms=True)
    rows = [
        (name, widths[name] + 1, shape.verdict, of_trends.get(name, math.nan))
        for name, shape in fit.shapes.items()
    ]
    table = pd.DataFrame(rows, columns=["predictor", "groups", "shape", "trend_p"])
    return table.astype({"predictor": str, "groups": np.int64, "shape": str, "trend_p": float})


def trend_p_values(fit: ModelRecord, all_terms: bool = False) -> dict[str, float]:
    """Each ordinal's p-value for a trend before merging. `all_terms` adds those of two levels."""
    with suppress(OrdfuseError):
        table = trends.trend_tests(fit, 0.95) if all_terms else trends.beyond_one_step(fit)
        return dict(zip(table["term"], table["p_value"], strict=True))
    return {}


def cuts(fit: FusedRecord, merged: Term) -> list[Cut]:
    """The kept boundaries. One has no range if the effect is gradual, or the user chose it."""
    ranges = {} if fit.is_smoothed else {x[0]: x[1:] for x in fit.shapes[merged.name].ranges}
    steps = np.flatnonzero(np.diff(merged.groups)).tolist()
    if merged.factors[0].search == "grid":  # the true cut may lie inside the bin on either side
        last = merged.unmerged_width - 1
        ranges = {at: (max(x[0] - 1, 0), min(x[1] + 1, last)) for at, x in ranges.items()}
    return [Cut(step + 1, *(end + 1 for end in ranges.get(step, ()))) for step in steps]


def lower_end(factor: Factor, code: int | None) -> float:
    """The cut point at which a bin starts; NaN for a level that is no bin."""
    if factor.cuts is None or code is None:
        return math.nan
    return factor.cuts[factor.observed[code] - 1]


def verdict(fit: FusedRecord, merged: Term, labels: Mapping[str, str] | None = None) -> str:
    """What the response does along an ordinal that has several groups, as a clause."""
    noun = f"the {fit.scale.ratio_of}" if fit.scale.ratio_of else fit.response_as(labels or {})
    if len(noun) > _LONGEST_NOUN:  # such as a whole question, which the title has
        noun = fit.subject.partition(" of ")[0]
    moves = _directions(fit, merged)
    if not moves:
        return "its effect cannot be told from those of other terms"
    ending = "" if noun == "the odds" else "s"
    course = ", then ".join(move + ending for move in moves)
    course = f"rise{ending} and fall{ending}" if len(moves) > 2 else course
    if fit.is_shrunken:  # its cuts are there to predict, and nothing tests them
        return f"{noun} {course}"
    if fit.shapes[merged.name].is_faint:
        return f"its groups are kept, but show no clear effect on {noun}"
    factor, shape = merged.factors[0], fit.shapes[merged.name].verdict
    kept, levels = cuts(fit, merged), merged.unmerged_width + 1
    if shape == "gradual" and not fit.is_smoothed:
        course = f"gradually {course}" if len(moves) > 1 else f"{course} gradually"
        if len(kept) < 2:
            return f"{noun} {course}; the cut is a convenience, not a threshold"
        return f"{noun} {course}; the cuts are a convenience, not thresholds"
    is_chosen = any(cut.earliest is not None for cut in kept)
    if fit.is_smoothed or (shape == "unclear" and not is_chosen):
        return f"{noun} {course}"
    steps = f"{formats.count(len(kept))} steps" if len(kept) > 1 else "one step"
    if len(kept) <= _MOST_CUTS_NAMED:
        *others, last = (_place(factor, cut) for cut in kept)
        steps += f", at {', '.join(others)} and {last}" if others else f", at {last}"
    if shape == "steps" or levels == 2:
        return f"{noun} {course}{',' if len(moves) > 1 else ''} in {steps}"
    doubt = "three levels are too few to tell" if levels == 3 else "the data cannot tell"
    return f"{noun} {course}, gradually or in {steps}; {doubt} which"


def _directions(fit: FusedRecord, merged: Term) -> list[str]:
    steps = fit.estimates.coef.to_numpy()[merged.columns]
    signs = (np.sign(step) for step in steps if abs(step) > 0)
    return ["rise" if sign > 0 else "fall" for sign, _ in groupby(signs)]


def _place(factor: Factor, cut: Cut) -> str:
    at, *ends = (_name(factor, x) for x in (cut.at, cut.earliest, cut.latest) if x is not None)
    if cut.earliest == cut.latest:
        return at
    if at in ends and isinstance(factor.levels[cut.at], str) and factor.cuts is None:
        return f"{at} (or as {f'late as {ends[1]}' if at == ends[0] else f'early as {ends[0]}'})"
    return f"{at} ({ends[0]} to {ends[1]})"


def _name(factor: Factor, code: int) -> str:
    return repr(factor.levels[code] if factor.cuts is None else as_level(lower_end(factor, code)))


def verdicts(
    fit: FusedRecord, labels: Mapping[str, str] | None = None
) -> Iterator[tuple[str, str]]:
    """Each factor that has several groups, with a clause on them."""
    for _, merged in fit.merging_terms:
        if merged.width and merged.kind == "ordinal":
            yield merged.name, verdict(fit, merged, labels)
        elif merged.width:
            levels = formats.count(merged.unmerged_width + 1)
            yield merged.name, f"its {levels} unordered levels form {merged.width + 1:,} groups"
