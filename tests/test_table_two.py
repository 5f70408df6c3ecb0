"""What a paper's Table 2 has beside its effects: counts, trends, adjustments and layouts."""

import re
import warnings

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.cli import main

NESTED = {"Crude": [], "Model 2": ["sex"]}


@pytest.fixture(scope="module")
def cohort():
    """Dose acts in one clear step. Age confounds it, and `idle` does nothing."""
    rng, rows = np.random.default_rng(1), 4000
    age, male = rng.uniform(40, 80, rows), rng.random(rows) < 0.5
    dose = np.clip((age - 40) // 20 + rng.integers(0, 3, rows), 0, 3).astype(int)
    linear = 0.8 * (dose >= 2) + 0.03 * (age - 60) + 0.3 * male
    death, lost = rng.exponential(8000 / np.exp(linear)), rng.uniform(100, 4000, rows)
    return pd.DataFrame(
        {
            "dose": pd.Categorical.from_codes(dose, list("abcd"), ordered=True),
            "idle": pd.Categorical(rng.integers(0, 3, rows), ordered=True),
            "age": age,
            "sex": np.where(male, "male", "female"),
            "firm": rng.integers(0, 40, rows),
            "days": np.ceil(np.minimum(death, lost)),
            "died": (death < lost).astype(int),
            "y": linear + rng.normal(size=rows),
            "w": rng.integers(1, 5, rows),
        }
    )


def cells(table):
    """The printed table by row and column, in which a column is its model and its heading."""
    paper = table._paper()
    columns = pd.MultiIndex.from_tuples([(x.span, x.heading) for x in paper.columns])
    labels = [row.label for row in paper.rows]
    return pd.DataFrame([row.cells for row in paper.rows], labels, columns)


def numbers(cell):
    return [float(x.replace(",", "")) for x in re.findall(r"-?\d[\d,]*\.?\d*", cell)]


def column(table, heading):
    return (
        cells(table).xs(heading, axis=1, level=1).iloc[:, 0].loc[list("abcd")].map(numbers).str[0]
    )


@pytest.mark.parametrize("kind", [None, "sampling", "frequency"])
@pytest.mark.parametrize("call", ["cox", "glm", "fuse"])
def test_cases_time_and_rates_are_the_sums_of_the_rows(cohort, tmp_path, call, kind):
    options = {} if kind is None else {"weights": "w", "weight_kind": kind}
    if call == "glm":
        fit = ordfuse.glm("died ~ dose", cohort, family="poisson", exposure="days", **options)
    else:
        fit = getattr(ordfuse, call)("Surv(days, died) ~ dose + sex", cohort, **options)
    plain = cohort.groupby("dose", observed=True)[["died", "days"]].sum()
    weighted = cohort[["died", "days"]].mul(cohort["w"], axis=0)
    weighted = weighted.groupby(cohort["dose"], observed=True).sum()
    counted, rated = weighted if kind == "frequency" else plain, weighted if kind else plain
    table = ordfuse.table(fit)
    assert column(table, "Cases").tolist() == counted["died"].tolist()
    assert column(table, "Time at risk").tolist() == counted["days"].tolist()
    rates = 1e5 * rated["died"] / rated["days"]
    np.testing.assert_allclose(column(table, "Rate per 100,000"), rates, atol=0.05)
    assert "units of days" in table.summary()
    assert "year" not in str(table)
    assert ("Counts are unweighted" in table.summary()) == (kind == "sampling")
    fit.save(tmp_path / "model.json")
    assert str(ordfuse.table(ordfuse.load(tmp_path / "model.json"))) == str(table)


def test_time_runs_from_the_entry_and_takes_the_users_name(cohort):
    data = cohort.assign(exit=cohort["age"] + cohort["days"] / 365.25)
    fit = ordfuse.cox("Surv(age, exit, died) ~ dose + strata(sex)", data)
    labels = {"Time at risk": "Person-years", "Cases": "Deaths", "sex": "Sex"}
    table = ordfuse.table(fit, labels=labels)
    years = cohort.groupby("dose", observed=True)["days"].sum() / 365.25
    np.testing.assert_allclose(column(table, "Person-years"), years, atol=0.5)
    assert column(table, "Deaths").sum() == cohort["died"].sum()
    assert "with late entry, stratified by Sex" in table.summary()


def test_trials_and_imputed_tables_count_as_one_table_of_rows(cohort):
    expected = cohort.groupby("dose", observed=True)["died"].agg(["sum", "size"])
    table = ordfuse.table(ordfuse.glm("sum ~ dose", expected.reset_index(), trials="size"))
    assert column(table, "Cases").tolist() == expected["sum"].tolist()
    assert column(table, "Trials").tolist() == expected["size"].tolist()
    imputed = [
        cohort.assign(age=cohort["age"].sample(frac=1, random_state=x).array) for x in (1, 2)
    ]
    table = ordfuse.table(ordfuse.glm("died ~ dose + age", imputed))
    assert column(table, "Cases").tolist() == expected["sum"].tolist()


def test_no_file_has_the_case_of_a_lone_row_without_a_warning(cohort, tmp_path):
    data = cohort.drop(cohort.index[cohort["dose"] == "d"][1:])
    fit = ordfuse.fuse("died ~ dose", data)
    predictive = ordfuse.fuse("died ~ dose", data, select="predictive")
    with pytest.warns(UserWarning, match="One row alone"):
        fit.save(tmp_path / "model.json")
    for merged in (fit.refit, predictive):
        assert "Cases" in str(ordfuse.table(merged))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            merged.save(tmp_path / "model.json")
        assert "totals" not in (tmp_path / "model.json").read_text()


def test_the_trend_of_each_model_is_the_slope_on_the_levels_numbers(cohort):
    data = cohort.assign(
        score=cohort["idle"].cat.codes, y=cohort["y"] + 0.03 * cohort["idle"].cat.codes
    )
    fit = ordfuse.fuse("y ~ idle + dose + age", data, loss="squared", keep={"idle": "all"})
    row = cells(ordfuse.table(fit, predictors=["idle"], adjust={"Crude": []})).loc["p for trend"]
    for model, terms in (("Crude", "score"), ("Adjusted", "score + dose + age")):
        expected = smf.ols(f"y ~ {terms}", data).fit().pvalues["score"]
        assert numbers(row[model].iloc[0])[0] == pytest.approx(expected, abs=0.001)
    assert "trend" not in str(ordfuse.table(fit.refit))


def test_less_adjusted_models_are_fits_to_the_same_rows_and_groups(cohort):
    data = cohort.assign(age=cohort["age"].mask(cohort.index % 9 == 0))
    fit = ordfuse.fuse("died ~ dose + sex + age", data)
    assert fit.groups["dose"] == [["a", "b"], ["c", "d"]]
    table = ordfuse.table(fit, predictors=["dose"], adjust=NESTED)
    rows = data.dropna().assign(high=lambda x: 1 * (x["dose"] > "b"))
    rating = table.rating.query("group == 'c + d'").set_index("model")
    for model, terms in (("Crude", "high"), ("Model 2", "high + sex")):
        peer = smf.logit(f"died ~ {terms}", rows).fit(disp=False)
        found = rating.loc[model, ["effect", "conf_low", "conf_high"]].tolist()
        assert found == pytest.approx([peer.params["high"], *peer.conf_int().loc["high"]], abs=1e-3)
    assert list(cells(table).columns.get_level_values(1)).count("n") == 1
    for words in ("Crude: Unadjusted.", "Model 2: Adjusted for sex.", "Adjusted for sex and age."):
        assert words in table.summary()


@pytest.mark.parametrize("response", ["y", "died", "Surv(days, died)"])
def test_a_doubtful_step_is_as_much_less_sure_in_the_crude_model(cohort, response):
    data, loss = cohort.head(350), {"loss": "squared"} if response == "y" else {}
    fit = ordfuse.fuse(f"{response} ~ dose + sex", data, **loss)
    table = ordfuse.table(fit, predictors=["dose"], adjust={"Crude": [], "All": ["sex"]})
    rows = table.rating.query("predictor == 'dose'").dropna(subset="conf_low")
    rows = rows.groupby("model").first()[["effect", "conf_low", "conf_high"]]
    np.testing.assert_allclose(rows.loc["All"], rows.loc["Fully adjusted"], rtol=1e-6)
    call = {"y": ordfuse.ols, "died": ordfuse.glm}.get(response, ordfuse.cox)
    naive = call(f"{response} ~ dose", fit.transform(data)).effects().iloc[1]
    assert rows.loc["Crude", "effect"] == pytest.approx(naive["effect"])
    assert rows.loc["Crude", "conf_low"] < naive["conf_low"] - 0.01
    assert "its allowance for that choice" in table.summary()


def test_each_predictor_is_crude_on_its_own(cohort):
    fit = ordfuse.ols("y ~ sex * age + dose", cohort)
    table = ordfuse.table(fit, adjust={"Crude": []})
    crude = table.rating.query("model == 'Crude'").dropna(subset="conf_low").set_index("predictor")
    for name in ("sex", "age"):
        expected = smf.ols(f"y ~ {name}", cohort).fit().params.iloc[1]
        assert crude.loc[name, "effect"] == pytest.approx(expected)
    assert "sex:age" not in crude.index
    assert "Each predictor is in a model of its own, unadjusted." in table.summary()


def test_the_footnote_has_words_and_no_formula(cohort):
    fit = ordfuse.fuse("died ~ dose + ns(age, 3) + idle + C(w) * sex", cohort)
    labels = {"age": "age at entry", "w": "household size", "died": "death", "idle": "star sign"}
    text = ordfuse.table(fit, predictors=["dose"], labels=labels).summary()
    assert "Logistic regression for death." in text
    assert (
        "Adjusted for age at entry (as a curve), household size, sex and household size × sex."
        in text
    )
    assert "The selection dropped star sign." in text
    assert "~" not in text


def test_standardised_risks_stand_beside_the_odds_ratios(cohort):
    fit = ordfuse.glm("died ~ dose + age", cohort)
    peer = smf.glm("died ~ dose + age", cohort, family=sm.families.Binomial()).fit()
    risks = [100 * peer.predict(cohort.assign(dose=level)).mean() for level in "abcd"]
    shown = column(ordfuse.table(fit, averages=True), "Standardised risk, % (95% CI)")
    np.testing.assert_allclose(shown, risks, atol=0.05)


def test_the_economists_layout_has_the_coefficients_of_statsmodels(cohort):
    formulas = {"Short": "y ~ sex + w", "Long": "y ~ sex + w + C(firm)"}
    fits = {name: ordfuse.ols(formula, cohort) for name, formula in formulas.items()}
    table = ordfuse.table(fits, layout="economics", labels={"firm": "Firm effects"}, digits=4)
    printed = cells(table).droplevel(1, axis=1)
    for name, formula in formulas.items():
        peer = smf.ols(formula, cohort).fit()
        for label, term in (("male", "sex[T.male]"), ("w", "w")):
            at, p = list(printed.index).index(label), peer.pvalues[term]
            stars = "***" if p < 0.01 else "**" if p < 0.05 else "*" if p < 0.1 else ""
            expected = [f"{peer.params[term]:.4f}{stars}", f"({peer.bse[term]:.4f})"]
            assert printed[name].iloc[at : at + 2].tolist() == expected
        assert printed.loc["R²", name] == f"{peer.rsquared:.3f}"
    assert list(printed.index).count("w") == 1
    assert printed.loc["Firm effects"].tolist() == ["No", "Yes"]
    assert printed.loc["Observations"].tolist() == ["4,000"] * 2


def test_five_models_fit_in_one_table_with_n_once(cohort, tmp_path):
    data = cohort.assign(age=cohort["age"].mask(cohort.index % 9 == 0))
    terms = ["dose", "sex", "age", "w", "idle"]
    formulas = [f"Surv(days, died) ~ {' + '.join(terms[: at + 1])}" for at in range(5)]
    hazards = {f"Model {at}": ordfuse.cox(x, data) for at, x in enumerate(formulas, 1)}
    quantiles = ordfuse.fuse("y ~ dose + sex", data, tau=[0.1, 0.25, 0.5, 0.75, 0.9])
    for table in (ordfuse.table(fits, predictors=["dose"]) for fits in (hazards, quantiles)):
        (word,) = docx.Document(table.save(tmp_path / "table.docx")).tables
        assert [cell.text for cell in word.rows[1].cells].count("n") == 1
        assert table.save(tmp_path / "table.tex").read_text("utf-8").count(r"\toprule") == 1


def test_the_command_line_makes_the_same_tables(cohort, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cohort.to_csv("cohort.csv", index=False)
    data, order = ordfuse.read("cohort.csv"), {"dose": list("abcd")}
    fit = ordfuse.fuse("died ~ dose + sex + age", data, ordinal=order)
    words = ["fuse", "cohort.csv", "died ~ dose + sex + age", "--ordinal", "dose=a,b,c,d"]
    words += [
        "--predictors",
        "dos",
        "--adjust",
        "Crude=",
        "--adjust",
        "Model 2=4",
        "--averages",
        "dose",
    ]
    words += ["--labels", "dose=Dose, mg", "--labels", "Cases=Deaths", "--p-values", "no"]
    assert main([*words, "--save", "a.json", "--output", "a.html"]) == 0
    options = {"labels": {"dose": "Dose, mg", "Cases": "Deaths"}, "p_values": False}
    table = ordfuse.table(fit, predictors=["dose"], adjust=NESTED, averages=True, **options)
    assert capsys.readouterr().out.endswith(f"{table}\n")
    assert (tmp_path / "a.html").read_bytes() == table.save("b.html").read_bytes()
    assert main(["table", "a.json", "a.json", "--headings", "A,B", "--layout", "economics"]) == 0
    table = ordfuse.table({"A": fit, "B": fit}, layout="economics")
    assert capsys.readouterr().out.strip() == str(table)
    assert main(["table", "a.json", "--headings", "A,B"]) == 1


def test_what_cannot_be_shown_is_refused_by_name(cohort, tmp_path):
    fit = ordfuse.fuse("died ~ dose + sex", cohort)
    fit.save(tmp_path / "model.json")
    for other, options, words in [
        (fit, {"adjust": {"Model 2": ["sx"]}}, "no main effect.*Did you mean 'sex'"),
        (fit, {"adjust": ["sex"]}, "by heading"),
        (fit, {"layout": "stata"}, "'economics'"),
        (ordfuse.load(tmp_path / "model.json"), {"adjust": NESTED}, "none of the fitted rows"),
        (ordfuse.fuse("y ~ dose + sex", cohort, select="predictive"), {"adjust": NESTED}, "shrunk"),
        (ordfuse.ols("y ~ 0 + dose + sex", cohort), {"adjust": NESTED}, "an intercept"),
    ]:
        with pytest.raises(OrdfuseError, match=words):
            ordfuse.table(other, **options)
