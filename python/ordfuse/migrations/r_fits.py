"""R's fits of format 1, which held their table, options and coefficients, and no document."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordfuse.migrations.with_rows import with_estimate
from ordfuse.model import ModelFrame
from ordfuse.model.data.columns import natural_order
from ordfuse.model.data.labelled import level_names
from ordfuse.model.levels.bins import make_bins
from ordfuse.results import schema
from ordfuse.results.fusion import FusedRecord

Sent: TypeAlias = Mapping[str, Any]  # a list from R: inputs, a table or a column

_BLANK = "\0"  # marks a blank level, which would now be missing, until the model knows it
_OLD_FACTOR = {"states_reference": False, "names_ranges": False}  # so that it prints as it did


def upgraded(
    name: str,
    inputs: Sent,
    lams: Sequence[tuple[float | None, float]],
    offsets: pd.DataFrame,
    run: Callable[[str, Sent], Any],
) -> tuple[Sent, dict[str, Any]]:
    """Inputs that read today as they did then, and the document of their fit.

    Several λ can give one model, so each quantile keeps the one in `lams`. The response
    was sent less its `offsets`, which are missing in the rows that were not fitted.
    """
    table, options = inputs["table"], dict(inputs["options"] or {})
    if name == "fuse":
        options = {"loss": "quantile", "select": "ebic", "pairs": []} | options
        if options.get("lam") is not None and options["select"] == "cv":
            options["select"] = "aic"  # which is what then scored the path
    ordinal, bins = options.get("ordinal") or {}, dict(options.get("bins") or {})
    if not isinstance(ordinal, dict):
        ordinal = dict.fromkeys([ordinal] if isinstance(ordinal, str) else ordinal, "sorted")
    columns = dict(zip(table["names"], table["columns"], strict=True))
    for key, column in columns.items():
        if column["kind"] == "labelled" and key in bins:
            columns[key] = {"kind": "number", "values": column["values"]}
        elif column["kind"] == "labelled" and ordinal.get(key) == "sorted":
            values = pd.Series(np.asarray(column["values"], dtype=np.float64))
            names = level_names(values, dict(zip(column["codes"], column["labels"], strict=True)))
            columns[key] = _factor("ordered", values, list(names), list(names.values()))
            ordinal = {other: order for other, order in ordinal.items() if other != key}
        elif column["kind"] == "text":
            levels = sorted(column["levels"], key=natural_order)
            codes = [column["levels"].index(level) + 1 for level in levels]
            columns[key] = _factor("factor", column["values"], codes, levels)
    if "weights" in options and options.get("weight_kind") != "frequency":
        counted = np.asarray(columns[options["weights"]]["values"]) > 0
        for key in (key for key, rule in bins.items() if "quantiles" in str(rule)):
            numbers = np.asarray(columns[key]["values"], dtype=np.float64)[counted]
            bins[key] = list(make_bins(key, bins[key], numbers[~np.isnan(numbers)])[0])
    options |= {"ordinal": ordinal, "bins": bins}

    def with_columns(found: Iterable[Sent]) -> Sent:
        # Of columns that shared a name, the last was fitted.
        kept = {"names": list(columns), "columns": list(found)}
        return {**inputs, "options": options, "table": {**table, **kept}}

    fit = run(name, with_columns(map(_marked, columns.values())))
    moved = [factor for factor in fit.spec.factors.values() if factor.states_reference]
    if moved:  # the first level was then the reference, however thin
        options["reference"] = {x.name: x.declared[min(x.observed)] for x in moved}
        fit = run(name, with_columns(map(_marked, columns.values())))
    saved = {tau: lam for tau, lam in lams if not math.isnan(lam)}
    records = [
        replace(x, selection=replace(x.selection, lam=saved[x.tau])) if x.tau in saved else x
        for x in fit.records
    ]
    for key, offset in offsets.fillna(0.0).items():
        response = columns[fit.spec.response]["values"] + offset.to_numpy()
        columns[fit.spec.response] = {"kind": "number", "values": response}
        columns[key] = {"kind": "number", "values": offset.to_numpy()}
    terms = [{"text": key} for key in offsets]
    return with_columns(columns.values()), _as_then(schema.document(fit.kind, records), terms)


def with_steps(frame: ModelFrame) -> ModelFrame:
    """An ordinal's main effect then had steps even where its interactions had levels."""
    factors = {name: replace(x, is_crossed=False) for name, x in frame.spec.factors.items()}
    return replace(frame, spec=replace(frame.spec, variables=frame.spec.variables | factors))


def as_saved(fit: Any, coefficients: ArrayLike) -> object:
    """Where a fit made today differs in its estimates alone, the saved ones hold."""
    record, saved = fit.record, np.nan_to_num(np.atleast_1d(np.asarray(coefficients, np.float64)))
    merged = record.refit if isinstance(record, FusedRecord) else record
    today = merged.estimate.coef
    if saved.shape != today.shape or np.allclose(saved, today, 1e-6, 0):
        return fit
    merged = with_estimate(replace(merged, estimate=replace(merged.estimate, coef=saved), parts={}))
    return type(fit)(replace(record, refit=merged) if isinstance(record, FusedRecord) else merged)


def _factor(kind: str, values: ArrayLike, codes: Sequence[float], levels: list[str]) -> Sent:
    places = pd.Index(codes, dtype=np.float64).get_indexer(pd.Index(np.asarray(values)))
    return {"kind": kind, "values": np.where(places < 0, np.nan, places + 1.0), "levels": levels}


def _marked(column: Sent) -> Sent:
    if "levels" not in column:
        return column
    return {**column, "levels": [x if x.strip() else _BLANK + x for x in column["levels"]]}


def _as_then(value: Any, offsets: Sequence[Sent]) -> Any:
    """Any part of a document, with its blank levels unmarked and its specs' offsets filled in."""
    if isinstance(value, dict):
        fields = {key: _as_then(each, offsets) for key, each in value.items()}
        fields |= {"offsets": offsets} if offsets and "offsets" in value else {}
        return fields | _OLD_FACTOR if value.get("kind") == "factor" else fields
    if isinstance(value, list):
        return [_as_then(each, offsets) for each in value]
    return value.removeprefix(_BLANK) if isinstance(value, str) else value
