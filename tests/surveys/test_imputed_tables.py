"""Several imputed tables give one pooled result."""

import json
import pickle
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.cli import main

FORMULA = "y ~ grade + x"
DESIGN = {"weights": "w", "strata": "stratum", "cluster": "psu"}


def long(tables, first=1):
    return pd.concat([x.assign(number=at) for at, x in enumerate(tables, first)], ignore_index=True)


@pytest.mark.r("mice", "survey", "jsonlite")
def test_pooling_agrees_with_mice(imputed, tmp_path):
    long(imputed).to_csv(file := tmp_path / "long.csv", index=False)
    command = ["Rscript", Path(__file__).with_name("mice_reference.R"), file]
    expected = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    fits = {
        "ols": ordfuse.ols("y ~ x + psu", imputed),
        "glm": ordfuse.glm("I(y > 1) ~ x + psu", imputed),
        "survey": ordfuse.ols("y ~ x + psu", imputed, **DESIGN),
        "ols_part": ordfuse.ols("y ~ x + psu", imputed, subset="x > 1"),
        "glm_part": ordfuse.glm("I(y > 1) ~ x + psu", imputed, subset="x > 1"),
        "survey_part": ordfuse.ols("y ~ x + psu", imputed, subset="x > 1", **DESIGN),
        "unweighted_part": ordfuse.ols(
            "y ~ x + psu", imputed, subset="x > 1", strata="stratum", cluster="psu"
        ),
    }
    for name, fit in fits.items():
        for column in ("estimate", "std_error", "df", "p_value"):
            theirs = expected[name][column.replace("_", ".")]
            assert_allclose(fit.tidy()[column], theirs, rtol=1e-7, atol=1e-12, err_msg=name)


def test_a_quantile_is_pooled_by_rubins_rules(imputed):
    fit, each = ordfuse.rq(FORMULA, imputed), [ordfuse.rq(FORMULA, table) for table in imputed]
    coef, errors = (pd.DataFrame([getattr(own, x) for own in each]) for x in ("coef", "se"))
    assert_allclose(fit.coef, coef.mean())
    assert_allclose(fit.se**2, (errors**2).mean() + 1.2 * coef.var())
    assert fit.nobs == 3000


@pytest.mark.parametrize(
    "options",
    [
        {},
        DESIGN,
        {"loss": "squared", "min_rows": 900},
        {"tau": 0.75, "select": "ebic"},
        {"merge_nominal": ["grade"], "loss": "squared"},
        {"monotone": {"grade": "increasing"}},
    ],
)
def test_fuse_gives_one_grouping_with_pooled_effects(imputed, options):
    fit = ordfuse.fuse(FORMULA, imputed, **options)
    assert fit.groups == {"grade": [["a", "b"], ["c", "d"]]}
    assert fit.group_effects()["n"].sum() == pytest.approx(3000, abs=2)
    alone = [ordfuse.fuse(FORMULA, table, **options) for table in imputed]
    assert fit.coef["x"] == pytest.approx(sum(own.coef["x"] for own in alone) / 5, abs=0.01)
    assert fit.se["x"] > max(own.se["x"] for own in alone)


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (ordfuse.rq, {}),
        (ordfuse.rq, DESIGN),
        (ordfuse.rq, {"se": "nid", "weights": "w"}),
        (ordfuse.ols, {"cluster": "unit"}),
        (ordfuse.ols, {"se": "HC3", "weights": "psu", "weight_kind": "frequency"}),
        (ordfuse.ols, {"weights": "w", "replicates": "r", "replicate_kind": "bootstrap"}),
        (ordfuse.glm, {"cluster": "unit"}),
    ],
)
def test_each_table_has_its_own_subpopulation(imputed, call, options):
    factors = np.random.default_rng(0).exponential(size=(20, 3000))
    tables = [x.assign(**{f"r{k + 1}": x["w"] * factors[k] for k in range(20)}) for x in imputed]
    # The logarithm is undefined in the rows that are outside in some tables only.
    formula = f"{'I(y > 3)' if call is ordfuse.glm else 'y'} ~ grade + log(x - 1)"
    fit, *each = (call(formula, x, subset="x > 1", **options) for x in (tables, *tables))
    coef, errors = (pd.DataFrame([getattr(own, x) for own in each]) for x in ("coef", "se"))
    assert_allclose(fit.coef, coef.mean())
    assert_allclose(fit.se**2, (errors**2).mean() + 1.2 * coef.var())
    sizes = [own.nobs for own in each]
    assert fit.nobs == round(np.mean(sizes))
    assert f"of {min(sizes):,} to {max(sizes):,} rows" in fit.spec.notes()[1]
    assert fit.spec.weightless_rows == round(np.mean([x.spec.weightless_rows for x in each]))
    assert fit.fitted[1].dropna().index.equals(each[0].fitted.index)
    assert fit.diagnostics().rows.index.get_level_values(1).equals(each[0].fitted.index)


