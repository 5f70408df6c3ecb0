"""What each command does. The options left in `given` go to the Python call as they are."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import ordfuse
from ordfuse.cli import inputs, options, records
from ordfuse.cli.inputs import Given
from ordfuse.cli.outputs import Outputs, as_csv
from ordfuse.errors import OrdfuseError, listing
from ordfuse.files.reading import FileTable, is_ordered
from ordfuse.model import ModelSpec
from ordfuse.model.data.provenance import Reading
from ordfuse.options import of_call
from ordfuse.presentation import Document, formats, printable

_DEMO = {
    "formula": "sbp ~ education + income + age + bmi + sex",
    "bins": {"age": [30, 40, 50, 60], "bmi": "who"},
}
_MOST_LINES = 50
_DEMO_TITLE = "Demo: systolic blood pressure (mm Hg) in the NHANES I follow-up of US adults"


def demo(given: Given) -> int:
    outputs = Outputs(given, for_paper=True)
    survey = ordfuse.datasets.load("nhefs")
    return _fuse(
        FileTable(survey, Reading(), survey), given | _DEMO, outputs, Document(_DEMO_TITLE)
    )


def fuse(given: Given) -> int:
    outputs = Outputs(given, given["file"], for_paper=True)
    original = inputs.passing_to(outputs.paths, "merged") if "merged" in outputs.paths else None
    return _fuse(inputs.file_for_formula(given, original), given, outputs, Document())


def _fuse(file: FileTable, given: Given, outputs: Outputs, page: Document) -> int:
    table = file.table
    draws, with_effects = given.pop("stability", None), given.pop("effects", False)
    with_methods = given.pop("methods", False)
    fit = ordfuse.fuse(data=table, **given)
    extras: dict[str, Any] = (
        {} if draws is None else {"stability": fit.stability(draws, given.get("seed", 0))}
    )
    if with_methods:
        extras["methods"] = fit.methods()

    def text() -> str:
        page.extend(fit.summary())
        if with_effects:
            page.heading("Effects, with 95% intervals").table(fit.effects().drop(columns="group"))
            _add_boundaries(page, fit)
            _add_tests(page, fit)
        else:
            page.paragraph(
                "Add --effects for the tables by level, or --methods for a paper's text."
            )
        if draws is not None:
            page.heading(f"Share of {formats.count(draws)} bootstrap draws that keep each boundary")
            page.table(extras["stability"], formats={"share": formats.percent})
        if with_methods:
            page.heading("Methods").paragraphs(filter(None, extras["methods"].splitlines()))
        return page.text()

    outputs.deliver(
        fit,
        lambda: records.fused(fit) | extras | (records.tests(fit) if with_effects else {}),
        text,
        output=fit.effects,
        merged=lambda: inputs.with_groups(file, fit.transform(table, unseen="nan")),
        data=lambda: table,
    )
    return 0


def _add_boundaries(page: Document, fit: Any) -> None:
    boundaries, shapes = fit.boundaries(), fit.shapes()
    ranges = ["earliest", "latest", "cut", "cut_low", "cut_high"]
    page.heading("Boundaries, with 95% intervals")
    page.table(boundaries.drop(columns=["kept", *ranges], errors="ignore"))
    if len(shapes):
        page.heading("Steps or a gradual change")
        page.table(shapes, formats={"trend_p": formats.p_value})
    cuts = boundaries[boundaries["earliest"].notna()]
    if len(cuts):
        page.heading("Where each cut could as well lie, by the level above it")
        page.table(cuts.filter(["tau", "predictor", "upper", *ranges]).dropna(axis=1, how="all"))


def rq(given: Given) -> int:
    return _regression(ordfuse.rq, given)


def ols(given: Given) -> int:
    return _regression(ordfuse.ols, given)


def glm(given: Given) -> int:
    return _regression(ordfuse.glm, given)


def _regression(call: Callable[..., Any], given: Given) -> int:
    outputs = Outputs(given, given["file"], for_paper=True)
    table = inputs.table_for_formula(given)
    with_effects = given.pop("effects", False)
    fit = call(data=table, **given)

    def text() -> str:
        page = fit.summary()
        if with_effects:
            page.heading("Effects, with 95% intervals").table(fit.effects())
            _add_tests(page, fit)
        return str(page.text())

    extras = {"effects": fit.effects(), **records.tests(fit)} if with_effects else {}
    outputs.deliver(fit, lambda: records.regression(fit) | extras, text, output=fit.tidy)
    return 0


def _add_tests(page: Document, fit: Any) -> None:
    headings = {"trend_tests": "Trend for each level up", "equal_slopes": "Tests of equal slopes"}
    for name, table in records.tests(fit).items():
        page.heading(headings[name]).table(table, formats={"p_value": formats.p_value})


def compare(given: Given) -> int:
    outputs = Outputs(given, given["file"])
    table = inputs.table_for_formula(given)
    result = ordfuse.compare(data=table, **given)
    models = result.table.rename_axis("model").reset_index()
    record = {"table": models, "notes": result.spec.notes()}
    outputs.deliver(result, lambda: record, output=lambda: models)
    return 0


def describe(given: Given) -> int:
    outputs = Outputs(given, given["file"], for_paper=True)
    file = inputs.file_to_describe(given)
    result = ordfuse.table_one(file.table, **given)
    numbers = {name: number for number, name in enumerate(file.names, 1)}
    record = {"sizes": result.sizes, "table": result.table, "notes": result.notes}
    page = result._summary({name: f"{number}. {name}" for name, number in numbers.items()})
    page.paragraph("In a formula or an option, a column's number or a part of its name will do.")
    outputs.deliver(
        result, lambda: record | {"numbers": numbers}, page.text, output=lambda: result.table
    )
    return 0


def predict(given: Given) -> int:
    outputs = Outputs(given, given["file"], given["model"])
    model: Any = ordfuse.load(given.pop("model"))
    if "merged" in outputs.paths and not isinstance(
        model, ordfuse.FusedFit | ordfuse.FusedQuantiles
    ):
        raise OrdfuseError("--merged needs a model from `ordfuse fuse`: this one merges nothing.")
    if "level" in given and "interval" not in given:
        raise OrdfuseError("--level needs --interval.")
    original = inputs.passing_to(outputs.paths, "output", "merged")
    spec, merged = model.spec, model.record.coef_spec
    if given.get("scale") == "rate":
        spec, merged = spec.per_unit, merged.per_unit
    file = inputs.file_to_predict(given, spec, original)
    table, notes = file.table, file.reading.notes()
    unseen = given.setdefault("unseen", "nan")
    predictions = pd.DataFrame(model.predict(table, **given))
    notes += _unseen_rows(merged, table, unseen)
    predictions = predictions.rename(columns=lambda c: c if isinstance(c, str) else f"fit_{c}")
    added = predictions
    while added.columns.isin(file.original.columns).any():
        added = added.add_prefix("new_")
    scored = pd.concat([file.original, added], axis=1)
    outputs.deliver(
        model,
        lambda: {"predictions": predictions, "notes": notes},
        lambda: "" if "output" in outputs.paths else as_csv(scored),
        output=lambda: scored,
        merged=lambda: inputs.with_groups(file, model.transform(table, unseen=unseen)),
    )
    for note in () if outputs.as_json else notes:  # standard output holds the table
        print(printable(note), file=sys.stderr)
    return 0


def _unseen_rows(spec: ModelSpec, table: pd.DataFrame, unseen: str) -> list[str]:
    """Which lines were left empty, and which were given another level than their own."""
    if unseen == "error":
        return []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # predicting has given them
        unknown = spec.design(table, "nan").unseen
        empty = spec.design(table, unseen).unseen if unknown and unseen != "nan" else unknown
    notes = []
    for name, rows in unknown.items():
        left = empty.get(name, np.zeros_like(rows))
        for which, fate in ((left, "Left empty"), (rows & ~left, "Given the nearest level")):
            if lines := table.index[which].tolist():
                where = f"{table.index.name}{'s' * (len(lines) > 1)} {listing(lines, _MOST_LINES)}"
                notes.append(f"{fate}, as the fit had no rows at their {name}: {where}.")
    return notes


def crosscheck(given: Given) -> int:
    outputs = Outputs(given, given["file"])
    table = inputs.table_for_formula(given)
    of_fuse_alone = of_call("fuse").keys() - of_call("rq")
    merges = given.keys() & {"ordinal", "bins", *of_fuse_alone} or any(
        is_ordered(column) for _, column in table.items()
    )
    model = given.pop("model", "fuse" if merges else "rq")
    known = {"formula", *of_call(model)}
    if wrong := [options.flag(name) for name in given if name not in known]:
        raise OrdfuseError(f"{wrong[0]} does not go with --model {model}.")
    fit = getattr(ordfuse, model)(data=table, **given)
    result, notes = ordfuse.crosscheck(fit), fit.spec.reading.notes()
    record = {"ok": result.ok, "table": result.table, "notes": notes}
    outputs.deliver(result, lambda: record, lambda: result.summary().bullets(notes).text())
    return 0 if result.ok else 1


COMMANDS = {
    command.__name__: command
    for command in (demo, fuse, rq, ols, glm, compare, describe, predict, crosscheck)
}
