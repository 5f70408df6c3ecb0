"""Which rows choose the groups and which estimate their effects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame
from ordfuse.model.columns import Codes


@dataclass(frozen=True)
class Rows:
    """All three are the same frame, unless the rows are split."""

    whole: ModelFrame
    choosing: ModelFrame
    estimating: ModelFrame

    @classmethod
    def split(cls, frame: ModelFrame, seed: int) -> Rows:
        """Random halves, the same for any order of rows, that share out even rare levels."""
        if frame.nobs < 4:
            raise OrdfuseError("inference='split' needs at least 4 rows.")
        random = np.random.default_rng(seed)
        weights = np.ones(frame.rows) if frame.weights is None else frame.weights
        predictors = [frame.values[name] for name in sorted(frame.values)]
        order = np.lexsort([weights, frame.response, *predictors])
        if frame.frequency:  # each of the rows that a weight stands for is assigned on its own
            first = np.empty(frame.rows)
            first[order] = random.binomial(weights[order].astype(np.int64), 0.5)
            parts = [first, weights - first]
            halves = [frame.take(np.flatnonzero(part), part[part > 0]) for part in parts]
        else:
            order = random.permutation(order[weights[order] > 0])
            order = order[np.argsort(_rarest_level(frame)[order], kind="stable")]
            halves = [frame.take(np.sort(order[start::2])) for start in (1, 0)]
        return cls(frame, *halves)

    def require_every_group(self, groups: Sequence[Sequence[int]]) -> None:
        """Raise if a split left a group with no rows from which to estimate its effect."""
        for term, codes in zip(self.estimating.spec.terms, groups, strict=True):
            if term.kind in ("ordinal", "nominal") and not term.coding.full:
                factor = term.factors[0]
                for code in np.flatnonzero(np.bincount(codes, factor.counts) == 0):
                    raise OrdfuseError(
                        f"{factor.name!r} has too few rows at {factor.group_labels(codes)[code]!r} "
                        "for inference='split'. Join that level to another, or leave it out."
                    )


def _rarest_level(frame: ModelFrame) -> Codes:
    """For each row, the rank by size of the smallest level that it is in, over all factors."""
    factors = sorted(frame.spec.factors.values(), key=lambda factor: factor.name)
    ranks = np.argsort(np.argsort([n for each in factors for n in each.counts], kind="stable"))
    rarest, start = np.full(frame.rows, len(ranks)), 0
    for factor in factors:
        np.minimum(rarest, ranks[start:][frame.values[factor.name]], out=rarest)
        start += len(factor.counts)
    return rarest
