"""Conditions are true, false or unknown, and may compare ordered levels."""

import html
import json
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from test_grammar import in_r, random_text

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.cli import main
from ordfuse.model import apply

HEALTH = ["Poor", "Fair", "Good", "Excellent"]
RAISED = "sbp >= 140 | meds == 1"


@pytest.fixture
def patients():
    sbp = [150, 145, 160, None, None, 120, 170, None, None, 110, 100]
    meds = [0, 0, 1, 1, 1, 0, 0, 1, 0, None, 0]
    return pd.DataFrame({"sbp": sbp, "meds": meds, "y": 2.0 ** np.arange(11)}, dtype=float)


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    rank = np.digitize(x + rng.normal(size=400), [-1, 0, 1]) + 1
    health = pd.Categorical.from_codes(rank - 1, HEALTH, ordered=True)
    return pd.DataFrame({"health": health, "rank": rank, "x": x, "y": rank + rng.normal(size=400)})


def test_a_subset_keeps_missing_or_true_and_counts_the_unknown(patients, tmp_path, capsys):
    fit = ordfuse.ols("y ~ 1", patients, subset=RAISED)
    assert fit.fitted.index.tolist() == [0, 1, 2, 3, 4, 6, 7]
    assert "2 rows left out for missing values: sbp 1, meds 1." in fit.spec.notes()
    described = ordfuse.table_one(patients, subset=RAISED)
    assert described.sizes == {"all": 7}
    assert "1 row without sbp did not count." in described.notes
    assert ordfuse.ols("y ~ 1", patients, subset="!(sbp >= 140 & meds == 1)").nobs == 7
    patients.to_csv(file := tmp_path / "patients.csv", index=False)
    assert main(["ols", str(file), "y ~ 1", "--subset", RAISED, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows_left_out"] == 2


@pytest.mark.parametrize(
    "formula",
    ["y ~ I({})", "y ~ offset(3 * ({}))", "I({}) ~ y", "y ~ 0 + poly(y0 * ({}), 1)"],
)
def test_a_row_is_missing_only_if_a_value_is(patients, formula):
    patients["y0"] = np.arange(11.0)
    known = patients.assign(raised=[1, 1, 1, 1, 1, 0, 1, 1, None, None, 0])
    fit, expected = (ordfuse.ols(formula.format(x), known) for x in (RAISED, "raised"))
    assert (fit.nobs, fit.spec.dropped_rows) == (9, 2)
    assert_allclose(fit.coef, expected.coef)
    assert_allclose(fit.predict(known), expected.predict(known))


def test_a_gap_still_costs_its_row_where_the_column_is_needed_itself(patients):
    assert ordfuse.ols(f"y ~ I({RAISED}) + sbp", patients).nobs == 6
    assert ordfuse.ols(f"y ~ I({RAISED})", patients, weights="sbp").nobs == 6


def test_compare_and_transform_keep_missing_or_true(people):
    people["gappy"] = people["x"].where(people["y"] < 3)
    condition = "gappy > 0 | y >= 3"
    compared = ordfuse.compare("x ~ health", people, subset=condition, repeats=1, folds=2)
    assert compared.nobs == ((people["x"] > 0) | (people["y"] >= 3)).sum()
    term = f"I(2 * ({condition}))"
    fit = ordfuse.fuse(f"rank ~ {term}", people, ordinal=[term])
    assert fit.transform(people)[term].notna().all()


def test_what_is_undefined_is_refused_unless_the_other_side_decides(people):
    assert ordfuse.ols("y ~ 1", people, subset="x > 0 & log(x) < 9").nobs == (people.x > 0).sum()
    with pytest.raises(OrdfuseError, match="undefined"):
        ordfuse.ols("y ~ I(log(x) > 0)", people)


@pytest.mark.r("jsonlite")
def test_random_conditions_with_gaps_give_rs_rows_and_values():
    rng, rows = random.Random(1), 24
    values = {name: [rng.choice([None, -1, 0, 1, 2]) for _ in range(rows)] for name in "ab"}
    values["h"] = [rng.choice([None, *HEALTH]) for _ in range(rows)]
    table = pd.DataFrame(values).assign(y=1.0)
    leaves = ["a", "b", "(a > 0)", "(b == 1)", "(a < b)", "(a + b >= 1)", "(pmax(a, b) > 1)"]
    leaves += ['(h >= "Fair")', '("Good" > h)', '(h != "Poor")', '(h %in% c("Poor", "Good"))']
    leaves += ["(a %in% c(-1, 2))", "(a * b %in% 0:1)", "(a^b > 0)", "TRUE", "FALSE"]
    parts = (leaves, [*"&|&|&|", "=="], "!", ["", "", "!"])
    texts = [f"!({random_text(rng, rng.randint(2, 5), *parts)})" for _ in range(300)]
    columns = {x: f"c({json.dumps(y)[1:-1].replace('null', 'NA')})" for x, y in values.items()}
    data = "list(a = {a}, b = {b}, h = ordered({h}, c{0}))".format(tuple(HEALTH), **columns)
    options, compared = {"ordinal": {"h": HEALTH}}, 0
    for text, theirs in in_r(f"function(text) as.double(eval(str2lang(text), {data}))", texts):
        if theirs is None or len(theirs) < rows or 1 not in theirs:
            continue
        theirs, own = np.array(theirs, dtype=float), options if ">" in text else {}
        fit = ordfuse.ols("y ~ 1", table, subset=text, **own)
        assert fit.fitted.index.tolist() == np.flatnonzero(theirs == 1).tolist(), text
        assert fit.spec.dropped_rows == np.isnan(theirs).sum(), text
        own = options if 'h >= "' in text or '" > h' in text else {}
        fit = ordfuse.ols(f"y ~ offset({text})", table, **own)
        assert fit.spec.dropped_rows == np.isnan(theirs).sum(), text
        assert_allclose(fit.predict(table) - fit.coef.iloc[0], theirs, atol=1e-12, err_msg=text)
        compared += 1
    assert compared > 150


def test_the_summary_says_that_a_missing_value_is_in_no_list(people):
    people.loc[:4, "health"] = None
    fit = ordfuse.glm('I(health %in% c("Poor", "Fair")) ~ x', people)
    assert fit.nobs == 400
    assert "health is missing in 5 fitted rows, where %in% is false" in fit.spec.notes()[0]
    assert ordfuse.glm('I(health == "Poor" | health == "Fair") ~ x', people).nobs == 395


@pytest.fixture(params=["categorical", "option"])
def ordered(request, people):
    """The table and the options that give health its order."""
    if request.param == "categorical":
        return people, {}
    return people.astype({"health": str}), {"ordinal": {"health": HEALTH}}


def test_an_ordered_response_is_fitted_on_its_levels_numbers(ordered):
    table, options = ordered
    fit = ordfuse.rq("health ~ x", table, tau=0.3, **options)
    assert_allclose(fit.coef, ordfuse.rq("rank ~ x", table, tau=0.3).coef)
    assert "Poor = 1, Fair = 2, Good = 3, Excellent = 4" in " ".join(str(fit).split())
    fused, expected = (
        ordfuse.fuse(f"{name} ~ x", table, bins={"x": [-1, 0, 1]}, **options)
        for name in ("health", "rank")
    )
    assert_allclose(fused.coef, expected.coef)
    two = ordfuse.glm("health ~ x", table, subset="rank <= 2", **options)
    assert two.spec.event == "Fair"


@pytest.mark.parametrize(
    ("condition", "by_rank"),
    [
        ('health >= "Fair"', "rank >= 2"),
        ("'Good' > health", "rank < 3"),
        ('health %in% c("Poor", "Good")', "rank == 1 | rank == 3"),
        ('health %in% c("Poor", "Fair") & health <= "Good"', "rank <= 2"),
        ('!health %in% ["Fair"] & health < "Excellent"', "rank %in% c(1, 3)"),
    ],
)
def test_levels_are_compared_by_their_order(ordered, condition, by_rank, tmp_path):
    table, options = ordered
    for call, formula in [(ordfuse.glm, "I({}) ~ x"), (ordfuse.ols, "y ~ I({})")]:
        fit = call(formula.format(condition), table, **options)
        expected = call(formula.format(by_rank), table)
        assert_allclose(fit.coef, expected.coef)
    fit.save(tmp_path / "model.json")
    backwards = pd.Categorical(table["health"], HEALTH[::-1], ordered=True)
    for model in (ordfuse.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        for health in (backwards, table["health"].astype(str)):
            assert_allclose(model.predict({"health": health}), expected.fitted)
    inside = ordfuse.ols("y ~ x", table, subset=condition, **options)
    assert_allclose(inside.coef, ordfuse.ols("y ~ x", table, subset=by_rank).coef)


def test_a_level_off_the_scale_is_neither_above_nor_below(people):
    people["health"] = people["health"].cat.add_categories("Refused")
    people.loc[:9, "health"] = "Refused"
    aside = {"off_scale": {"health": ["Refused"]}}
    for formula in ("health ~ x", 'y ~ I(health > "Fair")'):
        fit = ordfuse.rq(formula, people, **aside)
        assert (fit.nobs, fit.spec.dropped) == (390, {"health": 10})
    with pytest.raises(OrdfuseError, match=r"no place.*'Refused'.*unseen='nan'"):
        fit.predict(people)
    assert fit.predict(people, unseen="nan").isna().sum() == 10
    assert apply(fit.spec, people, "nan").unseen["health"].sum() == 10
    inside = ordfuse.rq("y ~ health", people, subset='health > "Poor"', **aside)
    assert inside.nobs == (people["rank"][10:] > 1).sum()


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ('I(text > "Fair")', "'text' are compared by order, and have none.*ordinal"),
        ('I(health > "Fiar")', "no level 'Fiar'. Did you mean 'Fair'"),
        ('I(x > "1")', "without quotes"),
        ("I(health %in% c(Poor, Fair))", "labels in quotes"),
        ("I(x == c(1, 2))", "only follow %in%"),
    ],
)
def test_a_comparison_without_a_meaning_is_refused(people, term, message):
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.ols(f"y ~ {term}", people.assign(text=people["health"].astype(str)))


@pytest.mark.r("quantreg")
def test_crosscheck_solves_the_same_conditions(people):
    people["gappy"] = people["x"].where(people["y"] < 3)
    for formula in (
        "health ~ x + I(gappy > 0 | y >= 3)",
        'y ~ I(health >= "Good") + I(health %in% c("Poor", "Good")) + I(round(x) %in% -1:0)',
    ):
        assert ordfuse.crosscheck(ordfuse.rq(formula, people)).ok


def test_table_one_and_the_recipe_know_the_order(ordered, tmp_path):
    table, options = ordered
    options["subset"] = 'health >= "Good"'
    assert ordfuse.table_one(table, **options).sizes == {"all": (table["rank"] >= 3).sum()}
    fit = ordfuse.ols("y ~ ns(x, 2)", table, reference={"x": 1}, **options)
    page = html.unescape(fit.report(tmp_path / "report.html").read_text())
    assert f"ordinal={{'health': {HEALTH}}}" in page
    assert "reference={'ns(x, 2)': 1.0}" in page
