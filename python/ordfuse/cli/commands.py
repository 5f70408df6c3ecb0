"""What each command does. The options left in `given` go to the Python call as they are."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import ordfuse
from ordfuse.cli import by_group, inputs, records
from ordfuse.cli.options import Given, flag
from ordfuse.cli.outputs import Outputs, as_csv
from ordfuse.errors import OrdfuseError, listing
from ordfuse.files.reading import FileTable, is_ordered
from ordfuse.model import ModelSpec, apply
from ordfuse.model.data.provenance import Reading
from ordfuse.model.terms import is_always_merged
from ordfuse.options import of_call
from ordfuse.presentation import Document, formats, printable
from ordfuse.statistics.prediction import treatment
from ordfuse.views import scorecard

if TYPE_CHECKING:
    from ordfuse.cli.records import Merged, Unmerged

_DEMO = {
    "formula": "sbp ~ education + income + age + bmi + sex",
    "bins": {"age": [30, 40, 50, 60], "bmi": "who"},
}
_DEMO_TITLE = "Demo: systolic blood pressure (mm Hg) in the NHANES I follow-up of US adults"
_MOST_LINES = 50


def _demo(given: Given) -> int:
    outputs = Outputs(given, inputs=(), for_paper=True)
    survey = ordfuse.datasets.load("nhefs")
    file = FileTable(survey, Reading(), survey)
    return _fuse_table(file, given | _DEMO, outputs, Document(_DEMO_TITLE))


def _fuse(given: Given) -> int:
    outputs = Outputs(given, for_paper=True)
    original = outputs.original_for("merged") if "merged" in outputs.paths else None
    return _fuse_table(inputs.file_for_formula(given, original), given, outputs, Document())


def _fuse_table(file: FileTable, given: Given, outputs: Outputs, page: Document) -> int:
    table, asked = file.table, outputs.asked
    outputs.take_layout(given)
    further = {name: given.pop(name) for name in by_group.OPTIONS if name in given}
    fit = ordfuse.fuse(data=table, **given)
    added = by_group.ByGroup(fit, table, further, outputs.time)
    extras = dict(added.record)
    if asked.stability is not None:
        extras["stability"] = stability = fit.stability(asked.stability, given.get("seed", 0))
    if asked.methods:
        extras["methods"] = methods = fit.methods()

    def text() -> str:
        page.extend(fit.summary())
        if asked.effects:
            _add_effects(page, fit)
            _add_tests(page, fit)
        else:
            page.paragraph(
                "Add --effects for the tables by level, or --methods for a paper's text."
            )
        if asked.stability is not None:
            draws = formats.count(asked.stability)
            page.heading(f"Share of {draws} bootstrap draws that keep each boundary")
            page.table(stability, formats={"share": formats.percent})
        page.extend(added.page)
        if asked.methods:
            page.heading("Methods").paragraphs(filter(None, methods.splitlines()))
        return page.text()

    outputs.deliver(
        fit,
        lambda: {**records.fused(fit), **extras, **(records.tests(fit) if asked.effects else {})},
        text,
        added.subgroups,
        output=fit.effects,
        merged=lambda: _with_groups(file, fit.transform(table, unseen="nan")),
        data=lambda: table,
    )
    return 0


def _add_effects(page: Document, fit: Merged) -> None:
    boundaries, shapes = fit.boundaries(), fit.shapes()
    ranges = ["earliest", "latest", "cut", "cut_low", "cut_high"]
    page.heading("Effects, with 95% intervals")
    if _searched(fit) or any(map(is_always_merged, fit.spec.terms)):
        page.table(fit.group_effects(), formats={"p_value": formats.p_value})
    else:
        page.table(fit.effects().drop(columns="group"))
    if len(given := boundaries[~boundaries["predictor"].isin(_searched(fit))]):
        page.heading("Boundaries, with 95% intervals")
        page.table(given.drop(columns=["kept", *ranges], errors="ignore"))
    if len(shapes):
        page.heading("Steps or a gradual change")
        page.table(shapes, formats={"trend_p": formats.p_value})
    cuts = boundaries[boundaries["earliest"].notna()]
    if len(cuts):
        page.heading("Where each cut could as well lie, by the level above it")
        page.table(cuts.filter(["tau", "predictor", "upper", *ranges]).dropna(axis=1, how="all"))


def _add_tests(page: Document, fit: Merged | Unmerged) -> None:
    headings = {"trend_tests": "Trend for each level up", "equal_slopes": "Tests of equal slopes"}
    for name, table in records.tests(fit).items():
        if name == "trend_tests":
            table = table[~table["term"].isin(_searched(fit))]
        if len(table):
            page.heading(headings[name]).table(table, formats={"p_value": formats.p_value})


def _searched(fit: Merged | Unmerged) -> list[str]:
    """The numbers whose cuts were found. Their bins are not the user's, and are not printed."""
    return [name for name, factor in fit.spec.factors.items() if factor.search]


