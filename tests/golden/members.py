"""What is kept of a result: its documented members, as plain lists named like `effects.effect`."""

import numpy as np
import pandas as pd

import ordfuse
from ordfuse import OrdfuseError

REFUSED = "<refused>"


def flatten(getters):
    """Calls each getter. A refusal is kept as such, without its wording."""
    flat = {}
    for name, get in getters.items():
        try:
            _add(flat, name, get())
        except OrdfuseError:
            flat[name] = REFUSED
    return flat


def _add(flat, name, value):
    if isinstance(value, pd.Series | pd.DataFrame) and not isinstance(value.index, pd.RangeIndex):
        flat[f"{name}.index"] = plain(value.index)
    if isinstance(value, pd.DataFrame | dict) and len(value.keys()):
        for key, part in value.items():
            _add(flat, f"{name}.{key}", part.tolist() if isinstance(value, pd.DataFrame) else part)
    else:
        flat[name] = plain(value)


def plain(value):
    if isinstance(value, pd.Series | pd.Index | np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return float(f"{value:.9g}")
    if value is None or value is pd.NA:
        return np.nan
    return value if isinstance(value, int | str) else str(value)


def of_any(result, call, new, taus):
    """The getters for what `call` returned, at one quantile or at the list `taus`."""
    getters = {"summary": lambda: str(result), "table": lambda: result.table}
    if call == "table_one":
        return getters
    if call == "compare":
        return getters | {"differences": lambda: result.differences}
    getters |= of_model(result, call, new, taus)
    getters["table"] = lambda: str(ordfuse.table(result))
    getters["curves"] = lambda: result.curves().iloc[::25].reset_index(drop=True)
    names = ["effects", "trend_tests"] + ["test_equal_slopes"] * bool(taus)
    if call == "fuse":
        names += ["group_effects", "shapes"]
        getters["methods"] = lambda: result.methods().replace(ordfuse.__version__, "VERSION")
        getters["lack_of_fit"] = lambda: result.lack_of_fit
    if call != "fuse" or not taus:
        getters["cov_row"] = lambda: result.cov.iloc[-1].to_numpy()
    return getters | {name: getattr(result, name) for name in names}


def of_model(fit, call, new, taus=None):
    """Those that every release has had, which its saved results are asked for too."""
    if call == "compare":
        return {  # without the model that the first release lacked
            "table": lambda: fit.table.drop("predictive", errors="ignore"),
            "differences": lambda: fit.differences.query("model != 'predictive'").reset_index(
                drop=True
            ),
        }
    one = _fused if call == "fuse" else _regression
    if taus is None:
        return one(fit, new)
    getters = {"predict": lambda: fit.predict(new), "glance": fit.glance}
    getters["tidy"] = lambda: fit.tidy()[["tau", "term", "estimate"]]
    # The last quantile stands for all, but for what the others may share with it.
    getters |= one(fit[taus[-1]], new) | getters
    if call == "fuse":
        getters["groups"] = lambda: fit.groups
    return getters


def _common(fit, new):
    return {
        "coef": lambda: fit.coef,
        "loss": lambda: fit.loss,
        "nobs": lambda: fit.nobs,
        "tidy": fit.tidy,
        "glance": fit.glance,
        "predict": lambda: fit.predict(new),
        "predict_mean": lambda: fit.predict(new, interval="mean"),
        "predict_observation": lambda: fit.predict(new, interval="observation", level=0.8),
        "fitted": lambda: _few(fit.fitted),
        "residuals": lambda: _few(fit.residuals),
        "diagnostics": lambda: of_diagnostics(fit.diagnostics()),
    }


def _regression(fit, new):
    return _common(fit, new) | _inference(lambda: fit, "")


def _inference(fit, prefix):
    def triangle():
        cov = fit().cov.to_numpy()
        return cov[np.tril_indices(len(cov))]

    return {
        f"{prefix}coef": lambda: fit().coef,
        f"{prefix}se": lambda: fit().se.to_numpy(),
        f"{prefix}cov": triangle,
        f"{prefix}term_tests": lambda: fit().term_tests(),
    }


def _fused(fit, new):
    return {
        "groups": lambda: fit.groups,
        "dropped_out": lambda: fit.dropped_out,
        "empty": lambda: fit.empty,
        **_common(fit, new),
        "effects": fit.effects,
        "boundaries": lambda: fit.boundaries(0.9),
        "margin": lambda: fit.margin,
        "transform": lambda: fit.transform(new)[list(fit.groups)],
        "penalized": lambda: of_penalized(fit.penalized),
        "path": lambda: _digest(fit.path),
        "path_coef": lambda: fit.path_coef.abs().sum().to_numpy(),
        "stability": lambda: fit.stability(draws=5, seed=3)["share"].to_numpy(),
        **_inference(lambda: fit.refit, "refit."),
        "refit.tidy": lambda: fit.refit.tidy(),
        "refit.glance": lambda: fit.refit.glance(),
        **_inference(lambda: fit.unmerged, "unmerged."),
    }


def of_penalized(fit):
    return {name: getattr(fit, name) for name in ("coef", "weights", "objective", "lam")}


def of_findings(findings):
    return {name: [getattr(each, name) for each in findings] for name in ("kind", "message")}


def of_diagnostics(checks):
    return {
        "findings": of_findings(checks.findings),
        "tests": checks.tests,
        "rows": _few(checks.rows),
        "collinearity": checks.collinearity,
        "condition_number": checks.scaled_condition_number,
    }


def _few(rows):
    return rows.iloc[[0, len(rows) // 2, -1]]


def _digest(path):
    ends = _few(path[["lam", "loss", "score"]]).reset_index(drop=True)
    return {"steps": path["steps"].to_numpy(), "sum": path[list(ends)].sum().to_numpy(), **ends}
