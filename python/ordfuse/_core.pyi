"""The Rust engine. It knows codes and numbers, never labels.

`_Fields` are those of a record's class in `ordfuse.results`, which checks their names. The
TypedDicts exist only for annotations.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict, TypeVar, final

import numpy as np
from numpy.typing import NDArray

from ordfuse.results.fields import Figure

_Floats: TypeAlias = NDArray[np.float64]
_Rows: TypeAlias = NDArray[np.int64]
_Fields: TypeAlias = Mapping[str, Any]
Family: TypeAlias = Mapping[str, str | float]  # the `loss`, and its parameters by name
_Column = TypeVar("_Column", _Floats, NDArray[np.integer[Any]])

MAX_COLUMNS: int

class TermRules(TypedDict, total=False):
    role: str
    sign: int
    follows_trend: bool
    penalty_weights: Sequence[float]
    level_rows: Sequence[int]

class Settings(TypedDict, total=False):
    family: Family
    terms: Sequence[TermRules]
    pairs: Sequence[Sequence[int]]
    penalty: str
    select: str
    lam: float | None
    min_rows: int
    ties: str
    share_groups: bool
    method: str
    se: str | None
    draws: int | None
    lags: int | None
    contaminate: float
    seed: int

class Finding(TypedDict):
    note: _Fields
    rows: list[int]  # the worst first

class Test(TypedDict):
    name: str
    term: int | None
    statistic: float
    df: float
    p_value: float

class Checks(TypedDict):
    findings: list[Finding]
    tests: list[Test]
    inflation: list[float]  # each term's generalised VIF

class Group(TypedDict):
    """rust/model/validation.rs has the fields of this and the next."""

    n: float
    size: float
    actual: float
    expected: float
    equal: float
    observed: float
    predicted: float
    std_error: float
    z: float

class Validation(TypedDict):
    loss: float
    constant_loss: float
    gini: float | None
    auc: float | None
    total: Group
    lift: list[Group]
    by_level: list[list[Group]]

class Average(TypedDict):
    """rust/model/averages.rs has the fields."""

    values: list[float]
    gradient: list[float]
    variance: float

class Refusal(Exception):
    """The rows give no answer. The argument is the note that says why."""

def shared_copy(values: _Column) -> _Column:
    """A read-only copy of float64, int8 or uint16 values, which the engine need not copy again."""

def extremes(values: NDArray[np.float64]) -> tuple[float, float]: ...
def count_codes(codes: NDArray[np.integer[Any]], levels: int) -> list[int]:
    """How often each of the int8 codes occurs."""

@final
class Design:
    """A column is numbers with their range, codes with their count, or a basis's list of numbers.

    A term has `predictors`, which are places among the columns, and may have `full`, `steps`,
    `groups`, `overlaps`, `off_scale_of` and `corner`, which rust/design/table.rs explains.
    """

    def __new__(
        cls, rows: int, columns: Sequence[Sequence[Any]], terms: Sequence[_Fields]
    ) -> Design: ...
    def times(self, coef: _Floats) -> _Floats: ...
    def squared_norms(self, root: _Floats) -> _Floats:
        """|L'x|² for each row x."""

@final
class Sampling:
    """How the rows were drawn. Weights may be zero. `survey` is a `model.design.survey.Design`."""

    def __new__(
        cls,
        rows: int,
        weights: _Floats | None = None,
        frequency: bool = False,
        clusters: _Rows | None = None,
        periods: _Rows | None = None,
        survey: Mapping[str, object] | None = None,
    ) -> Sampling: ...
    def design_counts(self) -> tuple[int | None, int | None, float | None]:
        """The strata and the clusters that have weight, and the design's degrees of freedom."""
    def cell_means(
        self, cell_of_row: _Rows, cells: int, values: _Floats | None
    ) -> tuple[list[float], _Floats]:
        """Each cell's mean of the values, or without them its share, and their covariance."""

@final
class FollowUp:
    """Each row's entry, exit and baseline stratum, from 0. A row is at risk after its entry."""

    def __new__(cls, entries: _Floats | None, exits: _Floats, strata: _Rows | None) -> FollowUp: ...

@final
class Frame:
    """A design with its response and sampling, all finite. Imputed tables are stacked."""

    def __new__(
        cls,
        design: Design,
        response: _Floats,
        sampling: Sampling,
        *,
        offset: _Floats | None = None,  # inside a link
        trials: _Floats | None = None,  # the response is then a share of them
        follow_up: FollowUp | None = None,  # the response is then 1 for an event
        imputations: int = 1,
        has_intercept: bool = True,
    ) -> Frame: ...
    @staticmethod
    def of_estimates(
        coef: _Floats,
        covariance: _Floats,
        inverse: _Floats,
        df: float,
        size: float,
        terms: Sequence[_Fields],  # each with its `steps` and `groups`
    ) -> Frame:
        """Rows whose least squares is another package's fit. See rust/model/foreign.rs."""
    def clusters(self) -> _Rows | None:
        """Each row's cluster, also where replicate weights stand in for them."""
    def lone_levels(self) -> _Fields | None:
        """A note on the levels that have one observation, if any do."""
    def half(self, seed: int) -> _Floats:
        """How many of each row's observations are in a random half."""

