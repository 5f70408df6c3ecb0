"""The columns' orders, as given or found, also in `health >= "Fair"` and in the response."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ordfuse.checks import as_list
from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model.data.answer_codes import is_no_answer
from ordfuse.model.data.columns import (
    Coded,
    Column,
    Level,
    as_coded,
    as_level,
    natural_order,
    numeric_value,
)
from ordfuse.model.data.labels import meant_by
from ordfuse.model.data.provenance import Kind, Remark
from ordfuse.model.data.table import Table
from ordfuse.model.levels.answer_scales import AnswerScale, find_scale
from ordfuse.model.levels.off_scale import (
    OffScale,
    learn_off_scale,
    off_scale_by_column,
    off_scale_places,
    on_scale,
)
from ordfuse.model.levels.tidying import learn_columns
from ordfuse.model.limits import MAX_LEVELS, MOST_NAMED
from ordfuse.options import AUTO, Columns

Order: TypeAlias = str | Iterable[object]  # "sorted", "auto", or the levels from the lowest

_MAY_BE_A_SCALE = range(3, 13)  # answers


@dataclass(frozen=True)
class Orders:
    """What the options `ordinal` and `off_scale` say, by column."""

    given: Mapping[str, Order] = field(default_factory=dict)
    off_scale: dict[str, list[Level | None]] = field(default_factory=dict)
    auto: bool = False  # the other columns get the order that their labels show
    remarks: tuple[Remark, ...] = ()  # on what was found

    @classmethod
    def of_options(cls, options: Columns, table: Table, used: Collection[str]) -> Orders:
        """Also the off-scale levels that the table's reader was told of, and so has let pass."""
        given, auto = named_orders(options.ordinal, table, used)
        off_scale = off_scale_by_column(options.off_scale)
        for column in table.reading.columns:
            if column.off_scale:
                off_scale[column.name] = [*off_scale.get(column.name, ()), *column.off_scale]
        return cls(given, off_scale, auto)

    def found_in(self, table: pd.DataFrame) -> Orders:
        """As `found`, for a table that no formula reads."""
        names = [
            str(name)
            for name, dtype in table.dtypes.items()
            if isinstance(self.given.get(str(name)), str) or (self.auto and dtype.kind == "O")
        ]
        return self.found(learn_columns(Table(table), names, {})[0], predictors=names)

    def found(
        self,
        columns: Mapping[str, Column],
        predictors: Collection[str] = (),
        shared: Collection[str] = (),
    ) -> Orders:
        """With the orders that "auto" stands for among these columns.

        A level off the scale stays a level in plain `predictors`, and is missing in the others.
        Columns that are `shared` by several terms can have no such level, and get no order instead.
        """
        given, aside, remarks = dict(self.given), dict(self.off_scale), list(self.remarks)
        for name, column in columns.items():
            if not (says(given[name], AUTO) if name in given else self.auto):
                continue
            is_named = given.pop(name, None) is not None
            if isinstance(column, Coded) and column.origin == "ordered":
                continue
            scale = scale_of(column, aside.get(name, ()))
            if scale is not None and (is_named or not (scale.off_scale and name in shared)):
                given[name] = scale.order
                remarks.append(Remark("ordered", name, tuple(map(str, scale.order))))
                if scale.off_scale:
                    aside[name] = [*aside.get(name, ()), *scale.off_scale]
                    kind: Kind = "off_scale" if name in predictors else "no_answer"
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
                if answers in _MAY_BE_A_SCALE:
                    remarks.append(Remark("no_order", name))
        return Orders(given, aside, self.auto, tuple(remarks))

    def spellings(self, names: Collection[str]) -> dict[str, Collection[Level]]:
        return {x: listed_levels(self.given[x]) for x in names if x in self.given}

    def of(self, name: str, column: Column) -> tuple[Level, ...] | None:
        """The levels on the column's scale, lowest first; None if it has no order."""
        order = self.given.get(name)
        if not isinstance(column, Coded) or (order is None and column.origin != "ordered"):
            return None
        aside = self._aside(name, column)
        rows = (column.codes >= 0) & (off_scale_places(column, aside) < 0)
        rest = as_coded(name, on_scale(column, rows, aside, binned=False))
        levels = rest.levels if order is None else in_order(name, rest, order).levels
        return tuple(x for x in levels if x not in [each.level for each in aside])

    def _aside(self, name: str, column: Column) -> list[OffScale]:
        named = [level for level in self.off_scale.get(name, ()) if level is not None]
        return learn_off_scale(name, column, named, may_be_absent=name in self.given)

    def response(self, name: str, column: Column) -> Column:
        """The column as a response. Value labels stand for their codes, unless they are listed."""
        if not isinstance(column, Coded) or column.numbers is None:
            return as_response(column, self.of(name, column))
        if listed_levels(self.given.get(name)):
            return as_response(replace(column, numbers=None), self.of(name, column))
        is_aside = off_scale_places(column, self._aside(name, column)) >= 0
        return replace(column, codes=np.where(is_aside, -1, column.codes))

    def attached(self, columns: Mapping[str, Column], names: Collection[str]) -> dict[str, Column]:
        """The columns, with its order on each of the named ones, which must have one."""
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


