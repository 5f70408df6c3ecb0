"""Records as plain values and back. Files, pickles and R's saved fits all hold this.

A document is `{"version": 3, "kind": ..., "records": [...]}`, with one record per quantile. A
record has the fields of its class, so renaming one takes a new version and a migration.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.model.data.columns import Coded
from ordfuse.results.comparison import ComparisonRecord
from ordfuse.results.fitted import Fitted
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord

VERSION = 3
_NOT_FINITE = "$number"  # JSON has no NaN or infinity
_UNSAVED = ("rows", "half")
_RECORDS: dict[str, type] = {
    "regression": RegressionRecord,
    "quantiles": RegressionRecord,
    "fused": FusedRecord,
    "fused_quantiles": FusedRecord,
    "comparison": ComparisonRecord,
}


def document(kind: str, records: Sequence[Fitted]) -> dict[str, Any]:
    """With the parts that have been computed, and without rows. Arrays stay arrays."""
    return {"version": VERSION, "kind": kind, "records": _plain(records)}


def records(content: Mapping[str, Any]) -> list[Any]:
    """Raises ValueError or LookupError for a document that is damaged."""
    found: list[Any] = _validator(content["kind"]).validate_python(content["records"])
    if not found:
        raise ValueError("it holds no model")
    for record in found:
        record.check()
    return found


@cache
def _validator(kind: str) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(list[_RECORDS[kind]])  # type: ignore[valid-type]


def rows_of(record: Fitted) -> dict[str, Any] | None:
    """What a pickle has beside its document."""
    if record.rows is None:
        return None
    rows: dict[str, Any] = _plain(
        {x: getattr(record.rows, x) for x in _names(record.rows) if x != "spec"}
    )
    return rows | {"half": getattr(record, "half", None)}


def with_rows(found: Sequence[Any], rows: Mapping[str, Any] | None) -> list[Any]:
    """The records of one document, which share the rows."""
    if rows is None:
        return list(found)
    frame = _frame(found[0].spec, **{name: x for name, x in rows.items() if name != "half"})
    return [attached(record, frame, rows["half"]) for record in found]


def attached(record: Any, frame: ModelFrame, half: Any = None) -> Any:
    if not isinstance(record, FusedRecord):
        return replace(record, rows=frame)
    parts = record.parts.copy()
    if isinstance(unmerged := parts.get("unmerged"), RegressionRecord):
        parts["unmerged"] = replace(unmerged, rows=frame)
    estimating = frame if half is None else frame.part(half, others=True)
    refit = replace(record.refit, rows=estimating.merged(record.groups))
    return replace(record, rows=frame, half=half, refit=refit, parts=parts)


def _frame(spec: ModelSpec, sources: Mapping[str, Any], **fields: Any) -> ModelFrame:
    columns = {name: Coded(**x) if isinstance(x, dict) else x for name, x in sources.items()}
    return ModelFrame(spec, sources=columns, **fields)


def _names(record: Any) -> list[str]:
    return [each.name for each in dataclasses.fields(record)]


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        unsaved = _UNSAVED if isinstance(value, Fitted) else ()
        value = {name: getattr(value, name) for name in _names(value) if name not in unsaved}
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def for_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist() if np.isfinite(value).all() else for_json(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else {_NOT_FINITE: str(value)}
    if isinstance(value, dict):
        return {key: for_json(each) for key, each in value.items()}
    return [for_json(each) for each in value] if isinstance(value, list) else value


def from_json(value: Any) -> Any:
    if isinstance(value, dict):
        if value.get(_NOT_FINITE) in ("nan", "inf", "-inf"):
            return float(value[_NOT_FINITE])
        return {key: from_json(each) for key, each in value.items()}
    return [from_json(each) for each in value] if isinstance(value, list) else value
