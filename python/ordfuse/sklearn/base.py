"""The parameters and the fit that the estimators share."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, column_or_1d
from typing_extensions import Self

from ordfuse.api import calls, saving
from ordfuse.api.fusion import FusedFit
from ordfuse.api.regression import Regression
from ordfuse.errors import Mention, OrdfuseError, SeparationError, listing
from ordfuse.losses import LOGISTIC, SQUARED
from ordfuse.model.data.provenance import LEFT_OUT, warn_of
from ordfuse.model.data.table import Table
from ordfuse.model.levels.off_scale import off_scale_by_column
from ordfuse.model.levels.orders import Orders, named_orders, says
from ordfuse.options import AUTO, of_call, takes_options
from ordfuse.sklearn import fallbacks, inputs

_OPTIONS = of_call("sklearn")
_FEWEST_TO_CUT = 50  # rows. With fewer, slopes predict better than steps
_PANDAS = (pd.Series, pd.Index, pd.Categorical)
_ASK_FOR_MERGING = ("ordinal", "bins", "merge_nominal", "monotone", "pairs")


class MergingEstimator(BaseEstimator):  # type: ignore[misc]
    """Its parameters are the options that are declared for "sklearn"."""

    bins: object
    tau: float
    loss: str
    penalize: str
    select: str
    fit_: FusedFit | Regression | None

    @takes_options("sklearn")
    def __init__(self, ordinal: object = None, **options: object) -> None:
        """Args:"""
        known = self._get_param_names()
        if unknown := options.keys() - known:
            raise TypeError(f"{type(self).__name__} has no parameter {min(unknown)!r}.")
        for name in known:
            setattr(self, name, options.get(name, _OPTIONS[name].default))
        self.ordinal = ordinal

    def fit(self, X: object, y: object, sample_weight: object = None) -> Self:
        """Find the groups and fit the model on them."""
        if not isinstance(self.tau, Real):
            raise OrdfuseError(Mention("tau"), f" must be one quantile, not {self.tau!r}.")
        table = inputs.as_table(self, X, True, self._takes_gaps())
        options = self._options_for(table)
        merges = (
            any(getattr(dtype, "ordered", False) for dtype in table.dtypes)
            or any(options.get(name) for name in _ASK_FOR_MERGING)
            or self.penalize == "all"
        )
        response = inputs.add_column(table, "y", self._response(y))
        if sample_weight is None:
            options.pop("weight_kind", None)  # with no weights, every row counts once either way
        else:
            weights = _checked_weights(sample_weight, len(table))
            options["weights"] = inputs.add_column(table, "weight", weights)
        if not merges:
            advice = _how_to_merge(table.drop(columns=response))
            warnings.warn(f"{type(self).__name__} has no levels to merge. {advice}", stacklevel=2)
        formula = f"{response} ~ ."
        fit: FusedFit | Regression | None
        try:
            fit = (calls.fuse if merges else self._without_merging)(formula, table, **options)
            # Groups that were joined to stay finite hide a clear difference, and predict badly.
            is_separated = isinstance(fit, FusedFit) and bool(fit.record.selection.joined)
        except SeparationError:
            is_separated = True
        if is_separated:
            fit = fallbacks.despite_separation(formula, table, options, merges)
        if fit is not None and fit.spec.dropped:  # blank texts, which only the model takes for gaps
            raise inputs.missing_values(list(fit.spec.dropped))
        warn_of(
            (
                x
                for x in (fit.spec.reading.remarks if fit is not None else ())
                if x.kind in LEFT_OUT
            ),
            2,
        )
        self.fit_ = fit
        self.groups_ = fit.groups if merges and isinstance(fit, FusedFit) else {}
        self._after_fit()
        return self

    def _parameters(self) -> dict[str, object]:
        return dict(self.get_params())

    def _takes_gaps(self) -> bool:
        """Whether "auto" may make a level of missing values. The model refuses any others."""
        bins = self._parameters()["bins"]
        return any(says(x, AUTO) for x in (bins.values() if isinstance(bins, Mapping) else [bins]))

    def _options_for(self, table: pd.DataFrame) -> dict[str, Any]:
        """The parameters that are not at their defaults, with columns by their names."""
        options, names = {}, inputs.feature_names(self)
        for name, value in self._parameters().items():
            if (_OPTIONS[name].form or "").startswith("COLUMN"):
                value = inputs.by_name(value, names)
            if not _is_default(name, value):
                options[name] = value
        if self.bins is None and len(table) < _FEWEST_TO_CUT and _is_all_numbers(table):
            options.pop("bins", None)
        if isinstance(self.ordinal, str):
            _, is_auto = named_orders(self.ordinal, Table(table), names)
            if is_auto and not _ordered_by_auto(table, options.get("off_scale")):
                del options["ordinal"]
        return options

    def _response(self, y: object) -> NDArray[np.generic] | ExtensionArray:
        if y is None:
            raise OrdfuseError("The fit requires y to be passed, but the target y is None.")
        if isinstance(y, _PANDAS) and y.dtype == "category" and self.loss != SQUARED.name:
            return pd.Categorical(y)  # its order says which outcome is the event
        dtype = None if self.loss in ("auto", LOGISTIC.name) else "numeric"
        checked = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
        return np.asarray(column_or_1d(checked, warn=True))

    def _without_merging(
        self, formula: str, table: pd.DataFrame, **options: object
    ) -> Regression | None:
        """The fit for a table with nothing to merge. A transformer needs none."""
        return None

    def _after_fit(self) -> None:
        """Compute what needs the training rows, which a pickle lacks."""

    def __getstate__(self) -> dict[str, object]:
        """A pickled estimator is passed around, so it keeps none of the training rows."""
        state = dict(super().__getstate__())
        if (fit := state.get("fit_")) is not None:
            document = saving.without_rows(fit.kind, fit.records)
            records = saving.records(document, "This estimator")
            for record in records:  # a group's observed median is some row's y
                record.parts.pop("observed", None)
            state["fit_"] = type(fit)(*records)
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self._takes_gaps()
        return tags


# The defaults serve an estimator that does not take an option, or was pickled before it existed.
for _name, _declaration in _OPTIONS.items():
    setattr(MergingEstimator, _name, _declaration.default)


def _is_default(name: str, value: object) -> bool:
    default = _OPTIONS[name].default
    return value is None if default is None else bool(value == default)


def _is_all_numbers(table: pd.DataFrame) -> bool:
    return all(column.dtype.kind in "fiu" and not column.hasnans for _, column in table.items())


def _checked_weights(sample_weight: object, rows: int) -> NDArray[np.generic]:
    if isinstance(sample_weight, Real):
        sample_weight = np.full(rows, sample_weight)
    weights = np.asarray(check_array(sample_weight, ensure_2d=False, input_name="sample_weight"))
    if not weights.any():
        raise OrdfuseError("Every sample weight is zero, so there is nothing to fit.")
    return weights


def _ordered_by_auto(table: pd.DataFrame, off_scale: object = None) -> list[str]:
    """The columns whose labels show an order."""
    return list(Orders({}, off_scale_by_column(off_scale), auto=True).found_in(table).given)


def _how_to_merge(table: pd.DataFrame) -> str:
    if names := _ordered_by_auto(table):
        return f"Give {Mention('ordinal', AUTO)} to order {listing(names)}."
    return "Name the ordinal columns with ordinal=, or cut numbers with bins=."
