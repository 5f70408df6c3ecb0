"""The three estimators."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted

from ordfuse import _core
from ordfuse.api.fusion import FusedFit
from ordfuse.api.regression import Regression
from ordfuse.api.settings import NOT_FOR_PREDICTIVE, in_use
from ordfuse.checks import choose
from ordfuse.declarations import declared
from ordfuse.errors import OrdfuseError, listing
from ordfuse.losses import LOGISTIC, LOSSES, Parameters
from ordfuse.model import apply
from ordfuse.model.data.columns import Floats
from ordfuse.model.terms import Term
from ordfuse.options import AUTO, takes_options
from ordfuse.results.fitted import family_of
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.sklearn import fallbacks, inputs
from ordfuse.sklearn.base import MergingEstimator
from ordfuse.statistics.prediction import linear_predictor
from ordfuse.views.factors import levels_of, on_all_columns

_Record = TypeVar("_Record", FusedRecord, RegressionRecord)
_NOT_FOR_CLASSES = (*declared(Parameters), "loss", "ties", "exposure")
_FOR_NUMBERS = [name for name, loss in LOSSES.items() if loss.outcome not in ("yes_no", "survival")]
_NEVER_NEGATIVE = [name for name, loss in LOSSES.items() if loss.outcome in ("count", "amount")]


class _Predicting(MergingEstimator):
    """What the regressor and the classifier share."""

    fit_: FusedFit | Regression

    # scikit-learn's selectors would take any `coef_` for one number per column of X.
    @property
    def coef_names_(self) -> list[str]:
        """Of `coefs_`: each number, each step of an ordinal and each other level of a factor."""
        check_is_fitted(self)
        return list(self.fit_.spec.column_names[1:])

    def _coefficients(self) -> Floats:
        """The intercept, and then one for each of `coef_names_`."""
        check_is_fitted(self)
        record = self.fit_.record
        if isinstance(record, FusedRecord):
            return on_all_columns(record)
        return record.estimate.coef.copy()

    @property
    def _model(self) -> RegressionRecord:
        """The regression that predicts."""
        return self.fit_.record.on_all_rows

    def _linear_predictor(self, X: object) -> Floats:
        """A level that is unseen and has no nearest gets its factor's average effect."""
        check_is_fitted(self)
        model = self._model
        new = apply(model.spec, inputs.as_table(self, X, False, self._takes_gaps()), "average")
        linear = new.expand(linear_predictor(model, new))
        if len(rows := np.flatnonzero(np.isnan(linear))):
            raise OrdfuseError(
                f"X cannot be scored at the row positions {listing(rows.tolist())}, where a value "
                "is blank or missing (NaN). Impute it."
            )
        return linear

    def _parameters(self) -> dict[str, object]:
        """select="predictive" gives way to "auto" beside an option that it would refuse. With it,
        a table is taken as it comes unless the user says which columns have levels."""
        parameters = super()._parameters()
        if self.select == "predictive" and any(in_use(self, NOT_FOR_PREDICTIVE)):
            parameters["select"] = "auto"
        is_told = self.ordinal is not None or self.bins is not None or self.penalize == "all"
        if parameters["select"] == "predictive" and not is_told:
            parameters["bins"] = AUTO
        return parameters

    def _without_merging(self, formula: str, table: pd.DataFrame, **options: object) -> Regression:
        return fallbacks.plain_regression(formula, table, options)

    def _after_fit(self) -> None:
        spreads, names = _spreads_of_effects(self._model), inputs.feature_names(self)
        self.feature_importances_ = np.array([spreads.get(name, 0.0) for name in names])
        if not self.fit_.spec.averages_unseen:  # so that its saved model predicts as this does
            self.fit_ = _averaging_unseen(self.fit_)


class FusedRegressor(RegressorMixin, _Predicting):  # type: ignore[misc]
    """`ordfuse.fuse` on all columns of X: a quantile, a mean, a count or an amount.

    The parameters are those of `fuse`; they may name a column by its position. `select` is
    "predictive" by default, which gives way to "auto" beside a `lam`, another `penalty` or exact
    `ties`. Under it X is taken as it comes, as by bins="auto", unless `ordinal` or `bins` is given.
    With nothing to merge it warns, and fits the plain regression.

    Numbers are slopes in a table of fewer than 50 complete rows of numbers. Under a `select` other
    than "predictive", an infinite estimate gives a warning, and y is then moved a little toward its
    mean. `sample_weight` holds sampling weights, unless `weight_kind` is "frequency". There is no
    `coef_`, which the selectors would take for one number per column.

    Attributes:
        fit_: The result of `fuse`, with its summary, plots and report.
        groups_: Each merged column's levels, by group.
        feature_importances_: Per column of X, the standard deviation of its effect over the rows.
    """

    __module__ = "ordfuse.sklearn"

    @takes_options("sklearn")
    def __init__(
        self, ordinal: object = None, *, select: str = "predictive", **options: object
    ) -> None:
        """Args:"""
        super().__init__(ordinal, select=select, **options)

    @property
    def coefs_(self) -> Floats:
        """One for each of `coef_names_`, on the scale of any link. A merged step is 0."""
        return self._coefficients()[1:]

    @property
    def intercept_(self) -> float:
        """With every ordinal at its first level, and every other factor at its reference."""
        return float(self._coefficients()[0])

    def predict(self, X: object) -> Floats:
        """The fitted quantile or mean of each row. A y with two values gets its logistic mean.

        An unseen level gets the effect of the nearest one, or if it has none, the average effect.
        """
        predictions = _core.to_response(self._linear_predictor(X), family_of(self._model.settings))
        if self._model.spec.event is None:
            return predictions
        low, high = self.outcomes_
        return low + predictions * (high - low)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in _NEVER_NEGATIVE
        return tags

    def _response(self, y: object) -> NDArray[np.generic]:
        choose("loss", self.loss, ("auto", *_FOR_NUMBERS))
        values = super()._response(y if y is None else np.asarray(y))
        numbers: Floats = check_array(values, ensure_2d=False, input_name="y")
        self.outcomes_ = float(numbers.min()), float(numbers.max())
        return numbers


