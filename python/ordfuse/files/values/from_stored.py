"""A stored column as an analysis asks for it: without missing codes, and with its labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.files.request import Request
from ordfuse.model.data.columns import EXACT_BELOW, as_level
from ordfuse.model.data.labelled import level_names, with_labels
from ordfuse.model.data.labels import is_blank, match_levels, meant_by
from ordfuse.model.data.provenance import ColumnReading, Kind, Remark


@dataclass
class StoredColumn:
    """`fault` matters only if the column is needed."""

    values: pd.Series[Any]
    labels: dict[Any, str] = field(default_factory=dict)
    ordered: bool = False
    missing: tuple[str, ...] = ()  # the codes that the file declares missing, and has blanked
    remark: Kind | None = None
    fault: str | None = None


def convert(
    name: str, column: StoredColumn, request: Request
) -> tuple[pd.Series[Any], ColumnReading, list[Remark]]:
    if column.fault:
        raise OrdfuseError(f"Column {name!r} has {column.fault}. Mend it, or leave the column out.")
    missing, order = request.missing(name), request.levels.get(name)
    values = _without(column, missing).rename(name)
    remarks = request.on_missing(name, int(column.values.count() - values.count()))
    remarks += [Remark(column.remark, name)] if column.remark else []
    listed = None if order is None or isinstance(order, str) else order
    codes: tuple[tuple[str, float], ...] = ()
    if column.labels and (listed is None or any(isinstance(level, str) for level in listed)):
        # An order that lists the levels says for itself which of them belong in it.
        ranked = order is not None or (column.ordered and not request.is_text(name))
        as_levels = listed is not None or request.is_text(name)
        settings = {"ordered": listed is None and ranked, "as_levels": as_levels}
        labelled = with_labels(values, column.labels, off_scale=request.aside(name), **settings)
        if listed is None and values.dtype.kind in "fiu" and labelled is not values:
            names = level_names(values, column.labels)
            codes = tuple((label, float(code)) for code, label in names.items())
        values = labelled
    elif request.is_text(name):
        values = values.astype("category")
        values = values.cat.remove_categories(list(filter(is_blank, values.cat.categories)))
    if listed is not None:
        places, seen = pd.factorize(values)
        texts = [str(as_level(value)) for value in np.asarray(seen)]
        matched, rows = match_levels(texts, listed), np.bincount(places[places >= 0]).tolist()
        remarks += Remark.on_spellings(name, matched, dict(zip(texts, rows, strict=True)))
        # The other values stay as they are, for the model to name.
        spelled = [matched.get(str(x), x) for x in map(as_level, np.asarray(seen))]
        values = pd.Series(np.array([*spelled, None], object)[places], name=name, dtype=object)
    how = ColumnReading(name, (*missing, *column.missing), request.is_text(name), codes)
    return values, how, remarks


def pass_along(column: StoredColumn) -> pd.Series[Any]:
    if not column.labels:
        return column.values
    return with_labels(column.values, column.labels, ordered=False, as_levels=True)


def _without(column: StoredColumn, missing: Sequence[str]) -> pd.Series[Any]:
    """Blank the values whose code or label is in `missing`."""
    values = column.values
    if not missing or not all(map(pd.api.types.is_hashable, values.dropna()[:1])):  # lists
        return values
    seen = {as_level(value): value for value in values.dropna().unique()}
    worded = meant_by(missing, column.labels.values())
    gaps = [seen[level] for level in meant_by(missing, seen)]
    gaps += [x for x in seen.values() if column.labels.get(x) in worded and x not in gaps]
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_categories(gaps)
    if gaps and values.dtype == np.int64 and values.abs().max() >= EXACT_BELOW:
        values = values.astype("Int64")
    return values.mask(values.isin(gaps))
