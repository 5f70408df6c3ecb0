"""Subgroups side by side, with each predictor's test of interaction."""

from collections.abc import Iterator
from itertools import chain

import pandas as pd

from ordfuse.presentation import formats
from ordfuse.presentation.paper import Column, PaperTable, Row
from ordfuse.results.subgroups import SubgroupsRecord
from ordfuse.views import subgroups
from ordfuse.views.table.style import Style


def paper(result: SubgroupsRecord, style: Style) -> PaperTable:
    headings = ["n", result.heading, *(["p"] if style.p_values else [])]
    by = style.labels.get(result.column, result.column)
    columns = [
        Column(x, f"{by}: {subgroup}", x == result.heading)
        for subgroup in result.sizes
        for x in headings
    ]
    tests, rows = result.tests.set_index("predictor")["p_value"], []
    for name in (x for x in style.predictors or result.references if x in tests):
        cells = [*[""] * len(columns), formats.p_value(tests[name])]
        rows += [Row(style.labels.get(name, name), cells), *_groups(result, name, style)]
    sizes = ([formats.count(size), *[""] * (len(headings) - 1)] for size in result.sizes.values())
    return PaperTable(
        result.title_as(style.labels) if style.title is None else style.title,
        [*columns, Column("p for interaction")],
        [*rows, Row("Rows", [*chain(*sizes), ""], "total")],
        list(subgroups.notes(result, style.labels)),
    )


def _groups(result: SubgroupsRecord, name: str, style: Style) -> Iterator[Row]:
    effects = result.effects[result.effects["predictor"] == name]
    cells = pd.DataFrame({"n": effects["n"].map(formats.count)})
    cells["effect"] = subgroups.cells(effects, result.scale, style.digits)
    cells.loc[effects["group"] == result.references[name], "effect"] = "Reference"
    if style.p_values:
        cells["p"] = effects["p_value"].map(formats.p_value).replace(formats.MISSING, "")
    for group, own in cells.groupby(effects["group"], sort=False):
        yield Row(str(group), [*own.to_numpy().ravel(), ""], "level")
