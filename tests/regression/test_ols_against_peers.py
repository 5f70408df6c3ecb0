"""Every least-squares figure against R, statsmodels and NIST's certified values."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.stattools import durbin_watson, jarque_bera

import ordfuse

R_SCRIPT = Path(__file__).with_name("lm_reference.R")
BENCHES = Path(__file__).parents[2] / "benches"
CASES = {
    "stackloss": ("stackloss", "loss ~ flow + temperature + acid"),
    "rent": ("rent", "rentm ~ size + year + quality + district + warm"),
    "interactions": ("rent", "rentm ~ size + quality + warm + size:quality"),
    "nhanes": ("nhanes", "sbp ~ age + bmi + sex + smoker"),
    "weighted": ("nhanes", "sbp ~ age + bmi + sex + smoker"),
}


def close(actual, expected):
    """To 1e-8 of each value, or 1e-12 of the largest for a value that is zero but for rounding."""
    expected = np.asarray(expected, dtype=float)
    floor = 1e-12 * np.abs(expected).max()
    np.testing.assert_allclose(np.asarray(actual, dtype=float), expected, rtol=1e-8, atol=floor)


def load(data_dir, case):
    name, formula = CASES[case]
    data = pd.read_csv(data_dir / f"{name}.csv")
    if name == "stackloss":
        data.columns = ["flow", "temperature", "acid", "loss"]
    elif name == "rent":
        data["district"] = data["area"].map("d{:02}".format)
    else:
        data = data.dropna(subset=["sbp", "age", "bmi", "sex", "smoker"])
        if case == "weighted":
            data = data[data["survey_weight"] > 0].rename(columns={"survey_weight": "w"})
    rng = np.random.default_rng(0)
    return formula, data.assign(
        group=rng.integers(0, 7, len(data)), time=rng.permutation(len(data))
    )


@pytest.mark.r("sandwich", "lmtest", "car", "jsonlite")
@pytest.mark.parametrize("case", CASES)
def test_agrees_with_r(case, data_dir, tmp_path):
    formula, data = load(data_dir, case)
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


@pytest.mark.parametrize("case", ["stackloss", "rent", "nhanes"])
def test_agrees_with_statsmodels(case, data_dir):
    formula, data = load(data_dir, case)
    fit, model = ordfuse.ols(formula, data), smf.ols(formula, data)
    peer = model.fit()
    order = [model.exog_names.index(name.replace("[", "[T.")) for name in fit.coef.index]
    close(fit.coef, peer.params.iloc[order])
    close(fit.figures["p_value"], peer.f_pvalue)
    close(fit.figures["loo_mse"], np.mean(peer.get_influence().resid_press ** 2))

    tests = fit.diagnostics().tests.set_index("test")
    close(tests.loc["Durbin-Watson", "statistic"], durbin_watson(peer.resid))
    close(tests.loc["Jarque-Bera", ["statistic", "p_value"]], jarque_bera(peer.resid)[:2])
    unit_columns = model.exog / np.linalg.norm(model.exog, axis=0)
    close(fit.diagnostics().scaled_condition_number, np.linalg.cond(unit_columns))

    robust = model.fit(cov_type="HC1", use_t=True)
    close(ordfuse.ols(formula, data, se="HC1").figures["statistic"], robust.fvalue)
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


def test_without_an_intercept_r_squared_is_uncentred(data_dir):
    _, data = load(data_dir, "stackloss")
    fit, peer = (ols("loss ~ 0 + flow + acid", data) for ols in (ordfuse.ols, smf.ols))
    peer = peer.fit()
    figures = fit.glance().loc[0, ["r_squared", "adj_r_squared", "statistic"]]
    close(figures, [peer.rsquared, peer.rsquared_adj, peer.fvalue])
    assert "uncentred" in fit.summary()


def test_rows_that_share_a_time_get_driscoll_kraay_errors(data_dir):
    formula, data = load(data_dir, "stackloss")
    data["time"] = np.arange(len(data)) % 7
    options = {"time": data["time"].to_numpy(), "maxlags": 2, "use_correction": False}
    peer = smf.ols(formula, data).fit(cov_type="hac-groupsum", cov_kwds=options)
    close(ordfuse.ols(formula, data, se="HAC", time="time", lags=2).se, peer.bse)


@pytest.mark.r
def test_nist_digits_are_no_worse_than_lm(data_dir, monkeypatch):
    monkeypatch.syspath_prepend(BENCHES)
    from nist_digits import compare

    table = compare(data_dir / "nist")
    assert len(table) == 11
    assert (table["coef"] >= table["lm_coef"] - 1).all(), table
    assert (table["se"] >= table["lm_se"] - 1).all(), table
    assert table.loc["Filip", "terms"] == 11
    assert table[["coef", "se"]].min(axis=None) >= 7
