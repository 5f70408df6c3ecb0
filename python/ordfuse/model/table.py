"""Read-only access by column name to a pandas, polars or Arrow table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError, listing, suggestion


class Table:
    """The caller's table. Only the columns that are asked for are converted."""

    def __init__(self, data: Any) -> None:
        if isinstance(data, Mapping):
            try:
                data = pd.DataFrame(dict(data))
            except (TypeError, ValueError) as error:
                raise OrdfuseError(f"These columns do not make a table: {error}") from error
        if isinstance(data, pd.DataFrame):
            self._frame: Any = data
            self.index: pd.Index[Any] = data.index
            self._keys: list[Any] = data.columns.tolist()
        else:
            self._frame = _through_narwhals(data)
            self.index = pd.RangeIndex(len(self._frame))
            self._keys = self._frame.columns
        self.names = [str(key) for key in self._keys]
        self._key_of = dict(zip(self.names, self._keys, strict=True))

    def __contains__(self, name: object) -> bool:
        return name in self._key_of

    def require(self, name: str) -> None:
        """Raise unless exactly one column has this name."""
        if name not in self:
            hint = suggestion(name, self.names) or f" Its columns are {listing(self.names, 20)}."
            raise OrdfuseError(f"The table has no column {name!r}.{hint}")
        if len(self._key_of) < len(self.names) and self.names.count(name) > 1:
            raise OrdfuseError(f"The table has more than one column named {name!r}. Rename one.")

    def series(self, name: str) -> pd.Series[Any]:
        """One column. It may share memory with the caller's table."""
        self.require(name)
        column = self._frame[self._key_of[name]]
        return column if isinstance(column, pd.Series) else _pandas_series(column)

    def to_pandas(self) -> pd.DataFrame:
        """The whole table; the caller's own object if that is a pandas one."""
        if isinstance(self._frame, pd.DataFrame):
            return self._frame
        return pd.DataFrame({name: self.series(name) for name in self.names})

    def with_columns(self, columns: Mapping[str, pd.Categorical[Any]]) -> Any:
        """A copy, of the caller's kind of table, with these columns replaced or added."""
        if not isinstance(self._frame, pd.DataFrame):
            replaced = [_native_series(name, new, self._frame) for name, new in columns.items()]
            return self._frame.with_columns(replaced).to_native()
        result = self._frame.copy()
        for name, column in columns.items():
            result[self._key_of.get(name, name)] = column
        return result


def _through_narwhals(data: Any) -> Any:
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise OrdfuseError(
            f"The data must be a pandas, polars or Arrow table, not {type(data).__name__}. "
            "To read a file, use ordfuse.read(path)."
        )
    return frame


def _pandas_series(column: Any) -> pd.Series[Any]:
    import narwhals as nw

    if not column.implementation.is_polars():
        # Arrow's own conversion keeps a dictionary's levels and their order; narwhals' does not.
        source = column.to_native() if column.implementation.is_pyarrow() else column
        converted: pd.Series[Any] = source.to_pandas()
        return converted
    # polars' own to_pandas needs pyarrow, which a polars user need not have.
    if isinstance(column.dtype, nw.Enum):
        codes = column.to_native().to_physical().cast(int).fill_null(-1).to_numpy()
        levels = pd.Index(column.dtype.categories)
        return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True))
    return pd.Series(column.to_numpy())


def _native_series(name: str, column: pd.Categorical[Any], frame: Any) -> Any:
    import narwhals as nw

    if not frame.implementation.is_polars():
        import pyarrow

        return nw.from_native(
            pyarrow.chunked_array([pyarrow.array(column)]), series_only=True
        ).alias(name)
    labels = np.array([*column.categories, None], dtype=object)[column.codes].tolist()
    text = nw.new_series(name, labels, nw.String(), backend=frame.implementation)
    return text.cast(nw.Enum(list(column.categories)) if column.ordered else nw.Categorical())
