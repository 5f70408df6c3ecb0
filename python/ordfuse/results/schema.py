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
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ordfuse.model import ModelFrame
from ordfuse.model.data.columns import Coded, Floats
from ordfuse.results.comparison import ComparisonRecord
from ordfuse.results.fitted import Fitted
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord

# A document or a record as plain values. Nothing is known of them until `records` has checked it.
Fields: TypeAlias = dict[str, Any]
_Record = TypeVar("_Record", bound=Fitted)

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


def document(kind: str, records: Sequence[Fitted]) -> Fields:
    """With the parts that have been computed, and without rows. Arrays stay arrays."""
    contents: Any = _plain(records)
    for content in contents:  # a refit's levels are stored once, with those of its merged fit
        if (
            "refit" in content
            and content["refit"]["spec"]["variables"] == content["spec"]["variables"]
        ):
            del content["refit"]["spec"]["variables"]
    return {"version": VERSION, "kind": kind, "records": contents}


def records(content: Mapping[str, Any]) -> list[Any]:
    """Raises ValueError or LookupError for a document that is damaged."""
    for record in (record for record in content["records"] if "refit" in record):
        record["refit"]["spec"].setdefault("variables", record["spec"]["variables"])
    fits: list[Any] = _validator(str(content["kind"])).validate_python(content["records"])
    if not fits:
        raise ValueError("it holds no model")
    for record in fits:
        record.check()
    return fits


@cache
def _validator(kind: str) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(list[_RECORDS[kind]])  # type: ignore[valid-type]


def rows_of(record: Fitted) -> Fields | None:
    """What a pickle has beside its document."""
    if record.rows is None:
        return None
    names = (each.name for each in dataclasses.fields(record.rows) if each.name != "spec")
    rows = {name: _plain(getattr(record.rows, name)) for name in names}
    return rows | {"half": getattr(record, "half", None)}


def with_rows(fits: Sequence[_Record], rows: Fields | None) -> list[_Record]:
    """The records of one pickle, with the rows that they share."""
    if rows is None:
        return list(fits)
    fields, sources = dict(rows), rows["sources"].items()
    fields["sources"] = {name: Coded(**x) if isinstance(x, dict) else x for name, x in sources}
    half = fields.pop("half")
    frame = ModelFrame(fits[0].spec, **fields)
    return [attached(record, frame, half) for record in fits]


def attached(record: _Record, frame: ModelFrame, half: Floats | None = None) -> _Record:
    if not isinstance(record, FusedRecord):
        return replace(record, rows=frame)
    parts = record.parts.copy()
    if isinstance(unmerged := parts.get("unmerged"), RegressionRecord):
        parts["unmerged"] = replace(unmerged, rows=frame)
    estimating = frame if half is None else frame.part(half, others=True)
    refit = replace(record.refit, rows=estimating.merged(record.groups))
    return replace(record, rows=frame, half=half, refit=refit, parts=parts)


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        unsaved = _UNSAVED if isinstance(value, Fitted) else ()
        names = (each.name for each in dataclasses.fields(value) if each.name not in unsaved)
        value = {name: getattr(value, name) for name in names}
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def for_json(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.tolist() if np.isfinite(value).all() else for_json(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else {_NOT_FINITE: str(value)}
    if isinstance(value, dict):
        return {key: for_json(each) for key, each in value.items()}
    return [for_json(each) for each in value] if isinstance(value, list) else value


def from_json(fields: Fields) -> object:
    """The `object_hook` that undoes `for_json`."""
    number = fields.get(_NOT_FINITE)
    return float(number) if number in ("nan", "inf", "-inf") else fields
