"""Fits of format 1 that came with their rows. What they did not keep is computed from those."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ordfuse import _core
from ordfuse.migrations.format_2 import with_todays_fields
from ordfuse.migrations.halves import old_half
from ordfuse.model import ModelFrame
from ordfuse.model.data.columns import Floats
from ordfuse.results import schema
from ordfuse.results.fitted import family_of
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord


def regression(content: Mapping[str, object], frame: ModelFrame | None) -> RegressionRecord:
    record: RegressionRecord = opened("regression", content)
    if frame is None:
        return record
    frame = replace(frame, spec=record.spec)
    if record.estimate.separation is not None:  # which rows were separated was not kept
        (engine,) = _core.fit(frame.engine, [{"family": family_of(record.settings)}])
        return RegressionRecord.of(engine, frame, record.settings, record.origin)
    return with_estimate(replace(record, rows=frame))


def fused(content: Mapping[str, object], frame: ModelFrame | None) -> FusedRecord:
    record: FusedRecord = opened("fused", content)
    if frame is None:
        return record
    frame = replace(frame, spec=record.spec)
    half = old_half(frame, record.settings.seed) if record.is_split else None
    record = schema.attached(record, frame, half)
    ridge = None
    if record.is_smoothed and record.selection.lam is not None:
        weights = np.nan_to_num(record.penalized.weights, posinf=0)
        ridge = 2 * frame.case_weights.sum() * record.selection.lam * weights
    terms = zip(record.merged_spec.terms, record.roles, strict=True)
    steps = sum(term.width for term, role in terms if role != "fixed")
    refit = with_estimate(replace(record.refit, spec=record.refit.frame.spec), ridge=ridge)
    return replace(record, selection=replace(record.selection, steps=steps), refit=refit)


def opened(kind: str, content: Mapping[str, object]) -> Any:
    return schema.records({"kind": kind, "records": [with_todays_fields(content)]})[0]


def with_estimate(record: RegressionRecord, ridge: Floats | None = None) -> RegressionRecord:
    """The record with the loss that its coefficients have on its rows."""
    ridge = record.estimate.ridge if ridge is None else ridge
    estimate = replace(record.estimate, loss=record.engine.summed_loss(), ridge=ridge)
    return replace(record, estimate=estimate)
