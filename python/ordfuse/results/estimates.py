"""Coefficients with their covariance, from which every error, interval and test follows."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordfuse import _core
from ordfuse.checks import confidence_level
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Flags, Floats
from ordfuse.results.fields import Matrix, Note, Vector

# The L of the combinations L @ coef. None is the identity, which is too large to write out.
Combinations: TypeAlias = Floats | _core.Design | None

INTERVAL = ["conf_low", "conf_high"]
_TESTS = ["std_error", "statistic", "p_value", *INTERVAL]
_SURVEY_METHODS = ("linearized", "replicates", "replicatedscores")
# Other tools divide an estimate by its standard error. That must never promise more than the
# interval at this level does.
_PROMISED_LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Estimate:
    coef: Vector  # 0 where aliased
    aliased: list[bool]
    loss: float
    interpolated: bool = False
    shrunken: bool = False
    credibility: list[float] = field(default_factory=list)
    ridge: Vector | None = None
    imputed: list[list[float]] | None = None
    point_mass: Note | None = None
    separation: Note | None = None
    undetermined: Matrix | None = None

    @property
    def has_priors(self) -> bool:
        """Whether it was shrunk inside the fit. Format 2 shrank the unmerged estimate instead."""
        return bool(self.credibility)


@dataclass(frozen=True, eq=False)
class Covariance:
    """Held as a root, V = root @ root.T, in which a predictor far from zero keeps its digits."""

    within: Matrix
    between: Matrix
    df: float
    method: Note
    nonestimable: Matrix
    floor: Matrix
    bread: Matrix | None = None
    shift: Vector | None = None  # tests are of coef + shift, such as the fit with ties spread

    @cached_property
    def root(self) -> Matrix:
        return np.hstack([self.within, self.between])

    def about_the_estimate(self) -> Covariance:
        """The mean squared error, V + shift @ shift.T, which has no shift left."""
        if self.shift is None:
            return self
        return replace(self, within=np.column_stack([self.shift, self.within]), shift=None)


class FTest(NamedTuple):
    df: int
    df_residual: float
    statistic: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Estimates:
    """Those of any fit: plain, merged, split, pooled, loaded, or at several quantiles jointly."""

    spec: ModelSpec
    point: Estimate
    covariance: Callable[[], Covariance]  # computed on first use; raises if there is none
    # What the covariance makes of the same rows having chosen the model.
    selection: Literal["none", "ignored", "allowed for"] = "none"

    @property
    def coef(self) -> pd.Series[float]:
        return self._by_name(self.values(), "estimate")

    @property
    def se(self) -> pd.Series[float]:
        return self._by_name(self.std_errors(), "std_error")

    @property
    def cov(self) -> pd.DataFrame:
        root, shift = self.covariance().root, self.covariance().shift
        if shift is not None:
            root = np.c_[root, shift / critical(self.df(), _PROMISED_LEVEL)]
        return with_errors(root, self.se)

    @property
    def shows_p_values(self) -> bool:
        """A predictive fit shows none: its intervals are a posterior's, and test nothing."""
        return not self.point.shrunken

    def tidy(self, level: float, needs_errors: bool = True) -> pd.DataFrame:
        """Each coefficient's test. Unless it `needs_errors`, what cannot be had is NaN."""
        if needs_errors:
            tests = self._tests(None, level)
        else:
            tests = self._tests_that_hold(np.eye(self.spec.columns), level)
        return pd.DataFrame({"term": self.spec.column_names} | tests, copy=False)

    def contrasts(self, matrix: Floats, level: float) -> pd.DataFrame:
        """A t test of each combination, in which aliased coefficients count as 0."""
        return pd.DataFrame(self._tests(matrix, level), copy=False)

    def effects(self, matrix: Floats, level: float) -> pd.DataFrame:
        """`estimate`, its interval and `p_value`, to be shown. A row of zeros is a reference."""
        tests = self._tests_that_hold(matrix, level)
        if self.selection != "ignored":
            for end in INTERVAL:
                tests[end][~matrix.any(axis=1)] = 0.0
        return pd.DataFrame({name: tests[name] for name in ("estimate", *INTERVAL, "p_value")})

    def joint_test(
        self,
        matrix: Floats,
        subject: str,
        values: Floats | float = 0.0,
        given: Floats | None = None,
        adjust: bool = False,
    ) -> FTest:
        """Wald's F test that the combinations equal `values`, if those `given` are 0.

        Under a survey design, or with `adjust`, it has Korn and Graubard's adjustment for a
        covariance that rests on few clusters. After pooling it is the D1 test of Li et al.
        """
        from scipy.special import chdtrc, fdtrc

        covariance, df = self.covariance(), len(matrix)
        if given is None:
            sums = self._wald(matrix, values, subject)
        else:
            both = self._wald(np.vstack([matrix, given]), values, subject)
            sums = both - self._wald(given, 0.0, subject)
        mean_square, increase = np.maximum(sums, 0.0) / (df or math.nan)
        statistic, spare = float(mean_square / (1 + increase)), float(covariance.df)
        if (adjust or covariance.method.facts.get("se") in _SURVEY_METHODS) and df:
            statistic, spare = statistic * (spare - df + 1) / spare, spare - df + 1
        share = np.array([increase / (1 + increase)])
        spare = float(_core.pooled_df(share, spare, covariance.between.shape[1], df)[0])
        p_value = chdtrc(df, statistic * df) if math.isinf(spare) else fdtrc(df, spare, statistic)
        return FTest(df, int(spare) if spare.is_integer() else spare, statistic, float(p_value))

    def values(self, rows: Combinations = None) -> Floats:
        """L @ coef. NaN where separation makes it infinite."""
        values = _times(rows, self.point.coef)
        if self.point.undetermined is not None:
            values[lengths(self.point.undetermined, rows) > 1] = np.nan
        return values

    def errors(self, rows: Combinations = None) -> Floats:
        """The standard errors of what is tested, L @ (coef + shift). NaN where there is none."""
        covariance = self.covariance()
        errors = lengths(covariance.root, rows)
        if covariance.nonestimable.size:
            errors[lengths(covariance.nonestimable, rows) > 1] = np.nan
        if covariance.floor.size and not isinstance(rows, _core.Design):  # nothing tests a row
            errors[errors < lengths(covariance.floor, rows)] = np.nan
        return errors

    def std_errors(self, matrix: Floats | None = None) -> Floats:
        """The errors that are reported: the least with which L @ coef ± t·se holds the interval."""
        return self.errors(matrix) + self._widening(matrix)

    def df(self, rows: Combinations = None) -> Floats | float:
        """The degrees of freedom: one number, or after pooling one for each combination."""
        covariance = self.covariance()
        if not (tables := covariance.between.shape[1]):
            return covariance.df
        total = np.maximum(lengths(covariance.root, rows) ** 2, 1e-300)
        shares = lengths(covariance.between, rows) ** 2 / total
        return _core.pooled_df(shares, covariance.df, tables, 1)

    def interval(self, rows: Combinations, level: Floats | float) -> tuple[Floats, Floats]:
        """The t intervals about L @ (coef + shift), stretched where needed to hold L @ coef."""
        return self._interval(rows, self.values(rows), self.errors(rows), level)

    def uses_aliased(self, matrix: Floats) -> Flags:
        return np.asarray(matrix[:, self.point.aliased].any(axis=1))

    def _interval(
        self, rows: Combinations, values: Floats, errors: Floats, level: Floats | float
    ) -> tuple[Floats, Floats]:
        centres, margins = values + self._shift(rows), critical(self.df(rows), level) * errors
        return stretched(centres - margins, centres + margins, values)

    def _tests(self, matrix: Floats | None, level: float) -> dict[str, Floats]:
        """broom's columns, but for `term`."""
        from scipy.special import ndtr, stdtr

        values, errors, df = self.values(matrix), self.errors(matrix), self.df(matrix)
        if matrix is None:
            values[self.point.aliased] = errors[self.point.aliased] = np.nan
        statistic = (values + self._shift(matrix)) / np.where(errors > 0, errors, np.nan)
        below = -np.abs(statistic)
        low, high = self._interval(matrix, values, errors, confidence_level(level))
        columns = {
            "estimate": values,
            "std_error": errors + self._widening(matrix),
            "statistic": statistic,
            "p_value": 2 * (ndtr(below) if np.isinf(df).all() else stdtr(df, below)),
            "conf_low": low,
            "conf_high": high,
        }
        return columns | ({"df": df} if isinstance(df, np.ndarray) else {})

    def _tests_that_hold(self, matrix: Floats, level: float) -> dict[str, Floats]:
        """The same with NaN for all that is unknown or would mislead. The summary says why."""
        confidence_level(level)
        columns = {name: np.full(len(matrix), np.nan) for name in ("estimate", *_TESTS)}
        if self.selection != "ignored":
            with suppress(OrdfuseError):
                columns = self._tests(matrix, level)
        columns["estimate"] = np.where(self.uses_aliased(matrix), np.nan, self.values(matrix))
        untested = np.isnan(columns["estimate"])
        if self.selection == "allowed for":
            untested |= columns["std_error"] == 0
        for name in _TESTS:
            columns[name][untested] = np.nan
        if not self.shows_p_values:
            columns["p_value"][:] = np.nan
        return columns

    def _wald(self, matrix: Floats, values: Floats | float, subject: str) -> Floats:
        """The χ² statistic, and what the variance between imputed tables adds to its mean."""
        covariance = self.covariance()
        if self.spec.tally is not None and len(matrix) > covariance.df:
            message = (
                f"There are too few clusters to test {subject}: that takes {len(matrix):,} degrees "
                f"of freedom, and the design has {covariance.df:,.0f}. Test fewer coefficients "
                "together."
            )
            if self.spec.survey.has_design:
                raise OrdfuseError(message)
            warnings.warn(message, stacklevel=5)  # clusters are often a term, as fixed effects
            return np.full(2, np.nan)
        if not (self.errors(matrix) > 0).all():
            return np.full(2, np.nan)
        gaps = matrix @ (self.point.coef + self._shift()) - values
        within, between = matrix @ covariance.within, matrix @ covariance.between
        return np.array([_core.wald(gaps, within), sum(_core.wald(x, within) for x in between.T)])

    def _shift(self, rows: Combinations = None) -> Floats | float:
        shift = self.covariance().shift
        return 0.0 if shift is None else _times(rows, shift)

    def _widening(self, matrix: Floats | None) -> Floats | float:
        if self.covariance().shift is None:
            return 0.0
        return np.abs(self._shift(matrix)) / critical(self.df(matrix), _PROMISED_LEVEL)

    def _by_name(self, values: Floats, name: str) -> pd.Series[float]:
        index = pd.Index(self.spec.column_names, name="term")
        return pd.Series(np.where(self.point.aliased, np.nan, values), index=index, name=name)


