import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.cli import main

GROUPS = {"band": [["a", "b"], ["c", "d"]], "zone": [["p", "q", "r"]]}
MODELS = {
    "claims": ("rate", {"exposure": "years"}),
    "cost": ("mean", {"loss": "gamma"}),
    "paid": ("mean", {"loss": "tweedie", "exposure": "years"}),
    "won": ("odds", {"trials": "tried"}),
}


@pytest.mark.parametrize("response", MODELS)
@pytest.mark.parametrize("more", [{}, {"cluster": "psu", "weights": "w"}, {"inference": "split"}])
def test_the_planted_ratio_is_found(policies, response, more):
    ratio, options = MODELS[response]
    fit = ordfuse.fuse(f"{response} ~ band + zone + x", policies, **options, **more)
    assert fit.groups == GROUPS
    row = fit.group_effects(0.999).iloc[1]
    assert row[f"{ratio}_ratio_low"] < np.exp(0.7) < row[f"{ratio}_ratio_high"] < 2.7
    assert f"{ratio} ratio" in str(fit)


@pytest.mark.parametrize("response", MODELS)
@pytest.mark.parametrize(
    "more",
    [{"select": x} for x in ("cv", "predictive", "aic")]
    + [{"penalty": x} for x in ("lasso", "scad", "subset", "ridge", "group")],
)
def test_every_method_predicts_near_the_truth(policies, response, more):
    fit = ordfuse.fuse(f"{response} ~ band + zone + x", policies, **MODELS[response][1], **more)
    odds = np.exp(0.7 * (policies["band"] > "b") + 0.2 * policies["x"])
    count = odds * policies["years"]
    truth = {"claims": count, "cost": 100 * odds, "paid": 100 * count, "won": odds / (1 + odds)}
    assert np.abs(np.log(fit.predict(policies) / truth[response])).mean() < 0.05


@pytest.mark.parametrize("response", MODELS)
def test_they_are_saved_plotted_and_reported(policies, response, tmp_path):
    formula = f"{response} ~ band + zone + x + ns(age, 3)"
    fit = ordfuse.fuse(formula, policies, **MODELS[response][1])
    fit.save(tmp_path / "fit.json")
    for again in (ordfuse.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        for ask in (lambda x: x.predict(policies, "mean"), lambda x: x.curves()):
            pd.testing.assert_frame_equal(ask(again), ask(fit))
        pd.testing.assert_frame_equal(again.trend_tests(), fit.trend_tests())
    page = fit.report(tmp_path / "fit.html", draws=3).read_text()
    assert "The curves plot" in page
    assert "The staircase plot" in page
    assert "There is no " not in page


def test_a_rate_is_the_events_over_the_time_at_risk(policies):
    fit = ordfuse.glm("claims ~ band", policies, family="poisson", exposure="years")
    totals = policies.groupby("band", observed=True)[["claims", "years"]].sum()
    rates = (totals["claims"] / totals["years"]).to_numpy()
    assert_allclose(fit.effects()["rate_ratio"], rates / rates[0])
    new = pd.DataFrame({"band": list("abcd"), "years": [1, 10, 0, np.nan]})
    assert_allclose(fit.predict(new), rates * new["years"])


def test_a_yes_or_no_gives_risk_ratios(policies):
    table = policies.assign(ill=np.where(policies["claims"] > 2, "yes", "no"))
    risks = (table["ill"] == "yes").groupby(table["band"], observed=True).mean().to_numpy()
    fit = ordfuse.glm("ill ~ band", table, family="poisson")
    assert_allclose(fit.effects()["risk_ratio"], risks / risks[0])


def test_overdispersion_widens_the_default_errors_and_buys_no_groups():
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"band": pd.Categorical(rng.integers(0, 8, 4000), ordered=True)})
    table["claims"] = rng.negative_binomial(0.2, 0.02, 4000)  # 50 times Poisson's variance
    usual, classical = (
        ordfuse.glm("claims ~ band", table, family="poisson", se=se).se
        for se in (None, "classical")
    )
    assert (usual > 5 * classical).all()
    assert ordfuse.fuse("claims ~ band", table, loss="poisson").dropped_out == ["band"]


def test_a_table_of_rates_has_the_estimates_of_its_rows(policies):
    rates = policies.groupby(["band", "zone"], observed=True)[["claims", "years"]].sum()
    fits = [
        ordfuse.fuse("claims ~ band + zone", x, exposure="years")
        for x in (policies, rates.reset_index())
    ]
    assert fits[1].groups == GROUPS
    assert_allclose(fits[0].coef, fits[1].coef)


