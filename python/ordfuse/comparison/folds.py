"""Training and test sets, which do not depend on the order of the rows.

A set is a count for each distinct row. So a frequency weight is split between folds just as the
repeated rows would be.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame

Counts: TypeAlias = NDArray[np.int64]

_MOST_OBSERVATIONS = 10**9  # numpy's limit for drawing without replacement
_OUTLIER_SHIFT = 2  # standard deviations of the response


class Folds:
    """Deals out the rows of a frame that have weight."""

    def __init__(self, frame: ModelFrame) -> None:
        if frame.nobs >= _MOST_OBSERVATIONS:
            raise OrdfuseError(
                f"The frequency weights sum to {frame.nobs:,}, and cross-validation takes fewer "
                f"than {_MOST_OBSERVATIONS:,} rows. For survey weights, use weight_kind='sampling'."
            )
        weights = np.ones(frame.rows) if frame.weights is None else frame.weights
        keys = [*(frame.values[name] for name in sorted(frame.values)), frame.response]
        if not frame.frequency:
            keys.insert(0, weights)
        order = np.lexsort(keys)
        order = order[weights[order] > 0]
        differs = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
        starts = np.flatnonzero(np.concatenate([[True], differs]))
        repeats = weights[order] if frame.frequency else np.ones(len(order))
        self._distinct = frame.take(order[starts])
        self._counts = np.add.reduceat(repeats, starts).astype(np.int64)

    def deal(self, folds: int, random: np.random.Generator) -> Iterator[tuple[Counts, Counts]]:
        """The training and the test set of each fold. Every row is tested once."""
        left = self._counts
        for remaining in range(folds, 0, -1):
            test = random.multivariate_hypergeometric(left, left.sum() // remaining)
            left = left - test
            yield self._counts - test, test

    def unseen(self, training: Counts) -> dict[str, NDArray[np.bool_]]:
        """For each term with levels, the distinct rows whose level has no training row."""
        found = {}
        for term in self._distinct.spec.terms:
            if term.factors:
                cells = term.cell_codes(self._distinct.values)
                found[term.name] = np.bincount(cells, training)[cells] == 0
        return found

    def rows(self, counts: Counts) -> ModelFrame:
        """One set, as a frame."""
        return self._take(np.arange(len(counts)), counts)

    def contaminated(self, counts: Counts, share: float) -> ModelFrame:
        """The set, with that share of its rows that lies highest above its OLS fit pushed up."""
        clean, distinct = self.rows(counts), self._distinct
        fitted = distinct.sample.design.times(_core.least_squares_fit(clean.sample).coef)
        order = np.argsort(fitted - distinct.response, kind="stable")
        ranked = counts[order]
        rows_above = np.cumsum(ranked) - ranked
        wild = np.clip(_outlier_count(share, clean.nobs) - rows_above, 0, ranked)
        frame = self._take(np.tile(order, 2), np.concatenate([wild, ranked - wild]))
        centre = np.average(clean.response, weights=clean.weights)
        spread = np.sqrt(np.average((clean.response - centre) ** 2, weights=clean.weights))
        is_wild = np.arange(frame.rows) < (np.count_nonzero if frame.frequency else np.sum)(wild)
        return replace(frame, response=frame.response + _OUTLIER_SHIFT * spread * is_wild)

    def _take(self, rows: Counts, counts: Counts) -> ModelFrame:
        if self._distinct.frequency:
            return self._distinct.take(rows[counts > 0], counts[counts > 0].astype(np.float64))
        return self._distinct.take(np.repeat(rows, counts))


def _outlier_count(share: float, rows: int) -> int:
    """At least one, so that a contaminated run is never a clean one under another name."""
    return max(round(share * rows), 1)
