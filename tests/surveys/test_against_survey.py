"""Estimates, errors and degrees of freedom against R's survey package."""

import json
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ordfuse
from real_tables import real

pytestmark = pytest.mark.r("survey", "jsonlite")

FORMULAS = {"ols": "api00 ~ ell + meals + gappy", "glm": "high ~ ell + gappy"}
PAIRS = {"weights": "pw", "strata": "stratum", "cluster": "psu"}
NESTED = {"weights": "pw", "strata": "stype", "cluster": "psu"}
DESIGNS = {
    "strata": {"weights": "pw", "strata": "stype"},
    "strata_fpc": {"weights": "pw", "strata": "stype", "fpc": "fpc"},
    "fractions": {"strata": "stype", "fpc": "fraction"},
    "clusters_fpc": {"weights": "pw", "cluster": "dnum", "fpc": "fpc"},
    "first_stage": {"weights": "pw", "cluster": "dnum", "fpc": "fpc1"},
    "nested": NESTED,
    "centre": PAIRS | {"lonely_psu": "centre"},
    "certainty": PAIRS | {"lonely_psu": "certainty"},
    **{
        kind: {"weights": "pw", "replicates": "rep", "replicate_kind": kind}
        for kind in ("brr", "fay", "jk1", "jk2", "jkn", "bootstrap", "sdr")
    },
}
DESIGNS["fay"]["fay"] = 0.3


def ask_survey(folder, *arguments):
    command = ["Rscript", Path(__file__).with_name("survey_reference.R"), folder, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    tables = {x.stem: pd.read_csv(x) for x in folder.glob("*.csv")}
    return tables, json.loads(done.stdout)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    return ask_survey(tmp_path_factory.mktemp("api"))


def assert_agrees(fit, expected):
    assert_allclose(fit.coef, expected["coef"], rtol=1e-7)
    assert_allclose(fit.se, expected["se"], rtol=1e-7)


@pytest.mark.parametrize("rows", ["whole", "part"])
@pytest.mark.parametrize("call", FORMULAS)
@pytest.mark.parametrize("name", DESIGNS)
def test_the_schools_agree_with_svyglm(api, name, call, rows):
    tables, found = api
    options = DESIGNS[name] | ({"subset": "meals >= 20"} if rows == "part" else {})
    if name == "jkn":
        options["replicate_scales"] = found[name]["scales"]
    fit = getattr(ordfuse, call)(FORMULAS[call], tables[name], **options)
    assert_agrees(fit, found[name][rows][call])
    assert fit.record.covariance.df == found[name][rows][call]["df"]


def test_nhanes_agrees_with_svyglm(tmp_path):
    source = tmp_path / "nhanes.txt"
    real("nhanes").to_csv(source, index=False, na_rep="NA")
    tables, found = ask_survey(tmp_path, source)
    replicates = {"replicate_kind": "jkn", "replicate_scales": found["nhanes_jkn"]["scales"]}
    designs = {
        "nhanes": {"strata": "stratum", "cluster": "psu"},
        "nhanes_jkn": {"replicates": "rep", **replicates},
    }
    for name, design in designs.items():
        for call, response in (("ols", "sbp"), ("glm", "I(sbp >= 140)")):
            for rows, subset in (("whole", None), ("part", "age >= 60")):
                fit = getattr(ordfuse, call)(
                    f"{response} ~ age + bmi + sex + race",
                    tables[name],
                    weights="survey_weight",
                    subset=subset,
                    **design,
                )
                assert_agrees(fit, found[name][rows][call])


def test_table_one_agrees_with_svymean_and_svyquantile(api):
    table, expected = api[0]["nested"], api[1]["described"]
    whole = ordfuse.table_one(table, columns=["api00"], **NESTED).table.iloc[0]
    assert_allclose(whole[["q1", "median", "q3"]].astype(float), expected["quartiles"])
    assert whole["sd"] == pytest.approx(expected["sd"], rel=1e-9)
    assert whole["n"] == len(table)

    known = table.assign(known=table["gappy"].notna())
    options = {"columns": ["gappy", "awards"], "subset": "known", **NESTED}
    rows = ordfuse.table_one(known, "sch.wide", **options).table.query("group != 'all'")
    rows = pd.concat([rows[rows["variable"] == "gappy"], rows.dropna(subset="level")])
    rows = rows.sort_values("level", na_position="first", kind="stable")
    unit = rows["level"].notna() * 99 + 1
    assert_allclose(rows["mean"].fillna(rows["percent"]) / unit, expected["mean"], atol=1e-9)
    assert_allclose(rows["std_error"] / unit, expected["se"], atol=1e-9)


@pytest.mark.parametrize("name", ["strata_fpc", "clusters_fpc", "nested", "fay"])
def test_table_ones_p_values_agree_with_svychisq_and_svyglm(api, name):
    table, expected = api[0][name], api[1]["compared"][name]
    table = table.assign(third=table["snum"] % 3, fourth=(table["api00"] % 4).astype("category"))
    options = DESIGNS[name] | {"columns": ["fourth", "gappy"], "p_values": True}
    found = (
        ordfuse.table_one(table, "third", **options).table.groupby("variable")["p_value"].first()
    )
    df = ordfuse.ols("gappy ~ 1", table, **DESIGNS[name]).record.covariance.df
    means = stats.f.sf(expected["wald"] / 2 * (df - 1) / df, 2, df - 1)
    assert_allclose(found, [expected["shares"], means], rtol=1e-8)


def test_a_term_test_is_the_adjusted_wald_test(api):
    fit = ordfuse.ols("api00 ~ ell + C(snum %% 4)", api[0]["nested"], **NESTED)
    test, df = fit.term_tests().iloc[1], fit.record.covariance.df
    assert test["df_residual"] == df - 2
    assert test["statistic"] == pytest.approx(api[1]["wald"] / 3 * (df - 2) / df, rel=1e-8)


@pytest.mark.parametrize("name", ["nested", "clusters_fpc", "centre", "fay"])
@pytest.mark.parametrize("call", FORMULAS)
def test_crosscheck_asks_survey(api, name, call):
    options = DESIGNS[name] | {"subset": "meals >= 20"}
    checked = ordfuse.crosscheck(getattr(ordfuse, call)(FORMULAS[call], api[0][name], **options))
    assert checked.ok, checked
    assert checked.table.set_index("peer").loc["survey::svyglm", "verdict"] == "agrees"