class FusedClassifier(ClassifierMixin, _Predicting):  # type: ignore[misc]
    """`ordfuse.fuse` with the logistic loss, for two classes.

    The parameters and attributes are those of `FusedRegressor`, less those of other losses.
    """

    __module__ = "ordfuse.sklearn"

    @takes_options("sklearn", without=_NOT_FOR_CLASSES)
    def __init__(
        self, ordinal: object = None, *, select: str = "predictive", **options: object
    ) -> None:
        """Args:"""
        super().__init__(ordinal, select=select, **options)

    @property
    def coefs_(self) -> Floats:
        """One row of log odds, with an entry for each of `coef_names_`. A merged step is 0."""
        return self._coefficients()[None, 1:]

    @property
    def intercept_(self) -> Floats:
        """An array of one, as for scikit-learn's own classifiers."""
        return self._coefficients()[:1]

    def decision_function(self, X: object) -> Floats:
        """The log odds of the second of `classes_`. Unseen levels go as in `FusedRegressor`."""
        return self._linear_predictor(X)

    def predict_proba(self, X: object) -> Floats:
        """A column for each of `classes_`."""
        logits = self.decision_function(X)
        return np.column_stack(
            [_core.to_response(x, {"loss": LOGISTIC.name}) for x in (-logits, logits)]
        )

    def predict(self, X: object) -> NDArray[np.generic]:
        """The likelier class."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _parameters(self) -> dict[str, object]:
        return super()._parameters() | {"loss": LOGISTIC.name}

    def _response(self, y: object) -> NDArray[np.generic]:
        labels = super()._response(y if y is None else np.asarray(y))
        check_classification_targets(labels)
        self.classes_, codes = np.unique(np.asarray(labels), return_inverse=True)
        refusal = f"Only binary classification is supported, and y has {len(self.classes_)} class"
        if len(self.classes_) < 2:
            raise OrdfuseError(f"{refusal}.")
        if len(self.classes_) > 2:
            raise OrdfuseError(f"{refusal}es. For more, wrap this in OneVsRestClassifier.")
        return codes


class LevelMerger(OneToOneFeatureMixin, TransformerMixin, MergingEstimator):  # type: ignore[misc]
    """Replaces each level by the number of its group, from 0. Other columns pass through.

    The parameters, `fit_` and `groups_` are those of `FusedRegressor`. `loss` may be "logistic".
    """

    __module__ = "ordfuse.sklearn"

    def transform(self, X: object) -> pd.DataFrame | NDArray[np.generic]:
        """An array for an array. A table gives a DataFrame whose merged columns are categorical.

        An unseen level joins its nearest one, or if it has none, the group nearest the average.
        """
        check_is_fitted(self)
        table = inputs.as_table(self, X, False, self._takes_gaps())
        if isinstance(self.fit_, FusedFit):
            table = self.fit_.transform(table, unseen="nearest")
            for _, term in self.fit_.record.merging_terms:
                groups = table[term.name].fillna(_most_average_group(self.fit_.record, term)).cat
                table[term.name] = groups.rename_categories(range(len(groups.categories)))
        if inputs.is_frame(X):
            return table
        is_numeric = all(np.asarray(column).dtype.kind in "biuf" for _, column in table.items())
        return table.to_numpy(np.float64 if is_numeric else object, copy=True)


def _most_average_group(fit: FusedRecord, merged: Term) -> str:
    """The label of the group whose effect is nearest to the mean effect over the fitted rows."""
    levels = levels_of(merged, fit.merged_spec)
    effects = levels.matrix @ fit.refit.estimate.coef
    nearest = np.abs(effects - np.average(effects, weights=levels.counts)).argmin()
    return levels.labels[levels.groups[nearest]]


def _averaging_unseen(fit: FusedFit | Regression) -> FusedFit | Regression:
    def marked(record: _Record) -> _Record:
        return replace(record, spec=replace(record.spec, averages_unseen=True))

    if isinstance(fit, Regression):
        return Regression(marked(fit.record))
    return FusedFit(replace(marked(fit.record), refit=marked(fit.record.refit)))


def _spreads_of_effects(fit: RegressionRecord) -> dict[str, float]:
    """By column, the standard deviation of what it adds to the fitted rows' linear predictor."""
    frame, spec, coef = fit.frame, fit.spec, fit.estimate.coef

    def spread(effects: Floats) -> float:
        centred = effects - np.average(effects, weights=frame.weights)
        return float(np.sqrt(np.average(centred**2, weights=frame.weights)))

    spreads = {}
    for name, variable in spec.variables.items():
        own = np.zeros_like(coef)
        for term in (term for term in spec.terms if name in term.predictors):
            own[term.columns] = coef[term.columns]
        if own.any():
            spreads[variable.expression.columns[0]] = spread(frame.design.times(own))
    if spec.exposure is not None and frame.offset is not None:
        spreads[spec.exposure] = spread(frame.offset)
    return spreads
