"""A stored column as an analysis asks for it: without missing codes, and with its labels."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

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
    """A column of a file that stores types: Parquet, SPSS, Stata or SAS."""

    values: pd.Series
    labels: dict[Hashable, str] = field(default_factory=dict)  # by code
    ordered: bool = False
    missing: tuple[str, ...] = ()  # the codes that the file declares missing, and has blanked
    remark: Kind | None = None
    fault: str | None = None  # an error only if the column is needed


def convert(
    name: str, column: StoredColumn, request: Request
) -> tuple[pd.Series, ColumnReading, list[Remark]]:
    """The column's values, how it was read, and the remarks on that."""
    if column.fault:
        raise OrdfuseError(f"Column {name!r} has {column.fault}. Mend it, or leave the column out.")
    missing, order, is_text = request.missing(name), request.orders.get(name), request.is_text(name)
    values = _without_codes(column, missing).rename(name)
    remarks = request.remarks_on_missing(name, int(column.values.count() - values.count()))
    if column.remark:
        remarks.append(Remark(column.remark, name))
    levels = None if order is None or isinstance(order, str) else order
    codes: tuple[tuple[str, float], ...] = ()  # the number behind each label
    if column.labels and (levels is None or any(isinstance(level, str) for level in levels)):
        labelled = with_labels(
            values,
            column.labels,
            # An order that lists the levels says for itself which of them belong in it.
            ordered=levels is None and (order is not None or (column.ordered and not is_text)),
            as_levels=levels is not None or is_text,
            off_scale=request.off_scale_labels(name),
        )
        if levels is None and values.dtype.kind in "fiu" and labelled is not values:
            names = level_names(values, column.labels)
            codes = tuple((label, float(code)) for code, label in names.items())
        values = labelled
    elif is_text:
        values = values.astype("category")
        values = values.cat.remove_categories(list(filter(is_blank, values.cat.categories)))
    if levels is not None:
        values, respelt = _as_levels(name, values, levels)
        remarks += respelt
    return values, ColumnReading(name, (*missing, *column.missing), is_text, codes), remarks


def as_it_came(column: StoredColumn) -> pd.Series:
    """A column for an output, with its value labels."""
    if not column.labels:
        return column.values
    return with_labels(column.values, column.labels, ordered=False, as_levels=True)


def _as_levels(
    name: str, values: pd.Series, levels: Iterable[Hashable]
) -> tuple[pd.Series, list[Remark]]:
    """Values spelled as in `levels`. The others stay as they are, for the model to name."""
    codes, distinct = pd.factorize(values)
    seen = [as_level(value) for value in np.asarray(distinct)]
    counts = dict(zip(map(str, seen), np.bincount(codes[codes >= 0]).tolist(), strict=True))
    matched = match_levels(counts, levels)
    spelled = np.array([*(matched.get(str(value), value) for value in seen), None], object)
    remarks = Remark.on_spellings(name, matched, counts)
    return pd.Series(spelled[codes], name=name, dtype=object), remarks


def _without_codes(column: StoredColumn, missing: Sequence[str]) -> pd.Series:
    """The values, blank where the code or its label is in `missing`."""
    values = column.values
    if not missing or not all(map(pd.api.types.is_hashable, values.dropna()[:1])):  # lists
        return values
    seen = {as_level(value): value for value in values.dropna().unique()}
    gap_labels = meant_by(missing, column.labels.values())
    gaps = [seen[level] for level in meant_by(missing, seen)]
    gaps += [x for x in seen.values() if column.labels.get(x) in gap_labels and x not in gaps]
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_categories(gaps)
    if gaps and values.dtype == np.int64 and values.abs().max() >= EXACT_BELOW:
        values = values.astype("Int64")
    return values.mask(values.isin(gaps))
