"""The choice among classical and sandwich covariances, for least squares and logistic fits."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from ordfuse import _core
from ordfuse.checks import choose
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame
from ordfuse.regression.covariance import Covariance

_KINDS = ("classical", "HC0", "HC1", "HC2", "HC3", "HAC")
# A sandwich standard error below this share of the classical one is zero but for rounding.
_DEGENERATE = 1e-7


@dataclass(frozen=True)
class StandardErrors:
    """A valid choice. With clusters, `se` is their small-sample correction."""

    se: str
    lags: int | None = None

    @classmethod
    def choose(cls, frame: ModelFrame, se: str | None, lags: int | None = None) -> StandardErrors:
        """Without `se`, clusters and sampling weights get a sandwich, and all else is classical."""
        clustered = frame.clusters is not None
        if se is None:
            sampling = frame.weights is not None and not frame.frequency
            se = "HC1" if clustered or sampling else "classical"
        if choose("se", se, _KINDS) not in ("HC0", "HC1") and clustered:
            raise OrdfuseError(f"se={se!r} does not go with cluster. Leave se out, or use 'HC0'.")
        if lags is not None and se != "HAC":
            raise OrdfuseError("lags belongs to Newey-West standard errors. Add se='HAC'.")
        if lags is not None and not (isinstance(lags, Integral) and 0 <= lags < frame.rows):
            raise OrdfuseError(f"lags must be a whole number below the row count, not {lags!r}.")
        if se == "HAC" and frame.frequency and frame.time is None:
            raise OrdfuseError("With frequency weights, se='HAC' needs time, a column's name.")
        return cls(se, None if lags is None else int(lags))

    def covariance(
        self, frame: ModelFrame, solution: _core.LinearFit, scale: float, df: float
    ) -> Covariance:
        """`scale` is the standard deviation of a residual of weight 1."""
        classical = scale * solution.projection.root()
        if self.se == "classical":
            return Covariance(classical, df, "classical")
        if frame.clusters is not None:
            count = solution.groups(frame.clusters)
            if count < 2:
                raise OrdfuseError(
                    f"There are no standard errors: all rows are in one cluster of "
                    f"{frame.spec.cluster!r}. Cluster by a finer column, or leave cluster out."
                )
            root, df = solution.robust_root(self.se, frame.clusters), count - 1
            label = f"clustered by {frame.spec.cluster} ({count:,} clusters)"
        elif self.se == "HAC":
            periods = np.arange(frame.rows, dtype=np.int64) if frame.time is None else frame.time
            usual = math.floor(4 * (solution.groups(periods) / 100) ** (2 / 9))
            lags = usual if self.lags is None else self.lags
            root = solution.robust_root("HC0", periods, lags)
            label = f"Newey-West to lag {lags}, in the order of {frame.spec.time or 'the table'}"
        else:
            root, label = solution.robust_root(self.se), f"robust ({self.se})"
        return Covariance(root, df, label, floor=_DEGENERATE * classical)
