"""The engine against quantreg, rqPen, lm and glm, through `ordfuse.crosscheck`."""

import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import ordfuse
from ordfuse.crosschecking import r_process
from ordfuse.model.formula.expression import FUNCTIONS

needs_r = pytest.mark.r("quantreg")
CONFIRMED = {"agrees", "same optimum at another vertex"}

# Each table's formula and bins. Engel and stackloss have no ordinals but those cut from numbers.
TABLES = {
    "engel": ("foodexp ~ income + log(income)", {"income": [500, 750, 1000, 1500]}),
    "stackloss": ("stack.loss ~ .", {"Air.Flow": [55, 60, 70]}),
    "rent": ("rentm ~ decade + rooms + quality + size_class + warm + C(area)", {}),
    "nhanes": ("sbp ~ education + income + age + bmi + sex", {"age": [40, 60], "bmi": "who"}),
    "affairs": ("affairs ~ age + yearsmarried + religiousness + occupation + rating", {}),
    "icf_cwp": ("phcs ~ .", {}),
}


@pytest.fixture(autouse=True)
def rpy2_where_r_is_needed(request, unavailable):
    if request.node.get_closest_marker("r") and find_spec("rpy2") is None:
        unavailable("needs rpy2, which `make test` installs where it finds or can install R 4.5")


def assert_confirmed(fit):
    """Every peer that is installed reaches our objective, to 1e-8. Only rqPen may be missing."""
    result = ordfuse.crosscheck(fit)
    table = result.table
    ran = table[(table["peer"] != "rqPen::rq.pen") | (table["verdict"] != "not installed")]
    assert result.ok and set(ran["verdict"]) <= CONFIRMED, table.to_string()
    np.testing.assert_allclose(ran["objective"], ran["peer_objective"], rtol=1e-8)
    return table


def random_table(seed, rows=300):
    rng = np.random.default_rng(seed)
    grade, size = rng.integers(0, 5, rows), rng.integers(0, 4, rows)
    table = pd.DataFrame(
        {
            "grade": pd.Categorical.from_codes(grade, list("edcba"), ordered=True),
            "size": pd.Categorical(10 * size, [0, 5, 10, 20, 30], ordered=True),
            "town": rng.choice(["北京", "x'); stop('", "a b", "NA"], rows),
            "x": rng.normal(size=rows),
            "w": rng.integers(0, 4, rows),
        }
    )
    y = 2 * (grade > 2) - (size > 0) + table["x"] + rng.standard_t(3, rows)
    return table.assign(y=y.round() if seed % 2 else y)


