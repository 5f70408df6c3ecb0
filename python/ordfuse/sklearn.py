"""Estimators for scikit-learn: a regressor on merged levels, and a transformer that merges them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.api import calls, saving
from ordfuse.api.fusion import FusedFit
from ordfuse.api.settings import beside_shrinking
from ordfuse.checks import choose
from ordfuse.errors import Mention, OrdfuseError, SeparationError
from ordfuse.model.off_scale import off_scale_by_column
from ordfuse.model.table import Table
from ordfuse.model.terms import Term
from ordfuse.options import of_call, takes_options
from ordfuse.results.fusion import FusedRecord
from ordfuse.views import prediction
from ordfuse.views.factors import levels_of

try:
    from sklearn.base import BaseEstimator, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    raise ImportError(
        "ordfuse.sklearn needs scikit-learn 1.6 or later: pip install 'scikit-learn>=1.6'"
    ) from error

__all__ = ["FusedRegressor", "LevelMerger"]

_OPTIONS = of_call("sklearn")
_MERGING = ("ordinal", "bins", "merge_nominal", "monotone")
_BY_COLUMN = [name for name, each in _OPTIONS.items() if (each.form or "").startswith("COLUMN")]


class _Merging(BaseEstimator):  # type: ignore[misc]
    """The parameters and the fit that both estimators share."""

    tau: float
    loss: str
    penalize: str
    select: str
    off_scale: Any

    @takes_options("sklearn")
    def __init__(self, ordinal: Any = None, **options: Any) -> None:
        """Args:"""
        for name in options.keys() - _OPTIONS:
            raise TypeError(f"{type(self).__name__} has no parameter {name!r}.")
        for name, each in _OPTIONS.items():
            setattr(self, name, options.get(name, each.default))
        self.ordinal = ordinal

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Find the groups and fit the model on them."""
        if not isinstance(self.tau, Real):
            raise OrdfuseError(Mention("tau"), f" must be one quantile, not {self.tau!r}.")
        table = self._table(X, reset=True)
        given = self._options() | {x: self._by_name(getattr(self, x)) for x in _BY_COLUMN}
        options = {name: x for name, x in given.items() if not _is_default(name, x)}
        merges = (
            any(getattr(dtype, "ordered", False) for dtype in table.dtypes)
            or any(options.get(name) for name in _MERGING)
            or self.penalize == "all"
        )
        response = _add_column(table, "y", self._response(y))
        if sample_weight is not None:
            if isinstance(sample_weight, Real):
                sample_weight = np.full(len(table), sample_weight)
            weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
            if not weights.any():
                raise OrdfuseError("Every sample weight is zero, so there is nothing to fit.")
            options["weights"] = _add_column(table, "weight", weights)
        else:
            options.pop("weight_kind", None)  # with no weights, every row counts once either way
        if merges:
            self.fit_: Any = self._fused(response, table, options)
        else:
            warnings.warn(
                f"{type(self).__name__} has no levels to merge. Name the ordinal columns with "
                "ordinal=, or cut numbers with bins=.",
                stacklevel=2,
            )
            self.fit_ = self._without_merging(f"{response} ~ .", table, options)
        self.groups_ = self.fit_.groups if merges else {}
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickled estimator is passed around, so it keeps none of the training rows."""
        state = dict(super().__getstate__())
        if (fit := state.get("fit_")) is not None:
            document = saving.without_rows(fit.kind, fit.records)
            state["fit_"] = type(fit)(*saving.records(document, "This estimator"))
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _options(self) -> dict[str, Any]:
        return dict(self.get_params())

    def _fused(self, response: str, table: pd.DataFrame, options: dict[str, Any]) -> Any:
        """A pipeline should not stop at one fold in which the log odds are infinite."""
        try:
            return calls.fuse(f"{response} ~ .", table, **options)
        except SeparationError:
            if self.loss != "auto":
                raise
        message = "The predictors separate y's two values, so its mean is fitted by least squares."
        warnings.warn(message, stacklevel=3)
        if table[response].dtype.kind not in "biuf":
            table[response] = pd.factorize(table[response], sort=True)[0]
        return calls.fuse(f"{response} ~ .", table, **options, loss="squared")

    def _without_merging(self, formula: str, table: pd.DataFrame, options: dict[str, Any]) -> Any:
        return None

    def _response(self, y: Any) -> Any:
        if y is None:
            raise OrdfuseError("The fit requires y to be passed, but the target y is None.")
        if self.loss != "squared" and isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
            return pd.Categorical(y)  # its order says which outcome is the event
        dtype = None if self.loss in ("auto", "logistic") else "numeric"
        return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)

    @property
    def _names(self) -> list[str]:
        numbered = (f"x{place}" for place in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        """Categories and text stay as they are. All else is checked as scikit-learn's numbers."""
        if not reset:
            check_is_fitted(self)
        if _is_frame(X):
            table = Table(X).to_pandas().copy()
        else:
            if isinstance(X, list | tuple):  # numpy would turn the numbers of mixed rows into text
                X = np.array(X, dtype=object)
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            table = pd.DataFrame(X, copy=True)
        validate_data(self, X, reset=reset, skip_check_array=True)
        table.columns = pd.Index(self._names)
        aside = off_scale_by_column(self._by_name(self.off_scale))
        for name, column in table.items():
            if name in aside and (None in aside[str(name)] or column.notna().all()):
                continue  # words may stand among its numbers, and its gaps may be a level
            if pd.api.types.infer_dtype(column) not in ("categorical", "string", "boolean"):
                numbers = check_array(table[[name]], estimator=self, input_name="X")
                table[name] = numbers[:, 0]
            elif column.isna().any():
                raise OrdfuseError(f"Column {name!r} of X has missing values (NaN). Impute them.")
        return table

    def _by_name(self, option: Any) -> Any:
        """An option that may name columns by their position."""
        if isinstance(option, Mapping):
            return {self._by_name(column): rule for column, rule in option.items()}
        if isinstance(option, Iterable) and not isinstance(option, str):
            columns = list(option)
            if not any(isinstance(column, bool | np.bool_) for column in columns):
                return [self._by_name(column) for column in columns]
            if len(columns) != self.n_features_in_ or np.asarray(columns).dtype != np.bool_:
                raise OrdfuseError(
                    f"A mask needs True or False for each of X's columns: {columns}."
                )
            return [name for name, chosen in zip(self._names, columns, strict=True) if chosen]
        if isinstance(option, bool) or not isinstance(option, Integral):
            return option
        if not 0 <= int(option) < self.n_features_in_:
            raise OrdfuseError(f"X has {self.n_features_in_} columns, so none is number {option}.")
        return self._names[int(option)]


