"""The diagnostics that read a fit's residuals."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.model.columns import Floats
from ordfuse.presentation import Document, formats
from ordfuse.regression.covariance import f_p_value
from ordfuse.regression.diagnostics import ALPHA, Diagnostics, Finding

if TYPE_CHECKING:
    from ordfuse.regression.base import Regression
    from ordfuse.regression.least_squares import LeastSquares

# Below these sizes a departure is not reported, however small its p-value.
_CURVED_SHARE = 0.01  # of the residual squares
_VARIANCE_SPREAD = 0.25  # the explained variance's standard deviation over its mean
_AUTOCORRELATION = 0.1
_SKEWNESS, _EXCESS_KURTOSIS = 1.0, 3.0
_OUTLYING_SHARE = 0.05  # of the residual squares
_COOKS_DISTANCE = 0.5

_MEASURES = ("leverage", "standardized", "studentized", "cooks_distance", "dffits")


@dataclass(frozen=True)
class _Test:
    name: str
    statistic: float
    df: float
    p_value: float
    size: float

    @classmethod
    def chi_squared(cls, name: str, statistic: float, df: int, size: float) -> _Test:
        return cls(name, statistic, df, f_p_value(statistic / df, df, math.inf), size)

    def evidence(self) -> str:
        p_value = formats.p_value(self.p_value)
        return f"({self.name}, p {'< ' + p_value[1:] if p_value[0] == '<' else '= ' + p_value})"


class InfluenceDiagnostics(Diagnostics):
    """For a fit that is, or ends in, weighted least squares.

    `dispersion` is the variance of a residual of weight 1, where it is known.
    """

    def __init__(
        self, fit: Regression, solution: _core.LinearFit, sampled: bool, dispersion: float | None
    ) -> None:
        super().__init__(fit)
        self._solution, self._sampled, self._dispersion = solution, sampled, dispersion

    def dfbetas(self, most_influential: int | None = None) -> pd.DataFrame:
        """How far leaving out each row moves each coefficient, in standard errors.

        The table has rows times coefficients entries. `most_influential` keeps that many rows,
        by Cook's distance.
        """
        rows = np.arange(self._frame.rows, dtype=np.int64)
        if most_influential is not None:
            if not isinstance(most_influential, int) or most_influential < 1:
                raise OrdfuseError("most_influential must be a number of rows, 1 or more.")
            rows = rows[np.argsort(-self._influence["cooks_distance"])[:most_influential]]
        changes = self._solution.dfbetas(rows, self._dispersion)
        names = self._fit.spec.column_names
        return pd.DataFrame(changes, index=self._frame.index[rows], columns=names, copy=False)

    @cached_property
    def _influence(self) -> dict[str, Floats]:
        return dict(zip(_MEASURES, self._solution.influence(self._dispersion), strict=True))

    @cached_property
    def _leverage(self) -> Floats:
        return self._influence["leverage"]

    def _row_measures(self) -> dict[str, Floats]:
        return self._influence

    @cached_property
    def _tests(self) -> dict[str, _Test]:
        """By what they check. An exact fit has no residuals to test."""
        testable = self._solution.sse > 0 and self._fit.nobs > self._fit.rank + 1
        return dict(self._run_tests()) if testable else {}

    def _run_tests(self) -> Iterator[tuple[str, _Test]]:
        if check := self._solution.curvature(self._sampled):
            statistic, df, size = check
            spare = math.inf if self._sampled else self._fit.nobs - self._fit.rank - df
            yield "curvature", _Test("RESET", statistic, df, f_p_value(statistic, df, spare), size)

    def _test_rows(self) -> list[tuple[str, str, float, float, float]]:
        return [(x, t.name, t.statistic, t.df, t.p_value) for x, t in self._tests.items()]

    def _failed(self, check: str, least_size: float) -> _Test | None:
        test = self._tests.get(check)
        return test if test and test.p_value < ALPHA and abs(test.size) >= least_size else None

    def _find(self) -> Iterator[Finding]:
        if test := self._failed("curvature", _CURVED_SHARE):
            yield Finding(
                "curvature",
                f"Curvature: a bend explains {formats.percent(test.size, 0)} of what the fit "
                f"leaves {test.evidence()}.",
                "Add a square or an interaction, take a logarithm, or cut a predictor into bins.",
            )
        yield from super()._find()


class LeastSquaresDiagnostics(InfluenceDiagnostics):
    """With the checks of the errors' spread, shape and independence."""

    # A wild row of less leverage that misleads least squares still shows as an outlier.
    _least_leverage = 0.5
    _leverage_remedy = "Check those values, and see whether the fit holds without them."

    def __init__(self, fit: LeastSquares, solution: _core.LinearFit) -> None:
        self._errors = fit.errors
        sampling = fit.spec.weights is not None and not fit.frame.frequency
        super().__init__(fit, solution, sampling and fit.errors.se != "classical", None)

    def summary(self) -> Document:
        """The findings, the tests and the collinearity."""
        document = super().summary()
        if self._frame.time is None and "serial dependence" in self._tests:
            document.paragraph(
                "The serial tests follow the table's order, so a sorted table fails them. "
                "If the rows have an order in time, name its column as time."
            )
        return document

    @cached_property
    def _shape(self) -> tuple[float, float, float]:
        return self._solution.shape(self._sampled)

    def _run_tests(self) -> Iterator[tuple[str, _Test]]:
        yield from super()._run_tests()
        if check := self._solution.unequal_variance(self._sampled):
            yield "unequal variance", _Test.chi_squared("Breusch-Pagan", *check)
        time = self._frame.time
        periods = np.arange(self._frame.rows, dtype=np.int64) if time is None else time
        if found := self._solution.serial_dependence(periods):
            statistic, check = found
            yield "serial correlation", _Test("Durbin-Watson", statistic, *[math.nan] * 3)
            yield "serial dependence", _Test.chi_squared("Breusch-Godfrey", *check)
        statistic, skewness, kurtosis = self._shape
        size = max(abs(skewness) / _SKEWNESS, kurtosis / _EXCESS_KURTOSIS)
        yield "normality", _Test.chi_squared("Jarque-Bera", statistic, 2, size)

    def _find(self) -> Iterator[Finding]:
        outliers = list(self._outliers())
        for finding in super()._find():
            if finding.kind != "curvature" or not outliers or self._bends_beyond_outliers():
                yield finding
        yield from outliers
        test = self._failed("unequal variance", _VARIANCE_SPREAD)
        if test and self._errors.se == "classical":
            yield Finding(
                "unequal variance",
                f"Unequal variance {test.evidence()}: the coefficients hold, but not their "
                "standard errors or the intervals for a new observation.",
                'Use se="HC3" for the first, and rq for the second.',
            )
        test = self._failed("serial dependence", _AUTOCORRELATION)
        if test and self._frame.time is not None and self._errors.se != "HAC":
            yield Finding(
                "serial dependence",
                f"Serial dependence: neighbours in {self._fit.spec.time} have residuals that "
                f"correlate by {test.size:.2f} {test.evidence()}, so the standard errors are off.",
                'Use se="HAC".',
            )
        if not outliers and (test := self._failed("normality", 1)):
            _, skewness, kurtosis = self._shape
            yield Finding(
                "normality",
                f"The residuals are far from normal: skewness {skewness:.1f}, excess kurtosis "
                f"{kurtosis:.1f} {test.evidence()}. Intervals for a new observation do not hold.",
                "Transform the response, or use median regression (rq).",
            )

    def _bends_beyond_outliers(self) -> bool:
        """A few wild responses can fake a bend in the usual RESET, but not in the robust one."""
        check = self._solution.curvature(True)
        return check is not None and f_p_value(check[0], check[1], math.inf) < ALPHA

    def _outliers(self) -> Iterator[Finding]:
        from scipy.special import stdtrit

        if not self._tests:
            return
        fit, counted = self._fit, self._weights > 0
        residuals = self._solution.residuals
        if self._sampled:  # a row that stands for many people is not expected nearer the fit
            distance = np.abs(residuals) / math.sqrt(np.mean(residuals[counted] ** 2))
        else:
            distance = np.abs(self._influence["studentized"])
        bound = -stdtrit(fit.nobs - fit.rank - 1, ALPHA / (2 * fit.nobs))
        outlying = (distance > bound) & counted
        share = (self._weights * residuals**2)[outlying].sum() / self._solution.sse
        influential = self._influence["cooks_distance"][outlying] >= _COOKS_DISTANCE
        if share >= _OUTLYING_SHARE or influential.any():
            yield Finding(
                "outlier",
                f"Far from the fit: {formats.counted(int(outlying.sum()), 'outlier')}, with "
                f"{formats.percent(share, 0)} of the squared error.",
                "Check for errors in the data. Median regression (rq) resists outliers.",
                self._labels(outlying, distance),
            )
