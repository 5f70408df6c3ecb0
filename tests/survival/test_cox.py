"""Cox's model against its definition and its invariances, with bad input and in saved files."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.cli import main

FORMULA = "Surv(days, died) ~ grade + x"
TRUE_GROUPS = [["a", "b"], ["c", "d", "e"]]


def cohort(seed=0, rows=1500, step=0.8):
    rng = np.random.default_rng(seed)
    grade, x, site = rng.integers(0, 5, rows), rng.normal(size=rows), rng.integers(0, 3, rows)
    death = 300 * rng.exponential(size=rows) / np.exp(step * (grade > 1) + 0.4 * x + site / 3)
    lost = rng.uniform(0, 600, rows)
    table = pd.DataFrame({"days": np.minimum(death, lost), "died": 1 * (death < lost), "x": x})
    table["grade"] = pd.Categorical.from_codes(grade, list("abcde"), ordered=True)
    table["entry"] = table["days"] * rng.random(rows) * (rng.random(rows) < 0.3)
    psu = rng.integers(0, 40, rows)
    return table.assign(site=site, psu=psu, stratum=psu // 4, w=rng.uniform(1, 3, rows))


def efron(coef, x, table):
    """Minus the log partial likelihood, one event at a time."""
    risk, total = np.exp(x @ coef), 0.0
    entry, days, died, site = (table[name].to_numpy() for name in ("entry", "days", "died", "site"))
    for stratum, time in set(zip(site[died == 1], days[died == 1], strict=True)):
        at_risk = (site == stratum) & (entry < time) & (days >= time)
        dying = risk[at_risk & (days == time) & (died == 1)]
        left = risk[at_risk].sum() - dying.sum() * np.arange(len(dying)) / len(dying)
        total += np.log(left).sum() - np.log(dying).sum()
    return total


@pytest.mark.parametrize("seed", range(4))
def test_the_estimate_maximises_efrons_likelihood(seed):
    table = cohort(seed, 120)
    table = table.assign(days=np.ceil(table["days"] / 40), entry=np.floor(table["entry"] / 40))
    fit = ordfuse.cox("Surv(entry, days, died) ~ x + w + strata(site)", table)
    best = optimize.minimize(efron, np.zeros(2), (table[["x", "w"]].to_numpy(), table))
    assert_allclose(fit.coef, best.x, atol=1e-5)
    assert fit.glance()["log_likelihood"][0] == pytest.approx(-best.fun)


def test_nothing_depends_on_units_shifts_or_the_order_of_rows():
    table = cohort()
    other = table.assign(days=table["days"] * 1e-9, x=table["x"] + 2e5).sample(frac=1)
    first, second = (ordfuse.cox(FORMULA, each) for each in (table, other))
    assert_allclose(first.tidy().iloc[:, 1:], second.tidy().iloc[:, 1:], rtol=1e-6)
    assert_allclose(first.predict(table, time=99), second.predict(time=99e-9).sort_index(), 1e-6)


def test_cutting_each_follow_up_in_two_changes_nothing():
    table = cohort().assign(entry=0.0)
    early = table.assign(days=table["days"] / 2, died=0)
    split = pd.concat([early, table.assign(entry=early["days"])])
    fit = ordfuse.cox("Surv(entry, days, died) ~ grade + x", split)
    assert_allclose(fit.tidy().iloc[:, 1:], ordfuse.cox(FORMULA, table).tidy().iloc[:, 1:], 1e-7)


@pytest.mark.parametrize("se", ["classical", "HC0"])
def test_frequency_weights_are_repeated_rows(se):
    table = cohort(rows=300).assign(count=lambda rows: rows.index % 4)
    counted = ordfuse.cox(FORMULA, table, weights="count", weight_kind="frequency", se=se)
    repeated = ordfuse.cox(FORMULA, table.loc[table.index.repeat(table["count"])], se=se)
    for view in (
        lambda fit: fit.tidy().iloc[:, 1:],
        lambda fit: fit.glance(),
        lambda fit: fit.diagnostics().tests["statistic"],
        lambda fit: fit.averages("grade", time=100).iloc[:, 1:],
    ):
        assert_allclose(view(counted), view(repeated), rtol=1e-7)


@pytest.mark.parametrize(
    "coding", [{0: 1, 1: 2}, {0: False, 1: True}, {0: "No", 1: "YES"}, {0: 0.0, 1: 1.0}], ids=str
)
def test_each_coding_of_the_event_gives_one_fit(coding):
    table = cohort()
    fit = ordfuse.cox(FORMULA, table.assign(died=table["died"].map(coding)))
    assert_allclose(fit.coef, ordfuse.cox(FORMULA, table).coef)


def test_a_subset_does_not_change_what_1_means():
    table = cohort().assign(died=lambda rows: rows["died"] + 1)
    with pytest.raises(OrdfuseError, match="no events"):
        ordfuse.cox(FORMULA, table.assign(alive=table["died"] == 1), subset="alive")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Surv(days - 9, died) ~ x", {}, "time 'days - 9' is negative"),
        ("Surv(days, entry, died) ~ x", {}, "exit 'entry' comes before the entry 'days'"),
        ("Surv(days, site) ~ x", {}, r"has 0, 1, 2. .* Surv\(time, site == 2\)"),
        ("Surv(days, 2 * died) ~ x", {}, "must be 0 or 1, 1 or 2"),
        ("Surv(days, grade) ~ x", {}, "grade == 'e'"),
        ("Surv(days, died > 1) ~ x", {}, "no events"),
        ("Surv(days) ~ x", {}, r"Write Surv\(time, event\)"),
        ("Surv(days, died, type = 'left') ~ x", {}, "censoring on the right"),
        ("died ~ x", {}, "needs times"),
        ("Surv(days, died) ~ strata(site)", {}, "needs a predictor"),
        ("Surv(days, died) ~ x * strata(site)", {}, r"x:s \+ strata\(s\)"),
        ("Surv(days, died) ~ log(days)", {}, "without fail"),
        ("Surv(days, died) ~ x + I(days > 99)", {}, "first or last in the order of events"),
        (FORMULA, {"se": "HC3"}, "HC0"),
    ],
)
def test_bad_input_is_named(formula, options, message):
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.cox(formula, cohort(rows=200), **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: ordfuse.glm(FORMULA, table), "Use cox"),
        (lambda table: ordfuse.ols("x ~ strata(site)", table), "is for Cox's model"),
        (lambda table: ordfuse.fuse(FORMULA, table, exposure="w"), "time at risk"),
        (lambda table: ordfuse.fuse(FORMULA, table, select="predictive"), "as counts"),
        (lambda table: ordfuse.compare(FORMULA, table), "as counts"),
        (lambda table: ordfuse.cox(FORMULA, table).validate(table), "censored time"),
        (lambda table: ordfuse.cox(FORMULA, table).averages("grade"), "Give time"),
        (lambda table: ordfuse.cox(FORMULA, table).predict(time=1e4), "beyond the follow-up"),
        (lambda table: ordfuse.ols("x ~ w", table).predict(time=1), "is for Cox's model"),
    ],
)
def test_what_does_not_apply_is_refused(call, message):
    with pytest.raises(OrdfuseError, match=message):
        call(cohort(rows=200))


def test_rows_without_time_at_risk_are_counted():
    table = cohort()
    table.loc[:2, "entry"] = table["days"]
    fit = ordfuse.cox("Surv(entry, days, died) ~ x", table)
    assert fit.nobs == len(table) - 3 and "3 rows left out with an exit at the entry" in str(fit)


def test_what_the_baseline_absorbs_is_aliased():
    table = cohort().assign(twice=lambda rows: 2 * rows["x"] + rows["site"])
    fit = ordfuse.cox("Surv(days, died) ~ x + twice + site + strata(site)", table)
    alone = ordfuse.cox("Surv(days, died) ~ x + strata(site)", table)
    assert_allclose(
        [fit.coef, fit.se], [[x.iloc[0], np.nan, np.nan] for x in (alone.coef, alone.se)]
    )
    assert_allclose(fit.diagnostics().tests["p_value"], alone.diagnostics().tests["p_value"])


@pytest.mark.parametrize("level", ["a", "c", "e"])
def test_a_level_without_events_is_named_or_joined(level):
    table = cohort()
    table.loc[table["grade"] == level, "died"] = 0
    with pytest.raises(OrdfuseError, match=f"no events where grade = '{level}'"):
        ordfuse.cox(FORMULA, table)
    fit = ordfuse.fuse(FORMULA, table)
    assert [level] not in fit.groups["grade"] and np.isfinite(fit.se).all()
    assert fit.unmerged.effects()["effect"].isna().sum() == 1 and "joined" in fit.methods()


def test_a_level_whose_rows_die_first_leaves_the_other_intervals():
    table = cohort()
    table["grade"] = table["grade"].cat.add_categories("f")
    table.loc[table.query("died == 1")["days"].nsmallest(2).index, "grade"] = "f"
    fit = ordfuse.fuse(FORMULA, table)
    assert fit.groups["grade"] == [["a", "b"], ["c", "d", "e", "f"]] and np.isfinite(fit.se).all()


def test_a_wild_value_is_no_separation():
    table = cohort()
    wild = table.query("died == 0").index[:1]
    fit = ordfuse.cox(FORMULA, table.assign(x=table["x"].mask(table.index.isin(wild), -1e5)))
    assert_allclose(fit.coef, ordfuse.cox(FORMULA, table.drop(wild)).coef, rtol=1e-6)


DESIGN = {"weights": "w", "strata": "stratum", "cluster": "psu"}


@pytest.mark.parametrize(
    "options",
    [
        {},
        DESIGN,
        {"monotone": {"grade": "auto"}},
        {"pairs": "auto"},
        {"select": "cv", "penalty": "scad"},
        {"penalty": "subset"},
        {"inference": "split"},
        {"merge_nominal": ["grade"]},
    ],
    ids=str,
)
def test_fuse_finds_the_groups_and_refits_them(options):
    table = cohort(rows=3000)
    fit = ordfuse.fuse("Surv(entry, days, died) ~ grade + x + strata(site)", table, **options)
    assert [sorted(group) for group in fit.groups["grade"]] == TRUE_GROUPS or "select" in options
    if "inference" not in options:
        same = {name: options[name] for name in DESIGN if name in options}
        refit = ordfuse.cox(fit.spec.formula, fit.transform(table), **same)
        assert_allclose(fit.coef, refit.coef, rtol=1e-7)


def test_the_penalised_fit_minimises_its_objective():
    table = cohort(rows=150)
    fit = ordfuse.fuse("Surv(entry, days, died) ~ grade + strata(site)", table, lam=0.003).penalized
    steps = 1.0 * (table["grade"].cat.codes.to_numpy()[:, None] > np.arange(4))

    def objective(coef):
        return efron(coef, steps, table) / len(table) + fit.lam * fit.weights @ np.abs(coef)

    for nudge in 1e-4 * np.vstack([np.eye(4), -np.eye(4)]):
        assert objective(fit.coef.to_numpy() + nudge) > objective(fit.coef.to_numpy())


def test_a_threshold_of_a_number_and_a_corner_are_found():
    table = cohort(rows=6000, step=0)
    table["days"] /= np.exp(0.7 * (table["w"] >= 2) * (1 + (table["grade"] >= "d")))
    table["died"] = 1
    fit = ordfuse.fuse("Surv(days, died) ~ w * grade + x", table, bins={"w": "auto"})
    assert [term.name for term in fit.record.corners] == ["w 2 or more and grade d or above"]


def test_a_model_from_which_everything_drops_out_still_answers(tmp_path):
    table = cohort(step=0)
    fit = ordfuse.fuse("Surv(days, died) ~ grade", table)
    assert fit.dropped_out == ["grade"] and fit.tidy().empty and "grade" in str(fit)
    at_risk = (
        table["days"].to_numpy()[:, None] >= table.query("died == 1 and days <= 99")["days"].values
    ).sum(0)
    nelson_aalen = -np.expm1(-(1 / at_risk).sum())
    assert_allclose(fit.predict(table, time=99), nelson_aalen)
    fit.save(tmp_path / "model.json")
    assert str(ordfuse.load(tmp_path / "model.json")) == str(fit)
    assert fit.report(tmp_path / "report.html").exists() and str(ordfuse.table(fit))


def test_imputed_tables_are_pooled_by_rubins_rules():
    tables = [cohort().assign(x=lambda d, k=k: d["x"] + np.sin(k * d.index) / 3) for k in (1, 2, 3)]
    fit, each = ordfuse.cox(FORMULA, tables), [ordfuse.cox(FORMULA, table) for table in tables]
    coef = np.array([x.coef for x in each])
    assert_allclose(fit.coef, coef.mean(axis=0))
    within = np.mean([x.se**2 for x in each], axis=0)
    assert_allclose(fit.se**2, within + coef.var(axis=0, ddof=1) * 4 / 3)
    logs = np.mean([np.log(-np.log1p(-x.predict(tables[0], time=99))) for x in each], axis=0)
    assert_allclose(fit.predict(tables[0], time=99), -np.expm1(-np.exp(logs)))
    assert ordfuse.fuse(FORMULA, tables).groups["grade"] == TRUE_GROUPS


def test_standardised_risks_have_the_jackknifes_errors():
    table, formula = cohort(rows=4000), "Surv(entry, days, died) ~ grade + x + strata(site)"
    table["psu"] = table.index % 200

    def risks(rows):
        return ordfuse.cox(formula, rows, weights="w", cluster="psu").averages("grade", time=120)

    found, fit = risks(table), ordfuse.cox(formula, table, weights="w")
    by_row = (fit.predict(table.assign(grade=level), time=120) for level in "abcde")
    assert_allclose(found["average"], [np.average(x, weights=table["w"]) for x in by_row])
    left_out = [risks(table[table["psu"] != x])[["average", "difference"]] for x in range(200)]
    errors = np.sqrt(199 * np.var(left_out, axis=0)).T * 2 * stats.t.ppf(0.975, 199)
    odds = special.logit(found["conf_high"]) - special.logit(found["conf_low"])
    assert_allclose(odds * found["average"] * (1 - found["average"]), errors[0], rtol=0.02)
    assert_allclose(found["difference_high"] - found["difference_low"], errors[1], rtol=0.02)


def test_the_survival_curves_are_the_standardised_risks():
    fit = ordfuse.fuse("Surv(days, died) ~ grade + x + strata(site)", cohort(), weights="w")
    curves = [line.get_xydata()[60] for line in fit.plot("survival").drawn("curve")]
    times, surviving = np.transpose(curves)
    assert_allclose(1 - surviving, fit.averages("grade", time=times[0])["average"])


def test_hazards_that_cross_are_a_finding_and_proportional_ones_are_not():
    table = cohort()
    formula = "Surv(days, died) ~ x + grade + strata(site)"
    assert not ordfuse.cox(formula, table).findings()
    table["days"] = np.where(table["grade"] > "b", 100 * (table["days"] / 100) ** 3, table["days"])
    for options in ({}, DESIGN):
        assert "'grade' change with time" in str(
            ordfuse.cox(formula, table, **options).findings()[0]
        )


@pytest.mark.parametrize("call", [ordfuse.cox, ordfuse.fuse])
def test_a_saved_model_has_no_rows_time_and_nearly_the_same_risks(call, tmp_path):
    table = cohort()
    fit = call("Surv(entry, days, died) ~ grade + x + strata(site)", table)
    fit.save(path := tmp_path / "model.json")
    numbers = []
    json.loads(path.read_text(), parse_float=lambda text: numbers.append(float(text)))
    assert not np.isin(numbers, table["days"]).any()
    loaded = ordfuse.load(path)
    for stratum, baseline in enumerate(loaded.record.on_all_rows.baselines):
        events = table.query(f"died == 1 and site == {stratum}")["days"]
        assert not set(np.histogram(events, baseline.times)[0]) & {1, 2, 3, 4}
    assert_allclose(loaded.predict(table, time=100), fit.predict(time=100), atol=0.01)
    assert_allclose(loaded.predict(table), fit.predict())
    assert_allclose(pickle.loads(pickle.dumps(fit)).predict(time=100), fit.predict(time=100))


def test_a_saved_model_is_exact_at_times_that_many_share(tmp_path):
    table = cohort().assign(days=lambda rows: np.ceil(rows["days"] / 91.3125) * 91.3125)
    (fit := ordfuse.cox(FORMULA, table)).save(tmp_path / "model.json")
    loaded = ordfuse.load(tmp_path / "model.json")
    for time in (365.25, 365, 200):
        assert_allclose(loaded.predict(table, time=time), fit.predict(time=time))


def test_a_new_row_needs_a_known_stratum_only_for_a_risk():
    table = cohort()
    fit, new = ordfuse.cox("Surv(days, died) ~ x + strata(site)", table), table[:3]
    assert_allclose(fit.predict(new[["x"]]), np.exp(fit.coef["x"] * new["x"]))
    new = new.assign(site=[1, 7, np.nan])
    with pytest.raises(OrdfuseError, match="no baseline"):
        fit.predict(new, time=50)
    assert list(fit.predict(new, time=50, unseen="nan").isna()) == [False, True, True]


def test_risks_by_a_time_reach_the_table_and_the_command_line(tmp_path, capsys):
    table, file = cohort(), str(tmp_path / "a.csv")
    table.to_csv(file, index=False)
    risks = ordfuse.cox(FORMULA, table).averages("grade", time=100)["average"]
    words = ["cox", file, FORMULA, "--averages", "grade", "--time", "100"]
    assert main([*words, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["averages"]["grade"]
    assert_allclose([row["average"] for row in found], risks)
    assert main([*words, "--predictors", "grade"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert f"{100 * risks[0]:.1f} (" in printed and "predicted risk of died" in printed


def test_the_command_line_fits_saves_and_predicts(tmp_path, capsys):
    table, formula = cohort(), "Surv(days, died) ~ x + strata(site)"
    file, model, report = (str(tmp_path / name) for name in ("a.csv", "a.json", "a.html"))
    table.to_csv(file, index=False)
    assert main(["cox", file, formula, "--save", model, "--report", report]) == 0
    assert "hazard ratio" in capsys.readouterr().out
    assert main(["predict", model, file, "--time", "100", "--output", str(tmp_path / "b.csv")]) == 0
    exact = ordfuse.cox(formula, table).predict(time=100)
    assert_allclose(pd.read_csv(tmp_path / "b.csv")["fit"], exact, atol=0.01)
