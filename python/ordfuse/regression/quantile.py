"""Exact quantile regression."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ordfuse import _core
from ordfuse.checks import as_taus, choose
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.model.columns import Flags, Floats
from ordfuse.model.frame import Bins, Ordinals
from ordfuse.presentation import Document, formats
from ordfuse.regression.base import Regression
from ordfuse.regression.covariance import Covariance
from ordfuse.regression.quantile_band import Bands
from ordfuse.regression.quantile_caveats import (
    ThinLevel,
    on_interpolation,
    on_thin_levels,
    on_ties,
    require_rows,
    thin_levels,
)
from ordfuse.regression.quantile_errors import QuantileErrors
from ordfuse.regression.summary import coefficient_table

if TYPE_CHECKING:
    from ordfuse.regression.quantiles import Quantiles

_METHODS = ("auto", "simplex", "interior")


@overload
def rq(formula: str, data: Any, *, tau: float = ..., **options: Any) -> Quantile: ...
@overload
def rq(formula: str, data: Any, *, tau: Sequence[float], **options: Any) -> Quantiles: ...
def rq(  # type: ignore[misc]  # the overloads abridge the options
    formula: str,
    data: Any,
    *,
    tau: float | Sequence[float] = 0.5,
    method: str = "auto",
    se: str | None = None,
    cluster: str | None = None,
    draws: int | None = None,
    seed: int = 0,
    ordinal: Ordinals | None = None,
    bins: Bins | None = None,
    weights: str | None = None,
    weight_kind: str = "sampling",
) -> Quantile | Quantiles:
    """Fit a conditional quantile, exactly.

    Args:
        formula: Such as "sbp ~ age + sex".
        data: A pandas, polars or Arrow table.
        tau: The quantile, or a list of them.
        method: "auto", "simplex" or "interior". All reach the same optimum.
        se: "robust" (the default), quantreg's "nid", "iid" or "kernel", or "bootstrap".
        cluster: The column whose equal values mark rows with correlated errors.
        draws: How many the bootstrap makes; 500 by default.
        seed: Of the bootstrap.
        ordinal: Each ordered predictor's levels, or "sorted". Its coefficients are steps.
        bins: How to cut numeric predictors into ordered levels.
        weights: The column of case weights.
        weight_kind: "sampling", or "frequency" if a weight counts repeats of its row.
    """
    taus = as_taus(tau)
    frame = ModelFrame.build(
        formula,
        data,
        ordinal=ordinal,
        bins=bins,
        weights=weights,
        weight_kind=weight_kind,
        cluster=cluster,
    )
    fits = [Quantile(frame, each, method=method, se=se, draws=draws, seed=seed) for each in taus]
    if isinstance(tau, Real):
        return fits[0]
    from ordfuse.regression.quantiles import Quantiles

    return Quantiles(fits)


class Quantile(Regression):
    """A fit at one quantile. `loss` is the weighted sum of the check loss.

    Given `coef` and `aliased`, it does not solve. `interpolated` says that they are already the
    fit to the spread response.
    """

    kind = "quantile"

    def __init__(
        self,
        frame: ModelFrame,
        tau: float,
        *,
        method: str = "auto",
        se: str | None = None,
        draws: int | None = None,
        seed: int = 0,
        coef: Floats | None = None,
        aliased: Flags | None = None,
        interpolated: bool = False,
        conditional: bool = False,
    ) -> None:
        self.tau = tau
        self.errors = QuantileErrors.choose(frame, se, draws, seed)
        self._bands = Bands()
        self._solved, self._interpolated = coef is None, interpolated
        if coef is None:
            solver: Any = choose("method", method, _METHODS)
            solution = _core.quantile_fit(frame.sample, tau, solver)
            coef, aliased, self.loss = solution.coef, solution.aliased, solution.loss
        if aliased is None:
            aliased = np.zeros(len(coef), dtype=np.bool_)
        super().__init__(frame, coef, aliased, conditional=conditional)

    @property
    def title(self) -> str:
        """The kind of fit, in words."""
        return "Median regression" if self.tau == 0.5 else f"Quantile regression at {self.tau}"

    def describe_fit(self) -> list[str]:
        """The summary's sentences on how well the model fits."""
        explained = self.figures["pseudo_r1"]
        if math.isnan(explained):
            return ["The response is constant, so pseudo-R¹ is undefined."]
        baseline = "a constant" if self.spec.has_intercept else "predicting 0 (no intercept)"
        return [
            f"Check loss {formats.number(self.loss)}. Pseudo-R¹ {formats.number(explained)}: "
            f"the share of the loss that the model saves over {baseline}."
        ]

    def coefficient_table(self) -> Document:
        """With the interpolated estimates, where the tests are of those."""
        if self.covariance.shift is None:
            return super().coefficient_table()
        centres = self.covariance.centres(np.asarray(self.coef, dtype=np.float64))
        return coefficient_table(self.tidy(), {"interpolated": centres})

    def notes(self) -> list[str]:
        """What the summary says of ties, thin levels and rows that were left out."""
        return [*self.caveats, *super().notes()]

    @cached_property
    def caveats(self) -> list[str]:
        """The notes that depend on the quantile."""
        has_errors = not isinstance(self._covariance, str)
        ties = on_ties(self.frame, self.tau, self.estimates) if self._solved else []
        if has_errors and self.covariance.shift is not None:
            ties.append(on_interpolation(self.spec.response))
        return [*ties, *(on_thin_levels(self._thin, self.tau) if has_errors else [])]

    def state(self) -> dict[str, Any]:
        """Plain values, and no rows, from which `from_state` predicts and summarises."""
        bands = self._bands.state(self._frame, self.estimates, self.aliased)
        return {**super().state(), "tau": self.tau, "caveats": self.caveats, "bands": bands}

    @classmethod
    def from_state(cls, spec: ModelSpec, state: Mapping[str, Any]) -> Quantile:
        """A fit without rows. Damage raises one of the errors that `restore` catches."""
        fit = super().from_state(spec, state)
        (fit.tau,) = as_taus(float(state["tau"]))
        fit.caveats = [str(note) for note in state["caveats"]]
        fit._bands = Bands.from_state(state["bands"], spec.columns)
        return fit

    @cached_property
    def _thin(self) -> list[ThinLevel]:
        return thin_levels(self.frame, self.tau)

    def _sum_loss(self) -> float:
        residuals, weights = self.residuals.to_numpy(), self.frame.weights
        losses = residuals * (self.tau - (residuals < 0))
        return float(losses.sum() if weights is None else losses @ weights)

    def _estimate_covariance(self) -> Covariance:
        try:
            require_rows(self.frame, self.tau, self.rank)
            rows = [level.rows for level in self._thin]
            inference = _core.QuantileInference(
                self.frame.sample, self.tau, self.estimates, self.aliased, rows
            )
            covariance, spread = self.errors.covariance(self.frame, self.tau, self.rank, inference)
            blind = inference.blind_directions() if rows else None
            return replace(covariance, blind=blind, shift=self._shift() if spread else None)
        except OrdfuseError as error:
            reason = str(error).removesuffix(".")
            raise OrdfuseError(f"There are no standard errors: {reason}.") from None

    def _shift(self) -> Floats | None:
        """The exact optimum snaps to tied values, a jump that no standard error describes."""
        spread = None if self._interpolated else self.frame.sample.spread()
        if spread is None:
            return None
        return _core.quantile_fit(spread, self.tau).coef - self.estimates

    def _measure(self) -> dict[str, float]:
        frame, size, tau = self.frame, self.nobs, self.tau
        constant = _core.Term.intercept()
        if not self.spec.has_intercept:
            constant = _core.Term.numeric(np.zeros(frame.rows))
        bare = _core.Sample(_core.Design(frame.rows, [constant]), frame.response, frame.weights)
        total = _core.quantile_fit(bare, tau).loss
        # That of the asymmetric Laplace distribution, as in quantreg.
        mean_loss = self.loss / (size if frame.weights is None else float(frame.weights.sum()))
        log_likelihood = (
            size * (math.log(tau * (1 - tau) / mean_loss) - 1) if mean_loss else math.inf
        )
        return {
            "tau": tau,
            "pseudo_r1": max(1 - self.loss / total, 0.0) if total else math.nan,
            "df_residual": size - self.rank,
            "log_likelihood": log_likelihood,
            "aic": 2 * self.rank - 2 * log_likelihood,
            "bic": math.log(size) * self.rank - 2 * log_likelihood,
        }

    def _observation_bounds(self, design: _core.Design, level: float) -> tuple[Floats, Floats]:
        band = self._bands.at(level, self._frame, self.estimates, self.aliased)
        return band.bounds(design, self._extent.root)
