"""Prints docs/reference.md, from the docstrings and from the options' declarations."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import ordfuse
import ordfuse.sklearn
from ordfuse import options
from ordfuse.api import saving
from ordfuse.cli import records
from ordfuse.model import formula
from running import markdown

CALLS = [
    *("fuse", "fuse_model", "rq", "ols", "glm", "cox"),
    *("table", "table_one", "compare", "read", "load", "crosscheck"),
]
RESULTS = [
    *("FusedFit", "FusedQuantiles", "PenalizedFit", "Regression", "Quantiles", "Diagnostics"),
    *("Finding", "Table", "TableOne", "Comparison", "Validation", "Subgroups", "Crosscheck"),
    *("FusedModel", "OrdfuseError"),
]
SHARED = ["plot", "report", "save"]  # of the models


def described(owner: Any) -> str:
    """A docstring in Markdown. The declared options have a table of their own."""
    whole = (inspect.getdoc(owner) or "").replace("Attributes:\n", "Args:\n")
    text, _, listed = whole.partition("Args:\n")
    entries = re.split(r"\n {4}(?=\S)", f"\n{listed}")
    items = (" ".join(entry.split()).split(": ", 1) for entry in entries)
    is_declared = hasattr(owner, "__signature__")
    own = [x for x in items if len(x) == 2 and not (is_declared and x[0] in options.of_call(None))]
    return "\n\n".join(filter(None, [text.strip(), "\n".join(f"- `{x}`: {y}" for x, y in own)]))


def signature(name: str, function: Any) -> str:
    declared = options.of_call(name)
    parameters = inspect.signature(function).parameters.values()
    shown = [x.replace(annotation=x.empty) for x in parameters if x.name not in ["self", *declared]]
    shown += [inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD)] * bool(declared)
    return f"{name}{inspect.Signature(shown)}"


def members(owner: type, without: list[str]) -> Iterator[str]:
    for name, member in inspect.getmembers(owner):
        source = getattr(member, "fget", None) or getattr(member, "func", member)
        is_ours = str(getattr(source, "__module__", "")).startswith("ordfuse")
        is_member = inspect.isfunction(member) or isinstance(member, property | cached_property)
        if is_ours and is_member and name[0] != "_" and name not in [*without, "record"]:
            if not inspect.getdoc(member):
                raise ValueError(f"{owner.__name__}.{name} has no docstring")
            heading = signature(name, member) if inspect.isfunction(member) else name
            yield f"- `{heading}`: " + re.sub(r"\n(?=.)", "\n    ", described(member))


def option_rows() -> Iterator[dict[str, str]]:
    for name, each in options.of_call(None).items():
        choices = f" One of {', '.join(f'`{x}`' for x in each.choices)}." * bool(each.choices)
        default = "" if each.default is None else f"`{each.default!r}`"
        row = {"option": f"`{name}`", "default": default, "of": ", ".join(each.calls)}
        yield row | {"meaning": each.help + choices}


def sections() -> Iterator[str]:
    yield "# Reference"
    yield "Every name here belongs to `ordfuse`. `python benches/manual.py` makes this page."
    yield "## Calls"
    calls = {name: getattr(ordfuse, name) for name in CALLS}
    for name, call in (calls | {"datasets.load": ordfuse.datasets.load}).items():
        yield f"### {name}\n\n`{signature(name, call)}`"
        yield described(call)
    yield f"## Options\n\n{markdown(option_rows()).rstrip()}"
    yield "## Results"
    yield "Each prints as its `summary()`, and displays in a notebook. The models all have these:"
    others = [name for name in dir(ordfuse.Regression) if name not in SHARED]
    yield "\n".join(members(ordfuse.Regression, others))
    for name in RESULTS:
        result = getattr(ordfuse, name)
        yield f"### {name}\n\n{described(result)}"
        if dataclasses.is_dataclass(result):
            yield f"Its fields are {', '.join(f'`{x.name}`' for x in dataclasses.fields(result))}."
        yield "\n".join(members(result, ["summary", *SHARED * hasattr(result, "report")]))
    yield "## scikit-learn\n\nThese are in `ordfuse.sklearn`."
    for name in sorted(ordfuse.sklearn.__all__, key=lambda name: name != "FusedRegressor"):
        estimator = getattr(ordfuse.sklearn, name)
        yield f"### {name}\n\n{described(estimator)}"
        yield "\n".join(members(estimator, []))
    yield f"## Formulas\n\n{described(formula)}"
    yield f"## The commands' JSON\n\n{described(records)}"
    yield f"## The saved format\n\n{described(saving)}"


def page() -> str:
    return "\n\n".join(filter(None, sections())) + "\n"


if __name__ == "__main__":
    print(page(), end="")
