"""Several imputed tables as one, each below the last, so that they share their levels and cuts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model.limits import MAX_IMPUTATIONS
from ordfuse.model.provenance import Remark
from ordfuse.model.table import Picker, Table


def table_of(data: Any, imputation: str | None = None, wanted: Picker | None = None) -> Table:
    """`data` is a table, a list of them, or one in which the column `imputation` numbers them."""
    if not isinstance(data, list | tuple):
        return Table(data, wanted) if imputation is None else _numbered(Table(data), imputation)
    if imputation is not None:
        raise OrdfuseError(Mention("imputation"), " numbers the tables in one, and this is a list.")
    _require_several(len(data))
    return _listed([Table(each, wanted) for each in data])


class _Stack(Table):
    """It has the first table's columns, and is only read."""

    def __init__(
        self, first: Table, count: int, index: pd.Index[Any], read: Callable[[str], pd.Series[Any]]
    ) -> None:
        vars(self).update(vars(first))
        self.imputations, self.index, self._read = count, index, read

    def series(self, name: str) -> pd.Series[Any]:
        self.require(name)
        return self._read(name)


def _listed(tables: Sequence[Table]) -> Table:
    _require_equal_sizes([len(table.index) for table in tables], range(1, len(tables) + 1))
    first = tables[0].index
    for number, table in enumerate(tables, 1):
        # Tables that were cut from one long table have no label in common.
        if not table.index.equals(first) and table.index.isin(first).any():
            raise OrdfuseError(
                f"The imputed tables 1 and {number} differ in their rows, or in the rows' order."
            )
    by_table = {number: pd.Series(index=x.index, dtype=bool) for number, x in enumerate(tables, 1)}
    index = pd.concat(by_table, names=["imputation"]).index
    return _Stack(tables[0], len(tables), index, lambda name: _joined(name, tables))


def _joined(name: str, tables: Sequence[Table]) -> pd.Series[Any]:
    """Left to pandas, levels that differ between the tables would lose their order."""
    parts = [table.series(name) for table in tables]
    kinds = [part.dtype for part in parts]
    if any(getattr(kind, "ordered", False) for kind in kinds) and kinds != kinds[:1] * len(kinds):
        raise OrdfuseError(f"The imputed tables do not give {name!r} the same ordered levels.")
    return pd.concat(parts, ignore_index=True)


def _numbered(table: Table, name: str) -> Table:
    codes, labels = pd.factorize(table.series(name), sort=True)
    if codes.min(initial=0) < 0:
        raise OrdfuseError(f"{name!r} numbers the imputations, and is missing in some rows.")
    _require_several(len(labels))
    blocks = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    names = labels.tolist()
    if is_original := str(names[0]) in ("0", "0.0") and _has_more_gaps(table, *blocks[:2]):
        blocks, names = blocks[1:], names[1:]
        _require_several(len(blocks))
    _require_equal_sizes(list(map(len, blocks)), names)
    rows = np.concatenate(blocks)
    stack = _Stack(table, len(blocks), table.index[rows], lambda x: table.series(x).iloc[rows])
    stack.reading = stack.reading.adding([Remark("original", "", (name,))] * is_original)
    return stack


def _has_more_gaps(table: Table, rows: NDArray[np.intp], others: NDArray[np.intp]) -> bool:
    """mice, SPSS and Stata write the table before imputation as number 0."""
    gaps = (table.series(name).isna().to_numpy() for name in table.names)
    return len(rows) != len(others) or any(x[rows].sum() > x[others].sum() for x in gaps)


def _require_several(count: int) -> None:
    if not 2 <= count <= MAX_IMPUTATIONS:
        raise OrdfuseError(
            f"Pooling takes from 2 to {MAX_IMPUTATIONS:,} imputed tables, not {count:,}."
        )


def _require_equal_sizes(sizes: Sequence[int], names: Sequence[Any]) -> None:
    for name, size in zip(names, sizes, strict=True):
        if size != sizes[0]:
            raise OrdfuseError(
                f"The imputed tables {listing([names[0], name])} differ in their rows: they have "
                f"{sizes[0]:,} and {size:,}."
            )


def require_same(values: NDArray[Any], imputations: int, what: str) -> None:
    """`what` completes "The imputed tables differ in ..."."""
    if imputations > 1:
        by_table = values.reshape(imputations, -1)
        if (by_table != by_table[0]).any():
            raise OrdfuseError(f"The imputed tables differ in {what}.")
