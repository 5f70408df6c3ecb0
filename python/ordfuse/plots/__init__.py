"""Plots of a result. Each is a matplotlib figure that pyplot does not hold on to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ordfuse.checks import choose
from ordfuse.comparison import Comparison
from ordfuse.errors import OrdfuseError
from ordfuse.fusion import FusedFit
from ordfuse.plots.density import density
from ordfuse.plots.differences import differences
from ordfuse.plots.figure import Figure
from ordfuse.plots.quantiles import quantiles
from ordfuse.plots.residuals import residuals
from ordfuse.plots.selection import path, stability
from ordfuse.plots.staircase import staircase

if TYPE_CHECKING:
    from ordfuse.outputs import Outputs

__all__ = ["plot"]

# Each kind's function, and the options that it takes.
_KINDS: dict[str, tuple[Any, set[str]]] = {
    "staircase": (staircase, {"predictors", "level"}),
    "density": (density, {"predictors"}),
    "path": (path, set()),
    "stability": (stability, {"predictors", "draws", "seed"}),
    "residuals": (residuals, set()),
    "quantiles": (quantiles, {"predictors", "level"}),
    "differences": (differences, set()),
}


def plot(
    result: Outputs,
    kind: str | None = None,
    *,
    predictors: str | Sequence[str] | None = None,
    level: float | None = None,
    tau: float | None = None,
    draws: int | None = None,
    seed: int | None = None,
) -> Figure:
    """Draw a result of `fuse`, `rq`, `ols` or `compare`.

    Args:
        kind: One of the following; by default the first that suits the result.
            "quantiles": the effects against tau, for a fit at several quantiles.
            "staircase": each level's effect and interval, under the merged steps.
            "residuals": against the fitted values, normal quantiles, spread and leverage. This is
                the default for `rq` and `ols`.
            "density": the response's distribution at each level.
            "path": the penalised steps and the criterion along lambda.
            "stability": the share of bootstrap draws that keep each boundary.
            "differences": the paired differences of `compare`.
        predictors: Those to show. By default all, as far as they fit on a page.
        level: Of the intervals; 0.95 by default.
        tau: Picks one quantile of a fit at several.
        draws, seed: Of the bootstrap, as for `stability()`.
    """
    shown: Any = result
    if tau is not None:
        if not hasattr(shown, "fits"):
            raise OrdfuseError("tau picks one quantile of a fit at several. Leave it out here.")
        shown = shown[tau]
    offered = _kinds_for(shown)
    kind = offered[0] if kind is None else choose("kind", kind, _KINDS)
    if kind not in offered:
        raise OrdfuseError(_why_not(shown, kind))
    draw, known = _KINDS[kind]
    given = {"predictors": predictors, "level": level, "draws": draws, "seed": seed}
    options = {name: value for name, value in given.items() if value is not None}
    for name in options.keys() - known:
        raise OrdfuseError(f"{name} does not apply to the {kind} plot.")
    figure: Figure = draw(shown, **options)
    return figure.with_plain_text()


def _kinds_for(result: Any) -> list[str]:
    if isinstance(result, Comparison):
        return ["differences", "density"]
    if hasattr(result, "fits"):
        return ["quantiles", "density"]
    if isinstance(result, FusedFit):
        return ["staircase", "density", "path", "stability", "residuals"]
    return ["residuals", "staircase", "density"]


def _why_not(result: Any, kind: str) -> str:
    if hasattr(result, "fits") and kind in _kinds_for(next(iter(result))):
        return f"The {kind} plot is for one quantile. Add tau={result.taus[0]}."
    needs = {"quantiles": "a fit with a list as tau", "differences": "a result of compare"}
    return (
        f"The {kind} plot needs {needs.get(kind, 'a result of fuse')}. "
        f"This result has the plots {', '.join(_kinds_for(result))}."
    )
