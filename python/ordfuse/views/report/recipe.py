"""The call that repeats a result, and the versions that made it."""

import platform
import re
from collections.abc import Iterator
from pprint import pformat
from textwrap import indent

from ordfuse.declarations import declared
from ordfuse.model import ModelSpec
from ordfuse.model.levels.bins import WHO_LABELS
from ordfuse.options import AUTO, Columns, Settings, Survey
from ordfuse.presentation import Document
from ordfuse.results.fitted import Fitted
from ordfuse.views.methods import installed_version

# A later release may have other defaults for these.
_ALWAYS_STATED = ("tau", "loss", "penalty", "select", "folds", "repeats")
_WIDTH = 72  # of a value


def repeating(call: str, fit: Fitted, taus: list[float] | None) -> Iterator[Document | str]:
    if call in ("refit", "unmerged"):
        yield Document().paragraph("This model is part of a result of fuse, which repeats it.")
    else:
        yield Document().paragraph("With the same table as data, this repeats the analysis.")
        yield f"import ordfuse\n\nresult = ordfuse.{call}(\n{_arguments(call, fit, taus)})"
    versions = ", ".join(f"{x} {installed_version(x)}" for x in ("ordfuse", "numpy", "pandas"))
    yield Document().paragraph(f"Made by {versions} and Python {platform.python_version()}.")


def _arguments(call: str, fit: Fitted, taus: list[float] | None) -> str:
    options = _table_options(fit.spec, call)
    values = vars(fit.spec.survey) | vars(fit.settings)
    for name, declaration in (declared(Survey, call) | declared(Settings, call)).items():
        if (value := values[name]) != declaration.default or name in _ALWAYS_STATED:
            options[name] = list(value) if isinstance(value, tuple) else value
    options["tau"] = taus or fit.tau
    arguments = [repr(fit.spec.formula), "data"]
    arguments += [_argument(name, value) for name, value in options.items() if value is not None]
    return indent("".join(f"{argument},\n" for argument in arguments), "    ")


def _table_options(spec: ModelSpec, call: str) -> dict[str, object]:
    """The options of `Columns` that give this spec again, with every order and cut spelled out."""
    ordinal = {name: list(order) for name, order in spec.orders.items()}
    bins: dict[str, object] = {}
    off_scale: dict[str, object] = {name: list(x) for name, x in spec.outside_orders.items()}
    numbers = (x for x in spec.variables.values() if x.kind == "numeric")
    reference: dict[str, object] = {x.name: x.reference for x in numbers if x.reference is not None}
    for name, factor in spec.factors.items():
        if factor.search is not None:
            bins[name] = AUTO
        elif factor.cuts is not None:
            bins[name] = "who" if factor.declared == WHO_LABELS else list(factor.cuts)
        elif factor.ordered:
            ordinal[name] = list(factor.declared)
        if factor.states_reference:
            reference[name] = factor.levels[factor.reference]
        aside = (*factor.off_scale, *factor.off_scale_empty)
        if aside := tuple(x for x in aside if not (spec.is_raw and x.is_missing)):
            off_scale[name] = [each.as_given for each in aside]
    given = {"ordinal": ordinal, "bins": bins, "reference": reference, "off_scale": off_scale}
    values = vars(spec) | {name: value or None for name, value in given.items()}
    values["bins"] = AUTO if spec.is_raw else values["bins"]
    values["weight_kind"] = spec.weights and spec.weight_kind
    return {name: values[name] for name in declared(Columns, call)}


def _argument(name: str, value: object) -> str:
    if isinstance(value, str):
        return f"{name}={value!r}"
    text = pformat(value, width=_WIDTH, compact=True, sort_dicts=False)
    if name == "penalty_weights":
        text = re.sub(r"\binf\b", "float('inf')", text)
    return f"{name}=" + text.replace("\n", "\n" + " " * (len(name) + 1))
