"""A file's name must not promise another format than it has."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from ordfuse.errors import OrdfuseError

_NOT_JSON = ".csv .tsv .xlsx .parquet .docx .pdf .png .html .pkl .pickle .joblib .rds .rdata"


def check_ending(output: str, path: str | os.PathLike[str]) -> None:
    """Refuse a misleading name for the `output` "report", or for the model of "save"."""
    ending = Path(path).suffix.lower()
    if output == "report" and ending not in ("", ".html", ".htm"):
        raise OrdfuseError(f"Cannot write {path}: a report is HTML, so its name must end in .html.")
    if output == "save" and ending in _NOT_JSON.split():
        raise OrdfuseError(f"Cannot write {path}: a model is saved as .json, and not as {ending}.")


def require_ending(path: Path, endings: Collection[str]) -> None:
    if path.suffix.lower() not in endings:
        raise OrdfuseError(f"Cannot write {path}: its name must end in {', '.join(endings)}.")
