"""A quantile fit's interval for a new observation."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordfuse import _core
from ordfuse.errors import OrdfuseError, listing
from ordfuse.model import ModelFrame
from ordfuse.model.columns import Flags, Floats
from ordfuse.regression.covariance import leaves_span, read_array
from ordfuse.regression.quantile_caveats import require_rows, thin_levels

# Each level takes fits of its own, so a saved model can hold only some.
_SAVED_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
# A bound that sits on a tied value must not miss it by rounding. A whole number has not.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Band:
    """The outer conditional quantiles, estimated in two ways. The engine's `Band` says how."""

    outer: Sequence[Floats]  # the lower and the upper fit, or neither
    reach: float
    median: Floats
    gap_slopes: Floats
    gap_floor: float
    gap_power: float
    stretch: Sequence[float]
    blind: Floats  # as in `Covariance`

    def bounds(self, design: _core.Design, root: Floats) -> tuple[Floats, Floats]:
        """`root` is that of the inverse of X'WX."""
        gaps = np.maximum(design.times(self.gap_slopes), self.gap_floor) ** self.gap_power
        lower, upper = design.times(self.median) + np.outer(self.stretch, gaps)
        if self.outer:
            low, high = (design.times(coef) for coef in self.outer)
            unsure = (_core.squared_norms(design, root) > self.reach) | (low > high)
            lower = np.where(unsure, np.minimum(lower, low), low)
            upper = np.where(unsure, np.maximum(upper, high), high)
        margin = np.where(leaves_span(design, self.blind), np.nan, _ROUNDING * (upper - lower))
        return lower - margin * (lower % 1 != 0), upper + margin * (upper % 1 != 0)

    def state(self) -> dict[str, Any]:
        """Plain values that `from_state` reads back."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], columns: int) -> Band:
        """Raises ValueError if the state does not suit a model of this many columns."""
        if len(state["outer"]) not in (0, 2):
            raise ValueError("expected two outer quantiles")
        return cls(
            [read_array(coef, columns) for coef in state["outer"]],
            float(state["reach"]),
            read_array(state["median"], columns),
            read_array(state["gap_slopes"], columns),
            float(state["gap_floor"]),
            float(state["gap_power"]),
            read_array(state["stretch"], 2).tolist(),
            read_array(state["blind"], columns, 2),
        )


class Bands:
    """One fit's bands by level, each estimated on first use. A saved fit has no frame."""

    def __init__(self, known: Iterable[tuple[float, Band]] = ()) -> None:
        self._known = dict(known)

    def at(self, level: float, frame: ModelFrame | None, coef: Floats, aliased: Flags) -> Band:
        """Raises OrdfuseError if there is none."""
        if frame is not None:
            try:
                self._estimate([level], frame, coef, aliased)
            except OrdfuseError as error:
                reason = str(error).removesuffix(".")
                raise OrdfuseError(f"There is no interval for an observation: {reason}.") from None
        if level in self._known:
            return self._known[level]
        if frame is None:
            held = f"only at {listing(sorted(self._known))}" if self._known else "nor at any other"
            raise OrdfuseError(
                f"This saved model has no interval for an observation at level {level}, {held}. "
                "Other levels need the rows: fit the model again."
            )
        raise OrdfuseError(
            f"At level {level}, an interval for an observation takes "
            f"{math.ceil(2 / (1 - level) - 1 - 1e-6):,} equally weighted rows, so that one can be "
            "expected in each tail. Use more rows or a lower level."
        )

    def state(self, frame: ModelFrame | None, coef: Floats, aliased: Flags) -> list[dict[str, Any]]:
        """The usual levels that the rows allow, and any other that was used."""
        if frame is not None:
            with suppress(OrdfuseError):
                self._estimate(_SAVED_LEVELS, frame, coef, aliased)
        return [{"level": float(x), **self._known[x].state()} for x in sorted(self._known)]

    @classmethod
    def from_state(cls, state: Iterable[Mapping[str, Any]], columns: int) -> Bands:
        """Raises ValueError if the state does not suit a model of this many columns."""
        return cls((float(each["level"]), Band.from_state(each, columns)) for each in state)

    def _estimate(
        self, levels: Iterable[float], frame: ModelFrame, coef: Floats, aliased: Flags
    ) -> None:
        """Nothing of a band depends on the quantile at which `coef` was fitted."""
        wanted = [level for level in levels if level not in self._known]
        if not wanted:
            return
        require_rows(frame, 0.5, int((~aliased).sum()))
        thin = [each.rows for each in thin_levels(frame, 0.5)]
        inference = _core.QuantileInference(frame.sample, 0.5, coef, aliased, thin)
        blind = inference.blind_directions() if thin else np.empty((len(coef), 0))
        for level, fields in zip(wanted, inference.bands(wanted), strict=True):
            if fields is not None:
                self._known[level] = Band.from_state({**fields, "blind": blind}, len(coef))
