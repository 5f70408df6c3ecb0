"""Results as versioned JSON files. A file holds no row of the data and nothing that is run."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any, TypeVar

from ordfuse.errors import OrdfuseError
from ordfuse.files.atomic import write_atomically
from ordfuse.fusion import FusedFit, FusedQuantiles
from ordfuse.fusion.state import FusedState, fused_state, restore_fused
from ordfuse.model import ModelSpec
from ordfuse.regression import restore
from ordfuse.regression.quantiles import Quantiles

FORMAT = "ordfuse model"
VERSION = 1

_NOT_FINITE = "$number"  # JSON has no NaN or infinity
_Shape = TypeVar("_Shape")


def save(result: Any, path: str | os.PathLike[str]) -> None:
    """Write the result of `fuse`, `rq` or `ols`."""
    model: dict[str, Any] = {"spec": result.spec}
    if isinstance(result, FusedQuantiles):
        model["quantiles"] = [fused_state(fit) for fit in result]
    elif isinstance(result, FusedFit):
        model["fused"] = fused_state(result)
    else:
        model["regression"] = result.state()
    model = _plain(model)
    content = {"format": FORMAT, "version": VERSION, "sha256": checksum(model), "model": model}
    write_atomically(path, json.dumps(content, allow_nan=False) + "\n")


def load(path: str | os.PathLike[str]) -> Any:
    """A result that `save` wrote. It predicts, prints and gives intervals as it did before."""
    try:
        content = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise OrdfuseError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise OrdfuseError(
            f"{path} is not a complete saved model: it is cut short, or is not JSON."
        ) from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise OrdfuseError(f"{path} is not a model that ordfuse saved.")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise OrdfuseError(
            f"{path} is in the newer format version {version}, and this ordfuse reads up to "
            f"version {VERSION}. Upgrade ordfuse."
        )
    try:
        if version != VERSION or content["sha256"] != checksum(content["model"]):
            raise ValueError("it has changed since it was saved")
        return _result(_with_numbers(content["model"]))
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        reason = str(error).partition("\n")[0][:200]
        raise OrdfuseError(f"{path} is damaged ({reason}). Save the model again.") from error


def checksum(model: object) -> str:
    """Without it, one damaged digit would give wrong predictions and no error."""
    return hashlib.sha256(json.dumps(model).encode()).hexdigest()


def _result(model: Any) -> Any:
    spec = _validated(ModelSpec, model["spec"])
    spec.check()
    if "regression" in model:
        state = model["regression"]
        return (Quantiles.from_state if state["kind"] == Quantiles.kind else restore)(spec, state)
    if "fused" in model:
        return restore_fused(spec, _validated(FusedState, model["fused"]))
    states = _validated(list[FusedState], model["quantiles"])
    return FusedQuantiles(restore_fused(spec, state) for state in states)


def _validated(shape: type[_Shape], value: object) -> _Shape:
    from pydantic import TypeAdapter

    return TypeAdapter(shape).validate_python(value)


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else {_NOT_FINITE: str(value)}
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _with_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        if value.get(_NOT_FINITE) in ("nan", "inf", "-inf"):
            return float(value[_NOT_FINITE])
        return {key: _with_numbers(each) for key, each in value.items()}
    return [_with_numbers(each) for each in value] if isinstance(value, list) else value
