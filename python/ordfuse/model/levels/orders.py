"""The columns' orders, as given or found, also in `health >= "Fair"` and in the response."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model.data.answer_codes import is_no_answer
from ordfuse.model.data.columns import Coded, Column, Level, as_level, numeric_value, positions
from ordfuse.model.data.labels import meant_by
from ordfuse.model.data.provenance import Kind, Remark
from ordfuse.model.data.table import Table
from ordfuse.model.levels.answer_scales import AnswerScale, find_scale
from ordfuse.model.levels.kinds import Order, in_order, listed_levels
from ordfuse.model.levels.off_scale import OffScale, learn_off_scale, off_scale_places, on_scale
from ordfuse.model.levels.tidying import learn_columns
from ordfuse.options import AUTO

_MAY_BE_A_SCALE = range(3, 13)  # answers


@dataclass(frozen=True)
class Orders:
    """What the options `ordinal` and `off_scale` say, by column."""

    given: Mapping[str, Order] = field(default_factory=dict)
    off_scale: dict[str, list[Level | None]] = field(default_factory=dict)
    auto: bool = False  # the other columns get the order that their labels show
    remarks: tuple[Remark, ...] = ()  # on what was found

    def found(
        self, columns: Mapping[str, Column], whole: Collection[str] = (), own: Collection[str] = ()
    ) -> Orders:
        """With the orders that "auto" stands for among these columns.

        A level off the scale stays a level in the columns `own`, and is missing in the others.
        The columns in `whole` can have no such level, and would rather have no order.
        """
        given, aside, remarks = dict(self.given), dict(self.off_scale), list(self.remarks)
        for name, column in columns.items():
            if not (_says(given[name], AUTO) if name in given else self.auto):
                continue
            is_named = given.pop(name, None) is not None
            if isinstance(column, Coded) and column.origin == "ordered":
                continue
            scale = scale_of(column, aside.get(name, ()))
            if scale is not None and (is_named or not (scale.off_scale and name in whole)):
                given[name] = scale.order
                remarks.append(Remark("ordered", name, tuple(map(str, scale.order))))
                if scale.off_scale:
                    aside[name] = [*aside.get(name, ()), *scale.off_scale]
                    kind: Kind = "off_scale" if name in own else "no_answer"
                    remarks.append(Remark(kind, name, tuple(map(str, scale.off_scale))))
            elif is_named:
                raise OrdfuseError(
                    f"The labels of {name!r} show no order for certain. List them from lowest to "
                    "highest in ",
                    Mention("ordinal"),
                    ", or for numbers give ",
                    Mention("ordinal", {name: "sorted"}),
                    ".",
                )
            elif isinstance(column, Coded) and column.origin != "dates":
                answers = sum(not is_no_answer(str(level)) for level in column.levels)
                remarks += [Remark("no_order", name)] * (answers in _MAY_BE_A_SCALE)
        return Orders(given, aside, self.auto, tuple(remarks))

    def spellings(self, names: Collection[str]) -> dict[str, Collection[Level]]:
        return {x: listed_levels(self.given[x]) for x in names if x in self.given}

    def of(self, name: str, column: Column) -> tuple[Level, ...] | None:
        """The levels on the column's scale, lowest first; None if it has no order."""
        order = self.given.get(name)
        if not isinstance(column, Coded) or (order is None and column.origin != "ordered"):
            return None
        aside = self._aside(name, column)
        rest: Any = on_scale(
            column, (column.codes >= 0) & (off_scale_places(column, aside) < 0), aside, False
        )
        levels = rest.levels if order is None else in_order(name, rest, order).levels
        return tuple(x for x in levels if x not in [each.level for each in aside])

    def _aside(self, name: str, column: Column) -> list[OffScale]:
        named = [level for level in self.off_scale.get(name, ()) if level is not None]
        return learn_off_scale(name, column, named, may_be_absent=name in self.given)

    def response(self, name: str, column: Column) -> Column:
        """Value labels stand for their codes, unless their order is listed."""
        if not isinstance(column, Coded) or column.numbers is None:
            return as_response(column, self.of(name, column))
        if listed_levels(self.given.get(name)):
            return as_response(replace(column, numbers=None), self.of(name, column))
        is_aside = off_scale_places(column, self._aside(name, column)) >= 0
        return replace(column, codes=np.where(is_aside, -1, column.codes))

    def attached(self, columns: Mapping[str, Column], names: Collection[str]) -> dict[str, Column]:
        """The columns, of which the named ones are compared by order and so need one."""
        orders = {x: self.of(x, columns[x]) for x in names if isinstance(columns[x], Coded)}
        if lacking := [name for name, order in orders.items() if order is None]:
            raise OrdfuseError(
                f"The levels of {listing(lacking)} are compared by order, and have none. "
                "List them from lowest to highest in ",
                Mention("ordinal"),
                *or_auto(columns[name] for name in lacking),
                ".",
            )
        return with_orders(columns, orders)


