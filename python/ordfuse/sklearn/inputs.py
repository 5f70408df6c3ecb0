"""From scikit-learn's X, y and positions of columns to a table with names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray
from pandas.api.types import infer_dtype
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_consistent_length, validate_data

from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model.data.table import Table
from ordfuse.model.levels.off_scale import off_scale_by_column

_NO_NUMBERS = ("categorical", "string", "boolean", "datetime64", "datetime", "date", "empty")


def as_table(estimator: BaseEstimator, X: object, reset: bool, takes_gaps: bool) -> pd.DataFrame:
    """X with names. Categories, text and dates stay as they are, and all else must be numbers.

    With `reset` the estimator learns X's columns; without, they must be those that it learnt.
    Unless it `takes_gaps`, values may be missing only where `off_scale` makes them a level.
    """
    if is_frame(X):
        table = Table(X).to_pandas()
    else:
        if isinstance(X, list | tuple):  # numpy would turn the numbers of mixed rows into text
            X = np.array(X, dtype=object)
        X = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)
        table = pd.DataFrame(np.asarray(X))
    if reset or table.columns.tolist() != list(getattr(estimator, "feature_names_in_", [None])):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        table = table.set_axis(feature_names(estimator), axis=1)
    names = feature_names(estimator)
    off_scale = off_scale_by_column(by_name(estimator.off_scale, names))
    with_gaps = [] if takes_gaps else table.columns[table.isna().any()].tolist()
    if refused := [name for name in with_gaps if None not in off_scale.get(name, ())]:
        raise missing_values(refused)
    table = table.copy(deep=reset)
    for name, dtype in zip(names, table.dtypes.tolist(), strict=True):
        # Words may stand among the numbers of a column with levels off its scale.
        if name in off_scale or dtype.kind in "iu":
            continue
        if dtype.kind == "f" and not np.isinf(table[name].array).any():
            continue
        if not (isinstance(dtype, pd.StringDtype) or infer_dtype(table[name]) in _NO_NUMBERS):
            numbers = table[[name]].to_numpy(na_value=np.nan, copy=True)
            table[name] = check_array(numbers, ensure_all_finite="allow-nan", input_name="X")[:, 0]
    return table


def is_frame(X: object) -> bool:
    return hasattr(X, "columns")


def feature_names(estimator: BaseEstimator) -> list[str]:
    """The names of X's columns, which for an array are x0, x1 and so on."""
    numbered = (f"x{position}" for position in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", numbered))


def by_name(option: object, names: Sequence[str]) -> object:
    """An option's value, with names for the columns that it gives by position or by a mask."""
    if isinstance(option, Mapping):
        return {by_name(column, names): rule for column, rule in option.items()}
    if isinstance(option, Iterable) and not isinstance(option, str):
        columns = list(option)
        if not any(isinstance(column, bool | np.bool_) for column in columns):
            return [by_name(column, names) for column in columns]
        if len(columns) != len(names) or np.asarray(columns).dtype != np.bool_:
            raise OrdfuseError(f"A mask needs True or False for each of X's columns: {columns}.")
        return [name for name, chosen in zip(names, columns, strict=True) if chosen]
    if isinstance(option, bool) or not isinstance(option, Integral):
        return option
    if not 0 <= int(option) < len(names):
        raise OrdfuseError(f"X has {len(names)} columns, so none is number {option}.")
    return names[int(option)]


def add_column(table: pd.DataFrame, name: str, values: NDArray[np.generic] | ExtensionArray) -> str:
    """Add `values` under a name that no predictor has, and return that name."""
    check_consistent_length(table, values)
    if values.ndim != 1:
        raise OrdfuseError(f"There must be one {name} for each row of X.")
    while name in table:
        name += "_"
    table[name] = values
    return name


def missing_values(columns: list[str]) -> OrdfuseError:
    return OrdfuseError(
        f"X has missing values (NaN or blank) in {listing(columns)}. Impute them, or make them a "
        "level with ",
        Mention("off_scale", {columns[0]: [None]}),
        ", for which a number also needs ",
        Mention("bins"),
        ".",
    )
