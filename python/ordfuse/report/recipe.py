"""The call that repeats a result, and the versions that made it."""

from __future__ import annotations

import platform
import re
from collections.abc import Iterator
from dataclasses import asdict
from importlib import metadata
from pprint import pformat
from textwrap import indent
from typing import Any

import numpy as np

from ordfuse.comparison import Comparison
from ordfuse.fusion import FusedFit, Settings
from ordfuse.model import ModelSpec
from ordfuse.model.bins import make_bins
from ordfuse.presentation import Document
from ordfuse.regression import Regression
from ordfuse.report.parts import Part, each_fit

_FUNCTIONS = {"least_squares": "ols", "quantile": "rq"}
_ALWAYS_STATED = ("tau", "loss", "penalty", "select")
_LINE = 84


def settings(result: Any) -> Iterator[Part]:
    if call := _call(result):
        yield Document().paragraph("With the same table as data, this repeats the analysis.")
        yield call
        first = each_fit(result)[0]
        if isinstance(first, Regression) and not hasattr(first, "errors"):
            yield Document().paragraph("Add se, for the standard errors named under Coefficients.")
    else:
        yield Document().paragraph("This model is part of a result of fuse, which repeats it.")
    versions = [f"{name} {_version(name)}" for name in ("ordfuse", "numpy", "pandas")]
    made_by = f"Made by {', '.join(versions)} and Python {platform.python_version()}."
    yield Document().paragraph(made_by)


def _call(result: Any) -> str | None:
    fits = each_fit(result)
    first, options = fits[0], _table_options(result.spec)
    if isinstance(result, Comparison):
        function, plan = "compare", asdict(result.plan)
        taus = plan.pop("taus")
        options |= _merging(result.settings) | plan | {"seed": result.settings.seed}
        options["tau"] = taus if len(taus) > 1 else taus[0]
        del options["loss"]
    elif isinstance(first, FusedFit):
        function = "fuse"
        options |= _merging(first.settings)
    elif first.kind in _FUNCTIONS and not any(each.groups for each in first.spec.codings):
        function = _FUNCTIONS[first.kind]
        options |= _regression(first)
    else:
        return None
    if hasattr(result, "taus"):
        options["tau"] = result.taus
    arguments = [_literal(result.spec.formula), "data"]
    arguments += [_argument(name, value) for name, value in options.items() if value is not None]
    lines = "".join(f"{argument},\n" for argument in arguments)
    return f"import ordfuse\n\nresult = ordfuse.{function}(\n{indent(lines, '    ')})"


def _table_options(spec: ModelSpec) -> dict[str, Any]:
    who_labels = make_bins("", "who", np.empty(0))[1]
    ordinal, bins = {}, dict[str, Any]()
    for name, factor in spec.factors.items():
        if factor.cuts is not None:
            bins[name] = "who" if list(factor.declared) == who_labels else list(factor.cuts)
        elif factor.ordered:
            ordinal[name] = list(factor.declared)
    return {
        "ordinal": ordinal or None,
        "bins": bins or None,
        "weights": spec.weights,
        "weight_kind": spec.weights and spec.weight_kind,
        "cluster": spec.cluster,
        "time": spec.time,
    }


def _merging(chosen: Settings) -> dict[str, Any]:
    defaults = asdict(Settings())
    options = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in asdict(chosen).items()
        if name in _ALWAYS_STATED or value != defaults[name]
    }
    return options if chosen.loss == "quantile" else options | {"tau": None}


def _regression(fit: Any) -> dict[str, Any]:
    errors = asdict(fit.errors) if hasattr(fit, "errors") else {}  # a saved model has none
    if errors.get("se") != "bootstrap":
        errors |= {"draws": None, "seed": None}
    return {"tau": getattr(fit, "tau", None), **errors}


def _argument(name: str, value: Any) -> str:
    text = _literal(value)
    if name == "penalty_weights":
        text = re.sub(r"\binf\b", "float('inf')", text)
    return f"{name}=" + text.replace("\n", "\n" + " " * (len(name) + 1))


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return repr(value)
    return pformat(value, width=_LINE - 12, compact=True, sort_dicts=False)


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(not installed as a package)"
