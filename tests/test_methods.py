"""The methods paragraph says what this fit did, and nothing else."""

import re

import numpy as np
import pandas as pd
import pytest

import ordfuse

ORDINAL = {"step": "sorted", "slope": "sorted", "noise": "sorted"}
FORMULA = "y ~ step + slope + noise + z"


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(1), 3000
    table = pd.DataFrame({name: rng.integers(0, 10, n) for name in ORDINAL})
    table["z"], table["w"] = rng.normal(size=n), rng.uniform(1, 2, n)
    table["area"], table["psu"] = rng.choice(list("abcdef"), n), rng.integers(0, 40, n)
    signal = 1.0 * (table["step"] >= 4) + 0.15 * table["slope"] + 0.5 * table["z"]
    table["y"] = signal + rng.normal(size=n)
    table["tied"], table["yes"] = table["y"].round(), table["y"] > 1
    table["count"] = rng.poisson(table["w"] * np.exp(signal / 2))
    return table


def fit(data, formula=FORMULA, **options):
    return ordfuse.fuse(formula, data, ordinal=ORDINAL, **options)


# Each phrase is said with these options, and is not said of the default fit.
SAID = [
    ({"tau": 0.9}, "the 0.9 quantile of y"),
    ({"tau": [0.25, 0.75]}, "the 0.25 and 0.75 quantiles of y"),
    ({"tau": [0.25, 0.75], "share_groups": True}, "every boundary that any had kept"),
    ({"loss": "squared"}, "by least squares"),
    ({"formula": "yes ~ step + slope + noise"}, "by logistic regression"),
    ({"formula": "count ~ step + slope + noise", "exposure": "w"}, "w as the exposure"),
    ({"formula": "count ~ step + slope + noise", "exposure": "w"}, "allowed for overdispersion"),
    ({"formula": "tied ~ step + slope + noise"}, "Machado and Santos Silva 2005"),
    ({"formula": "y ~ step + slope + noise * z"}, "noise were not merged"),
    ({"formula": f"{FORMULA} + area", "merge_nominal": ["area"]}, "Unordered levels were sorted"),
    ({"bins": {"z": [-1, 0, 1.5]}}, "z (cut at -1, 0 and 1.5)"),
    ({"weights": "w"}, "sampling weights (w)"),
    ({"cluster": "psu"}, "40 clusters"),
    ({"cluster": "psu"}, "allowed for the design"),
    ({"subset": "z > 0"}, "in the subpopulation z > 0"),
    ({"penalty": "scad"}, "Fan and Li 2001"),
    ({"penalty": "lasso"}, "Tibshirani 1996"),
    ({"penalty": "ridge", "loss": "squared"}, "counted the smoothing as error"),
    ({"penalty": "subset", "loss": "squared"}, "best subset"),
    ({"penalty": "group", "loss": "squared"}, "kept or dropped whole"),
    ({"penalty": "adaptive_group", "loss": "squared"}, "Wang and Leng 2008"),
    ({"select": "cv", "loss": "squared"}, "chosen by cross-validation"),
    ({"select": "predictive"}, "no p-values"),
    ({"lam": 0.001}, "λ fixed at 0.001"),
    ({"penalize": "all"}, "selection covered z"),
    ({"inference": "split"}, "split at random"),
    ({"keep": {"noise": [5]}}, "noise be cut below 5"),
    ({"min_rows": 400}, "at least 400 observations"),
    ({"monotone": {"slope": "increasing"}}, "slope was constrained to be increasing"),
    ({"off_scale": {"noise": [9]}}, "9 stood outside the order"),
    ({"se": "kernel"}, "Powell"),
    ({"bins": {"z": "auto"}}, "candidate cuts of z were round numbers near evenly spaced"),
    ({"formula": f"{FORMULA} + psu", "bins": {"psu": "auto"}}, "psu (39 candidate cuts)"),
    ({"formula": f"{FORMULA} + step:slope"}, "Interactions were sought in step × slope"),
    ({"pairs": "auto"}, "corners tried, found none"),
    ({"monotone": {"slope": "auto"}}, "increasing, the direction of its trend"),
    ({"select": "predictive"}, "check loss was smoothed"),
    ({"formula": f"{FORMULA} + area", "select": "predictive"}, "(credibility)"),
]


@pytest.mark.parametrize(("options", "phrase"), SAID, ids=[phrase for _, phrase in SAID])
def test_a_step_is_described_only_if_it_ran(data, tmp_path, options, phrase):
    result = fit(data, **options)
    text = result.methods()
    assert phrase in text
    assert phrase not in fit(data).methods()

    paragraph, _, references = text.partition("\n\n")
    assert "\n" not in paragraph
    cited = set(re.findall(r"(?:\(|; )([A-Z]\w+)[\w ]* (\d{4})(?=[;)])", paragraph))
    assert cited == set(re.findall(r"^(\w+),.*?\((\d{4})\)", references, re.MULTILINE))

    result.save(tmp_path / "fit.json")
    saved = ordfuse.load(tmp_path / "fit.json").methods()
    assert saved.split("The model was fitted with")[0] == text.split("The analysis was done")[0]