def _with_groups(file: FileTable, transformed: pd.DataFrame) -> pd.DataFrame:
    """The file's columns as they came, but for those that `transform` replaced or added."""
    merged = file.original.copy()
    for name, column in transformed.items():
        if name not in file.table or not column.equals(file.table[name]):
            merged[name] = column
    return merged


def _regression(call: str, given: Given) -> int:
    outputs = Outputs(given, for_paper=True)
    table = inputs.file_for_formula(given).table
    outputs.take_layout(given)
    further = {name: given.pop(name) for name in by_group.OPTIONS if name in given}
    fit: Unmerged = getattr(ordfuse, call)(data=table, **given)
    added = by_group.ByGroup(fit, table, further, outputs.time)

    def text() -> str:
        page = fit.summary()
        if outputs.asked.effects:
            page.heading("Effects, with 95% intervals").table(fit.effects())
            _add_tests(page, fit)
        return page.extend(added.page).text()

    extras = {"effects": fit.effects(), **records.tests(fit)} if outputs.asked.effects else {}
    outputs.deliver(
        fit,
        lambda: {**records.regression(fit), **extras, **added.record},
        text,
        added.subgroups,
        output=fit.tidy,
    )
    return 0


def _compare(given: Given) -> int:
    outputs = Outputs(given)
    table = inputs.file_for_formula(given).table
    result = ordfuse.compare(data=table, **given)
    models = result.table.rename_axis("model").reset_index()
    record = {"table": models, "notes": result.spec.notes()}
    outputs.deliver(result, lambda: record, lambda: str(result), output=lambda: models)
    return 0


def _describe(given: Given) -> int:
    outputs = Outputs(given, for_paper=True)
    file = inputs.file_to_describe(given)
    result = ordfuse.table_one(file.table, **given)
    numbers = {name: number for number, name in enumerate(file.names, 1)}
    record = {"sizes": result.sizes, "table": result.table, "notes": result.notes}
    page = result._summary({name: f"{number}. " for name, number in numbers.items()})
    page.paragraph("In a formula or an option, a column's number or a part of its name will do.")
    outputs.deliver(
        result, lambda: record | {"numbers": numbers}, page.text, output=lambda: result.table
    )
    return 0


def _predict(given: Given) -> int:
    outputs = Outputs(given, inputs=("file", "model"))
    model = ordfuse.load(given.pop("model"))
    is_merged = isinstance(model, ordfuse.FusedFit | ordfuse.FusedQuantiles)
    if "merged" in outputs.paths and not is_merged:
        raise OrdfuseError("--merged needs a model from `ordfuse fuse`: this one merges nothing.")
    if "level" in given and "interval" not in given:
        raise OrdfuseError("--level needs --interval.")
    spec, merged_spec = model.spec, model.record.coef_spec
    if given.get("scale") == "rate":
        spec, merged_spec = spec.per_unit, merged_spec.per_unit
    strata = spec.survival.strata if spec.survival and outputs.time is not None else ()
    more = [name for each in strata for name in each.columns]
    file = inputs.file_to_predict(given, spec, outputs.original_for("output", "merged"), more)
    table, notes = file.table, file.reading.notes()
    unseen = given.setdefault("unseen", "nearest" if spec.averages_unseen else "nan")
    given |= {} if outputs.time is None else {"time": outputs.time}
    predictions = pd.DataFrame(model.predict(table, **given))
    if unseen != "nan" or predictions.isna().any(axis=None):
        notes += _notes_on_unseen(merged_spec, table, treatment(spec, unseen))
    predictions = predictions.rename(columns=lambda x: x if isinstance(x, str) else f"fit_{x}")
    added = predictions
    while added.columns.isin(file.original.columns).any():
        added = added.add_prefix("new_")
    scored = pd.concat([file.original, added], axis=1)
    outputs.deliver(
        model,
        lambda: {"predictions": predictions, "notes": notes},
        lambda: "" if "output" in outputs.paths else as_csv(scored),
        output=lambda: scored,
        merged=lambda: _with_groups(file, model.transform(table, unseen=unseen)),
    )
    if not outputs.asked.json:
        for note in notes:  # standard output holds the table
            print(printable(note), file=sys.stderr)
    return 0


