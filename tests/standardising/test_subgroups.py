"""Effects by subgroup against separate fits, statsmodels and survey, and in every front end."""

import json
import pickle
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.duration.hazard_regression import PHReg

import ordfuse
from ordfuse.cli import main

DESIGN = {"weights": "w", "strata": "stratum", "cluster": "psu"}
LOSSES = {
    "quantile": ("y", {}),
    "squared": ("y", {"loss": "squared"}),
    "logistic": ("ill", {"loss": "logistic"}),
    "poisson": ("visits", {"exposure": "years"}),
    "cox": ("Surv(years, ill)", {}),
}


def fused(loss, data, terms="grade + sex", **options):
    response, own = LOSSES[loss]
    return ordfuse.fuse(f"{response} ~ {terms}", data, **own, **options)


def test_effects_and_the_test_are_those_of_the_model_with_the_interaction(people):
    fit = fused("squared", people, "grade + sex + x")
    result, data = fit.subgroups("sex", 0.9), people.assign(high=1 * (people.grade > "b"))
    assert list(result.effects) == ["subgroup", *fit.group_effects()]
    theirs = smf.ols("y ~ sex + sex:high + x", data).fit()
    own, names = result.effects.query("group == 'c + d'"), ["sex[female]:high", "sex[male]:high"]
    assert own.subgroup.tolist() == ["female", "male"]
    assert own.n.tolist() == data.groupby("sex").high.sum().tolist()
    assert_allclose(own[["conf_low", "conf_high"]], theirs.conf_int(0.1).loc[names])
    test = theirs.f_test(" = ".join(names))
    assert_allclose(result.tests.iloc[0, 1:].tolist(), [test.fvalue, 1, test.pvalue])


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("design", [{}, DESIGN], ids=["independent", "design"])
def test_without_other_terms_each_subgroup_has_the_fit_of_its_own_rows(people, loss, design):
    fit = fused(loss, people, "grade + strata(sex)" if loss == "cox" else "grade", **design)
    effects = fit.subgroups(people.sex).effects
    for sex, rows in fit.transform(people).groupby("sex"):
        alone = fused(loss, rows, "grade", keep={"grade": "all"}, **design).group_effects()
        own = effects[effects.subgroup == sex]
        assert_allclose(
            own[["n", "effect"]], alone[["n", "effect"]], atol=0.01 * (loss == "quantile")
        )


@pytest.mark.r("survey")
def test_under_a_design_with_gaps_in_the_column_it_agrees_with_svyglm(people, tmp_path):
    data = people.assign(sex=people.sex.mask((people.psu == 3) | (people.x > 2)))
    data.to_csv(tmp_path / "people.csv", index=False, na_rep="NA")
    script = """
    people <- read.csv("people.csv")
    design <- survey::svydesign(~psu, strata = ~stratum, weights = ~w, data = people)
    fit <- function(x) survey::svyglm(x, design, family = quasibinomial, epsilon = 1e-13)
    nested <- fit(ill ~ x + sex + sex:grade)
    test <- survey::regTermTest(fit(ill ~ x + sex * grade), ~ sex:grade)
    cat(tail(coef(nested), 6), tail(survey::SE(nested), 6), test$Ftest)
    """
    done = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = np.array(done.stdout.split(), float)
    result = ordfuse.glm("ill ~ grade + x", data, **DESIGN).subgroups(data.sex)
    own = result.effects.query("group != 'a'").sort_values(["group", "subgroup"])
    assert_allclose(own.effect, expected[:6], rtol=1e-5)
    assert_allclose((own.conf_high - own.effect) / 2.0153675744, expected[6:12], rtol=1e-5)
    # The design has 44 degrees of freedom, and Korn and Graubard's adjustment takes 2 of them.
    assert result.tests.statistic[0] == pytest.approx(expected[12] * 42 / 44, rel=1e-5)
    assert f"{data.sex.isna().sum()} rows left out for a missing sex" in result.summary()


def test_imputed_tables_are_pooled_as_in_a_fit_with_the_interaction(people):
    rng = np.random.default_rng(0)
    tables = [people.assign(x=people.x + rng.normal(size=len(people))) for _ in range(3)]
    result = ordfuse.glm("ill ~ grade + x", tables).subgroups(people.sex)
    tests = ordfuse.glm("ill ~ grade * sex + x", tables).term_tests()
    assert result.tests.p_value[0] == pytest.approx(tests.p_value.iloc[-1])
    assert result.effects.n.sum() == len(people)


def test_intervals_allow_for_a_doubtful_step_and_the_test_does_not(people):
    rows = people.head(120)
    fit = fused("squared", rows, "grade + x")
    merged = fit.subgroups(rows.sex)
    plain = ordfuse.ols("y ~ grade + x", fit.transform(rows)).subgroups(rows.sex)
    pd.testing.assert_frame_equal(merged.tests, plain.tests)
    squares = [(x.effects.conf_high - x.effects.effect)[1::2] ** 2 for x in (merged, plain)]
    added = fit.se.iloc[1] ** 2 - fit.refit.se.iloc[1] ** 2
    assert added > 1e-3
    assert_allclose(squares[0] - squares[1], added * 1.981**2, rtol=1e-3)


