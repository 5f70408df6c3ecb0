"""A fused fit without its rows: all that a saved file needs to open whole."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ordfuse.fusion.choice import Choice, PathValues, PenalizedValues
from ordfuse.fusion.fit import FusedFit
from ordfuse.fusion.settings import Settings
from ordfuse.model import ModelSpec
from ordfuse.regression import Regression, restore


@dataclass(frozen=True)
class FusedState:
    """Text in place of a part is the reason why the fit does not have it."""

    settings: Settings
    choice: Choice
    loss: float
    margin: float
    refit: dict[str, Any] | str
    unmerged: dict[str, Any] | str
    penalized: PenalizedValues | str
    path: PathValues | str


def fused_state(fit: FusedFit) -> FusedState:
    """Compute every lazy part, while the rows are there."""
    return FusedState(
        fit.settings,
        fit.choice,
        fit.loss,
        fit.margin,
        _state_of(fit._refit),
        _state_of(fit._unmerged),
        fit._penalized,
        fit._path,
    )


def restore_fused(spec: ModelSpec, state: FusedState) -> FusedFit:
    """The fit, with its lazy parts filled in. Raises ValueError if the state is inconsistent."""
    fit = FusedFit(spec, state.settings, state.choice, rows=None)
    fit.merged_spec.check()
    if not len(state.choice.coef) == len(state.choice.aliased) == fit.merged_spec.columns:
        raise ValueError("its coefficients do not match its terms")
    fit.loss, fit.margin = state.loss, state.margin
    fit._refit = _restored(replace(fit.merged_spec, nobs=state.choice.estimating_rows), state.refit)
    fit._unmerged = _restored(spec, state.unmerged)
    fit._penalized, fit._path = state.penalized, state.path
    # These tables refuse columns of unequal length: better now than on first use.
    if not isinstance(state.penalized, str):
        _ = fit.penalized
    if not isinstance(state.path, str):
        _ = fit.path, fit.path_coef
    return fit


def _state_of(part: Regression | str) -> dict[str, Any] | str:
    return part if isinstance(part, str) else part.state()


def _restored(spec: ModelSpec, state: dict[str, Any] | str) -> Regression | str:
    return state if isinstance(state, str) else restore(spec, state)
