"""What `fuse` settles before it chooses groups: the corners of pairs, and the way of trends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordfuse import _core
from ordfuse.model import ModelFrame
from ordfuse.model.data.columns import count_rows
from ordfuse.model.terms import Coding, Corner, Side
from ordfuse.options import AUTO, Settings
from ordfuse.results.steering import SIGNS, for_exploring


def explored(frame: ModelFrame, choosing: ModelFrame, quantiles: Sequence[Settings]) -> ModelFrame:
    """The rows with what is found in the `choosing` ones. Several quantiles share all the corners
    that any of them has, and the directions of the one nearest the median."""
    spec, names = frame.spec, list(frame.spec.variables)
    following = [x for x, way in (quantiles[0].monotone or {}).items() if way == AUTO]
    if not (following or spec.pairs or quantiles[0].pairs):
        return frame
    corners: dict[tuple[Side, ...], int] = {}
    for settings in sorted(quantiles, key=lambda settings: abs(settings.tau - 0.5)):
        found = _core.explore(choosing.engine, for_exploring(spec, settings))
        signs = dict(zip((term.name for term in spec.terms), found["signs"], strict=True))
        directions = {x: way for x in following for way in SIGNS if SIGNS[way] == signs[x]}
        spec = replace(spec, directions=directions)
        for corner in found["corners"]:
            sides = (Side(names[x["predictor"]], x["start"], x["stop"]) for x in corner["sides"])
            corners[tuple(sides)] = corner["sign"]
    codings = (Coding((), corner=Corner(x, _rows(frame, x), sign)) for x, sign in corners.items())
    return replace(frame, spec=replace(spec, codings=(*spec.codings, *codings)))


def _rows(frame: ModelFrame, sides: Sequence[Side]) -> int:
    inside = np.logical_and(*(side.holds(frame.codes(side.factor)) for side in sides))
    return frame.level_counts(count_rows(inside.view(np.int8), 2, frame.repeats))[1]