@pytest.mark.parametrize(
    ("options", "absent"),
    [
        ({"loss": "squared"}, ["Koenker", "rank-score", "LAD-TD"]),
        ({"select": "predictive"}, ["lasso", "BIC", "Rao", "lack of fit", "refitting"]),
        (
            {
                "formula": "tied ~ step + slope + noise + area",
                "merge_nominal": ["area"],
                "select": "predictive",
            },
            ["lasso", "pilot", "Rao", "Machado", "unmerged", "polynomials", "Hansen", "tested"],
        ),
        ({"select": "predictive", "tau": [0.3, 0.7], "share_groups": True}, ["lasso", "BIC"]),
        ({"select": "predictive", "loss": "squared"}, ["smoothed", "credibility", "corner"]),
        ({"penalty": "ridge", "loss": "squared"}, ["merged by", "Hansen", "polynomials", "BIC"]),
        ({"select": "sic"}, ["shifted", "rank-score", "Chen"]),
        ({"lam": 0.001}, ["shifted", "Chen"]),
        ({"formula": "tied ~ step + slope + noise", "ties": "exact"}, ["Machado"]),
        ({"inference": "split"}, ["was raised"]),
    ],
)
def test_a_step_of_the_default_is_left_out_if_it_did_not_run(data, options, absent):
    text = fit(data, **options).methods()
    assert [phrase for phrase in absent if phrase in text] == []


def test_it_gives_the_rows_the_verdicts_and_the_version(data):
    result = fit(data.assign(z=data["z"].mask(data.index < 7)), loss="squared")
    text = result.methods()
    assert "2,993 observations, and left out 7 with missing values (z 7)" in text
    assert "adjusted for z" in text
    assert "came in steps for step" in text
    assert "not thresholds, for slope" in text
    assert "dropped noise" in text
    assert f"ordfuse {ordfuse.__version__}." in text


def test_a_repair_is_told_without_a_p_value():
    text = ordfuse.fuse(
        "sbp ~ education + income + age + bmi + sex",
        ordfuse.datasets.load("nhefs"),
        bins={"age": [30, 40, 50, 60], "bmi": "who"},
    ).methods()
    assert re.search(r"\d+ boundar\w+ w\w+ added", text)
    assert "lack of fit" not in text


def test_imputed_tables_are_pooled(data):
    long = pd.concat([data.assign(m=m, z=data["z"] + m * data["w"] / 50) for m in (1, 2, 3)])
    text = fit(long, imputation="m", loss="squared").methods()
    assert "3 imputed tables were pooled by Rubin's rules (Rubin 1987)" in text
    assert "3,000 observations" in text


def test_levels_with_one_outcome_and_a_fit_without_intervals(data):
    table = data.assign(yes=data["yes"] & (data["step"] > 0))
    assert "only one outcome" in fit(table, "yes ~ step + slope + noise").methods()
    text = fit(data.assign(yes=1 * data["yes"]), "yes ~ step + slope + noise", tau=0.5).methods()
    assert "No confidence intervals" in text
    assert "Standard errors" not in text


@pytest.mark.parametrize(("select", "rule"), [("auto", "AIC"), ("ebic", "AIC"), ("bic", "BIC")])
def test_a_ridge_names_the_criterion_that_chose_its_size_everywhere(data, select, rule):
    ridge = fit(data, loss="squared", penalty="ridge", select=select)
    assert f"chosen by {rule}." in ridge.methods()
    assert f"chosen by {rule}." in ridge.summary()
    assert ridge.plot("path").axes[1].get_ylabel() == f"{rule} (lower is better)"


def test_a_fit_that_only_lost_an_aliased_column_claims_no_test_of_fit(data):
    twins = data.assign(high=(data["step"] >= 4).astype(int)).eval("again = high")
    orders = {"high": "sorted", "again": "sorted"}
    fused = ordfuse.fuse("y ~ high + again + z", twins, ordinal=orders, loss="squared")
    assert len(fused.coef) == fused.unmerged.coef.count() < len(fused.unmerged.coef)
    assert "tested against the unmerged" not in fused.methods()
    assert "tested against the unmerged" in fit(data).methods()


def test_missing_values_and_corners_are_told(policies):
    text = ordfuse.fuse("claims ~ age * power", policies, bins="auto", loss="poisson").methods()
    assert "Missing values of age formed a level" in text
    assert "kept 1 corner (age under 30 and power 9 or more)" in text
    assert "held power only through corners" in text
    assert "cuts of the corners were taken as given" in text
    assert "dropped power" not in text
