"""Temporary part of _core.pyi."""

from collections.abc import Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ordfuse._core import Sample

_Floats: TypeAlias = NDArray[np.float64]
_Flags: TypeAlias = NDArray[np.bool_]

@final
class QuantileInference:
    """The uncertainty of a quantile fit. `thin` has the rows of each level that is too small."""

    def __new__(
        cls,
        sample: Sample,
        tau: float,
        coef: _Floats,
        aliased: _Flags,
        thin: Sequence[NDArray[np.int64]],
    ) -> QuantileInference: ...
    def is_exact(self) -> bool:
        """Whether every residual is zero but for rounding."""
    def covariance(
        self, se: str, clusters: NDArray[np.int64] | None = None
    ) -> tuple[_Floats, bool]:
        """Its root, and whether ties were spread. Only "robust" takes clusters."""
    def blind_directions(self) -> _Floats:
        """Columns v such that a combination x with |x'v| > 1 rests on a thin level alone."""
    def bands(self, levels: Sequence[float]) -> list[dict[str, Any] | None]:
        """The fields of each `quantile_band.Band`; None where the rows are too few."""
