"""Estimators for scikit-learn: a regressor, a classifier, and a transformer that merges levels."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.api import calls, saving
from ordfuse.api.fusion import FusedFit
from ordfuse.api.settings import beside_shrinking, prepare
from ordfuse.checks import choose
from ordfuse.errors import Mention, OrdfuseError, SeparationError, listing
from ordfuse.model.data.columns import Floats
from ordfuse.model.data.table import Table
from ordfuse.model.levels.off_scale import off_scale_by_column
from ordfuse.model.levels.orders import Orders, split_auto
from ordfuse.model.levels.tidying import learn_columns
from ordfuse.model.terms import Term
from ordfuse.options import AUTO, FAMILIES, of_call, takes_options
from ordfuse.presentation import formats
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import prediction
from ordfuse.views.factors import has_levels, levels_of, on_all_columns

try:
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        OneToOneFeatureMixin,
        RegressorMixin,
        TransformerMixin,
    )
    from sklearn.utils.multiclass import check_classification_targets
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

__all__ = ["FusedClassifier", "FusedRegressor", "LevelMerger"]

_OPTIONS = of_call("sklearn")
_MERGING = ("ordinal", "bins", "merge_nominal", "monotone")
_NOT_FOR_CLASSES = ("tau", "loss", "ties", "exposure")
_SLIGHT = 1e-3
_ROWS_PER_COLUMN = 4  # with fewer, columns separate the outcomes by chance, and some must go
_BY_COLUMN = [name for name, each in _OPTIONS.items() if (each.form or "").startswith("COLUMN")]


class _Merging(BaseEstimator):  # type: ignore[misc]
    """The parameters and the fit that the estimators share."""

    tau: float
    loss: str
    penalize: str
    select: str
    off_scale: Any

    @takes_options("sklearn")
    def __init__(self, ordinal: Any = None, **options: Any) -> None:
        """Args:"""
        known = self._get_param_names()
        for name in options.keys() - known:
            raise TypeError(f"{type(self).__name__} has no parameter {name!r}.")
        for name in known:
            setattr(self, name, options.get(name, _OPTIONS[name].default))
        self.ordinal = ordinal

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Find the groups and fit the model on them."""
        if not isinstance(self.tau, Real):
            raise OrdfuseError(Mention("tau"), f" must be one quantile, not {self.tau!r}.")
        table = self._table(X, reset=True)
        given = self._options() | {x: self._by_name(getattr(self, x)) for x in _BY_COLUMN}
        options = {name: x for name, x in given.items() if not _is_default(name, x)}
        if isinstance(self.ordinal, str):
            auto = split_auto({self.ordinal: "sorted"}, Table(table), self._names)[1]
            if auto and not _scales(table, options.get("off_scale")):
                del options["ordinal"]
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
        if not merges:
            advice = "Name the ordinal columns with ordinal=, or cut numbers with bins=."
            if names := _scales(table.drop(columns=response)):
                advice = f"Give {Mention('ordinal', AUTO)} to order {listing(names)}."
            warnings.warn(f"{type(self).__name__} has no levels to merge. {advice}", stacklevel=2)
        formula = f"{response} ~ ."
        try:
            fit: Any = (calls.fuse if merges else self._without_merging)(formula, table, **options)
            # Joined groups hide a clear difference, or are only just finite, and predict badly.
            is_separated = merges and bool(fit.record.selection.joined)
        except SeparationError:
            is_separated = True
        if is_separated:
            fit = _despite_separation(formula, table, options, merges)
        if fit is not None and fit.spec.dropped:  # blank texts, which only the model takes for gaps
            raise _missing_values(list(fit.spec.dropped))
        self._keep(fit)
        self.groups_ = fit.groups if merges else {}
        return self

    def _keep(self, fit: Any) -> None:
        self.fit_: Any = fit

    def __getstate__(self) -> dict[str, Any]:
        """A pickled estimator is passed around, so it keeps none of the training rows."""
        state = dict(super().__getstate__())
        if (fit := state.get("fit_")) is not None:
            document = saving.without_rows(fit.kind, fit.records)
            records = saving.records(document, "This estimator")
            for record in records:  # a group's observed median is some row's y
                record.parts.pop("observed", None)
            state["fit_"] = type(fit)(*records)
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _options(self) -> dict[str, Any]:
        return dict(self.get_params())

    def _without_merging(self, formula: str, table: pd.DataFrame, **options: Any) -> Any:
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
        gaps = table.columns[table.isna().any()]
        if gaps_without_a_level := [name for name in gaps if None not in aside.get(name, ())]:
            raise _missing_values(gaps_without_a_level)
        for name, column in table.items():
            if name in aside:
                continue  # words and gaps may stand among its numbers
            if pd.api.types.infer_dtype(column) not in ("categorical", "string", "boolean"):
                numbers = check_array(table[[name]], estimator=self, input_name="X")
                table[name] = numbers[:, 0]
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


