"""What the R package asks for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

import ordfuse
from ordfuse import _core
from ordfuse.api import saving
from ordfuse.api.calls import fuse_prepared, regression_prepared
from ordfuse.api.fusion import FusedFit, FusedQuantiles
from ordfuse.api.loading import RESULTS
from ordfuse.api.regression import Quantiles, Regression
from ordfuse.api.settings import prepare
from ordfuse.losses import FAMILIES, Parameters
from ordfuse.migrations import r_fits
from ordfuse.migrations.halves import old_half
from ordfuse.model import ModelSpec, apply
from ordfuse.model.data import imputations
from ordfuse.model.data.columns import read_column
from ordfuse.model.design import survey
from ordfuse.model.learning import fitted_rows
from ordfuse.model.levels.answer_scales import find_scale
from ordfuse.model.levels.variables import Factor
from ordfuse.model.planning import fault_of
from ordfuse.r_adapter.incoming import (
    Options,
    RTable,
    declaration_of,
    read_inputs,
    read_rows,
    read_table,
)
from ordfuse.results import schema
from ordfuse.statistics.prediction import treatment

Fit: TypeAlias = Regression | Quantiles | FusedFit | FusedQuantiles


def run(name: str, inputs: Mapping[str, object]) -> object:
    """Call a function of ordfuse on a table, and on a formula if there is one."""
    function, formula = getattr(ordfuse, name), inputs.get("formula")
    data, options = read_inputs(function, inputs)
    return function(data, **options) if formula is None else function(formula, data, **options)


def document(fit: Fit) -> str:
    """What R keeps beside the inputs, from which `reopen` gives the fit back."""
    half = getattr(fit.records[0], "half", None)
    return saving.as_text(schema.document(fit.kind, fit.records) | {"half": half})


def reopen(saved: str | r_fits.Sent, name: str, inputs: r_fits.Sent) -> object:
    """`saved` is the `document`, or what a fit of format 1 has in its place."""
    if isinstance(saved, str):
        content = saving.from_text(saved, "This fit")
    else:
        offsets = read_table(saved["offsets"]).reindex(read_rows(inputs["table"]["rows"]))
        inputs, content = r_fits.upgraded(name, inputs, saved["lams"], offsets, _run_as_then)
    records = saving.records(content, "This fit")
    frame = fitted_rows(records[0].spec, read_inputs(getattr(ordfuse, name), inputs)[0])
    settings, half = records[0].settings, None
    if settings.inference == "split":
        half = np.array(content["half"]) if "half" in content else old_half(frame, settings.seed)
    return RESULTS[content["kind"]](*(schema.attached(each, frame, half) for each in records))


def _run_as_then(name: str, inputs: r_fits.Sent) -> object:
    data, options = read_inputs(getattr(ordfuse, name), inputs)
    frame, quantiles, several = prepare(name, inputs["formula"], data, options)
    if name == "fuse":
        return fuse_prepared(r_fits.with_steps(frame), quantiles, several, old_half)
    return regression_prepared(
        "rq" if name == "rq" else "ols", r_fits.with_steps(frame), quantiles, several
    )


as_saved = r_fits.as_saved


def require_option(function: str, name: str) -> None:
    """Raise unless this function of ordfuse takes the option."""
    declaration_of(name, getattr(ordfuse, function))


def replicate_names(given: Sequence[str], columns: Sequence[str], weights: str | None) -> list[str]:
    """The columns that the option `replicates` stands for."""
    return list(survey.replicate_names(given, columns, weights))


def shown_order(labels: Sequence[str]) -> list[str] | None:
    """The order that "auto" gives these labels, if any."""
    scale = find_scale(list(labels))
    return None if scale is None else list(map(str, scale.order))


def faults(table: RTable) -> dict[str, str]:
    """Why bins="auto" cannot use some of these columns."""
    found = {x: fault_of(read_column(str(x), values)) for x, values in read_table(table).items()}
    return {str(name): why for name, why in found.items() if why}


def table_numbers() -> list[str]:
    """The names of the columns by which imputation programs number their tables."""
    return list(imputations.TABLE_NUMBERS)


def require_one_table(table: RTable) -> None:
    """Raise if a column that numbers imputed tables has several values."""
    imputations.refuse_unpooled(imputations.table_of(read_table(table)), ())


def require_answers(table: RTable) -> None:
    """Raise if a labelled column has a code that must not count as a number."""
    read_table(table, as_numbers=table["names"])


def link_of(family: str) -> str | None:
    """None for a family that glm does not have."""
    return _core.link(FAMILIES[family].for_engine(Parameters())) if family in FAMILIES else None


def implied_weights(fit: Fit) -> pd.DataFrame:
    """The weights that follow from an fpc."""
    frame = fit.record.frame
    return pd.DataFrame({"weight": frame.case_weights}, frame.index)


def predict(fit: Fit, table: RTable | None, options: Options | None) -> pd.DataFrame:
    new = None if table is None else _read_like(fit.spec, table)
    return pd.DataFrame(fit.predict(new, **(options or {})))


def validate(fit: Fit, table: RTable) -> object:
    return fit.validate(_read_like(fit.spec, table))


def subgroups(fit: Fit, column: str | RTable, level: float) -> object:
    """`column` is a name, or a table of one column with the names of its rows."""
    return fit.subgroups(
        column if isinstance(column, str) else read_table(column).iloc[:, 0], level
    )


def sql(fit: Fit, dialect: str, names: Sequence[str], codes: Sequence[str]) -> str:
    """`codes` is R's code for each of these columns of the fit's table."""
    from ordfuse.views.sql import to_sql  # which needs the extra

    return to_sql(fit.record, dialect, dict(zip(names, codes, strict=True)))


def design(fit: Fit, table: RTable) -> dict[str, object]:
    """The columns of the coefficients, the offset, and each term's width and variables."""
    spec, new = fit.record.coef_spec, _read_like(fit.spec, table)
    for name, ranges in _ranges(spec).items():  # any bin of a range has the same columns
        if new[name].dtype.kind == "O":
            bins = dict(zip(ranges, spec.factors[name].all_levels, strict=True))
            new[name] = [bins.get(label, label) for label in new[name]]
    rows = apply(spec, new, treatment(spec, None))
    x = np.transpose([rows.expand(rows.design.times(unit)) for unit in np.eye(spec.columns)])
    for unseen in rows.unseen.values():  # which have no standard error, as in `predict`
        x[unseen] = np.nan
    terms = [term for term in spec.terms if term.width]
    return {
        "x": x,
        "offset": 0.0 if rows.offset is None else rows.expand(rows.offset),
        "widths": [term.width for term in terms],
        "variables": [term.predictors for term in terms],
    }


