"""What the engine chose, as plain values that hold no rows."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import pandas as pd

from ordfuse import _core
from ordfuse.fusion.rows import Rows
from ordfuse.model import ModelSpec


@dataclass(frozen=True)
class Choice:
    """The groups and their coefficients. The fields follow `_core.Merged` and `_core.Fusion`."""

    groups: list[list[int]]
    coef: list[float]
    aliased: list[bool]
    interpolated: bool
    orders: list[list[int] | None]
    lam: float
    score: float
    penalized_pilot: bool
    proven_best: bool | None
    point_mass: tuple[float, float, float] | None
    estimating_rows: int

    @classmethod
    def of(cls, fusion: _core.Fusion, merged: _core.Merged, rows: Rows) -> Choice:
        return cls(
            merged.groups,
            merged.coef.tolist(),
            merged.aliased.tolist(),
            merged.interpolated,
            fusion.orders,
            fusion.lam,
            fusion.score,
            fusion.penalized_pilot,
            fusion.proven_best,
            fusion.point_mass,
            rows.estimating.nobs,
        )

    def penalized_names(self, spec: ModelSpec) -> list[str]:
        """The penalised fit's columns: a merged nominal has steps along its sorted levels."""
        names = list(spec.column_names)
        for term, order in zip(spec.terms, self.orders, strict=True):
            if order is not None:
                labels = term.factors[0].labels
                steps = [f"{term.name}[{labels[b]} vs {labels[a]}]" for a, b in pairwise(order)]
                names[term.columns] = steps
        return names


@dataclass(frozen=True)
class PenalizedValues:
    """`_core.PenalizedFit`, as values that can be saved."""

    lam: float
    objective: float
    coef: list[float]
    weights: list[float]

    @classmethod
    def of(cls, fit: _core.PenalizedFit) -> PenalizedValues:
        return cls(fit.lam, fit.objective, fit.coef.tolist(), fit.weights.tolist())


@dataclass(frozen=True)
class PathValues:
    """`_core.Path`, as values that can be saved."""

    lam: list[float]
    steps: list[int]
    loss: list[float]
    score: list[float]
    coef: list[list[float]]

    @classmethod
    def of(cls, path: _core.Path) -> PathValues:
        return cls(*(x.tolist() for x in (path.lam, path.steps, path.loss, path.score, path.coef)))


@dataclass(frozen=True, eq=False)
class PenalizedFit:
    """The exact penalised fit to the response as given, before levels are merged and refitted."""

    lam: float
    objective: float  # the mean loss plus the penalty
    coef: pd.Series[float]
    weights: pd.Series[float]  # 0 where unpenalised, infinite where held at zero