class _Predicting(_Merging):
    """`select` is "predictive", which gives way to "auto" beside an option that it refuses."""

    def _keep(self, fit: Any) -> None:
        super()._keep(fit)
        spreads = _spreads_of_effects(self._model)
        self.feature_importances_ = np.array([spreads[name] for name in self._names])

    # scikit-learn's selectors would take any `coef_` for one number per column of X.
    @property
    def coef_names_(self) -> list[str]:
        """Of `coefs_`: each number, each step of an ordinal and each other level of a factor."""
        check_is_fitted(self)
        return list(self.fit_.spec.column_names[1:])

    def _coefficients(self) -> Any:
        check_is_fitted(self)
        record = self.fit_.record
        is_merged = isinstance(record, FusedRecord)
        return on_all_columns(record) if is_merged else record.estimate.coef.copy()

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        gives_way = self.select == "predictive" and any(beside_shrinking(self))
        return options | {"select": "auto"} if gives_way else options

    @property
    def _model(self) -> RegressionRecord:
        record = self.fit_.record
        return record.on_all_rows if isinstance(record, FusedRecord) else record

    def _predict(self, X: Any, link: bool = False) -> Any:
        table = self._table(X, reset=False)
        linear = prediction.linear_for_all(self._model, table)
        if len(rows := np.flatnonzero(np.isnan(linear))):
            raise OrdfuseError(
                f"X cannot be scored at the row positions {listing(rows.tolist())}, where a value "
                "is blank or missing. Impute it."
            )
        return linear if link else _core.to_response(linear, self._model.settings.loss)

    def _without_merging(self, formula: str, table: pd.DataFrame, **options: Any) -> Any:
        loss = options.pop("loss", "poisson" if "exposure" in options else "quantile")
        call: Any = {"quantile": calls.rq, "squared": calls.ols}.get(loss, calls.glm)
        defaults = ["seed", *["select"] * (self.select in ("predictive", "ebic"))]
        options = {name: x for name, x in options.items() if name not in defaults}
        for name in sorted(options.keys() - of_call(call.__name__)):
            raise OrdfuseError(Mention(name), " needs levels to merge, and X has none.")
        if call is calls.glm:
            options["family"] = next(name for name, own in FAMILIES.items() if own == loss)
        return call(formula, table, **options)


class FusedRegressor(RegressorMixin, _Predicting):  # type: ignore[misc]
    """`ordfuse.fuse` on all columns of X: a quantile, a mean, a count or an amount.

    The parameters are those of `fuse`; they may name a column by its position. With nothing to
    merge it warns, and fits the plain regression. `select` is "predictive" by default, which gives
    way to "auto" beside a `lam`, another `penalty` or exact `ties`.

    Attributes:
        fit_: The result of `fuse`, with its summary, plots and report.
        groups_: Each merged column's levels, by group.
        feature_importances_: Per column of X, the standard deviation of its effect over the rows.
    """

    @takes_options("sklearn")
    def __init__(self, ordinal: Any = None, *, select: str = "predictive", **options: Any) -> None:
        """Args:"""
        super().__init__(ordinal, select=select, **options)

    @property
    def coefs_(self) -> Any:
        """One for each of `coef_names_`, on the scale of any link. A merged step is 0."""
        return self._coefficients()[1:]

    @property
    def intercept_(self) -> float:
        """With every ordinal at its first level, and every other factor at its reference."""
        return float(self._coefficients()[0])

    def predict(self, X: Any) -> Any:
        """The fitted quantile or mean of each row. A y with two values gets its logistic mean.

        An unseen level gets the effect of the nearest one, or if it has none, the average effect.
        """
        predictions = self._predict(X)
        if self.fit_.spec.event is None:
            return predictions
        low, high = self.outcomes_
        return low + predictions * (high - low)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma")
        return tags

    def _response(self, y: Any) -> Any:
        choose("loss", self.loss, ("auto", "quantile", "squared", "poisson", "gamma"))
        y = super()._response(y if y is None else np.asarray(y))
        y = check_array(y, ensure_2d=False, input_name="y")
        self.outcomes_ = float(y.min()), float(y.max())
        return y