@final
class Regression:
    """Made from an estimate, it fits nothing again."""

    def __new__(cls, frame: Frame, settings: Settings, estimate: _Fields) -> Regression: ...
    def estimate(self) -> _Fields: ...
    def covariance(self) -> _Fields: ...
    def figures(self) -> list[tuple[Figure, float]]: ...
    def extent(self) -> _Fields: ...
    def notes(self) -> list[_Fields]: ...
    def checks(self) -> Checks: ...
    def bands(self, levels: Sequence[float]) -> list[_Fields | None]:
        """None where the rows are too few for the level."""
    def baseline(self, times: Sequence[float]) -> _Fields:
        """That of Cox's model. rust/model/survival.rs has the fields."""
    def summed_loss(self) -> float:
        """The loss of the coefficients on the rows, whatever loss the estimate states."""
    def residual_spread(self) -> float: ...
    def smearing(self, unit: float) -> tuple[float, float]:
        """Duan's smearing estimate and its error. `unit` is ln of the logarithm's base."""
    def averages(
        self,
        predictor: int,
        levels: Sequence[int],
        reference: int,
        offset: _Floats | None,
        time: float | None,
    ) -> list[tuple[Average, Average]]:
        """Per level, its standardised mean, and that less the reference's."""
    def survival_curves(
        self, predictor: int, levels: Sequence[int], times: Sequence[float]
    ) -> _Floats:
        """By level and time, the standardised share without an event."""
    def condition_numbers(self) -> tuple[float, float]:
        """Of the columns as given, and scaled to length 1."""
    def row_measures(self) -> list[tuple[str, _Floats]]: ...
    def dfbetas(self, rows: _Rows) -> _Floats | None: ...
    def restrictions(self, smaller: Frame) -> _Floats | None:
        """Rows A such that A @ coef = 0 gives the smaller model; None if that is not nested."""

@final
class Fused:
    """A merged fit. Made from its selection and its fits, it chooses nothing again.

    `halves` are the rows that choose the groups after a split, and those that estimate them.
    """

    def __new__(
        cls,
        frame: Frame,
        halves: tuple[Frame, Frame] | None,
        settings: Settings,
        selection: _Fields,
        refit: Regression,
        unmerged: Regression | None,
    ) -> Fused: ...
    def selection(self) -> _Fields: ...
    def groups(self) -> list[list[int]]:
        """Per term, each code's merged code. A dropped column's is 0."""
    def refit(self) -> Regression: ...
    def unmerged(self) -> Regression: ...
    def has_unmerged(self) -> bool:
        """Whether that fit is already made."""
    def evidence(self, numberings: Sequence[Sequence[Sequence[float]]]) -> _Fields:
        """`numberings` has, by term, one or more ways to number an ordinal's levels."""
    def penalized(self) -> _Fields: ...
    def path(self) -> _Fields: ...
    def stability(self, first: int, draws: int, seed: int) -> list[int]:
        """Per column of the unmerged design, how many of these bootstrap draws keep it."""

@final
class Comparison:
    def __new__(cls, frame: Frame) -> Comparison: ...
    def score(
        self, repeat: int, fold: int, folds: int, settings: Sequence[Settings]
    ) -> _Fields: ...

def fit(frame: Frame, settings: Sequence[Settings]) -> list[Regression]:
    """Several settings differ in their ascending quantile alone."""

def fit_unmerged(frame: Frame, settings: Settings) -> Regression:
    """As `fuse` fits all levels: free of signs, with ties spread, and despite some separation."""

def joint_covariance(fits: Sequence[Regression]) -> _Fields:
    """The covariance of all coefficients of fits at ascending quantiles."""

def fuse(
    frame: Frame, halves: tuple[Frame, Frame] | None, settings: Sequence[Settings]
) -> list[Fused]: ...
def explore(frame: Frame, settings: Settings) -> _Fields:
    """The `corners` of the settings' pairs, and by term the `signs`, with trends followed."""

def renewed(layout: _Fields, unmerged: object, usual: object, settings: Settings) -> _Fields:
    """`shapes` and `covariance` from two saved covariances. See rust/fused/saved.rs."""

def observed(frame: Frame, family: Family, group_of_row: _Rows, groups: int) -> list[float]:
    """Per group, the response's own quantile, mean, share or rate."""

def validate(
    frame: Frame,
    family: Family,
    linear: _Floats,  # for one unit of exposure, whose logarithm is the frame's offset
    factors: Sequence[tuple[NDArray[np.uint16], int]],  # the rows' groups, and their number
) -> Validation: ...
def bin_codes(values: _Floats, cuts: Sequence[float]) -> NDArray[np.int16]:
    """How many of the ascending cuts lie at or below each value."""

def link(family: Family) -> str:
    """Identity, logit or log, in lower case."""

def to_response(linear: _Floats, family: Family) -> _Floats: ...
def response_slope(linear: _Floats, family: Family) -> _Floats: ...
def pooled_df(shares: _Floats, df: float, between: int, tested: float) -> _Floats:
    """Barnard and Rubin's degrees of freedom, from the shares of variance between imputed tables.

    `between` is their number, or 0 if nothing was pooled.
    """

def wald(estimates: _Floats, root: _Floats) -> float:
    """The chi-squared statistic; NaN if the covariance is singular."""

def quantiles(values: _Floats, weights: _Floats | None, shares: Sequence[float]) -> _Floats:
    """The least values that have these ascending shares of the weight at or below them."""

def solve_quantile(
    frame: Frame,
    tau: float,
    method: str,
    *,
    penalty: _Floats | None = None,  # per column, on the scale of the mean loss; may be inf
    signs: Sequence[int] | None = None,  # per column
    start: _Floats | None = None,
    shortcuts: bool = True,  # False turns off collapsing and preprocessing
) -> _Fields:
    """The bare linear program: `coef`, `aliased`, `loss`, `objective` and the `route` taken."""
