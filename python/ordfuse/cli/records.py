"""Results as the objects that --json prints.

Tables are lists of rows, and a number that is missing or infinite is `null`. With several
quantiles, `groups`, `coef` and `loss` have one entry for each, and tables have a `tau`.

- Every fit: `formula`, `nobs`, `rows_left_out`, `missing`, `design`, `notes`, `fit`, and
  `coefficients` unless there are no standard errors. `--effects` adds `trend_tests` and
  `equal_slopes`, and `--averages` and `--subgroups` keys of those names.
- `fuse` also: `groups`, `group_effects`, `lack_of_fit`, `headline`, `shapes`, `effects` and
  `boundaries`; on request `methods` and `stability`.
- The regressions also: `coef`, `loss`, `findings`, and on request `effects`.
- `compare`: `table`. `describe`: `sizes`, `table` and `numbers`. `predict`: `predictions`.
  `validate`: `figures`, `lift` and `by_level`. `crosscheck`: `ok` and `table`. All these have
  `notes`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelSpec

if TYPE_CHECKING:
    from ordfuse import FusedFit, FusedQuantiles, Quantiles, Regression

    Merged: TypeAlias = FusedFit | FusedQuantiles
    Unmerged: TypeAlias = Regression | Quantiles


def fused(fit: Merged) -> dict[str, object]:
    """With several quantiles, `groups` has one entry per quantile and tables have a `tau`."""
    return _rows_used(fit.spec) | {
        "groups": fit.groups,
        "group_effects": fit.group_effects(),
        "lack_of_fit": fit.lack_of_fit,
        "headline": fit.headline(),
        "shapes": fit.shapes(),
        "effects": fit.effects(),
        "boundaries": fit.boundaries(),
        "coefficients": fit.tidy(),
        "fit": fit.glance(),
    }


def regression(fit: Unmerged) -> dict[str, object]:
    """Where the data give no standard errors, `coefficients` is absent and a note says why."""
    record = _rows_used(fit.spec) | {
        "coef": fit.coef.to_dict(),
        "loss": fit.loss,
        "fit": fit.glance(),
    }
    try:
        record["coefficients"] = fit.tidy()
    except OrdfuseError as error:
        record["notes"] = [*fit.spec.notes(), str(error)]
    fields = ("kind", "message", "remedy", "rows")
    return record | {"findings": [{x: getattr(item, x) for x in fields} for item in fit.findings()]}


def tests(fit: Merged | Unmerged) -> dict[str, pd.DataFrame]:
    """The tests that apply. A fit without standard errors has none, and its summary says why."""
    tables = {}
    with suppress(OrdfuseError):
        tables["trend_tests"] = fit.trend_tests()
        if hasattr(fit, "test_equal_slopes"):
            tables["equal_slopes"] = fit.test_equal_slopes()
    return {name: table for name, table in tables.items() if len(table)}


def _rows_used(spec: ModelSpec) -> dict[str, object]:
    return {
        "formula": spec.formula,
        "nobs": spec.nobs,
        "rows_left_out": spec.dropped_rows,
        "missing": spec.dropped,
        "design": spec.tally and vars(spec.tally),
        "notes": spec.notes(),
    }


def plain(value: object) -> object:
    """Strict JSON values. A table is a list of rows, and what is not finite is null."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return None if value is pd.NA else value
