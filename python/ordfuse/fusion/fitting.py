"""From the caller's formula, table and options to the engine, and back to a result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from ordfuse import _core
from ordfuse.checks import as_taus, whole_number
from ordfuse.errors import OrdfuseError
from ordfuse.fusion.choice import Choice
from ordfuse.fusion.fit import FusedFit
from ordfuse.fusion.quantiles import FusedQuantiles
from ordfuse.fusion.rows import Rows
from ordfuse.fusion.settings import (
    Settings,
    read_lam,
    read_merge_nominal,
    read_monotone,
    read_penalty_weights,
)
from ordfuse.model import ModelFrame
from ordfuse.model.columns import Floats
from ordfuse.model.frame import Bins, Ordinals


@overload
def fuse(formula: str, data: Any, *, tau: float = ..., **options: Any) -> FusedFit: ...
@overload
def fuse(formula: str, data: Any, *, tau: Sequence[float], **options: Any) -> FusedQuantiles: ...
def fuse(  # type: ignore[misc]  # the overloads differ only in tau, and leave the rest unlisted
    formula: str,
    data: Any,
    *,
    ordinal: Ordinals | None = None,
    bins: Bins | None = None,
    weights: str | None = None,
    weight_kind: str = "sampling",
    tau: float | Sequence[float] = 0.5,
    loss: str = "quantile",
    penalty: str = "adaptive",
    select: str = "ebic",
    lam: float | None = None,
    penalty_weights: Sequence[float] | Floats | None = None,
    penalize: str = "steps",
    ties: str = "spread",
    inference: str = "unmerged",
    monotone: Mapping[str, str] | None = None,
    merge_nominal: Sequence[str] | None = None,
    share_groups: bool = False,
    seed: int = 0,
    se: str | None = None,
) -> FusedFit | FusedQuantiles:
    """Merge the neighbouring levels that have the same effect, and refit on the groups.

    Args:
        formula: Such as "sbp ~ education + age + sex".
        data: A pandas, polars or Arrow table. Ordered categoricals are ordinal as they come.
        ordinal: For each other ordinal, its levels from lowest to highest, or "sorted".
        bins: For each number to cut: cut points, "who", {"width": 10} or {"quantiles": 4}.
        weights: The name of a column of case weights.
        weight_kind: "sampling", or "frequency" if a weight counts equal rows.
        tau: The quantile, or a list of them.
        loss: "quantile", "squared" or "logistic".
        penalty: "adaptive", "lasso", "scad", "subset" or "ridge".
        select: "ebic", "bic", "aic" or "sic"; "cv" chooses for prediction.
        lam: The penalty's size, in place of a selection.
        penalty_weights: One per step, in the formula's order.
        penalize: "steps", or "all" to select the other main effects too.
        ties: "spread" selects on a response whose ties are spread out; "exact" does not.
        inference: Intervals from the "unmerged" model, or from a "split" of the rows.
        monotone: For each constrained ordinal, "increasing" or "decreasing".
        merge_nominal: Unordered factors whose levels may merge in any way.
        share_groups: With several quantiles, keep every boundary that any of them needs.
        seed: Fixes the split and the folds.
        se: The standard errors behind the intervals, as for `rq` or `ols`.
    """
    taus = as_taus(tau)
    several = isinstance(tau, Iterable)
    settings = Settings(
        taus[0],
        loss,
        penalty,
        select,
        read_lam(lam),
        read_penalty_weights(penalty_weights),
        penalize,
        ties,
        inference,
        read_monotone(monotone),
        read_merge_nominal(merge_nominal),
        bool(share_groups) and len(taus) > 1,
        whole_number("seed", seed),
        se,
    )
    if loss != "quantile" and (several or taus != [0.5]):
        raise OrdfuseError(f"tau goes with loss='quantile' only. Leave it out for loss={loss!r}.")
    frame = ModelFrame.build(
        formula,
        data,
        ordinal=ordinal,
        bins=bins,
        weights=weights,
        weight_kind=weight_kind,
        merge_nominal=settings.merge_nominal,
        binary=loss == "logistic",
    )
    fits = _fit_each(frame, [replace(settings, tau=each) for each in taus])
    return FusedQuantiles(fits) if several else fits[0]


def fuse_frame(frame: ModelFrame, settings: Settings) -> FusedFit:
    """`fuse` on rows that are already coded, such as a fold's."""
    return _fit_each(frame, [replace(settings, share_groups=False)])[0]


def _has_two_values(response: Floats) -> bool:
    return len(np.unique(response[:100])) <= 2 and len(np.unique(response)) == 2


def _fit_each(frame: ModelFrame, quantiles: list[Settings]) -> list[FusedFit]:
    if quantiles[0].loss == "quantile" and _has_two_values(frame.response):
        # Interpolated quantiles of a yes-or-no response would pass for risk differences.
        quantiles = [replace(settings, ties="exact") for settings in quantiles]
    engines = [settings.for_engine(frame.spec) for settings in quantiles]
    first = quantiles[0]
    rows = (
        Rows.split(frame, first.seed) if first.inference == "split" else Rows(frame, frame, frame)
    )
    fusions = [_core.fuse(rows.choosing.sample, engine) for engine in engines]
    models = [fusion.merged for fusion in fusions]
    if first.share_groups or first.inference == "split":
        groups = [model.groups for model in models]
        if first.share_groups:
            groups = [_common_refinement(groups)] * len(groups)
        for each in groups:
            rows.require_every_group(each)
        sample = rows.estimating.sample
        models = [_core.refit(sample, *pair) for pair in zip(engines, groups, strict=True)]
    fits = [
        FusedFit(frame.spec, settings, Choice.of(fusion, model, rows), rows, fusion)
        for settings, fusion, model in zip(quantiles, fusions, models, strict=True)
    ]
    if first.loss == "logistic" and first.penalty != "ridge":
        _ = fits[0].refit  # names a group with only one outcome, whose odds ratio is infinite
    return fits


def _common_refinement(choices: list[list[list[int]]]) -> list[list[int]]:
    """Levels stay together only where every choice has them together."""
    refined = []
    for term in zip(*choices, strict=True):
        codes: dict[tuple[int, ...], int] = {}
        refined.append([codes.setdefault(level, len(codes)) for level in zip(*term, strict=True)])
    return refined