def _notes_on_unseen(spec: ModelSpec, table: pd.DataFrame, unseen: str) -> list[str]:
    """Which lines were left empty, and which were given another level than their own."""
    if unseen == "error":
        return []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # predicting has given them
        treated = apply(spec, table, unseen)
        unknown = treated.unseen if unseen == "nan" else apply(spec, table, "nan").unseen
    notes, no_rows = [], np.zeros(len(table), dtype=np.bool_)
    for name in unknown | treated.unseen:
        left = treated.unseen.get(name, no_rows)
        fates = {
            "Left empty": left & ~treated.complete,
            "Given the average effect": left & treated.complete,
            "Given the nearest level": unknown.get(name, no_rows) & ~left,
        }
        for fate, which in fates.items():
            if lines := table.index[which].tolist():
                unit = table.index.name if len(lines) == 1 else f"{table.index.name}s"
                where = f"{unit} {listing(lines, _MOST_LINES)}"
                notes.append(f"{fate}, as the fit had no rows at their {name}: {where}.")
    return notes


def _validate(given: Given) -> int:
    outputs = Outputs(given, inputs=("file", "model"))
    model = ordfuse.load(given.pop("model"))
    result = model.validate(inputs.file_to_validate(given, model.spec).table)
    record = {name: getattr(result, name) for name in ("figures", "lift", "by_level", "notes")}
    outputs.deliver(result, lambda: record, lambda: str(result), output=lambda: result.by_level)
    return 0


def _scorecard(given: Given) -> int:
    outputs = Outputs(given, inputs=("model",), for_paper=True)
    model = ordfuse.load(given["model"])
    card = model.scorecard()
    outputs.deliver(
        model,
        lambda: {"scorecard": card},
        lambda: scorecard.summary(model.record, card).text(),
        output=lambda: scorecard.for_files(card),
    )
    return 0


def _table(given: Given) -> int:
    outputs, headings = Outputs(given, ("models",), for_paper=True), given.pop("headings", None)
    outputs.take_layout(given)
    fits = list(map(ordfuse.load, given["models"]))
    if headings is not None and not len(set(headings)) == len(headings) == len(fits):
        raise OrdfuseError(f"--headings needs {formats.counted(len(fits), 'different heading')}.")
    table = outputs.table_of(fits if headings is None else dict(zip(headings, fits, strict=True)))
    outputs.deliver(
        table, dict, table.summary().text, output=lambda: scorecard.for_files(table.rating)
    )
    return 0


def _sql(given: Given) -> int:
    outputs = Outputs(given, inputs=("model",))
    model = ordfuse.load(given.pop("model"))
    if (tau := given.pop("tau", None)) is not None:
        model = model._at(tau)
    elif isinstance(model, ordfuse.Quantiles | ordfuse.FusedQuantiles):
        raise OrdfuseError(f"Pick one of the quantiles {listing(model.taus, 20)} with --tau.")
    sql = model.to_sql(**given)
    # A label's control characters must reach a database as they are, and never a terminal.
    shown = printable(sql, keep="\n") if sys.stdout.isatty() else sql
    outputs.deliver(model, lambda: {"sql": sql}, lambda: shown)
    return 0


def _crosscheck(given: Given) -> int:
    outputs = Outputs(given)
    table = inputs.file_for_formula(given).table
    for_merging = {"ordinal", "bins"} | (of_call("fuse").keys() - of_call("rq"))
    merges = given.keys() & for_merging or any(is_ordered(x) for _, x in table.items())
    model = given.pop("model", "fuse" if merges else "rq")
    if wrong := [name for name in given if name != "formula" and name not in of_call(model)]:
        raise OrdfuseError(f"{flag(wrong[0])} does not go with --model {model}.")
    fit = getattr(ordfuse, model)(data=table, **given)
    result, notes = ordfuse.crosscheck(fit), fit.spec.reading.notes()
    record = {"ok": result.ok, "table": result.table, "notes": notes}
    outputs.deliver(result, lambda: record, lambda: result.summary().bullets(notes).text())
    return 0 if result.ok else 1


# Each returns the exit status.
COMMANDS: dict[str, Callable[[Given], int]] = {
    "demo": _demo,
    "fuse": _fuse,
    **{call: partial(_regression, call) for call in ("rq", "ols", "glm", "cox")},
    "compare": _compare,
    "describe": _describe,
    "predict": _predict,
    "validate": _validate,
    "scorecard": _scorecard,
    "table": _table,
    "sql": _sql,
    "crosscheck": _crosscheck,
}