def test_frequency_weights_are_repeated_rows(policies):
    formula, options = (
        "claims ~ band + ns(age, 3) + scale(x)",
        {"family": "poisson", "exposure": "years"},
    )
    weighted = ordfuse.glm(formula, policies, weights="w", weight_kind="frequency", **options)
    repeated = ordfuse.glm(formula, policies.loc[policies.index.repeat(policies["w"])], **options)
    pd.testing.assert_frame_equal(weighted.tidy(), repeated.tidy(), rtol=1e-8)


@pytest.mark.parametrize("call", [ordfuse.ols, ordfuse.rq])
def test_without_a_link_an_offset_moves_the_response(policies, call):
    fit, moved = call("y ~ band + offset(3 * x)", policies), call("I(y - 3 * x) ~ band", policies)
    pd.testing.assert_frame_equal(fit.tidy(), moved.tidy())
    assert_allclose(fit.residuals, moved.residuals, atol=1e-12)
    ends = ["fit", "lower", "upper"]
    ours, theirs = (x.predict(policies, "observation")[ends] for x in (fit, moved))
    assert_allclose(ours, theirs.add(3 * policies["x"], axis=0), atol=1e-9)


def test_a_level_without_events_is_merged_or_named(policies):
    table = policies.assign(claims=policies["claims"] * (policies["band"] != "d"))
    few = pd.concat([table[table["band"] != "d"], table[table["band"] == "d"].head(2)])
    fit = ordfuse.fuse("claims ~ band", few, exposure="years")
    assert fit.groups["band"] == GROUPS["band"]
    assert np.isfinite(fit.group_effects()["conf_low"]).all()
    named = "claims has no events where band = 'd'"
    assert named in ordfuse.fuse("claims ~ band", table, exposure="years").summary()
    with pytest.raises(OrdfuseError, match=named):
        ordfuse.glm("claims ~ band", table, exposure="years", family="poisson")


@pytest.mark.parametrize(
    ("formula", "options", "changed", "message"),
    [
        ("claims ~ x", {"family": "poisson"}, {"claims": -1}, "'claims' is negative in 1 row"),
        ("cost ~ x", {"family": "gamma"}, {"cost": 0}, "'cost' is 0 or negative in 1 row"),
        ("claims ~ x", {"family": "poisson", "exposure": "years"}, {"years": -1}, "is negative"),
        ("w ~ x", {"family": "poisson", "exposure": "years"}, {"years": 0}, "'years' is 0, and"),
        ("w ~ offset(log(years))", {"family": "poisson"}, {"years": 0}, "log.years. is infinite"),
        ("won ~ x", {"trials": "tried"}, {"won": 99}, "'tried' is below 'won' in 1 row"),
        ("I(won / tried) ~ x", {"trials": "tried"}, {}, "Give counts, and not shares"),
        ("won ~ x", {}, {}, r"cbind\(won, failures\)"),
        ("claims ~ x", {"exposure": "years"}, {}, "family='poisson'"),
        ("won ~ x", {"trials": "tried", "family": "gamma"}, {}, "in a logistic model"),
        ("cbind(won, w) ~ x", {"trials": "tried"}, {}, "leave trials out"),
        ("I(x > 0) ~ x", {}, {}, "Separation: the predictors give"),
        ("I(0 * w) ~ x", {"family": "poisson"}, {}, "has no events"),
        ("w ~ x:offset(x)", {"family": "poisson"}, {}, "cannot be in an interaction"),
    ],
)
def test_bad_input_is_named(policies, formula, options, changed, message):
    for name, value in changed.items():
        policies.loc[0, name] = value
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.glm(formula, policies, **options)


def test_the_command_line_fits_saves_and_scores_rates(policies, tmp_path, capsys):
    file, model = str(tmp_path / "policies.csv"), str(tmp_path / "model.json")
    policies.to_csv(file, index=False)
    formula = "claims ~ band + ns(age, 3)"
    words = ["--family", "poisson", "--exposure", "years", "--ordinal", "band=a,b,c,d", "--effects"]
    assert main(["glm", file, formula, *words, "--json", "--save", model]) == 0
    fit = ordfuse.glm(formula, policies, family="poisson", exposure="years")
    (trend,) = json.loads(capsys.readouterr().out)["trend_tests"]
    assert trend["rate_ratio"] == pytest.approx(fit.trend_tests()["rate_ratio"].item())
    assert main(["predict", model, file, "--json"]) == 0
    scored = json.loads(capsys.readouterr().out)["predictions"]
    assert_allclose([row["fit"] for row in scored], fit.fitted)