@pytest.mark.parametrize("options", [{}, DESIGN, {"loss": "squared"}])
def test_fuse_merges_within_each_tables_subpopulation(imputed, options, tmp_path):
    fit = ordfuse.fuse(FORMULA, imputed, subset="x > 0", **options)
    assert fit.groups == {"grade": [["a", "b"], ["c", "d"]]}
    call, design = (ordfuse.ols, {}) if "loss" in options else (ordfuse.rq, options)
    merged = call('y ~ I(grade > "b") + x', imputed, subset="x > 0", **design)
    assert_allclose(fit.coef, merged.coef)
    inside = long(imputed).query("x > 0")
    assert_allclose(fit.effects()["n"], inside.groupby("grade", observed=True).size() / 5, atol=0.5)
    assert pickle.loads(pickle.dumps(fit)).fitted.count() == len(inside)
    assert fit.stability(4)["share"].iloc[1] == 1
    assert "own subpopulation" in fit.report(tmp_path / "r.html", draws=0).read_text()
    described = ordfuse.table_one(imputed, columns=["x"], subset="x > 0").table.iloc[0]
    assert (described["n"], described["mean"]) == (fit.nobs, pytest.approx(inside["x"].mean()))


def test_fuse_can_be_steered_and_can_shrink(imputed):
    assert len(ordfuse.fuse(FORMULA, imputed, keep={"grade": ["b"]}).groups["grade"]) == 3
    shrunken = ordfuse.fuse(FORMULA, imputed, select="predictive")
    assert shrunken.group_effects()["effect"].iloc[-1] == pytest.approx(1.8, abs=0.3)
    assert ordfuse.fuse(FORMULA, imputed).stability(8)["share"].round().tolist() == [0, 1, 0]


def test_all_tables_share_their_cuts(imputed):
    fit = ordfuse.ols("y ~ x", imputed, bins={"x": "quantiles:4"})
    assert fit.effects()["n"].tolist() == pytest.approx([750] * 4, abs=2)


