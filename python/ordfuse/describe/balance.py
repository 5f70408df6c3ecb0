"""How far a variable differs between groups: its standardised difference, and a test."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.model.data.columns import Codes, Floats, renumbered
from ordfuse.model.design.drawing import Drawn
from ordfuse.presentation import formats

_MOST_CELLS = 2_000  # of a cross-table under a design, whose covariance has their square
_DRAWS = 9_999
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Balance:
    """Compares variables between groups, and remembers which tests that took."""

    drawn: Drawn
    groups: Codes  # of the rows; -1 for one that is in none
    with_tests: bool
    _tests: set[str] = field(default_factory=set)

    @np.errstate(all="ignore")
    def of(
        self, values: pd.Series, by_group: Sequence[Sequence[Mapping[str, object]]]
    ) -> dict[str, float]:
        """`smd` and any `p_value`, from each group's lines of the table. NaN if there are none."""
        is_number = values.dtype.kind == "f"
        names = ["n", "mean", "sd"] if is_number else ["n", "percent"]
        lines = [[[line.get(x) for x in names] for line in group] for group in by_group]
        described = [x for x in (np.array(x, float) for x in lines) if np.isfinite(x[0, 1])]
        smd = p_value = math.nan
        if len(described) > 1:
            figures = np.transpose(described)  # by figure, level and group
            figures = figures[:, 0] if is_number else figures[:, figures[1].any(axis=1)]
            smd = _of_means(*figures[1:]) if is_number else _of_shares(figures[1] / 100)
            if self.with_tests and not math.isnan(smd):
                name, p_value = self._test(values, figures)
                self._tests.add(name)
        return {"smd": smd} | ({"p_value": p_value} if self.with_tests else {})

    def notes(self) -> Iterator[str]:
        largest = ", the largest between any two groups" if self.groups.max() > 1 else ""
        yield f"SMD is the absolute standardised mean difference{largest}."
        if self._tests:
            pooled = ", pooled by Rubin's rules" if self.drawn.imputations > 1 else ""
            yield f"The p-values are from {formats.joined(sorted(self._tests))}{pooled}."
        if self.groups.min() < 0:
            yield "The rows without a group are in no comparison."

    def _test(self, values: pd.Series, figures: Floats) -> tuple[str, float]:
        drawn, is_number = self.drawn, values.dtype.kind == "f"
        is_simple = drawn.imputations == 1 and drawn.clusters is None and drawn.survey is None
        if is_simple and (drawn.weights is None or drawn.frequency):
            if is_number:
                return "Welch's test of means", _welch(*figures)
            return _independence(figures[0])
        name = "an adjusted Wald test of means" if is_number else "Rao and Scott's χ² test"
        return name, _under_design(_by_table(drawn, values, self.groups))


def _of_means(means: Floats, spreads: Floats) -> float:
    """The largest difference between two groups, over the root of their mean variance."""
    one, other = np.triu_indices(len(means), 1)
    gaps = np.where(
        np.isclose(means[one], means[other], _ROUNDING, 0), 0, means[one] - means[other]
    )
    spreads = np.where(spreads <= _ROUNDING * abs(means), 0, spreads)
    return float(np.fmax.reduce(abs(gaps) * math.sqrt(2) / np.hypot(spreads[one], spreads[other])))


def _of_shares(shares: Floats) -> float:
    """The largest Mahalanobis distance between two groups' shares of the levels.

    The covariance is the mean of their two multinomial ones. The Sherman-Morrison formula gives its
    inverse from the χ² distance, and it is singular if the groups have no level in common.
    """
    one, other = (shares[:, x] for x in np.triu_indices(shares.shape[1], 1))
    distance = np.nansum(2 * (one - other) ** 2 / (one + other), axis=0).max()
    if len(shares) == 1:
        return math.nan
    return math.sqrt(distance / (1 - distance / 4)) if distance < 4 - _ROUNDING else math.inf


def _welch(sizes: Floats, means: Floats, spreads: Floats) -> float:
    """Welch's analysis of variance, which for two groups is his t test."""
    from scipy.special import fdtrc

    groups, variances = len(means), spreads**2
    weights = sizes / np.maximum(variances, _ROUNDING * variances.max())
    between = weights @ (means - weights @ means / weights.sum()) ** 2 / (groups - 1)
    unevenness = np.sum((1 - weights / weights.sum()) ** 2 / (sizes - 1)) / (groups**2 - 1)
    statistic = between / (1 + 2 * (groups - 2) * unevenness)
    return float(fdtrc(groups - 1, 1 / (3 * unevenness), statistic))


