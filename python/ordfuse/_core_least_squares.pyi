"""Temporary part of _core.pyi."""

from typing import Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ordfuse._core import Design, Sample

_Floats: TypeAlias = NDArray[np.float64]
_Flags: TypeAlias = NDArray[np.bool_]
_Check: TypeAlias = tuple[float, int, float]  # statistic, degrees of freedom, size of the departure

@final
class Projection:
    """The factorised X'WX of a sample, or of its flagged columns. A root of V is L with V = LL'."""

    def __new__(cls, sample: Sample, columns: _Flags | None = None) -> Projection: ...
    @property
    def route(self) -> Literal["cholesky", "qr"]: ...
    @property
    def aliased(self) -> _Flags: ...
    def root(self) -> _Floats:
        """The root of the inverse of X'WX, with rows of zeros where aliased."""
    def dependencies(self) -> _Floats:
        """Columns v such that the data say nothing of a combination x with |x'v| > 1."""
    def variances(self) -> _Floats:
        """Per row, its leverage over its weight."""
    def reach(self) -> float:
        """The largest of the variances among rows of positive weight."""
    def inflation(self) -> _Floats:
        """Generalised VIF per term; NaN for the intercept and for a term that is all aliased."""
    def condition_numbers(self) -> tuple[float, float]:
        """Of the columns as given, and scaled to length 1."""
    def restrictions(self, smaller: Design) -> _Floats | None:
        """Rows A such that A @ coef = 0 gives the smaller model; None if that is not nested."""

@final
class LinearFit:
    """A least-squares fit, or the last Newton step of a logistic one.

    `sampled` reads the weights as sampling weights, not as inverse variances. `dispersion` is the
    residual variance where it is known. A check that cannot be made gives None.
    """

    projection: Projection
    coef: _Floats  # 0.0 where aliased
    residuals: _Floats
    sse: float  # 0.0 for a fit that is exact but for rounding

    def total_squares(self) -> float: ...
    def log_likelihood(self) -> float: ...
    def leave_one_out_error(self) -> float: ...
    def groups(self, labels: NDArray[np.int64]) -> int:
        """How many labels the rows of positive weight have among them."""
    def robust_root(
        self, correction: str, labels: NDArray[np.int64] | None = None, lags: int | None = None
    ) -> _Floats:
        """The sandwich "HC0" to "HC3". Labels are clusters or, with `lags`, periods in order."""
    def influence(self, dispersion: float | None = None) -> list[_Floats]:
        """Leverage, standardised and studentised residuals, Cook's distance and DFFITS."""
    def dfbetas(self, rows: NDArray[np.int64], dispersion: float | None = None) -> _Floats: ...
    def curvature(self, sampled: bool) -> _Check | None: ...
    def unequal_variance(self, sampled: bool) -> _Check | None: ...
    def shape(self, sampled: bool) -> tuple[float, float, float]:
        """The Jarque-Bera statistic, skewness and excess kurtosis of the residuals."""
    def serial_dependence(self, periods: NDArray[np.int64]) -> tuple[float, _Check] | None:
        """Durbin-Watson and Breusch-Godfrey."""

def least_squares_fit(sample: Sample) -> LinearFit: ...
def logistic_fit(sample: Sample) -> tuple[LinearFit | None, _Flags, float]:
    """The fit to the rows that are not separated (None if all are), those that are, the loss."""

def squared_norms(design: Design, root: _Floats) -> _Floats:
    """|L'x|² for each row x."""

def wald(estimates: _Floats, root: _Floats) -> float:
    """The chi-squared statistic; NaN if the covariance is singular."""