def critical(df: Floats | float, level: Floats | float) -> Floats:
    """How many standard errors a two-sided t interval reaches to each side."""
    from scipy.special import ndtri, stdtrit

    tail = (1 - level) / 2
    return np.asarray(-(ndtri(tail) if np.isinf(df).all() else stdtrit(df, tail)))


def stretched(low: ArrayLike, high: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats]:
    """The least intervals that hold both these intervals and the values."""
    return np.minimum(low, values), np.maximum(high, values)


def with_errors(root: Floats, errors: pd.Series[float]) -> pd.DataFrame:
    """The covariance that has the correlations of this root and these standard errors."""
    root = root * (errors.to_numpy() / np.maximum(lengths(root), 1e-300))[:, None]
    return pd.DataFrame(root @ root.T, index=errors.index, columns=list(errors.index))


def lengths(root: Floats, rows: Combinations = None) -> Floats:
    """The length of each row of L @ root."""
    if isinstance(rows, _core.Design):
        return np.sqrt(rows.squared_norms(root))
    product = root if rows is None else rows @ root
    unit = np.abs(product).max(axis=1, initial=np.finfo(np.float64).tiny)  # so no square overflows
    return np.asarray(unit * np.linalg.norm(product / unit[:, None], axis=1))


def picks(columns: ArrayLike | slice, width: int) -> Floats:
    """The combinations that each pick one of these coefficients."""
    places = np.arange(width)
    picked = places[columns] if isinstance(columns, slice) else np.asarray(columns)
    return np.asarray(picked[:, None] == places, dtype=np.float64)


def _times(rows: Combinations, vector: Floats) -> Floats:
    if isinstance(rows, _core.Design):
        return rows.times(vector)
    # Not a matrix product, so that equal rows give equal bits. Adding 0 turns -0 into 0.
    return (vector if rows is None else (rows * vector).sum(axis=1)) + 0.0
