"""The random half of inference="split" as formats 1 and 2 drew it, from NumPy's generator.

Pickles of format 1, and R's fits of both formats, kept the seed and not the half.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ordfuse.model import ModelFrame
from ordfuse.model.data.columns import Floats
from ordfuse.model.levels.variables import Factor


def old_half(frame: ModelFrame, seed: int) -> Floats:
    """How many of each row's observations chose the groups."""
    rng, weights = np.random.default_rng(seed), frame.case_weights
    half, counted = np.zeros(frame.rows), np.flatnonzero(weights)
    strata = (frame.survey or {}).get("strata", np.zeros(frame.rows, np.int64))
    if (clusters := frame.engine.clusters()) is not None:
        leaders = rng.permutation(counted[np.unique(clusters[counted], return_index=True)[1]])
        leaders = leaders[np.argsort(pd.factorize(strata[leaders])[0], kind="stable")]
        copies = weights if frame.frequency else weights > 0
        return np.where(np.isin(clusters, clusters[leaders[::2]]), copies, half)

    # The rows were sorted by their contents. Each key outranks those before it.
    response, offset = frame.response, frame.offset
    if frame.spec.outcome == "number" and offset is not None:
        response, offset = response - offset, None
    keys = [key for key in (frame.trials, offset, weights, response) if key is not None]
    # A row's block is its rarest level: that one's size, factor and code, as one number.
    block = np.full(frame.rows, np.iinfo(np.int64).max)
    for place, (name, variable) in enumerate(sorted(frame.spec.variables.items())):
        values = frame.values[name]
        if isinstance(variable, Factor):
            sizes = np.bincount(values, weights > 0).astype(np.int64)
            block = np.minimum(block, (sizes[values] << 32) + (place << 16) + values)
        basis = None if isinstance(variable, Factor) else variable.basis
        keys += [values] if basis is None else basis.columns(values)[::-1]
    order = np.lexsort(keys)
    if frame.frequency:
        half[order] = rng.binomial(weights[order].astype(np.int64), 0.5)
    else:
        order = rng.permutation(order[weights[order] > 0])
        half[order[np.lexsort([strata[order], block[order]])][1::2]] = 1
    return half
