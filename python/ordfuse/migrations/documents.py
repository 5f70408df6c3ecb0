"""A document of any format as one of today's, and the step from format 1 to format 2.

Format 1 kept sentences where there are now notes. They are carried over word for word.
"""

from __future__ import annotations

import ast
import re

import numpy as np

from ordfuse.migrations.format_2 import from_format_2
from ordfuse.model.data.columns import Floats
from ordfuse.results.schema import VERSION, Fields

_LOSSES = {"quantile": "quantile", "least_squares": "squared", "logistic": "logistic"}
_ORIGINS = {"quantile": "rq", "squared": "ols", "logistic": "unmerged"}
_ANOTHER_FIT = (
    "An earlier ordfuse saved this model with the standard errors, figures and checks of an "
    "unpenalised, unconstrained fit on the same groups."
)

_PIECES = re.compile(
    r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|[\d.]+[eE][-+]?\d+|[\w.]+|%/?%|[\^&|]"""
)
_IN_PYTHON = {"^": "**", "&": " and ", "|": " or ", "%%": "%", "%/%": "//"}
_IN_R: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.Mod: "%%",
    ast.FloorDiv: "%/%", ast.USub: "-", ast.UAdd: "+", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.And: " & ", ast.Or: " | ",
}  # fmt: skip


def upgraded(document: Fields) -> Fields:
    if document["version"] == 1:
        document = _from_format_1(document)
    if document["version"] == 2:
        document = from_format_2(document)
    if document["version"] != VERSION:
        raise ValueError("its version is not known")
    return document


def _from_format_1(document: Fields) -> Fields:
    spec, state = document["spec"], document.get("regression")
    if state is None:
        kind = "fused" if "fused" in document else "fused_quantiles"
        records = [fused(spec, each) for each in document.get("quantiles") or [document["fused"]]]
    elif state["kind"] == "quantiles":
        kind, records = "quantiles", [regression(spec, each) for each in state["fits"]]
    else:
        kind, records = "regression", [regression(spec, state)]
    return {"version": 2, "kind": kind, "records": records}


def regression(spec: Fields, state: Fields, settings: Fields | None = None) -> Fields:
    """Parts that `state` lacks are left to be computed from the rows."""
    spec = upgraded_spec(spec)
    is_merged = any(coding["groups"] is not None for coding in spec["codings"])
    if settings is None:
        settings = {"loss": _LOSSES[state["kind"]], "tau": state.get("tau", 0.5)}
        settings |= {"inference": "split"} if is_merged and not state["conditional"] else {}
        settings |= state.get("errors", {})
    separation = [_verbatim(state["separation"])] if state.get("separation") else []
    estimate = {
        "coef": state["coef"],
        "aliased": list(map(bool, state["aliased"])),
        "loss": state["figures"]["loss"] if "figures" in state else state["loss"],
        "interpolated": state.get("interpolated", False),
        "separation": next(iter(separation), None),
        "undetermined": state.get("undetermined"),
    }
    parts = {}
    if "figures" in state:
        parts = {
            "covariance": _covariance(state["covariance"]),
            "figures": {name: x for name, x in state["figures"].items() if name != "nobs"},
            "extent": state["extent"],
            "notes": [*separation, *map(_verbatim, state.get("caveats", ()))],
            "findings": [_verbatim(text, kind=x, remedy=y) for x, text, y in state["findings"]],
            "bands": [
                x | {"outer": x["outer"] if len(x["outer"]) else None}
                for x in state.get("bands", ())
            ],
        }
    origin = "refit" if is_merged else _ORIGINS[settings["loss"]]
    return {
        "spec": spec,
        "settings": settings,
        "estimate": estimate,
        "origin": origin,
        "parts": parts,
    }


def fused(spec: Fields, state: Fields) -> Fields:
    """Parts that `state` lacks are left to be computed from the rows."""
    choice, settings = state["choice"], upgraded_settings(state["settings"])
    pairs = zip(spec["codings"], choice["groups"], strict=True)
    merged = {**spec, "codings": [x | {"groups": groups} for x, groups in pairs]}
    merged["nobs"] = choice["estimating_rows"]
    estimate = {"coef": choice["coef"], "aliased": choice["aliased"], "loss": state["loss"]}
    saved = state.get("refit")
    refit = regression(merged, saved if isinstance(saved, dict) else estimate, settings)
    if isinstance(saved, str):
        names = ("covariance", "figures", "extent", "notes", "findings")
        refit["parts"] = dict.fromkeys(names, _verbatim(saved))
    elif saved is not None:
        _recentre(refit["parts"], np.subtract(saved["coef"], choice["coef"]), choice["coef"])
    refit["estimate"] = estimate | {"interpolated": choice["interpolated"]}
    if choice["point_mass"] is not None:
        facts = dict(zip(("value", "below", "up_to"), choice["point_mass"], strict=True))
        refit["estimate"]["point_mass"] = {"kind": "point_mass", "facts": facts}
    parts = {
        name: state[name] for name in ("margin", "penalized", "path", "unmerged") if name in state
    }
    if isinstance(parts.get("unmerged"), dict):
        parts["unmerged"] = regression(spec, parts["unmerged"], settings) | {"origin": "unmerged"}
    selection = {name: choice[name] for name in ("lam", "score", "orders", "proven_best")}
    return {
        "spec": upgraded_spec(spec),
        "settings": settings,
        "selection": selection | {"penalized_pilot": choice["penalized_pilot"], "steps": 0},
        "refit": refit,
        "parts": {name: _verbatim(x) if isinstance(x, str) else x for name, x in parts.items()},
    }


def upgraded_settings(settings: Fields) -> Fields:
    return {name: None if x in ({}, []) else x for name, x in settings.items()}


def upgraded_spec(spec: Fields) -> Fields:
    variables = {}
    for name, variable in spec["variables"].items():
        expression = variable["expression"]
        if not expression["is_column"] and "%" in expression["text"]:
            expression = expression | {"text": _bracketed(expression["text"])}
        variables[name] = variable | {"expression": expression}
    outcome = "number" if spec.get("event") is None else "yes_no"
    return {**spec, "variables": variables, "outcome": outcome}


def _bracketed(text: str) -> str:
    """Format 1 gave %% and %/% the precedence that Python gives them. Brackets keep its meaning."""
    pieces: list[str] = []

    def hide(piece: re.Match[str]) -> str:
        if piece[0] in _IN_PYTHON:
            return _IN_PYTHON[piece[0]]
        pieces.append(piece[0])
        return f" _{len(pieces) - 1} "

    def write(node: ast.AST) -> str:
        match node:
            case ast.Name(id=placeholder):
                return pieces[int(placeholder[1:])]
            case ast.Call(func=function, args=arguments):
                return f"{write(function)}({', '.join(map(write, arguments))})"
            case ast.UnaryOp(op=op, operand=operand):
                return f"({_IN_R[type(op)]}{write(operand)})"
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return f"({write(left)} {_IN_R[type(op)]} {write(right)})"
            case ast.BoolOp(op=op, values=values):
                return f"({_IN_R[type(op)].join(map(write, values))})"
        raise ValueError(f"{text!r} is not a calculation")

    try:
        return write(ast.parse(_PIECES.sub(hide, text).strip(), mode="eval").body)
    except SyntaxError as error:
        raise ValueError(f"{text!r} is not a calculation") from error


def _recentre(parts: Fields, shift: Floats, coef: list[float]) -> None:
    """Under a ridge or signs, the saved refit was another model. Its intervals keep their place."""
    if np.abs(shift).max(initial=0) > 1e-7 * np.abs(coef).max(initial=0):
        parts["notes"].append(_verbatim(_ANOTHER_FIT))
        if "root" in parts["covariance"]:
            parts["covariance"]["shift"] = shift


def _covariance(saved: Fields | str) -> Fields:
    if isinstance(saved, str):
        return _verbatim(saved)
    fields = {name: x for name, x in saved.items() if name != "label"}
    return fields | {"method": _verbatim(saved["label"])}


def _verbatim(text: str, **facts: str) -> Fields:
    return {"kind": "verbatim", "facts": {"text": text, **facts}}