@pytest.mark.parametrize("call", [ordfuse.fuse, ordfuse.rq, ordfuse.ols])
def test_a_pooled_fit_is_saved_plotted_and_reported(imputed, call, tmp_path):
    fit = call(FORMULA, imputed, **DESIGN)
    fit.save(tmp_path / "model.json")
    expected = fit.predict(imputed[0].head(), "mean")
    for other in (ordfuse.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert_frame_equal(other.tidy(), fit.tidy())
        assert_frame_equal(other.predict(imputed[0].head(), "mean"), expected)
    assert fit.plot().axes
    assert "Pooled over 5 imputed tables" in fit.report(tmp_path / "r.html", draws=0).read_text()


def test_a_long_file_is_pooled_without_its_original_table(imputed, tmp_path, capsys):
    original = imputed[0].assign(x=imputed[0]["x"].where(imputed[0]["x"] == imputed[1]["x"]))
    long([original, *imputed], first=0).to_csv(file := tmp_path / "long.csv", index=False)
    assert main(["ols", str(file), "y ~ x", "--imputation", "number", "--json"]) == 0
    found = pd.DataFrame(json.loads(capsys.readouterr().out)["coefficients"])
    assert_frame_equal(found, ordfuse.ols("y ~ x", imputed).tidy())


@pytest.fixture
def flong(imputed):
    """Stata's style with every row in every table, from the one with its gaps on."""
    tables = [x[["y", "x"]].assign(_mi_id=np.arange(3000) + 1) for x in imputed]
    original = tables[0].assign(x=tables[0]["x"].where(tables[0]["x"] == tables[1]["x"]))
    return long([original, *tables], first=0).rename(columns={"number": "_mi_m"})


def as_mlong(flong):
    incomplete = flong.loc[flong["x"].isna(), "_mi_id"]
    return flong[(flong["_mi_m"] == 0) | flong["_mi_id"].isin(incomplete)]


def test_statas_mlong_gets_its_complete_rows_from_table_0(imputed, flong, tmp_path):
    as_mlong(flong).sample(frac=1, random_state=0).to_stata(file := tmp_path / "mlong.dta")
    for table in (flong, ordfuse.read(file)):
        fit = ordfuse.ols("y ~ x", table, imputation="_mi_m")
        assert fit.nobs == 3000
        assert_frame_equal(fit.tidy(), ordfuse.ols("y ~ x", imputed).tidy())
    with pytest.raises(OrdfuseError, match=r"3,000 rows, and the imputed ones only.*convert flong"):
        ordfuse.ols("y ~ x", as_mlong(flong).drop(columns="_mi_id"), imputation="_mi_m")


@pytest.mark.parametrize("name", [".imp", "Imputation_", "_Imputation_", "_mi_m"])
def test_a_long_table_is_not_fitted_as_one(flong, name):
    table = flong.rename(columns={"_mi_m": name})
    for call in (partial(ordfuse.ols, "y ~ x"), ordfuse.table_one):
        with pytest.raises(OrdfuseError, match=f"imputation='{name}'.*subset='{name} == 1'"):
            call(table)
    assert ordfuse.ols("y ~ x", table, imputation=name).spec.imputations == 5
    assert ordfuse.ols("y ~ x", table, subset=f"{name} == 1").nobs == 3000
    with pytest.raises(OrdfuseError, match=f"imputation='{name}'.$"):
        ordfuse.ols("y ~ x", as_mlong(flong).rename(columns={"_mi_m": name}))


def test_the_command_line_sees_how_a_file_is_imputed(flong, tmp_path, capsys):
    as_mlong(flong).to_stata(file := tmp_path / "mlong.dta")
    assert main(["ols", str(file), "y ~ x"]) != 0
    assert "--imputation _mi_m" in capsys.readouterr().err
    assert main(["ols", str(file), "y ~ x", "--imputation", "_mi_m"]) == 0
    assert "3,000 rows" in capsys.readouterr().out


def test_statas_wide_style_is_named(imputed, flong):
    wide = flong.loc[:2999, ["y", "x"]].assign(_1_x=imputed[0]["x"], _2_x=imputed[1]["x"])
    for options in ({}, {"imputation": "_mi_m"}):
        with pytest.raises(OrdfuseError, match=r"style wide.*convert flong"):
            ordfuse.ols("y ~ x", wide, **options)
    assert ordfuse.ols("y ~ 1", wide).nobs == 3000


def test_table_ones_tests_are_pooled_as_a_models_are(imputed):
    design = {"weights": "w", "strata": "stratum", "cluster": "psu"}

    def p_values(tables):
        one = ordfuse.table_one(tables, "region", columns=["x", "grade"], p_values=True, **design)
        return one.table.groupby("variable")["p_value"].first()

    tests = ordfuse.ols("x ~ region", imputed, **design).term_tests()
    assert p_values(imputed)["x"] == pytest.approx(tests["p_value"].iloc[0])
    # Tables that agree add no variance, and cost only Barnard and Rubin's two degrees of freedom.
    assert p_values(imputed[:1] * 3)["grade"] == pytest.approx(p_values(imputed[0])["grade"], 0.01)


def test_table_one_counts_one_table(imputed):
    row = ordfuse.table_one(imputed, columns=["x"]).table.iloc[0]
    assert (row["n"], row["mean"]) == (3000, pytest.approx(long(imputed)["x"].mean()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.iloc[1:], "differ in their rows"),
        (lambda x: x.iloc[::-1], "differ in their rows"),
        (lambda x: x.assign(x=x["x"].mask(x.index == 3)), "differ in the rows that missing"),
        (lambda x: x.assign(psu=0), "differ in their clusters"),
        (lambda x: x.assign(grade=x["grade"].cat.reorder_categories(list("bacd"))), "same ordered"),
    ],
)
def test_tables_that_differ_are_refused(imputed, change, message):
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.ols(FORMULA, [*imputed[1:], change(imputed[0])], **DESIGN)


def test_what_needs_one_table_says_so(imputed):
    with pytest.raises(OrdfuseError, match="from 2 to"):
        ordfuse.ols(FORMULA, imputed[:1])
    with pytest.raises(OrdfuseError, match="imputed tables"):
        ordfuse.fuse(FORMULA, imputed, select="cv")
    with pytest.raises(OrdfuseError, match="one table"):
        ordfuse.compare(FORMULA, imputed)
