"""The rows of a subpopulation. Imputed tables each have their own, as in mice."""

from __future__ import annotations

import numpy as np

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.columns import Coded, Column, Flags, Floats, unknown_rows
from ordfuse.model.data.table import Table
from ordfuse.model.formula.expression import Expression
from ordfuse.model.levels.orders import Orders, orders_of
from ordfuse.model.levels.tidying import compared_labels, learn_columns


def subset_condition(text: str) -> Expression:
    condition = Expression(text, is_column=False)
    if not condition.columns:
        raise OrdfuseError(Mention("subset", text), " uses no column of the table.")
    return condition


class Subset:
    """A condition on rows. One that meets it in any imputed table is kept in all, for one size."""

    def __init__(self, text: str, table: Table, orders: Orders) -> None:
        self._option, self._tables = Mention("subset", text), table.imputations
        condition = subset_condition(text)
        known = compared_labels([condition]) | orders.spellings(condition.ranked)
        columns = learn_columns(table, condition.columns, known)[0]
        self.found = orders.found({name: columns[name] for name in condition.ranked})
        columns = self.found.attached(columns, condition.ranked)
        self.orders = orders_of(columns)
        unknown = condition.missing(columns, np.ones(len(table.index), dtype=np.bool_))
        result = condition.evaluate({name: column[~unknown] for name, column in columns.items()})
        values = result.codes if isinstance(result, Coded) else result
        condition.finite_range(values.astype(np.float64, copy=False))
        if not np.isin(values, (0, 1)).all():
            example = Mention("subset", "age >= 40")
            raise OrdfuseError(
                Mention("subset"), " must be true or false in each row, as ", example, " is."
            )
        self._holds = ~unknown
        self._holds[~unknown] = values == 1
        if not self._holds.any():
            raise OrdfuseError(self._option, " holds in no row.")
        self._kept = np.tile(self._holds.reshape(self._tables, -1).any(axis=0), self._tables)
        self.possible: Flags = self._kept | unknown  # the rows that are not ruled out
        # By column, the rows in which its gap leaves the condition unknown.
        self.gaps = {
            name: gaps & unknown & ~self._kept
            for name, column in columns.items()
            if (gaps := unknown_rows(column)) is not None
        }

    def with_stand_ins(self, columns: dict[str, Column]) -> dict[str, Column]:
        """A row outside takes its values from a table in which it is inside.

        Its own might not suit the model, as x = 0 would not suit log(x) with the subset x > 0.
        """
        if np.array_equal(self._kept, self._holds):
            return columns
        holds = self._holds.reshape(self._tables, -1)
        places = np.arange(holds.size).reshape(holds.shape)
        stand_ins = places[0] + holds.argmax(axis=0) * holds.shape[1]
        rows = np.where(self._kept & ~self._holds, np.tile(stand_ins, self._tables), places.ravel())
        return {name: column[rows] for name, column in columns.items()}

    def by_table(self, rows: Flags, weights: Floats | None) -> Flags | None:
        """Which of these rows are inside in their own table; None if all are."""
        inside = self._holds[rows]
        if inside.all():
            return None
        counting = inside if weights is None else inside & (weights > 0)
        if empty := int((~counting.reshape(self._tables, -1).any(axis=1)).sum()):
            fault = f" holds in no complete row of {empty} of the {self._tables} imputed tables."
            raise OrdfuseError(self._option, fault)
        return inside
