"""Read-only access by column name to a pandas, polars or Arrow table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError, listing, suggestion
from ordfuse.model.data.columns import EXACT_BELOW, Flags, Floats, as_numbers, read_column
from ordfuse.model.data.provenance import Reading

if TYPE_CHECKING:
    import pyarrow

Picker: TypeAlias = Callable[[list[str]], Iterable[str]]


class Table:
    """The caller's table. Only the columns that are asked for are converted.

    A lazy table is run once, for the columns that `wanted` picks from its names, or else for all.
    """

    imputations = 1

    def __init__(self, data: object, wanted: Picker | None = None) -> None:
        if isinstance(data, Mapping):
            try:
                data = pd.DataFrame({key: _dict_column(each) for key, each in data.items()})
            except (TypeError, ValueError) as error:
                raise OrdfuseError(f"These columns do not make a table: {error}") from error
        if isinstance(data, pd.DataFrame):
            self._frame: Any = data
            self.index: pd.Index = data.index
            keys: Sequence[object] = data.columns.tolist()
        else:
            self._frame, keys = _through_narwhals(data, wanted)
            self.index = pd.RangeIndex(len(self._frame))
        self.reading = Reading.of(data)
        self.names = [str(key) for key in keys]
        self._key_of = dict(zip(self.names, keys, strict=True))

    def __contains__(self, name: object) -> bool:
        return name in self._key_of

    def require(self, *names: str) -> None:
        """Raise unless exactly one column has each of these names."""
        if lacking := [name for name in dict.fromkeys(names) if name not in self]:
            hints = [suggestion(name, self.names) for name in lacking[:8]]
            hint = "".join(dict.fromkeys(hints))
            hint += f" Its columns are {listing(self.names, 20)}." if "" in hints else ""
            with self.reading.naming_encoding():
                which = f"column{'s' * (len(lacking) > 1)} {listing(lacking, 20)}"
                raise OrdfuseError(f"The table has no {which}.{hint}")
        for name in names if len(self._key_of) < len(self.names) else ():
            if self.names.count(name) > 1:
                raise OrdfuseError(
                    f"The table has more than one column named {name!r}. Rename one."
                )

    def series(self, name: str) -> pd.Series:
        """One column. It may share memory with the caller's table."""
        self.require(name)
        column = self._frame[self._key_of[name]]
        if not isinstance(column, pd.Series):
            return _pandas_series(column)
        if isinstance(column.dtype, pd.ArrowDtype):
            return from_arrow(column.array.__arrow_array__()).set_axis(column.index)  # type: ignore[attr-defined]
        return column

    def numbers(self, name: str, rows: Flags | None = None) -> Floats:
        """A column that must be numeric, at least in these rows."""
        column = read_column(name, self.series(name))
        return as_numbers(name, column if rows is None or rows.all() else column[rows])

    def to_pandas(self) -> pd.DataFrame:
        """The whole table; the caller's own object if that is a pandas one."""
        if isinstance(self._frame, pd.DataFrame):
            return self._frame
        return pd.DataFrame({name: self.series(name) for name in self.names})

    def with_columns(self, columns: Mapping[str, pd.Categorical[str]]) -> Any:
        """A copy, of the caller's kind of table, with these columns replaced or added."""
        if not isinstance(self._frame, pd.DataFrame):
            replaced = [_native_series(name, new, self._frame) for name, new in columns.items()]
            return self._frame.with_columns(replaced).to_native()
        result = self._frame.copy()
        for name, column in columns.items():
            result[self._key_of.get(name, name)] = column
        return result


def _through_narwhals(data: Any, wanted: Picker | None) -> tuple[object, list[str]]:
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        names = frame.collect_schema().names()
        picked = set(names if wanted is None else wanted(names))
        # With no column at all, its rows could not be counted.
        return frame.select([x for x in names if x in picked] or names[:1]).collect(), names
    if not isinstance(frame, nw.DataFrame):
        raise OrdfuseError(
            f"The data must be a pandas, polars or Arrow table, not {type(data).__name__}. "
            "To read a file, use ordfuse.read(path)."
        )
    return frame, frame.columns


def from_arrow(column: pyarrow.ChunkedArray) -> pd.Series:
    """An Arrow column with its levels in their order, and its whole numbers exact beside gaps."""
    import pyarrow

    column = column.cast(with_signed_codes(column.type))
    series: pd.Series = column.to_pandas()
    if getattr(column.type, "ordered", False):
        for chunk in getattr(column, "chunks", ()):
            places = series.cat.categories.get_indexer(chunk.dictionary.to_pandas())
            if (np.diff(places) < 0).any():
                levels = listing(series.cat.categories.tolist())
                raise OrdfuseError(f"The chunks of a column put {levels} in different orders.")
    if pyarrow.types.is_integer(column.type) and _may_be_rounded(series):
        nullable = pd.UInt64Dtype() if column.type == pyarrow.uint64() else pd.Int64Dtype()
        series = column.to_pandas(types_mapper=lambda _: nullable)
    return series


def with_signed_codes(kind: pyarrow.DataType) -> pyarrow.DataType:
    """An Arrow type. Before pyarrow 23, pandas cannot be given the unsigned codes of polars."""
    import pyarrow

    if pyarrow.types.is_dictionary(kind) and pyarrow.types.is_unsigned_integer(kind.index_type):
        return pyarrow.dictionary(pyarrow.int32(), kind.value_type, kind.ordered)
    return kind


def _may_be_rounded(series: pd.Series) -> bool:
    return series.dtype.kind == "f" and bool((series.abs() >= EXACT_BELOW).any())


def _dict_column(values: Any) -> object:
    if isinstance(values, list | tuple):
        try:
            series = pd.Series(values)
        except OverflowError:  # before pandas 3, for a whole number beyond any float
            return np.array(values, object)
        # Left to pandas, a gap or a float among them would change whole numbers and float32s.
        narrow = series.dtype.kind == "f" and any(type(x) is np.float32 for x in values)
        return np.array(values, object) if narrow or _may_be_rounded(series) else series.array
    if type(values).__module__.partition(".")[0] in ("polars", "pyarrow"):
        import narwhals as nw
        import pyarrow

        whole = pyarrow.chunked_array([values]) if isinstance(values, pyarrow.Array) else values
        return _pandas_series(nw.from_native(whole, series_only=True)).array
    return values


def _pandas_series(column: Any) -> pd.Series:
    import narwhals as nw

    if column.implementation.is_pyarrow():
        return from_arrow(column.to_native())
    if column.dtype in (nw.Int128, nw.UInt128):  # which Arrow lacks
        return pd.Series(column.to_list(), dtype=object)
    if column.dtype.is_integer():
        return from_arrow(column.to_arrow())
    if not column.implementation.is_polars():
        converted: pd.Series = column.to_pandas()
        return converted
    if isinstance(column.dtype, nw.Enum):
        codes = column.to_native().to_physical().cast(int).fill_null(-1).to_numpy()
        levels = pd.Index(column.dtype.categories)
        return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True))
    return pd.Series(column.to_numpy())


def _native_series(name: str, column: pd.Categorical[str], frame: Any) -> object:
    import narwhals as nw

    if not frame.implementation.is_polars():
        import pyarrow

        return nw.from_native(
            pyarrow.chunked_array([pyarrow.array(column)]), series_only=True
        ).alias(name)
    labels = np.array([*column.categories, None], dtype=object)[column.codes].tolist()
    text = nw.new_series(name, labels, nw.String(), backend=frame.implementation)
    return text.cast(nw.Enum(list(column.categories)) if column.ordered else nw.Categorical())
