"""Table one: the description of a sample that opens a paper."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ordfuse.checks import as_list, printed_names, yes_or_no
from ordfuse.describe.balance import Balance
from ordfuse.describe.printed import TableOne
from ordfuse.describe.sample import STATISTICS, Sample
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.columns import Coded, Codes, Column, natural_order, numeric_value
from ordfuse.model.data.imputations import table_of
from ordfuse.model.data.labels import is_stray
from ordfuse.model.data.provenance import Remark
from ordfuse.model.design.drawing import Drawn, sample_notes
from ordfuse.model.design.roles import Roles
from ordfuse.model.levels.bins import NEEDS_MERGING
from ordfuse.model.levels.off_scale import off_scale_by_column
from ordfuse.model.levels.orders import Order, Orders, by_column, says, scale_of
from ordfuse.model.levels.predictors import Rules, as_factor
from ordfuse.model.levels.tidying import learn_columns
from ordfuse.options import AUTO, checked, takes_options
from ordfuse.presentation import formats

__all__ = ["TableOne", "table_one"]

_COLUMNS = ["variable", "level", "group", "n", "missing", "percent"]
_EVERYONE = "all"
_MOST_LEVELS = 50  # text with more distinct values is counted, not listed
_MOST_CODES = 12  # with more distinct numbers, a column is a measurement
_MOST_GROUPS = 30


@takes_options("table_one")
def table_one(
    data: object,
    by: str | None = None,
    *,
    columns: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    title: str | None = None,
    p_values: bool = False,
    **options: object,
) -> TableOne:
    """Counts and percents per level; mean, SD, quartiles and range per number; missing values.

    A number's standardised difference is that of two means over the root of their mean variance. A
    factor's is the Mahalanobis distance between the shares, and among several groups the largest.
    The tests are Welch's and Pearson's, or with small expected counts Fisher's or 9,999
    permutations. Under a design they are Wald's and Rao and Scott's, as in `svychisq`.

    Args:
        by: A column whose levels are described apart, beside all rows together. Each variable
            then has its standardised mean difference between them.
        columns: The columns to describe; by default all but `by` and those of the design.
        labels: Per column, the name to print.
        title: In place of "Table one".
        p_values: Adds a test of each variable against `by`, which allows for weights, a design and
            imputed tables.
    """
    given, survey, _ = checked("table_one", options)
    table = table_of(data, survey.imputation)
    if says(given.bins, AUTO):
        raise OrdfuseError(Mention("bins", AUTO), NEEDS_MERGING)
    if yes_or_no("p_values", p_values) and by is None:
        raise OrdfuseError(
            Mention("p_values"), " compare groups, so they need ", Mention("by"), "."
        )
    labels, title = printed_names("labels", labels), None if title is None else str(title)
    orders, bins = Orders.of_options(given, table, table.names), by_column("bins", given.bins)
    for name in [*orders.given, *bins, *off_scale_by_column(given.off_scale), *labels]:
        table.require(name)
    roles = Roles(table, given, survey, orders)
    if columns is None:
        columns = [name for name in table.names if name not in roles.names]
    names = [name for name in dict.fromkeys(map(str, as_list(columns))) if name != by]
    if not names or not len(table.index):
        raise OrdfuseError("The table has no rows or no columns to describe.")

    needed = dict.fromkeys([*names, *filter(None, [by, given.weights])])
    read, reading = learn_columns(table, needed, orders.spellings(needed), roles.names)
    unbinned = {name: column for name, column in read.items() if name not in bins}
    orders = orders.found(unbinned, predictors=unbinned)
    reading = reading.adding(x for x in orders.remarks if x.kind != "no_order")
    listed = _listing_orders(unbinned, orders)
    rules = {x: Rules(listed.get(x), bins.get(x), orders.off_scale.get(x, ())) for x in needed}
    read, rows, gaps = roles.complete_rows(read, (), kept=needed.keys() - {given.weights})
    if not rows.any():
        raise OrdfuseError(f"No row has a value of {', '.join(gaps)}.")
    sample = Sample(**vars(roles.drawn(read, rows, as_survey=True)))

    groups: dict[str, Codes] = {_EVERYONE: np.arange(sample.rows)}
    balance = None
    if by is not None:
        levels = as_factor(by, read[by], rules[by], sample.weights, sample.frequency)
        levels = levels.remove_unused_categories()
        groups |= _groups(labels.get(by, by), levels)
        if len(named := levels.categories) > 1 or p_values:
            balance = Balance(sample, levels.codes, p_values)
    records = []
    for name in names:
        if rules[name].are_empty and not reading.column(name).text:
            read[name], said = _numbers(name, read[name])
            reading = reading.adding(said)
        values = _values(name, read[name], rules[name], sample)
        by_group = [sample.describe(values, members) for members in groups.values()]
        compared = {} if balance is None else balance.of(values, by_group[1 : 1 + len(named)])
        for group, lines in zip(groups, by_group, strict=True):
            records += [{"variable": name, "group": group, **line, **compared} for line in lines]
    notes = [*reading.notes(), *sample_notes(survey, sample.imputations, sample.sizes())]
    notes += [f"{formats.counted(n, 'row')} without {x} did not count." for x, n in gaps.items()]
    headings = _COLUMNS + STATISTICS
    if (tally := sample.tally()) is not None:
        notes.append(tally.in_words(roles.survey))
        headings.append("std_error")
    if weighted := not (sample.is_unweighted or sample.frequency):
        notes.append("Counts are of rows. Percents, means, SDs and quartiles are weighted.")
    if balance is not None:
        notes += balance.notes()
        headings += compared
    sizes = {group: sample.size_of(members) for group, members in groups.items()}
    figures = pd.DataFrame(records, columns=headings)
    return TableOne(figures, sizes, by, tuple(notes), weighted, labels, title)


def _listing_orders(columns: Mapping[str, Column], scales: Orders) -> dict[str, Order]:
    """Answers are listed in their order, unless a categorical has put them in one of its own."""
    orders = dict(scales.given)
    for name, column in columns.items():
        if name in orders or not isinstance(column, Coded) or column.origin == "ordered":
            continue
        alphabets = (sorted(column.levels, key=key) for key in (str, natural_order))
        if column.origin != "text" and column.levels not in alphabets:
            continue
        if scale := scale_of(column, scales.off_scale.get(name, ())):
            orders[name] = [*scale.order, *scale.off_scale]
    return orders


def _groups(by: str, levels: pd.Categorical) -> dict[str, Codes]:
    if len(levels.categories) > _MOST_GROUPS:
        raise OrdfuseError(
            f"{by!r} has {len(levels.categories):,} values, and table one has room for "
            f"{_MOST_GROUPS} groups. Cut it with ",
            Mention("bins"),
            ".",
        )
    labels = {code: str(level) for code, level in enumerate(levels.categories)}
    if levels.isna().any():
        labels[-1] = f"{by} missing"
    prefix = f"{by}: " if _EVERYONE in labels.values() else ""
    return {prefix + label: np.flatnonzero(levels.codes == code) for code, label in labels.items()}


def _numbers(name: str, column: Column) -> tuple[Column, list[Remark]]:
    """A measurement with stray text, which counts as missing. A few values are listed instead."""
    if not isinstance(column, Coded) or column.origin != "text":
        return column, []
    numbers = [numeric_value(level) for level in column.levels]
    counts = {str(level): rows for level, rows in column.counts().items()}
    words = [str(x) for x, number in zip(column.levels, numbers, strict=True) if number is None]
    if len(numbers) - len(words) <= _MOST_CODES or not is_stray(words, counts):
        return column, []
    remark = Remark("stray", name, tuple(words), sum(counts[word] for word in words))
    return np.array([*numbers, None], dtype=np.float64)[column.codes], [remark]


def _values(name: str, column: Column, rules: Rules, drawn: Drawn) -> pd.Series:
    """Floats, a categorical, or plain objects where there are too many levels to list."""
    if rules.are_empty:
        if not isinstance(column, Coded):
            return pd.Series(column)
        if len(column.levels) > _MOST_LEVELS and column.origin != "ordered":
            return pd.Series(column.codes).where(column.codes >= 0).astype(object)
    return pd.Series(as_factor(name, column, rules, drawn.weights, drawn.frequency))
