"""The region that a fit's rows span, to tell interpolation from extrapolation."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ordfuse import _core
from ordfuse.model import NewRows
from ordfuse.model.columns import Flags, Floats
from ordfuse.regression.covariance import leaves_span, read_array

# The farthest fitted row is on the edge, and rounding must not put it beyond.
_SLACK = 1 + 1e-5


@dataclass(frozen=True, eq=False)
class Extent:
    """The ellipsoid of constant leverage through the farthest fitted row."""

    root: Floats
    reach: float
    dependencies: Floats

    @classmethod
    def of(cls, projection: _core.Projection) -> Extent:
        """The extent of the projection's rows."""
        return cls(projection.root(), projection.reach(), projection.dependencies())

    def excludes(self, rows: NewRows) -> Flags:
        """The complete rows outside a predictor's range or outside the data's joint spread."""
        beyond = _core.squared_norms(rows.design, self.root) > self.reach * _SLACK
        return rows.outside | beyond | leaves_span(rows.design, self.dependencies)

    def state(self) -> dict[str, Any]:
        """Plain values that `from_state` reads back."""
        return {
            "root": self.root.tolist(),
            "reach": self.reach,
            "dependencies": self.dependencies.tolist(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any], columns: int) -> Extent:
        """Raises ValueError if the state does not suit a model of this many columns."""
        root, dependencies = (read_array(state[x], columns, 2) for x in ("root", "dependencies"))
        return cls(root, float(state["reach"]), dependencies)
