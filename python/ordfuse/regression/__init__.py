"""Unpenalised regressions: their estimates, uncertainty and diagnostics."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelSpec
from ordfuse.regression.base import Regression

__all__ = ["Regression", "restore"]

# Each `Regression.kind`, which is also its module's name, and its class.
_KINDS = {
    "least_squares": "LeastSquares",
    "logistic": "Logistic",
    "quantile": "Quantile",
}


def restore(spec: ModelSpec, state: Mapping[str, Any]) -> Regression:
    """The single regression whose `state()` this is. It has no rows."""
    try:
        name = _KINDS[state["kind"]]
        kind: type[Regression] = getattr(import_module(f"{__name__}.{state['kind']}"), name)
        return kind.from_state(spec, state)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise OrdfuseError(f"The saved regression is damaged: {error!r}.") from error
