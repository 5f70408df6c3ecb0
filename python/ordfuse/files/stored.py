"""Files that store their columns' types: Parquet, SPSS and Stata."""

from __future__ import annotations

import importlib
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.files.labels import level_key, match_levels

_NO_ANSWER = re.compile(r"refus|know|missing|answer|applic", re.IGNORECASE)


@dataclass
class StoredTable:
    """`value_labels` and `ordered` refer to columns by their place."""

    frame: pd.DataFrame
    value_labels: dict[int, dict[Any, str]] = field(default_factory=dict)
    ordered: set[int] = field(default_factory=set)


def optional_module(name: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise OrdfuseError(f"{purpose} needs the package {name}: pip install {name}") from error


def read_parquet(path: Path) -> StoredTable:
    pyarrow = optional_module("pyarrow", "Reading Parquet")
    try:
        frame = pd.read_parquet(path, engine="pyarrow")
    except (pyarrow.ArrowException, OSError) as error:
        raise OrdfuseError(f"{path} cannot be read as Parquet: {error}") from error
    return StoredTable(frame.reset_index(drop=not any(frame.index.names)))


def read_spss_or_stata(path: Path, encoding: str | None) -> StoredTable:
    """Values that the file declares missing are missing."""
    pyreadstat = optional_module("pyreadstat", "Reading SPSS and Stata files")
    reader = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        frame, about = reader(str(path), encoding=encoding)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        raise OrdfuseError(f"{path} cannot be read as an SPSS or Stata file: {error}") from error
    places = list(enumerate(frame.columns))
    return StoredTable(
        frame.replace("", None),  # both programs store a missing text as an empty one
        {at: labels for at, name in places if (labels := about.variable_value_labels.get(name))},
        {at for at, name in places if about.variable_measure.get(name) == "ordinal"},
    )


def without_missing(
    values: pd.Series[Any], missing: Sequence[Hashable], labels: Mapping[Any, str]
) -> pd.Series[Any]:
    """Blank the values whose code or label is in `missing`."""
    if not missing:
        return values
    keys = {level_key(str(code)) for code in missing}
    gaps = [
        value
        for value in values.dropna().unique()
        if keys & {level_key(str(value)), level_key(str(labels.get(value, value)))}
    ]
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_categories(gaps)
    return values.mask(values.isin(gaps))


def with_labels(
    codes: pd.Series[Any], labels: Mapping[Any, str], *, ordered: bool, as_levels: bool
) -> pd.Series[Any]:
    """Labels in the order of their codes. A partly labelled measurement stays a number."""
    seen = sorted(codes.dropna().unique())
    bare = [code for code in seen if code not in labels]
    if bare and not (ordered or as_levels) and codes.dtype.kind in "iuf":
        _refuse_answer_codes(codes, {code: labels[code] for code in seen if code in labels}, bare)
        return codes
    plain = {code: str(code).removesuffix(".0") for code in seen}
    names = {code: labels.get(code, "").strip() or plain[code] for code in seen}
    uses = Counter(names.values())
    distinct = {
        code: f"{name} ({plain[code]})" if uses[name] > 1 else name for code, name in names.items()
    }
    levels = pd.Categorical(codes, seen, ordered=ordered).rename_categories(distinct)
    return pd.Series(levels, codes.index, name=codes.name)


def spelled_as(values: pd.Series[Any], levels: Sequence[Hashable]) -> pd.Series[Any]:
    """Values spelled as in `levels`. The others stay as they are, for the model to name."""
    seen = list(values.dropna().unique())
    matched = match_levels([str(value) for value in seen], levels)
    spelling = pd.Series([matched.get(str(value), value) for value in seen], seen, dtype=object)
    return values.astype(object).map(spelling)


def _refuse_answer_codes(
    codes: pd.Series[Any], labels: Mapping[Any, str], bare: Sequence[Any]
) -> None:
    """The ends of a scale may have labels; a code far outside it is not a measurement."""
    for code, label in labels.items():
        if not min(bare) - 1 <= code <= max(bare) + 1 or _NO_ANSWER.search(label):
            raise OrdfuseError(
                f"Column {codes.name!r} holds numbers, but its {code:g} means {label!r}. Name that "
                "code in the option `missing`, or the column in the option `text` or `ordinal`."
            )