# An estimator that was pickled before an option existed has no value of its own for it.
for _name, _declaration in _OPTIONS.items():
    setattr(_Merging, _name, _declaration.default)


class FusedRegressor(RegressorMixin, _Merging):  # type: ignore[misc]
    """`ordfuse.fuse` on all columns of X, with quantile or squared loss.

    The parameters are those of `fuse`; they may name a column by its position. With nothing to
    merge it warns, and fits the plain regression. `select` is "predictive" by default, which gives
    way to "auto" beside a `lam`, another `penalty` or exact `ties`.

    Attributes:
        fit_: The result of `fuse`, with its summary, plots and report.
        groups_: Each merged column's levels, by group.
    """

    @takes_options("sklearn")
    def __init__(self, ordinal: Any = None, *, select: str = "predictive", **options: Any) -> None:
        """Args:"""
        super().__init__(ordinal, select=select, **options)

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        gives_way = self.select == "predictive" and any(beside_shrinking(self))
        return options | {"select": "auto"} if gives_way else options

    def predict(self, X: Any) -> Any:
        """The fitted quantile or mean of each row. A y with two values gets its logistic mean.

        An unseen level gets the effect of the nearest one, or if it has none, the average effect.
        """
        table, fit = self._table(X, reset=False), self.fit_.record
        merged = fit.on_all_rows if isinstance(self.fit_, FusedFit) else fit
        predictions = np.array(prediction.predict_all(merged, table))
        if self.fit_.spec.event is None:
            return predictions
        low, high = self.outcomes_
        return low + predictions * (high - low)

    def _response(self, y: Any) -> Any:
        choose("loss", self.loss, ("auto", "quantile", "squared"))
        y = super()._response(y if y is None else np.asarray(y))
        y = check_array(y, ensure_2d=False, input_name="y")
        self.outcomes_ = float(y.min()), float(y.max())
        return y

    def _without_merging(self, formula: str, table: pd.DataFrame, options: dict[str, Any]) -> Any:
        call = calls.ols if options.pop("loss", None) == "squared" else calls.rq
        defaults = ["seed", *["select"] * (self.select in ("predictive", "ebic"))]
        options = {name: x for name, x in options.items() if name not in defaults}
        for name in sorted(options.keys() - of_call(call.__name__)):
            raise OrdfuseError(Mention(name), " needs levels to merge, and X has none.")
        return call(formula, table, **options)


class LevelMerger(OneToOneFeatureMixin, TransformerMixin, _Merging):  # type: ignore[misc]
    """Replaces each level by the number of its group, from 0. Other columns pass through.

    The parameters and attributes are those of `FusedRegressor`, and `loss` may be "logistic".
    """

    def transform(self, X: Any) -> Any:
        """An array for an array. A table gives a DataFrame whose merged columns are categorical.

        An unseen level joins its nearest one, or if it has none, the group nearest the average.
        """
        table = self._table(X, reset=False)
        if isinstance(self.fit_, FusedFit):
            table = self.fit_.transform(table, unseen="nearest")
            for _, term in self.fit_.record.merging_terms:
                groups = table[term.name].fillna(_most_average(self.fit_.record, term)).cat
                table[term.name] = groups.rename_categories(range(len(groups.categories)))
        if _is_frame(X):
            return table
        is_numeric = all(np.asarray(column).dtype.kind in "biuf" for _, column in table.items())
        return table.to_numpy(np.float64 if is_numeric else object, copy=True)


def _most_average(fit: FusedRecord, merged: Term) -> str:
    own = levels_of(merged, fit.merged_spec)
    effects = own.matrix @ fit.refit.estimate.coef
    return own.labels[
        own.groups[np.abs(effects - np.average(effects, weights=own.counts)).argmin()]
    ]


def _is_default(name: str, value: Any) -> bool:
    default = _OPTIONS[name].default
    return value is None if default is None else bool(value == default)


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def _add_column(table: pd.DataFrame, name: str, values: Any) -> str:
    """Add `values` under a name that no predictor has, and return that name."""
    check_consistent_length(table, values)
    if values.ndim != 1:
        raise OrdfuseError(f"There must be one {name} for each row of X.")
    while name in table:
        name += "_"
    table[name] = values
    return name
