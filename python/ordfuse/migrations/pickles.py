"""Pickles of format 1, which held the attributes of classes that are gone.

Each such class has a stand-in. That of a result turns into today's class once it has its state.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache
from types import ModuleType
from typing import Any

from ordfuse.migrations import documents, with_rows
from ordfuse.results import schema
from ordfuse.results.fitted import Fitted

_State = Mapping[str, Any]
_PLAIN = (
    "Settings Choice Rows PenalizedValues PathValues Covariance Extent Band Bands ThinLevel "
    "StandardErrors QuantileErrors Plan"
)
_CACHED = {"covariance": "_covariance", "extent": "_extent", "undetermined": "_undetermined"}


class _Attributes:
    """An object of which only the attributes matter."""


def _stand_in(result: type, records: Callable[[_State], list[Fitted]]) -> type:
    class StandIn:
        def __setstate__(self, state: _State) -> None:
            vars(self)["records"] = tuple(records(state))
            self.__class__ = result

    return StandIn


def _plain(value: Any) -> Any:
    """As format 1 would have written it to a file."""
    if isinstance(value, _Attributes):
        value = vars(value)
    elif dataclasses.is_dataclass(value):
        names = (x.name for x in dataclasses.fields(value) if hasattr(value, x.name))
        value = {name: getattr(value, name) for name in names}
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _regression(kind: str) -> Callable[[_State], list[Fitted]]:
    def convert(state: _State) -> list[Fitted]:
        saved = {x: state[x] for x in ("tau", "conditional", "separation") if x in state}
        saved |= {"kind": kind, "coef": state["estimates"], "aliased": state["aliased"], "loss": 0}
        saved |= {"errors": _plain(state.get("errors", {}))}
        saved |= {"interpolated": state.get("_interpolated", False)}
        if state["_frame"] is None:  # it came from a file, so every part is there
            saved |= {name: _plain(state.get(x)) for name, x in _CACHED.items()}
            bands = state["_bands"]._known.items() if "_bands" in state else ()
            saved["bands"] = [_plain(band) | {"level": level} for level, band in bands]
            saved["findings"] = [[x.kind, x.message, x.remedy] for x in state["_findings"]]
            saved |= {name: state[name] for name in ("figures", "caveats") if name in state}
        content = documents.regression(_plain(state["spec"]), saved)
        record = with_rows.regression(content, state["_frame"])
        vars(record)["saved"] = saved  # for the fused fit that holds this one
        return [record]

    return convert


def _fused(state: _State) -> list[Fitted]:
    saved = {"settings": _plain(state["settings"]), "choice": _plain(state["choice"]), "loss": 0}
    rows = state["_rows"]
    if rows is None:
        saved |= {name: state[name] for name in ("loss", "margin")}
        for name in ("refit", "unmerged", "penalized", "path"):
            part = state[f"_{name}"]
            saved[name] = vars(part.record)["saved"] if hasattr(part, "record") else _plain(part)
    content = documents.fused(_plain(state["spec"]), saved)
    return [with_rows.fused(content, rows and rows.whole)]


def _comparison(state: _State) -> list[Fitted]:
    plan = _plain(state["plan"])
    content = {
        "spec": documents.upgraded_spec(_plain(state["frame"].spec)),
        "taus": plan.pop("taus"),
        "settings": documents.upgraded_settings(_plain(state["settings"])) | plan,
        "scores": state["scores"].to_dict("records"),
        **{name: state[name] for name in ("unscored", "unscored_terms")},
    }
    (record,) = schema.records({"kind": "comparison", "records": [content]})
    return [schema.attached(record, dataclasses.replace(state["frame"], spec=record.spec))]


def _several(state: _State) -> list[Fitted]:
    return [fit.record for fit in state["fits"].values()]


@cache
def classes(public: ModuleType) -> dict[str, type]:
    """The stand-ins, by the names of format 1. `public` has the result classes of today."""
    return dict.fromkeys(_PLAIN.split(), _Attributes) | {
        "Quantile": _stand_in(public.Regression, _regression("quantile")),
        "LeastSquares": _stand_in(public.Regression, _regression("least_squares")),
        "Logistic": _stand_in(public.Regression, _regression("logistic")),
        "Quantiles": _stand_in(public.Quantiles, _several),
        "FusedFit": _stand_in(public.FusedFit, _fused),
        "FusedQuantiles": _stand_in(public.FusedQuantiles, _several),
        "Comparison": _stand_in(public.Comparison, _comparison),
        "Diagnostics": _stand_in(public.Diagnostics, lambda state: [state["_fit"].record]),
        "Finding": public.Finding,
        "PenalizedFit": public.PenalizedFit,
    }
