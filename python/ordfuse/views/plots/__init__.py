"""The plots that each kind of result has."""

import inspect
from collections.abc import Callable

from ordfuse.checks import choose
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.results.comparison import ComparisonRecord
from ordfuse.results.fitted import Fitted
from ordfuse.results.foreign import ForeignRecord
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.results.subgroups import SubgroupsRecord
from ordfuse.results.validation import ValidationRecord
from ordfuse.views.plots import (
    curves,
    density,
    differences,
    forest,
    pairs,
    quantiles,
    residuals,
    staircase,
    survival,
    validation,
)
from ordfuse.views.plots.figure import Figure, without_tex
from ordfuse.views.plots.selection import path, stability

_FUSE = "a result of fuse at one quantile, which tau picks among several"
_ONE_FIT = "a fit at one quantile, which tau picks among several"
# By kind: the function that draws it, and the result that it needs.
_PLOTS: dict[str, tuple[Callable[..., Figure], str]] = {
    "staircase": (staircase.plot, _ONE_FIT),
    "survival": (survival.plot, "Cox's model"),
    "curves": (curves.plot, _ONE_FIT),
    "density": (density.plot, "a model"),
    "pairs": (pairs.plot, _FUSE),
    "path": (path, _FUSE),
    "stability": (stability, _FUSE),
    "residuals": (residuals.plot, _ONE_FIT),
    "quantiles": (quantiles.plot, "a fit with a list as tau"),
    "differences": (differences.plot, "a result of compare"),
    "lift": (validation.lift, "a result of validate"),
    "levels": (validation.levels, "a result of validate"),
    "forest": (forest.plot, "a result of subgroups"),
}
# The default comes first. A fit with a list as tau is a tuple of records.
_OFFERED = {
    FusedRecord: ["staircase", "pairs", "density", "curves", "path", "stability", "residuals"],
    ForeignRecord: ["staircase"],
    RegressionRecord: ["residuals", "staircase", "curves", "density"],
    ComparisonRecord: ["differences", "density"],
    ValidationRecord: ["lift", "levels"],
    SubgroupsRecord: ["forest"],
    tuple: ["quantiles", "density"],
}


def draw(result: Fitted | tuple[Fitted, ...], kind: str | None, **options: object) -> Figure:
    """An option that is None is not given."""
    offered = _OFFERED[type(result)]
    if isinstance(result, FusedRecord | RegressionRecord) and result.spec.survival is not None:
        offered = [name for name in offered if name != "density"]
        is_first = (
            isinstance(result, RegressionRecord) and result.rows and survival.drawable(result)
        )
        offered.insert(0 if is_first else 1, "survival")
    kind = offered[0] if kind is None else choose("kind", kind, _PLOTS)
    plot, needs = _PLOTS[kind]
    if kind not in offered:
        kinds = ", ".join(offered)
        raise OrdfuseError(f"The {kind} plot needs {needs}. This result has the plots {kinds}.")
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - inspect.signature(plot).parameters:
        raise OrdfuseError(Mention(name), f" does not apply to the {kind} plot.")
    with without_tex():
        return plot(result, **given).with_plain_text()