class FusedClassifier(ClassifierMixin, _Predicting):  # type: ignore[misc]
    """`ordfuse.fuse` with the logistic loss, for two classes.

    The parameters and attributes are those of `FusedRegressor`, less those of other losses.
    """

    @takes_options("sklearn", without=_NOT_FOR_CLASSES)
    def __init__(self, ordinal: Any = None, *, select: str = "predictive", **options: Any) -> None:
        """Args:"""
        super().__init__(ordinal, select=select, **options)

    @property
    def coefs_(self) -> Any:
        """One row of log odds, with an entry for each of `coef_names_`. A merged step is 0."""
        return self._coefficients()[None, 1:]

    @property
    def intercept_(self) -> Any:
        """An array of one, as for scikit-learn's own classifiers."""
        return self._coefficients()[:1]

    def decision_function(self, X: Any) -> Any:
        """The log odds of the second of `classes_`. Unseen levels go as in `FusedRegressor`."""
        return self._predict(X, link=True)

    def predict_proba(self, X: Any) -> Any:
        """A column for each of `classes_`."""
        odds = self.decision_function(X)
        return np.column_stack([_core.to_response(x, "logistic") for x in (-odds, odds)])

    def predict(self, X: Any) -> Any:
        """The likelier class."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"loss": "logistic"}

    def _response(self, y: Any) -> Any:
        y = super()._response(y if y is None else np.asarray(y))
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if (count := len(self.classes_)) != 2:
            raise OrdfuseError(
                f"Only binary classification is supported, and y has {count} class"
                f"{'es. For more, wrap this in OneVsRestClassifier' * (count > 1)}."
            )
        return codes


class LevelMerger(OneToOneFeatureMixin, TransformerMixin, _Merging):  # type: ignore[misc]
    """Replaces each level by the number of its group, from 0. Other columns pass through.

    The parameters, `fit_` and `groups_` are those of `FusedRegressor`. `loss` may be "logistic".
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


def _scales(table: pd.DataFrame, off_scale: Any = None) -> list[str]:
    """The columns that "auto" orders."""
    texts = [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]
    columns = learn_columns(Table(table), map(str, texts), {})[0]
    return list(Orders({}, off_scale_by_column(off_scale), auto=True).found(columns).given)


def _most_average(fit: FusedRecord, merged: Term) -> str:
    own = levels_of(merged, fit.merged_spec)
    effects = own.matrix @ fit.refit.estimate.coef
    return own.labels[
        own.groups[np.abs(effects - np.average(effects, weights=own.counts)).argmin()]
    ]


def _despite_separation(
    formula: str, table: pd.DataFrame, options: dict[str, Any], merges: bool
) -> Any:
    """A pipeline should not stop at one fold in which an estimate is infinite.

    Moving y off 0 and 1 makes every estimate finite. It moves as far as one average observation
    per coefficient would take it. With nothing to merge it barely moves, as a ridge does better.
    """
    cause = "The predictors separate some outcomes, which makes an estimate infinite"
    if merges and len(table) < _ROWS_PER_COLUMN * table.shape[1]:
        options = options | {"penalize": "all"}
        with suppress(SeparationError):
            fit = calls.fuse(formula, table, **options)
            warnings.warn(f"{cause}, so every term may drop out.", stacklevel=3)
            return fit
    if not merges:
        options = {name: x for name, x in options.items() if name != "select"}
        options |= {"penalize": "all", "penalty": "ridge", "lam": _SLIGHT}
    frame, settings, several = prepare("fuse", formula, table, options)
    y, added = frame.response, frame.spec.columns
    mean = np.average(y, weights=frame.weights)
    if frame.spec.outcome == "yes_no" and mean in (0, 1):
        raise OrdfuseError("Only one class of y has any weight.")
    exposure = np.ones(frame.rows) if frame.offset is None else np.exp(frame.offset)
    expected = mean * exposure / np.average(exposure, weights=frame.weights)
    observations = frame.nobs * max(mean, 1)  # of a large count, each event is one
    share = added / (added + observations) if merges else _SLIGHT
    fit = calls.fuse_prepared(
        replace(frame, response=y + share * (expected - y)), settings, several
    )
    warnings.warn(
        f"{cause}, so y is moved {formats.percent(share)} of the way toward its mean"
        f"{'' if merges else ', and a slight ridge shrinks the terms'}.",
        stacklevel=3,
    )
    return fit


def _spreads_of_effects(fit: RegressionRecord) -> dict[str, float]:
    """By column, the standard deviation of what it adds to the fitted rows' linear predictor."""
    frame, spec, coef = fit.frame, fit.spec, fit.estimate.coef

    def spread(effects: Floats) -> float:
        centred = effects - np.average(effects, weights=frame.weights)
        return float(np.sqrt(np.average(centred**2, weights=frame.weights)))

    found = {}
    for term in spec.terms:
        if has_levels(term, spec):
            effects = (levels_of(term, spec).matrix @ coef)[term.factors[0].joined(frame.values)]
        elif term.kind == "numeric":
            effects = frame.values[term.name] * coef[term.columns].sum()  # 0 if it dropped out
        else:
            continue
        found[term.variables[0].expression.columns[0]] = spread(effects)
    if spec.exposure is not None and frame.offset is not None:
        found[spec.exposure] = spread(frame.offset)
    return found


def _missing_values(columns: list[str]) -> OrdfuseError:
    return OrdfuseError(
        f"X has missing values (NaN or blank) in {listing(columns)}. Impute them, or make them a "
        "level with ",
        Mention("off_scale", {columns[0]: [None]}),
        ", for which a number also needs ",
        Mention("bins"),
        ".",
    )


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
