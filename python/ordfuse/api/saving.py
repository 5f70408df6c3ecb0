"""A model is saved as one JSON object, which holds no rows and nothing that is run.

| key | holds |
|---|---|
| `format` | `"ordfuse model"` |
| `version` | 3. Files of versions 1 and 2 open too, and those of a later version are refused |
| `sha256` | The checksum of `model`. A file that was edited or cut short is refused |
| `model.kind` | `"regression"`, `"quantiles"`, `"fused"` or `"fused_quantiles"` |
| `model.records` | One record, or one for each quantile |

| in a record | holds |
|---|---|
| `spec` | The formula; each variable's levels, counts, cuts, knots and range; how it was read |
| `settings` | The options of the fit |
| `estimate` | Of a regression: `coef`, which are `aliased`, and the `loss` |
| `selection`, `refit` | Of a merged fit: λ and its score; the record of the merged model |
| `parts` | What came from the rows, such as the covariance or a level's cases, or why it did not |

A number that is not finite is written as `{"$number": "nan"}`, `"inf"` or `"-inf"`. A pickle holds
the same document and the fitted rows, and so does a fit that R has saved.

A quantile fit passes exactly through as many rows as it has coefficients, and a group's observed
median may be some row's own value.

A predictive fit is saved to be deployed. Its file has no unmerged model, and so no verdicts or
trends, and beyond 100 coefficients no intervals. Beyond ten million rows × coefficients, or one
million for a quantile under a group penalty, a merged fit has its `path` only if that was used.
Intervals for an observation are saved at the levels 0.5, 0.8, 0.9, 0.95 and 0.99, and at any other
that was used. The test of equal slopes is saved up to 300 coefficients in all. Format 1 has no
intervals for its merged effects.
"""

from __future__ import annotations

import hashlib
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from ordfuse.errors import OrdfuseError
from ordfuse.files.writing.atomic import write_atomically
from ordfuse.migrations.documents import upgraded
from ordfuse.presentation.endings import check_ending
from ordfuse.results import schema, wording
from ordfuse.results.fields import Note
from ordfuse.results.fusion import FusedRecord, ModelRecord, before_merging
from ordfuse.results.regression import joint_covariance

FORMAT = "ordfuse model"
# A joint covariance grows with the square of all quantiles' coefficients.
_MOST_SAVED_JOINTLY = 300
# What reading a damaged document can raise.
_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def save(kind: str, fits: Sequence[ModelRecord], path: str | os.PathLike[str]) -> None:
    check_ending("save", path)
    write_atomically(path, as_text(without_rows(kind, fits)))


def without_rows(kind: str, fits: Sequence[ModelRecord]) -> schema.Fields:
    """A document that needs no rows. It warns if the model itself gives one away."""
    first = fits[0]
    is_deployed = isinstance(first, FusedRecord) and all(
        x.on_all_rows.estimate.has_priors for x in fits
    )
    saved = (
        first.on_all_rows if is_deployed else first
    )  # the model with the most levels in the file
    if saved.rows is not None and (lone := saved.rows.engine.lone_levels()) is not None:
        warnings.warn(wording.remark(Note(**lone), saved.spec), stacklevel=4)
    for fit in fits:
        fit.complete()
    if is_deployed:
        return schema.document(kind, [_for_deploying(fit) for fit in fits])
    if getattr(first, "origin", None) != "refit":  # whose warning is of groups, and not of levels
        first.parts["totals"] = first.totals
    if 1 < len(fits) <= _MOST_SAVED_JOINTLY / first.spec.columns:
        with suppress(OrdfuseError):
            joint_covariance([before_merging(fit) for fit in fits])
    return schema.document(kind, fits)


def _for_deploying(fit: Any) -> FusedRecord:
    """A predictive fit without the large parts, which its user may have had computed."""
    saved = fit.refit.saved_parts
    refit = replace(fit.refit, parts={x: part for x, part in fit.refit.parts.items() if x in saved})
    smaller: FusedRecord = replace(fit, refit=refit, parts={"observed": fit.observed})
    return smaller


def as_text(document: schema.Fields) -> str:
    model = schema.for_json({name: x for name, x in document.items() if name != "version"})
    text = json.dumps(model, allow_nan=False)  # once, since it is the slow part
    header = {"format": FORMAT, "version": document["version"], "sha256": checksum(text)}
    return f'{json.dumps(header)[:-1]}, "model": {text}}}\n'


def from_text(text: str | bytes, name: str) -> schema.Fields:
    """The document in a file that is whole and unchanged, in the current version."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        reason = "is not a complete saved model: it is cut short, or is not JSON."
        raise OrdfuseError(f"{name} {reason}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise OrdfuseError(f"{name} is not a model that ordfuse saved.")
    _require_known(content, name)
    with _damage_named(name):
        model = json.dumps(content["model"])
        if content["sha256"] != checksum(model):
            raise ValueError("it has changed since it was saved")
        document = json.loads(model, object_hook=schema.from_json)
        return upgraded(document | {"version": content["version"]})


def records(document: schema.Fields, name: str) -> list[Any]:
    _require_known(document, name)
    with _damage_named(name):
        return schema.records(upgraded(document))


def checksum(text: str) -> str:
    """Without it, one damaged digit would give wrong predictions and no error."""
    return hashlib.sha256(text.encode()).hexdigest()


def _require_known(content: schema.Fields, name: str) -> None:
    if isinstance(version := content.get("version"), int) and version > schema.VERSION:
        raise OrdfuseError(
            f"{name} is in the newer format version {version}, and this ordfuse reads up to "
            f"version {schema.VERSION}. Upgrade ordfuse."
        )


@contextmanager
def _damage_named(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0][:200]
        raise OrdfuseError(f"{name} is damaged ({reason}). Save the model again.") from error
