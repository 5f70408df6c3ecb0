"""Every least-squares figure against R, statsmodels and NIST's certified values."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.stattools import durbin_watson, jarque_bera

import nist_digits
import nist_problems
import ordfuse
import real_tables

R_SCRIPT = Path(__file__).with_name("lm_reference.R")
CASES = {
    "stackloss": ("stackloss", "loss ~ flow + temperature + acid"),
    "houses": ("houses", "price ~ lotsize + bedrooms + floors + driveway + aircon"),
    "interactions": ("houses", "price ~ lotsize + floors + garage + lotsize:floors"),
    "slid": ("slid", "wages ~ age + education + sex + language"),
    "weighted": ("slid", "wages ~ age + education + sex + language"),
}


def close(actual, expected):
    """To 1e-8 of each value, or 1e-12 of the largest for a value that is zero but for rounding."""
    expected = np.asarray(expected, dtype=float)
    floor = 1e-12 * np.abs(expected).max()
    np.testing.assert_allclose(np.asarray(actual, dtype=float), expected, rtol=1e-8, atol=floor)


def load(case):
    name, formula = CASES[case]
    data, rng = real_tables.plain(name).dropna(), np.random.default_rng(0)
    if name == "stackloss":
        data.columns = ["flow", "temperature", "acid", "loss"]
    elif name == "houses":
        data = data.assign(floors=data["stories"].map("s{}".format), price=data["price"] / 1000)
    elif case == "weighted":
        data = data.assign(w=rng.lognormal(10, 0.8, len(data)))
    return formula, data.assign(
        group=rng.integers(0, 7, len(data)), time=rng.permutation(len(data))
    )


@pytest.mark.r("sandwich", "lmtest", "car", "jsonlite")
@pytest.mark.parametrize("case", CASES)
def test_agrees_with_r(case, tmp_path):
    formula, data = load(case)
    table, result = tmp_path / "data.csv", tmp_path / "found.json"
    data.to_csv(table, index=False)
    subprocess.run(["Rscript", R_SCRIPT, table, formula, result], check=True)
    r = json.loads(result.read_text())

    def ols(**options):
        return ordfuse.ols(formula, data, weights="w" if "w" in data else None, **options)

    fit = ols(se="classical", time="time")
    close(fit.tidy(level=0.9).drop(columns="term"), r["table"])
    close(fit.cov, r["cov"])
    for name, value in r["figures"].items():
        close(fit.glance()[name], [value])
    for kind, errors in r["se"].items():
        close(ols(se=kind).se, errors)
    close(ols(cluster="group").se, r["cluster"])
    close(ols(se="HAC", time="time", lags=3).se, r["newey_west"])
    close(fit.term_tests()["statistic"], r["term_f"])
    close(ols(se="HC3").term_tests()["statistic"], r["robust_term_f"])

    diagnostics = fit.diagnostics()
    for name, values in r["rows"].items():
        close(diagnostics.rows[name], values)
    close(diagnostics.dfbetas(), r["dfbetas"])
    close(diagnostics.collinearity["gvif"], r["gvif"])
    bounds = ["fit", "lower", "upper"]
    close(fit.predict(data.head(20), interval="mean")[bounds], r["mean"])
    if "w" not in data:
        close(fit.predict(data.head(20), interval="observation")[bounds], r["observation"])
        close(diagnostics.condition_number, r["condition_number"])
        for name, values in r["tests"].items():
            close(diagnostics.tests.set_index("test").loc[name, ["statistic", "p_value"]], values)


@pytest.mark.parametrize("case", ["stackloss", "houses", "slid"])
def test_agrees_with_statsmodels(case):
    formula, data = load(case)
    fit, model = ordfuse.ols(formula, data), smf.ols(formula, data)
    peer = model.fit()
    order = [model.exog_names.index(name.replace("[", "[T.")) for name in fit.coef.index]
    close(fit.coef, peer.params.iloc[order])
    close(fit.glance().loc[0, "p_value"], peer.f_pvalue)
    close(fit.glance().loc[0, "loo_mse"], np.mean(peer.get_influence().resid_press ** 2))

    tests = fit.diagnostics().tests.set_index("test")
    close(tests.loc["Durbin-Watson", "statistic"], durbin_watson(peer.resid))
    close(tests.loc["Jarque-Bera", ["statistic", "p_value"]], jarque_bera(peer.resid)[:2])
    unit_columns = model.exog / np.linalg.norm(model.exog, axis=0)
    close(fit.diagnostics().scaled_condition_number, np.linalg.cond(unit_columns))

    robust = model.fit(cov_type="HC1", use_t=True)
    close(ordfuse.ols(formula, data, se="HC1").glance().loc[0, "statistic"], robust.fvalue)
    clustered = model.fit(cov_type="cluster", cov_kwds={"groups": data["group"]}, use_t=True)
    close(
        ordfuse.ols(formula, data, cluster="group").tidy()["p_value"], clustered.pvalues.iloc[order]
    )

    shorter = formula.rsplit(" + ", 2)[0]
    nested = fit.test_against(ordfuse.ols(shorter, data))
    close(
        nested.loc[0, ["statistic", "p_value", "df"]],
        peer.compare_f_test(smf.ols(shorter, data).fit()),
    )


def test_without_an_intercept_r_squared_is_uncentred():
    _, data = load("stackloss")
    fit, peer = (ols("loss ~ 0 + flow + acid", data) for ols in (ordfuse.ols, smf.ols))
    peer = peer.fit()
    figures = fit.glance().loc[0, ["r_squared", "adj_r_squared", "statistic"]]
    close(figures, [peer.rsquared, peer.rsquared_adj, peer.fvalue])
    assert "uncentred" in fit.summary()


def test_rows_that_share_a_time_get_driscoll_kraay_errors():
    formula, data = load("stackloss")
    data["time"] = np.arange(len(data)) % 7
    options = {"time": data["time"].to_numpy(), "maxlags": 2, "use_correction": False}
    peer = smf.ols(formula, data).fit(cov_type="hac-groupsum", cov_kwds=options)
    close(ordfuse.ols(formula, data, se="HAC", time="time", lags=2).se, peer.bse)


@pytest.mark.r
@pytest.mark.parametrize(("source", "count"), [("certified", 11), ("rebuilt", 4)])
def test_nist_digits_are_no_worse_than_lm(source, count):
    table = nist_digits.compare(getattr(nist_problems, source)())
    assert len(table) == count
    assert (table["coef"] >= table["lm_coef"] - 1).all(), table
    assert (table["se"] >= table["lm_se"] - 1).all(), table
    assert table[["coef", "se"]].min(axis=None) >= 7  # so no term was dropped
