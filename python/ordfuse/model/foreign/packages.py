"""What the fits of statsmodels, lifelines and pyfixest say, in one form. R reads its own."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Codes, Flags, Floats, as_level
from ordfuse.model.foreign.matching import Contrasts, ForeignFit

if TYPE_CHECKING:
    from formulaic import ModelSpec as Terms  # patsy's DesignInfo has the same members
    from lifelines.fitters import RegressionFitter
    from pyfixest.estimation.models.feols_ import Feols
    from statsmodels.base.model import Results

_PROBE = 1000  # rows on which a predictor's columns are checked to depend on its level alone
_NEEDS_FORMULA = "The fit has no formula, so its coefficients cannot be matched to the levels. "
# The family and the link of each model that is known by its name.
_MODELS = {
    name: (family, link)
    for family, link, names in (
        ("", "identity", "OLS WLS GLS GLSAR RLM MixedLM QuantReg Feols Feiv Fegaussian Quantreg"),
        ("binomial", "logit", "Logit ConditionalLogit Felogit"),
        ("binomial", "probit", "Probit Feprobit"),
        ("count", "log", "Poisson ConditionalPoisson GeneralizedPoisson Fepois"),
        ("count", "log", "NegativeBinomial NegativeBinomialP"),
        ("hazard", "log", "PHReg CoxPHFitter CoxTimeVaryingFitter"),
        ("time", "log", "WeibullAFTFitter LogNormalAFTFitter LogLogisticAFTFitter"),
    )
    for name in names.split()
}
_FAMILIES = {"Binomial": "binomial", "Poisson": "count", "NegativeBinomial": "count"}


def read_fit(fit: object, table: pd.DataFrame, names: Collection[str]) -> ForeignFit:
    """`table` is what was given to be fitted, and `names` are its ordinals."""
    readers = {"statsmodels": _statsmodels, "lifelines": _lifelines, "pyfixest": _pyfixest}
    packages = (kind.__module__.partition(".")[0] for kind in type(fit).__mro__)
    if (package := next((x for x in packages if x in readers), None)) is None:
        raise OrdfuseError(
            "The function must return a fit of statsmodels, lifelines or pyfixest, not "
            f"{type(fit).__name__}."
        )
    try:
        return readers[package](fit, table, names)
    except (AttributeError, KeyError, ValueError, NotImplementedError) as error:
        if isinstance(error, OrdfuseError):
            raise
        raise OrdfuseError(
            f"This {type(fit).__name__} of {package} cannot be read ({error}). The function must "
            "return one fitted model, which has a covariance and keeps its data."
        ) from error


def _statsmodels(fit: Results, _: pd.DataFrame, names: Collection[str]) -> ForeignFit:
    model, name = fit.model, type(fit.model).__name__
    # Before version 0.15 the terms went by the second name.
    terms = getattr(model.data, "model_spec", getattr(model.data, "design_info", None))
    if terms is None:
        raise OrdfuseError(_NEEDS_FORMULA, "Use statsmodels.formula.api, or from_formula.")
    if np.ndim(fit.params) != 1:
        raise OrdfuseError(f"{name} has several effects for each level, and merging needs one.")
    design = pd.DataFrame(model.data.orig_exog)
    rows = model.data.frame.loc[design.index]
    coef = pd.Series(np.array(fit.params), getattr(fit.params, "index", model.exog_names))
    # statsmodels shares an effect out among collinear columns, where others leave one of them out.
    coef[coef.index.isin(design.columns[_collinear(design.to_numpy(float))])] = np.nan
    family, link = _MODELS.get(name, ("", ""))
    if name == "OrderedModel":
        link = {"logistic": "logit", "norm": "probit"}.get(getattr(model.distr, "name", ""), "")
        family = "ordinal"
    elif name in ("GLM", "GEE"):
        family = _FAMILIES.get(type(model.family).__name__, "")
        link = type(model.family.link).__name__.lower()
    covariance = np.asarray(fit.cov_params())
    inverse = getattr(fit, "cov_naive", fit.normalized_cov_params)
    df = getattr(fit, "df_resid_inference", fit.df_resid) if fit.use_t else math.inf
    return ForeignFit(
        name=name,
        # Of a response with labels, the first column is the one that a binomial model is for.
        response=re.sub(r"(?<=\w)\[(.*)\]$", r" = \1", np.ravel(model.endog_names)[0]),
        family=family,
        link=link,
        coef=coef,
        covariance=covariance,
        inverse=covariance if inverse is None else np.asarray(inverse),
        df=float(df),
        rows=len(rows),
        size=float(
            model.status.sum() if family == "hazard" else getattr(model, "wnobs", len(rows))
        ),
        contrasts=_contrasts(names, rows, terms, lambda _, places: design.iloc[places]),
    )


def _collinear(design: Floats) -> Flags:
    """The columns that take part in a linear dependency."""
    gram = design.T @ design
    lengths = np.sqrt(np.diag(gram)).clip(np.finfo(float).tiny)
    values, vectors = np.linalg.eigh(gram / lengths / lengths[:, None])
    return np.asarray((np.abs(vectors[:, values < 1e-12]) > 1e-4).any(axis=1))


def _lifelines(fit: RegressionFitter, table: pd.DataFrame, names: Collection[str]) -> ForeignFit:
    name = type(fit).__name__
    if name not in _MODELS:
        raise OrdfuseError(f"Of lifelines' models, Cox's and the AFT ones are read, not {name}.")
    family, link = _MODELS[name]
    parts = dict(fit.regressors.mappings)
    terms = parts.pop(main := "beta_" if family == "hazard" else fit._primary_parameter_name)
    if isinstance(terms, list):
        raise OrdfuseError(_NEEDS_FORMULA, "Give it one, as in fit(..., formula='grade + age').")
    rows = table
    if len(fit.event_observed) != len(table):  # lifelines keeps no rows, but only their labels
        rows = table.reindex(fit.durations.index)
        if not np.array_equal(rows[fit.duration_col], fit.durations):
            raise OrdfuseError("A function that leaves out rows must keep the others' index.")
    coef, inverse = fit.params_, fit.variance_matrix_.to_numpy()
    covariance = inverse
    if name == "CoxPHFitter" and (fit.robust or fit.cluster_col):
        # It keeps only the diagonal of its sandwich, and its public residuals are on another scale.
        design, *outcome = fit._preprocess_dataframe(rows)[:4]
        standard = (design - fit._norm_mean) / fit._norm_std
        covariance = fit._compute_sandwich_estimator(standard, *outcome)
    if not np.allclose(np.diag(covariance), fit.standard_errors_**2, atol=0, equal_nan=True):
        raise OrdfuseError(f"This {name} has robust errors, and keeps no covariance for them.")
    if isinstance(coef.index, pd.MultiIndex):
        coef = coef.set_axis([x if part == main else f"{part}: {x}" for part, x in coef.index])
    contrasts = _contrasts(names, rows, terms, _evaluating(terms, rows, {}))
    for other in parts.values():  # such as the shape of a Weibull distribution
        columns = other if isinstance(other, list) else other.required_variables
        contrasts |= dict.fromkeys(set(names) & set(columns))
    return ForeignFit(
        name=name,
        response=fit.event_col,
        family=family,
        link=link,
        coef=coef,
        covariance=covariance,
        inverse=inverse,
        df=math.inf,
        rows=len(rows),
        size=float(np.sum(fit.event_observed)),
        contrasts=contrasts,
    )


def _pyfixest(fit: Feols, _: pd.DataFrame, names: Collection[str]) -> ForeignFit:
    """It has no public names for its covariance, its terms or its rows."""
    from pyfixest.estimation.formula.factor_interaction import factor_interaction

    family, link = _MODELS.get(type(fit).__name__, ("", ""))
    terms, rows = fit._model_spec.second_stage.rhs, fit._data
    context = {"i": factor_interaction, **fit._context}
    return ForeignFit(
        name=fit._method,
        response=fit._depvar,
        family=family,
        link=link,
        coef=fit.coef(),
        covariance=fit._vcov,
        inverse=fit._bread,
        df=math.inf if family else float(fit._df_t),
        rows=len(rows),
        size=float(fit._N),
        contrasts=_contrasts(names, rows, terms, _evaluating(terms, rows, context)),
    )


_Design = Callable[[Sequence[object], Codes], pd.DataFrame]  # of these terms, at these rows


def _evaluating(terms: Terms, rows: pd.DataFrame, context: dict[str, object]) -> _Design:
    """The rows have every level, so the coding is learnt anew: that of pyfixest's i() must be."""
    fresh = terms.update(encoder_state={})
    return lambda own, at: fresh.subset(own).get_model_matrix(rows.iloc[at], context=context)


