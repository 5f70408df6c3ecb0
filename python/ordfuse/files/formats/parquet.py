"""From a Parquet file to columns with their types and, as far as it keeps them, their orders."""

from __future__ import annotations

import base64
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ordfuse.errors import OrdfuseError
from ordfuse.files.values.from_stored import StoredColumn
from ordfuse.model.data.columns import as_level
from ordfuse.model.data.table import from_arrow, with_signed_codes

SUFFIXES = (".parquet", ".pq")


def read_parquet(path: Path) -> list[StoredColumn]:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.read_table(path)
        fields = [field.with_type(with_signed_codes(field.type)) for field in table.schema]
        frame = table.cast(pa.schema(fields, table.schema.metadata)).to_pandas()
        written, order_lost = table.schema, set()
        if path.is_file():  # and not a folder of them
            metadata = pyarrow.parquet.read_metadata(path)
            written = _written_schema(metadata) or written
            order_lost = _without_dictionary(metadata)
    except (pa.ArrowException, OSError, ValueError, TypeError) as error:
        raise OrdfuseError(f"{path} cannot be read as Parquet: {error}") from error
    index_is_data = any(name and name not in frame for name in frame.index.names)
    frame = frame.reset_index(drop=not index_is_data, allow_duplicates=True)
    columns = [StoredColumn(values) for _, values in frame.items()]
    for column in columns:
        name = str(column.values.name)
        kind = written.field(name).type if written.get_field_index(name) >= 0 else pa.null()
        if isinstance(column.values.dtype, pd.CategoricalDtype):
            if column.values.cat.ordered and name in order_lost:
                column.values, column.remark = column.values.cat.as_unordered(), "unordered"
        elif pa.types.is_dictionary(kind):  # Parquet gives back the levels of text only
            levels = pd.Categorical(from_arrow(table[name]).convert_dtypes(), ordered=kind.ordered)
            column.values = pd.Series(levels.rename_categories(as_level), name=name)
            column.remark = "ascending" if kind.ordered else None
        elif pa.types.is_integer(kind) and column.values.dtype.kind == "f":  # a gap made floats
            column.values = from_arrow(table[name]).rename(name)
    return columns


def _without_dictionary(metadata: pa.parquet.FileMetaData) -> set[str]:
    """The columns whose levels Arrow can only list as they first occur."""
    if not metadata.num_row_groups:
        return set()
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
    return {x.path_in_schema for x in chunks if not any("DICTIONARY" in way for way in x.encodings)}


def _written_schema(metadata: pa.parquet.FileMetaData) -> pa.Schema | None:
    """The Arrow types that the table had before it was written, if the writer noted them."""
    noted = (metadata.metadata or {}).get(b"ARROW:schema")
    return None if noted is None else pa.ipc.read_schema(pa.py_buffer(base64.b64decode(noted)))
