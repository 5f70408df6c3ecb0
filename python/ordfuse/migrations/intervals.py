"""Format 2 as format 3. Its merged effects had conditional intervals, and its ordinals no shapes.

A pickle with its rows computes today's from them. Without rows, the saved unmerged estimate and
covariance give nearly the same.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ordfuse import _core
from ordfuse.results import schema
from ordfuse.results.fields import field_of
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.levels import level_scores
from ordfuse.results.regression import Covariance


def from_format_2(document: Mapping[str, Any]) -> dict[str, Any]:
    upgrade = _renewed if document.get("rows") is None else _without_parts
    return {
        **document,
        "version": 3,
        "records": [upgrade(with_todays_fields(x)) for x in document["records"]],
    }


def with_todays_fields(content: Any) -> Any:
    """Any part of a record of format 2, with its covariances, bands and selection renamed."""
    if isinstance(content, list) and content and isinstance(content[0], dict):
        return [with_todays_fields(each) for each in content]
    if not isinstance(content, dict):
        return content
    fields = {
        x: each if x in ("spec", "settings") else with_todays_fields(each)
        for x, each in content.items()
    }
    if "blind" in fields and "stretch" in fields:
        fields["nonestimable"] = fields.pop("blind")
    if "penalized_pilot" in fields:
        fields |= {name: None for name in ("lam", "score") if math.isnan(fields[name])}
    if "root" not in fields or "df" not in fields:
        return fields
    # A pooled root ended in one column for each imputed table.
    root, tables = np.array(fields.pop("root"), ndmin=2), fields.pop("imputations", 1)
    within, between = np.hsplit(root, [root.shape[1] - tables * (tables > 1)])
    blind, floor = (
        root[:, :0] if x is None else x
        for x in (fields.pop("blind", None), fields.pop("floor", None))
    )
    renamed = {"nonestimable": blind, "floor": floor, "bread": fields.pop("curvature", None)}
    return fields | renamed | {"within": within, "between": between}


def _without_parts(content: Mapping[str, Any]) -> Mapping[str, Any]:
    """Parts that were computed then need not match those that are computed now."""
    refit = {"refit": _without_parts(content["refit"])} if "refit" in content else {}
    return {name: x for name, x in content.items() if name != "parts"} | refit


def _renewed(content: Mapping[str, Any]) -> Mapping[str, Any]:
    parts = dict(content.get("parts", {}))
    if "covariance" not in (saved := parts.get("evidence", {})):
        return content
    # The saved covariance is read, and checked, in the place of the refit's own.
    refit = {**content["refit"], "parts": {"covariance": parts.pop("evidence")["covariance"]}}
    readable = {**content, "parts": parts, "refit": refit}
    (fit,) = schema.records({"kind": "fused", "records": [readable]})
    usual: Covariance = fit.refit.covariance
    try:
        found = _core.renewed(_layout(fit), fit.unmerged.covariance, usual, fit.for_selection)
    except _core.Refusal as refused:  # the model still predicts, and says why it has no intervals
        return {**content, "parts": parts | {"evidence": refused.args[0]}}
    except Exception as error:  # the engine's word for a setting that it does not know
        raise ValueError(error) from error
    renewed = {x: field_of(found["covariance"][x]) for x in ("within", "between", "shift")}
    # Unordered factors were not tested.
    untested = sum(x.width - y.width for x, y in fit.merging_terms if x.kind == "nominal")
    parts["evidence"] = {
        "lack_of_fit": math.nan if untested else saved["lack_of_fit"],
        "untested": untested,
        "dropped": [(term, overall) for term, overall, _ in saved["dropped"]],
        "shapes": found["shapes"],
        "covariance": asdict(replace(usual, **renewed)),
    }
    return {**content, "parts": parts}


def _layout(fit: FusedRecord) -> dict[str, Any]:
    unmerged, by_name = fit.unmerged, fit.for_selection
    has_error = ~unmerged.aliased
    has_error &= np.abs(unmerged.covariance.nonestimable).max(axis=1, initial=0) <= 1
    columns, kept = [], []
    for at, (term, role) in enumerate(zip(fit.spec.terms, fit.roles, strict=True)):
        groups, is_full = list(fit.groups[at]), term.kind == "nominal" and bool(term.coding.full)
        weights = by_name["terms"][at].get("penalty_weights") or [1.0] * term.width
        for step, source in enumerate(range(term.columns.start, term.columns.stop)):
            factor = 0.0 if role == "fixed" else weights[step]
            column: dict[str, Any] = {"term": at, "role": role, "source": source, "step": step}
            column["factor"] = 0.0 if role == "nominal" else factor
            column["is_constant"] = term.kind == "intercept" or is_full
            columns.append(column | {"sign": 0, "has_error": bool(has_error[source])})
            kept.append(groups.index(groups[step + 1]) == step + 1)
    return {
        "columns": columns,
        "kept": kept,
        "groups": [list(groups) for groups in fit.groups],
        "rows": [term.factors[0].counts if term.factors else () for term in fit.spec.terms],
        "numberings": level_scores(fit),
        "size": fit.spec.nobs,
        "coef": fit.refit.estimate.coef.tolist(),
        "is_shrunken": fit.refit.estimate.shrunken,
        "unmerged_coef": unmerged.estimate.coef.tolist(),
    }
