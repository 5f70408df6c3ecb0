"""The uncertainty of a fit's coefficients, and the tests and intervals that follow from it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.model.columns import Flags, Floats


@dataclass(frozen=True, eq=False)
class Covariance:
    """Held as a root, V = root @ root.T, in which a predictor far from zero keeps its digits."""

    root: Floats  # one row per coefficient, of zeros where aliased
    df: float  # of the t distribution; inf for the normal
    label: str  # completes "Standard errors: ..."
    # Columns v such that a combination x of the coefficients has no interval if |x'v| > 1.
    blind: Floats | None = None
    # The root of a covariance below which a standard error is zero but for rounding.
    floor: Floats | None = None
    # From the fit's coefficients to those that this covariance describes, where they differ.
    # Tests and intervals are centred on the latter.
    shift: Floats | None = None

    @classmethod
    def of_draws(cls, draws: Floats, df: float, label: str) -> Covariance:
        """From bootstrap draws, one per row."""
        centred = (draws - draws.mean(axis=0)) / math.sqrt(len(draws) - 1)
        return cls(np.transpose(np.linalg.qr(centred, mode="r")), df, label)

    def errors(self, combinations: Floats | None = None) -> Floats:
        """The standard error of each row's combination, or of each coefficient. NaN if unknown."""
        errors = lengths(self.root, combinations)
        if self.blind is not None:
            errors[lengths(self.blind, combinations) > 1] = np.nan
        if self.floor is not None:
            errors[errors < lengths(self.floor, combinations)] = np.nan
        return errors

    def fitted_errors(self, design: _core.Design) -> Floats:
        """The standard error of each row's fitted value."""
        errors = np.sqrt(_core.squared_norms(design, self.root))
        if self.blind is not None:
            errors[leaves_span(design, self.blind)] = np.nan
        return errors

    def critical(self, level: float) -> float:
        """How many standard errors a two-sided interval reaches to each side."""
        from scipy.special import ndtri, stdtrit

        tail = (1 - check_level(level)) / 2
        return -float(ndtri(tail) if math.isinf(self.df) else stdtrit(self.df, tail))

    def bounds(
        self, estimates: Floats, centres: Floats, errors: Floats, level: float
    ) -> tuple[Floats, Floats]:
        """The intervals about the centres, stretched where needed to hold the estimates."""
        margin = self.critical(level) * errors
        return np.minimum(centres - margin, estimates), np.maximum(centres + margin, estimates)

    def fitted_bounds(
        self, design: _core.Design, fitted: Floats, level: float
    ) -> tuple[Floats, Floats]:
        """The interval of each row's fitted value."""
        centres = fitted if self.shift is None else fitted + design.times(self.shift)
        return self.bounds(fitted, centres, self.fitted_errors(design), level)

    def centres(self, estimates: Floats, combinations: Floats | None = None) -> Floats:
        """What is tested in place of each estimate, of a coefficient or of a combination."""
        if self.shift is None:
            return estimates
        return estimates + (self.shift if combinations is None else combinations @ self.shift)

    def table(
        self, estimates: Floats, errors: Floats, level: float, combinations: Floats | None = None
    ) -> pd.DataFrame:
        """broom's columns, but for `term`. Without any error there is no test."""
        from scipy.special import ndtr, stdtr

        centres = self.centres(estimates, combinations)
        statistic = centres / np.where(errors > 0, errors, np.nan)
        below = -np.abs(statistic)
        low, high = self.bounds(estimates, centres, errors, level)
        return pd.DataFrame(
            {
                "estimate": estimates,
                "std_error": errors,
                "statistic": statistic,
                "p_value": 2 * (ndtr(below) if math.isinf(self.df) else stdtr(self.df, below)),
                "conf_low": low,
                "conf_high": high,
            }
        )

    def wald(self, coef: Floats, combinations: Floats) -> float:
        """The chi-squared statistic for all of the combinations being zero. NaN if unknown."""
        if not (self.errors(combinations) > 0).all():
            return math.nan
        return _core.wald(combinations @ self.centres(coef), combinations @ self.root)

    def state(self) -> dict[str, Any]:
        """Plain values that `from_state` reads back."""
        matrices = {
            "root": self.root,
            "blind": self.blind,
            "floor": self.floor,
            "shift": self.shift,
        }
        lists = {name: each.tolist() for name, each in matrices.items() if each is not None}
        return {"df": self.df, "label": self.label, **lists}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], columns: int) -> Covariance:
        """Raises ValueError if the state does not suit a model of this many columns."""
        blind, floor = (
            read_array(state[name], columns, 2) if name in state else None
            for name in ("blind", "floor")
        )
        root = read_array(state["root"], columns, 2)
        shift = read_array(state["shift"], columns) if "shift" in state else None
        return cls(root, float(state["df"]), str(state["label"]), blind, floor, shift)


def check_level(level: object) -> float:
    """`level`, if it is a confidence level."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise OrdfuseError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return float(level)


def f_p_value(statistic: float, df: float, df_residual: float) -> float:
    """The upper tail of F, whose limit for infinite `df_residual` is chi-squared over `df`."""
    from scipy.special import chdtrc, fdtrc

    if math.isinf(df_residual):
        return float(chdtrc(df, statistic * df))
    return float(fdtrc(df, df_residual, statistic))


def lengths(root: Floats, combinations: Floats | None = None) -> Floats:
    """The length of each row of `combinations @ root`, or of `root`."""
    rows = root if combinations is None else combinations @ root
    result: Floats = np.hypot.reduce(rows, axis=1, initial=0.0)
    return result


def leaves_span(design: _core.Design, dependencies: Floats) -> Flags:
    """The rows that break one of `Projection.dependencies()`."""
    return _core.squared_norms(design, dependencies) > 1


def read_array(values: Any, rows: int, dimensions: int = 1) -> Floats:
    """Saved numbers as an array, or ValueError."""
    array = np.array(values, dtype=np.float64) if rows else np.empty((0,) * dimensions)
    if array.ndim != dimensions or len(array) != rows or not np.isfinite(array).all():
        raise ValueError(f"expected finite numbers for {rows} coefficients")
    return array
