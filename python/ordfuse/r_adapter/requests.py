"""What the R package asks for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

import ordfuse
from ordfuse import _core
from ordfuse.api import saving
from ordfuse.api.calls import fuse_prepared
from ordfuse.api.loading import RESULTS
from ordfuse.api.settings import prepare
from ordfuse.losses import FAMILIES, Parameters
from ordfuse.migrations import r_fits
from ordfuse.migrations.halves import old_half
from ordfuse.model import ModelSpec, apply
from ordfuse.model.data import imputations
from ordfuse.model.design import survey
from ordfuse.model.formula.parser import BASES, SOURCES
from ordfuse.model.learning import fitted_rows
from ordfuse.model.levels.answer_scales import find_scale
from ordfuse.model.levels.off_scale import off_scale_by_column
from ordfuse.r_adapter.incoming import declaration_of, read_basis, read_options, read_table
from ordfuse.results import schema


def run(name: str, inputs: Mapping[str, Any]) -> Any:
    """Call a function of ordfuse on a table, and on a formula if there is one."""
    function, formula = getattr(ordfuse, name), inputs.get("formula")
    data, options = _read_inputs(function, inputs)
    return function(data, **options) if formula is None else function(formula, data, **options)


def document(fit: Any) -> str:
    """What R keeps beside the inputs, from which `reopen` gives the fit back."""
    half = getattr(fit.records[0], "half", None)
    return saving.as_text(schema.document(fit.kind, fit.records) | {"half": half})


def reopen(saved: str | None, lams: Any, name: str, inputs: Mapping[str, Any]) -> Any:
    if saved is None:
        inputs, content = r_fits.upgraded(name, inputs, lams, _run_with_old_half)
    else:
        content = saving.from_text(saved, "This fit")
    records = saving.records(content, "This fit")
    frame = fitted_rows(records[0].spec, _read_inputs(getattr(ordfuse, name), inputs)[0])
    settings, half = records[0].settings, None
    if settings.inference == "split":
        half = np.array(content["half"]) if "half" in content else old_half(frame, settings.seed)
    return RESULTS[content["kind"]](*(schema.attached(each, frame, half) for each in records))


def _run_with_old_half(name: str, inputs: Mapping[str, Any]) -> Any:
    if name != "fuse":
        return run(name, inputs)
    prepared = prepare(name, inputs["formula"], *_read_inputs(ordfuse.fuse, inputs))
    return fuse_prepared(*prepared, old_half)


as_saved = r_fits.as_saved


def _read_inputs(function: Any, inputs: Mapping[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    options = read_options(inputs["options"], function)
    table = inputs["table"]
    orders = options.get("ordinal", {})
    # A labelled column is "sorted" by its codes, which are gone once it has its labels.
    by_code = [
        key
        for key, column in zip(table["names"], table["columns"], strict=True)
        if column["kind"] == "labelled" and orders.get(key) == "sorted"
    ]
    for key in by_code:
        del orders[key]
    as_levels = [*orders, *options.get("merge_nominal", ())]
    off_scale = off_scale_by_column(options.get("off_scale"))
    data = read_table(table, as_levels, options.get("bins", ()), by_code, off_scale)
    sources = inputs.get("sources", {}).items()
    data.attrs[SOURCES] = {key: tuple(names) for key, names in sources if set(names) - {key}}
    data.attrs[BASES] = {key: read_basis(x) for key, x in (inputs.get("bases") or {}).items()}
    return data, options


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


def table_numbers() -> list[str]:
    """The names of the columns by which imputation programs number their tables."""
    return list(imputations.TABLE_NUMBERS)


def require_one_table(table: Mapping[str, Any]) -> None:
    """Raise if such a column has several values."""
    imputations.refuse_unpooled(imputations.table_of(read_table(table)), ())


def require_answers(table: Mapping[str, Any]) -> None:
    """Raise if a labelled column has a code that must not count as a number."""
    read_table(table, as_numbers=table["names"])


def link_of(family: str) -> str | None:
    """None for a family that glm does not have."""
    return _core.link(FAMILIES[family].for_engine(Parameters())) if family in FAMILIES else None


def implied_weights(fit: Any) -> pd.DataFrame:
    """Those that follow from an fpc."""
    frame = fit.record.frame
    return pd.DataFrame({"weight": frame.case_weights}, frame.index)


def predict(fit: Any, table: Mapping[str, Any] | None, options: Mapping[str, Any] | None) -> Any:
    """Always a table."""
    new = None if table is None else _read_like(fit.spec, table)
    return pd.DataFrame(fit.predict(new, **(options or {})))


def design(fit: Any, table: Mapping[str, Any]) -> dict[str, Any]:
    """The columns of the coefficients, the offset, and each term's width and variables."""
    spec = fit.record.coef_spec
    rows = apply(spec, _read_like(fit.spec, table))
    columns = [rows.expand(rows.design.times(unit)) for unit in np.eye(spec.columns)]
    terms = [term for term in spec.terms if term.width]
    return {
        "x": np.transpose(columns),
        "offset": 0.0 if rows.offset is None else rows.expand(rows.offset),
        "widths": [term.width for term in terms],
        "variables": [
            [getattr(x, "companion_of", None) or x.name for x in term.variables] for term in terms
        ],
    }


def levels(fit: Any) -> pd.DataFrame:
    """Each fitted row's level of each factor, before merging."""
    table: pd.DataFrame = fit.record.frame.table()
    names = [name for name in fit.spec.factors if name in table]
    return pd.DataFrame({x: table[x].cat.remove_unused_categories() for x in names}, table.index)


def transform(fit: Any, table: Mapping[str, Any]) -> pd.DataFrame:
    """Only the merged columns."""
    merged: pd.DataFrame = fit.transform(_read_like(fit.spec, table))
    return merged[[term.name for term, _ in fit.record.merging_terms]]


def example_table(name: str) -> pd.DataFrame:
    """One of `ordfuse.datasets`."""
    return ordfuse.datasets.load(name)


def _read_like(spec: ModelSpec, table: Mapping[str, Any]) -> pd.DataFrame:
    """Labelled columns become what they were in the fit."""
    as_levels = [name for name, factor in spec.factors.items() if factor.cuts is None]
    aside = {name: [x.level for x in factor.off_scale] for name, factor in spec.factors.items()}
    return read_table(table, as_levels, set(table["names"]) - set(as_levels), off_scale=aside)