def test_every_way_to_give_the_column(people):
    data = people.assign(y=people.y.mask(people.x > 2)).sample(frac=1, random_state=0)
    fit = fused("squared", data)
    expected, fitted = fit.subgroups("sex").effects, data.dropna().sex
    for column in (data.sex, data.sex.sort_index(), fitted.to_numpy(), fitted.tolist()):
        pd.testing.assert_frame_equal(fit.subgroups(column).effects, expected)
    by_source = fused("squared", data, "grade + C(treated)").subgroups("treated")
    by_number = fused("squared", data, "grade + treated").subgroups("treated")
    pd.testing.assert_frame_equal(by_source.effects, by_number.effects)
    assert repr(pickle.loads(pickle.dumps(by_number))) == repr(by_number)


def test_a_merged_ordinal_gives_its_groups_or_if_it_dropped_out_its_levels(people):
    bins = {"x": [-1, 0, 1], "years": [2]}
    fit = fused("squared", people, "grade + x + years", bins=bins, reference={"x": "0 to <1"})
    result = fit.subgroups("grade")
    assert result.effects.subgroup.unique().tolist() == ["a + b", "c + d"]
    assert result.tests.predictor.tolist() == ["x"]
    assert "no groups to compare: years" in result.summary()
    assert (result.effects.query("group == '0 to <1'").effect == 0).all()
    assert fit.subgroups("years").effects.subgroup.unique().tolist() == ["<2", "2+"]


def test_a_plain_fit_compares_levels_off_the_scale_and_numbers_with_two_values(people):
    data = people.assign(grade=people.grade.mask(people.index % 10 == 0))
    options = {"off_scale": {"grade": [None]}, "reference": {"grade": "c"}}
    result = ordfuse.ols("y ~ grade + treated", data, **options).subgroups(data.sex)
    alone = ordfuse.ols("y ~ grade + treated", data.query("sex == 'male'"), **options)
    expected = [*alone.effects().effect, 0, alone.coef["treated"]]
    assert_allclose(result.effects.query("subgroup == 'male'").effect, expected, atol=1e-12)
    assert result.tests.df.tolist() == [4, 1]


def test_a_table_of_counts_may_be_saturated(people):
    cells = people.groupby(["grade", "sex"], observed=True)[["visits", "years"]].sum()
    fit = ordfuse.glm(
        "visits ~ grade + sex", cells.reset_index(), family="poisson", exposure="years"
    )
    rates = (cells.visits / cells.years).unstack()
    assert_allclose(fit.subgroups("sex").effects.rate_ratio, (rates / rates.iloc[0]).T.stack())


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("grade", "lacking"), [("d", ["d"]), ("a", ["b", "c", "d"])])
def test_a_group_without_rows_or_events_in_a_subgroup_has_no_effect_there(
    people, loss, grade, lacking
):
    cell = (people.grade == grade) & (people.sex == "male")
    tables = [people[~cell]]
    if loss not in ("quantile", "squared"):
        tables.append(people.assign(ill=people.ill * ~cell, visits=people.visits * ~cell))
    for data in tables:
        result = fused(loss, data, keep={"grade": "all"}).subgroups("sex")
        absent = result.effects[result.effects.effect.isna()]
        assert (absent.group.tolist(), set(absent.subgroup)) == (lacking, {"male"})
        assert result.tests.df[0] == 3 - len(lacking)
        assert result.tests.p_value.isna()[0] == (grade == "a")
        assert "The test leaves such effects out" in result.summary()
        assert len(result.plot().drawn("effect")[0].get_xdata()) == 6 - len(lacking)


@pytest.mark.parametrize("loss", ["logistic", "cox"])
def test_a_subgroup_without_events_leaves_the_others_as_they_are(people, loss):
    site = pd.Series(people.index % 3, name="site")
    fit = fused(loss, people.assign(ill=people.ill * (site > 0)), "grade + x")
    result, others = fit.subgroups(site), fit.subgroups(site.where(site > 0))
    assert result.effects.effect.isna().tolist() == [False, True, *[False] * 4]
    assert_allclose(result.effects.effect[2:], others.effects.effect, rtol=1e-5)
    pd.testing.assert_frame_equal(result.tests, others.tests, rtol=1e-4)


