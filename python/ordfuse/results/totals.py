"""The cases and the time at risk at each level, as a paper's table has them beside its effects."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.results.fields import Matrix

# Per factor, a row for each of `all_levels`. Its columns are the sums of cases and of sizes,
# and the same with any sampling weights. A row's size is its time at risk, or its trials, or 1.
Totals: TypeAlias = dict[str, Matrix]
WHOLE = ""  # in place of a factor, for one row of all levels


def has_cases(spec: ModelSpec) -> bool:
    return spec.outcome not in ("number", "amount")


def totals_of(frame: ModelFrame) -> Totals:
    """Over imputed tables they are means. A model without cases or exposure has none."""
    spec, cases = frame.spec, frame.response
    if not (has_cases(spec) or spec.exposure):
        return {}
    cases = cases if frame.trials is None else cases * frame.trials
    sizes = frame.time_at_risk if frame.trials is None else frame.trials
    sizes = np.ones(frame.rows) if sizes is None else sizes
    is_sampled = frame.weights is not None and not frame.frequency
    both = [frame.repeats, frame.weights] if is_sampled else [frame.repeats]
    columns = [x if weights is None else x * weights for weights in both for x in (cases, sizes)]
    sums = {WHOLE: np.array([[column.sum()] for column in columns])}
    for name, factor in spec.factors.items():
        codes = frame.codes(name).astype(np.intp)
        sums[name] = np.array([np.bincount(codes, x, len(factor.all_levels)) for x in columns])
    return {name: x[[0, 1, -2, -1]].T / spec.imputations for name, x in sums.items()}


def check_totals(totals: Totals, spec: ModelSpec) -> None:
    shapes = {WHOLE: (1, 4)} | {name: (len(x.all_levels), 4) for name, x in spec.factors.items()}
    found = {name: x.shape for name, x in totals.items() if np.isfinite(x).all()}
    if totals and found != shapes:
        raise ValueError("its totals do not match its levels")
