"""A table's columns as a model reads them: one spelling per label, and their complete rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from ordfuse.model.data.columns import (
    Coded,
    Column,
    Flags,
    Level,
    missing_rows,
    natural_order,
    positions,
    read_column,
    unknown_rows,
)
from ordfuse.model.data.labels import is_blank, level_key, match_levels, meant_by, usual_spellings
from ordfuse.model.data.provenance import ColumnReading, Reading, Remark
from ordfuse.model.data.table import Table
from ordfuse.model.formula.expression import Expression, Name
from ordfuse.model.limits import MAX_LEVELS


def compared_labels(expressions: Iterable[Expression]) -> dict[str, Collection[Level]]:
    """Per column, the labels that it is compared with, as in I(sex == "male")."""
    found: dict[str, Collection[Level]] = {}
    for step in (step for each in expressions for step in each.steps):
        if isinstance(step, Name) and step.label is not None:
            found[step.name] = [*found.get(step.name, ()), step.label]
    return found


def learn_columns(
    table: Table,
    names: Iterable[str],
    known: Mapping[str, Collection[Level]],
    others: Collection[str] = (),
) -> tuple[dict[str, Column], Reading]:
    """The columns, and what a model keeps of how they were read.

    `known` has the spellings that the user gave for some columns' levels. `others` are
    further columns that the model uses, whose remarks it keeps too.
    """
    columns, kept, remarks = {}, [], []
    for name in names:
        how = table.reading.column(name)
        columns[name], said = _tidied(table, how, known.get(name, ()))
        remarks += said
        # A code that occurs after reading is a value that the user has computed since.
        missing = tuple(x for x in how.missing if not coded_as(columns[name], [x]).any())
        if missing or how.text:
            kept.append(ColumnReading(name, missing, how.text))
    reading = replace(table.reading.about({*columns, *others}), columns=tuple(kept))
    return columns, reading.adding(remarks)


def reread_columns(
    table: Table, names: Iterable[str], known: Mapping[str, Collection[Level]], fitted: Reading
) -> tuple[dict[str, Column], list[Remark]]:
    """New rows' columns, read as the fitted ones were."""
    columns, remarks = {}, []
    for name in names:
        how = fitted.column(name)
        if (codes := table.reading.column(name).codes) != how.codes:
            how = replace(how, codes=codes)
        column, said = _tidied(table, how, known.get(name, ()))
        if how.missing and (gaps := coded_as(column, how.missing)).any():
            if isinstance(column, Coded):
                column = replace(column, codes=np.where(gaps, -1, column.codes))
            else:
                column = np.where(gaps, np.nan, column)
        columns[name] = column
        remarks += said
    return columns, remarks


def _tidied(
    table: Table, how: ColumnReading, known: Collection[Level]
) -> tuple[Column, list[Remark]]:
    column = read_column(how.name, table.series(how.name))
    if not isinstance(column, Coded):
        return column, []
    column = column if how.text else _without_blanks(column, known)
    if (codes := dict(how.codes)) and codes.keys() >= set(column.levels):
        return replace(column, numbers=tuple(codes[str(x)] for x in column.levels)), []
    # A categorical declares its levels, and past the limit there is no factor to tidy.
    if column.origin != "text" or len(column.levels) > 10 * MAX_LEVELS:
        return column, []
    if how.text:
        return column.arranged(sorted(column.levels, key=natural_order), "categories"), []
    if set(column.levels).issubset(known):
        return column, []
    counts = {x: rows for x, rows in column.counts().items() if isinstance(x, str)}
    spelled = match_levels(counts, (level for level in known if isinstance(level, str)))
    spelled |= usual_spellings({x: rows for x, rows in counts.items() if x not in spelled})[0]
    if not (remarks := Remark.on_spellings(how.name, spelled, counts)):
        return column, []
    respelt = [spelled[level] if isinstance(level, str) else level for level in column.levels]
    levels = list(dict.fromkeys(respelt))
    return column.recoded(positions(respelt, levels), levels, "text"), remarks


def _without_blanks(coded: Coded, known: Collection[Level]) -> Coded:
    """SPSS, Stata, SAS and CSV have no other way to leave a text out. An order may list one."""
    kept = np.array([not is_blank(x) or x in known for x in coded.levels], dtype=np.bool_)
    return coded if kept.all() else coded.with_only(kept)


def coded_as(column: Column, codes: Collection[str]) -> Flags:
    """The rows whose value, or the code behind its label, is one of these."""
    numbers = [key for key in map(level_key, codes) if not isinstance(key, str)]
    if not isinstance(column, Coded):
        return np.isin(column, numbers) if numbers else np.zeros(len(column), dtype=np.bool_)
    meant = meant_by(codes, column.levels)
    behind = column.numbers or [np.nan] * len(column.levels)
    pairs = zip(column.levels, behind, strict=True)
    return np.array([*(x in meant or code in numbers for x, code in pairs), False])[column.codes]


def complete_rows(
    columns: dict[str, Column],
    among: int | Flags,
    reading: Collection[Expression] = (),
    kept: Collection[str] = (),
    other_gaps: Mapping[str, Flags] | None = None,
) -> tuple[dict[str, Column], Flags, dict[str, int]]:
    """The columns at the complete rows, which rows those are, and the others' gaps by column.

    `among` is the number of rows, or marks those to consider. Gaps in the `kept` columns do not
    count. If only calculations in `reading` read a column, its gap counts where one has no value.
    """
    among = np.ones(among, dtype=np.bool_) if isinstance(among, int) else among
    calculations = [each for each in reading if not each.is_column]
    indirect = {name for each in calculations for name in each.columns}
    indirect -= {each.text for each in reading if each.is_column}
    complete, gaps = among.copy(), {}
    for name, column in columns.items():
        missing = unknown_rows(column) if name in indirect else missing_rows(column)
        if name not in kept and missing is not None:
            gaps[name] = missing
            if name not in indirect:
                complete &= ~missing
    for name, missing in (other_gaps or {}).items():
        gaps[name] = gaps.get(name, False) | missing
        complete &= ~missing
    for each in calculations:
        if gaps.keys() & each.columns:
            complete &= ~each.missing(columns, complete)
    if complete.all():
        return columns, complete, {}
    counts = {name: int((missing & among & ~complete).sum()) for name, missing in gaps.items()}
    columns = {name: column[complete] for name, column in columns.items()}
    return columns, complete, {name: count for name, count in counts.items() if count}
