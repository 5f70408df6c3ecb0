"""What R asks for `ordfuse(model)`. R/read-model.R reads the models, and R refits them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypedDict

import numpy as np
import pandas as pd

from ordfuse.api.foreign import FusedModel, fuse_model
from ordfuse.model.data.columns import Floats, as_level
from ordfuse.model.foreign.matching import Contrasts, ForeignFit, Ordinals
from ordfuse.options import checked
from ordfuse.r_adapter.incoming import read_inputs
from ordfuse.results.foreign import ForeignRecord, choose_groups, with_refit
from ordfuse.views import factors


class RContrasts(TypedDict):
    levels: list[str | float]
    counts: list[int]
    matrix: Floats
    columns: list[str]


class RModel(TypedDict):
    """The fields of a `ForeignFit`."""

    name: str
    response: str
    family: str
    link: str
    names: list[str]  # of the coefficients
    coef: Floats
    covariance: Floats
    inverse: Floats
    df: float
    rows: int
    size: float
    contrasts: dict[str, RContrasts | None]


def merged_levels(inputs: Mapping[str, object], model: RModel) -> dict[str, object]:
    """The group of each level in the table of `inputs`, and each predictor's reference group."""
    table, _, record = _chosen(inputs, model)
    levels = {x.name: factors.levels_of(x, record.merged_spec) for _, x in record.merging_terms}
    return {
        "table": factors.transform(record, table)[list(levels)],
        "references": {name: x.labels[x.groups[x.reference]] for name, x in levels.items()},
        "has_effects": record.merged_spec.columns > 0,
    }


def fused_model(
    inputs: Mapping[str, object], model: RModel, refit: RModel | None
) -> FusedModel[object]:
    """`refit` is empty if it has no group left, and None if it could not even be made."""
    _, fit, record = _chosen(inputs, model)
    record = replace(record, has_refit=refit is not None)
    merged = _read(refit, fit.contrasts) if refit else None
    return FusedModel(with_refit(record, fit, merged), None, None)


def _chosen(
    inputs: Mapping[str, object], model: RModel
) -> tuple[pd.DataFrame, ForeignFit, ForeignRecord]:
    table, options = read_inputs(fuse_model, inputs)
    ordinals = Ordinals.of(table, checked("fuse_model", options)[0])
    fit = _read(model, ordinals.names)
    return table, fit, choose_groups(ordinals.spec(fit), fit)


def _read(model: RModel, ordinals: Collection[str]) -> ForeignFit:
    def contrasts(sent: RContrasts) -> Contrasts:
        matrix = pd.DataFrame(sent["matrix"], columns=sent["columns"])
        return Contrasts(list(map(as_level, sent["levels"])), sent["counts"], matrix)

    sent = (model["contrasts"] or {}).items()
    return ForeignFit(
        name=model["name"],
        response=model["response"],
        family=model["family"],
        link=model["link"],
        coef=pd.Series(np.array(model["coef"]), model["names"]),
        covariance=model["covariance"],
        inverse=model["inverse"],
        df=model["df"],
        rows=model["rows"],
        size=model["size"],
        contrasts={name: contrasts(x) if x else None for name, x in sent if name in ordinals},
    )
