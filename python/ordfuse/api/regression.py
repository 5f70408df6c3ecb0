"""The results of `rq`, `ols`, `glm` and `cox`, and the regressions behind a result of `fuse`."""

from __future__ import annotations

import warnings
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordfuse.api.base import ByQuantile, OneModel, Recorded, stacked
from ordfuse.errors import OrdfuseError
from ordfuse.presentation import Document
from ordfuse.results.regression import RegressionRecord
from ordfuse.statistics import across_quantiles, hypotheses
from ordfuse.views import diagnostics, factors, regression_text
from ordfuse.views.diagnostics import Finding


class Diagnostics(Recorded[RegressionRecord]):
    """A fit's checks. Each part is computed on first use.

    A finding needs p < 0.01, where there is a test, and a size that matters:

    - Curvature, by RESET: 1% of the residual squares.
    - Outliers, by Bonferroni's studentised residual: together 5% of those squares, or a Cook's
      distance of 0.5. Under other losses than the squared, up to one row in twenty that are each
      three times as far from the fit as any other.
    - Leverage: 0.5, and farther out than normal predictors put any row. Under other losses, such
      rows of 0.02 or more that add up to 0.5.
    - Unequal variance, by Breusch and Pagan, with classical errors: the explained variance varies
      by a quarter of its mean. With sampling weights the test is unweighted, unlike R's `bptest`.
    - Serial dependence, by Breusch and Godfrey, with `time`: an autocorrelation of 0.1.
    - Normality, by Jarque and Bera: a skewness of 1, or an excess kurtosis of 3.
    - Collinearity: a generalised VIF of 10 for each degree of freedom.
    - Clusters: fewer than 20, or a level that lies within one.

    The influence measures are NaN for a row of leverage 1 or weight 0, and with frequency weights
    describe one repeat.
    """

    __module__ = "ordfuse"
    kind = "regression"

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One row per fitted row, on the data's index."""
        return diagnostics.rows(self.record)

    @property
    def collinearity(self) -> pd.DataFrame:
        """Generalised VIF per term, and `se_inflation`, its root of order twice `df`."""
        return diagnostics.collinearity(self.record)

    @property
    def condition_number(self) -> float:
        """Of the design as given, so it depends on the predictors' units."""
        return self.record.condition_numbers[0]

    @property
    def scaled_condition_number(self) -> float:
        """Of the design with each column scaled to length 1."""
        return self.record.condition_numbers[1]

    @property
    def tests(self) -> pd.DataFrame:
        """One row for each test of an assumption that could be made."""
        return diagnostics.tests(self.record)

    @property
    def findings(self) -> list[Finding]:
        """What is both unlikely to be chance and large enough to matter."""
        return diagnostics.findings(self.record)

    def dfbetas(self, most_influential: int | None = None) -> pd.DataFrame:
        """How far leaving out each row moves each coefficient, in standard errors.

        The table has rows times coefficients entries. `most_influential` keeps that many rows,
        by Cook's distance.
        """
        return diagnostics.dfbetas(self.record, most_influential)

    def summary(self) -> Document:
        """The findings, the tests and the collinearity."""
        return diagnostics.summary(self.record)


class Regression(OneModel[RegressionRecord]):
    """A fitted linear predictor. All but its coefficients is computed on first use."""

    __module__ = "ordfuse"
    kind = "regression"

    @property
    def coef(self) -> pd.Series[float]:
        """The estimates by name; NaN where aliased or infinite."""
        return self.record.estimates.coef

    @property
    def se(self) -> pd.Series[float]:
        """The standard errors by name; NaN where there is none."""
        return self.record.estimates.se

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """`term, estimate, std_error, statistic, p_value, conf_low, conf_high`."""
        try:
            return self.record.estimates.tidy(level)
        except OrdfuseError as error:
            if getattr(self.record.parts.get("covariance"), "kind", None) != "two_valued":
                raise
            warnings.warn(str(error), stacklevel=2)  # no option would give errors: nothing is amiss
            return self.record.estimates.tidy(level, needs_errors=False)

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """Each level against the reference level, for the factors that are in no interaction.

        The columns are `predictor, level, n, effect, conf_low, conf_high`, and any ratios.
        """
        return factors.effects(self.record, level)

    def contrasts(self, combinations: ArrayLike, level: float = 0.95) -> pd.DataFrame:
        """Like `tidy()`, for each row's weighted sum of the coefficients, aliased ones being 0."""
        matrix = np.atleast_2d(np.asarray(combinations, dtype=np.float64))
        if matrix.shape[1:] != (self.spec.columns,):
            raise OrdfuseError(f"Each contrast needs {self.spec.columns} numbers, like `coef`.")
        return self.record.estimates.contrasts(matrix, level)

    def term_tests(self) -> pd.DataFrame:
        """An F test of each term, given all others but the interactions that contain it."""
        return hypotheses.term_tests(self.record.estimates)

    def test_against(self, other: Regression) -> pd.DataFrame:
        """The F test between two nested fits to the same rows, with the larger's covariance."""
        if not isinstance(other, Regression):
            raise OrdfuseError("Only two fits of the same kind can be tested against each other.")
        return hypotheses.nested_test(self.record, other.record)

    def diagnostics(self) -> Diagnostics:
        """Measures per row and per term, tests of the assumptions, and what matters of them."""
        _ = self.record.frame
        return Diagnostics(self.record)

    def findings(self) -> list[Finding]:
        """What the diagnostics found that matters, each with its remedy."""
        return diagnostics.findings(self.record)

    def summary(self) -> Document:
        """The coefficients, the quality of the fit and what the checks found."""
        return regression_text.summary(self.records, as_list=False)


class Quantiles(ByQuantile[RegressionRecord, Regression]):
    """The result of `rq` at several quantiles. What is a Series for one has a column for each."""

    __module__ = "ordfuse"
    kind = "quantiles"
    _single = Regression
    tidy = stacked(Regression.tidy, "One row per quantile and coefficient.")
    effects = stacked(Regression.effects, "One row per quantile and level, with one reference.")

    @property
    def coef(self) -> pd.DataFrame:
        """The estimates; NaN where aliased."""
        return self._side_by_side(lambda fit: fit.coef)

    @property
    def se(self) -> pd.DataFrame:
        """The standard errors; NaN where there is none."""
        return self._side_by_side(lambda fit: fit.se)

    @property
    def cov(self) -> pd.DataFrame:
        """The joint covariance of all quantiles' estimates, indexed by `tau` and `term`."""
        return across_quantiles.cov(self.records)

    @property
    def loss(self) -> pd.Series[float]:
        """Each quantile's summed check loss."""
        return pd.Series([fit.loss for fit in self], pd.Index(self.taus, name="tau"), name="loss")

    @property
    def fitted(self) -> pd.DataFrame:
        """Each fit's own values, which can cross. Those of `predict()` do not."""
        return self._side_by_side(lambda fit: fit.fitted)

    @property
    def residuals(self) -> pd.DataFrame:
        """The response less `fitted`."""
        return self._side_by_side(lambda fit: fit.residuals)

    def diagnostics(self) -> Diagnostics:
        """Those of the fit nearest the median. Only its fitted values depend on the quantile."""
        return Regression(regression_text.nearest_the_median(self.records)).diagnostics()

    def findings(self) -> list[Finding]:
        """What the diagnostics found that matters, each with its remedy."""
        return diagnostics.findings(regression_text.nearest_the_median(self.records))

    def summary(self) -> Document:
        """Each quantile's coefficients, then what holds for all."""
        return regression_text.summary(self.records, as_list=True)
