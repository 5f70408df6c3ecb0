"""The kinds of field that records have, and how they arrive from the engine or from a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import numpy as np

from ordfuse.model.data.columns import Floats

_Record = TypeVar("_Record")


@dataclass(frozen=True)
class Note:
    """Something to tell the user, as facts. rust/note.rs lists the kinds; `wording` words them."""

    kind: str
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        """The words of a note that carries its own, which are shown as they stand."""
        return str(self.facts.get("text", ""))


@dataclass(frozen=True)
class _Array:
    """Tells pydantic how to read an array, without importing it before a file is opened."""

    dimensions: int

    def __get_pydantic_core_schema__(self, *_: object) -> object:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(self._read)

    def _read(self, values: object) -> Floats:
        array = np.asarray(values, dtype=np.float64)
        if array.shape == (0,):  # in JSON, a matrix without rows is an empty list
            array = array.reshape([0] * self.dimensions)
        if array.ndim != self.dimensions or np.isnan(array).any():
            raise ValueError(f"expected numbers in {self.dimensions} dimensions")
        return array


class Unsaved:
    """Marks a field that holds rows, which a file does not have."""

    def __get_pydantic_core_schema__(self, *_: object) -> object:
        from pydantic_core import core_schema

        return core_schema.none_schema()


Vector: TypeAlias = Annotated[Floats, _Array(1)]
Matrix: TypeAlias = Annotated[Floats, _Array(2)]
# The names of the figures of a whole fit. Each loss has some: see rust/model/figures.rs.
Figure: TypeAlias = Literal[
    "loss", "tau", "pseudo_r1", "r_squared", "adj_r_squared", "pseudo_r_squared", "sigma",
    "residual_sd", "dispersion", "deviance", "null_deviance", "statistic", "p_value", "df",
    "df_residual", "log_likelihood", "aic", "bic", "loo_mse", "events", "concordance",
]  # fmt: skip


def from_engine(record: type[_Record], fields: Mapping[str, object]) -> _Record:
    return record(**{name: field_of(value) for name, value in fields.items()})


def field_of(value: Any) -> Any:
    match value:
        case {"shape": shape, "bytes": content}:
            return np.frombuffer(content).reshape(shape)
        case {"kind": _}:
            return Note(**value)
    return value
