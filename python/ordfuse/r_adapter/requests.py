"""What the R package asks for."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ordfuse
from ordfuse.api import saving
from ordfuse.api.base import ByQuantile
from ordfuse.api.calls import fuse_prepared
from ordfuse.api.fusion import FusedFit
from ordfuse.api.loading import RESULTS
from ordfuse.api.settings import prepare
from ordfuse.errors import OrdfuseError
from ordfuse.files.writing.atomic import write_atomically
from ordfuse.migrations import r_fits
from ordfuse.migrations.halves import old_half
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.model.data import imputations
from ordfuse.model.design import survey
from ordfuse.model.formula.parser import BASES, SOURCES
from ordfuse.model.levels.answer_scales import find_scale
from ordfuse.model.levels.off_scale import off_scale_by_column
from ordfuse.r_adapter.incoming import declaration_of, read_basis, read_options, read_table
from ordfuse.results import schema
from ordfuse.results.regression import joint_covariance
from ordfuse.views import hypotheses, inference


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
    frame = ModelFrame.applying(records[0].spec, _read_inputs(getattr(ordfuse, name), inputs)[0])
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


def get(owner: Any, path: Sequence[str | float], options: Mapping[str, Any] | None = None) -> Any:
    """Follow attributes and quantiles from `owner`, calling each method with `options`."""
    for step in path:
        owner = getattr(owner, step) if isinstance(step, str) else owner.fits[step]
        if callable(owner):
            owner = owner(**read_options(options, owner)) if options else owner()
    return owner


def snapshot(fit: Any, rows: int) -> dict[str, Any]:
    """The part of a fit that R keeps. It has the names of the `rows` unless it used them all."""
    if isinstance(fit, ByQuantile):
        return {"taus": fit.taus, "nobs": fit.nobs}
    fitted = fit.fitted
    is_as_sent = len(fitted) == rows and fit.spec.imputations == 1
    is_plain = fit.spec.outcome == "number" and fit.spec.response not in fit.spec.orders
    kept = {
        "coefficients": fit.coef,
        "fitted": fitted.to_numpy(),
        "response": None if is_plain else np.array(fit.record.frame.response),
        "rows": None if is_as_sent else pd.DataFrame(index=fitted.index),
        "nobs": fit.nobs,
        "tau": fit.tau,
    }
    if not isinstance(fit, FusedFit):
        return kept
    groups = {name: [list(map(str, each)) for each in found] for name, found in fit.groups.items()}
    kept |= {"groups": groups, "lam": fit.lam, "lack_of_fit": fit.lack_of_fit}
    return {**kept, "inference": fit.record.settings.inference}


def facts(fit: Any) -> dict[str, Any]:
    """What other packages need to know of how the rows were drawn and the model was fitted."""
    spec, settings = fit.spec, fit.record.settings
    return {
        "loss": settings.loss,
        "se": settings.se or "default",
        "is_pooled": spec.imputations > 1,
        "is_dependent": spec.tally is not None,
        "has_design": spec.survey.has_design,
        "has_sampling_weights": spec.weights is not None and spec.weight_kind == "sampling",
        "has_chosen_groups": getattr(fit.record, "origin", "refit") == "refit",
    }


def implied_weights(fit: Any) -> pd.DataFrame:
    """Those that follow from an fpc."""
    frame = fit.record.frame
    return pd.DataFrame({"weight": frame.case_weights}, frame.index)


def freedom(fit: Any, combinations: Any = None) -> float:
    """The fewest degrees of freedom among these combinations, or among the coefficients."""
    covariance = fit.record.covariance
    if not covariance.between.size:
        return float(covariance.df)
    if isinstance(fit, ByQuantile):
        covariance = joint_covariance(fit.records)
    return float(np.min(inference.freedom(covariance, combinations)))


def f_test(fit: Any, combinations: Any, values: Any) -> dict[str, float]:
    """A fit's own test that these combinations of its coefficients have these values."""
    record = fit.record.reported if isinstance(fit, FusedFit) else fit.record
    covariance = record.covariance
    centres = record.estimate.coef + inference.shift(covariance)
    centres = centres - np.linalg.lstsq(combinations, values, rcond=None)[0]
    found = hypotheses.chi_squared(covariance, record.spec, centres, combinations, "the hypothesis")
    test = hypotheses.f_test(covariance, found, len(combinations))
    return dict(zip(("df", "df_residual", "statistic", "p_value"), test, strict=True))


def predict(fit: Any, table: Mapping[str, Any] | None, options: Mapping[str, Any] | None) -> Any:
    """Always a table."""
    new = None if table is None else _read_like(fit.spec, table)
    return pd.DataFrame(fit.predict(new, **(options or {})))


def design(fit: Any, table: Mapping[str, Any]) -> dict[str, Any]:
    """The columns of the coefficients, the offset, and each term's width and variables."""
    spec = fit.record.coef_spec
    rows = spec.design(_read_like(fit.spec, table))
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


def paper_table(
    fits: Sequence[Any], names: Sequence[str] | None, options: Mapping[str, Any] | None
) -> Any:
    options = dict(options or {})
    labels, predictors = options.pop("labels", None), options.pop("predictors", None)
    headed = dict(zip(names, fits, strict=True)) if names else list(fits)
    others = read_options(options, ordfuse.table)
    return ordfuse.table(headed, labels=labels, predictors=predictors, **others)


def transform(fit: Any, table: Mapping[str, Any]) -> pd.DataFrame:
    """Only the merged columns."""
    merged: pd.DataFrame = fit.transform(_read_like(fit.spec, table))
    return merged[[term.name for term, _ in fit.record.merging_terms]]


def draw(fit: Any, options: Mapping[str, Any] | None, inches: Sequence[float], dpi: float) -> Any:
    """The pixels of a plot, from 0 to 1, for R's graphics device."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    figure = _figure(fit, options)
    figure.set_dpi(dpi * min(np.array(inches) / figure.get_size_inches()))
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba()) / 255


def save_plot(fit: Any, options: Mapping[str, Any] | None, path: str) -> None:
    """In the format that the path's ending names."""
    figure, content = _figure(fit, options), io.BytesIO()
    try:
        figure.savefig(content, format=Path(path).suffix[1:].lower(), dpi=300)
    except ValueError as error:
        raise OrdfuseError(f"The plot cannot be written to {path}: {error}") from error
    write_atomically(path, content.getvalue())


def save_report(fit: Any, options: Mapping[str, Any] | None, path: str) -> None:
    """One HTML file."""
    fit.report(path, **read_options(options, fit.report))


def save(result: Any, path: str) -> None:
    result.save(path)


def example_table(name: str) -> pd.DataFrame:
    """One of `ordfuse.datasets`."""
    return ordfuse.datasets.load(name)


def _figure(fit: Any, options: Mapping[str, Any] | None) -> Any:
    return fit.plot(**read_options(options, fit.plot))


def _read_like(spec: ModelSpec, table: Mapping[str, Any]) -> pd.DataFrame:
    """Labelled columns become what they were in the fit."""
    as_levels = [name for name, factor in spec.factors.items() if factor.cuts is None]
    aside = {name: [x.level for x in factor.off_scale] for name, factor in spec.factors.items()}
    return read_table(table, as_levels, set(table["names"]) - set(as_levels), off_scale=aside)
