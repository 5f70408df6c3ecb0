"""The Rust engine. It knows codes and numbers, never labels."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Flags: TypeAlias = NDArray[np.bool_]
_Check: TypeAlias = tuple[float, int, float]  # statistic, degrees of freedom, size of the departure

MAX_COLUMNS: int

def shared_copy(values: _Floats) -> _Floats:
    """A read-only copy that `Term.numeric` and `Sample` need not copy again."""

@final
class Term:
    """One term's columns. Arrays are copied."""

    @staticmethod
    def intercept() -> Term: ...
    @staticmethod
    def numeric(values: _Floats) -> Term: ...
    @staticmethod
    def factor(
        codes: NDArray[np.uint16], columns: int, steps: bool, by: _Floats | None = None
    ) -> Term:
        """Column j in 1..columns is `codes >= j` if `steps`, else `codes == j`, times `by`."""

@final
class Design:
    """The terms side by side. Coefficients follow their order."""

    def __new__(cls, rows: int, terms: Sequence[Term]) -> Design: ...
    @property
    def rows(self) -> int: ...
    @property
    def columns(self) -> int: ...
    def times(self, coef: _Floats) -> _Floats: ...

@final
class Sample:
    """A design with its response and case weights, all finite; weights may be zero."""

    def __new__(
        cls,
        design: Design,
        response: _Floats,
        weights: _Floats | None = None,
        frequency: bool = False,
    ) -> Sample: ...
    @property
    def design(self) -> Design: ...
    def take(self, rows: NDArray[np.int64]) -> Sample: ...
    def spread(self) -> Sample | None:
        """The sample with tied responses spread (other rows, other weights); None if untied."""

@final
class QuantileFit:
    coef: _Floats  # 0.0 where aliased
    aliased: _Flags
    loss: float  # weighted sum of the check loss
    objective: float  # mean check loss plus the penalty
    route: list[str]  # the solvers and fast paths that ran

def quantile_fit(
    sample: Sample,
    tau: float,
    method: Literal["auto", "simplex", "interior"] = "auto",
    *,
    penalty: _Floats | None = None,  # per column, on the scale of the mean loss; may be inf
    signs: Sequence[int] | None = None,  # per column: 1 or -1 holds the sign, 0 leaves it free
    start: _Floats | None = None,
    shortcuts: bool = True,  # False turns off collapsing and preprocessing
) -> QuantileFit: ...
def quantile_bootstrap(
    sample: Sample, tau: float, draws: int, seed: int, clusters: NDArray[np.int64] | None = None
) -> _Floats:
    """Draws by columns, on the spread response where it is tied. Clusters count from 0."""

@final
class FusionSettings:
    """What to merge and how. `roles` and `signs` have one entry per term of the design.

    Roles: "fixed" is never penalised; "ordinal" merges neighbouring codes of a step-coded factor;
    "nominal" merges any codes of an indicator-coded factor; "optional" lets each column drop out.
    """

    def __new__(
        cls,
        roles: Sequence[Literal["fixed", "ordinal", "nominal", "optional"]],
        *,
        signs: Sequence[int] | None = None,
        loss: str = "quantile",
        tau: float = 0.5,
        penalty: str = "adaptive",
        select: str = "ebic",
        lam: float | None = None,
        penalty_weights: _Floats | None = None,  # one per penalised column, in design order
        spread_ties: bool = True,
        seed: int = 0,  # the folds of select="cv"
    ) -> FusionSettings: ...

@final
class Merged:
    """A model on merged levels. Its design has the same terms, with fewer columns.

    `groups[t]` maps term t's codes 0..columns to its merged codes, 0 staying 0. A numeric term
    or the intercept has [0, 1] if kept and [0, 0] if dropped.
    """

    groups: list[list[int]]
    sample: Sample  # the rows as given, on the merged design
    coef: _Floats  # the refit (for ridge, the ridge fit), 0.0 where aliased
    aliased: _Flags
    interpolated: bool  # coef is the fit to the spread response

@final
class PenalizedFit:
    """The exact penalised fit to the response as given, on the unmerged design.

    A merged nominal factor's coefficients and weights are steps along `Fusion.orders`.
    """

    lam: float
    coef: _Floats
    weights: _Floats  # per column: 0 if unpenalised, inf if held at zero
    objective: float

@final
class Path:
    """One entry per lambda, descending from where every step is zero."""

    lam: _Floats
    steps: NDArray[np.int64]  # non-zero penalised coefficients
    loss: _Floats  # the penalised fit's summed loss
    score: _Floats  # the selection criterion
    coef: _Floats  # lambdas by columns

@final
class Fusion:
    merged: Merged
    orders: list[list[int] | None]  # per "nominal" term, its codes sorted by pilot effect
    lam: float  # NaN for penalty="subset"
    score: float  # the criterion of the chosen model; NaN with a given lam
    penalized_pilot: bool  # the unmerged model was not identified
    proven_best: bool | None  # penalty="subset": whether the search was exhaustive
    point_mass: tuple[float, float, float] | None
    """Where one value holds the quantile in every cell: it, and the shares below and up to it."""

    def penalized(self) -> PenalizedFit: ...
    def path(self) -> Path: ...
    def stability(self, first_draw: int, draws: int, seed: int) -> NDArray[np.int64]:
        """Per column of the unmerged design, how many of these bootstrap draws keep it."""

def fuse(sample: Sample, settings: FusionSettings) -> Fusion: ...
def refit(sample: Sample, settings: FusionSettings, groups: Sequence[Sequence[int]]) -> Merged:
    """The fit on given groups: for a split sample, or groups shared between quantiles."""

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