@pytest.mark.parametrize("sex", ["sex", "strata(sex)"])
def test_cox_by_a_predictor_or_a_baseline_stratum_is_statsmodels(people, sex):
    result = fused("cox", people, f"grade + x + {sex}").subgroups("sex")
    high, male = 1 * (people.grade > "b"), 1 * (people.sex == "male")
    columns = [high * (1 - male), high * male, people.x, *[male] * (sex == "sex")]
    strata = None if sex == "sex" else male
    theirs = PHReg(people.years, np.transpose(columns), people.ill, strata=strata).fit()
    assert_allclose(result.effects.effect[1::2], theirs.params[:2], rtol=1e-6)
    gap = np.r_[1, -1, np.zeros(len(columns) - 2)]
    wald = (gap @ theirs.params) ** 2 / (gap @ theirs.cov_params() @ gap)
    assert result.tests.statistic[0] == pytest.approx(wald, rel=1e-6)


def test_too_few_clusters_for_one_test_leave_the_others(people):
    data = people.query("stratum < 2").assign(psu=people.psu // 2)
    result = ordfuse.ols("y ~ grade + treated", data, **DESIGN).subgroups(data.sex)
    assert result.tests.p_value.isna().tolist() == [True, False]
    assert "too few clusters to test the interaction of grade" in result.summary()


def test_the_plot_and_the_table_show_the_effects(people, tmp_path):
    result = fused("logistic", people).subgroups("sex")
    own, figure = result.effects.query("group != 'a + b'"), result.plot()
    assert_allclose(figure.drawn("effect")[0].get_xdata(), own.odds_ratio)
    ends = np.array(figure.drawn("interval")[0].get_segments())[:, :, 0]
    assert_allclose(ends, own[["odds_ratio_low", "odds_ratio_high"]])
    assert figure.axes[1].get_xscale() == "log"
    table = ordfuse.table(result, labels={"sex": "Sex", "grade": "Grade"}, digits=3, p_values=True)
    cells = [
        f"{x:.3f} ({low:.3f} to {high:.3f})"
        for x, (low, high) in zip(own.odds_ratio, ends, strict=True)
    ]
    for text in ("Sex: male", "Grade", "p for interaction", "Reference", *cells):
        assert text in table.summary()
    for ending in ("docx", "tex", "html", "xlsx", "csv"):
        path = table.save(tmp_path / f"table.{ending}")
    assert_allclose(pd.read_csv(path).effect, result.effects.effect)
    with pytest.raises(ordfuse.OrdfuseError, match="level to subgroups"):
        ordfuse.table(result, level=0.9)


def test_refusals_name_their_cause(people, tmp_path):
    fit, paired = fused("squared", people, "grade + x"), fused("squared", people, "grade * sex")
    fit.save(tmp_path / "model.json")
    for model, column, message in [
        (fit, "sex", r"Add it to the formula, or .* subgroups\(data\['sex'\]\)"),
        (fit, "x", "3,000 values .* Cut it"),
        (fit, "y", "in the response"),
        (fused("cox", people), "years", "in the response"),
        (fit, "grade", "No predictor has effects to compare by grade"),
        (fit, people.w > 0, "1 value in"),
        (fit, people.sex[1:], "cannot be matched"),
        (fit, [0, 1], "2 values for 3,000 fitted rows"),
        (fit, people[["sex", "x"]], "one column"),
        (fit, None, "one column"),
        (fit.refit, people.sex, "the merged fit itself"),
        (paired, "sex", "already differ by sex"),
        (fused("squared", people, select="predictive"), "sex", "shrunk"),
        (fused("quantile", people, tau=[0.3, 0.6]), "sex", "one quantile"),
        (ordfuse.ols("y ~ grade", people[:30]), np.arange(30) % 10, "too many"),
        (ordfuse.load(tmp_path / "model.json"), people.sex, "none of the fitted rows"),
    ]:
        with pytest.raises(ordfuse.OrdfuseError, match=message):
            model.subgroups(column)


def test_the_command_line_gives_both(people, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    people.to_csv("people.csv", index=False)
    asked = ["--averages", "grad", "--subgroups", "treat"]
    files = ["--plot", "forest.svg", "--output", "effects.csv"]
    assert main(["glm", "people.csv", "ill ~ grade + x", *asked, *files, "--json"]) == 0
    record, fit = json.loads(capsys.readouterr().out), ordfuse.glm("ill ~ grade + x", people)
    expected = fit.subgroups(people.treated)
    pd.testing.assert_frame_equal(pd.DataFrame(record["averages"]["grade"]), fit.averages("grade"))
    pd.testing.assert_frame_equal(pd.DataFrame(record["subgroups"]["tests"]), expected.tests)
    assert_allclose(pd.read_csv("effects.csv").effect, expected.effects.effect)
    assert "By treated" in (tmp_path / "forest.svg").read_text()
    assert main(["fuse", "people.csv", "y ~ grade + x", "--ordinal", "grade=a,b,c,d", *asked]) == 0
    text = capsys.readouterr().out
    assert "average of conditional medians of y, by grade" in text
    assert "c + d vs a + b" in text