def _independence(counts: Floats) -> tuple[str, float]:
    """Pearson's test, unless by Cochran's rule the expected counts are too small for it."""
    from scipy import stats

    pearson = stats.chi2_contingency(counts, correction=False)
    expected = pearson.expected_freq
    if expected.min() >= 1 and np.mean(expected < 5) <= 0.2:
        return "Pearson's χ² test", pearson.pvalue
    if counts.shape == (2, 2):
        return "Fisher's exact test of a sparse 2 × 2 table", stats.fisher_exact(counts).pvalue
    tables = stats.random_table(counts.sum(axis=1), counts.sum(axis=0))
    batches = (tables.rvs(size=_DRAWS // 11, random_state=seed) for seed in range(11))
    simulated = np.concatenate([((x - expected) ** 2 / expected).sum(axis=(1, 2)) for x in batches])
    as_large = np.count_nonzero(simulated >= pearson.statistic * (1 - _ROUNDING))
    return f"{_DRAWS:,} permutations of a sparse table", (as_large + 1) / (_DRAWS + 1)


def _by_table(
    drawn: Drawn, values: pd.Series, groups: Codes
) -> Iterator[tuple[Floats, Floats, float]]:
    """Per imputed table: the means or shares by level and group, their covariance, and its df.

    A row that lacks its value or its group gets weight 0, so that it stays in the design.
    """
    drawn = replace(drawn, weights=drawn.case_weights * (values.notna().to_numpy() & (groups >= 0)))
    counted, codes, numbers = drawn.case_weights > 0, np.zeros((2, drawn.rows), np.int64), None
    codes[1, counted] = renumbered(groups[counted])
    if values.dtype.kind == "f":
        numbers = np.where(counted, values, 0.0)
    else:
        codes[0, counted] = renumbered(values.cat.codes.to_numpy()[counted])
    levels, count = (codes.max(axis=1) + 1).tolist()
    for rows in drawn.rows_by_table() if levels * count <= _MOST_CELLS else ():
        sampling = (drawn if drawn.imputations == 1 else drawn.at(rows)).sampling()
        cells, own = (
            codes[0, rows] * count + codes[1, rows],
            None if numbers is None else numbers[rows],
        )
        means, covariance = sampling.cell_means(cells, levels * count, own)
        df = sampling.design_counts()[2]
        yield (
            np.reshape(means, (levels, count)),
            covariance,
            drawn.observations() - 1 if df is None else df,
        )


def _under_design(by_table: Iterator[tuple[Floats, Floats, float]]) -> float:
    """An F test from the design's covariance, with the variance between imputed tables added."""
    from scipy.special import fdtrc

    try:
        estimates, covariances, dfs = zip(*by_table, strict=True)
    except (_core.Refusal, ValueError):  # one cluster, too many cells, or a table with no rows
        return math.nan
    tables, within, df = len(estimates), np.mean(covariances, axis=0), float(min(dfs))
    if not (df > 0 and np.isfinite(within).all()):
        return math.nan
    gaps = np.reshape(estimates - (centre := np.mean(estimates, axis=0)), (tables, -1))
    between = (1 + 1 / tables) * gaps.T @ gaps / max(tables - 1, 1)

    def pooled(df: float, share: float, tested: int) -> float:
        """The degrees of freedom, with this share of the variance between the tables."""
        return float(_core.pooled_df(np.array([share]), df, tables * (tables > 1), tested)[0])

    if len(centre) > 1:
        statistic, tested, share = _rao_scott(centre, within, between)
        return float(fdtrc(tested, tested * pooled(df, share, 1), statistic))
    steps, (statistic, share) = centre.size - 1, _wald(centre[0], within, between)
    spare = df - steps + 1  # Korn and Graubard's adjustment for few clusters
    return float(fdtrc(steps, pooled(spare, share, steps), statistic * spare / df))


def _wald(means: Floats, within: Floats, between: Floats) -> tuple[float, float]:
    """F for equal means, which after pooling is D1 of Li et al., and the share between tables."""
    if np.diag(within).min() <= _ROUNDING * within.max():  # as for a group in a single cluster
        return math.nan, 0.0
    steps, gaps = np.diff(np.eye(len(means)), axis=0), means - means[0]
    inverse = steps.T @ np.linalg.pinv(steps @ within @ steps.T, hermitian=True) @ steps
    increase = np.sum(inverse * between) / len(steps)
    return gaps @ inverse @ gaps / len(steps) / (1 + increase), increase / (1 + increase)


def _rao_scott(shares: Floats, within: Floats, between: Floats) -> tuple[float, float, float]:
    """F for independence, its degrees of freedom, and the share between tables.

    It is Pearson's statistic, corrected by the mean and the spread of the design effects of the
    table's interactions, which are the eigenvalues of `effects`.
    """
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    interactions = np.kron(*(np.diff(np.eye(size), axis=0) for size in shares.shape))
    scaled = interactions * np.where(shares > 0, 1 / shares, 0).ravel()
    inverse = np.linalg.pinv(scaled @ interactions.T, hermitian=True) @ scaled
    effects = inverse @ (within + between) @ scaled.T
    total, pearson = np.trace(effects), np.sum((shares - expected) ** 2 / expected)
    share = np.sum(inverse @ between * scaled) / total
    return pearson / total, total**2 / np.sum(effects * effects.T), share