def says(order: object, word: str) -> bool:
    """`order == word`, which an array of levels would answer level by level."""
    return isinstance(order, str) and order == word


def by_column(option: str, given: object) -> dict[str, Any]:
    """An option's rules, which are checked where they meet their columns."""
    if not isinstance(given, Mapping | None):
        raise OrdfuseError(Mention(option), " must be a dict from column names to their rules.")
    return {str(name): rule for name, rule in (given or {}).items()}


def named_orders(
    ordinal: object, table: Table | None = None, used: Collection[str] = ()
) -> tuple[dict[str, Order], bool]:
    """The option `ordinal` by column, and whether it has "auto" for all other columns.

    Columns that are only named are sorted by value. So is one called "auto", if it is `used`.
    """
    if isinstance(ordinal, Sequence):
        ordinal = dict.fromkeys(map(str, as_list(ordinal)), "sorted")
    orders = by_column("ordinal", ordinal)
    if not says(orders.get(AUTO), "sorted"):
        return orders, False
    if table is not None and AUTO in used and AUTO in table:
        column = learn_columns(table, [AUTO], {})[0][AUTO]
        if not isinstance(column, Coded) or column.numbers or column.origin == "dates":
            return orders, False
        if sum(numeric_value(level) is not None for level in column.levels) > 1:
            return orders, False
    del orders[AUTO]
    return orders, True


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


def with_orders(
    columns: Mapping[str, Column], orders: Mapping[str, tuple[Level, ...] | None]
) -> dict[str, Column]:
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
    column = column.arranged(list(order), "ordered")
    # Levels that are numbers stand for themselves, and the others for their places.
    numbers = [number for level in order if (number := numeric_value(level)) is not None]
    if len(numbers) < len(order):
        return replace(column, order=order)
    is_text = all(isinstance(level, str) for level in order) and len(set(numbers)) == len(order)
    if is_text and len(order) > 2:
        return replace(column, levels=list(map(as_level, numbers)))
    return column


def outside_order(column: Column) -> list[Level]:
    """The levels that occur and have no place in the column's order."""
    if not isinstance(column, Coded) or column.order is None:
        return []
    counts = zip(column.counts().items(), column.ranks(), strict=True)
    return [level for (level, rows), rank in counts if rows and np.isnan(rank)]


def listed_levels(order: Order | None) -> list[Level]:
    """The levels that an order spells out, if it is a list that can be read twice."""
    if isinstance(order, str) or not isinstance(order, Collection):
        return []
    return [as_level(level) for level in order]


def in_order(name: str, coded: Coded, order: Order) -> Coded:
    if says(order, "sorted"):
        levels = _by_value(name, coded)
    elif isinstance(order, str | Set | Mapping) or not isinstance(order, Iterable):
        raise OrdfuseError(
            f"The order of {name!r} must be a list of its levels, lowest first, 'sorted' or 'auto'."
        )
    else:
        levels = [as_level(level) for level in order]
        if len(levels) > MAX_LEVELS:
            raise OrdfuseError(f"The order of {name!r} has more than {MAX_LEVELS:,} levels.")
        if repeated := [level for place, level in enumerate(levels) if level in levels[:place]]:
            raise OrdfuseError(f"The order of {name!r} repeats {listing(repeated)}.")
    ordered = coded.arranged(levels, "ordered")
    if ordered.codes.min(initial=0) < 0:
        lacking = listing(coded[ordered.codes < 0].used_levels(), MOST_NAMED)
        raise OrdfuseError(
            f"{name!r} has values that its order lacks: {lacking}. ",
            "Add them to the order, set them to missing, or name them in ",
            Mention("off_scale"),
            ".",
        )
    return ordered


def _by_value(name: str, coded: Coded) -> list[Level]:
    if coded.origin == "dates":
        return coded.levels
    if coded.numbers is not None:
        return [coded.levels[at] for at in np.argsort(coded.checked_numbers(name, ranked=True))]
    numbers = [level for level in coded.levels if numeric_value(level) is not None]
    if len(numbers) < len(coded.levels) and (
        used := [level for level in coded.used_levels() if numeric_value(level) is None]
    ):
        raise OrdfuseError(
            f"'sorted' orders by numeric value, but {name!r} has {listing(used, MOST_NAMED)}. ",
            "List its levels from lowest to highest instead.",
        )
    return sorted(numbers, key=natural_order)
