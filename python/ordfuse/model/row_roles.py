"""Columns that describe rows and are not terms: weights, clusters and the order in time."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.columns import EXACT_BELOW, Coded, Column, Floats, as_numbers
from ordfuse.model.data.labels import is_blank
from ordfuse.model.formula.expression import Expression
from ordfuse.presentation.formats import counted


def read_weights(name: str, column: Column, frequency: bool) -> Floats:
    """A complete column as case weights."""
    weights = as_numbers(name, column)
    low, high = Expression(name).finite_range(weights)
    if low < 0:
        rows = counted(int((weights < 0).sum()), "row")
        raise OrdfuseError(
            f"The weights in {name!r} are negative in {rows}. They must be 0 or more."
        )
    if high == 0:
        raise OrdfuseError(f"The weights in {name!r} are 0 in every complete row.")
    if frequency and (high > EXACT_BELOW or (weights != np.floor(weights)).any()):
        raise OrdfuseError(
            f"Frequency weights count rows, but {name!r} holds values that are no whole counts. "
            "For survey weights, use ",
            Mention("weight_kind", "sampling"),
            ".",
        )
    return weights


def row_repeats(weights: Floats | None, frequency: bool) -> Floats | None:
    """How many observations each row stands for; None if every row stands for one."""
    if weights is None or frequency:
        return weights
    return None if weights.min(initial=1.0) > 0 else (weights > 0).astype(np.float64)


def _sorted_codes(name: str, series: pd.Series[Any]) -> Coded:
    """Sorted, so that a seeded bootstrap draws the same clusters for any order of rows."""
    try:
        codes, distinct = pd.factorize(series, sort=True)
    except (TypeError, NotImplementedError) as error:
        raise OrdfuseError(f"Column {name!r} must hold numbers or labels, of one type.") from error
    if distinct.dtype.kind == "O":
        blank = [at for at, label in enumerate(distinct.tolist()) if is_blank(label)]
        codes[np.isin(codes, blank)] = -1
    return Coded(codes, [], "categories")


def cluster_codes(name: str, series: pd.Series[Any]) -> Coded:
    """Each row's cluster."""
    if series.dtype.kind == "f" and (series.abs() >= EXACT_BELOW).any():
        raise OrdfuseError(
            f"{name!r} holds floats too long to be told apart, so clusters may have merged. "
            "Give it as whole numbers or as text."
        )
    return _sorted_codes(name, series)


def time_ranks(name: str, series: pd.Series[Any]) -> Coded:
    """Each row's rank in time. Text must be ISO dates: the alphabet is no calendar."""
    if isinstance(series.dtype, pd.CategoricalDtype) and not series.dtype.ordered:
        series = series.astype(object)
    if pd.api.types.infer_dtype(series, skipna=True) in ("string", "mixed", "mixed-integer"):
        if series.dropna().astype(str).str.isdecimal().all():  # numbered with leading zeros
            return _sorted_codes(name, pd.to_numeric(series))
        try:
            series = pd.to_datetime(series, format="ISO8601", utc=True)
        except (TypeError, ValueError) as error:
            raise OrdfuseError(
                f"The time column {name!r} must hold numbers, dates or text such as '2024-01-31'."
            ) from error
    return _sorted_codes(name, series)
