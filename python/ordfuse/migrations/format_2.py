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
from ordfuse.results.schema import Fields
from ordfuse.results.steering import for_engine


def from_format_2(document: Fields) -> Fields:
    upgrade = _renewed if document.get("rows") is None else _without_parts
    records = [upgrade(with_todays_fields(record)) for record in document["records"]]
    return document | {"version": 3, "records": records}


def with_todays_fields(record: Mapping[str, Any]) -> Fields:
    """A record of format 2, with the fields of its parts and of its selection renamed."""
    parts = {name: _part(part) for name, part in record.get("parts", {}).items()}
    record = {**record, "parts": parts}
    if selection := record.get("selection"):
        unknown = {name: None for name in ("lam", "score") if math.isnan(selection[name])}
        record |= {"selection": selection | unknown, "refit": with_todays_fields(record["refit"])}
    return record


def _part(part: Any) -> object:
    match part:
        case {"estimate": _}:  # the unmerged regression
            return with_todays_fields(part)
        case {"covariance": covariance}:  # the evidence, or that of all quantiles
            return part | {"covariance": _part(covariance)}
        case [{"stretch": _}, *_]:
            return [band | {"nonestimable": band["blind"]} for band in part]
        case {"root": _, "df": _}:
            # A pooled root ended in one column for each imputed table.
            root, tables = np.array(part["root"], ndmin=2), part.get("imputations", 1)
            within, between = np.hsplit(root, [-tables if tables > 1 else root.shape[1]])
            renamed = {"within": within, "between": between, "bread": part.get("curvature")}
            for name, old in (("nonestimable", "blind"), ("floor", "floor")):
                renamed[name] = root[:, :0] if part.get(old) is None else part[old]
            return part | renamed
    return part


def _without_parts(content: Fields) -> Fields:
    """Parts that were computed then need not match those that are computed now."""
    refit = {"refit": _without_parts(content["refit"])} if "refit" in content else {}
    return {name: x for name, x in content.items() if name != "parts"} | refit


def _renewed(content: Fields) -> Fields:
    """A merged record with today's evidence, from the covariances that it saved."""
    parts = dict(content["parts"])
    if "covariance" not in (saved := parts.get("evidence", {})):
        return content
    # The saved covariance is read, and checked, in the place of the refit's own.
    refit = {**content["refit"], "parts": {"covariance": parts.pop("evidence")["covariance"]}}
    readable = {**content, "parts": parts, "refit": refit}
    (fit,) = schema.records({"kind": "fused", "records": [readable]})
    usual, settings = fit.refit.covariance, for_engine(fit.spec, fit.settings)
    try:
        today = _core.renewed(_layout(fit, settings), fit.unmerged.covariance, usual, settings)
    except _core.Refusal as refused:  # the model still predicts, and says why it has no intervals
        return {**content, "parts": parts | {"evidence": refused.args[0]}}
    except Exception as error:  # the engine's word for a setting that it does not know
        raise ValueError(error) from error
    renewed = {x: field_of(today["covariance"][x]) for x in ("within", "between", "shift")}
    # Unordered factors were not tested.
    untested = sum(x.width - y.width for x, y in fit.merging_terms if x.kind == "nominal")
    parts["evidence"] = {
        "lack_of_fit": math.nan if untested else saved["lack_of_fit"],
        "untested": untested,
        "dropped": [(term, overall) for term, overall, _ in saved["dropped"]],
        "shapes": today["shapes"],
        "covariance": asdict(replace(usual, **renewed)),
    }
    return {**content, "parts": parts}


def _layout(fit: FusedRecord, settings: _core.Settings) -> Fields:
    unmerged = fit.unmerged
    has_error = ~np.array(unmerged.estimate.aliased)
    has_error &= np.abs(unmerged.covariance.nonestimable).max(axis=1, initial=0) <= 1
    columns, kept = [], []
    for at, (term, role) in enumerate(zip(fit.spec.terms, fit.roles, strict=True)):
        groups, is_full = list(fit.groups[at]), term.kind == "nominal" and bool(term.coding.full)
        weights = settings["terms"][at].get("penalty_weights") or [1.0] * term.width
        for step, source in enumerate(range(term.columns.start, term.columns.stop)):
            column: Fields = {"term": at, "role": role, "source": source, "step": step}
            column["factor"] = 0.0 if role in ("fixed", "nominal") else weights[step]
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
        "unmerged_coef": unmerged.estimate.coef.tolist(),
    }
