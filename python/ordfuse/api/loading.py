"""Opening a saved model."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ordfuse.api import saving
from ordfuse.api.comparison import Comparison
from ordfuse.api.fusion import FusedFit, FusedQuantiles
from ordfuse.api.regression import Quantiles, Regression
from ordfuse.errors import OrdfuseError

RESULTS = {
    each.kind: each for each in (Regression, Quantiles, FusedFit, FusedQuantiles, Comparison)
}


def load(path: str | os.PathLike[str]) -> Any:
    """A result that `save` wrote. It predicts, prints and gives intervals as it did before."""
    try:
        document = saving.from_text(Path(path).expanduser().read_bytes(), str(path))
    except OSError as error:
        raise OrdfuseError(f"Cannot read {path}: {error.strerror}.") from error
    records = saving.records(document, str(path))
    return RESULTS[document["kind"]](*records)