def levels(fit: Fit) -> pd.DataFrame:
    """Each fitted row's level of each factor before merging, or its range between found cuts."""
    table: pd.DataFrame = fit.record.frame.table()
    for name, ranges in _ranges(fit.record.coef_spec).items():
        labels = pd.Categorical(ranges, list(dict.fromkeys(ranges)), ordered=True)
        table[name] = labels[fit.record.frame.codes(name)]
    names = [name for name in fit.spec.factors if name in table]
    return pd.DataFrame({x: table[x].cat.remove_unused_categories() for x in names}, table.index)


def transform(fit: FusedFit | FusedQuantiles, table: RTable) -> pd.DataFrame:
    """Only the merged columns."""
    merged: pd.DataFrame = fit.transform(_read_like(fit.record.spec, table))
    return merged[[term.name for term, _ in fit.record.merging_terms]]


def example_table(name: str) -> pd.DataFrame:
    """One of `ordfuse.datasets`."""
    return ordfuse.datasets.load(name)


def _ranges(spec: ModelSpec) -> dict[str, list[str]]:
    """Per number whose cuts were found, the range of each level between the model's own cuts."""
    sides = [side for term in spec.terms if term.width for side in term.sides]

    def ranges(factor: Factor, groups: Sequence[int]) -> list[str]:
        starts = {x for of, codes in sides if of is factor for x in (codes.start, codes.stop)}
        steps = [x in starts or groups[x] != groups[x - 1] for x in range(1, len(groups))]
        parts = np.cumsum([0, *steps]).tolist()
        labels = factor.group_labels(parts)
        return [*(labels[part] for part in parts), *(str(x.level) for x in factor.off_scale)]

    searched = (factor for factor in spec.factors.values() if factor.search)
    return {x.name: ranges(x, groups) for x in searched if (groups := spec.groups_of(x.name))}


def _read_like(spec: ModelSpec, table: RTable) -> pd.DataFrame:
    """Labelled columns become what they were in the fit."""
    as_levels = [name for name, factor in spec.factors.items() if factor.cuts is None]
    aside = {name: [x.level for x in factor.off_scale] for name, factor in spec.factors.items()}
    return read_table(table, as_levels, set(table["names"]) - set(as_levels), off_scale=aside)
