"""The diagnostics that need only the design, and so hold for any loss."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import listing
from ordfuse.model.columns import Flags, Floats
from ordfuse.model.variables import Factor, Numeric
from ordfuse.presentation import Document, Summarized, formats

if TYPE_CHECKING:
    from ordfuse.regression.base import Regression

# Each check's chance of a false alarm. There are few enough that clean data rarely raise any.
ALPHA = 0.01
TEST_COLUMNS = ["check", "test", "statistic", "df", "p_value"]
_FULL_LEVERAGE = 1 - 1e-8
_HIGH_INFLATION = 10
_FEW_CLUSTERS = 20
_ROWS_NAMED = 5


@dataclass(frozen=True)
class Finding:
    """A reason to doubt a fit. The labels in `rows` are kept apart so that saving can omit them."""

    kind: str
    message: str
    remedy: str
    rows: tuple[object, ...] = ()

    def __str__(self) -> str:
        noun = "row" if len(self.rows) == 1 else "rows"
        where = f" See {noun} {listing(self.rows, _ROWS_NAMED)}." if self.rows else ""
        return f"{self.message}{where} {self.remedy}"


def describe_findings(findings: Sequence[Finding]) -> Document:
    """The part of a summary that lists them."""
    if not findings:
        return Document().paragraph("The checks found nothing that matters.")
    return Document().heading("Checks").bullets(map(str, findings))


class Diagnostics(Summarized):
    """Each part is computed on first use."""

    # Far-out rows with less leverage than this are not reported, however many they are.
    _least_leverage: ClassVar[float] = 0.02
    _leverage_remedy: ClassVar[str] = (
        "Check those values, or transform or bin the predictor: no loss resists wild predictors."
    )

    def __init__(self, fit: Regression) -> None:
        self._fit = fit
        self._frame = fit.frame

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One row per fitted row, on the data's index."""
        fit = self._fit
        columns = {"fitted": fit.fitted.to_numpy(), "residual": fit.residuals.to_numpy()}
        return pd.DataFrame({**columns, **self._row_measures()}, index=self._frame.index)

    @cached_property
    def collinearity(self) -> pd.DataFrame:
        """Generalised VIF per term, and `se_inflation`, its root of order twice `df`."""
        rows = [
            (term.name, gvif, int((~self._fit.aliased[term.columns]).sum()))
            for term, gvif in zip(self._fit.spec.terms, self._inflation, strict=True)
            if term.kind != "intercept" and not np.isnan(gvif)
        ]
        table = pd.DataFrame(rows, columns=["term", "gvif", "df"])
        return table.assign(se_inflation=table["gvif"] ** (0.5 / table["df"]))

    @property
    def condition_number(self) -> float:
        """Of the design as given, so it depends on the predictors' units."""
        return self._condition_numbers[0]

    @property
    def scaled_condition_number(self) -> float:
        """Of the design with each column scaled to length 1."""
        return self._condition_numbers[1]

    @cached_property
    def tests(self) -> pd.DataFrame:
        """One row for each test of an assumption that could be made."""
        return pd.DataFrame(self._test_rows(), columns=TEST_COLUMNS)

    @cached_property
    def findings(self) -> list[Finding]:
        """What is both unlikely to be chance and large enough to matter."""
        return list(self._find())

    def summary(self) -> Document:
        """The findings, the tests and the collinearity."""
        document = Document(f"Diagnostics: {self._fit.spec.formula}")
        document.extend(describe_findings(self.findings))
        if len(self.tests):
            cells = {"statistic": formats.number, "df": formats.count, "p_value": formats.p_value}
            document.heading("Tests").table(self.tests, formats=cells)
        if len(self.collinearity) > 1:
            document.heading("Variance inflation").table(self.collinearity)
        return document.paragraph(
            f"Condition number {formats.number(self.condition_number)}, or "
            f"{formats.number(self.scaled_condition_number)} with the columns scaled."
        )

    def _row_measures(self) -> dict[str, Floats]:
        return {"leverage": self._leverage}

    def _test_rows(self) -> list[tuple[str, str, float, float, float]]:
        return []

    def _find(self) -> Iterator[Finding]:
        if self._fit.nobs <= self._fit.rank:
            yield Finding(
                "saturated",
                "The model has a coefficient for every row, so it would fit any response exactly.",
                "Nothing about it can be checked until it has fewer terms or more rows.",
            )
            return
        yield from self._high_leverage()
        yield from self._collinear_terms()
        yield from self._few_clusters()

    @cached_property
    def _inflation(self) -> Floats:
        return self._fit.projection.inflation()

    @cached_property
    def _condition_numbers(self) -> tuple[float, float]:
        return self._fit.projection.condition_numbers()

    @cached_property
    def _weights(self) -> Floats:
        weights = self._frame.weights
        return np.ones(self._frame.rows) if weights is None else weights

    @cached_property
    def _leverage(self) -> Floats:
        """Of one observation: a row with a frequency weight stands for several."""
        own = np.minimum(self._weights, 1) if self._frame.frequency else self._weights
        return np.minimum(own * self._fit.projection.variances(), 1)

    def _labels(self, flagged: Flags, severity: Floats) -> tuple[object, ...]:
        """The flagged rows' labels, the worst first."""
        places = np.flatnonzero(flagged)
        return tuple(self._frame.index[places[np.argsort(-severity[places])]].tolist())

    def _high_leverage(self) -> Iterator[Finding]:
        alone = self._leverage > _FULL_LEVERAGE
        if alone.any():
            yield Finding(
                "leverage",
                f"Leverage 1 in {formats.counted(int(alone.sum()), 'row')}: the fit passes through "
                "such a point whatever its response, so a coefficient rests on it alone.",
                "Check it, merge its level with another, or do not rely on that coefficient.",
                self._labels(alone, self._leverage),
            )
        far, leverage = self._far_out()
        far &= ~alone
        if leverage[far].sum() > 0.5:
            yield Finding(
                "leverage",
                f"High leverage in {formats.counted(int(far.sum()), 'row')}, up to "
                f"{leverage[far].max():.2f}: predictors that far out largely decide a slope.",
                self._leverage_remedy,
                self._labels(far, leverage),
            )

    def _far_out(self) -> tuple[Flags, Floats]:
        """Rows farther out than normal predictors put any, and each row's leverage on those.

        Factors and yes/no columns are left aside: a rare level is not a wild value.
        """
        from scipy.special import betaincinv

        spec, size = self._fit.spec, self._fit.nobs
        measured = [
            name
            for name, each in spec.variables.items()
            if isinstance(each, Numeric)
            and not np.isin(self._frame.values[name], (each.low, each.high)).all()
        ]
        columns = np.zeros(spec.columns, dtype=np.bool_)
        for term in spec.terms:
            columns[term.columns] = set(term.coding.variables) <= set(measured)
        if not measured or not columns.any():
            return np.zeros(self._frame.rows, dtype=np.bool_), self._weights
        projection = _core.Projection(self._frame.sample, columns)
        slopes = max(int((~projection.aliased).sum()) - spec.has_intercept, 1)
        bound = 1 / size + betaincinv(slopes / 2, (size - slopes - 1) / 2, 1 - ALPHA / size)
        variances = projection.variances()
        distance = variances * self._weights.sum() / size
        far = (distance > max(bound, self._least_leverage)) & (self._weights > 0)
        return far, variances * self._weights

    def _collinear_terms(self) -> Iterator[Finding]:
        """Powers and interactions of one column overlap by construction, and are not reported."""
        spec = self._fit.spec
        if not any(term.kind == "intercept" for term in spec.terms):
            return
        sources = {
            term.name: {name for each in term.variables for name in each.expression.sources}
            for term in spec.terms
        }
        uses = Counter(name for names in sources.values() for name in names)
        table = self.collinearity
        high = table[table["se_inflation"] ** 2 > _HIGH_INFLATION]
        high = high.loc[[all(uses[x] == 1 for x in sources[term]) for term in high["term"]]]
        if len(high):
            yield Finding(
                "collinearity",
                f"Collinearity: other terms overlap {listing(list(high['term']))}, making standard "
                f"errors up to {formats.number(high['se_inflation'].max(), 2)} times as large.",
                "Drop or combine terms if their separate effects matter; predictions are unharmed.",
            )

    def _few_clusters(self) -> Iterator[Finding]:
        if self._frame.clusters is None:
            return
        counted = self._weights > 0
        clusters = self._frame.clusters[counted]
        count = len(np.unique(clusters))
        if 1 < count < _FEW_CLUSTERS:
            yield Finding(
                "clusters",
                f"Only {count} clusters: with so few, the intervals tend to be too narrow.",
                "Read borderline results with care.",
            )
        confined = []
        for name, variable in self._fit.spec.variables.items():
            if count > 1 and isinstance(variable, Factor):
                levels = len(variable.observed)
                pairs = np.unique(clusters * levels + self._frame.values[name][counted])
                merged = np.array(self._fit.spec.groups_of(name) or range(levels))
                pairs = np.unique(pairs // levels * levels + merged[pairs % levels])
                if (np.bincount(pairs % levels) == 1).any():
                    confined.append(name)
        if confined:
            yield Finding(
                "clusters",
                f"A level of {listing(confined)} lies within one cluster, so its standard error "
                "leaves out the variation between clusters.",
                "Treat such a term as a control, and do not interpret its tests.",
            )
