"""Several imputed tables as one, each below the last, so that they share their levels and cuts.

The layouts are those of mice (.imp), SPSS (Imputation_), SAS (_Imputation_) and Stata (_mi_m). A
table numbered 0 that still has its gaps is left out, but gives Stata's mlong its complete rows.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model.data.columns import Codes, Flags
from ordfuse.model.data.provenance import Remark
from ordfuse.model.data.table import Picker, Table
from ordfuse.model.limits import MAX_IMPUTATIONS

# What mice, SPSS, SAS, Stata and its ice call the number of a table.
TABLE_NUMBERS = (".imp", "Imputation_", "_Imputation_", "_mi_m", "_mj")
_ORIGINAL = ("0", "0.0", "Original data")  # the last is SPSS's label for 0
_TO_FLONG = "In Stata, run `mi convert flong` and save that."


def table_of(data: object, imputation: str | None = None, wanted: Picker | None = None) -> Table:
    """`data` is a table, a list of them, or one in which the column `imputation` numbers them."""
    if not isinstance(data, list | tuple):
        return Table(data, wanted) if imputation is None else _numbered(Table(data), imputation)
    if imputation is not None:
        raise OrdfuseError(Mention("imputation"), " numbers the tables in one, and this is a list.")
    _require_several(len(data))
    return _listed([Table(each, wanted) for each in data])


class _Stack(Table):
    """Imputed tables as one, with the first one's columns. It can only be read."""

    def __init__(
        self, first: Table, count: int, index: pd.Index, read: Callable[[str], pd.Series]
    ) -> None:
        vars(self).update(vars(first))
        self.imputations, self.index, self._read = count, index, read

    def series(self, name: str) -> pd.Series:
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


def _joined(name: str, tables: Sequence[Table]) -> pd.Series:
    """One column of all tables. Pandas would drop the order of levels that differ among them."""
    parts = [table.series(name) for table in tables]
    kinds = [part.dtype for part in parts]
    if any(getattr(kind, "ordered", False) for kind in kinds) and kinds != kinds[:1] * len(kinds):
        raise OrdfuseError(f"The imputed tables do not give {name!r} the same ordered levels.")
    return pd.concat(parts, ignore_index=True)


def _numbered(table: Table, name: str) -> Table:
    refuse_side_by_side(table, [x[3:] for x in table.names if x.startswith("_1_")])
    codes, labels = pd.factorize(table.series(name), sort=True)
    if codes.min(initial=0) < 0:
        raise OrdfuseError(f"{name!r} numbers the imputations, and is missing in some rows.")
    _require_several(len(labels))
    blocks: list[Codes] = np.split(
        np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]
    )
    names = labels.tolist()
    remarks = []
    if str(names[0]) in _ORIGINAL and _has_more_gaps(table, *blocks[:2]):
        (original, *blocks), names = blocks, names[1:]
        _require_several(len(blocks))
        _require_equal_sizes(list(map(len, blocks)), names)
        if len(original) > len(blocks[0]):
            blocks = _completed(table, name, original, blocks)
        else:
            remarks.append(Remark("original", "", (name,)))
    _require_equal_sizes(list(map(len, blocks)), names)
    rows = np.concatenate(blocks)
    stack = _Stack(table, len(blocks), table.index[rows], lambda x: table.series(x).iloc[rows])
    stack.reading = stack.reading.adding(remarks)
    return stack


def _completed(table: Table, name: str, original: Codes, blocks: list[Codes]) -> list[Codes]:
    """Each table's rows in Stata's style mlong, which keeps those without gaps in table 0."""
    if "_mi_id" in table and (numbers := pd.Index(table.series("_mi_id")))[original].is_unique:
        places = [numbers[original].get_indexer(numbers[block]) for block in blocks]
        if all(at.min() >= 0 and len(np.unique(at)) == len(at) for at in places):
            whole = [original.copy() for _ in blocks]
            for rows, imputed, block in zip(whole, places, blocks, strict=True):
                rows[imputed] = block
            return whole
    raise OrdfuseError(
        f"The table in which {name!r} is 0 has {len(original):,} rows, and the imputed ones only "
        f"{len(blocks[0]):,}, as in Stata's style mlong. Give each imputed table all of its rows. "
        + _TO_FLONG
    )


def refuse_unpooled(table: Table, named: Collection[str]) -> None:
    """Raises for imputed tables that would be fitted as one, with each row several times."""
    for name in (x for x in TABLE_NUMBERS if x in table and x not in named):
        if table.imputations == 1 and len(sizes := table.series(name).value_counts()) > 1:
            one = [", or pick one with ", Mention("subset", f"{name} == 1")]
            raise OrdfuseError(
                f"{name!r} numbers imputed tables, so rows are here several times. Pool them with ",
                Mention("imputation", name),
                *(one if sizes.nunique() == 1 else []),  # otherwise one table is not whole
                ".",
            )


def refuse_side_by_side(table: Table, with_gaps: Collection[str]) -> None:
    """Stata's style wide has the imputations of bmi in _1_bmi, _2_bmi and so on."""
    if imputed := [x for x in with_gaps if f"_1_{x}" in table and f"_2_{x}" in table]:
        raise OrdfuseError(
            f"The imputations of {listing(imputed)} are in columns such as '_1_{imputed[0]}', as "
            f"in Stata's style wide, which cannot be pooled. {_TO_FLONG} Then give ",
            Mention("imputation", "_mi_m"),
            ". To fit the complete rows alone, drop those columns.",
        )


def _has_more_gaps(table: Table, rows: Codes, others: Codes) -> bool:
    """Whether `rows` look like the table before imputation, which mice and SPSS number 0."""
    gaps = (table.series(name).isna().to_numpy() for name in table.names)
    return len(rows) != len(others) or any(x[rows].sum() > x[others].sum() for x in gaps)


def _require_several(count: int) -> None:
    if not 2 <= count <= MAX_IMPUTATIONS:
        raise OrdfuseError(
            f"Pooling takes from 2 to {MAX_IMPUTATIONS:,} imputed tables, not {count:,}."
        )


def _require_equal_sizes(sizes: Sequence[int], names: Sequence[object]) -> None:
    for name, size in zip(names, sizes, strict=True):
        if size != sizes[0]:
            raise OrdfuseError(
                f"The imputed tables {listing([names[0], name])} differ in their rows: they have "
                f"{sizes[0]:,} and {size:,}."
            )


def require_same(values: Codes | Flags, imputations: int, what: str) -> None:
    """`what` completes "The imputed tables differ in ..."."""
    if imputations > 1:
        by_table = values.reshape(imputations, -1)
        if (by_table != by_table[0]).any():
            raise OrdfuseError(f"The imputed tables differ in {what}.")
