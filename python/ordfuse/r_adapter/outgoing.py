"""Results for R. Each is tagged with its kind, so that R need not guess."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd


def to_r(value: object) -> dict[str, object]:
    """What has no counterpart in R goes as it is."""
    match value:
        case pd.DataFrame():
            return {
                "kind": "table",
                "names": [str(name) for name in value.columns],
                "columns": [_column(column) for _, column in value.items()],
                "rows": _column(value.index.to_series()),
            }
        case pd.Series():
            return {"kind": "named", "column": _column(value), "names": list(map(str, value.index))}
        case Mapping():
            items = [to_r(item) for item in value.values()]
            return {"kind": "list", "items": items, "names": [str(name) for name in value]}
        case list() if value and all(isinstance(item, str) for item in value):
            return {"kind": "as is", "value": value}
        case list():
            return {"kind": "list", "items": [to_r(item) for item in value]}
        case Real() if not isinstance(value, bool):  # R's integers end at 2^31
            return {"kind": "as is", "value": float(value)}
    return {"kind": "as is", "value": value}


def _column(series: pd.Series) -> dict[str, object]:
    if series.dtype.kind in "fiub":
        kind = {"f": "number", "b": "logical"}.get(series.dtype.kind, "integer")
        return {"kind": kind, "values": series.to_numpy(np.float64, na_value=np.nan)}
    if series.dtype == object and any(isinstance(cell, tuple) for cell in series):
        cells = (cell if isinstance(cell, tuple) else () for cell in series)
        return {"kind": "list", "items": [_column(pd.Series(x, dtype=object)) for x in cells]}
    kind = "text"
    if isinstance(series.dtype, pd.CategoricalDtype):
        kind = "ordered" if series.dtype.ordered else "factor"
        codes, levels = series.cat.codes.to_numpy(), series.cat.categories
    else:
        codes, levels = pd.factorize(series)
    values = np.where(codes < 0, np.nan, codes + 1.0)
    return {"kind": kind, "values": values, "levels": [str(level) for level in levels]}