@needs_r
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("tau", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("name", TABLES)
def test_real_tables(workloads, name, tau, weighted):
    formula, bins = TABLES[name]
    table, options = workloads.real(name), {"tau": tau, "bins": bins}
    if weighted:
        drawn = np.random.default_rng(0).uniform(0.2, 5, len(table))
        table["w"] = table.get("survey_weight", drawn)
        options["weights"] = "w"
    assert_confirmed(ordfuse.rq(formula, table, **options))
    checks = assert_confirmed(ordfuse.fuse(formula, table, penalty="lasso", lam=0.003, **options))
    assert set(checks["problem"]) == {"penalised", "refit"}
    assert "quantreg::rq.fit.lasso" in set(checks["peer"])


@needs_r
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("seed", range(4))
def test_random_designs(seed, weights):
    options = {"tau": [0.1, 0.5, 0.9], "weights": weights}
    for method in (ordfuse.rq, ordfuse.fuse):
        fit = method("y ~ grade + size + town * x", random_table(seed), **options)
        assert set(assert_confirmed(fit)["tau"]) == {0.1, 0.5, 0.9}


@needs_r
@pytest.mark.parametrize("options", [{}, {"loss": "squared", "monotone": {"x": "auto"}}])
def test_corners_on_found_cuts_and_on_missing_values(options):
    table = random_table(0, rows=800)
    x = table["x"] = table["x"].mask(table.index % 5 == 0)
    table["y"] += 6 * ((x > 0) & (table["grade"] > "c")) + 6 * (x.isna() & (table["w"] > 1))
    fit = ordfuse.fuse("y ~ .", table, bins="auto", pairs="auto", **options)
    assert {"missing" in corner.name for corner in fit.record.corners} == {True, False}
    assert set(assert_confirmed(fit)["problem"]) == {"penalised", "refit"}


def test_recorded_rqpen_objectives(rqpen_case, workloads):
    case = rqpen_case
    assert len(case["fits"]) == 9
    for recorded in case["fits"]:
        fit = ordfuse.fuse(
            case["formula"],
            workloads.real(case["table"]),
            tau=recorded["tau"],
            lam=recorded["lam"],
            penalty="lasso",
            penalty_weights=case["penalty_weights"],
        )
        assert fit.penalized.objective == pytest.approx(recorded["objective"], rel=1e-8)


@needs_r
@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "scad"},
        {"penalty": "subset"},
        {"penalize": "all"},
        {"inference": "split"},
        {"merge_nominal": ["town"]},
        {"monotone": {"grade": "increasing", "size": "increasing"}},
        {"weights": "w", "weight_kind": "frequency"},
    ],
    ids=str,
)
@pytest.mark.parametrize("loss", ["quantile", "squared", "logistic"])
def test_every_method(loss, options):
    response = "I(y > 0)" if loss == "logistic" else "y"
    formula = f"{response} ~ grade + size + town + x"
    assert_confirmed(ordfuse.fuse(formula, random_table(0, 600), loss=loss, **options))


@needs_r
@pytest.mark.parametrize("formula", ["y ~ grade + x", "I(y > 0) ~ grade + x"])
def test_ridge(formula):
    loss = "logistic" if ">" in formula else "squared"
    assert_confirmed(ordfuse.fuse(formula, random_table(0), loss=loss, penalty="ridge"))


@needs_r
@pytest.mark.parametrize(
    "right",
    [
        "1",
        "0 + grade + size",
        "0 + town + grade:x",
        "grade * size",
        "town / x + size:x",
        "x + I(2 * x) + C(w) + C(0 * x)",
        "I(town == 'a b') + I(x > 0 & w <= 1) + I(-x^3 / 2 %% 3) + I(w %/% 2 != 0 | x < -1)",
    ],
)
def test_r_builds_the_same_design(right):
    assert_confirmed(ordfuse.ols(f"y ~ {right}", random_table(0)))
    assert_confirmed(ordfuse.rq(f"y ~ {right}", random_table(1)))


@needs_r
@pytest.mark.parametrize(
    "call",
    ['I(flag == "TRUE")', 'I("false" != flag)', 'I(code == "2.0")', "I(!flag)", "I(10*x %/% 3)",
     f"I({' + '.join(['x'] * 1000)})"],
    ids=range(6),
)  # fmt: skip
def test_r_computes_a_call_on_the_same_rows(call):
    table = random_table(0)
    table = table.assign(flag=table["x"] > 0.3, code=pd.Categorical(table["x"].round()))
    fit = ordfuse.ols(f"y ~ {call}", table)
    assert fit.coef.notna().sum() == 2
    assert_confirmed(fit)


@needs_r
def test_r_knows_every_function_of_a_formula():
    table = random_table(0).assign(z=lambda table: table["x"].round(1) + 5)
    arguments = dict.fromkeys(["power", "pmin", "pmax", "minimum", "maximum"], "z, 4") | {
        "Q": "'z'"
    }
    for call in [*(f"{name}({arguments.get(name, 'z')})" for name in FUNCTIONS), "log(z, 3)"]:
        assert_confirmed(ordfuse.ols(f"y ~ {call}", table))