def _says(order: object, word: str) -> bool:
    return isinstance(order, str) and order == word


def without_auto(orders: Any) -> tuple[Any, bool]:
    """The orders by column, and whether "auto" stood among the columns that were only named."""
    if not (isinstance(orders, Mapping) and _says(orders.get(AUTO), "sorted")):
        return orders, False
    return {name: order for name, order in orders.items() if name != AUTO}, True


def split_auto(orders: Any, table: Table, used: Collection[str]) -> tuple[Any, bool]:
    """As `without_auto`, unless a column in use has that name and can be sorted."""
    others, auto = without_auto(orders)
    if auto and AUTO in used and AUTO in table:
        column = learn_columns(table, [AUTO], {})[0][AUTO]
        if not isinstance(column, Coded) or column.numbers or column.origin == "dates":
            return orders, False
        if sum(numeric_value(level) is not None for level in column.levels) > 1:
            return orders, False
    return others, auto


def scale_of(column: Column, aside: Sequence[Level | None] = ()) -> AnswerScale | None:
    """The order that the labels show, but for those `aside`."""
    if not isinstance(column, Coded) or column.origin == "dates":
        return None
    taken = meant_by(aside, column.levels) if aside else []
    levels = [level for level in column.levels if level not in taken]
    if (scale := find_scale(levels)) is not None or column.origin == "text":
        return scale
    counts = column.counts()  # a categorical may declare a level that nobody chose
    return find_scale([level for level in levels if counts[level]])


def or_auto(columns: Iterable[Column]) -> tuple[str | Mention, ...]:
    """The end of a remedy, if the labels of all these columns show their order."""
    return (", or give ", Mention("ordinal", AUTO)) if all(map(scale_of, columns)) else ()


def with_orders(columns: Mapping[str, Column], orders: Mapping[str, Any]) -> dict[str, Column]:
    return {
        name: replace(x, order=orders[name]) if name in orders and isinstance(x, Coded) else x
        for name, x in columns.items()
    }


def orders_of(columns: Mapping[str, Column]) -> dict[str, tuple[Level, ...]]:
    return {name: x.order for name, x in columns.items() if isinstance(x, Coded) and x.order}


def as_response(column: Column, order: tuple[Level, ...] | None) -> Column:
    """Labels in their order. One that is off the scale is no answer, and so missing."""
    if order is None or not isinstance(column, Coded) or column.numbers is not None:
        return column
    column = column.recoded(positions(column.levels, list(order)), list(order), "ordered")
    # Levels that are numbers stand for themselves, and the others for their places.
    numbers = [number for level in order if (number := numeric_value(level)) is not None]
    if len(numbers) < len(order):
        return replace(column, order=order)
    is_text = all(isinstance(level, str) for level in order) and len(set(numbers)) == len(order)
    return (
        replace(column, levels=list(map(as_level, numbers)))
        if is_text and len(order) > 2
        else column
    )


def outside_order(column: Column) -> list[Level]:
    """The levels that occur and have no place in the column's order."""
    if not isinstance(column, Coded) or column.order is None:
        return []
    counts = zip(column.counts().items(), column.ranks(), strict=True)
    return [level for (level, rows), rank in counts if rows and np.isnan(rank)]
