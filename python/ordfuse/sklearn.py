"""Estimators for scikit-learn: a regressor on merged levels, and a transformer that merges them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

import ordfuse
from ordfuse.checks import choose
from ordfuse.errors import OrdfuseError
from ordfuse.fusion import FusedFit
from ordfuse.model.table import Table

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

_BY_COLUMN = ("ordinal", "bins", "monotone", "merge_nominal")


class _Merging(BaseEstimator):  # type: ignore[misc]
    """The parameters and the fit that both estimators share."""

    def __init__(
        self,
        ordinal: Any = None,
        *,
        bins: Any = None,
        tau: float = 0.5,
        loss: str = "quantile",
        penalty: str = "adaptive",
        select: str = "ebic",
        lam: float | None = None,
        penalize: str = "steps",
        ties: str = "spread",
        monotone: Any = None,
        merge_nominal: Any = None,
        weight_kind: str = "sampling",
        seed: int = 0,
    ) -> None:
        self.ordinal = ordinal
        self.bins = bins
        self.tau = tau
        self.loss = loss
        self.penalty = penalty
        self.select = select
        self.lam = lam
        self.penalize = penalize
        self.ties = ties
        self.monotone = monotone
        self.merge_nominal = merge_nominal
        self.weight_kind = weight_kind
        self.seed = seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Find the groups and fit the model on them."""
        if not isinstance(self.tau, Real):
            raise OrdfuseError(f"tau must be one quantile, such as 0.5, not {self.tau!r}.")
        table = self._table(X, reset=True)
        options = self.get_params() | {x: self._by_name(getattr(self, x)) for x in _BY_COLUMN}
        kind = options.pop("weight_kind")
        merges = (
            any(getattr(dtype, "ordered", False) for dtype in table.dtypes)
            or any(options[name] for name in _BY_COLUMN)
            or self.penalize == "all"
        )
        formula = f"{_add_column(table, 'y', self._response(y))} ~ ."
        weighting = {}
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
            if not weights.any():
                raise OrdfuseError("Every sample weight is zero, so there is nothing to fit.")
            weighting = {"weights": _add_column(table, "weight", weights), "weight_kind": kind}
        if merges:
            self.fit_: Any = ordfuse.fuse(formula, table, **weighting, **options)
        else:
            warnings.warn(
                f"{type(self).__name__} has no levels to merge. Name the ordinal columns with "
                "ordinal=, or cut numbers with bins=.",
                stacklevel=2,
            )
            self.fit_ = self._without_merging(formula, table, weighting)
        self.groups_ = self.fit_.groups if merges else {}
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _without_merging(self, formula: str, table: pd.DataFrame, weighting: Any) -> Any:
        return None

    def _response(self, y: Any) -> Any:
        if y is None:
            raise OrdfuseError("The fit requires y to be passed, but the target y is None.")
        dtype = None if self.loss == "logistic" else "numeric"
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
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            table = pd.DataFrame(X, copy=True)
        validate_data(self, X, reset=reset, skip_check_array=True)
        table.columns = pd.Index(self._names)
        for name, column in table.items():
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
            return [self._by_name(column) for column in option]
        if not isinstance(option, Integral):
            return option
        if not 0 <= int(option) < self.n_features_in_:
            raise OrdfuseError(f"X has {self.n_features_in_} columns, so none is number {option}.")
        return self._names[int(option)]


class FusedRegressor(RegressorMixin, _Merging):  # type: ignore[misc]
    """`ordfuse.fuse` on all columns of X, with quantile or squared loss.

    The parameters are those of `fuse`; they may name a column by its position. With nothing to
    merge it warns, and fits the plain regression.

    Attributes:
        fit_: The result of `fuse`, with its summary, plots and report.
        groups_: Each merged column's levels, by group.
    """

    def predict(self, X: Any) -> Any:
        """The fitted quantile or mean of each row."""
        table = self._table(X, reset=False)
        return np.array(self.fit_.predict(table))

    def _response(self, y: Any) -> Any:
        choose("loss", self.loss, ("quantile", "squared"))
        return super()._response(y)

    def _without_merging(self, formula: str, table: pd.DataFrame, weighting: Any) -> Any:
        if self.loss == "squared":
            return ordfuse.ols(formula, table, **weighting)
        return ordfuse.rq(formula, table, tau=self.tau, **weighting)


class LevelMerger(OneToOneFeatureMixin, TransformerMixin, _Merging):  # type: ignore[misc]
    """Replaces each level by the number of its group, from 0. Other columns pass through.

    The parameters and attributes are those of `FusedRegressor`, and `loss` may be "logistic".
    """

    def transform(self, X: Any) -> Any:
        """An array for an array. A table gives a DataFrame whose merged columns are categorical."""
        table = self._table(X, reset=False)
        if isinstance(self.fit_, FusedFit):
            table = self.fit_.transform(table)
            for term, _ in self.fit_.merging_terms:
                groups = table[term.name].cat
                table[term.name] = groups.rename_categories(range(len(groups.categories)))
        if _is_frame(X):
            return table
        is_numeric = all(np.asarray(column).dtype.kind in "biuf" for _, column in table.items())
        return table.to_numpy(np.float64 if is_numeric else object, copy=True)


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