@needs_r
@pytest.mark.parametrize("loss", ["quantile", "squared"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e14, 0), (1, 1e9), (0, 3)])
def test_the_verdict_does_not_depend_on_units(scale, shift, loss):
    table = random_table(0).assign(y=lambda table: scale * table["y"] + shift)
    for options in ({}, {"lam": 0}):
        result = ordfuse.crosscheck(ordfuse.fuse("y ~ grade + x", table, loss=loss, **options))
        assert result.ok, result.table.to_string()


@needs_r
def test_a_table_too_large_for_the_simplex():
    fit = ordfuse.fuse("log(price) ~ cut + color + log(carat)", ordfuse.datasets.load("diamonds"))
    assert_confirmed(fit)


def with_estimate(fit, **changes):
    return type(fit)(replace(fit.record, estimate=replace(fit.record.estimate, **changes)))


@needs_r
def test_verdicts_tell_one_optimum_from_several():
    table = pd.DataFrame({"y": [1.0, 2, 3, 4]})
    assert list(assert_confirmed(ordfuse.rq("y ~ 1", table[:3]))["verdict"]) == ["agrees"]
    fit = ordfuse.rq("y ~ 1", table)
    fit = with_estimate(fit, coef=np.array([2.5]))
    assert list(assert_confirmed(fit)["verdict"]) == ["same optimum at another vertex"]


@needs_r
@pytest.mark.parametrize("fault", ["coefficient", "loss", "coding", "penalised", "groups"])
def test_a_wrong_fit_disagrees(fault):
    fused = fault in ("penalised", "groups")
    fit = (ordfuse.fuse if fused else ordfuse.rq)("y ~ grade + x", random_table(0))
    if fault == "coefficient":
        fit = with_estimate(fit, coef=fit.coef.to_numpy() + 0.01 * (fit.coef.index == "x"))
    elif fault == "loss":
        fit = with_estimate(fit, loss=fit.loss * (1 - 1e-6))
    elif fault == "coding":
        sources = fit.record.frame.sources
        miscoded = np.r_[np.zeros(20, int), sources["grade"].codes[20:]]
        sources["grade"] = replace(sources["grade"], codes=miscoded)
    elif fault == "penalised":
        penalized = fit.record.penalized
        fit.record.parts["penalized"] = replace(penalized, coef=penalized.coef + 0.01)
    else:
        groups = [list(each) for each in fit.record.groups]
        groups[1][groups[1].index(1)] = 0
        rows = fit.record.frame.merged(groups)
        refit = replace(fit.record.refit, rows=rows, spec=rows.spec)
        fit = type(fit)(replace(fit.record, refit=refit))
    result = ordfuse.crosscheck(fit)
    assert not result.ok
    assert "disagrees" in set(result.table["verdict"])
    assert "R disagrees" in result.summary()


@needs_r
def test_without_quantreg_nothing_is_confirmed(monkeypatch, tmp_path):
    profile = tmp_path / "profile.R"
    profile.write_text("requireNamespace <- function(package, ...) package == 'stats'\n")
    monkeypatch.setenv("R_PROFILE_USER", str(profile))
    monkeypatch.setattr(r_process, "_workers", {})
    try:
        result = ordfuse.crosscheck(ordfuse.rq("y ~ x", random_table(0)))
    finally:
        r_process._stop()
    assert list(result.table["verdict"]) == ["not installed"]
    assert not result.ok


def test_it_says_what_is_missing(monkeypatch):
    fit = ordfuse.ols("y ~ x", random_table(0))
    monkeypatch.setitem(sys.modules, "rpy2", None)
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("R_HOME", raising=False)
    with pytest.raises(ordfuse.OrdfuseError, match=r"needs R 4\.5 .* rpy2"):
        ordfuse.crosscheck(fit)
    with pytest.raises(ordfuse.OrdfuseError, match="takes a fit"):
        ordfuse.crosscheck(random_table(0))
