"""The choice among the covariances of a quantile fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ordfuse import _core
from ordfuse.checks import choose, whole_number
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame
from ordfuse.regression.covariance import Covariance

_LABELS = {
    "robust": "robust to unequal spread",
    "nid": "nid (a local density for each row)",
    "iid": "iid (one density for all rows)",
    "kernel": "kernel (Powell's sandwich)",
    "bootstrap": "bootstrap",
}
KINDS = tuple(_LABELS)
_USUAL_DRAWS = 500
_LEAST_DRAWS = 2
_MOST_DRAWS = 100_000


@dataclass(frozen=True)
class QuantileErrors:
    """A valid choice."""

    se: str
    draws: int
    seed: int

    @classmethod
    def choose(
        cls, frame: ModelFrame, se: str | None, draws: int | None, seed: int
    ) -> QuantileErrors:
        """Without `se`, the robust covariance."""
        se = "robust" if se is None else choose("se", se, KINDS)
        if frame.clusters is not None and se not in ("robust", "bootstrap"):
            raise OrdfuseError(f"se={se!r} does not go with cluster. Use 'robust' or 'bootstrap'.")
        if draws is not None and se != "bootstrap":
            raise OrdfuseError("draws belongs to the bootstrap. Add se='bootstrap'.")
        draws = _USUAL_DRAWS if draws is None else whole_number("draws", draws, _LEAST_DRAWS)
        if draws > _MOST_DRAWS:
            raise OrdfuseError(f"draws is limited to {_MOST_DRAWS:,}, not {draws:,}.")
        return cls(se, draws, whole_number("seed", seed))

    def covariance(
        self, frame: ModelFrame, tau: float, rank: int, inference: _core.QuantileInference
    ) -> tuple[Covariance, bool]:
        """With whether it may be that of the spread response. Raises OrdfuseError if none."""
        if inference.is_exact():
            raise OrdfuseError("the fit is exact, with every residual 0.")
        df, label = frame.nobs - rank, _LABELS[self.se]
        if frame.clusters is not None:
            count = np.count_nonzero(np.bincount(frame.clusters, frame.weights))
            if count < 2:
                raise OrdfuseError(
                    f"all rows are in one cluster of {frame.spec.cluster!r}. "
                    "Cluster by a finer column, or leave cluster out."
                )
            df = int(count) - 1
            label += f", clustered by {frame.spec.cluster} ({count:,} clusters)"
        if self.se == "bootstrap":
            fits = _core.quantile_bootstrap(
                frame.sample, tau, self.draws, self.seed, frame.clusters
            )
            return Covariance.of_draws(fits, df, f"{label}, {self.draws:,} draws"), True
        try:
            root, spread = inference.covariance(self.se, frame.clusters)
        except OrdfuseError as error:
            other = "bootstrap" if self.se == "robust" else "robust"
            raise OrdfuseError(f"{error}. Try se={other!r}.") from None
        label += ", with tied responses spread" if spread else ""
        return Covariance(root, df, label), spread
