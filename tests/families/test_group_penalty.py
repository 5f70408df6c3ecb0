"""The group lasso against cvxpy, and what it keeps."""

import cvxpy as cp
import numpy as np
import pytest

import ordfuse
from workloads import Workload, study

MODELS = {
    "tau 0.1": ("y", {"tau": 0.1}),
    "median": ("y", {}),
    "squared": ("y", {"loss": "squared"}),
    "logistic": ("yes", {"loss": "logistic"}),
    "poisson": ("claims", {"exposure": "years"}),
    "gamma": ("cost", {"loss": "gamma"}),
}


def losses(name, y, linear, years):
    """Half the deviance, or the check loss."""
    tau, logs = 0.1 if name == "tau 0.1" else 0.5, np.log(np.maximum(y, 1e-300))
    if name == "poisson":
        linear = linear + np.log(years)
        return cp.exp(linear) - y + cp.multiply(y, logs - linear)
    return {
        "squared": lambda: cp.square(y - linear) / 2,
        "logistic": lambda: cp.logistic(linear) - cp.multiply(y, linear),
        "gamma": lambda: cp.exp(logs - linear) - 1 - logs + linear,
    }.get(name, lambda: cp.maximum(tau * (y - linear), (tau - 1) * (y - linear)))()


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("penalty", ["group", "adaptive_group"])
@pytest.mark.parametrize("name", MODELS)
def test_the_objective_is_that_of_another_cone_solver(policies, name, penalty, weights):
    response, options = MODELS[name]
    table = policies.assign(yes=policies["claims"] > 1).iloc[:300]
    options = options | {"penalty": penalty, "weights": weights}
    fit = ordfuse.fuse(f"{response} ~ band + zone + x", table, lam=0.012, **options).penalized
    if penalty == "group":
        assert (fit.weights**2).tolist() == pytest.approx([0, 3, 3, 3, 2, 2, 0])
    design = Workload(table[["y", "band", "zone", "x"]]).step_matrix()[0]
    coef, shares = cp.Variable(7), np.ones(300) if weights is None else table["w"].to_numpy()
    y, years = table[response].to_numpy(float), table["years"].to_numpy()
    objective = shares / shares.sum() @ losses(name, y, coef[0] + design @ coef[1:], years)
    for steps in (slice(1, 4), slice(4, 6)):
        objective += fit.lam * fit.weights.iloc[steps.start] * cp.norm(coef[steps])
    least = cp.Problem(cp.Minimize(objective)).solve(cp.SCS, eps=1e-9, max_iters=200_000)
    assert fit.objective == pytest.approx(least, abs=1e-7)
    for steps in (slice(1, 4), slice(4, 6)):
        assert (fit.coef.iloc[steps] == 0).all() == (np.abs(coef.value[steps]).max() < 1e-6)
    coef.value = fit.coef.to_numpy()
    assert objective.value == pytest.approx(fit.objective, abs=1e-12)


@pytest.mark.parametrize("name", ["normal", "heavy"])
def test_the_adaptive_form_keeps_the_real_predictors_whole(name):
    draws = [study(name, seed) for seed in range(20)]
    fits = [ordfuse.fuse(x.formula, x.frame, penalty="adaptive_group") for x in draws]
    assert sum(fit.dropped_out == ["region"] for fit in fits) >= 17
    for fit in fits:
        assert all(len(x) == 1 or max(map(len, x)) == 1 for x in fit.groups.values())


def test_a_curve_or_an_unordered_factor_drops_out_whole(policies):
    formula = "y ~ band + fuel + ns(age, 3) + ns(x, 3)"
    fit = ordfuse.fuse(formula, policies, penalty="adaptive_group", penalize="all")
    assert fit.dropped_out == ["fuel", "ns(age, 3)"]
    assert set(fit.curves()["term"]) == {"ns(x, 3)"}
    assert ordfuse.fuse(formula, policies, penalize="all").dropped_out == ["fuel"]


@pytest.mark.parametrize("option", [{"min_rows": 50}, {"merge_nominal": ["fuel"]}])
def test_it_merges_no_levels(policies, option):
    with pytest.raises(ordfuse.OrdfuseError, match="keeps or drops each predictor whole"):
        ordfuse.fuse("y ~ band + fuel", policies, penalty="group", **option)