def _contrasts(
    names: Collection[str], rows: pd.DataFrame, terms: Terms, design: _Design
) -> dict[str, Contrasts | None]:
    """For each of the named columns that is in a term, in the order of the terms."""
    longest_first = sorted(map(str, rows.columns), key=len, reverse=True)
    columns = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, longest_first))})(?![\w(])")
    uses: dict[str, dict[object, list[str]]] = {}
    for term in terms.term_slices:
        codes = [getattr(factor, "code", None) or factor.expr for factor in term.factors]
        for name in (name for name in columns.findall(" ".join(codes)) if name in names):
            uses.setdefault(name, {})[term] = codes
    found: dict[str, Contrasts | None] = dict.fromkeys(uses)
    for name, own in uses.items():
        if any(len(codes) > 1 for codes in own.values()):
            continue
        places, levels = pd.factorize(rows[name], use_na_sentinel=False)
        firsts = np.searchsorted(np.maximum.accumulate(places), range(len(levels)))
        probe = np.r_[firsts, 0 : len(rows) : len(rows) // _PROBE + 1]
        table = design(list(own), probe)
        labels = {x for term in own for x in terms.column_names[terms.term_slices[term]]}
        is_own = table.columns.isin(labels)
        values = table.to_numpy(float)[:, is_own]
        if np.allclose(values, values[places[probe]]):
            counts, text = np.bincount(places).tolist(), " + ".join(x[0] for x in own.values())
            matrix = pd.DataFrame(values[: len(levels)], columns=table.columns[is_own])
            found[name] = Contrasts(list(map(as_level, levels)), counts, matrix, text)
    return found
