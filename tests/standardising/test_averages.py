"""Standardised means against predictions, influence functions, marginaleffects and survey."""

import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit

import ordfuse

DESIGN = {"weights": "w", "strata": "stratum", "cluster": "psu"}
LINKS = {"odds": (logit, lambda p: p * (1 - p)), "rate": (np.log, lambda x: x)}


def errors(table, df, scale=None):
    """The standard errors behind the intervals, of the averages and of the differences."""
    link, slope = LINKS.get(scale, (lambda x: x, np.ones_like))
    widths = (link(table.conf_high) - link(table.conf_low)) * slope(table.average)
    both = np.array([widths, table.difference_high - table.difference_low])
    return both / (2 * stats.t.ppf(0.975, df))


def by_prediction(fit, data, name, levels, weights=None, **options):
    predictions = (fit.predict(data.assign(**{name: x}), **options) for x in levels)
    return [np.average(x, weights=weights) for x in predictions]


@pytest.fixture(scope="module")
def from_r(people, tmp_path_factory):
    path = tmp_path_factory.mktemp("averages") / "people.csv"
    people.to_csv(path, index=False)
    command = ["Rscript", Path(__file__).with_name("averages_reference.R"), path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    replicates = pd.read_csv(f"{path}.replicates").add_prefix("rep")
    return json.loads(done.stdout) | {"replicates": replicates}


@pytest.mark.r("marginaleffects", "survey", "jsonlite")
class TestAgainstR:
    @pytest.mark.parametrize(
        ("scale", "call", "formula", "options"),
        [
            ("odds", "glm", "ill ~ grade * sex + x", {}),
            ("mean", "ols", "y ~ grade * x + sex", {}),
            ("rate", "glm", "visits ~ grade + x", {"family": "poisson", "exposure": "years"}),
        ],
    )
    def test_marginaleffects_lacks_only_the_variance_of_the_other_predictors(
        self, people, from_r, scale, call, formula, options
    ):
        fit = getattr(ordfuse, call)(formula, people, se="classical", **options)
        table, expected = fit.averages("grade"), from_r[scale]
        assert_allclose(table.average, expected["average"], rtol=1e-7)
        shares = people.years if options else np.ones(len(people))
        shares = shares / shares.sum()
        rows = [fit.predict(people.assign(grade=x, years=1)) for x in "abcd"]
        sampled = [np.sum((shares * (x - shares @ x)) ** 2) for x in rows]
        found = errors(table, fit.record.covariance.df, scale)[0]
        # What is left is the covariance of the two parts, which is 0 on average.
        assert_allclose(found, np.sqrt(np.square(expected["se"]) + sampled), rtol=0.04)

    def test_svypredmeans_has_the_two_parts_without_their_covariance(self, people, from_r):
        table = ordfuse.glm("ill ~ grade + sex + x", people, **DESIGN).averages("grade")
        assert_allclose(table.average, from_r["svypredmeans"]["average"], rtol=1e-7)
        model, sampled, _ = influences(people)
        apart = design_variance(people, model) + design_variance(people, sampled)
        assert_allclose(np.sqrt(apart), from_r["svypredmeans"]["se"], rtol=1e-5)

    def test_the_jackknife_of_the_whole_calculation(self, people, from_r):
        expected, data = from_r["jackknife"], people.join(from_r["replicates"])
        jackknife = {"weights": "w", "replicates": "repV", "replicate_kind": "jkn"}
        jackknife["replicate_scales"] = [0.75] * 60
        for design in (DESIGN, jackknife):
            fit = ordfuse.glm("ill ~ grade + sex + x", data, **design)
            table = fit.averages("grade")
            assert_allclose([*table.average, *table.difference], expected["average"], atol=1e-8)
            found = errors(table, fit.record.covariance.df, "odds")
            assert_allclose(found.ravel(), expected["se"], rtol=0.01)


def influences(data):
    """Each row's influence on each grade's risk, through the coefficients and by itself."""

    def matrix(grade):
        dummies = [np.asarray(grade == x) for x in "bcd"]
        return np.column_stack([np.ones(len(data)), *dummies, data.sex == "male", data.x])

    x, w, coef = matrix(data.grade), data.w.to_numpy(), np.zeros(6)
    for _ in range(20):
        p = expit(x @ coef)
        scores, information = x * (w * (data.ill.to_numpy() - p))[:, None], x.T * (w * p * (1 - p))
        coef += np.linalg.solve(information @ x, scores.sum(axis=0))
    shares, model, sampled, risks = w / w.sum(), [], [], []
    for each in (matrix(np.full(len(data), grade)) for grade in "abcd"):
        p = expit(each @ coef)
        model.append(scores @ np.linalg.solve(information @ x, (shares * p * (1 - p)) @ each))
        sampled.append(shares * (p - shares @ p))
        risks.append(shares @ p)
    return np.transpose(model), np.transpose(sampled), risks


def design_variance(data, rows):
    """With four PSUs in each stratum, of which some may have none of these rows."""
    totals = pd.DataFrame(rows).groupby(data.psu.to_numpy()).sum().reindex(range(60), fill_value=0)
    totals = totals.to_numpy().reshape(15, 4, -1)
    return 4 * totals.var(axis=1, ddof=1).sum(axis=0)


@pytest.mark.parametrize(
    ("options", "unsampled"),
    [({}, 1), ({"fpc": "all"}, 0.8), ({"subset": "(x > 0) & (psu != 7)"}, 1)],
)
def test_the_variance_is_the_designs_of_the_influence_function(people, options, unsampled):
    fit = ordfuse.glm("ill ~ grade + sex + x", people.assign(all=20), **DESIGN, **options)
    rows, table = people.query(options.get("subset", "w > 0")), fit.averages("grade")
    model, sampled, risks = influences(rows)
    both = model + sampled
    assert_allclose(table.average, risks, rtol=1e-8)
    expected = [unsampled * design_variance(rows, x) for x in (both, both - both[:, :1])]
    assert_allclose(errors(table, fit.record.covariance.df, "odds") ** 2, expected, rtol=1e-6)


def test_counts_of_rows_and_of_trials_give_what_the_rows_give(people):
    expected = ordfuse.glm("ill ~ grade + sex", people).averages("grade")
    counted = people.groupby(["ill", "grade", "sex"], observed=True).size().reset_index(name="k")
    fit = ordfuse.glm("ill ~ grade + sex", counted, weights="k", weight_kind="frequency")
    pd.testing.assert_frame_equal(fit.averages("grade"), expected, rtol=1e-7)
    cells = people.groupby(["grade", "sex"], observed=True).ill.agg(["sum", "size"]).reset_index()
    fit = ordfuse.glm("sum ~ grade + sex", cells, trials="size")
    assert_allclose(fit.averages("grade").average, expected.average, rtol=1e-7)


def test_imputed_tables_are_pooled_by_rubins_rules(people):
    rng = np.random.default_rng(0)
    tables = [people.assign(x=people.x + 0.5 * rng.normal(size=len(people))) for _ in range(4)]
    each = [ordfuse.glm("ill ~ grade + x", x, **DESIGN).averages("grade") for x in tables]
    pooled = ordfuse.glm("ill ~ grade + x", tables, **DESIGN).averages("grade")
    values = np.array([[x.average, x.difference] for x in each])
    assert_allclose([pooled.average, pooled.difference], values.mean(axis=0), atol=1e-12)
    between = 1.25 * values.var(axis=0, ddof=1)
    total = np.mean([errors(x, 45, "odds") ** 2 for x in each], axis=0) + between
    share = between / np.maximum(total, 1e-300)
    df = 1 / (share**2 / 3 + 48 / (46 * 45 * (1 - share)))
    assert_allclose(errors(pooled, df, "odds"), np.sqrt(total), rtol=2e-3)


def test_a_linear_models_differences_are_its_effects_with_their_allowance(people):
    fit = ordfuse.fuse("y ~ grade + x", people.head(120), loss="squared")
    table, effects = fit.averages("grade", 0.9), fit.group_effects(0.9)
    assert fit.se.iloc[1] > 1.05 * fit.refit.se.iloc[1]
    assert table[["group", "n"]].equals(effects[["group", "n"]])
    assert_allclose(table.filter(like="difference"), effects[["effect", "conf_low", "conf_high"]])
    assert fit.refit.averages("grade").conf_low.isna().all()


@pytest.mark.parametrize("design", [{}, DESIGN])
def test_each_quantile_has_the_average_of_its_predictions(people, design):
    fits = ordfuse.rq("y ~ grade + x", people, tau=[0.25, 0.5], **design)
    for tau, table in fits.averages("grade").groupby("tau"):
        weights = people.w if design else None
        assert_allclose(table.average, by_prediction(fits[tau], people, "grade", "abcd", weights))
        assert_allclose(table.difference_low, fits[tau].effects().conf_low)
        means = ordfuse.ols("y ~ grade + x", people, **design).averages("grade")
        assert_allclose(errors(table, 45)[0] / errors(means, 45)[0], 1.2, atol=0.25)


@pytest.mark.parametrize("select", ["auto", "predictive"])
def test_corners_and_levels_off_the_scale_follow_the_level(policies, select):
    options = {"bins": {"age": [25, 30, 40, 50, 60]}, "ordinal": {"power": "sorted"}}
    options |= {"off_scale": {"age": [None]}, "loss": "poisson", "select": select}
    fit = ordfuse.fuse("claims ~ age * power", policies, **options)
    table = fit.averages("age")
    assert fit.record.corners
    expected = by_prediction(fit, policies, "age", [20, 27, 35, 45, 55, 70, np.nan])
    assert_allclose(table.average, pd.unique(np.array(expected)))
    assert table.n.sum() == len(policies)
    assert (table.conf_low < table.average).all()


def test_a_rate_is_per_unit_of_exposure_and_keeps_any_other_offset(people):
    fit = ordfuse.glm("visits ~ grade + offset(x)", people, family="poisson", exposure="years")
    expected = by_prediction(fit, people, "grade", "abcd", people.years, scale="rate")
    assert_allclose(fit.averages("grade").average, expected)
    crude = people.groupby("grade", observed=True)[["visits", "years"]].sum()
    fit = ordfuse.glm("visits ~ grade + offset(log(years))", people, family="poisson")
    assert_allclose(fit.averages("grade").average, crude.visits / crude.years)
    fit = ordfuse.ols("y ~ grade + offset(x)", people)
    assert_allclose(fit.averages("grade").average, by_prediction(fit, people, "grade", "abcd"))


def test_a_number_with_two_values_and_a_chosen_reference(people):
    fit = ordfuse.glm("ill ~ treated * x + grade", people, reference={"grade": "c"})
    table = fit.averages("treated")
    assert table.group.tolist() == ["0", "1"]
    assert table.n.tolist() == np.bincount(people.treated).tolist()
    assert_allclose(table.average, by_prediction(fit, people, "treated", [0, 1]))
    table = fit.averages("grade")
    assert_allclose(table.difference, table.average - table.average[2])


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_the_interval_of_a_risk_stays_between_0_and_1(family):
    data = pd.DataFrame({"ill": [True] + [False] * 30 + [True] * 29, "g": ["a"] * 30 + ["b"] * 30})
    table = ordfuse.glm("ill ~ g", data, family=family).averages("g")
    assert_allclose(table.average, [1 / 30, 29 / 30])
    assert 0 < table.conf_low.min() < table.conf_high.max() < 1


def test_what_the_rows_do_not_determine_is_nan(people):
    lacking = people[(people.grade != "d") | (people.sex == "male")]
    table = ordfuse.glm("ill ~ grade * sex", lacking).averages("grade")
    assert table.average.isna().tolist() == [False, False, False, True]
    thin = people.assign(site=np.where(people.index < 3, "small", "large"))
    fit = ordfuse.rq("y ~ grade + site", thin)
    assert fit.averages("grade").notna().all(axis=None)
    assert fit.averages("site").conf_low.isna().tolist() == [False, True]


def test_refusals_name_their_cause(people, tmp_path):
    fit = ordfuse.fuse("y ~ grade + x + years + I(years > 2)", people)
    for name, message in {
        "grde": "Did you mean 'grade'",
        "x": "'x' is a number.*bins",
        "I(years > 2)": "while 'years' stays",
    }.items():
        with pytest.raises(ordfuse.OrdfuseError, match=message):
            fit.averages(name)
    assert pickle.loads(pickle.dumps(fit)).averages("grade").equals(fit.averages("grade"))
    fit.save(tmp_path / "model.json")
    with pytest.raises(ordfuse.OrdfuseError, match="none of the fitted rows"):
        ordfuse.load(tmp_path / "model.json").averages("grade")
