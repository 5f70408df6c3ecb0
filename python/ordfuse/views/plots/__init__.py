"""The plots that each kind of result has."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from ordfuse.checks import choose
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.results.comparison import ComparisonRecord
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import curves as curve_tables
from ordfuse.views.plots import quantiles, selection, staircase
from ordfuse.views.plots.curves import curves
from ordfuse.views.plots.density import density
from ordfuse.views.plots.differences import differences
from ordfuse.views.plots.figure import Figure, without_tex
from ordfuse.views.plots.residuals import residuals

# By kind, the default first.
Plots: TypeAlias = Mapping[str, Callable[..., Figure]]

_FUSE = "a result of fuse at one quantile, which tau picks among several"
_ONE_FIT = "a fit at one quantile, which tau picks among several"
_NEEDS = {
    "staircase": _ONE_FIT,
    "curves": _ONE_FIT,
    "density": "a model",
    "path": _FUSE,
    "stability": _FUSE,
    "residuals": _ONE_FIT,
    "quantiles": "a fit with a list as tau",
    "differences": "a result of compare",
}


def of_regression(fit: RegressionRecord) -> Plots:
    return {
        "residuals": partial(residuals, fit),
        "staircase": partial(staircase.of_regression, fit),
        "curves": partial(curves, fit, fit.spec, partial(curve_tables.table, fit)),
        "density": partial(density, fit, ()),
    }


def of_fused(fit: FusedRecord) -> Plots:
    return {
        "staircase": partial(staircase.of_fused, fit),
        "density": partial(density, fit, [merged for _, merged in fit.merging_terms]),
        "curves": partial(curves, fit, fit.merged_spec, partial(curve_tables.table, fit)),
        "path": partial(selection.path, fit),
        "stability": partial(selection.stability, fit),
        "residuals": partial(residuals, fit.refit),
    }


def of_quantiles(fits: Sequence[RegressionRecord]) -> Plots:
    return {
        "quantiles": partial(quantiles.of_regressions, fits),
        "density": partial(density, fits[0], ()),
    }


def of_fused_quantiles(fits: Sequence[FusedRecord]) -> Plots:
    return {
        "quantiles": partial(quantiles.of_fused, fits),
        "density": partial(density, fits[0], ()),
    }


def of_comparison(result: ComparisonRecord) -> Plots:
    return {"differences": partial(differences, result), "density": partial(density, result, ())}


def draw(offered: Plots, kind: str | None, **options: Any) -> Figure:
    """An option that is None is not given."""
    kind = next(iter(offered)) if kind is None else choose("kind", kind, _NEEDS)
    if kind not in offered:
        kinds = ", ".join(offered)
        raise OrdfuseError(
            f"The {kind} plot needs {_NEEDS[kind]}. This result has the plots {kinds}."
        )
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - inspect.signature(offered[kind]).parameters:
        raise OrdfuseError(Mention(name), f" does not apply to the {kind} plot.")
    with without_tex():
        return offered[kind](**given).with_plain_text()
